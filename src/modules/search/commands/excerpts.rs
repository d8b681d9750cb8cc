//! HIGHLIGHT and SUMMARIZE: marking the words that were found, and cutting a text down to them.

use std::ops::Range;

use ahash::HashSet;

use crate::engine::prelude::*;
use crate::modules::search::arguments::Operands;
use crate::modules::search::definition::{Definition, Field};
use crate::modules::search::expression::{Record, Value};
use crate::modules::search::text::{self, Language, Variant};

/// They are repeated for each word or fragment.
const LONGEST_MARKUP: usize = 1024;

pub struct Highlighting<'a> {
    fields: Chosen<'a>,
    tags: [&'a [u8]; 2],
}

pub struct Summarizing<'a> {
    fields: Chosen<'a>,
    fragments: usize,
    /// How many words a fragment has, about.
    length: usize,
    separator: &'a [u8],
}

/// With no names, every text field.
#[derive(Default)]
struct Chosen<'a>(Vec<&'a [u8]>);

impl<'a> Highlighting<'a> {
    pub fn parse(args: &mut Args<'a>, definition: &Definition) -> Result<Self> {
        let fields = Chosen::parse(args, definition)?;
        let tags =
            if args.eat("TAGS") { [markup(args)?, markup(args)?] } else { [&b"<b>"[..], b"</b>"] };
        Ok(Self { fields, tags })
    }
}

impl<'a> Summarizing<'a> {
    pub fn parse(args: &mut Args<'a>, definition: &Definition) -> Result<Self> {
        let fields = Chosen::parse(args, definition)?;
        let mut options = Self { fields, fragments: 3, length: 20, separator: b"... " };
        loop {
            match () {
                () if args.eat("FRAGS") => options.fragments = args.count_of("SUMMARIZE")?,
                () if args.eat("LEN") => options.length = args.count_of("SUMMARIZE")?,
                () if args.eat("SEPARATOR") => options.separator = markup(args)?,
                () => return Ok(options),
            }
        }
    }

    /// Ranges of words in the order of the text: those with the most hits, or with none the start.
    fn choose(&self, is_hit: &[bool]) -> Vec<Range<usize>> {
        let mut clusters = Vec::<(Range<usize>, usize)>::new();
        for hit in (0..is_hit.len()).filter(|&place| is_hit[place]) {
            match clusters.last_mut() {
                Some((span, hits)) if hit - span.start < self.length => {
                    (span.end, *hits) = (hit + 1, *hits + 1)
                }
                _ => clusters.push((hit..hit + 1, 1)),
            }
        }
        if clusters.is_empty() {
            clusters.push((0..is_hit.len().min(self.length.saturating_mul(self.fragments)), 0));
        }
        clusters.sort_by_key(|&(_, hits)| std::cmp::Reverse(hits));
        clusters.truncate(self.fragments);
        clusters.sort_by_key(|(span, _)| span.start);
        let mut free_from = 0;
        let widened = (0..clusters.len()).map(|place| {
            let (span, next) = (&clusters[place].0, clusters.get(place + 1));
            let context = self.length.saturating_sub(span.len()).div_ceil(2);
            let start = span.start.saturating_sub(context).max(free_from);
            free_from =
                span.end.saturating_add(context).min(next.map_or(is_hit.len(), |it| it.0.start));
            start..free_from
        });
        widened.filter(|span| !span.is_empty()).collect()
    }
}

impl<'a> Chosen<'a> {
    fn parse(args: &mut Args<'a>, definition: &Definition) -> Result<Self> {
        let names = if args.eat("FIELDS") { args.list_of("FIELDS")?.collect() } else { Vec::new() };
        match names.iter().find(|name| !definition.fields.iter().any(|it| is_called(it, name))) {
            Some(name) => Err(Error::quoting("No such property `", name, "`")),
            None => Ok(Self(names)),
        }
    }

    fn has(&self, name: &[u8]) -> bool {
        self.0.is_empty() || self.0.contains(&name)
    }
}

/// A result has a field under its name or under its place.
fn is_called(field: &Field, name: &[u8]) -> bool {
    *field.name == *name || *field.location.text == *name
}

fn markup<'a>(args: &mut Args<'a>) -> Result<&'a [u8]> {
    let markup = args.next().filter(|it| it.len() <= LONGEST_MARKUP);
    markup.ok_or(Error::new("Bad arguments for HIGHLIGHT or SUMMARIZE"))
}

pub struct Excerpts<'a> {
    definition: &'a Definition,
    /// In which the query's words were stemmed.
    language: Language,
    terms: HashSet<Vec<u8>>,
    highlighting: Option<&'a Highlighting<'a>>,
    summarizing: Option<&'a Summarizing<'a>>,
}

impl<'a> Excerpts<'a> {
    pub fn new(
        definition: &'a Definition,
        language: Language,
        terms: HashSet<Vec<u8>>,
        highlighting: Option<&'a Highlighting<'a>>,
        summarizing: Option<&'a Summarizing<'a>>,
    ) -> Self {
        Self { definition, language, terms, highlighting, summarizing }
    }

    pub fn apply(&self, record: &mut Record) {
        for (name, value) in record {
            let highlighting = self.highlighting.filter(|it| it.fields.has(name));
            let summarizing = self.summarizing.filter(|it| it.fields.has(name));
            let is_text = || {
                let mut fields =
                    self.definition.fields.iter().filter(|field| field.text_bit() != 0);
                fields.any(|field| is_called(field, name))
            };
            if let Some(text) = value
                .as_text()
                .filter(|_| (highlighting.is_some() || summarizing.is_some()) && is_text())
            {
                *value = Value::text(&self.excerpt(
                    text,
                    highlighting.map_or([b""; 2], |it| it.tags),
                    summarizing,
                ));
            }
        }
    }

    fn excerpt(
        &self,
        text: &[u8],
        [open, close]: [&[u8]; 2],
        summarizing: Option<&Summarizing>,
    ) -> Vec<u8> {
        let words = Vec::from_iter(text::words(text));
        let is_hit = Vec::from_iter(
            words.iter().map(|place| self.is_hit(&text::normalized(&text[place.clone()]))),
        );
        let mut out = Vec::new();
        let copy = |out: &mut Vec<u8>, span: Range<usize>, mut bytes: Range<usize>| {
            for word in span.filter(|&word| is_hit[word]).map(|word| &words[word]) {
                out.extend(
                    [&text[bytes.start..word.start], open, &text[word.clone()], close].concat(),
                );
                bytes.start = word.end;
            }
            out.extend(&text[bytes]);
        };
        let Some(summarizing) = summarizing else {
            copy(&mut out, 0..words.len(), 0..text.len());
            return out;
        };
        // The start of a text that has no hit is no fragment.
        let separator = if is_hit.contains(&true) { summarizing.separator } else { b"" };
        for span in summarizing.choose(&is_hit) {
            copy(&mut out, span.clone(), words[span.start].start..words[span.end - 1].end);
            out.extend(separator);
        }
        out
    }

    fn is_hit(&self, word: &[u8]) -> bool {
        let groups = self.definition.synonyms.get(word).into_iter().flatten();
        let stem = Variant::Stem.term(&self.language.stem(word));
        let mut variants = groups
            .map(|group| Variant::Synonyms.term(group))
            .chain([stem])
            .chain(text::sounds(word));
        self.terms.contains(word) || variants.any(|variant| self.terms.contains(&variant))
    }
}
