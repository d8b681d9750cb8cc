//! The numbers on either side of a time, which is how `twa` values a bucket that has none.
//!
//! It follows the query through the series, since seeking each time would decode a chunk for every
//! bucket.

use crate::modules::timeseries::samples::{Direction, Retained, Sample, Timestamp};

/// The nearest first. A sample at the very time is after it.
#[derive(Clone, Copy)]
pub struct Around {
    pub before: [Option<Sample>; 2],
    pub after: [Option<Sample>; 2],
}

pub struct Neighbours<'a> {
    series: Retained<'a>,
    direction: Direction,
    behind: [Option<Sample>; 2],
    ahead: [Option<Sample>; 2],
    /// Those further ahead, once a time has been asked for.
    rest: Option<Box<dyn Iterator<Item = Sample> + 'a>>,
}

impl<'a> Neighbours<'a> {
    pub fn new(series: Retained<'a>, direction: Direction) -> Self {
        Self { series, direction, behind: [None; 2], ahead: [None; 2], rest: None }
    }

    /// The times must come in the direction of the query.
    pub fn around(&mut self, time: Timestamp) -> Around {
        let rest = self.rest.get_or_insert_with(|| {
            let before = self.series.numbers_beyond(time, Direction::Backward);
            let after = self.series.numbers_beyond(time - 1, Direction::Forward);
            let (mut behind, mut ahead) = self.direction.order(before, after);
            self.behind = [behind.next(), behind.next()];
            self.ahead = [ahead.next(), ahead.next()];
            Box::new(ahead)
        });
        let is_forward = self.direction == Direction::Forward;
        while self.ahead[0].is_some_and(|sample| (sample.time < time) == is_forward) {
            self.behind = [self.ahead[0], self.behind[0]];
            self.ahead = [self.ahead[1], rest.next()];
        }
        let (before, after) = self.direction.order(self.behind, self.ahead);
        Around { before, after }
    }
}
