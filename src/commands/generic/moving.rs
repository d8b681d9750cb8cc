//! Giving a value another key or database.

use crate::commands::cluster;
use crate::commands::prelude::*;
use crate::keyspace::{Db, Entry, Kind, Slot};

const SAME_PLACE: Error = Error::new("ERR source and destination objects are the same");

pub fn commands() -> Vec<Command> {
    vec![
        Command::new("rename", 3, WRITE, rename)
            .key(1, RW | ACCESS | DELETE)
            .key(2, OW | UPDATE)
            .docs("1.0.0", "key newkey:key", "Renames a key, overwriting any of the new name."),
        Command::new("renamenx", 3, WRITE | FAST, renamenx)
            .key(1, RW | ACCESS | DELETE)
            .key(2, OW | INSERT)
            .docs("1.0.0", "key newkey:key", "Renames a key, unless the new name is taken."),
        Command::new("move", 3, WRITE | FAST, move_key).key(1, RW | ACCESS | UPDATE).docs(
            "1.0.0",
            "key db:int",
            "Moves a key to another database, unless it exists there.",
        ),
        Command::new("copy", -3, WRITE | DENYOOM, copy)
            .key(1, RO | ACCESS)
            .key(2, OW | UPDATE)
            .docs(
                "6.2.0",
                "source:key destination:key [DB destination-db:int] [REPLACE]",
                "Copies a value and its deadline to another key.",
            ),
    ]
}

fn rename(call: &mut Call) -> Result {
    let (source, destination) = (call.args.key()?, call.args.key()?);
    call.db.find(source).ok_or(Error::NO_SUCH_KEY)?;
    if source != destination {
        rename_existing(call.db, source, destination);
    }
    call.reply.ok();
    Ok(())
}

fn renamenx(call: &mut Call) -> Result {
    let (source, destination) = (call.args.key()?, call.args.key()?);
    call.db.find(source).ok_or(Error::NO_SUCH_KEY)?;
    let is_free = call.db.find(destination).is_none();
    if is_free {
        rename_existing(call.db, source, destination);
    }
    call.reply.integer(is_free);
    Ok(())
}

fn rename_existing(db: &mut Db, source: &[u8], destination: &[u8]) {
    let entry = lift(db, source);
    let deadline = entry.deadline();
    let overwritten = land(db, destination, entry.relabelled(destination, deadline));
    db.notify(Event::generic("rename_from"), source);
    announce_arrival(db, destination, Event::generic("rename_to"), overwritten);
}

fn move_key(call: &mut Call) -> Result {
    cluster::forbid(call)?;
    let (key, source, destination) = (call.args.key()?, call.session.database, call.database()?);
    if source == destination {
        return Err(SAME_PLACE);
    }
    let is_movable =
        call.db.find(key).is_some() && call.db.within(destination, |db| db.find(key).is_none());
    if is_movable {
        let entry = lift(call.db, key);
        call.db.within(destination, |db| land(db, key, entry));
        call.db.notify(Event::generic("move_from"), key);
        call.db.within(destination, |db| db.notify(Event::generic("move_to"), key));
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
    let is_free = |db: &mut Db| db.find(destination).is_none() || replaces;
    let is_copied = call.db.read_entry(source).is_some() && call.db.within(database, is_free);
    if is_copied && call.db.peek(source).map(Entry::kind) == Some(Kind::Bloom) {
        return Err(Error::new("ERR not supported for this module key"));
    }
    if let Some(copy) =
        call.db.peek(source).filter(|_| is_copied).map(|entry| entry.copy_to(destination))
    {
        call.db.within(database, |db| {
            let overwritten = land(db, destination, copy);
            announce_arrival(db, destination, Event::generic("copy_to"), overwritten);
        });
    }
    call.reply.integer(is_copied);
    Ok(())
}

/// Takes the entry of a key that exists.
fn lift(db: &mut Db, key: &[u8]) -> Entry {
    db.write(key, |slot| {
        slot.changed_quietly();
        slot.take().expect("the key was looked up under the same lock")
    })
}

fn land(db: &mut Db, key: &[u8], entry: Entry) -> Option<(Kind, Kind)> {
    db.write(key, |slot| put_as_new(slot, entry))
}

/// Puts an entry down as a new key. If that overwrites one, returns the old kind and the new.
pub fn put_as_new(slot: &mut Slot, entry: Entry) -> Option<(Kind, Kind)> {
    let kinds = slot.entry().map(|old| (old.kind(), entry.kind()));
    slot.clear();
    slot.put(entry);
    slot.changed_quietly();
    kinds
}

pub fn announce_arrival(db: &mut Db, key: &[u8], event: Event, overwritten: Option<(Kind, Kind)>) {
    db.notify(event, key);
    if let Some((old, new)) = overwritten {
        db.notify_overwritten(key, old, new);
    }
}
