//! How long a command's calls have taken: a count for each range of durations. A range is a
//! sixteenth of a power of two, so a percentile is right to within about 6%.

use std::collections::BTreeMap;

const STEPS_PER_DOUBLING: u32 = 16;
/// Enough for 2^40 ns, which is 18 minutes.
pub const BUCKETS: usize = 38 * STEPS_PER_DOUBLING as usize;

#[inline]
pub fn bucket_of(nanos: u64) -> usize {
    let shift = (nanos | u64::from(STEPS_PER_DOUBLING)).ilog2() - STEPS_PER_DOUBLING.ilog2();
    ((shift * STEPS_PER_DOUBLING) as usize + (nanos >> shift) as usize).min(BUCKETS - 1)
}

/// The longest duration in a bucket.
fn nanos_of(bucket: usize) -> u64 {
    let shift = (bucket / STEPS_PER_DOUBLING as usize).saturating_sub(1);
    (((bucket - shift * STEPS_PER_DOUBLING as usize + 1) as u64) << shift) - 1
}

pub struct Histogram(pub(super) Vec<i64>);

impl Histogram {
    pub fn calls(&self) -> i64 {
        self.0.iter().sum()
    }

    pub fn percentile_nanos(&self, percentile: f64) -> u64 {
        let wanted = (self.calls() as f64 * percentile / 100.0).round().max(1.0) as i64;
        self.cumulative().find(|&(_, calls)| calls >= wanted).map_or(0, |(nanos, _)| nanos)
    }

    /// For each power of two microseconds that ends a range in use: the calls that took no longer.
    pub fn by_power_of_two_micros(&self) -> BTreeMap<u64, i64> {
        let round_up = |(nanos, calls): (u64, _)| (nanos.div_ceil(1000).next_power_of_two(), calls);
        self.cumulative().map(round_up).collect()
    }

    /// For each bucket that is in use: its longest duration, and the calls that took no longer.
    fn cumulative(&self) -> impl Iterator<Item = (u64, i64)> {
        self.0.iter().enumerate().filter(|&(_, &calls)| calls > 0).scan(
            0,
            |sum, (bucket, calls)| {
                *sum += calls;
                Some((nanos_of(bucket), *sum))
            },
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bucket_overstates_a_duration_by_a_sixteenth_at_most() {
        for nanos in (0..5000)
            .chain((12..40).flat_map(|power| [(1 << power) - 1, 1 << power, 3 << (power - 1)]))
        {
            assert!((nanos..=nanos + nanos / 16).contains(&nanos_of(bucket_of(nanos))), "{nanos}");
        }
    }
}
