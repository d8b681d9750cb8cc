//! XADD, and XSETID, which says where it goes on from.

use super::idempotence::Sender;
use super::trim::{TrimOptions, Trimming};
use super::{default_window, existing_stream, ids};
use crate::clock::UnixMillis;
use crate::engine::prelude::*;
use crate::keyspace::Source;
use crate::values::Stream;
use crate::values::stream::{BlockLimits, Id, Metadata};

pub fn commands() -> Vec<Command> {
    vec![
        Command::new("xadd", -5, WRITE | DENYOOM | FAST, xadd)
            .key(1, RW | UPDATE)
            .tips("nondeterministic_output")
            .since("5.0.0")
            .syntax(
                "key [NOMKSTREAM] [KEEPREF|DELREF|ACKED] [IDMPAUTO pid|IDMP (pid iid)] \
                 [(MAXLEN|MINID) [=|~] threshold [LIMIT count:int]] (*|id) (field value)...",
            )
            .summary("Appends an entry to a stream, and may trim its oldest."),
        Command::new("xsetid", -3, WRITE | DENYOOM | FAST, xsetid)
            .key(1, RW | UPDATE)
            .since("5.0.0")
            .syntax("key last-id [ENTRIESADDED entries-added:int] [MAXDELETEDID max-deleted-id]")
            .summary("Sets what a stream remembers of its past, such as its last id."),
    ]
}

fn xadd(call: &mut Call) -> Result {
    let key = call.args.key()?;
    let Addition { may_create, sender, trimming, new_id } = Addition::parse(call)?;
    let fields =
        call.args.pairs().filter(|fields| fields.len() > 0).ok_or_else(|| call.wrong_arity())?;
    if new_id == NewId::Exactly(Id::ZERO) {
        return Err(Error::new("ERR The ID specified in XADD must be greater than 0-0"));
    }
    let message = sender.map(|sender| sender.message(fields.clone()));
    let (limits, window, now) =
        (BlockLimits::new(call.txn.config()), default_window(call), call.txn.now());

    call.txn.write(key, |handle| {
        if !may_create && handle.entry().is_none() {
            call.reply.null();
            return Ok(());
        }
        let stream = handle.get_or_create_with(|| Stream::new(window))?;
        let original = message.as_ref().and_then(|message| message.find(stream));
        // A journal's entry was added, even if this server has yet to forget an earlier message.
        if let Some(original) = original.filter(|_| new_id == NewId::Automatic) {
            stream.producers_mut().duplicates += 1;
            call.reply.bulk(original.text());
            return Ok(());
        }
        let id = new_id.resolve(stream.log.metadata().last_id, now)?;
        stream.log.push(id, fields.clone(), limits);
        let text = id.text();
        call.reply.bulk(&text);
        handle.changed(Event::stream("xadd"));
        let strings = fields.flat_map(|(name, value)| [name, value]);
        handle.journal(|effect| effect.word("XADD").word(key).word(&text).words(strings));
        if let Some(message) = message.filter(|_| original.is_none()) {
            message.record(handle, id)?;
        }
        trimming.map_or(Ok(0), |trimming| trimming.apply(handle)).map(drop)
    })
}

/// What comes between XADD's key and its fields.
struct Addition<'a> {
    may_create: bool,
    sender: Option<Sender<'a>>,
    trimming: Option<Trimming>,
    new_id: NewId,
}

impl<'a> Addition<'a> {
    #[inline]
    fn parse(call: &mut Call<'a, '_>) -> Result<Self> {
        let (mut may_create, mut sender, mut trim) = (true, None, TrimOptions::default());
        let args = &mut call.args;
        let new_id = loop {
            if Args::is_empty(args) || args.eat("*") {
                break NewId::Automatic;
            } else if args.eat("NOMKSTREAM") {
                may_create = false;
            } else if !trim.eat(args)? && !Sender::eat(args, &mut sender)? {
                break NewId::parse(args.bytes()?)?;
            }
        };
        // Redis's journal keeps the option beside the id that was chosen.
        if sender.is_some() && new_id != NewId::Automatic && call.txn.source() == Source::Clients {
            return Err(Error::new(
                "ERR syntax error, IDMP/IDMPAUTO can be used only with auto-generated IDs",
            ));
        }
        Ok(Self { may_create, sender, trimming: trim.finish(call)?, new_id })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum NewId {
    Automatic,
    /// The next of this millisecond.
    At(u64),
    Exactly(Id),
}

impl NewId {
    fn parse(text: &[u8]) -> Result<Self> {
        match ids::parse_time_only(text) {
            Some(millis) => Ok(Self::At(millis)),
            None => ids::parse(text).map(Self::Exactly),
        }
    }

    #[inline]
    fn resolve(self, last: Id, now: UnixMillis) -> Result<Id> {
        let lowest = last.next().ok_or(Error::new(
            "ERR The stream has exhausted the last possible ID, unable to add more items",
        ))?;
        match self {
            Self::Automatic => Ok(lowest.max(Id { millis: now as u64, sequence: 0 })),
            Self::At(millis) if millis >= lowest.millis => {
                Ok(lowest.max(Id { millis, sequence: 0 }))
            }
            Self::Exactly(id) if id >= lowest => Ok(id),
            _ => Err(Error::new(
                "ERR The ID specified in XADD is equal or smaller than the target stream top item",
            )),
        }
    }
}

fn xsetid(call: &mut Call) -> Result {
    let (key, last_id) = (call.args.key()?, ids::parse(call.args.bytes()?)?);
    let (entries_added, last_deleted_id) = parse_metadata(&mut call.args, last_id)?;
    call.txn.write(key, |handle| {
        let stream = existing_stream(handle)?;
        let old = *stream.log.metadata();
        if last_id < old.last_deleted_id {
            return Err(too_small("ID", "current max_deleted_entry_id"));
        }
        if stream.log.last().is_some_and(|entry| last_id < entry.id) {
            return Err(too_small("ID", "the target stream top item"));
        }
        let entries_added = entries_added.unwrap_or(old.entries_added);
        if entries_added < stream.log.len() as u64 {
            return Err(too_small("entries_added", "the target stream length"));
        }
        let last_deleted_id = last_deleted_id.unwrap_or(old.last_deleted_id);
        stream.log.rewrite_metadata(Metadata { last_id, last_deleted_id, entries_added });
        call.reply.ok();
        handle.changed(Change::Bookkeeping);
        handle.notify(Event::stream("xsetid"));
        Ok(())
    })
}

/// Reads ENTRIESADDED and MAXDELETEDID, where `0-0` is as good as leaving it out.
fn parse_metadata(args: &mut Args, last_id: Id) -> Result<(Option<u64>, Option<Id>)> {
    let (mut entries_added, mut last_deleted_id) = (None, Id::ZERO);
    while let Some(option) = args.option() {
        match &*option {
            b"ENTRIESADDED" => {
                let count = u64::try_from(args.integer()?);
                entries_added =
                    Some(count.or(Err(Error::new("ERR entries_added must be positive")))?);
            }
            b"MAXDELETEDID" => last_deleted_id = ids::parse(args.bytes()?)?,
            _ => return Err(Error::SYNTAX),
        }
        if last_id < last_deleted_id {
            return Err(too_small("ID", "the provided max_deleted_entry_id"));
        }
    }
    Ok((entries_added, Some(last_deleted_id).filter(|&id| id != Id::ZERO)))
}

fn too_small(argument: &str, bound: &str) -> Error {
    format!("ERR The {argument} specified in XSETID is smaller than {bound}").into()
}
