//! Making a series, and changing its options.

use super::words::Words;
use super::{change, existing, links};
use crate::engine::prelude::*;
use crate::keyspace::{Entry, Transaction};
use crate::modules::timeseries::Named;
use crate::modules::timeseries::samples::Encoding;
use crate::modules::timeseries::series::{DuplicatePolicy, Options, Series};
use crate::modules::timeseries::settings::{Compaction, Settings};
use crate::number::{DoubleText, parse_double, parse_integer};
use crate::slots::slot_of;
use crate::values::Label;

pub fn commands() -> Vec<Command> {
    vec![
        Command::new("ts.create", -2, WRITE | DENYOOM, create)
            .key(1, RW | INSERT)
            .since("1.0.0")
            .syntax(
                "key [RETENTION retention:int] [ENCODING (COMPRESSED|UNCOMPRESSED)] [CHUNK_SIZE \
                 size:int] [DUPLICATE_POLICY (BLOCK|FIRST|LAST|MIN|MAX|SUM)] [IGNORE \
                 max-time-diff:int max-value-diff:float] [LABELS (label value)...]",
            )
            .summary("Makes an empty time series."),
        Command::new("ts.alter", -2, WRITE | DENYOOM, alter)
            .key(1, RW | UPDATE)
            .since("1.0.0")
            .syntax(
                "key [RETENTION retention:int] [CHUNK_SIZE size:int] [DUPLICATE_POLICY \
                 (BLOCK|FIRST|LAST|MIN|MAX|SUM)] [IGNORE max-time-diff:int max-value-diff:float] \
                 [LABELS (label value)...]",
            )
            .summary("Changes the options or the labels of a time series."),
    ]
}

/// What a command says about a series.
struct Description {
    labels: Option<Vec<Label>>,
    retention: Option<i64>,
    chunk_size: Option<u32>,
    encoding: Encoding,
    duplicate_policy: Option<DuplicatePolicy>,
    ignored: Option<(i64, f64)>,
}

impl Description {
    fn parse(words: &Words) -> Result<Self> {
        let integer = |args: &mut Args| parse_integer(args.next()?);
        let labels = words.parse("LABELS", parse_labels)?;
        let retention = words.parse("RETENTION", integer)?;
        if retention.is_some_and(i64::is_negative) {
            return Err(Error::new("TSDB: Couldn't parse RETENTION"));
        }
        let chunk_size = words.parse("CHUNK_SIZE", integer)?.map(|size| {
            Options::usable_chunk_size(size).ok_or(Error::new(
                "ERR TSDB: CHUNK_SIZE value must be a multiple of 8 in the range [48 .. 1048576]",
            ))
        });
        let chunk_size = chunk_size.transpose()?;
        let encoding = match words.value_of("ENCODING")? {
            Some(name) => {
                Encoding::named(name).ok_or(Error::new("ERR TSDB: unknown ENCODING parameter"))?
            }
            None if words.has("UNCOMPRESSED") => Encoding::Uncompressed,
            None => Encoding::Compressed,
        };
        let duplicate_policy = parse_policy(words, "DUPLICATE_POLICY")?;
        let ignored =
            words.parse("IGNORE", |args| Some((integer(args)?, parse_double(args.next()?)?)))?;
        if ignored.is_some_and(|(time, change)| time < 0 || change < 0.0) {
            return Err(Error::new("ERR TSDB: IGNORE arguments cannot be negative"));
        }
        Ok(Self { labels, retention, chunk_size, encoding, duplicate_policy, ignored })
    }

    fn applied_to(&self, options: Options) -> Options {
        let (ignored_time, ignored_change) =
            self.ignored.unwrap_or((options.ignored_time, options.ignored_change));
        Options {
            retention: self.retention.unwrap_or(options.retention),
            chunk_size: self.chunk_size.unwrap_or(options.chunk_size),
            duplicate_policy: self.duplicate_policy.or(options.duplicate_policy),
            ignored_time,
            ignored_change,
        }
    }

    fn into_series(self, settings: &Settings) -> Series {
        Series::new(
            self.applied_to(settings.options),
            self.encoding,
            self.labels.unwrap_or_default(),
        )
    }
}

/// A name without a value is passed over.
fn parse_labels(args: &mut Args) -> Option<Vec<Label>> {
    let pairs = args.split_off(args.len() / 2 * 2)?.pairs()?;
    let labels = pairs.map(|(name, value)| {
        let is_usable =
            !name.is_empty() && !value.is_empty() && !value.iter().any(|it| b"(),".contains(it));
        is_usable.then(|| Label { name: name.into(), value: value.into() })
    });
    labels.collect()
}

#[inline]
pub fn parse_policy(words: &Words, keyword: &str) -> Result<Option<DuplicatePolicy>> {
    let Some(mut args) = words.after(keyword) else { return Ok(None) };
    let name = args.next().ok_or(Error::new("ERR TSDB: Couldn't parse DUPLICATE_POLICY"))?;
    DuplicatePolicy::named(name).map(Some).ok_or(Error::new("ERR TSDB: Unknown DUPLICATE_POLICY"))
}

fn create(call: &mut Call) -> Result {
    let (key, description) = (call.args.key()?, Description::parse(&Words::rest_of(call))?);
    if call.txn.look_up(key, Access::Check).is_some() {
        return Err(Error::new("ERR TSDB: key already exists"));
    }
    let series = description.into_series(call.txn.config().of_module());
    store(call.txn, key, series);
    call.txn.notify(Event::module("ts.create"), key);
    call.reply.ok();
    Ok(())
}

fn alter(call: &mut Call) -> Result {
    let (key, description) = (call.args.key()?, Description::parse(&Words::rest_of(call))?);
    existing(call.txn, key, Access::Check)?;
    change(call.txn, key, |series| {
        series.options = description.applied_to(series.options);
        description.labels.into_iter().for_each(|labels| series.set_labels(labels));
    });
    call.txn.notify(Event::module("ts.alter"), key);
    call.reply.ok();
    Ok(())
}

/// Makes a series for its first sample, with the rules and the targets of `ts-compaction-policy`.
pub fn create_for_sample(txn: &mut Transaction, key: &[u8], words: &Words) -> Result {
    let settings = txn.config().of_module::<Settings>().clone();
    let series = Description::parse(words)?.into_series(&settings);
    let targets = Vec::from_iter(settings.compactions.iter().map(|it| target_key(key, it)));
    txn.lock_all_further(&targets)?;

    let labels = series.labels().to_vec();
    store(txn, key, series);
    for (target, Compaction { aggregator, grid, retention }) in
        targets.iter().zip(settings.compactions)
    {
        let is_elsewhere = txn.config().has_slots() && slot_of(target) != slot_of(key);
        if is_elsewhere || txn.look_up(target, Access::Check).is_some() {
            continue;
        }
        let own = [
            ("aggregation", aggregator.name().to_uppercase()),
            ("time_bucket", grid.duration.to_string()),
        ]
        .map(|(name, value)| Label {
            name: name.as_bytes().into(),
            value: value.as_bytes().into(),
        });
        let options =
            Options { retention, ignored_time: 0, ignored_change: 0.0, ..settings.options };
        store(txn, target, Series::new(options, settings.encoding, [&labels[..], &own].concat()));
        links::link(txn, key, target, aggregator, grid);
    }
    Ok(())
}

fn target_key(key: &[u8], Compaction { aggregator, grid, .. }: &Compaction) -> Vec<u8> {
    let alignment = if grid.alignment > 0 { format!("_{}", grid.alignment) } else { String::new() };
    let suffix = format!("_{}_{}{alignment}", aggregator.name().to_uppercase(), grid.duration);
    [key, suffix.as_bytes()].concat()
}

/// The journal gets every option, since whoever replays it may have other defaults.
fn store(txn: &mut Transaction, key: &[u8], series: Series) {
    txn.write(key, |handle| {
        let options = series.options;
        handle.journal(|effect| {
            let labels = series.labels().iter().flat_map(|label| [&label.name, &label.value]);
            effect
                .word("TS.CREATE")
                .word(key)
                .word("RETENTION")
                .number(options.retention)
                .words(["ENCODING", series.samples.encoding().name(), "CHUNK_SIZE"])
                .number(options.chunk_size)
                .words(["DUPLICATE_POLICY", options.duplicate_policy.unwrap_or_default().name()])
                .word("IGNORE")
                .number(options.ignored_time)
                .word(&*DoubleText::new(options.ignored_change))
                .word("LABELS")
                .words(labels)
        });
        handle.put(Entry::holding(key, series, None));
        handle.changed(Change::Unannounced);
    });
}
