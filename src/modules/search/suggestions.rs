//! A key of suggestions for completing what a user types, and its stored form.

use std::collections::BTreeMap;

use super::definition::stored::{read_text, write_text};
use super::text::lowercase;
use crate::collections::size_class;
use crate::journal::Recreation;
use crate::number::DoubleText;
use crate::rdb::module::{FieldInput, FieldOutput};
use crate::rdb::{Result, require};
use crate::values::{ModuleType, ModuleValue};

pub static TYPE: ModuleType = ModuleType {
    name: "trietype0",
    version: 2,
    decode,
    example: &["FT.SUGADD k Hello 1.5 PAYLOAD p", "FT.SUGADD k help 2"],
};

#[derive(Clone, Default)]
pub struct Suggestions {
    /// Under the text in lower case, and as it is.
    entries: BTreeMap<(Vec<u8>, Vec<u8>), Suggestion>,
    heap_bytes: usize,
}

#[derive(Clone, Default)]
pub struct Suggestion {
    pub score: f32,
    /// Empty if it has none.
    pub payload: Vec<u8>,
}

impl Suggestions {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn insert(&mut self, text: &[u8], suggestion: Suggestion) {
        self.remove(text);
        self.heap_bytes += entry_bytes(text, &suggestion);
        self.entries.insert((lowercase(text.into()), text.into()), suggestion);
    }

    pub fn remove(&mut self, text: &[u8]) -> Option<Suggestion> {
        let removed = self.entries.remove(&(lowercase(text.into()), text.into()))?;
        self.heap_bytes -= entry_bytes(text, &removed);
        Some(removed)
    }

    /// Those that begin with a prefix in any case, or if `is_fuzzy` with one letter's difference, each
    /// with its score for that. A shorter one scores higher, and the prefix itself highest.
    pub fn completing(
        &self,
        prefix: &[u8],
        is_fuzzy: bool,
    ) -> impl Iterator<Item = (&[u8], &Suggestion, f32)> {
        let wanted = lowercase(prefix.into());
        let start = if is_fuzzy { Vec::new() } else { wanted.clone() };
        let candidates = self.entries.range((start.clone(), Vec::new())..);
        candidates.take_while(move |((lower, _), _)| lower.starts_with(&start)).filter_map(
            move |((lower, text), it)| {
                let penalty = match lower.starts_with(&wanted) {
                    true => 1.0,
                    false => begins_nearly_with(lower, &wanted).then(|| (-2f32).exp())?,
                };
                let score = if *lower == wanted { i32::MAX as f32 } else { it.score };
                let extra = String::from_utf8_lossy(text).chars().count().abs_diff(wanted.len());
                Some((
                    &text[..],
                    it,
                    (f64::from(score * penalty) / (1.0 + extra as f64).sqrt()) as f32,
                ))
            },
        )
    }
}

/// Whether one letter more, fewer or other would make a text begin with a prefix.
fn begins_nearly_with(text: &[u8], prefix: &[u8]) -> bool {
    let (Ok(text), Ok(prefix)) = (str::from_utf8(text), str::from_utf8(prefix)) else {
        return false;
    };
    let common = text
        .chars()
        .zip(prefix.chars())
        .take_while(|(a, b)| a == b)
        .map(|it| it.0.len_utf8())
        .sum();
    let (text, prefix) = (&text[common..], &prefix[common..]);
    let [shorter_text, shorter_prefix] =
        [text, prefix].map(|it| &it[it.chars().next().map_or(0, char::len_utf8)..]);
    text.starts_with(shorter_prefix)
        || shorter_text.starts_with(shorter_prefix)
        || shorter_text.starts_with(prefix)
}

/// With its share of a B-tree that is two thirds full.
fn entry_bytes(text: &[u8], suggestion: &Suggestion) -> usize {
    2 * size_class(text.len()) + size_class(suggestion.payload.len()) + 120
}

impl ModuleValue for Suggestions {
    fn module_type(&self) -> &'static ModuleType {
        &TYPE
    }

    fn heap_bytes(&self) -> usize {
        self.heap_bytes
    }

    fn encode(&self, fields: &mut FieldOutput) {
        fields.unsigned(self.len() as u64);
        for ((_, text), Suggestion { score, payload }) in &self.entries {
            write_text(text, fields);
            fields.double((*score).into());
            write_text(payload, fields);
        }
    }

    /// The next only adds a count that suggestions do not use.
    fn encoded_version(&self) -> u16 {
        1
    }

    fn recreate(&self, commands: &mut Recreation) {
        for ((_, text), Suggestion { score, payload }) in &self.entries {
            commands.command("FT.SUGADD", |command| {
                command
                    .word(text)
                    .word(&*DoubleText::new((*score).into()))
                    .word("PAYLOAD")
                    .word(payload)
            });
        }
    }

    fn copy(&self) -> Option<Box<dyn ModuleValue>> {
        Some(Box::new(self.clone()))
    }
}

fn decode(fields: &mut dyn FieldInput, version: u16) -> Result<Box<dyn ModuleValue>> {
    const DAMAGED: &str = "a list of suggestions is damaged";
    let mut suggestions = Suggestions::default();
    for _ in 0..fields.unsigned()? {
        let (text, score) = (read_text(fields)?, fields.double()? as f32);
        let payload = if version >= 1 { read_text(fields)? } else { Vec::new() };
        if version >= 2 {
            fields.unsigned()?;
        }
        require(!text.is_empty() && !score.is_nan(), DAMAGED)?;
        suggestions.insert(&text, Suggestion { score, payload });
    }
    require(suggestions.len() > 0, DAMAGED)?;
    Ok(Box::new(suggestions))
}
