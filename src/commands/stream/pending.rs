//! XPENDING.

use std::ops::RangeInclusive;

use super::{ids, no_such_key_or_group, reply_with_each};
use crate::clock::UnixMillis;
use crate::engine::prelude::*;
use crate::values::Stream;
use crate::values::stream::{Group, Id, Pending};

pub fn commands() -> Vec<Command> {
    vec![
        Command::new("xpending", -3, READONLY, xpending)
            .key(1, RO | ACCESS)
            .tips("nondeterministic_output")
            .since("5.0.0")
            .syntax("key group [[IDLE min-idle-time:int] start end count:int [consumer]]")
            .summary(
                "Sums up or lists the entries that a group has delivered and not seen \
                 acknowledged.",
            ),
    ]
}

fn xpending(call: &mut Call) -> Result {
    let (key, name, now) = (call.args.key()?, call.args.bytes()?, call.txn.now());
    let query =
        if call.args.is_empty() { None } else { Some(PendingQuery::parse(&mut call.args)?) };
    let group = call.txn.read::<Stream>(key)?.and_then(|stream| stream.group(name));
    let group = group.ok_or_else(|| no_such_key_or_group(key, name))?;
    match query {
        None => summarize(call.reply, group),
        Some(query) => match query.consumer {
            Some(name) => query.list(call.reply, group.pending_for(name, query.ids.clone()), now),
            None => query.list(call.reply, group.pending_in(query.ids.clone()), now),
        },
    }
    Ok(())
}

/// The number of pending entries, the lowest and highest id, and how many each consumer has.
fn summarize(reply: &mut Reply, group: &Group) {
    let ids = || group.pending_in(Id::ZERO..=Id::MAX).map(|(id, _)| id.text());
    reply.array(4);
    reply.count(group.pending_count());
    reply.bulk_or_null(ids().next());
    reply.bulk_or_null(ids().next_back());
    if group.pending_count() == 0 {
        return reply.null_array();
    }
    let owners = group.consumers().filter(|(_, consumer)| consumer.pending_count() > 0);
    reply_with_each(reply, owners, |reply, (name, consumer)| {
        reply.bulks([name, itoa::Buffer::new().format(consumer.pending_count()).as_bytes()]);
    });
}

struct PendingQuery<'a> {
    least_idle_millis: i64,
    ids: RangeInclusive<Id>,
    count: usize,
    consumer: Option<&'a [u8]>,
}

impl<'a> PendingQuery<'a> {
    /// As in Redis, up to two words after the consumer are ignored.
    fn parse(args: &mut Args<'a>) -> Result<Self> {
        if !(3..=6).contains(&args.len()) {
            return Err(Error::SYNTAX);
        }
        let least_idle_millis = if args.eat("IDLE") { args.integer()? } else { 0 };
        let (start, end, count) = (args.bytes()?, args.bytes()?, args.integer()?);
        let (ids, count) = (ids::parse_range(start, end)?, count.try_into().unwrap_or(0));
        Ok(Self { least_idle_millis, ids, count, consumer: args.next() })
    }

    fn list<'g>(
        &self,
        reply: &mut Reply,
        entries: impl Iterator<Item = (Id, &'g Pending)>,
        now: UnixMillis,
    ) {
        let entries = entries.filter(|(_, pending)| pending.has_idled(self.least_idle_millis, now));
        reply_with_each(reply, entries.take(self.count), |reply, (id, pending)| {
            reply.array(4);
            reply.bulk(id.text());
            reply.bulk(pending.owner.as_deref().unwrap_or_default());
            reply.integer(pending.idle_time(now).unwrap_or(-1));
            reply.integer(pending.delivery.count);
        });
    }
}
