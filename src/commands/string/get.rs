//! Commands that read a string, and may then delete it or change its deadline.

use super::options::{self, Comparison, Expiry, Grammar, StringOptions};
use crate::commands::common::range;
use crate::commands::generic::{expire_at, persist_key};
use crate::engine::prelude::*;
use crate::keyspace::{Entry, KeyHandle};

pub fn commands() -> Vec<Command> {
    vec![
        Command::new("get", 2, READONLY | FAST, get)
            .key(1, RO | ACCESS)
            .since("1.0.0")
            .syntax("key")
            .summary("Returns a string."),
        Command::new("mget", -2, READONLY | FAST, mget)
            .keys(1, -1, 1, RO | ACCESS)
            .tips("request_policy:multi_shard")
            .since("1.0.0")
            .syntax("key...")
            .summary("Returns several strings, as they are at one moment."),
        Command::new("strlen", 2, READONLY | FAST, strlen)
            .key(1, RO)
            .since("2.2.0")
            .syntax("key")
            .summary("Returns a string's length in bytes."),
        Command::new("getrange", 4, READONLY, getrange)
            .key(1, RO | ACCESS)
            .since("2.4.0")
            .syntax("key start:int end:int")
            .summary("Returns a part of a string."),
        Command::new("substr", 4, READONLY, getrange)
            .key(1, RO | ACCESS)
            .since("1.0.0")
            .syntax("key start:int end:int")
            .summary("The old name of GETRANGE."),
        Command::new("digest", 2, READONLY | FAST, digest)
            .key(1, RO | ACCESS)
            .since("8.4.0")
            .syntax("key")
            .summary("Returns a string's XXH3 hash, for IFDEQ and IFDNE."),
        Command::new("getdel", 2, WRITE | FAST, getdel)
            .key(1, RW | ACCESS | DELETE)
            .since("6.2.0")
            .syntax("key")
            .summary("Returns a string and deletes its key."),
        Command::new("getex", -2, WRITE | FAST, getex)
            .key(1, RW | ACCESS | UPDATE)
            .since("6.2.0")
            .syntax(
                "key [EX seconds:int|PX milliseconds:int|EXAT unix-time-seconds:time|PXAT \
                 unix-time-milliseconds:time|PERSIST]",
            )
            .summary("Returns a string and changes when it expires."),
        Command::new("delifeq", 3, WRITE | FAST, delifeq)
            .key(1, RM | DELETE)
            .since("8.8.0")
            .syntax("key value")
            .summary("Deletes a key if it holds this string. It is Valkey's command."),
        Command::new("delex", -2, WRITE | FAST, delex)
            .key(1, RW | DELETE | VARIABLE_FLAGS)
            .narrowed_by(|args| if args.len() > 1 { RW | DELETE } else { RM | DELETE })
            .since("8.4.0")
            .syntax(
                "key [IFEQ ifeq-value|IFNE ifne-value|IFDEQ ifdeq-digest:int|IFDNE \
                 ifdne-digest:int]",
            )
            .summary("Deletes a key if its string passes a comparison."),
    ]
}

fn get(call: &mut Call) -> Result {
    let key = call.args.key()?;
    match call.txn.read_string(key)? {
        Some(text) if is_large(text) => call.reply.shared_bulk(call.txn.lend_string(key)),
        text => call.reply.bulk_or_null(text),
    }
    Ok(())
}

fn mget(call: &mut Call) -> Result {
    call.reply.array(call.args.len());
    for key in call.args.rest() {
        match call.txn.read_entry(key).and_then(Entry::as_string) {
            Some(text) if is_large(text) => call.reply.shared_bulk(call.txn.lend_string(key)),
            text => call.reply.bulk_or_null(text),
        }
    }
    Ok(())
}

#[inline]
fn is_large(text: &[u8]) -> bool {
    text.len() >= Reply::SHORTEST_SHARED
}

fn strlen(call: &mut Call) -> Result {
    let key = call.args.key()?;
    call.reply.count(call.txn.read_string(key)?.map_or(0, <[u8]>::len));
    Ok(())
}

fn getrange(call: &mut Call) -> Result {
    let (key, start, end) = (call.args.key()?, call.args.integer()?, call.args.integer()?);
    let text = call.txn.read_string(key)?.unwrap_or_default();
    match range::of_string(start, end, text.len()) {
        // A small part must not keep a huge string alive, or make its next edit copy it.
        part if is_large(&text[part.clone()]) && part.len() >= text.len() / 2 => {
            call.reply.shared_bulk(call.txn.lend_string(key).slice(part))
        }
        part => call.reply.bulk(&text[part]),
    }
    Ok(())
}

fn digest(call: &mut Call) -> Result {
    let key = call.args.key()?;
    call.reply.bulk_or_null(call.txn.read_string(key)?.map(options::digest));
    Ok(())
}

fn getdel(call: &mut Call) -> Result {
    let key = call.args.key()?;
    call.txn.write(key, |handle| {
        handle.count_as_read();
        handle.reply_with_string(call.reply)?;
        delete(handle);
        Ok(())
    })
}

fn getex(call: &mut Call) -> Result {
    let key = call.args.key()?;
    let options = StringOptions::parse(&mut call.args, Grammar::Getex)?;
    let deadline = options.deadline(call);
    call.txn.write(key, |handle| {
        handle.count_as_read();
        handle.reply_with_string(call.reply)?;
        if handle.entry().is_none() {
            return Ok(());
        }
        if let Some(deadline) = deadline? {
            expire_at(handle, deadline);
        } else if let Expiry::Persist = options.expiry {
            persist_key(handle);
        }
        Ok(())
    })
}

fn delifeq(call: &mut Call) -> Result {
    let (key, expected) = (call.args.key()?, call.args.bytes()?);
    call.txn.write(key, |handle| {
        call.reply.integer(handle.string()? == Some(expected) && delete(handle));
        Ok(())
    })
}

/// Deletes the key, if it exists, as a plain DEL.
fn delete(handle: &mut KeyHandle) -> bool {
    let (key, existed) = (handle.key(), handle.delete());
    if existed {
        handle.journal(|effect| effect.word("DEL").word(key));
    }
    existed
}

fn delex(call: &mut Call) -> Result {
    let key = call.args.key()?;
    if ![0, 2].contains(&call.args.len()) {
        return Err(call.wrong_arity());
    }
    call.txn.write(key, |handle| {
        let mut passes = true;
        if let Some(option) = call.args.option() {
            handle.count_as_read();
            if let Some(entry) = handle.entry() {
                let text = entry.as_string().ok_or(Error::new(
                    "ERR Key should be of string type if conditions are specified",
                ))?;
                let comparison = Comparison::parse(&option, &mut call.args)
                    .ok_or(Error::new("ERR Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE"))?;
                passes = comparison.holds_for(Some(text))?;
            }
        }
        call.reply.integer(passes && delete(handle));
        Ok(())
    })
}
