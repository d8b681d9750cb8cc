//! Commands that make a digest or change one.

use smallvec::SmallVec;

use super::NO_KEY;
use crate::engine::prelude::*;
use crate::keyspace::Entry;
use crate::modules::t_digest::digest::{Centroid, Digest, Overflow};
use crate::number::{parse_double, parse_integer};

const DEFAULT_COMPRESSION: u64 = 100;
const WRONG_KEYWORD: Error = Error::new("ERR T-Digest: wrong keyword");

impl From<Overflow> for Error {
    fn from(_: Overflow) -> Self {
        Self::new("ERR T-Digest: overflow detected")
    }
}

pub fn commands() -> Vec<Command> {
    let define = |name, arity, access, handler| {
        Command::new(name, arity, WRITE | DENYOOM, handler).key(1, RW | access)
    };
    vec![
        define("tdigest.create", -2, INSERT, create)
            .syntax("key [COMPRESSION compression:int]")
            .summary("Makes an empty t-digest."),
        define("tdigest.reset", 2, DELETE, reset).syntax("key").summary("Empties a t-digest."),
        define("tdigest.add", -3, INSERT, add)
            .syntax("key value:float...")
            .summary("Adds values to a t-digest."),
        define("tdigest.merge", -4, UPDATE, merge)
            .counted_keys(2, 1, RO | ACCESS)
            .syntax("destination:key numkeys:int source:key... [COMPRESSION compression:int] [OVERRIDE]")
            .summary("Adds the values of t-digests to another, which it makes if that is missing."),
    ]
}

fn create(call: &mut Call) -> Result {
    if !matches!(call.args.len(), 1 | 3) {
        return Err(call.wrong_arity());
    }
    call.reply.ok();
    call.txn.write(call.args.key()?, |handle| {
        if handle.get::<Digest>()?.is_some() {
            return Err(Error::new("ERR T-Digest: key already exists"));
        }
        let compression = match call.args.clone().last() {
            None => DEFAULT_COMPRESSION,
            Some(text) if call.args.after("COMPRESSION").is_some() => parse_compression(text)?,
            Some(_) => return Err(WRONG_KEYWORD),
        };
        let digest =
            Digest::new(compression).ok_or(Error::new("ERR T-Digest: allocation failed"))?;
        handle.get_or_create_with(|| digest)?;
        handle.changed(Change::Unannounced);
        Ok(())
    })
}

fn parse_compression(text: &[u8]) -> Result<u64> {
    match parse_integer(text) {
        Some(compression @ 1..) => Ok(compression as u64),
        Some(_) => {
            Err(Error::new("ERR T-Digest: compression parameter needs to be a positive integer"))
        }
        None => Err(Error::new("ERR T-Digest: error parsing compression parameter")),
    }
}

fn reset(call: &mut Call) -> Result {
    call.reply.ok();
    call.txn.write(call.args.key()?, |handle| {
        handle.get::<Digest>()?.ok_or(NO_KEY)?.reset();
        handle.changed(Change::Unannounced);
        Ok(())
    })
}

fn add(call: &mut Call) -> Result {
    call.reply.ok();
    call.txn.write(call.args.key()?, |handle| {
        let digest = handle.get::<Digest>()?.ok_or(NO_KEY)?;
        let values = call.args.rest().map(|text| match parse_double(text) {
            Some(value) if value.is_finite() => Ok(value),
            Some(_) => Err(Error::new("ERR T-Digest: val parameter needs to be a finite number")),
            None => Err(Error::new("ERR T-Digest: error parsing val parameter")),
        });
        let values: SmallVec<[f64; 16]> = values.collect::<Result<_>>()?;
        digest.check_room(values.len() as u64)?;
        values.into_iter().for_each(|mean| digest.add(Centroid { mean, weight: 1 }));
        handle.changed(Change::Unannounced);
        Ok(())
    })
}

/// As in Redis, the destination loses its deadline.
fn merge(call: &mut Call) -> Result {
    let key = call.args.key()?;
    call.txn.read::<Digest>(key)?;
    let count = match call.args.integer_or(Error::new("ERR T-Digest: error parsing numkeys"))? {
        count @ 1.. => count as usize,
        _ => return Err(Error::new("ERR T-Digest: numkeys needs to be a positive integer")),
    };
    let keys = call.args.split_off(count).ok_or_else(|| call.wrong_arity())?;
    let compression = call
        .args
        .after("COMPRESSION")
        .map(|mut args| parse_compression(args.next().ok_or_else(|| call.wrong_arity())?));
    let (compression, overrides) =
        (compression.transpose()?, call.args.after("OVERRIDE").is_some());
    if !call.args.is_empty() && compression.is_none() && !overrides {
        return Err(WRONG_KEYWORD);
    }

    keys.clone().try_for_each(|key| call.txn.read::<Digest>(key)?.map(drop).ok_or(NO_KEY))?;
    let digest = |key| call.txn.peek(key).and_then(Entry::downcast::<Digest>);
    let (own, sources) = (digest(key).filter(|_| !overrides), keys.filter_map(digest));
    let inherited = own.map(Digest::compression).or(sources.clone().map(Digest::compression).max());
    let mut merged = compression
        .or(inherited.map(u64::from))
        .and_then(Digest::new)
        .ok_or(Error::new("ERR T-Digest: allocation of destination digest failed"))?;
    own.into_iter().chain(sources).try_for_each(|source| merged.absorb(source))?;
    call.txn.write(key, |handle| {
        handle.put(Entry::holding(key, merged, None));
        handle.changed(Change::Unannounced);
    });
    call.reply.ok();
    Ok(())
}
