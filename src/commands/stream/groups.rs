//! XGROUP: making and removing groups and consumers.

use super::{default_window, ids, no_such_group};
use crate::engine::prelude::*;
use crate::keyspace::KeyHandle;
use crate::values::Stream;
use crate::values::stream::{Group, GroupPosition, Id, Log};

pub const CONSUMER_CREATED: Event = Event::stream("xgroup-createconsumer");

const NO_STREAM: Error = Error::new(
    "ERR The XGROUP subcommand requires the key to exist. Note that for CREATE you may want to use \
     the MKSTREAM option to create an empty stream automatically.",
);

pub fn commands() -> Vec<Command> {
    let subcommands = vec![
        Command::new("xgroup|create", -5, WRITE | DENYOOM, create)
            .key(2, RW | INSERT)
            .since("5.0.0")
            .syntax("key group (id|$) [MKSTREAM] [ENTRIESREAD entries-read:int]")
            .summary("Makes a group that will read the entries after an id."),
        Command::new("xgroup|setid", -5, WRITE, setid)
            .key(2, RW | UPDATE)
            .since("5.0.0")
            .syntax("key group (id|$) [ENTRIESREAD entries-read:int]")
            .summary("Moves a group to another place in its stream."),
        Command::new("xgroup|destroy", 4, WRITE, destroy)
            .key(2, RW | DELETE)
            .since("5.0.0")
            .syntax("key group")
            .summary("Removes a group, with its consumers and pending entries."),
        Command::new("xgroup|createconsumer", 5, WRITE | DENYOOM, createconsumer)
            .key(2, RW | INSERT)
            .since("6.2.0")
            .syntax("key group consumer")
            .summary("Adds a consumer to a group."),
        Command::new("xgroup|delconsumer", 5, WRITE, delconsumer)
            .key(2, RW | DELETE)
            .since("5.0.0")
            .syntax("key group consumer")
            .summary("Removes a consumer, with its pending entries."),
        Command::help("xgroup|help", "5.0.0"),
    ];
    vec![
        Command::container("xgroup", subcommands)
            .since("5.0.0")
            .summary("Manages a stream's consumer groups."),
    ]
}

fn create(call: &mut Call) -> Result {
    let (key, name, window) = (call.args.key()?, call.args.bytes()?, default_window(call));
    let start = Start::parse(call, true)?;
    call.txn.write(key, |handle| {
        let is_new = handle.entry().is_none();
        let stream = match start.may_create {
            true => handle.get_or_create_with(|| Stream::new(window))?,
            false => handle.get::<Stream>()?.ok_or(NO_STREAM)?,
        };
        if !stream.add_group(name, start.position(&stream.log, ids::parse)?) {
            return Err(Error::new("BUSYGROUP Consumer Group name already exists"));
        }
        call.reply.ok();
        if is_new {
            handle.changed(Change::Unannounced)
        } else {
            handle.changed(Change::Bookkeeping)
        }
        handle.notify(Event::stream("xgroup-create"));
        Ok(())
    })
}

fn setid(call: &mut Call) -> Result {
    let (key, name) = (call.args.key()?, call.args.bytes()?);
    let start = Start::parse(call, false)?;
    call.txn.write(key, |handle| {
        change_group(handle, name, |group, log| {
            start.position(log, ids::parse_position).map(|position| group.position = position)
        })??;
        call.reply.ok();
        report(handle, Event::stream("xgroup-setid"));
        Ok(())
    })
}

fn destroy(call: &mut Call) -> Result {
    let (key, name) = (call.args.key()?, call.args.bytes()?);
    call.txn.write(key, |handle| {
        let existed = handle.get::<Stream>()?.ok_or(NO_STREAM)?.remove_group(name);
        call.reply.integer(existed);
        if existed {
            report(handle, Event::stream("xgroup-destroy"));
        }
        Ok(())
    })
}

fn createconsumer(call: &mut Call) -> Result {
    let (key, name, consumer) = (call.args.key()?, call.args.bytes()?, call.args.bytes()?);
    let now = call.txn.now();
    call.txn.write(key, |handle| {
        let is_new = change_group(handle, name, |group, _| group.add_consumer(consumer, now))?;
        call.reply.integer(is_new);
        if is_new {
            report(handle, CONSUMER_CREATED);
        }
        Ok(())
    })
}

fn delconsumer(call: &mut Call) -> Result {
    let (key, name, consumer) = (call.args.key()?, call.args.bytes()?, call.args.bytes()?);
    call.txn.write(key, |handle| {
        let pending = change_group(handle, name, |group, _| group.remove_consumer(consumer))?;
        call.reply.count(pending.unwrap_or(0));
        if pending.is_some() {
            report(handle, Event::stream("xgroup-delconsumer"));
        }
        Ok(())
    })
}

fn change_group<R>(
    handle: &mut KeyHandle,
    name: &[u8],
    change: impl FnOnce(&mut Group, &Log) -> R,
) -> Result<R> {
    let (key, stream) = (handle.key(), handle.get::<Stream>()?.ok_or(NO_STREAM)?);
    stream.change_group(name, change).ok_or_else(|| no_such_group(key, name))
}

fn report(handle: &mut KeyHandle, event: Event) {
    handle.changed(Change::Bookkeeping);
    handle.notify(event);
}

/// Where CREATE or SETID puts a group.
struct Start<'a> {
    id: &'a [u8],
    entries_read: Option<u64>,
    may_create: bool,
    /// Redis objects to repeated options, but only once it has found the stream.
    excess: Option<Error>,
}

impl<'a> Start<'a> {
    fn parse(call: &mut Call<'a, '_>, takes_mkstream: bool) -> Result<Self> {
        let id = call.args.bytes()?;
        let most_words = if takes_mkstream { 3 } else { 2 };
        let excess = (call.args.len() > most_words).then(|| call.unknown_subcommand());
        let mut start = Self { id, entries_read: None, may_create: false, excess };
        while let Some(option) = call.args.option() {
            match &*option {
                b"MKSTREAM" if takes_mkstream => start.may_create = true,
                b"ENTRIESREAD" if !call.args.is_empty() => match call.args.integer()? {
                    ..-1 => {
                        return Err(Error::new("ERR value for ENTRIESREAD must be positive or -1"));
                    }
                    count => start.entries_read = count.try_into().ok(),
                },
                _ => return Err(call.unknown_subcommand()),
            }
        }
        Ok(start)
    }

    fn position(self, log: &Log, parse_id: fn(&[u8]) -> Result<Id>) -> Result<GroupPosition> {
        self.excess.map_or(Ok(()), Err)?;
        let metadata = log.metadata();
        Ok(GroupPosition {
            last_delivered: if self.id == b"$" { metadata.last_id } else { parse_id(self.id)? },
            entries_read: self.entries_read.map(|count| count.min(metadata.entries_added)),
        })
    }
}
