//! Commands on single bits, on ranges of them, and on whole bitmaps.

use std::ops::Range;

use super::{SETBIT, checked_offset};
use crate::commands::common::range;
use crate::engine::prelude::*;
use crate::keyspace::Entry;
use crate::number::parse_integer;
use crate::values::RawString;
use crate::values::bitmap::{self, Operator};

const OPERATORS: [(&str, Operator); 8] = [
    ("AND", Operator::And),
    ("OR", Operator::Or),
    ("XOR", Operator::Xor),
    ("NOT", Operator::Not),
    ("DIFF", Operator::Diff),
    ("DIFF1", Operator::Diff1),
    ("ANDOR", Operator::AndOr),
    ("ONE", Operator::One),
];

pub fn commands() -> Vec<Command> {
    vec![
        Command::new("getbit", 3, READONLY | FAST, getbit)
            .key(1, RO | ACCESS)
            .since("2.2.0")
            .syntax("key offset:int")
            .summary("Returns one bit of a string."),
        Command::new("setbit", 4, WRITE | DENYOOM, setbit)
            .key(1, RW | ACCESS | UPDATE)
            .since("2.2.0")
            .syntax("key offset:int value:int")
            .summary("Sets or clears one bit of a string, and returns what it was."),
        Command::new("bitcount", -2, READONLY, bitcount)
            .key(1, RO | ACCESS)
            .since("2.6.0")
            .syntax("key [start:int end:int [BYTE|BIT]]")
            .summary("Counts the bits that are set in a string, or in a part of it."),
        Command::new("bitpos", -3, READONLY, bitpos)
            .key(1, RO | ACCESS)
            .since("2.8.7")
            .syntax("key bit:int [start:int [end:int [BYTE|BIT]]]")
            .summary("Finds the first bit that is set, or the first that is clear."),
        Command::new("bitop", -4, WRITE | DENYOOM, bitop)
            .key(2, OW | UPDATE)
            .keys(3, -1, 1, RO | ACCESS)
            .since("2.6.0")
            .syntax("(AND|OR|XOR|NOT|DIFF|DIFF1|ANDOR|ONE) destkey:key key...")
            .summary("Combines strings bit by bit, and stores the result."),
    ]
}

fn getbit(call: &mut Call) -> Result {
    let (key, offset) = (call.args.key()?, offset(call)?);
    call.reply.integer(bitmap::get(call.txn.read_string(key)?.unwrap_or_default(), offset));
    Ok(())
}

fn setbit(call: &mut Call) -> Result {
    let (key, offset) = (call.args.key()?, offset(call)?);
    let bit = match call.args.bytes()? {
        b"0" => false,
        b"1" => true,
        _ => return Err(Error::new("ERR bit is not an integer or out of range")),
    };
    call.txn.write(key, |handle| {
        let bytes = handle.editable_string()?;
        let (has_grown, old) = (bitmap::grow(bytes, offset + 1), bitmap::get(bytes, offset));
        if old != bit {
            bitmap::flip(bytes, offset);
        }
        if old != bit || has_grown {
            handle.changed(SETBIT);
        }
        call.reply.integer(old);
        Ok(())
    })
}

fn offset(call: &mut Call) -> Result<usize> {
    checked_offset(parse_integer(call.args.bytes()?), call.txn.longest_string())
}

fn bitcount(call: &mut Call) -> Result {
    let key = call.args.key()?;
    let (start, end) = match call.args.len() {
        0 => (0, -1),
        2 | 3 => (call.args.integer()?, call.args.integer()?),
        _ => return Err(Error::SYNTAX),
    };
    let unit = Unit::parse(&mut call.args)?;
    let bytes = call.txn.read_string(key)?.unwrap_or_default();
    let bits = unit.to_bits(range::of_string(start, end, unit.count_in(bytes)));
    call.reply.count(bitmap::count(bytes, bits));
    Ok(())
}

fn bitpos(call: &mut Call) -> Result {
    let key = call.args.key()?;
    let wanted = match call.args.integer()? {
        bit @ (0 | 1) => bit == 1,
        _ => return Err(Error::new("ERR The bit argument must be 1 or 0.")),
    };
    if call.args.len() > 3 {
        return Err(Error::SYNTAX);
    }
    let start = if call.args.is_empty() { 0 } else { call.args.integer()? };
    let (end, unit) = (call.args.split_off(1), Unit::parse(&mut call.args)?);
    let end = end.map(|mut end| end.integer()).transpose()?;
    let Some(bytes) = call.txn.read_string(key)? else {
        call.reply.integer(if wanted { -1 } else { 0 });
        return Ok(());
    };

    let len = unit.count_in(bytes);
    let bits = unit.to_bits(range::of_items(start, end.unwrap_or(-1).max(-(len as i64)), len));
    // With no end given, the search runs on into the clear bits past the string.
    let past_the_end = (!wanted && end.is_none() && !bits.is_empty()).then_some(bits.end);
    let found = bitmap::position(bytes, bits, wanted).or(past_the_end);
    call.reply.integer(found.map_or(-1, |index| index as i64));
    Ok(())
}

fn bitop(call: &mut Call) -> Result {
    let known = OPERATORS.into_iter().find(|(name, _)| call.args.eat(name));
    let (name, operator) = known.ok_or(Error::SYNTAX)?;
    let (destination, sources) = (call.args.key()?, call.args.rest());
    match (operator, sources.len()) {
        (Operator::Not, 2..) => {
            return Err(Error::new("ERR BITOP NOT must be called with a single source key."));
        }
        (Operator::Diff | Operator::Diff1 | Operator::AndOr, 1) => {
            return Err(
                format!("ERR BITOP {name} must be called with at least two source keys.").into()
            );
        }
        _ => {}
    }
    let sources = call.txn.read_strings(sources)?.into_iter().map(Option::unwrap_or_default);
    let result = operator.apply(&Vec::from_iter(sources));
    call.reply.count(result.len());
    let is_known_to_valkey =
        matches!(operator, Operator::And | Operator::Or | Operator::Xor | Operator::Not);
    call.txn.write(destination, |handle| {
        if result.is_empty() {
            if handle.delete() && !is_known_to_valkey {
                handle.journal(|effect| effect.word("DEL").word(destination));
            }
        } else {
            if !is_known_to_valkey {
                handle.journal(|effect| effect.word("SET").word(destination).word(&result));
            }
            handle.put(Entry::holding(destination, RawString::from(result), None));
            handle.changed(Event::string("set"));
        }
    });
    Ok(())
}

/// What the ends of a range count. The value is its size in bits.
#[derive(Clone, Copy)]
enum Unit {
    Bit = 1,
    Byte = 8,
}

impl Unit {
    fn parse(args: &mut Args) -> Result<Self> {
        match args.option().as_deref() {
            None | Some(b"BYTE") => Ok(Self::Byte),
            Some(b"BIT") => Ok(Self::Bit),
            Some(_) => Err(Error::SYNTAX),
        }
    }

    fn count_in(self, bytes: &[u8]) -> usize {
        8 * bytes.len() / self as usize
    }

    fn to_bits(self, range: Range<usize>) -> Range<usize> {
        range.start * self as usize..range.end * self as usize
    }
}
