//! The FT commands. Their errors are in the words of RediSearch before Redis 8.8, which put a code in
//! front of each: client libraries look for those words.

mod aggregate;
mod config;
mod excerpts;
mod hybrid;
mod indexes;
mod info;
mod options;
mod profile;
mod results;
mod search;
mod search_options;
mod spelling;
mod suggest;

use crate::engine::Handler;
use crate::engine::prelude::*;
use crate::stats::Stat;

pub fn commands() -> Vec<Command> {
    let families = [
        indexes::commands(),
        info::commands(),
        search::commands(),
        aggregate::commands(),
        hybrid::commands(),
        profile::commands(),
        spelling::commands(),
        suggest::commands(),
        config::commands(),
    ];
    families.into_iter().flatten().collect()
}

/// A command that reads an index. Alone it holds no shard for longer than a glance.
fn reading(name: &'static str, arity: isize, handler: Handler) -> Command {
    Command::new(name, arity, READONLY | ALL_SHARDS | LOCKS_LESS_ALONE, handler).since("1.0.0")
}

/// A command that changes what search keeps beside the keys.
fn changing(name: &'static str, arity: isize, handler: Handler) -> Command {
    Command::new(name, arity, WRITE | ALL_SHARDS, handler).since("1.0.0")
}

/// Ends such a command: it is journaled with its own arguments, under this name.
fn journal_as(call: &mut Call, name: &str) {
    let request = call.args.request();
    call.txn.counters().add(Stat::Changes, 1);
    call.txn.journal(|effect| effect.word(name).words(request.iter().skip(1)));
}

fn no_such_index(name: &[u8]) -> Error {
    Error::quoting("", name, ": no such index")
}

fn unknown_index(_: &[u8]) -> Error {
    Error::new("Unknown index name")
}

/// Parses a text as a query in each dialect and as an expression, and draws what it can.
#[cfg(fuzzing)]
pub fn parse_for_fuzzing(text: &[u8]) {
    use super::definition::Definition;
    use super::expression::{Expression, Value};
    use super::query::{self, Syntax};
    use super::timer::Timer;

    let mut request = crate::resp::RequestBuilder::default();
    let schema = "i SCHEMA t TEXT PHONETIC dm:en INDEXEMPTY g TAG INDEXMISSING n NUMERIC p GEO \
                  v VECTOR HNSW 6 TYPE INT8 DIM 4 DISTANCE_METRIC COSINE";
    schema.split(' ').for_each(|word| request.push(word.as_bytes()));
    let definition = Definition::parse(&mut Args::starting_at(request.request(), 0)).unwrap();
    for dialect in [1, 2] {
        let parameters = [(&b"v"[..], &b"1234"[..])].into_iter().collect();
        let syntax = Syntax { dialect, parameters, ..Syntax::default() };
        _ = query::parse(text, &definition, &syntax).map(|query| query.explain(&definition));
    }
    let row = [Value::Number(2.5), Value::text(b"a, b"), Value::Null];
    let expression = Expression::parse(text, &mut |name| Ok(name.len() % 4));
    _ = expression.map(|expression| expression.evaluate(&row, &Timer::start(100)));
}
