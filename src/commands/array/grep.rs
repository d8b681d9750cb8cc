//! ARGREP: the elements in a range whose text passes some tests.

use memchr::memmem::Finder;
use regex_automata::meta::Regex;

use super::{Span, parse_index, parse_limit, posix, write_index, write_pair};
use crate::engine::prelude::*;
use crate::glob;
use crate::values::Array;

const MOST_PREDICATES: usize = 250;
const LONGEST_EXPRESSION: usize = 2048;

pub fn command() -> Command {
    Command::new("argrep", -6, READONLY, argrep)
        .key(1, RO | ACCESS)
        .syntax(
            "key start end (EXACT string|MATCH string|GLOB pattern|RE pattern)... \
             [(AND|OR|LIMIT limit:int|WITHVALUES|NOCASE)...]",
        )
        .summary("Finds the elements in a range that match texts or patterns.")
}

#[derive(Clone, Copy, PartialEq)]
enum Test {
    Exact,
    Contains,
    Glob,
    Expression,
}

#[derive(Default)]
struct Options<'a> {
    tests: Vec<(Test, &'a [u8])>,
    needs_all: bool,
    limit: Option<usize>,
    with_values: bool,
    ignores_case: bool,
}

/// Under NOCASE it is shown the text in lower case.
enum Predicate {
    Exact(Vec<u8>),
    Contains(Box<Finder<'static>>),
    Glob(Vec<u8>),
    Expression(Regex),
}

fn argrep(call: &mut Call) -> Result {
    let key = call.args.key()?;
    let (start, end) = (parse_bound(&mut call.args)?, parse_bound(&mut call.args)?);
    let Options { tests, needs_all, limit, with_values, ignores_case } =
        parse_options(&mut call.args)?;
    let predicates =
        tests.into_iter().map(|(test, pattern)| Predicate::new(test, pattern, ignores_case));
    let predicates = predicates.collect::<Result<Vec<_>>>()?;

    let array = call.txn.read::<Array>(key)?;
    let last = array.map_or(0, |array| array.len() - 1);
    let span = Span { start: start.unwrap_or(last), end: end.unwrap_or(last) };
    let mut lowered = Vec::new();
    let found = span.items(array).filter(|(_, atom)| {
        let mut text = &*atom.text();
        if ignores_case {
            text.clone_into(&mut lowered);
            lowered.make_ascii_lowercase();
            text = &lowered;
        }
        let mut verdicts = predicates.iter().map(|predicate| predicate.passes(text));
        if needs_all { verdicts.all(|passes| passes) } else { verdicts.any(|passes| passes) }
    });
    call.reply.counted(Reply::array, |reply| {
        let write =
            |item| if with_values { write_pair(reply, item) } else { write_index(reply, item.0) };
        found.take(limit.unwrap_or(usize::MAX)).map(write).count()
    });
    Ok(())
}

/// `None` for the array's last index.
fn parse_bound(args: &mut Args) -> Result<Option<u64>> {
    match args.bytes()? {
        b"-" => Ok(Some(0)),
        b"+" => Ok(None),
        index => parse_index(index).map(Some),
    }
}

fn parse_options<'a>(args: &mut Args<'a>) -> Result<Options<'a>> {
    let mut options = Options::default();
    while let Some(option) = args.option() {
        match &*option {
            b"EXACT" => options.add(Test::Exact, args.bytes()?)?,
            b"MATCH" => options.add(Test::Contains, args.bytes()?)?,
            b"GLOB" => options.add(Test::Glob, args.bytes()?)?,
            b"RE" => options.add(Test::Expression, args.bytes()?)?,
            b"AND" => options.needs_all = true,
            b"OR" => options.needs_all = false,
            b"LIMIT" => options.limit = Some(parse_limit(args)?),
            b"WITHVALUES" => options.with_values = true,
            b"NOCASE" => options.ignores_case = true,
            _ => return Err(Error::SYNTAX),
        }
    }
    if options.tests.is_empty() { Err(Error::SYNTAX) } else { Ok(options) }
}

impl<'a> Options<'a> {
    fn add(&mut self, test: Test, pattern: &'a [u8]) -> Result {
        if self.tests.len() == MOST_PREDICATES {
            return Err(format!("ERR too many predicates, maximum is {MOST_PREDICATES}").into());
        }
        if test == Test::Expression && pattern.len() > LONGEST_EXPRESSION {
            return Err(format!(
                "ERR regular expression is too long, maximum is {LONGEST_EXPRESSION} bytes"
            )
            .into());
        }
        self.tests.push((test, pattern));
        Ok(())
    }
}

impl Predicate {
    fn new(test: Test, pattern: &[u8], ignores_case: bool) -> Result<Self> {
        let folded = || if ignores_case { pattern.to_ascii_lowercase() } else { pattern.to_vec() };
        Ok(match test {
            Test::Exact => Self::Exact(folded()),
            Test::Contains => Self::Contains(Finder::new(&folded()).into_owned().into()),
            Test::Glob => Self::Glob(folded()),
            Test::Expression => Self::Expression(posix::compile(pattern, ignores_case)?),
        })
    }

    fn passes(&self, text: &[u8]) -> bool {
        match self {
            Self::Exact(wanted) => wanted == text,
            Self::Contains(finder) => finder.find(text).is_some(),
            Self::Glob(pattern) => glob::matches(pattern, text),
            Self::Expression(regex) => regex.is_match(text),
        }
    }
}
