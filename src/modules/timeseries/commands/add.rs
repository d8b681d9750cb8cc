//! Adding and deleting samples.

use super::create::{create_for_sample, parse_policy};
use super::range::parse_period;
use super::words::{Words, parse_time};
use super::{WRONG_TYPE, change, existing, links, peek};
use crate::engine::prelude::*;
use crate::journal::Effect;
use crate::keyspace::{Entry, KeyHandle, Transaction};
use crate::modules::timeseries::Named;
use crate::modules::timeseries::rule::{Edit, Key};
use crate::modules::timeseries::samples::{Sample, Timestamp};
use crate::modules::timeseries::series::{
    BrokenLinks, DuplicatePolicy, Placement, Refusal, Series,
};
use crate::modules::timeseries::settings::Settings;
use crate::number::{parse_double, parse_integer};

const ADDED: Event = Event::module("ts.add");
const NOT_SERIES: Error = Error::new("ERR TSDB: the key is not a TSDB key");
const BAD_TIME: Error = Error::new("ERR TSDB: invalid timestamp");

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Self::new(match refusal {
            Refusal::TooOld => "ERR TSDB: Timestamp is older than retention",
            Refusal::Duplicate => {
                "ERR TSDB: Error at upsert, update is not supported when DUPLICATE_POLICY is set to \
                 BLOCK mode, or either current or new value is NaN and DUPLICATE_POLICY is MAX/MIN/SUM"
            }
        })
    }
}

pub fn commands() -> Vec<Command> {
    let adds = WRITE | DENYOOM | FURTHER_KEYS;
    let counter = |name, handler| {
        Command::new(name, -3, adds, handler).key(1, RW | UPDATE).since("1.0.0").syntax(
            "key amount:float [TIMESTAMP timestamp] [RETENTION retention:int] [ENCODING \
             (COMPRESSED|UNCOMPRESSED)] [CHUNK_SIZE size:int] [DUPLICATE_POLICY \
             (BLOCK|FIRST|LAST|MIN|MAX|SUM)] [IGNORE max-time-diff:int max-value-diff:float] \
             [LABELS (label value)...]",
        )
    };
    vec![
        Command::new("ts.add", -4, adds, add)
            .key(1, RW | INSERT)
            .since("1.0.0")
            .syntax(
                "key timestamp value:float [RETENTION retention:int] [ENCODING \
                 (COMPRESSED|UNCOMPRESSED)] [CHUNK_SIZE size:int] [DUPLICATE_POLICY \
                 (BLOCK|FIRST|LAST|MIN|MAX|SUM)] [ON_DUPLICATE (BLOCK|FIRST|LAST|MIN|MAX|SUM)] \
                 [IGNORE max-time-diff:int max-value-diff:float] [LABELS (label value)...]",
            )
            .summary("Adds a sample to a time series, and makes that if it is missing."),
        Command::new("ts.madd", -4, adds, madd)
            .keys(1, -1, 3, RW | INSERT)
            .since("1.0.0")
            .syntax("(key timestamp value:float)...")
            .summary("Adds samples to time series that exist."),
        counter("ts.incrby", |call| count(call, "ts.incrby", 1.0))
            .summary("Adds a sample that is greater than the newest by an amount."),
        counter("ts.decrby", |call| count(call, "ts.decrby", -1.0))
            .summary("Adds a sample that is less than the newest by an amount."),
        Command::new("ts.del", 4, WRITE | FURTHER_KEYS, delete)
            .key(1, RW | DELETE)
            .since("1.6.0")
            .syntax("key from to")
            .summary("Deletes the samples of a period, and returns how many they were."),
    ]
}

/// As in Redis, a sample is announced even if it is refused.
fn add(call: &mut Call) -> Result {
    let (key, time, value) = (call.args.key()?, call.args.bytes()?, call.args.bytes()?);
    let words = Words::rest_of(call);
    let outcome = add_sample(call.txn, key, time, value, Some(&words));
    if call.txn.must_start_again().is_none() {
        call.txn.notify(ADDED, key);
    }
    outcome.map(|time| call.reply.integer(time))
}

fn madd(call: &mut Call) -> Result {
    if !call.args.len().is_multiple_of(3) {
        return Err(call.wrong_arity());
    }
    let keys = call.args.clone().step_by(3);
    for key in keys.clone() {
        let series = existing(call.txn, key, Access::Check);
        if series.is_ok_and(|series| !series.rules().is_empty()) {
            links::check(call.txn, key)?;
        }
    }
    call.reply.array(keys.len());
    while let Some(key) = call.args.next() {
        match add_sample(call.txn, key, call.args.bytes()?, call.args.bytes()?, None) {
            Ok(time) => call.reply.integer(time),
            Err(error) => call.reply.error(&error),
        }
    }
    keys.for_each(|key| call.txn.notify(ADDED, key));
    Ok(())
}

/// Without `words` it makes no series.
#[inline]
fn add_sample(
    txn: &mut Transaction,
    key: &[u8],
    time: &[u8],
    text: &[u8],
    words: Option<&Words>,
) -> Result<Timestamp> {
    let value = parse_value(text).ok_or(Error::new("ERR TSDB: invalid value"))?;
    let time = if time == b"*" { txn.now() } else { parse_integer(time).ok_or(BAD_TIME)? };
    if time < 0 {
        return Err(Error::new("ERR TSDB: invalid timestamp, must be a nonnegative integer"));
    }
    let sample = Sample { time, value };
    let asked = || words.map_or(Ok(None), |words| parse_policy(words, "ON_DUPLICATE"));

    // Nearly always the series is there with a policy, and no other key has to change.
    let alone = txn.write(key, |handle| {
        let series = handle.get::<Series>().ok()??;
        let own = series.options.duplicate_policy.filter(|_| !series.may_reach_targets(time))?;
        let addition = |asked: Option<_>| Addition { sample, policy: asked.unwrap_or(own), text };
        Some(asked().and_then(|asked| addition(asked).make(handle, &BrokenLinks::default())))
    });
    if let Some(outcome) = alone {
        return Ok(outcome?.0);
    }

    let asked = match (txn.look_up(key, Access::Check).map(Entry::holds::<Series>), words) {
        (Some(true), _) => asked()?,
        (None, Some(words)) => create_for_sample(txn, key, words).map(|()| None)?,
        _ => return Err(NOT_SERIES),
    };
    let own = peek(txn, key).and_then(|series| series.options.duplicate_policy);
    let policy = asked.or(own).or(txn.config().of_module::<Settings>().options.duplicate_policy);
    let (addition, broken) =
        (Addition { sample, policy: policy.unwrap_or_default(), text }, links::check(txn, key)?);
    let (time, edits) = txn.write(key, |handle| addition.make(handle, &broken))?;
    links::edit_targets(txn, key, edits);
    Ok(time)
}

/// JSON's numbers, and NaN.
#[inline]
fn parse_value(text: &[u8]) -> Option<f64> {
    let magnitude = text.strip_prefix(b"-").unwrap_or(text);
    let whole = magnitude.iter().take_while(|digit| digit.is_ascii_digit()).count();
    let is_well_formed = match magnitude.split_at(whole) {
        ([], _) => {
            let word = text.strip_prefix(b"+").unwrap_or(magnitude);
            return word.eq_ignore_ascii_case(b"nan").then_some(f64::NAN);
        }
        ([b'0', _, ..], _) => false,
        (_, [b'.', fraction @ ..]) => fraction.first().is_some_and(u8::is_ascii_digit),
        _ => true,
    };
    str::from_utf8(text).ok()?.parse().ok().filter(|it: &f64| is_well_formed && it.is_finite())
}

struct Addition<'a> {
    sample: Sample,
    policy: DuplicatePolicy,
    /// Of the value.
    text: &'a [u8],
}

impl Addition<'_> {
    /// The journal gets the time and the policy as they were resolved.
    #[inline]
    fn make(&self, handle: &mut KeyHandle, broken: &BrokenLinks) -> Result<Insertion> {
        let Self { sample, policy, text } = *self;
        let own = handle.get::<Series>()?.and_then(|series| series.options.duplicate_policy);
        let key = handle.key();
        insert(handle, sample, policy, broken, |effect| {
            let head = effect.word("TS.ADD").word(key).number(sample.time).word(text);
            if own == Some(policy) { head } else { head.words(["ON_DUPLICATE", policy.name()]) }
        })
    }
}

/// The time to reply with, and what is left to do to the targets.
type Insertion = (Timestamp, Vec<(Key, Edit)>);

#[inline]
fn insert(
    handle: &mut KeyHandle,
    sample: Sample,
    policy: DuplicatePolicy,
    broken: &BrokenLinks,
    effect: impl FnOnce(Effect) -> Effect,
) -> Result<Insertion> {
    let series = handle.get::<Series>()?.ok_or(NOT_SERIES)?;
    let placement = series.insert(sample, policy)?;
    if let Placement::Ignored = placement {
        return Ok((series.newest.time, Vec::new()));
    }
    series.forget(broken);
    let edits = series.compact(sample, placement);
    handle.changed(Change::Unannounced);
    handle.journal(effect);
    Ok((sample.time, edits))
}

fn count(call: &mut Call, name: &'static str, sign: f64) -> Result {
    let (key, text, words) = (call.args.key()?, call.args.bytes()?, Words::rest_of(call));
    let entry = call.txn.look_up(key, Access::Check);
    let series = entry.map(|entry| entry.downcast::<Series>().ok_or(WRONG_TYPE)).transpose()?;
    let newest = series.map(|series| series.newest);
    let amount =
        parse_double(text).ok_or(Error::new("ERR TSDB: invalid increase/decrease value"))?;
    let time = match words.after("TIMESTAMP").map(|mut args| args.next()) {
        None | Some(Some(b"*")) => call.txn.now(),
        Some(time) => time.and_then(parse_time).ok_or(BAD_TIME)?,
    };
    let newest = match newest {
        Some(newest) => newest,
        None => create_for_sample(call.txn, key, &words).map(|()| Sample::default())?,
    };
    if time < newest.time {
        return Err(Error::new(
            "TSDB: timestamp must be equal to or higher than the maximum existing timestamp",
        ));
    }
    if newest.value.is_nan() {
        return Err(Error::new("ERR TSDB: cannot increment/decrement NaN value"));
    }

    let sample = Sample { time, value: newest.value + sign * amount };
    let broken = links::check(call.txn, key)?;
    let (replied, edits) = call.txn.write(key, |handle| {
        insert(handle, sample, DuplicatePolicy::Last, &broken, |effect| {
            effect.word(name).word(key).word(text).word("TIMESTAMP").number(time)
        })
    })?;
    links::edit_targets(call.txn, key, edits);
    call.txn.notify(Event::generic(name), key);
    call.reply.integer(replied);
    Ok(())
}

fn delete(call: &mut Call) -> Result {
    let (key, period) = (call.args.key()?, parse_period(&mut call.args)?);
    existing(call.txn, key, Access::Check)?;
    let broken = links::check(call.txn, key)?;
    let series = existing(call.txn, key, Access::Check)?;
    let mut rules = series.rules().iter().filter(|rule| !broken.has_target(&rule.target));
    if rules.any(|rule| rule.grid.bucket_of(*period.start()).time() < series.retained_since()) {
        return Err(Error::new(
            "ERR TSDB: When a series has compactions, deleting samples or compaction buckets \
             beyond the series retention period is not possible",
        ));
    }
    let (count, edits) = change(call.txn, key, |series| {
        let (newest, count) = (series.newest.time, series.delete(&period));
        series.forget(&broken);
        (count, series.edit_targets(|rule, source| rule.delete(source, &period, newest)))
    });
    links::edit_targets(call.txn, key, edits);
    call.txn.notify(Event::module("ts.del"), key);
    call.reply.count(count);
    Ok(())
}
