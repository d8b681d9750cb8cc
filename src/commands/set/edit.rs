//! Commands that add members to a set or remove them.

use super::{limits, reply_with_members};
use crate::commands::common::popping::optional_count;
use crate::config::Deletion;
use crate::engine::prelude::*;
use crate::keyspace::{KeyHandle, Kind};
use crate::values::Set;

const ADDED: Event = Event::set("sadd");
const REMOVED: Event = Event::set("srem");
const POPPED: Event = Event::set("spop");
/// Keeps each SREM in the journal far below what a replica accepts as one request.
const MEMBERS_PER_EFFECT: usize = 1024;

pub fn commands() -> Vec<Command> {
    vec![
        Command::new("sadd", -3, WRITE | DENYOOM | FAST, sadd)
            .key(1, RW | INSERT)
            .prefetches_member(2)
            .since("1.0.0")
            .syntax("key member...")
            .summary("Adds members to a set, and returns how many were new."),
        Command::new("srem", -3, WRITE | FAST, srem)
            .key(1, RW | DELETE)
            .prefetches_member(2)
            .since("1.0.0")
            .syntax("key member...")
            .summary("Removes members, and returns how many were there."),
        Command::new("smove", 4, WRITE | FAST, smove)
            .key(1, RW | ACCESS | DELETE)
            .key(2, RW | INSERT)
            .prefetches_member(3)
            .since("1.0.0")
            .syntax("source:key destination:key member")
            .summary("Takes a member out of one set and puts it in another."),
        Command::new("spop", -2, WRITE | FAST, spop)
            .key(1, RW | ACCESS | DELETE)
            .tips("nondeterministic_output")
            .since("1.0.0")
            .syntax("key [count:int]")
            .summary("Takes members out of a set at random."),
    ]
}

fn sadd(call: &mut Call) -> Result {
    let (key, members, limits) = (call.args.key()?, call.args.rest(), limits(call));
    call.txn.write(key, |handle| {
        let set = handle.get_or_create::<Set>()?;
        set.prepare_for(members.clone().bytes()?, members.len(), limits);
        let added = members.filter(|member| set.insert(member, limits)).count();
        handle.changed(ADDED.times(added));
        call.reply.count(added);
        Ok(())
    })
}

fn srem(call: &mut Call) -> Result {
    let (key, members) = (call.args.key()?, call.args.rest());
    let removed = call.txn.write(key, |handle| remove(handle, members))?;
    call.reply.count(removed);
    Ok(())
}

fn remove<'a>(handle: &mut KeyHandle, members: impl Iterator<Item = &'a [u8]>) -> Result<usize> {
    let removed =
        handle.get::<Set>()?.map_or(0, |set| members.filter(|member| set.remove(member)).count());
    handle.changed(REMOVED.times(removed));
    Ok(removed)
}

fn smove(call: &mut Call) -> Result {
    let (source, destination, member) = (call.args.key()?, call.args.key()?, call.args.bytes()?);
    let limits = limits(call);
    let is_refused =
        call.txn.look_up(destination, Access::Check).is_some_and(|entry| entry.kind() != Kind::Set);
    let is_member =
        match call.txn.look_up(source, Access::Check).map(|entry| entry.downcast::<Set>()) {
            None => false,
            Some(Some(set)) if !is_refused => set.contains(member),
            Some(_) => return Err(Error::WRONG_TYPE),
        };
    if is_member && source != destination {
        call.txn.write(source, |handle| remove(handle, std::iter::once(member)))?;
        call.txn.write(destination, |handle| -> Result {
            let set = handle.get_or_create::<Set>()?;
            set.prepare_for(member, 1, limits);
            if set.insert(member, limits) {
                handle.changed(ADDED);
            }
            Ok(())
        })?;
    }
    call.reply.integer(is_member);
    Ok(())
}

fn spop(call: &mut Call) -> Result {
    let (key, count) = (call.args.key()?, optional_count(&mut call.args)?);
    call.txn.write(key, |handle| {
        match (handle.get::<Set>()?, count) {
            (None, None) => call.reply.null(),
            (None, Some(_)) => call.reply.set(0),
            (Some(set), Some(count)) if count >= set.len() => {
                reply_with_members(call.reply, set);
                let len = set.len();
                handle.changed(POPPED.times(len));
                handle.delete();
                handle.journal_deletion(Deletion::SideEffect);
            }
            (Some(set), _) => {
                let members = set.take_random(count.unwrap_or(1));
                if count.is_some() {
                    call.reply.set(members.len());
                }
                members.iter().for_each(|member| call.reply.bulk(member));
                handle.changed(POPPED.times(members.len()));
                for batch in members.chunks(MEMBERS_PER_EFFECT) {
                    handle.journal(|effect| effect.word("SREM").word(key).words(batch));
                }
            }
        }
        Ok(())
    })
}
