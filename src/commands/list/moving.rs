//! Commands that move an item from one list to another.

use smallvec::SmallVec;

use super::{block_limit, parse_end, pop, push};
use crate::commands::common::popping::wait_for;
use crate::engine::Wait;
use crate::engine::prelude::*;
use crate::keyspace::Kind;
use crate::stats::Stat;
use crate::values::List;
use crate::values::list::End;

pub fn commands() -> Vec<Command> {
    let define = |name, arity, flags, handler| {
        Command::new(name, arity, WRITE | DENYOOM | flags, handler)
            .key(1, RW | ACCESS | DELETE)
            .key(2, RW | INSERT)
    };
    vec![
        define("lmove", 5, Flags::empty(), lmove)
            .since("6.2.0")
            .syntax("source:key destination:key (LEFT|RIGHT) (LEFT|RIGHT)")
            .summary("Moves an item from an end of one list to an end of another."),
        define("rpoplpush", 3, Flags::empty(), rpoplpush)
            .since("1.2.0")
            .syntax("source:key destination:key")
            .summary("The old form of LMOVE with RIGHT LEFT."),
        define("blmove", 6, BLOCKING, blmove)
            .since("6.2.0")
            .syntax("source:key destination:key (LEFT|RIGHT) (LEFT|RIGHT) timeout:float")
            .summary("As LMOVE, but waits for an item."),
        define("brpoplpush", 4, BLOCKING, brpoplpush)
            .since("2.2.0")
            .syntax("source:key destination:key timeout:float")
            .summary("The old form of BLMOVE with RIGHT LEFT."),
    ]
}

fn lmove(call: &mut Call) -> Result {
    Move::parse(&mut call.args)?.run(call)
}

fn rpoplpush(call: &mut Call) -> Result {
    Move::parse_right_to_left(&mut call.args)?.run(call)
}

fn blmove(call: &mut Call) -> Result {
    Move::parse(&mut call.args)?.run_or_block(call, "LMOVE")
}

fn brpoplpush(call: &mut Call) -> Result {
    Move::parse_right_to_left(&mut call.args)?.run_or_block(call, "RPOPLPUSH")
}

struct Move<'a> {
    source: &'a [u8],
    destination: &'a [u8],
    from: End,
    to: End,
}

impl<'a> Move<'a> {
    fn parse(args: &mut Args<'a>) -> Result<Self> {
        let (source, destination) = (args.key()?, args.key()?);
        Ok(Self { source, destination, from: parse_end(args)?, to: parse_end(args)? })
    }

    fn parse_right_to_left(args: &mut Args<'a>) -> Result<Self> {
        Ok(Self { source: args.key()?, destination: args.key()?, from: End::Right, to: End::Left })
    }

    fn run(&self, call: &mut Call) -> Result {
        if !self.attempt(call)? {
            call.reply.null();
        }
        Ok(())
    }

    /// `plain_command` takes the same arguments, less the time-out.
    fn run_or_block(&self, call: &mut Call, plain_command: &str) -> Result {
        let deadline = call.timeout()?;
        let mut arguments = Call::arguments(call.command, call.args.request());
        if self.attempt(call)? {
            let count = arguments.len() - 1;
            call.txn.journal(|effect| effect.word(plain_command).words(arguments.take(count)));
            return Ok(());
        }
        let source = arguments.split_off(1).ok_or(Error::SYNTAX)?;
        call.block(Wait { on_refusal: Reply::null, ..wait_for(Kind::List, source, deadline) })
    }

    /// Says whether there was an item to move.
    fn attempt(&self, call: &mut Call) -> Result<bool> {
        let Some(entry) = call.txn.look_up(self.source, Access::Check) else { return Ok(false) };
        let source = entry.downcast::<List>().ok_or(Error::WRONG_TYPE)?;
        let item = SmallVec::<[u8; 128]>::from_slice(
            source.peek(self.from).as_deref().unwrap_or_default(),
        );
        if self.source == self.destination {
            self.rotate(call, &item)?;
        } else {
            self.transfer(call, &item)?;
        }
        call.reply.bulk(item);
        Ok(true)
    }

    /// In one write, so that a list of one item is not deleted in between.
    fn rotate(&self, call: &mut Call, item: &[u8]) -> Result {
        let limit = block_limit(call);
        call.txn.write(self.source, |handle| {
            let list = handle.get_or_create::<List>()?;
            list.discard(self.from, 1, limit);
            list.push(self.to, item, limit);
            handle.changed(push::event(self.to));
            handle.changed(pop::event(self.from));
            Ok(())
        })
    }

    /// The push comes first, since it may be refused.
    fn transfer(&self, call: &mut Call, item: &[u8]) -> Result {
        let limit = block_limit(call);
        call.txn.write(self.destination, |handle| -> Result {
            handle.get_or_create::<List>()?.push(self.to, item, limit);
            handle.changed(push::event(self.to));
            Ok(())
        })?;
        // Redis counts the push and the pop as one change towards the next save.
        call.txn.counters().add(Stat::Changes, -1);
        call.txn.write(self.source, |handle| pop::discard(handle, self.from, 1, limit))
    }
}
