//! The figures that only regular sampling can tell: rates, and the peak of memory.

use std::collections::VecDeque;
use std::time::Instant;

use crate::keyspace::Keyspace;
use crate::stats::{SAMPLES_PER_SECOND, Stat};

/// A rate is the average over this many samples.
const KEPT: usize = SAMPLES_PER_SECOND as usize + 1;

#[derive(Default)]
pub struct Samples {
    peak_memory: usize,
    /// When, and the totals of commands, bytes read and bytes written then.
    totals: VecDeque<(Instant, [i64; 3])>,
}

impl Samples {
    pub fn take(&mut self, keyspace: &Keyspace) {
        let stats = &keyspace.stats;
        let totals =
            [stats.total_calls(), stats.total(Stat::BytesRead), stats.total(Stat::BytesWritten)];
        self.peak_memory(keyspace);
        if self.totals.len() == KEPT {
            self.totals.pop_front();
        }
        self.totals.push_back((Instant::now(), totals));
    }

    /// The most memory that has been seen in use, the present included.
    pub fn peak_memory(&mut self, keyspace: &Keyspace) -> usize {
        self.peak_memory = self.peak_memory.max(keyspace.used_memory());
        self.peak_memory
    }

    /// Commands, bytes read and bytes written, per second.
    pub fn rates(&self) -> [f64; 3] {
        match (self.totals.front(), self.totals.back()) {
            (Some((start, first)), Some((end, last))) if start < end => {
                std::array::from_fn(|index| {
                    (last[index] - first[index]).max(0) as f64 / (*end - *start).as_secs_f64()
                })
            }
            _ => [0.0; 3],
        }
    }
}
