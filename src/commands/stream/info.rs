//! XINFO.

use super::{no_such_group, reply_with_each, reply_with_entries, reply_with_entry};
use crate::engine::prelude::*;
use crate::values::Stream;
use crate::values::stream::{Consumer, Group, Id, Log, Producers};

/// How many entries FULL shows of each list, unless COUNT says.
const DEFAULT_COUNT: usize = 10;

pub fn commands() -> Vec<Command> {
    let define =
        |name, arity, handler| Command::new(name, arity, READONLY, handler).key(2, RO | ACCESS);
    let subcommands = vec![
        define("xinfo|stream", -3, stream)
            .since("5.0.0")
            .syntax("key [FULL [COUNT count:int]]")
            .summary("Describes a stream, with FULL down to its groups' pending entries."),
        define("xinfo|groups", 3, groups)
            .since("5.0.0")
            .syntax("key")
            .summary("Describes each group of a stream."),
        define("xinfo|consumers", 4, consumers)
            .tips("nondeterministic_output")
            .since("5.0.0")
            .syntax("key group")
            .summary("Describes each consumer of a group."),
        Command::help("xinfo|help", "5.0.0"),
    ];
    vec![
        Command::container("xinfo", subcommands)
            .since("5.0.0")
            .summary("Describes streams and their readers."),
    ]
}

fn stream(call: &mut Call) -> Result {
    let (key, full) = (call.args.key()?, parse_full(call));
    let stream = call.txn.read::<Stream>(key)?.ok_or(Error::NO_SUCH_KEY)?;
    let (reply, log) = (&mut *call.reply, &stream.log);
    let Some(count) = full? else {
        describe_stream(reply, stream, 3);
        field(reply, "groups").count(stream.groups().len());
        for (name, entry) in [("first-entry", log.first()), ("last-entry", log.last())] {
            match entry {
                Some(entry) => reply_with_entry(field(reply, name), entry),
                None => field(reply, name).null(),
            }
        }
        return Ok(());
    };
    describe_stream(reply, stream, 2);
    reply_with_entries(field(reply, "entries"), log.after(Id::ZERO).take(count));
    reply_with_each(field(reply, "groups"), stream.groups(), |reply, (name, group)| {
        describe_group_fully(reply, name, group, log, count);
    });
    Ok(())
}

/// With FULL, the length to which its lists are cut.
fn parse_full(call: &mut Call) -> Result<Option<usize>> {
    match call.args.len() {
        0 => Ok(None),
        1 if call.args.eat("FULL") => Ok(Some(DEFAULT_COUNT)),
        3 if call.args.eat("FULL") && call.args.eat("COUNT") => {
            Ok(Some(match call.args.integer()? {
                0 => usize::MAX,
                count => count.try_into().unwrap_or(DEFAULT_COUNT),
            }))
        }
        _ => Err(call.unknown_subcommand()),
    }
}

/// Begins a map that will have `further_fields` more.
fn describe_stream(reply: &mut Reply, stream: &Stream, further_fields: usize) {
    let (log, metadata, producers) = (&stream.log, stream.log.metadata(), stream.producers());
    reply.map(13 + further_fields);
    field(reply, "length").count(log.len());
    // There is no radix tree: the blocks stand for its keys, and with their queue for its nodes.
    field(reply, "radix-tree-keys").count(log.block_count());
    field(reply, "radix-tree-nodes").count(log.block_count() + 1);
    field(reply, "last-generated-id").bulk(metadata.last_id.text());
    field(reply, "max-deleted-entry-id").bulk(metadata.last_deleted_id.text());
    field(reply, "entries-added").count(metadata.entries_added as usize);
    field(reply, "recorded-first-entry-id").bulk(log.first_id().text());
    field(reply, "idmp-duration").integer(stream.window().seconds);
    field(reply, "idmp-maxsize").integer(stream.window().messages);
    field(reply, "pids-tracked").count(producers.map_or(0, Producers::count));
    field(reply, "iids-tracked").count(producers.map_or(0, Producers::message_count));
    field(reply, "iids-added").count(producers.map_or(0, |producers| producers.recorded));
    field(reply, "iids-duplicates").count(producers.map_or(0, |producers| producers.duplicates));
}

fn describe_group_fully(reply: &mut Reply, name: &[u8], group: &Group, log: &Log, count: usize) {
    reply.map(8);
    field(reply, "name").bulk(name);
    describe_position(reply, group, log);
    field(reply, "pel-count").count(group.pending_count());
    field(reply, "nacked-count").count(group.released_count());
    let pending = group.pending_in(Id::ZERO..=Id::MAX).take(count);
    reply_with_each(field(reply, "pending"), pending, |reply, (id, pending)| {
        reply.array(4);
        reply.bulk(id.text());
        reply.bulk(pending.owner.as_deref().unwrap_or_default());
        reply.integer(pending.delivery.time);
        reply.integer(pending.delivery.count);
    });
    reply_with_each(field(reply, "consumers"), group.consumers(), |reply, (name, consumer)| {
        describe_consumer_fully(reply, name, consumer, group, count);
    });
}

fn describe_consumer_fully(
    reply: &mut Reply,
    name: &[u8],
    consumer: &Consumer,
    group: &Group,
    count: usize,
) {
    reply.map(5);
    field(reply, "name").bulk(name);
    field(reply, "seen-time").integer(consumer.seen_at);
    field(reply, "active-time").integer(consumer.active_at.unwrap_or(-1));
    field(reply, "pel-count").count(consumer.pending_count());
    let pending = group.pending_for(name, Id::ZERO..=Id::MAX).take(count);
    reply_with_each(field(reply, "pending"), pending, |reply, (id, pending)| {
        reply.array(3);
        reply.bulk(id.text());
        reply.integer(pending.delivery.time);
        reply.integer(pending.delivery.count);
    });
}

fn groups(call: &mut Call) -> Result {
    let stream = call.txn.read::<Stream>(call.args.key()?)?.ok_or(Error::NO_SUCH_KEY)?;
    reply_with_each(call.reply, stream.groups(), |reply, (name, group)| {
        reply.map(6);
        field(reply, "name").bulk(name);
        field(reply, "consumers").count(group.consumers().len());
        field(reply, "pending").count(group.pending_count());
        describe_position(reply, group, &stream.log);
    });
    Ok(())
}

fn describe_position(reply: &mut Reply, Group { position, .. }: &Group, log: &Log) {
    field(reply, "last-delivered-id").bulk(position.last_delivered.text());
    let entries_read = position.entries_read.and_then(|count| count.try_into().ok());
    for (name, number) in [("entries-read", entries_read), ("lag", position.lag(log))] {
        match number {
            Some(number) => field(reply, name).integer(number),
            None => field(reply, name).null(),
        }
    }
}

fn consumers(call: &mut Call) -> Result {
    let (key, name, now) = (call.args.key()?, call.args.bytes()?, call.txn.now());
    let stream = call.txn.read::<Stream>(key)?.ok_or(Error::NO_SUCH_KEY)?;
    let group = stream.group(name).ok_or_else(|| no_such_group(key, name))?;
    let since = |time: i64| (now - time).max(0);
    reply_with_each(call.reply, group.consumers(), |reply, (name, consumer)| {
        reply.map(4);
        field(reply, "name").bulk(name);
        field(reply, "pending").count(consumer.pending_count());
        field(reply, "idle").integer(since(consumer.seen_at));
        field(reply, "inactive").integer(consumer.active_at.map_or(-1, since));
    });
    Ok(())
}

/// Writes the name of a map's field, ready for its value.
fn field<'r>(reply: &'r mut Reply, name: &str) -> &'r mut Reply {
    reply.bulk(name);
    reply
}
