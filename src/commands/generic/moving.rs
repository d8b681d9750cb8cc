//! Giving a value another key or database.

use crate::commands::cluster;
use crate::engine::prelude::*;
use crate::keyspace::{Entry, KeyHandle, Kind, Transaction};
use crate::values::ModuleBox;

const SAME_PLACE: Error = Error::new("ERR source and destination objects are the same");

pub fn commands() -> Vec<Command> {
    vec![
        Command::new("rename", 3, WRITE | FURTHER_KEYS, rename)
            .key(1, RW | ACCESS | DELETE)
            .key(2, OW | UPDATE)
            .since("1.0.0")
            .syntax("key newkey:key")
            .summary("Renames a key, overwriting any of the new name."),
        Command::new("renamenx", 3, WRITE | FAST | FURTHER_KEYS, renamenx)
            .key(1, RW | ACCESS | DELETE)
            .key(2, OW | INSERT)
            .since("1.0.0")
            .syntax("key newkey:key")
            .summary("Renames a key, unless the new name is taken."),
        Command::new("move", 3, WRITE | FAST, move_key)
            .key(1, RW | ACCESS | UPDATE)
            .since("1.0.0")
            .syntax("key db:int")
            .summary("Moves a key to another database, unless it exists there."),
        Command::new("copy", -3, WRITE | DENYOOM, copy)
            .key(1, RO | ACCESS)
            .key(2, OW | UPDATE)
            .since("6.2.0")
            .syntax("source:key destination:key [DB destination-db:int] [REPLACE]")
            .summary("Copies a value and its deadline to another key."),
    ]
}

fn rename(call: &mut Call) -> Result {
    let (source, destination) = (call.args.key()?, call.args.key()?);
    call.txn.look_up(source, Access::Check).ok_or(Error::NO_SUCH_KEY)?;
    if source != destination {
        rename_existing(call.txn, source, destination)?;
    }
    call.reply.ok();
    Ok(())
}

fn renamenx(call: &mut Call) -> Result {
    let (source, destination) = (call.args.key()?, call.args.key()?);
    call.txn.look_up(source, Access::Check).ok_or(Error::NO_SUCH_KEY)?;
    let is_free = call.txn.look_up(destination, Access::Check).is_none();
    if is_free {
        rename_existing(call.txn, source, destination)?;
    }
    call.reply.integer(is_free);
    Ok(())
}

fn rename_existing(txn: &mut Transaction, source: &[u8], destination: &[u8]) -> Result {
    rename_links(txn, source, destination)?;
    let entry = lift(txn, source);
    let deadline = entry.deadline();
    let overwritten = land(txn, destination, entry.relabelled(destination, deadline));
    txn.notify(Event::generic("rename_from"), source);
    announce_arrival(txn, destination, Event::generic("rename_to"), overwritten);
    Ok(())
}

/// Gives the new name to the keys that a module's value is linked to. It forgets those that do not
/// name it, since one of them might name the destination.
fn rename_links(txn: &mut Transaction, source: &[u8], destination: &[u8]) -> Result {
    let value = txn.peek(source).and_then(Entry::downcast::<ModuleBox>);
    let partners = value.map(|value| value.0.linked_keys()).unwrap_or_default();
    txn.lock_all_further(&partners)?;
    let mut rename_link = |key: &[u8], old: &[u8], new| {
        txn.write_without_use(key, |handle| {
            let Ok(Some(value)) = handle.get::<ModuleBox>() else { return false };
            let is_linked = value.0.rename_link(old, new);
            handle.changed(Change::Bookkeeping);
            is_linked
        })
    };
    for partner in &partners {
        if **partner == *destination || !rename_link(partner, source, Some(destination)) {
            rename_link(source, partner, None);
        }
    }
    Ok(())
}

fn move_key(call: &mut Call) -> Result {
    cluster::forbid(call)?;
    let (key, source, destination) = (call.args.key()?, call.session.database, call.database()?);
    if source == destination {
        return Err(SAME_PLACE);
    }
    let is_movable = call.txn.look_up(key, Access::Check).is_some()
        && call.txn.within(destination, |txn| txn.look_up(key, Access::Check).is_none());
    if is_movable {
        let entry = lift(call.txn, key);
        call.txn.within(destination, |txn| land(txn, key, entry));
        call.txn.notify(Event::generic("move_from"), key);
        call.txn.within(destination, |txn| txn.notify(Event::generic("move_to"), key));
    }
    call.reply.integer(is_movable);
    Ok(())
}

fn copy(call: &mut Call) -> Result {
    let (source, destination) = (call.args.key()?, call.args.key()?);
    let (mut database, mut replaces) = (call.session.database, false);
    while let Some(option) = call.args.option() {
        match &*option {
            b"DB" => database = call.database()?,
            b"REPLACE" => replaces = true,
            _ => return Err(Error::SYNTAX),
        }
    }
    if source == destination && database == call.session.database {
        return Err(SAME_PLACE);
    }
    let is_free =
        |txn: &mut Transaction| txn.look_up(destination, Access::Check).is_none() || replaces;
    let is_copied = call.txn.read_entry(source).is_some() && call.txn.within(database, is_free);
    if let Some(entry) = call.txn.peek(source).filter(|_| is_copied) {
        let copy = entry
            .copy_to(destination)
            .ok_or(Error::new("ERR not supported for this module key"))?;
        call.txn.within(database, |txn| {
            let overwritten = land(txn, destination, copy);
            announce_arrival(txn, destination, Event::generic("copy_to"), overwritten);
        });
    }
    call.reply.integer(is_copied);
    Ok(())
}

/// Takes the entry of a key that exists.
fn lift(txn: &mut Transaction, key: &[u8]) -> Entry {
    txn.write(key, |handle| {
        handle.changed(Change::Unannounced);
        handle.take().expect("the key was looked up under the same lock")
    })
}

fn land(txn: &mut Transaction, key: &[u8], entry: Entry) -> Option<(Kind, Kind)> {
    txn.write(key, |handle| put_as_new(handle, entry))
}

/// Puts an entry down as a new key. If that overwrites one, returns the old kind and the new.
pub fn put_as_new(handle: &mut KeyHandle, entry: Entry) -> Option<(Kind, Kind)> {
    let kinds = handle.entry().map(|old| (old.kind(), entry.kind()));
    handle.clear();
    handle.put(entry);
    handle.changed(Change::Unannounced);
    kinds
}

pub fn announce_arrival(
    txn: &mut Transaction,
    key: &[u8],
    event: Event,
    overwritten: Option<(Kind, Kind)>,
) {
    txn.notify(event, key);
    if let Some((old, new)) = overwritten {
        txn.notify_overwritten(key, old, new);
    }
}
