//! The arguments that TS.RANGE and its relatives share.

use super::words::{Words, is, parse_time};
use crate::engine::prelude::*;
use crate::modules::timeseries::Named;
use crate::modules::timeseries::aggregate::{Aggregator, Grid};
use crate::modules::timeseries::query::{
    Aggregation, MOST_EMPTY_BUCKETS, Query, TooManyEmptyBuckets,
};
use crate::modules::timeseries::samples::{Direction, Period, Timestamp};
use crate::number::{parse_double, parse_integer};

const MOST_AGGREGATORS: usize = 16;
/// FILTER_BY_TS passes over any more.
const MOST_TIMES: usize = 128;

impl From<TooManyEmptyBuckets> for Error {
    fn from(_: TooManyEmptyBuckets) -> Self {
        format!("ERR TSDB: EMPTY would report more than {MOST_EMPTY_BUCKETS} empty buckets").into()
    }
}

pub fn parse_period(args: &mut Args) -> Result<Period> {
    let mut end = |sign: &[u8], furthest, error| match args.bytes()? {
        word if word == sign => Ok(furthest),
        word => parse_time(word).ok_or(Error::new(error)),
    };
    let from = end(b"-", 0, "ERR TSDB: wrong fromTimestamp")?;
    Ok(from..=end(b"+", Timestamp::MAX, "ERR TSDB: wrong toTimestamp")?)
}

/// Reads the period and the options, and returns those for the options of the command's own.
pub fn parse_query<'a>(
    call: &mut Call<'a, '_>,
    direction: Direction,
) -> Result<(Query, Words<'a>)> {
    let mut ends = call.args.clone();
    let (period, words) = (parse_period(&mut call.args)?, Words::rest_of(call));
    let most_rows = parse_count(&words)?;
    let mut aggregation = parse_aggregation(&words)?;
    if let Some(word) = words.value_of("ALIGN")? {
        let alignment = parse_alignment(word, ends.bytes()?, ends.bytes()?)?;
        let only = Error::new("ERR TSDB: ALIGN parameter can only be used with AGGREGATION");
        let grid = &mut aggregation.as_mut().ok_or(only)?.grid;
        grid.alignment = alignment?;
    }
    let values = words.after("FILTER_BY_VALUE").map(parse_values).transpose()?;
    let times = words.after("FILTER_BY_TS").map(parse_times).transpose()?;
    let wants_latest = words.has("LATEST");
    Ok((Query { period, direction, wants_latest, times, values, aggregation, most_rows }, words))
}

/// `count` is also the name of an aggregator.
fn parse_count(words: &Words) -> Result<usize> {
    let (mut args, mut previous) = (words.all(), &b""[..]);
    let is_given = args.any(|word| {
        let previous = std::mem::replace(&mut previous, word);
        is(word, "COUNT") && !is(previous, "AGGREGATION") && !is(previous, "REDUCE")
    });
    if !is_given {
        return Ok(usize::MAX);
    }
    let text = args.next().ok_or(Error::new("ERR TSDB: COUNT argument is missing"))?;
    match parse_integer(text).ok_or(Error::new("ERR TSDB: Couldn't parse COUNT"))? {
        count @ 1.. => Ok(count as usize),
        _ => Err(Error::new("ERR TSDB: Invalid COUNT value")),
    }
}

/// Reads what follows AGGREGATION: the aggregators, and the duration of a bucket.
pub fn parse_buckets(args: &mut Args) -> Result<(Vec<Aggregator>, i64)> {
    let (Some(names), Some(duration)) = (args.next(), args.next().and_then(parse_integer)) else {
        return Err(Error::new("ERR TSDB: Couldn't parse AGGREGATION"));
    };
    let aggregators = names.split(|&it| it == b',').enumerate().map(|(index, name)| match name {
        [] if !names.is_empty() => Err(Error::new("ERR TSDB: Empty aggregation type in list")),
        _ if index == MOST_AGGREGATORS => Err(Error::new("ERR TSDB: Too many aggregation types")),
        _ => Aggregator::named(name).ok_or(Error::new("ERR TSDB: Unknown aggregation type")),
    });
    let aggregators = aggregators.collect::<Result<_>>()?;
    if duration <= 0 {
        return Err(Error::new("ERR TSDB: bucketDuration must be greater than zero"));
    }
    Ok((aggregators, duration))
}

fn parse_aggregation(words: &Words) -> Result<Option<Aggregation>> {
    let Some(mut args) = words.after("AGGREGATION") else { return Ok(None) };
    let following = args.len();
    // How many places after AGGREGATION a keyword is.
    let place = |keyword| Some(following.saturating_sub(words.after(keyword)?.len()));
    let (aggregators, duration) = parse_buckets(&mut args)?;
    if !matches!(place("EMPTY"), None | Some(3 | 5)) {
        return Err(Error::new(
            "ERR TSDB: EMPTY flag should be the 3rd or 5th flag after AGGREGATION flag",
        ));
    }
    if !matches!(place("BUCKETTIMESTAMP"), None | Some(3 | 4)) {
        return Err(Error::new(
            "ERR TSDB: BUCKETTIMESTAMP flag should be the 3rd or 4th flag after AGGREGATION flag",
        ));
    }
    let offset = match words.value_of("BUCKETTIMESTAMP")?.map(<[u8]>::to_ascii_lowercase).as_deref()
    {
        None | Some(b"start" | b"-") => 0,
        Some(b"mid" | b"~") => duration / 2,
        Some(b"end" | b"+") => duration,
        _ => return Err(Error::new("ERR TSDB: unknown BUCKETTIMESTAMP parameter")),
    };
    let grid = Grid { duration, alignment: 0 };
    Ok(Some(Aggregation { aggregators, grid, reports_empty: words.has("EMPTY"), offset }))
}

/// The inner error is reported only if there is an aggregation.
fn parse_alignment(word: &[u8], from: &[u8], to: &[u8]) -> Result<Result<Timestamp>> {
    let end = |text, name| {
        let error =
            format!("ERR TSDB: {name} alignment can only be used with explicit {name} timestamp");
        parse_time(text).ok_or(error.into())
    };
    match &*word.to_ascii_lowercase() {
        b"start" | b"-" => Ok(end(from, "start")),
        b"end" | b"+" => Ok(end(to, "end")),
        _ => parse_time(word).map(Ok).ok_or(Error::new("ERR TSDB: unknown ALIGN parameter")),
    }
}

fn parse_values(mut args: Args) -> Result<std::ops::RangeInclusive<f64>> {
    let (Some(min), Some(max)) = (args.next(), args.next()) else {
        return Err(Error::new("ERR TSDB: FILTER_BY_VALUE one or more arguments are missing"));
    };
    let min = parse_double(min).ok_or(Error::new("ERR TSDB: Couldn't parse MIN"))?;
    Ok(min..=parse_double(max).ok_or(Error::new("ERR TSDB: Couldn't parse MAX"))?)
}

fn parse_times(args: Args) -> Result<Vec<Timestamp>> {
    let mut times = Vec::from_iter(args.map_while(parse_time).take(MOST_TIMES));
    if times.is_empty() {
        return Err(Error::new("ERR TSDB: FILTER_BY_TS one or more arguments are missing"));
    }
    times.sort_unstable();
    Ok(times)
}
