//! Commands that read one set.

use super::reply_with_members;
use crate::collections::Member;
use crate::commands::common::scan::{self, ScanOptions};
use crate::engine::prelude::*;
use crate::engine::sampling::{Population, Sample};
use crate::values::Set;

pub fn commands() -> Vec<Command> {
    vec![
        Command::new("scard", 2, READONLY | FAST, scard)
            .key(1, RO)
            .since("1.0.0")
            .syntax("key")
            .summary("Returns the size of a set."),
        Command::new("sismember", 3, READONLY | FAST, sismember)
            .key(1, RO)
            .prefetches_member(2)
            .since("1.0.0")
            .syntax("key member")
            .summary("Says whether a set has a member."),
        Command::new("smismember", -3, READONLY | FAST, smismember)
            .key(1, RO | ACCESS)
            .prefetches_member(2)
            .since("6.2.0")
            .syntax("key member...")
            .summary("Says which of several members a set has."),
        Command::new("smembers", 2, READONLY, smembers)
            .key(1, RO | ACCESS)
            .tips("nondeterministic_output_order")
            .since("1.0.0")
            .syntax("key")
            .summary("Returns a whole set."),
        Command::new("srandmember", -2, READONLY, srandmember)
            .key(1, RO | ACCESS)
            .tips("nondeterministic_output")
            .since("1.0.0")
            .syntax("key [count:int]")
            .summary("Returns members at random. A negative count allows repeats."),
        Command::new("sscan", -3, READONLY, sscan)
            .key(1, RO | ACCESS)
            .tips("nondeterministic_output")
            .since("2.8.0")
            .syntax("key cursor:int [MATCH pattern:pattern] [COUNT count:int]")
            .summary("Returns a set's members, a page at a time."),
    ]
}

fn scard(call: &mut Call) -> Result {
    let key = call.args.key()?;
    call.reply.count(call.txn.read::<Set>(key)?.map_or(0, Set::len));
    Ok(())
}

fn sismember(call: &mut Call) -> Result {
    let (key, member) = (call.args.key()?, call.args.bytes()?);
    call.reply.integer(call.txn.read::<Set>(key)?.is_some_and(|set| set.contains(member)));
    Ok(())
}

fn smismember(call: &mut Call) -> Result {
    let set = call.txn.read::<Set>(call.args.key()?)?;
    call.reply.array(call.args.len());
    for member in call.args.rest() {
        call.reply.integer(set.is_some_and(|set| set.contains(member)));
    }
    Ok(())
}

fn smembers(call: &mut Call) -> Result {
    let set = call.txn.read::<Set>(call.args.key()?)?;
    reply_with_members(call.reply, set.unwrap_or(&Set::default()));
    Ok(())
}

fn srandmember(call: &mut Call) -> Result {
    let key = call.args.key()?;
    if call.args.is_empty() {
        call.reply.bulk_or_null(call.txn.read::<Set>(key)?.and_then(Set::random));
        return Ok(());
    }
    if call.args.len() > 1 {
        return Err(Error::SYNTAX);
    }
    let (sample, empty) = (Sample::parse(&mut call.args)?, Set::default());
    let set = call.txn.read::<Set>(key)?.unwrap_or(&empty);
    call.reply.array(sample.size(set.len()));
    sample.draw(set, |member| call.reply.bulk(member))
}

impl<'a> Population for &'a Set {
    type Item = Member<'a>;

    fn len(&self) -> usize {
        Set::len(self)
    }

    fn all(&self) -> impl Iterator<Item = Member<'a>> {
        self.iter()
    }

    fn random(&self) -> Member<'a> {
        Set::random(self).expect("the set is not empty")
    }

    fn name<'m>(member: &'m Member<'a>) -> &'m [u8] {
        member
    }

    fn reply_bytes(&self, member: &Member) -> usize {
        member.len()
    }
}

fn sscan(call: &mut Call) -> Result {
    let (key, cursor) = (call.args.key()?, scan::cursor(&mut call.args)?);
    let Some(set) = call.txn.read::<Set>(key)? else {
        scan::reply_with_page(call.reply, |_| (0, 0));
        return Ok(());
    };
    let options = ScanOptions::parse(&mut call.args, call.command)?;
    scan::reply_with_page(call.reply, |page| {
        let mut strings = 0;
        let next = set.scan_page(cursor, options.count, |member| {
            if options.matches(member) {
                page.bulk(member);
                strings += 1;
            }
        });
        (next, strings)
    });
    Ok(())
}
