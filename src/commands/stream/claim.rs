//! Taking over pending entries from other consumers: XCLAIM and XAUTOCLAIM.

use super::delivery::{Recipient, Visit};
use super::ids::{self, Ids};
use super::{has_group, no_such_key_or_group, reply_with_entry};
use crate::clock::UnixMillis;
use crate::engine::prelude::*;
use crate::values::stream::{Delivery, Id, StreamEntry};

/// XAUTOCLAIM looks at no more than this many pending entries for each that it may claim.
const ATTEMPTS_PER_CLAIM: usize = 10;

pub fn commands() -> Vec<Command> {
    vec![
        Command::new("xclaim", -6, WRITE | FAST, xclaim)
            .key(1, RW | UPDATE)
            .tips("nondeterministic_output")
            .since("5.0.0")
            .syntax(
                "key group consumer min-idle-time id... [IDLE ms:int] \
                 [TIME unix-time-milliseconds:time] [RETRYCOUNT count:int] [FORCE] [JUSTID] \
                 [LASTID lastid]",
            )
            .summary(
                "Gives a consumer those of the named pending entries that have idled long enough.",
            ),
        Command::new("xautoclaim", -6, WRITE | FAST, xautoclaim)
            .key(1, RW | DELETE)
            .tips("nondeterministic_output")
            .since("6.2.0")
            .syntax("key group consumer min-idle-time start [COUNT count:int] [JUSTID]")
            .summary(
                "Scans the pending entries, and gives a consumer those that have idled long \
                 enough.",
            ),
    ]
}

fn xclaim(call: &mut Call) -> Result {
    let (key, group, consumer) = (call.args.key()?, call.args.bytes()?, call.args.bytes()?);
    if !has_group(call, key, group, Access::Read)? {
        return Err(no_such_key_or_group(key, group));
    }
    let mut claim = Claim::parse(&mut call.args, "XCLAIM")?;
    let ids = Ids::from_iter(call.args.clone().map_while(|text| ids::parse(text).ok()));
    call.args.split_off(ids.len());
    let last_id = claim.parse_options(&mut call.args, call.txn.now())?;

    let serve = |visit: &mut Visit| {
        let position = &mut visit.group.position;
        position.last_delivered = position.last_delivered.max(last_id);
        call.reply.counted(Reply::array, |reply| {
            ids.into_iter()
                .filter(|&id| claim.attempt(visit, id, reply) == Attempt::Claimed)
                .count()
        });
    };
    call.txn.write(key, |handle| Recipient { group, consumer }.visit(handle, serve))
}

fn xautoclaim(call: &mut Call) -> Result {
    let (key, group, consumer) = (call.args.key()?, call.args.bytes()?, call.args.bytes()?);
    let mut claim = Claim::parse(&mut call.args, "XAUTOCLAIM")?;
    let (start, mut count) = (ids::parse_start(call.args.bytes()?)?, 100);
    while let Some(option) = call.args.option() {
        match &*option {
            b"COUNT" => count = parse_scan_count(&mut call.args)?,
            b"JUSTID" => claim.wants_ids_only = true,
            _ => return Err(Error::SYNTAX),
        }
    }
    if !has_group(call, key, group, Access::Read)? {
        return Err(no_such_key_or_group(key, group));
    }
    let serve = |visit: &mut Visit| claim.scan(visit, start, count, call.reply);
    call.txn.write(key, |handle| Recipient { group, consumer }.visit(handle, serve))
}

fn parse_scan_count(args: &mut Args) -> Result<usize> {
    const BAD_COUNT: Error = Error::new("ERR COUNT must be > 0");
    const MOST: usize = isize::MAX as usize / size_of::<Id>();
    Some(args.count_or(1, BAD_COUNT)?).filter(|&count| count <= MOST).ok_or(BAD_COUNT)
}

#[derive(Default)]
struct Claim {
    least_idle_millis: i64,
    /// The time and the count to note for the delivery, in place of the usual.
    time: Option<UnixMillis>,
    delivery_count: Option<i64>,
    /// Whether to claim even an entry that is not pending.
    is_forced: bool,
    /// Without its fields, an entry does not count as delivered.
    wants_ids_only: bool,
}

#[derive(PartialEq, Eq)]
enum Attempt {
    Claimed,
    Passed,
    FoundDeleted,
}

impl Claim {
    fn parse(args: &mut Args, command: &str) -> Result<Self> {
        let invalid = |_| format!("ERR Invalid min-idle-time argument for {command}");
        Ok(Self { least_idle_millis: args.integer().map_err(invalid)?, ..Self::default() })
    }

    /// Reads XCLAIM's options, and returns its LASTID.
    fn parse_options(&mut self, args: &mut Args, now: UnixMillis) -> Result<Id> {
        let number = |args: &mut Args, option: &str| {
            args.integer().map_err(|_| format!("ERR Invalid {option} option argument for XCLAIM"))
        };
        let mut last_id = Id::ZERO;
        while let Some(option) = args.option() {
            match (&*option, args.len()) {
                (b"FORCE", _) => self.is_forced = true,
                (b"JUSTID", _) => self.wants_ids_only = true,
                (b"IDLE", 1..) => self.time = now.checked_sub(number(args, "IDLE")?),
                (b"TIME", 1..) => self.time = Some(number(args, "TIME")?),
                (b"RETRYCOUNT", 1..) => self.delivery_count = Some(number(args, "RETRYCOUNT")?),
                (b"LASTID", 1..) => last_id = ids::parse(args.bytes()?)?,
                _ => {
                    return Err(Error::quoting(
                        "ERR Unrecognized XCLAIM option '",
                        option.original,
                        "'",
                    ));
                }
            }
        }
        // A client's clock may be a little off, so an impossible time is no error.
        self.time.take_if(|time| !(0..=now).contains(time));
        self.delivery_count.take_if(|count| *count < 0);
        Ok(last_id)
    }

    /// Replies with where to go on from, the claimed entries, and the ids that were found deleted.
    fn scan(&self, visit: &mut Visit, start: Id, count: usize, reply: &mut Reply) {
        let pending_from =
            |visit: &Visit, id| visit.group.pending_in(id..=Id::MAX).next().map(|(id, _)| id);
        let (mut claimed, mut claimed_count) = (Reply::new(reply.protocol), 0);
        let (mut deleted, mut cursor) = (Vec::new(), pending_from(visit, start));
        for _ in 0..count * ATTEMPTS_PER_CLAIM {
            let Some(id) = cursor.filter(|_| claimed_count + deleted.len() < count) else { break };
            match self.attempt(visit, id, &mut claimed) {
                Attempt::Claimed => claimed_count += 1,
                Attempt::Passed => {}
                Attempt::FoundDeleted => deleted.push(id),
            }
            cursor = id.next().and_then(|next| pending_from(visit, next));
        }
        reply.array(3);
        reply.bulk(cursor.unwrap_or(Id::ZERO).text());
        reply.array(claimed_count);
        reply.raw(claimed.bytes());
        reply.bulks(deleted.into_iter().map(Id::text));
    }

    /// Adds the entry to the reply if it claims it.
    fn attempt(&self, visit: &mut Visit, id: Id, reply: &mut Reply) -> Attempt {
        let Some(entry) = visit.log.get(id) else {
            visit.abandon(id);
            return Attempt::FoundDeleted;
        };
        let earlier_count = match visit.group.pending(id) {
            Some(pending) if pending.has_idled(self.least_idle_millis, visit.now) => {
                pending.delivery.count
            }
            None if self.is_forced => 1,
            _ => return Attempt::Passed,
        };
        let count = earlier_count.saturating_add((!self.wants_ids_only).into());
        let time = self.time.unwrap_or(visit.now);
        visit.assign(id, Delivery { time, count: self.delivery_count.unwrap_or(count) });
        self.reply_with(entry, reply);
        Attempt::Claimed
    }

    fn reply_with(&self, entry: StreamEntry, reply: &mut Reply) {
        if self.wants_ids_only {
            reply.bulk(entry.id.text())
        } else {
            reply_with_entry(reply, entry)
        }
    }
}
