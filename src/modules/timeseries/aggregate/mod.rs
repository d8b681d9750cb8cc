//! Summing up the samples of a bucket of time.
//!
//! The arithmetic is in Redis's order, so that results agree to the last digit.

mod weighted;

pub use weighted::{Weighted, interpolate};

use super::Named;
use super::samples::{Period, Sample, Timestamp};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aggregator {
    Min,
    Max,
    Sum,
    Avg,
    Count,
    First,
    Last,
    Range,
    StdP,
    StdS,
    VarP,
    VarS,
    Twa,
    CountNan,
    CountAll,
}

impl Named for Aggregator {
    const ALL: &[(Self, &str)] = &[
        (Self::Min, "min"),
        (Self::Max, "max"),
        (Self::Sum, "sum"),
        (Self::Avg, "avg"),
        (Self::Count, "count"),
        (Self::First, "first"),
        (Self::Last, "last"),
        (Self::Range, "range"),
        (Self::StdP, "std.p"),
        (Self::StdS, "std.s"),
        (Self::VarP, "var.p"),
        (Self::VarS, "var.s"),
        (Self::Twa, "twa"),
        (Self::CountNan, "countnan"),
        (Self::CountAll, "countall"),
    ];
}

impl Aggregator {
    pub fn counts(self) -> bool {
        matches!(self, Self::Count | Self::CountNan | Self::CountAll)
    }

    fn takes(self, value: f64) -> bool {
        self == Self::CountAll || value.is_nan() == (self == Self::CountNan)
    }
}

/// Divides time into buckets.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    /// Above zero.
    pub duration: i64,
    /// A time at which a bucket begins. It is not negative.
    pub alignment: Timestamp,
}

impl Grid {
    pub fn bucket_of(self, time: Timestamp) -> Bucket {
        let start = time - (time - self.alignment).rem_euclid(self.duration);
        Bucket { start, duration: self.duration }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Bucket {
    /// The first bucket may begin before time does.
    pub start: i64,
    pub duration: i64,
}

impl Bucket {
    /// The time under which it is stored.
    pub fn time(self) -> Timestamp {
        self.start.max(0)
    }

    /// Where the next begins.
    pub fn end(self) -> Timestamp {
        self.start.saturating_add(self.duration)
    }

    pub fn period(self) -> Period {
        self.time()..=self.start.saturating_add(self.duration - 1)
    }
}

/// An aggregator at work on one bucket.
#[derive(Clone)]
pub struct Accumulator {
    pub aggregator: Aggregator,
    /// Whether it has been given any that it takes.
    pub has_samples: bool,
    pub state: State,
}

#[derive(Clone)]
pub enum State {
    /// A sum or a count.
    Total(f64),
    First(f64),
    Last(f64),
    Extremes {
        min: f64,
        max: f64,
    },
    /// Once the sum would overflow, `total` is the mean instead.
    Mean {
        total: f64,
        count: f64,
        has_overflowed: bool,
    },
    Moments {
        sum: f64,
        squares: f64,
        count: u64,
    },
    Weighted(Weighted),
}

impl Accumulator {
    pub fn new(aggregator: Aggregator) -> Self {
        use Aggregator::*;
        let state = match aggregator {
            Sum | Count | CountNan | CountAll => State::Total(0.0),
            First => State::First(0.0),
            Last => State::Last(f64::NAN),
            Min | Max | Range => State::Extremes { min: f64::MAX, max: f64::MIN },
            Avg => State::Mean { total: 0.0, count: 0.0, has_overflowed: false },
            StdP | StdS | VarP | VarS => State::Moments { sum: 0.0, squares: 0.0, count: 0 },
            Twa => State::Weighted(Weighted::default()),
        };
        Self { aggregator, has_samples: false, state }
    }

    /// Begins a bucket. Only a time-weighted average heeds its edges, which come in the order of
    /// the samples, and the number before it.
    pub fn restart(&mut self, edges: (Timestamp, Timestamp), previous: Option<Sample>) {
        match &mut self.state {
            State::Weighted(weighted) => *weighted = Weighted::new(edges, previous),
            // The last value holds through an empty bucket.
            State::Last(_) => {}
            state => *state = Self::new(self.aggregator).state,
        }
        self.has_samples = false;
    }

    #[inline]
    pub fn add(&mut self, sample: Sample) {
        let value = sample.value;
        if !self.aggregator.takes(value) {
            return;
        }
        match &mut self.state {
            State::Total(total) => *total += if self.aggregator.counts() { 1.0 } else { value },
            State::First(_) if self.has_samples => {}
            State::First(kept) | State::Last(kept) => *kept = value,
            State::Extremes { min, max } => {
                *min = if value < *min { value } else { *min };
                *max = if value > *max { value } else { *max };
            }
            State::Mean { total, count, has_overflowed } => {
                if !*has_overflowed && value.is_finite() && (*total + value).is_infinite() {
                    (*total, *has_overflowed) = (*total / *count, total.is_finite());
                }
                *count += 1.0;
                *total += if *has_overflowed { value / *count - *total / *count } else { value };
            }
            State::Moments { sum, squares, count } => {
                (*sum, *squares) = (*sum + value, *squares + value * value);
                *count = count.saturating_add(1);
            }
            State::Weighted(weighted) => weighted.add(sample),
        }
        self.has_samples = true;
    }

    /// Ends the bucket, given the sample after it, and returns its value if it has samples.
    pub fn finish(&self, next: Option<Sample>) -> Option<f64> {
        use Aggregator::*;
        self.has_samples.then(|| match self.state {
            State::Total(value) | State::First(value) | State::Last(value) => value,
            State::Extremes { min, .. } if self.aggregator == Min => min,
            State::Extremes { max, .. } if self.aggregator == Max => max,
            State::Extremes { min, max } => max - min,
            State::Mean { total, has_overflowed: true, .. } => total,
            State::Mean { total, count, .. } => total / count,
            State::Moments { sum, squares, count } => {
                let (count, mean) = (count as f64, sum / count as f64);
                let variance = (squares - 2.0 * sum * sum / count + mean * mean * count) / count;
                let variance = match self.aggregator {
                    StdP | VarP => variance,
                    _ if count == 1.0 => 0.0,
                    _ => variance * count / (count - 1.0),
                };
                if matches!(self.aggregator, StdP | StdS) { variance.sqrt() } else { variance }
            }
            State::Weighted(weighted) => weighted.average(next.filter(|it| !it.value.is_nan())),
        })
    }

    pub fn value_if_empty(&self) -> f64 {
        match self.state {
            State::Total(_) => 0.0,
            State::Last(value) => value,
            _ => f64::NAN,
        }
    }

    /// What the next bucket is to [begin after](Self::restart).
    pub fn last_weighed(&self) -> Option<Sample> {
        match self.state {
            State::Weighted(weighted) if self.has_samples => Some(weighted.last),
            _ => None,
        }
    }
}
