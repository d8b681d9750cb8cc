//! The languages of documents and queries, which decide how words are stemmed.

use std::borrow::Cow;

use rust_stemmers::{Algorithm, Stemmer};

use crate::modules::search::arguments::unsupported;
use crate::resp::{Error, Result};

/// All of RediSearch's, in the order of their numbers in its files.
const LANGUAGES: [(&str, Option<Algorithm>); 30] = [
    ("english", Some(Algorithm::English)),
    ("arabic", Some(Algorithm::Arabic)),
    ("basque", None),
    ("catalan", None),
    ("chinese", None),
    ("danish", Some(Algorithm::Danish)),
    ("dutch", Some(Algorithm::Dutch)),
    ("finnish", Some(Algorithm::Finnish)),
    ("french", Some(Algorithm::French)),
    ("german", Some(Algorithm::German)),
    ("greek", Some(Algorithm::Greek)),
    ("hindi", None),
    ("hungarian", Some(Algorithm::Hungarian)),
    ("italian", Some(Algorithm::Italian)),
    ("indonesian", None),
    ("irish", None),
    ("lithuanian", None),
    ("nepali", None),
    ("norwegian", Some(Algorithm::Norwegian)),
    ("portuguese", Some(Algorithm::Portuguese)),
    ("romanian", Some(Algorithm::Romanian)),
    ("russian", Some(Algorithm::Russian)),
    ("spanish", Some(Algorithm::Spanish)),
    ("swedish", Some(Algorithm::Swedish)),
    ("tamil", Some(Algorithm::Tamil)),
    ("turkish", Some(Algorithm::Turkish)),
    ("armenian", None),
    ("serbian", None),
    ("yiddish", None),
    ("tagalog", None),
];

/// One that Ruddle can stem.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Language(u8);

impl Language {
    pub fn named(name: &[u8]) -> Result<Self> {
        let number = LANGUAGES.iter().position(|(it, _)| name.eq_ignore_ascii_case(it.as_bytes()));
        Self::numbered(number.ok_or(Error::new("No such language"))? as u64)
    }

    pub fn numbered(number: u64) -> Result<Self> {
        match LANGUAGES.get(number as usize).ok_or(Error::new("No such language"))? {
            (_, Some(_)) => Ok(Self(number as u8)),
            (name, None) => Err(unsupported(&format!("the language {name}"))),
        }
    }

    pub fn number(self) -> u8 {
        self.0
    }

    pub fn name(self) -> &'static str {
        LANGUAGES[usize::from(self.0)].0
    }

    /// The word is in lower case. One that is longer than any real word is its own stem.
    pub fn stem(self, word: &[u8]) -> Cow<'_, [u8]> {
        let Some(text) = str::from_utf8(word).ok().filter(|text| text.len() <= 128) else {
            return word.into();
        };
        let algorithm = LANGUAGES[usize::from(self.0)].1.expect("it can be stemmed");
        match Stemmer::create(algorithm).stem(text) {
            Cow::Borrowed(stem) => stem.as_bytes().into(),
            Cow::Owned(stem) => stem.into_bytes().into(),
        }
    }
}
