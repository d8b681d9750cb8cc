//! Reading a period of a series: filter the samples, sum them up by bucket, count off the rows.
//!
//! A query works on an [`Excerpt`], so it needs no lock.

mod buckets;
mod neighbours;
#[cfg(test)]
mod tests;

use std::ops::RangeInclusive;

use super::aggregate::{Accumulator, Aggregator, Grid};
use super::samples::{Direction, Period, Retained, Sample, Samples, Timestamp};
use super::series::Series;

/// How many buckets without samples one command may report. Two samples can be 2⁶³ buckets apart.
pub const MOST_EMPTY_BUCKETS: usize = 5_000_000;

#[derive(Debug)]
pub struct TooManyEmptyBuckets;

#[derive(Clone)]
pub struct Query {
    pub period: Period,
    pub direction: Direction,
    pub wants_latest: bool,
    /// Sorted, and not empty.
    pub times: Option<Vec<Timestamp>>,
    pub values: Option<RangeInclusive<f64>>,
    pub aggregation: Option<Aggregation>,
    pub most_rows: usize,
}

#[derive(Clone)]
pub struct Aggregation {
    pub aggregators: Vec<Aggregator>,
    pub grid: Grid,
    pub reports_empty: bool,
    /// How far after its start a bucket is reported.
    pub offset: i64,
}

/// A series as it was when a query began.
pub struct Excerpt {
    samples: Samples,
    retained_since: Timestamp,
    /// The open bucket of the rule that feeds it.
    latest: Option<Sample>,
}

impl Excerpt {
    pub fn new(series: &Series, latest: Option<Sample>) -> Self {
        let last = series.samples.last().map(|last| last.time);
        let latest = latest.filter(|latest| Some(latest.time) > last);
        Self { samples: series.samples.clone(), retained_since: series.retained_since(), latest }
    }
}

/// Where the rows of a query go. Each is a time, and a value for each aggregator.
struct Rows<'a> {
    emit: &'a mut dyn FnMut(Timestamp, &[f64]),
    wanted: usize,
    /// What is left of [`MOST_EMPTY_BUCKETS`].
    allowance: &'a mut usize,
}

impl Rows<'_> {
    fn push(&mut self, time: Timestamp, values: &[f64]) {
        if self.wanted > 0 {
            (self.emit)(time, values);
            self.wanted -= 1;
        }
    }
}

impl Query {
    /// Returns the number of rows. `allowance` is what is left of [`MOST_EMPTY_BUCKETS`].
    pub fn run(
        &self,
        excerpt: &Excerpt,
        allowance: &mut usize,
        emit: &mut dyn FnMut(Timestamp, &[f64]),
    ) -> Result<usize, TooManyEmptyBuckets> {
        let retained = Retained { samples: &excerpt.samples, since: excerpt.retained_since };
        let (mut from, mut to) = self.period.clone().into_inner();
        if let Some(times) = &self.times {
            (from, to) = (from.max(times[0]), to.min(times[times.len() - 1]));
        }
        let latest = excerpt.latest.filter(|latest| (from..=to).contains(&latest.time));
        let (before, after) = self.direction.order(None, latest);
        let samples =
            before.into_iter().chain(retained.walk(from..=to, self.direction)).chain(after);
        let samples = samples.filter(|sample| self.admits(sample));

        let mut rows = Rows { emit, wanted: self.most_rows, allowance };
        match &self.aggregation {
            Some(aggregation) => buckets::report(self, aggregation, retained, samples, &mut rows)?,
            None => samples.take(self.most_rows).for_each(|it| rows.push(it.time, &[it.value])),
        }
        Ok(self.most_rows - rows.wanted)
    }

    fn admits(&self, sample: &Sample) -> bool {
        self.times.as_ref().is_none_or(|times| times.binary_search(&sample.time).is_ok())
            && self.values.as_ref().is_none_or(|values| values.contains(&sample.value))
    }

    /// Runs on several series, and makes one sample of their rows for each time. There must be no
    /// more than one aggregator.
    pub fn reduce<'a>(
        &self,
        excerpts: impl Iterator<Item = &'a Excerpt>,
        reducer: Aggregator,
        allowance: &mut usize,
    ) -> Result<Vec<Sample>, TooManyEmptyBuckets> {
        // Redis reads each series forward, which decides what `first` and `last` mean.
        let most_rows = self.direction.order(self.most_rows, usize::MAX).0;
        let forward = Self { direction: Direction::Forward, most_rows, ..self.clone() };
        let mut samples = Vec::new();
        for excerpt in excerpts {
            let start = samples.len();
            let mut keep = |time, values: &[f64]| samples.push(Sample { time, value: values[0] });
            let rows = forward.run(excerpt, allowance, &mut keep)?;
            samples.drain(start..start + rows.saturating_sub(self.most_rows));
        }
        samples.sort_by_key(|sample| sample.time);

        let reduced = samples.chunk_by(|one, other| one.time == other.time).map(|same_time| {
            let mut accumulator = Accumulator::new(reducer);
            same_time.iter().for_each(|&sample| accumulator.add(sample));
            let if_empty = if reducer.counts() { 0.0 } else { f64::NAN };
            Sample { time: same_time[0].time, value: accumulator.finish(None).unwrap_or(if_empty) }
        });
        Ok(match self.direction {
            Direction::Forward => reduced.take(self.most_rows).collect(),
            Direction::Backward => reduced.rev().take(self.most_rows).collect(),
        })
    }
}
