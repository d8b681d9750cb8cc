//! AROP: one figure for the elements in a range.

use super::Span;
use crate::collections::Atom;
use crate::engine::prelude::*;
use crate::number::Extended;
use crate::values::Array;
use crate::values::array::as_float;

pub fn command() -> Command {
    Command::new("arop", -5, READONLY, arop)
        .key(1, RO | ACCESS)
        .syntax("key start:int end:int (SUM|MIN|MAX|AND|OR|XOR|MATCH value|USED)")
        .summary("Sums up or counts the elements in a range.")
}

enum Operation<'a> {
    OnNumbers(fn(Extended, Extended) -> Extended),
    OnBits(fn(i64, i64) -> i64),
    /// Those that are equal to this one, or all.
    Count(Option<Atom<'a>>),
}

fn arop(call: &mut Call) -> Result {
    let (key, span) = (call.args.key()?, Span::parse(&mut call.args)?);
    let operation = match &*call.args.keyword()? {
        b"SUM" => Operation::OnNumbers(|sum, next| sum + next),
        b"MIN" => Operation::OnNumbers(|least, next| if next < least { next } else { least }),
        b"MAX" => Operation::OnNumbers(|most, next| if next > most { next } else { most }),
        b"AND" => Operation::OnBits(|bits, next| bits & next),
        b"OR" => Operation::OnBits(|bits, next| bits | next),
        b"XOR" => Operation::OnBits(|bits, next| bits ^ next),
        b"USED" => Operation::Count(None),
        b"MATCH" if call.args.len() == 1 => Operation::Count(call.args.next().map(Atom::of)),
        b"MATCH" => return Err(Error::new("ERR MATCH requires a value argument")),
        _ => return Err(Error::new("ERR unknown operation")),
    };
    if !call.args.is_empty() {
        return Err(call.wrong_arity());
    }
    let atoms = span.items(call.txn.read::<Array>(key)?).map(|(_, atom)| atom);
    match operation {
        Operation::OnNumbers(combine) => {
            let result = atoms.filter_map(number).reduce(combine);
            call.reply.bulk_or_null(result.map(Extended::with_17_digits));
        }
        Operation::OnBits(combine) => match atoms.filter_map(whole_part).reduce(combine) {
            Some(bits) => call.reply.integer(bits),
            None => call.reply.null(),
        },
        Operation::Count(wanted) => {
            call.reply
                .count(atoms.filter(|&atom| wanted.is_none_or(|it| it.matches(atom))).count());
        }
    }
    Ok(())
}

fn number(atom: Atom) -> Option<Extended> {
    match atom {
        Atom::Integer(integer) => Some(integer.into()),
        Atom::Text(text) => as_float(text).map(Extended::from).or_else(|| Extended::parse(text)),
    }
}

fn whole_part(atom: Atom) -> Option<i64> {
    match atom {
        Atom::Integer(integer) => Some(integer),
        Atom::Text(_) => number(atom)?.truncated(),
    }
}
