//! What a term in a query stands for.

use super::tokens::{Term, Token};
use super::{Clause, Kind, Pattern, Proximity, Syntax};
use crate::modules::search::definition::{Definition, FieldFlags, TextFields};
use crate::modules::search::text::{self, Variant};
use crate::resp::{Error, Result};

pub const NEEDS_INDEXEMPTY: Error =
    Error::new("Use `INDEXEMPTY` in field creation in order to index and query for empty strings");

/// What a query is read against.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub definition: &'a Definition,
    pub syntax: &'a Syntax<'a>,
}

impl<'a> Context<'a> {
    pub fn parameter(self, name: &[u8]) -> Result<&'a [u8]> {
        let value = self.syntax.parameters.get(name).filter(|_| self.syntax.dialect > 1);
        value.copied().ok_or_else(|| Error::quoting("No such parameter `", name, "`"))
    }

    /// Without backslashes, and in the case in which it came.
    pub fn text_of(self, term: Term) -> Result<Vec<u8>> {
        match term {
            Term::Bare(text) | Term::Quoted(text) => Ok(text::unescaped(text)),
            Term::Parameter(name) => self.parameter(name).map(Vec::from),
        }
    }

    /// A word, or a phrase if it is quoted. `None` if there is nothing but stop words.
    pub fn term_clause(self, term: Term, fields: TextFields) -> Result<Option<Clause>> {
        let exact = |word| Clause::from(Kind::Word { word, variants: Vec::new(), fields });
        let is_wanted = |word: &Vec<u8>| {
            self.syntax.keeps_stop_words || !self.definition.stop_words.contains(word)
        };
        let whole = match term {
            // It is read as a document's word is.
            Term::Parameter(name) => text::normalized(self.parameter(name)?),
            _ => text::lowercase(self.text_of(term)?),
        };
        if whole.is_empty() {
            let able = self.definition.text_fields_where(|it| it.has(FieldFlags::INDEXEMPTY));
            return if able & fields != 0 { Ok(Some(exact(whole))) } else { Err(NEEDS_INDEXEMPTY) };
        }
        let Term::Quoted(phrase) = term else {
            let word = Some(whole).filter(is_wanted);
            return Ok(word.map(|word| {
                Kind::Word { variants: self.variants(&word, fields), word, fields }.into()
            }));
        };
        let words = text::words(phrase).map(|place| text::normalized(&phrase[place]));
        let words =
            Vec::from_iter(words.filter(|word| !word.is_empty()).filter(is_wanted).map(exact));
        Ok((!words.is_empty()).then(|| Kind::All(words, Proximity::PHRASE).into()))
    }

    /// Of an affix or a wildcard. `None` for any other token.
    pub fn pattern(self, token: Token, is_case_sensitive: bool) -> Result<Option<Pattern>> {
        let cased = |text| if is_case_sensitive { text } else { text::lowercase(text) };
        Ok(Some(match token {
            Token::Affix { term, is_open_before, is_open_after } => {
                let text = cased(self.text_of(term)?);
                match (is_open_before, is_open_after) {
                    (true, true) => Pattern::Infix(text),
                    (true, false) => Pattern::Suffix(text),
                    (false, _) => Pattern::Prefix(text),
                }
            }
            Token::Wildcard(Term::Parameter(name)) => {
                Pattern::Wildcard(cased(self.parameter(name)?.into()))
            }
            Token::Wildcard(Term::Bare(text) | Term::Quoted(text)) => {
                Pattern::Wildcard(cased(text.into()))
            }
            _ => return Ok(None),
        }))
    }

    fn variants(self, word: &[u8], fields: TextFields) -> Vec<Vec<u8>> {
        let (Self { definition, syntax }, mut variants) = (self, Vec::new());
        if syntax.is_verbatim {
            return variants;
        }
        let wants = |kind| syntax.only_variant.is_none_or(|only| only == kind);
        if wants(Variant::Synonyms) {
            let groups = definition.synonyms.get(word).into_iter().flatten();
            variants.extend(groups.map(|group| Variant::Synonyms.term(group)));
        }
        let phonetic = definition.text_fields_where(|it| it.has(FieldFlags::PHONETIC));
        if wants(Variant::Sound) && fields & phonetic != 0 {
            variants.extend(text::sounds(word).into_iter().take(1));
        }
        let stemmed = definition.text_fields_where(|it| !it.has(FieldFlags::NOSTEM));
        if wants(Variant::Stem) && fields & stemmed != 0 {
            let stem = syntax.language.unwrap_or(definition.language).stem(word);
            variants.push(Variant::Stem.term(&stem));
            // A word that is its own stem is indexed without a variant.
            variants.extend((*stem != *word).then(|| stem.into_owned()));
        }
        variants
    }
}
