//! The time-weighted average: the area under the lines that join the samples, over its width.
//!
//! The area reaches an edge of the bucket only if there is a sample beyond that edge. Samples may
//! come in either direction of time.

use crate::modules::timeseries::samples::{Sample, Timestamp};

#[derive(Clone, Copy, Default)]
pub struct Weighted {
    pub edges: (Timestamp, Timestamp),
    /// Whether `last` began as a sample from before the bucket.
    pub has_previous: bool,
    pub last: Sample,
    pub count: u64,
    pub area: f64,
    /// Where the area begins.
    pub start: Timestamp,
}

impl Weighted {
    pub fn new(edges: (Timestamp, Timestamp), previous: Option<Sample>) -> Self {
        let (has_previous, last) = (previous.is_some(), previous.unwrap_or_default());
        Self { edges, has_previous, last, ..Self::default() }
    }

    pub fn add(&mut self, sample: Sample) {
        if self.count > 0 {
            self.area += area_between(self.last, sample);
        } else if self.has_previous {
            self.start = self.edges.0;
            self.area += area_between(interpolate(self.last, sample, self.start), sample);
        } else {
            self.start = sample.time;
        }
        (self.last, self.count) = (sample, self.count.saturating_add(1));
    }

    pub fn average(mut self, next: Option<Sample>) -> f64 {
        let mut end = self.last.time;
        if let Some(next) = next {
            end = self.edges.1;
            self.area += area_between(self.last, interpolate(self.last, next, end));
        }
        if end == self.start {
            self.last.value
        } else {
            self.area / end.abs_diff(self.start) as f64
        }
    }
}

/// The point at a time on the line through two samples.
pub fn interpolate(one: Sample, other: Sample, time: Timestamp) -> Sample {
    let (earlier, later) = if one.time < other.time { (one, other) } else { (other, one) };
    let since_earlier = |time: Timestamp| time.wrapping_sub(earlier.time) as f64;
    let rise = since_earlier(time) * (later.value - earlier.value) / since_earlier(later.time);
    Sample { time, value: earlier.value + rise }
}

fn area_between(one: Sample, other: Sample) -> f64 {
    (one.value + other.value) * one.time.abs_diff(other.time) as f64 / 2.0
}
