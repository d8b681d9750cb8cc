//! A compaction rule, which keeps one sample in a target series for each bucket of its source.
//!
//! The newest bucket is open: it is only in the rule, until a sample comes for a later one. A rule
//! touches no other key itself. It says what is to be done there.

use super::aggregate::{Accumulator, Aggregator, Bucket, Grid};
use super::samples::{Direction, Period, Retained, Sample, Timestamp};

pub type Key = Box<[u8]>;

#[derive(Clone)]
pub struct Rule {
    pub target: Key,
    pub grid: Grid,
    /// The time of the open bucket. There is none until a sample is appended.
    pub open: Option<Timestamp>,
    pub accumulator: Accumulator,
}

/// What a rule wants done to its target.
pub enum Edit {
    /// The value of a bucket that has just closed.
    Add(Sample),
    /// The new value of an older bucket.
    Revise(Sample),
    Delete(Period),
    /// The open bucket has lost its samples. So the target gives up its last before this time,
    /// and the rule [reopens](Rule::reopen) that.
    GiveBack(Timestamp),
}

impl Rule {
    pub fn new(target: Key, aggregator: Aggregator, grid: Grid) -> Self {
        Self { target, grid, open: None, accumulator: Accumulator::new(aggregator) }
    }

    pub fn is_closed_by(&self, time: Timestamp) -> bool {
        self.open.is_some_and(|open| self.grid.bucket_of(time).time() > open)
    }

    /// The open bucket's value so far.
    pub fn latest(&self) -> Option<Sample> {
        let value = self.accumulator.finish(None);
        Some(Sample { time: self.open?, value: value.unwrap_or(self.accumulator.value_if_empty()) })
    }

    /// Follows a sample that is later than all others, of which the last was at `previous`.
    pub fn append(&mut self, sample: Sample, previous: Option<Timestamp>) -> Option<Edit> {
        let bucket = self.grid.bucket_of(sample.time);
        let (edges, mut closed) = ((bucket.time(), bucket.end()), None);
        match self.open {
            Some(open) if bucket.time() <= open => {}
            Some(time) => {
                closed = self.accumulator.finish(Some(sample)).map(|value| Sample { time, value });
                self.accumulator.restart(edges, self.accumulator.last_weighed());
            }
            // A change to an older sample may have filled it already.
            None if self.accumulator.has_samples && previous >= Some(bucket.time()) => {}
            None => self.accumulator.restart(edges, None),
        }
        self.open = self.open.max(Some(bucket.time()));
        self.accumulator.add(sample);
        closed.map(Edit::Add)
    }

    /// Follows a sample that was put at or before the `newest`.
    pub fn revise(&mut self, source: Retained, time: Timestamp, newest: Timestamp) -> Option<Edit> {
        let (bucket, open) = (self.grid.bucket_of(time), self.grid.bucket_of(newest));
        if time < open.time() {
            return self.recompute(source, bucket).map(Edit::Revise);
        }
        self.accumulator = self.accumulate(source, open);
        None
    }

    /// Follows the deletion of a period. `newest` is from before that.
    pub fn delete(&mut self, source: Retained, period: &Period, newest: Timestamp) -> Vec<Edit> {
        let [first, last, open] =
            [*period.start(), *period.end(), newest].map(|time| self.grid.bucket_of(time));
        let (reaches_closed, mut edits) = (*period.start() < open.time(), Vec::new());
        let reaches_open = !reaches_closed || *period.end() >= open.time();
        if reaches_closed {
            // The buckets at the two ends may have samples left. Those between have none.
            let head = self.recompute(source, first);
            let tail = if reaches_open { None } else { self.recompute(source, last) };
            let from = if head.is_some() { first.end() } else { first.time() };
            let to = if reaches_open || tail.is_some() { last.time() - 1 } else { last.time() };
            edits.extend([head, tail].into_iter().flatten().map(Edit::Revise));
            edits.push(Edit::Delete(from..=to));
        }
        if reaches_open {
            self.accumulator = self.accumulate(source, open);
            if is_empty(source, open) {
                edits.push(Edit::GiveBack(newest));
            }
        }
        edits
    }

    /// Opens again the bucket that the target has given back, or else the very first.
    pub fn reopen(&mut self, source: Retained, given_back: Option<Timestamp>) {
        let bucket = self.grid.bucket_of(given_back.unwrap_or(0));
        self.accumulator = self.accumulate(source, bucket);
        self.open = (!is_empty(source, bucket)).then_some(bucket.time());
    }

    fn recompute(&self, source: Retained, bucket: Bucket) -> Option<Sample> {
        let weighs = self.accumulator.aggregator == Aggregator::Twa;
        let next =
            weighs.then(|| source.numbers_beyond(bucket.end() - 1, Direction::Forward).next());
        let value = self.accumulate(source, bucket).finish(next.flatten())?;
        Some(Sample { time: bucket.time(), value })
    }

    fn accumulate(&self, source: Retained, bucket: Bucket) -> Accumulator {
        let mut accumulator = Accumulator::new(self.accumulator.aggregator);
        if accumulator.aggregator == Aggregator::Twa {
            let previous = source.numbers_beyond(bucket.time(), Direction::Backward).next();
            accumulator.restart((bucket.time(), bucket.end()), previous);
        }
        source.walk(bucket.period(), Direction::Forward).for_each(|it| accumulator.add(it));
        accumulator
    }
}

fn is_empty(source: Retained, bucket: Bucket) -> bool {
    source.walk(bucket.period(), Direction::Forward).next().is_none()
}
