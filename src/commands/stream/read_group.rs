//! XREADGROUP.

use smallvec::SmallVec;

use super::delivery::Visit;
use super::read_options::{ReadCommand, ReadOptions, Sections, locate_keys};
use super::{
    existing_stream, ids, no_such_key_or_group, reply_with_each, reply_with_entry,
    reply_with_id_and_fields,
};
use crate::clock::UnixMillis;
use crate::commands::common::popping::wait_for;
use crate::engine::prelude::*;
use crate::engine::table::Extent;
use crate::keyspace::Kind;
use crate::values::Stream;
use crate::values::stream::{Id, StreamEntry};

pub fn commands() -> Vec<Command> {
    vec![
        Command::new("xreadgroup", -7, WRITE | BLOCKING, xreadgroup)
            .keys_after("STREAMS", 4, locate_keys, Extent::FirstHalf, RO | ACCESS)
            .since("5.0.0")
            .syntax(
                "GROUP (group consumer) [COUNT count:int] [BLOCK milliseconds:int] \
                 [CLAIM min-idle-time:int] [NOACK] STREAMS (key... id...)",
            )
            .summary("Delivers a group's new entries to a consumer, or its pending ones again."),
    ]
}

/// What a consumer asks of one stream.
#[derive(Clone, Copy)]
enum Wanted {
    /// `>`: entries that the group has not delivered.
    New,
    /// Its own pending entries after this id.
    Metadata(Id),
}

fn xreadgroup(call: &mut Call) -> Result {
    let mut options = ReadOptions::parse(call, ReadCommand::InGroup)?;
    let recipient =
        options.recipient.ok_or(Error::new("ERR Missing GROUP option for XREADGROUP"))?;
    let mut streams = SmallVec::<[_; 4]>::new();
    for (key, id) in options.streams() {
        if call.txn.read::<Stream>(key)?.and_then(|stream| stream.group(recipient.group)).is_none()
        {
            let error = no_such_key_or_group(key, recipient.group);
            return Err(Error::quoting("", error.text(), " in XREADGROUP with GROUP option"));
        }
        streams.push((key, Wanted::parse(id)?));
    }

    let mut sections = Sections::begin(call.reply);
    for (key, wanted) in streams {
        // As in Redis, a history turns CLAIM off for the streams after it too.
        if let Wanted::Metadata(_) = wanted {
            options.claims_after = None;
        }
        let serve = |visit: &mut Visit| {
            sections.add(call.reply, key, |reply| wanted.serve(visit, &options, reply));
            sections.is_empty().then(|| next_claim(visit, &options)).flatten()
        };
        call.txn.write(key, |handle| -> Result {
            if let Some(time) = recipient.visit(handle, serve)? {
                existing_stream(handle)?.set_alarm(time);
            }
            Ok(())
        })?;
    }
    if sections.finish(call.reply) {
        Ok(())
    } else if options.may_block {
        call.block(wait_for(Kind::Stream, options.keys, options.deadline))
    } else {
        call.reply.null_array();
        Ok(())
    }
}

impl Wanted {
    fn parse(text: &[u8]) -> Result<Self> {
        match *text {
            [b'>'] => Ok(Self::New),
            [symbol @ (b'$' | b'+')] => Err(format!(
                "ERR The {0} ID is meaningless in the context of XREADGROUP: you want to read the \
                 history of this consumer by specifying a proper ID, or use the > ID to get new \
                 messages. The {0} ID would just return an empty result set.",
                char::from(symbol)
            )
            .into()),
            // Redis turns `>` into the highest id, after which there is no history anyway.
            _ => ids::parse(text)
                .map(|id| if id == Id::MAX { Self::New } else { Self::Metadata(id) }),
        }
    }

    /// Writes an array of entries, and says whether it is worth showing: a history always is.
    fn serve(self, visit: &mut Visit, options: &ReadOptions, reply: &mut Reply) -> bool {
        if let Self::Metadata(after) = self {
            deliver_again(visit, after, options.count, reply);
            return true;
        }
        let start = reply.len();
        let claimed =
            options.claims_after.map_or(0, |idle| claim(visit, idle, options.count, reply));
        let count = claimed + deliver_new(visit, options, options.count - claimed, reply);
        reply.insert_header(start, Reply::array, count);
        count > 0
    }
}

/// Delivers the entries that have idled longest, and returns their number.
fn claim(visit: &mut Visit, least_idle: i64, count: usize, reply: &mut Reply) -> usize {
    let (log, latest) = (visit.log, visit.now - least_idle);
    let idle =
        visit.group.pending_by_age().take_while(|(_, pending)| pending.delivery.time <= latest);
    let claimed = idle.filter_map(|(id, pending)| Some((log.get(id)?, pending.delivery)));
    let claimed = Vec::from_iter(claimed.take(count));
    for (entry, earlier) in &claimed {
        visit.assign(entry.id, visit.delivery_after(earlier.count));
        reply_with_metadata(reply, entry.clone(), visit.now - earlier.time, earlier.count);
    }
    claimed.len()
}

/// For a reader that is about to block: the last moment at which it will have nothing to claim.
fn next_claim(visit: &mut Visit, options: &ReadOptions) -> Option<UnixMillis> {
    let least_idle = options.claims_after.filter(|_| options.may_block)?;
    let (_, oldest) = visit.group.pending_by_age().find(|(id, _)| visit.log.get(*id).is_some())?;
    oldest.delivery.time.checked_add(least_idle - 1)
}

/// Returns the number of entries.
fn deliver_new(visit: &mut Visit, options: &ReadOptions, count: usize, reply: &mut Reply) -> usize {
    let (log, delivery) = (visit.log, visit.delivery_after(0));
    let entries = log.after(visit.group.position.last_delivered).take(count);
    let deliver = |entry: StreamEntry| {
        visit.group.position.advance(entry.id, log);
        if options.expects_acknowledgement {
            visit.assign(entry.id, delivery);
        }
        match options.claims_after {
            Some(_) => reply_with_metadata(reply, entry, 0, 0),
            None => reply_with_entry(reply, entry),
        }
    };
    entries.map(deliver).count()
}

/// An entry that has been deleted since is listed without its fields.
fn deliver_again(visit: &mut Visit, after: Id, count: usize, reply: &mut Reply) {
    let pending =
        visit.group.pending_for(visit.consumer, after..=Id::MAX).filter(|(id, _)| *id > after);
    let pending =
        Vec::from_iter(pending.map(|(id, pending)| (id, pending.delivery.count)).take(count));
    reply_with_each(reply, pending.into_iter(), |reply, (id, count)| match visit.log.get(id) {
        Some(entry) => {
            visit.note_delivery(id, visit.delivery_after(count));
            reply_with_entry(reply, entry);
        }
        None => {
            reply.array(2);
            reply.bulk(id.text());
            reply.null_array();
        }
    });
}

/// With CLAIM, an entry comes with how long it had idled and how often it had been delivered.
fn reply_with_metadata(
    reply: &mut Reply,
    entry: StreamEntry,
    idle_millis: i64,
    delivery_count: i64,
) {
    reply.array(4);
    reply_with_id_and_fields(reply, entry);
    reply.integer(idle_millis);
    reply.integer(delivery_count);
}
