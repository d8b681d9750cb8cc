//! HyperLogLogs, which are strings.

use crate::engine::prelude::*;
use crate::keyspace::{Entry, KeyHandle, Transaction};
use crate::values::RawString;
use crate::values::hyperloglog::{self, Corrupt, HyperLogLog, RegisterRun, Registers};

const PFADD: Event = Event::string("pfadd");
const OTHER_STRING: Error = Error::new("WRONGTYPE Key is not a valid HyperLogLog string value.");

impl From<Corrupt> for Error {
    fn from(_: Corrupt) -> Self {
        Self::new("INVALIDOBJ Corrupted HLL object detected")
    }
}

pub fn commands() -> Vec<Command> {
    vec![
        Command::new("pfadd", -2, WRITE | DENYOOM | FAST, pfadd)
            .key(1, RW | INSERT)
            .since("2.8.9")
            .syntax("key [element...]")
            .summary("Shows elements to a HyperLogLog, and tells whether it changed."),
        Command::new("pfcount", -2, READONLY | MAY_REPLICATE, pfcount)
            .keys(1, -1, 1, RW | ACCESS)
            .since("2.8.9")
            .syntax("key...")
            .summary("Estimates how many different elements some HyperLogLogs have seen."),
        Command::new("pfmerge", -2, WRITE | DENYOOM, pfmerge)
            .key(1, RW | ACCESS | INSERT)
            .keys(2, -1, 1, RO | ACCESS)
            .since("2.8.9")
            .syntax("destkey:key [sourcekey:key...]")
            .summary("Adds to a HyperLogLog all that others have seen."),
        Command::new("pfdebug", 3, WRITE | DENYOOM | ADMIN, pfdebug)
            .key(2, RW | ACCESS)
            .since("2.8.9")
            .syntax("subcommand key")
            .summary("Shows or changes how a HyperLogLog is kept."),
        Command::new("pfselftest", 1, ADMIN, pfselftest)
            .since("2.8.9")
            .summary("Checks the encodings and the accuracy of HyperLogLogs."),
    ]
}

fn pfadd(call: &mut Call) -> Result {
    let (key, longest_sparse) = (call.args.key()?, call.txn.config().longest_sparse_hll);
    call.txn.write(key, |handle| {
        let mut is_changed = handle.entry().is_none();
        let mut sketch = editable(handle)?;
        let outcome = call.args.try_for_each(|element| {
            sketch.add(element, longest_sparse).map(|is_raised| is_changed |= is_raised)
        });
        if is_changed {
            sketch.mark_stale();
            handle.changed(PFADD);
        }
        // Corruption may show only after some elements have gone in. The request would fail again
        // in a replay, so the journal gets what it has left behind.
        if is_changed && outcome.is_err() {
            let left = handle.string()?.unwrap_or_default().to_vec();
            handle.journal(|effect| effect.word("SET").word(key).word(left).word("KEEPTTL"));
        }
        call.reply.integer(is_changed);
        Ok(outcome?)
    })
}

fn pfcount(call: &mut Call) -> Result {
    let count = match call.args.len() {
        1 => count_and_cache(call.txn, call.args.key()?)?,
        _ => union(call.txn, call.args.rest())?.0.count(),
    };
    call.reply.integer(count);
    Ok(())
}

fn count_and_cache(txn: &mut Transaction, key: &[u8]) -> Result<i64> {
    let Some(sketch) = txn.read_string(key)?.map(checked).transpose()? else { return Ok(0) };
    if let Some(count) = sketch.cached_count() {
        return Ok(count);
    }
    let count = sketch.registers()?.count();
    txn.write(key, |handle| {
        editable(handle)?.cache_count(count);
        handle.changed(Change::Unannounced);
        Ok(count)
    })
}

fn pfmerge(call: &mut Call) -> Result {
    let (union, is_any_dense) = union(call.txn, call.args.clone())?;
    let (key, longest_sparse) = (call.args.key()?, call.txn.config().longest_sparse_hll);
    call.reply.ok();
    call.txn.write(key, |handle| {
        let mut sketch = editable(handle)?;
        if is_any_dense {
            sketch.make_dense()?;
        }
        sketch.assign(&union, longest_sparse)?;
        handle.changed(PFADD);
        Ok(())
    })
}

/// The merged registers of some keys, and whether any of them is dense.
fn union(txn: &mut Transaction, keys: Args) -> Result<(Registers, bool)> {
    let (mut union, mut is_any_dense) = (Registers::default(), false);
    for key in keys {
        if let Some(sketch) = txn.read_string(key)?.map(checked).transpose()? {
            sketch.merge_into(&mut union)?;
            is_any_dense |= sketch.is_dense();
        }
    }
    Ok((union, is_any_dense))
}

fn pfdebug(call: &mut Call) -> Result {
    let subcommand = call.args.keyword()?;
    if &*subcommand == b"SIMD" {
        return choose_vectors(call);
    }
    let (key, reply) = (call.args.key()?, &mut *call.reply);
    call.txn.write(key, |handle| {
        handle.entry().ok_or(Error::new("ERR The specified key does not exist"))?;
        let mut sketch = editable(handle)?;
        let was_dense = sketch.is_dense();
        match &*subcommand {
            b"ENCODING" => reply.simple(if was_dense { "dense" } else { "sparse" }),
            b"DECODE" => {
                let runs = sketch.runs().ok_or(Error::new("ERR HLL encoding is not sparse"))?;
                reply.bulk(Vec::from_iter(runs.map(describe)).join(" "));
            }
            b"TODENSE" => reply.integer(sketch.make_dense()?),
            b"GETREG" => {
                sketch.make_dense()?;
                let registers = sketch.registers()?;
                reply.array(registers.len());
                registers.iter().for_each(|&rank| reply.integer(rank));
            }
            _ => {
                return Err(Error::quoting(
                    "ERR Unknown PFDEBUG subcommand '",
                    subcommand.original,
                    "'",
                ));
            }
        }
        if sketch.is_dense() != was_dense {
            handle.changed(Change::Unannounced);
        }
        Ok(())
    })
}

fn choose_vectors(call: &mut Call) -> Result {
    let (are_allowed, answer) = match &*call.args.keyword()? {
        b"ON" => (true, "enabled"),
        b"OFF" => (false, "disabled"),
        _ => return Err(Error::new("ERR Argument must be ON or OFF")),
    };
    hyperloglog::allow_vectors(are_allowed);
    call.reply.simple(answer);
    Ok(())
}

fn describe(run: RegisterRun) -> String {
    match run {
        RegisterRun { rank: 0, len } if run.is_long() => format!("Z:{len}"),
        RegisterRun { rank: 0, len } => format!("z:{len}"),
        RegisterRun { rank, len } => format!("v:{rank},{len}"),
    }
}

fn pfselftest(call: &mut Call) -> Result {
    hyperloglog::self_test().map_err(|problem| format!("TESTFAILED {problem}"))?;
    call.reply.ok();
    Ok(())
}

#[inline]
fn checked<Bytes: AsRef<[u8]>>(string: Bytes) -> Result<HyperLogLog<Bytes>> {
    HyperLogLog::new(string).ok_or(OTHER_STRING)
}

/// The key's HyperLogLog, or a new one that is kept only if a change is reported.
#[inline(always)]
fn editable<'s>(handle: &'s mut KeyHandle) -> Result<HyperLogLog<&'s mut Vec<u8>>> {
    // Checking first leaves any other string in the encoding that it has.
    if !handle.entry().is_some_and(Entry::holds::<RawString>) {
        handle.string()?.map(checked).transpose()?;
    }
    checked(handle.editable_string_or(hyperloglog::empty)?)
}
