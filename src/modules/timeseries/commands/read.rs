//! Commands that ask about one series.

use super::range::parse_query;
use super::replies::{begin_entry, begin_table, write_labels, write_rows, write_sample};
use super::words::is;
use super::{existing, links};
use crate::engine::prelude::*;
use crate::modules::timeseries::Named;
use crate::modules::timeseries::query::{Excerpt, MOST_EMPTY_BUCKETS};
use crate::modules::timeseries::samples::{Chunk, Direction, Timestamp};
use crate::modules::timeseries::series::Series;

pub fn commands() -> Vec<Command> {
    let define = |name, arity, handler| {
        Command::new(name, arity, READONLY | FURTHER_KEYS, handler).key(1, RO | ACCESS)
    };
    let syntax = "key from to [LATEST] [FILTER_BY_TS timestamp:int...] [FILTER_BY_VALUE min:float \
                  max:float] [COUNT count:int] [[ALIGN align] AGGREGATION aggregators bucket:int \
                  [BUCKETTIMESTAMP (START|MID|END)] [EMPTY]]";
    vec![
        define("ts.get", -2, get)
            .since("1.0.0")
            .syntax("key [LATEST]")
            .summary("Returns the newest sample of a time series."),
        define("ts.range", -4, |call| range(call, Direction::Forward))
            .since("1.0.0")
            .syntax(syntax)
            .summary("Returns the samples of a period, or sums them up by bucket."),
        define("ts.revrange", -4, |call| range(call, Direction::Backward))
            .since("1.4.0")
            .syntax(syntax)
            .summary("TS.RANGE, from the newest to the oldest."),
        define("ts.info", -2, info)
            .since("1.0.0")
            .syntax("key [DEBUG]")
            .summary("Describes a time series."),
    ]
}

fn get(call: &mut Call) -> Result {
    if call.args.len() > 2 {
        return Err(call.wrong_arity());
    }
    let key = call.args.key()?;
    let newest = existing(call.txn, key, Access::Read)?.newest();
    let latest = match call.args.next() {
        Some(word) if is(word, "LATEST") => links::latest(call.txn, key)?,
        Some(_) => return Err(Error::new("ERR TSDB: wrong 3rd argument")),
        None => None,
    };
    write_sample(call.reply, latest.or(newest));
    Ok(())
}

fn range(call: &mut Call, direction: Direction) -> Result {
    let key = call.args.key()?;
    existing(call.txn, key, Access::Read)?;
    let (query, _) = parse_query(call, direction)?;
    let latest = if query.wants_latest { links::latest(call.txn, key)? } else { None };
    let excerpt = Excerpt::new(existing(call.txn, key, Access::Check)?, latest);
    call.release_locks();
    write_rows(call.reply, &query, &excerpt, &mut { MOST_EMPTY_BUCKETS })
}

fn info(call: &mut Call) -> Result {
    if call.args.len() > 2 {
        return Err(call.wrong_arity());
    }
    let (key, is_debug) = (call.args.key()?, call.args.eat("DEBUG"));
    existing(call.txn, key, Access::Read)?;
    let broken = links::check(call.txn, key)?;
    let (series, reply) = (existing(call.txn, key, Access::Check)?, &mut *call.reply);
    let (Series { options, samples, .. }, retained) = (series, series.retained());
    let first = retained.walk(0..=Timestamp::MAX, Direction::Forward).next();

    reply.map(if is_debug { 16 } else { 14 });
    for (name, figure) in [
        ("totalSamples", (samples.len() - samples.count_before(retained.since)) as i64),
        ("memoryUsage", (size_of::<Series>() + series.heap_bytes()) as i64),
        ("firstTimestamp", first.unwrap_or_default().time),
        ("lastTimestamp", series.newest.time),
        ("retentionTime", options.retention),
        ("chunkCount", samples.chunks().len() as i64),
        ("chunkSize", options.chunk_size.into()),
    ] {
        field(reply, name).integer(figure);
    }
    field(reply, "chunkType").simple(samples.encoding().name());
    match options.duplicate_policy {
        Some(policy) => field(reply, "duplicatePolicy").simple(policy.name()),
        None => field(reply, "duplicatePolicy").null(),
    }
    write_labels(field(reply, "labels"), series.labels());
    field(reply, "sourceKey").bulk_or_null(series.source().filter(|_| !broken.source));
    begin_table(field(reply, "rules"), series.rules().len() - broken.targets.len());
    for rule in series.rules().iter().filter(|rule| !broken.has_target(&rule.target)) {
        begin_entry(reply, &rule.target, 3);
        reply.integer(rule.grid.duration);
        reply.simple(&rule.accumulator.aggregator.name().to_uppercase());
        reply.integer(rule.grid.alignment);
    }
    field(reply, "ignoreMaxTimeDiff").integer(options.ignored_time);
    field(reply, "ignoreMaxValDiff").double(options.ignored_change);
    if is_debug {
        field(reply, "keySelfName").bulk(key);
        field(reply, "Chunks").array(samples.chunks().len());
        samples.chunks().for_each(|chunk| describe_chunk(reply, chunk));
    }
    Ok(())
}

fn describe_chunk(reply: &mut Reply, chunk: &Chunk) {
    let (start, end, bytes_per_sample) = match chunk.len() {
        0 => (-1, -1, 0.0),
        len => (chunk.first().time, chunk.last().time, chunk.capacity() as f32 / len as f32),
    };
    reply.map(5);
    field(reply, "startTimestamp").integer(start);
    field(reply, "endTimestamp").integer(end);
    field(reply, "samples").count(chunk.len());
    field(reply, "size").integer(chunk.capacity());
    field(reply, "bytesPerSample").double(bytes_per_sample.into());
}

/// Writes a name in a map, for the value to follow.
fn field<'r>(reply: &'r mut Reply, name: &str) -> &'r mut Reply {
    reply.simple(name);
    reply
}
