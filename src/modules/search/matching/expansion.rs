//! The words of a dictionary that a pattern stands for.

use memchr::memmem;

use super::Matcher;
use crate::modules::search::query::Pattern;
use crate::modules::search::store::{Dictionary, WordId};
use crate::modules::search::text::edits_between;
use crate::modules::search::timer::Timer;
use crate::resp::Result;

/// Too many are an error: RediSearch would use the first few, and silently miss documents.
pub fn expand<Documents: Default>(
    pattern: &Pattern,
    dictionary: &Dictionary<Documents>,
    is_word: impl Fn(&[u8]) -> bool,
    Matcher { settings, timer, .. }: Matcher,
) -> Result<Vec<WordId>> {
    let (prefix, text): (&[u8], _) = match pattern {
        Pattern::Exact(word) => return Ok(Vec::from_iter(dictionary.id_of(word))),
        Pattern::Prefix(text) | Pattern::Suffix(text) | Pattern::Infix(text)
            if text.len() < settings.shortest_prefix =>
        {
            return Ok(Vec::new());
        }
        Pattern::Prefix(text) => (text, text),
        Pattern::Wildcard(text) => {
            (text.split(|byte| b"*?\\".contains(byte)).next().unwrap_or_default(), text)
        }
        Pattern::Suffix(text) | Pattern::Infix(text) | Pattern::Fuzzy { word: text, .. } => {
            (b"", text)
        }
    };
    let mut ids = Vec::new();
    for (word, id) in dictionary.with_prefix(prefix) {
        let is_match = match pattern {
            Pattern::Exact(_) | Pattern::Prefix(_) => true,
            Pattern::Suffix(_) => word.ends_with(text),
            Pattern::Infix(_) => memmem::find(word, text).is_some(),
            Pattern::Wildcard(_) => fits_wildcard(text, word, timer)?,
            Pattern::Fuzzy { most_edits, admits_empty, .. } => {
                (*admits_empty || !word.is_empty())
                    && edits_between(text, word, *most_edits).is_some()
            }
        };
        timer.spend(text.len() + word.len())?;
        if is_match && is_word(word) {
            if ids.len() == settings.most_expansions {
                let problem = "Max prefix expansions limit was reached";
                return Err(format!("{problem}: a term has over {} words", ids.len()).into());
            }
            ids.push(id);
        }
    }
    Ok(ids)
}

/// `*` is any letters and `?` is one. On a mismatch only the last star takes one more.
fn fits_wildcard(mut pattern: &[u8], mut word: &[u8], timer: &Timer) -> Result<bool> {
    let after_letter =
        |word: &'_ [u8]| 1 + word[1..].iter().take_while(|&&byte| byte >> 6 == 0b10).count();
    let mut retry = None;
    loop {
        timer.spend(1)?;
        (pattern, word) = match (pattern, word) {
            ([], []) => return Ok(true),
            ([b'*', rest @ ..], _) => *retry.insert((rest, word)),
            ([b'?', rest @ ..], [_, ..]) => (rest, &word[after_letter(word)..]),
            ([b'\\', wanted, rest @ ..], [byte, after @ ..]) if wanted == byte => (rest, after),
            ([wanted, rest @ ..], [byte, after @ ..]) if wanted == byte && *wanted != b'\\' => {
                (rest, after)
            }
            _ => match retry {
                Some((rest, earlier @ [_, ..])) => {
                    *retry.insert((rest, &earlier[after_letter(earlier)..]))
                }
                _ => return Ok(false),
            },
        };
    }
}
