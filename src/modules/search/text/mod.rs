//! From text to the words that are indexed and searched for.

mod language;

use std::collections::BTreeSet;
use std::ops::Range;

pub use language::Language;

/// Of English. A definition may have a list of its own.
const STOP_WORDS: [&str; 33] = [
    "a", "an", "and", "are", "as", "at", "be", "but", "by", "for", "if", "in", "into", "is", "it",
    "no", "not", "of", "on", "or", "such", "that", "the", "their", "then", "there", "these",
    "they", "this", "to", "was", "will", "with",
];

/// The words that are neither indexed nor searched for. `None` is the usual list.
#[derive(Clone, Default)]
pub struct StopWords(pub Option<BTreeSet<Vec<u8>>>);

impl StopWords {
    pub fn contains(&self, word: &[u8]) -> bool {
        match &self.0 {
            Some(words) => words.contains(word),
            None => {
                word.len() <= 5
                    && STOP_WORDS.binary_search_by_key(&word, |it| it.as_bytes()).is_ok()
            }
        }
    }
}

/// A term that stands beside a word and for all the words like it. It begins with a control
/// character, which no word does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Variant {
    Stem = 1,
    Sound = 2,
    /// Its text is the name of the group.
    Synonyms = 3,
}

impl Variant {
    pub fn term(self, text: &[u8]) -> Vec<u8> {
        [&[self as u8], text].concat()
    }

    pub fn of(term: &[u8]) -> Option<Self> {
        [Self::Stem, Self::Sound, Self::Synonyms]
            .into_iter()
            .find(|&it| term.first() == Some(&(it as u8)))
    }
}

/// Whether a byte is part of a word without a backslash before it.
pub fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

/// Whether a backslash makes a byte part of a word.
pub fn is_escapable(byte: u8) -> bool {
    byte.is_ascii_punctuation() || byte.is_ascii_whitespace()
}

/// Where the words of a text are.
pub fn words(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start =
            end + text[end..].iter().position(|&byte| is_word_byte(byte) || byte == b'\\')?;
        end = start;
        loop {
            end += match text[end..] {
                [b'\\', next, ..] if is_escapable(next) => 2,
                [byte, ..] if is_word_byte(byte) || byte == b'\\' => 1,
                _ => return Some(start..end),
            };
        }
    })
}

/// A word as it is indexed: without its backslashes, and in lower case.
pub fn normalized(word: &[u8]) -> Vec<u8> {
    lowercase(unescaped(word))
}

/// A backslash before anything but punctuation or a space stands for itself.
pub fn unescaped(mut text: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(text.len());
    while let Some(&byte) = text.split_off_first() {
        let is_escape = byte == b'\\'
            && text.first().is_some_and(|it| it.is_ascii_punctuation() || it.is_ascii_whitespace());
        plain.extend(if is_escape { text.split_off_first().copied() } else { Some(byte) });
    }
    plain
}

/// Bytes that are not UTF-8 stay as they are.
pub fn lowercase(mut text: Vec<u8>) -> Vec<u8> {
    if text.is_ascii() {
        text.make_ascii_lowercase();
        return text;
    }
    let mut lower = Vec::with_capacity(text.len());
    for chunk in text.utf8_chunks() {
        // Letter by letter, so that a prefix of a word is lowered as the word is.
        lower.extend(String::from_iter(chunk.valid().chars().flat_map(char::to_lowercase)).bytes());
        lower.extend(chunk.invalid());
    }
    lower
}

/// How many letters must be added, removed or replaced to make one word of the other, if it is no
/// more than `most`.
pub fn edits_between(a: &[u8], b: &[u8], most: usize) -> Option<usize> {
    // The work is the product of the lengths, and nobody misspells a word this long.
    const LONGEST: usize = 1024;
    let [a, b] = [a, b].map(|it| str::from_utf8(it).ok().filter(|it| it.len() <= LONGEST));
    let (a, b) = (a?, b?);
    let could_be_near = a.chars().count().abs_diff(b.chars().count()) <= most;
    could_be_near.then(|| strsim::levenshtein(a, b)).filter(|&edits| edits <= most)
}

/// The terms for how a word sounds, by Double Metaphone.
pub fn sounds(word: &[u8]) -> Vec<Vec<u8>> {
    // It is meant for names in Latin letters.
    let is_fit = (3..=64).contains(&word.len()) && word.is_ascii();
    let Some(word) = str::from_utf8(word).ok().filter(|_| is_fit) else { return Vec::new() };
    let codes = rphonetic::DoubleMetaphone::default().double_metaphone(word);
    let mut codes = vec![codes.primary(), codes.alternate()];
    codes.dedup();
    codes.iter().filter(|it| !it.is_empty()).map(|it| Variant::Sound.term(it.as_bytes())).collect()
}
