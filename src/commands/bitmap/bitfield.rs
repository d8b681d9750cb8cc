//! BITFIELD: a string as an array of small integers.

use smallvec::SmallVec;

use super::{BAD_OFFSET, SETBIT, checked_offset};
use crate::engine::prelude::*;
use crate::number::parse_integer;
use crate::values::bitmap::{self, IntegerType, Overflow};

pub fn commands() -> Vec<Command> {
    vec![
        Command::new("bitfield", -2, WRITE | DENYOOM, bitfield)
            .key(1, RW | ACCESS | UPDATE | VARIABLE_FLAGS)
            .narrowed_by(key_flags)
            .since("3.2.0")
            .syntax(
                "key [(GET (encoding offset:int)|[OVERFLOW (WRAP|SAT|FAIL)] (SET (encoding \
                 offset:int value:int)|INCRBY (encoding offset:int increment:int)))...]",
            )
            .summary("Reads and changes integers of any width within a string."),
        Command::new("bitfield_ro", -2, READONLY | FAST, bitfield)
            .key(1, RO | ACCESS)
            .since("6.0.0")
            .syntax("key [(GET encoding offset:int)...]")
            .summary("Reads integers of any width within a string."),
    ]
}

fn bitfield(call: &mut Call) -> Result {
    let key = call.args.key()?;
    let steps = parse_steps(&mut call.args, call.txn.longest_string())?;
    call.reply.array(steps.len());
    let Some(end) = steps.iter().filter(|step| step.writes()).map(Subcommand::end).max() else {
        let bytes = call.txn.read_string(key)?.unwrap_or_default();
        steps.iter().for_each(|step| call.reply.integer(step.read(bytes)));
        return Ok(());
    };
    if call.command.flags.contains(READONLY) {
        return Err(Error::new("ERR BITFIELD_RO only supports the GET subcommand"));
    }

    call.txn.write(key, |handle| {
        let bytes = handle.editable_string()?;
        let (has_grown, mut changes) = (bitmap::grow(bytes, end), 0);
        for step in &steps {
            let old = step.read(bytes);
            let Some(new) = step.outcome(old) else {
                call.reply.null();
                continue;
            };
            call.reply.integer(if let Action::Set(_) = step.action { old } else { new });
            if step.writes() && (new != old || has_grown) {
                step.integer.write(bytes, step.offset, new);
                changes += 1;
            }
        }
        handle.changed(SETBIT.times(changes));
        // The string grows even if every write fails.
        if has_grown {
            handle.changed(Change::Unannounced);
        }
        Ok(())
    })
}

fn key_flags(mut args: Args) -> KeyFlags {
    args.next();
    while let Some(option) = args.option() {
        let operands = match &*option {
            b"GET" => args.split_off(2),
            b"OVERFLOW" => args.split_off(1),
            _ => None,
        };
        if operands.is_none() {
            return RW | ACCESS | UPDATE;
        }
    }
    RO | ACCESS
}

struct Subcommand {
    action: Action,
    integer: IntegerType,
    offset: usize,
    overflow: Overflow,
}

#[derive(Clone, Copy)]
enum Action {
    Get,
    Set(i64),
    Add(i64),
}

impl Subcommand {
    fn writes(&self) -> bool {
        !matches!(self.action, Action::Get)
    }

    fn end(&self) -> usize {
        self.offset + self.integer.width()
    }

    fn read(&self, bytes: &[u8]) -> i64 {
        self.integer.read(bytes, self.offset)
    }

    /// The integer after this step, or `None` if it overflows and fails.
    fn outcome(&self, old: i64) -> Option<i64> {
        let number = match self.action {
            Action::Get => old.into(),
            Action::Set(value) if self.integer.is_signed() => value.into(),
            // To an unsigned type, a negative value is too large and not too small.
            Action::Set(value) => value.cast_unsigned().into(),
            Action::Add(increment) => i128::from(old) + i128::from(increment),
        };
        self.integer.fit(number, self.overflow)
    }
}

fn parse_steps(args: &mut Args, longest_string: usize) -> Result<SmallVec<[Subcommand; 4]>> {
    let (mut steps, mut overflow) = (SmallVec::new(), Overflow::Wrap);
    while let Some(option) = args.option() {
        let write: Option<fn(i64) -> Action> = match (&*option, args.len()) {
            (b"GET", 2..) => None,
            (b"SET", 3..) => Some(Action::Set),
            (b"INCRBY", 3..) => Some(Action::Add),
            (b"OVERFLOW", _) => {
                overflow = parse_overflow(args)?;
                continue;
            }
            _ => return Err(Error::SYNTAX),
        };
        let integer = parse_type(args.bytes()?)?;
        let offset = checked_offset(parse_offset(args.bytes()?, integer), longest_string)?;
        let action = write.map_or(Ok(Action::Get), |write| args.integer().map(write))?;
        let step = Subcommand { action, integer, offset, overflow };
        if step.writes() && step.end().div_ceil(8) > longest_string {
            return Err(BAD_OFFSET);
        }
        steps.push(step);
    }
    Ok(steps)
}

fn parse_overflow(args: &mut Args) -> Result<Overflow> {
    match &*args.keyword()? {
        b"WRAP" => Ok(Overflow::Wrap),
        b"SAT" => Ok(Overflow::Saturate),
        b"FAIL" => Ok(Overflow::Fail),
        _ => Err(Error::new("ERR Invalid OVERFLOW type specified")),
    }
}

fn parse_type(text: &[u8]) -> Result<IntegerType> {
    let integer = match text {
        [sign @ (b'i' | b'u'), width @ ..] => parse_integer(width)
            .and_then(|width| IntegerType::new(*sign == b'i', width.try_into().ok()?)),
        _ => None,
    };
    integer.ok_or(Error::new(
        "ERR Invalid bitfield type. Use something like i16 u8. Note that u64 is not supported but \
         i64 is.",
    ))
}

/// After `#`, an offset counts integers instead of bits.
fn parse_offset(text: &[u8], integer: IntegerType) -> Option<i64> {
    match text.strip_prefix(b"#") {
        Some(index) => parse_integer(index)?.checked_mul(integer.width() as i64),
        None => parse_integer(text),
    }
}
