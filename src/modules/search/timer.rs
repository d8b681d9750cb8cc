//! The time that a query has.

use std::cell::Cell;
use std::time::{Duration, Instant};

use crate::resp::{Error, Result};

pub const TIMED_OUT: Error = Error::new("Timeout limit was reached");

pub struct Timer {
    deadline: Option<Instant>,
    steps_unchecked: Cell<usize>,
}

impl Timer {
    /// Zero is no limit.
    pub fn start(millis: u64) -> Self {
        let deadline = Instant::now().checked_add(Duration::from_millis(millis));
        Self { deadline: deadline.filter(|_| millis > 0), steps_unchecked: Cell::new(0) }
    }

    /// Counts steps of some nanoseconds each, and now and then looks at the clock.
    #[inline]
    pub fn spend(&self, steps: usize) -> Result {
        const BETWEEN_CHECKS: usize = 4096;
        self.steps_unchecked.update(|earlier| earlier + steps);
        if self.steps_unchecked.get() < BETWEEN_CHECKS {
            return Ok(());
        }
        self.steps_unchecked.set(0);
        if self.deadline.is_some_and(|it| Instant::now() > it) { Err(TIMED_OUT) } else { Ok(()) }
    }
}
