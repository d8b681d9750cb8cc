//! The text fields of all documents: which documents have each term, and each document's terms in
//! order. The second gives positions to phrases, and says what to remove when a document changes.

use xxhash_rust::xxh3::Xxh3;

use super::column::Column;
use super::dictionary::{Dictionary, WordId};
use super::documents::DocId;
use super::postings::{Posting, Postings};
use crate::collections::size_class;
use crate::modules::search::definition::{
    Definition, Field, FieldFlags, FieldKind, IndexFlags, TextFields,
};
use crate::modules::search::extract::Extract;
use crate::modules::search::text::{self, Language, Variant};

/// A shorter word is its own stem.
const SHORTEST_STEMMED: usize = 4;
/// The vacant positions between one value and the next, so that a phrase does not span them.
const GAP: u32 = 99;

#[derive(Default)]
pub struct Terms {
    pub dictionary: Dictionary<Postings>,
    passages: Column<Passage>,
    lengths: Column<Length>,
    total_length: u64,
    posting_count: usize,
    owned_bytes: usize,
}

struct Passage {
    tokens: Box<[Token]>,
    /// Of the text and of how it was read. It spares the work when only other fields have changed.
    digest: u128,
}

/// In words, each counting as its field's weight.
#[derive(Clone, Copy, Default)]
pub struct Length {
    pub total: u32,
    pub of_commonest: u32,
}

/// Two bits that say what it is, and a term's number or a text field's.
#[derive(Clone, Copy)]
struct Token(u32);

impl Token {
    const NUMBER: u32 = (1 << 30) - 1;
    const WORD: u32 = 0;
    /// It has the position of the word before it.
    const VARIANT: u32 = 1 << 30;
    /// A value of this field begins.
    const FIELD: u32 = 2 << 30;

    fn parts(self) -> (u32, u32) {
        (self.0 & !Self::NUMBER, self.0 & Self::NUMBER)
    }
}

/// One term at one place in a document.
#[derive(Clone, Copy)]
pub struct Occurrence {
    pub term: WordId,
    pub position: u32,
    text_field: u32,
    is_variant: bool,
}

impl Occurrence {
    pub fn is_in(self, fields: TextFields) -> bool {
        fields >> self.text_field & 1 == 1
    }
}

impl Terms {
    #[inline]
    pub fn length(&self, doc: DocId) -> Length {
        self.lengths.get(doc).copied().unwrap_or_default()
    }

    pub fn total_length(&self) -> u64 {
        self.total_length
    }

    pub fn posting_count(&self) -> usize {
        self.posting_count
    }

    pub fn occurrences(&self, doc: DocId) -> impl Iterator<Item = Occurrence> {
        occurrences(self.passages.get(doc).map_or(&[], |passage| &passage.tokens))
    }

    /// `revision` changes whenever the definition does.
    pub(super) fn set(
        &mut self,
        doc: DocId,
        definition: &Definition,
        revision: u64,
        extract: &Extract,
    ) {
        let own_language = extract.overrides.as_ref().and_then(|it| it.language);
        let language = own_language.unwrap_or(definition.language);
        let fields = definition.fields.iter().enumerate();
        let fields = fields.filter(|(_, it)| it.text_bit() != 0 && !it.has(FieldFlags::NOINDEX));
        let values =
            fields.flat_map(|(id, field)| extract.values(id).map(move |text| (field, text)));
        if values.clone().next().is_none() {
            return self.remove(doc);
        }
        let mut digest = Xxh3::with_seed(revision << 8 | u64::from(language.number()));
        for (field, text) in values.clone() {
            digest.update(
                &[field.text_bit().ilog2() as usize, text.len()].map(usize::to_ne_bytes).concat(),
            );
            digest.update(text);
        }
        let digest = digest.digest128();
        if self.passages.get(doc).is_some_and(|old| old.digest == digest) {
            return;
        }
        self.remove(doc);
        let mut tokens = Vec::new();
        values.for_each(|(field, text)| self.read(definition, field, language, text, &mut tokens));
        self.post(doc, definition, &tokens);
        self.owned_bytes += size_class(size_of_val(&*tokens));
        self.passages.set(doc, Some(Passage { tokens: tokens.into(), digest }));
    }

    pub(super) fn remove(&mut self, doc: DocId) {
        let Some(Passage { tokens, .. }) = self.passages.set(doc, None) else { return };
        self.owned_bytes -= size_class(size_of_val(&*tokens));
        self.total_length -= self.lengths.set(doc, None).map_or(0, |length| length.total.into());
        let mut terms = Vec::from_iter(occurrences(&tokens).map(|it| it.term));
        terms.sort_unstable();
        terms.dedup();
        self.posting_count -= terms.len();
        for term in terms {
            self.edit(term, |postings| postings.remove(doc));
            if self.dictionary[term].len() == 0 {
                self.dictionary.remove(term);
            }
        }
    }

    pub fn heap_bytes(&self) -> usize {
        self.dictionary.heap_bytes()
            + self.passages.heap_bytes()
            + self.lengths.heap_bytes()
            + self.owned_bytes
    }

    /// Appends the tokens of one value.
    fn read(
        &mut self,
        definition: &Definition,
        field: &Field,
        language: Language,
        text: &[u8],
        tokens: &mut Vec<Token>,
    ) {
        tokens.push(Token(Token::FIELD | field.text_bit().ilog2()));
        let mut add = |kind, term: &[u8]| tokens.push(Token(kind | self.dictionary.enter(term)));
        if text.is_empty() && field.has(FieldFlags::INDEXEMPTY) {
            add(Token::WORD, b"");
        }
        for word in text::words(text).map(|place| text::normalized(&text[place])) {
            if word.is_empty() || definition.stop_words.contains(&word) {
                continue;
            }
            add(Token::WORD, &word);
            if word.len() >= SHORTEST_STEMMED && !field.has(FieldFlags::NOSTEM) {
                let stem = language.stem(&word);
                if *stem != *word {
                    add(Token::VARIANT, &Variant::Stem.term(&stem));
                }
            }
            if field.has(FieldFlags::PHONETIC) {
                text::sounds(&word).iter().take(1).for_each(|sound| add(Token::VARIANT, sound));
            }
            for group in definition.synonyms.get(&word).into_iter().flatten() {
                add(Token::VARIANT, &Variant::Synonyms.term(group));
            }
        }
    }

    fn post(&mut self, doc: DocId, definition: &Definition, tokens: &[Token]) {
        let weights =
            Vec::from_iter(definition.fields.iter().filter_map(|field| match field.kind {
                FieldKind::Text { weight, .. } => Some(weight),
                _ => None,
            }));
        // As in RediSearch, a weight is a whole number, and a variant counts for a fifth.
        let weight = |it: &Occurrence| {
            let share = if it.is_variant { 0.2 } else { 1.0 };
            ((weights[it.text_field as usize] * share) as u16).max(1)
        };
        let (mut all, mut length) = (Vec::from_iter(occurrences(tokens)), Length::default());
        all.sort_unstable_by_key(|it| it.term);
        for same in all.chunk_by(|a, b| a.term == b.term) {
            let frequency = same.iter().map(weight).fold(0, u16::saturating_add);
            if !same[0].is_variant {
                length.total = length.total.saturating_add(frequency.into());
            }
            length.of_commonest = length.of_commonest.max(frequency.into());
            let frequency =
                if definition.flags.contains(IndexFlags::NOFREQS) { 1 } else { frequency };
            let fields = same.iter().fold(0, |bits, it| bits | Posting::bit_of(it.text_field));
            self.edit(same[0].term, |postings| postings.insert(Posting { doc, frequency, fields }));
            self.posting_count += 1;
        }
        self.total_length += u64::from(length.total);
        self.lengths.set(doc, Some(length));
    }

    fn edit(&mut self, term: WordId, change: impl FnOnce(&mut Postings)) {
        let postings = &mut self.dictionary[term];
        self.owned_bytes -= postings.heap_bytes();
        change(postings);
        self.owned_bytes += postings.heap_bytes();
    }
}

fn occurrences(tokens: &[Token]) -> impl Iterator<Item = Occurrence> {
    let (mut position, mut text_field) = (0u32, 0);
    tokens.iter().filter_map(move |token| {
        let (kind, number) = token.parts();
        if kind == Token::FIELD {
            (position, text_field) = (position.saturating_add(GAP), number);
            return None;
        }
        position = position.saturating_add((kind == Token::WORD).into());
        Some(Occurrence { term: number, position, text_field, is_variant: kind == Token::VARIANT })
    })
}
