//! Deleting entries by id: XDEL, XDELEX and XACKDEL.

use std::collections::BTreeMap;

use super::{eat_references, ids};
use crate::engine::prelude::*;
use crate::values::Stream;
use crate::values::stream::{Deletion, Id, References};

const XDEL: Event = Event::stream("xdel");

pub fn commands() -> Vec<Command> {
    vec![
        Command::new("xdel", -3, WRITE | FAST, xdel)
            .key(1, RW | DELETE)
            .since("5.0.0")
            .syntax("key id...")
            .summary("Deletes entries from a stream."),
        Command::new("xdelex", -5, WRITE | FAST, xdelex)
            .key(1, RW | DELETE)
            .since("8.2.0")
            .syntax("key [KEEPREF|DELREF|ACKED] IDS (numids:int id...)")
            .summary(
                "Deletes entries, with a choice of what to do about groups that refer to them.",
            ),
        Command::new("xackdel", -6, WRITE | FAST, xackdel)
            .key(1, RW | UPDATE | DELETE)
            .since("8.2.0")
            .syntax("key group [KEEPREF|DELREF|ACKED] IDS (numids:int id...)")
            .summary("Acknowledges entries for a group, and deletes them as XDELEX does."),
    ]
}

fn xdel(call: &mut Call) -> Result {
    let key = call.args.key()?;
    call.txn.write(key, |handle| {
        let deleted = match handle.get::<Stream>()? {
            Some(stream) => {
                let ids = ids::parse_all(call.args.rest())?;
                ids.into_iter().filter(|&id| stream.log.delete(id)).count()
            }
            None => 0,
        };
        call.reply.count(deleted);
        handle.changed(XDEL.times(deleted));
        Ok(())
    })
}

fn xdelex(call: &mut Call) -> Result {
    let key = call.args.key()?;
    delete_each(call, key, None)
}

fn xackdel(call: &mut Call) -> Result {
    let (key, group) = (call.args.key()?, call.args.bytes()?);
    delete_each(call, key, Some(group))
}

/// With a group, it is only about the entries that are pending there, be they deleted already.
fn delete_each(call: &mut Call, key: &[u8], group: Option<&[u8]>) -> Result {
    call.txn.write(key, |handle| {
        if group.is_some() {
            handle.count_as_read();
        }
        let stream = handle.get::<Stream>()?;
        let (references, ids) = parse_options(&mut call.args)?;
        call.reply.array(ids.len());
        let has_group =
            |stream: &&mut Stream| group.is_none_or(|name| stream.group(name).is_some());
        let Some(stream) = stream.filter(has_group) else {
            ids.for_each(|_| call.reply.integer(code(Deletion::NoSuchEntry)));
            return Ok(());
        };
        let (mut deleted, mut acknowledged) = (Vec::new(), BTreeMap::<Box<[u8]>, Vec<Id>>::new());
        for id in ids::parse_all(ids)? {
            let is_released = |name: &[u8]| references == References::Delete || group == Some(name);
            let holders = stream.groups().filter(|(_, holder)| holder.pending(id).is_some());
            let holders = Vec::from_iter(
                holders.map(|(name, _)| name).filter(|name| is_released(name)).map(Box::from),
            );
            let was_pending =
                group.and_then(|name| stream.change_group(name, |group, _| group.acknowledge(id)));
            if was_pending == Some(false) {
                call.reply.integer(code(Deletion::NoSuchEntry));
                continue;
            }
            holders.into_iter().for_each(|name| acknowledged.entry(name).or_default().push(id));
            let deletion = stream.delete(id, references);
            deleted.extend((deletion == Deletion::Done).then_some(id));
            call.reply.integer(code(match deletion {
                Deletion::NoSuchEntry if group.is_some() => Deletion::Done,
                deletion => deletion,
            }));
        }
        // The journal gets XACK and XDEL, which Valkey knows too.
        for (name, ids) in acknowledged {
            handle.changed(Change::Bookkeeping);
            let ids = ids.into_iter().map(Id::text);
            handle.journal(|effect| effect.word("XACK").words([key, &name]).words(ids));
        }
        if !deleted.is_empty() {
            handle.changed(XDEL.times(deleted.len()));
            let ids = deleted.into_iter().map(Id::text);
            handle.journal(|effect| effect.word("XDEL").word(key).words(ids));
        }
        Ok(())
    })
}

fn code(deletion: Deletion) -> i64 {
    match deletion {
        Deletion::NoSuchEntry => -1,
        Deletion::Done => 1,
        Deletion::StillNeeded => 2,
    }
}

fn parse_options<'a>(args: &mut Args<'a>) -> Result<(References, Args<'a>)> {
    let (mut references, mut ids) = (None, None);
    while !Args::is_empty(args) {
        if args.len() > 1 && args.eat("IDS") {
            let count =
                args.count_or(1, Error::new("ERR Number of IDs must be a positive integer"))?;
            ids = Some(args.split_off(count).ok_or(Error::new(
                "ERR The `numids` parameter must match the number of arguments",
            ))?);
        } else if !eat_references(args, &mut references) {
            return Err(Error::SYNTAX);
        }
    }
    Ok((references.unwrap_or(References::Keep), ids.ok_or(Error::SYNTAX)?))
}
