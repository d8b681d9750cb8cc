//! The regular expressions of one query. Matching takes time in proportion to the text.

use std::collections::VecDeque;

use regex_automata::meta::Regex;

use crate::modules::json::budget::{Budget, Refusal};
use crate::modules::json::document::Text;

const LONGEST_PATTERN: usize = 4096;
/// Of the compiled form. It is Redis's limit too.
const LARGEST_PROGRAM: usize = 10 << 20;
/// The least that compiling costs, which is more than a read may spend under its locks.
const COMPILING_COST: usize = 1 << 16;
const COMPILING_COST_PER_BYTE: usize = 256;
/// A document can supply any number of patterns.
const MOST_KEPT: usize = 16;

/// The latest that were compiled. One that is malformed has `None`, and matches nothing.
#[derive(Default)]
pub struct Patterns(VecDeque<(Box<[u8]>, Option<Regex>)>);

impl Patterns {
    pub fn is_match(
        &mut self,
        pattern: Text,
        text: &[u8],
        budget: &mut Budget,
    ) -> Result<bool, Refusal> {
        let known = self.0.iter().position(|(known, _)| **known == *pattern.bytes);
        if known.is_none() {
            self.0.truncate(MOST_KEPT - 1);
            self.0.push_front((pattern.bytes.into(), compile(pattern.as_str(), budget)?));
        }
        let (_, Some(regex)) = &self.0[known.unwrap_or(0)] else { return Ok(false) };
        // At worst, each byte of the text meets each state of the program.
        budget.spend(text.len().saturating_mul(1 + (regex.memory_usage() >> 15)))?;
        Ok(regex.is_match(text))
    }
}

fn compile(pattern: &str, budget: &mut Budget) -> Result<Option<Regex>, Refusal> {
    if pattern.len() > LONGEST_PATTERN {
        return Err(Refusal::LargePattern);
    }
    budget.spend(COMPILING_COST + COMPILING_COST_PER_BYTE * pattern.len())?;
    let limits = Regex::config().nfa_size_limit(Some(LARGEST_PROGRAM));
    match Regex::builder().configure(limits).build(pattern) {
        Ok(regex) => budget.spend(regex.memory_usage() / 2).map(|()| Some(regex)),
        Err(error) if error.size_limit().is_some() => Err(Refusal::LargePattern),
        Err(_) => Ok(None),
    }
}
