//! A query's rows by bucket.
//!
//! Samples are summed up in the order of the query, so backward `first` is the latest of its bucket.
//! EMPTY reports the buckets between the first sample and the last. With `twa` it reports all that
//! the period has between two numbers of the series, and only those.

use super::neighbours::{Around, Neighbours};
use super::{Aggregation, Query, Rows, TooManyEmptyBuckets};
use crate::modules::timeseries::aggregate::{Accumulator, Aggregator, Bucket, interpolate};
use crate::modules::timeseries::samples::{Retained, Sample, Timestamp};

struct Reporter<'a, 'r> {
    query: &'a Query,
    aggregation: &'a Aggregation,
    accumulators: Vec<Accumulator>,
    /// Only `twa` needs them.
    neighbours: Option<Neighbours<'a>>,
    values: Vec<f64>,
    rows: &'a mut Rows<'r>,
}

pub fn report(
    query: &Query,
    aggregation: &Aggregation,
    series: Retained,
    samples: impl Iterator<Item = Sample>,
    rows: &mut Rows,
) -> Result<(), TooManyEmptyBuckets> {
    let (direction, grid, mut samples) = (query.direction, aggregation.grid, samples.peekable());
    let weighs = aggregation.aggregators.contains(&Aggregator::Twa);
    let beyond = |time, direction| weighs.then(|| series.numbers_beyond(time, direction).next())?;
    let mut reporter = Reporter {
        query,
        aggregation,
        accumulators: aggregation.aggregators.iter().copied().map(Accumulator::new).collect(),
        neighbours: weighs.then(|| Neighbours::new(series, direction)),
        values: Vec::new(),
        rows,
    };

    // The starts of buckets, in a type that reaches one past either end.
    let start_of = |time: &Timestamp| i128::from(grid.bucket_of(*time).start);
    let (first, last) =
        direction.order(start_of(query.period.start()), start_of(query.period.end()));
    let mut unreported = weighs.then_some(first);
    let mut previous = samples.peek().and_then(|first| beyond(first.time, direction.opposite()));
    while reporter.rows.wanted > 0
        && let Some(bucket) = samples.peek().map(|sample| grid.bucket_of(sample.time))
    {
        if let Some(from) = unreported.replace(i128::from(bucket.start) + reporter.step()) {
            reporter.report_gap(from, bucket.start.into())?;
        }
        let ((from, to), period) = (reporter.edges(bucket), bucket.period());
        let (accumulators, edges) = (&mut reporter.accumulators, direction.order(from, to));
        accumulators.iter_mut().for_each(|it| it.restart(edges, previous));
        while let Some(sample) = samples.next_if(|sample| period.contains(&sample.time)) {
            accumulators.iter_mut().for_each(|it| it.add(sample));
        }
        previous = accumulators.iter().find_map(Accumulator::last_weighed);
        let next = samples.peek().copied().or_else(|| beyond(previous?.time, direction));
        reporter.report_bucket(bucket, next);
    }
    match unreported.filter(|_| weighs) {
        Some(from) => reporter.report_gap(from, last + reporter.step()),
        None => Ok(()),
    }
}

impl Reporter<'_, '_> {
    /// From one bucket's start to the next.
    fn step(&self) -> i128 {
        let duration = i128::from(self.aggregation.grid.duration);
        self.query.direction.order(duration, -duration).0
    }

    /// Of the part of a bucket that lies in the period.
    fn edges(&self, bucket: Bucket) -> (Timestamp, Timestamp) {
        (bucket.start.max(*self.query.period.start()), bucket.end().min(*self.query.period.end()))
    }

    fn report_bucket(&mut self, bucket: Bucket, next: Option<Sample>) {
        if !self.aggregation.reports_empty && !self.accumulators.iter().any(|it| it.has_samples) {
            return;
        }
        let (edges, direction) = (self.edges(bucket), self.query.direction);
        let has_numbers = self.accumulators.iter().any(|it| it.last_weighed().is_some());
        let estimate = self.neighbours.as_mut().filter(|_| !has_numbers).map(|neighbours| {
            let (entry, exit) = direction.order(edges.0, edges.1);
            let (start, end) = direction.order(neighbours.around(entry), neighbours.around(exit));
            estimate(Around { before: start.before, after: end.after }, edges)
        });
        self.push(bucket, estimate, |accumulator| accumulator.finish(next));
    }

    /// Reports the buckets from one start up to another, which have no samples.
    fn report_gap(&mut self, from: i128, to: i128) -> Result<(), TooManyEmptyBuckets> {
        if !self.aggregation.reports_empty {
            return Ok(());
        }
        let (step, duration) = (self.step(), self.aggregation.grid.duration);
        let count = ((to - from) / step).clamp(0, self.rows.wanted as i128) as usize;
        let bucket =
            |index: usize| Bucket { start: (from + index as i128 * step) as i64, duration };
        let start = self.edges(bucket(0)).0;
        let around = self.neighbours.as_mut().filter(|_| count > 0).map(|it| it.around(start));
        if around.is_some_and(|it| it.before[0].is_none() || it.after[0].is_none()) {
            return Ok(());
        }
        *self.rows.allowance = self.rows.allowance.checked_sub(count).ok_or(TooManyEmptyBuckets)?;
        for bucket in (0..count).map(bucket) {
            self.push(bucket, around.map(|around| estimate(around, self.edges(bucket))), |_| None);
        }
        Ok(())
    }

    /// `estimate` stands in for a time-weighted average that has no samples.
    fn push(
        &mut self,
        bucket: Bucket,
        estimate: Option<f64>,
        value: impl Fn(&Accumulator) -> Option<f64>,
    ) {
        self.values.clear();
        self.values.extend(self.accumulators.iter().map(|it| {
            let estimate = estimate.filter(|_| it.aggregator == Aggregator::Twa);
            value(it).or(estimate).unwrap_or(it.value_if_empty())
        }));
        self.rows.push(bucket.time().saturating_add(self.aggregation.offset), &self.values);
    }
}

/// The time-weighted average between two edges that have no number between them. The first and the
/// last number of a series each hold for half the interval to their neighbour.
fn estimate(around: Around, (from, to): (Timestamp, Timestamp)) -> f64 {
    let holds = |near: Sample, far: Sample, edge: Timestamp| {
        near.time.abs_diff(edge) < near.time.abs_diff(far.time) / 2
    };
    match (around.before, around.after) {
        ([Some(before), _], [Some(after), _]) => {
            (interpolate(before, after, from).value + interpolate(before, after, to).value) / 2.0
        }
        ([Some(near), Some(far)], _) if holds(near, far, from) => near.value,
        (_, [Some(near), Some(far)]) if holds(near, far, to) => near.value,
        _ => f64::NAN,
    }
}
