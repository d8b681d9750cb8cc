//! How a consumer ends its hold on an entry: XACK when it is done, XNACK when it gives up.

use super::{has_group, ids, no_such_key_or_group};
use crate::engine::prelude::*;
use crate::values::Stream;
use crate::values::stream::{Group, Id, Log};

pub fn commands() -> Vec<Command> {
    vec![
        Command::new("xack", -4, WRITE | FAST, xack)
            .key(1, RW | UPDATE)
            .since("5.0.0")
            .syntax("key group id...")
            .summary("Tells a group that entries have been dealt with."),
        Command::new("xnack", -7, WRITE | FAST, xnack)
            .key(1, RW | UPDATE)
            .since("8.8.0")
            .syntax(
                "key group (SILENT|FAIL|FATAL) IDS (numids:int id...) [RETRYCOUNT count:int] \
                 [FORCE]",
            )
            .summary(
                "Hands pending entries back to their group, for any consumer to claim at once.",
            ),
    ]
}

fn xack(call: &mut Call) -> Result {
    let (key, group, ids) = (call.args.key()?, call.args.bytes()?, call.args.rest());
    call.txn.look_up(key, Access::Metadata);
    change_each(call, key, group, ids, |group, _, id| group.acknowledge(id))
}

fn xnack(call: &mut Call) -> Result {
    let (key, group) = (call.args.key()?, call.args.bytes()?);
    if !has_group(call, key, group, Access::Check)? {
        return Err(no_such_key_or_group(key, group));
    }
    let Release { ids, recount, is_forced } = Release::parse(&mut call.args)?;
    change_each(call, key, group, ids, |group, log, id| {
        let count = match group.pending(id) {
            Some(pending) => pending.delivery.count,
            None if is_forced && log.get(id).is_some() => 0,
            None => return false,
        };
        group.release(id, recount.apply(count));
        true
    })
}

/// Replies with the number of ids for which `change` did something.
fn change_each(
    call: &mut Call,
    key: &[u8],
    group: &[u8],
    ids: Args,
    change: impl Fn(&mut Group, &Log, Id) -> bool,
) -> Result {
    let change_all = |group: &mut Group, log: &Log| {
        ids::parse_all(ids).map(|ids| ids.into_iter().filter(|&id| change(group, log, id)).count())
    };
    call.txn.write(key, |handle| {
        let count =
            handle.get::<Stream>()?.and_then(|stream| stream.change_group(group, change_all));
        let count = count.unwrap_or(Ok(0))?;
        call.reply.count(count);
        if count > 0 {
            handle.changed(Change::Bookkeeping);
        }
        Ok(())
    })
}

struct Release<'a> {
    ids: Args<'a>,
    recount: Recount,
    /// Whether to release even an entry that is not pending.
    is_forced: bool,
}

/// What a release does to the count of an entry's deliveries.
#[derive(Clone, Copy)]
enum Recount {
    UndoLast,
    Keep,
    SetTo(i64),
}

impl Recount {
    fn apply(self, count: i64) -> i64 {
        match self {
            Self::UndoLast => (count - 1).max(0),
            Self::Keep => count,
            Self::SetTo(count) => count,
        }
    }
}

impl<'a> Release<'a> {
    fn parse(args: &mut Args<'a>) -> Result<Self> {
        let mut recount = match &*args.keyword()? {
            b"SILENT" => Recount::UndoLast,
            b"FAIL" => Recount::Keep,
            b"FATAL" => Recount::SetTo(i64::MAX),
            _ => return Err(Error::new("ERR mode must be SILENT, FAIL, or FATAL")),
        };
        let (mut ids, mut is_forced) = (None, false);
        while let Some(option) = args.option() {
            match (&*option, args.len()) {
                (b"IDS", 1..) => {
                    let count =
                        args.count_or(1, Error::new("ERR numids must be a positive integer"))?;
                    let mismatch = Error::new("ERR number of IDs doesn't match numids");
                    ids = Some(args.split_off(count).ok_or(mismatch)?);
                }
                (b"RETRYCOUNT", 1..) => match args.integer()? {
                    ..0 => return Err(Error::new("ERR Invalid RETRYCOUNT value, must be >= 0")),
                    count => recount = Recount::SetTo(count),
                },
                (b"FORCE", _) => is_forced = true,
                _ => {
                    return Err(Error::quoting(
                        "ERR Unrecognized XNACK option '",
                        option.original,
                        "'",
                    ));
                }
            }
        }
        let ids = ids.ok_or(Error::new("ERR syntax error, expected IDS keyword"))?;
        Ok(Self { ids, recount, is_forced })
    }
}
