//! The sketch of Gong and others, "HeavyKeeper" (2018), with RedisBloom's hashes.
//!
//! An item has one bucket in each row. A bucket counts the item that holds it. Any other wears that
//! count down by one with a chance of decayᶜᵒᵘⁿᵗ, and takes the bucket at zero.
//!
//! The chance is a hash of the item and of the number of additions so far, which is stored. So a
//! replica, or a server that has loaded the sketch, draws the same.

use super::leaders::{Leader, Leaders};
use crate::collections::try_zeroed;

const MOST_BYTES: usize = 1 << 30;
/// Every addition may look at each row, and at each leader.
const MOST_ROWS: u32 = 1024;
const MOST_LEADERS: u32 = 1_000_000;

/// A fingerprint and a count, in little-endian order as in a file.
type Bucket = [[u8; 4]; 2];

#[derive(Clone, Copy)]
pub struct Shape {
    pub k: u32,
    pub width: u32,
    pub depth: u32,
    pub decay: f64,
}

impl Shape {
    pub fn is_decay(decay: f64) -> bool {
        0.0 < decay && decay <= 1.0
    }

    /// `None` if there is no such sketch, or it would be too large.
    pub fn bucket_bytes(self) -> Option<usize> {
        let bytes = (self.width as usize * self.depth as usize).checked_mul(size_of::<Bucket>())?;
        let is_sound = (1..=MOST_LEADERS).contains(&self.k) && Self::is_decay(self.decay);
        (is_sound && self.depth <= MOST_ROWS && (1..=MOST_BYTES).contains(&bytes)).then_some(bytes)
    }

    fn places(self, item: &[u8]) -> impl Iterator<Item = usize> {
        let Self { width, depth, .. } = self;
        (0..depth).map(move |row| (row * width + murmur2::murmur2(item, row) % width) as usize)
    }
}

pub struct TopK {
    shape: Shape,
    decay: Decay,
    /// Row after row.
    pub buckets: Box<[u8]>,
    pub leaders: Leaders,
    /// It wraps.
    pub additions: u32,
}

impl TopK {
    /// `None` if it would be too large.
    pub fn new(shape: Shape) -> Option<Self> {
        let buckets = try_zeroed(shape.bucket_bytes()?)?;
        Some(Self::from_parts(shape, buckets, vec![Leader::default(); shape.k as usize], 0))
    }

    /// They must have the sizes that the shape gives.
    pub fn from_parts(shape: Shape, buckets: Box<[u8]>, heap: Vec<Leader>, additions: u32) -> Self {
        let (decay, leaders) = (Decay::new(shape.decay), Leaders::new(heap.into()));
        Self { shape, decay, buckets, leaders, additions }
    }

    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// Returns the item that this one expels from the leaders.
    pub fn add(&mut self, item: &[u8], amount: u32) -> Option<Box<[u8]>> {
        self.additions = self.additions.wrapping_add(1);
        let (own, mut highest) = (fingerprint(item), 0);
        let mut dice = Dice(u64::from(self.additions) << 32 | u64::from(own));
        let buckets: &mut [Bucket] = self.buckets.as_chunks_mut().0.as_chunks_mut().0;
        for place in self.shape.places(item) {
            let [holder, count] = buckets[place].map(u32::from_le_bytes);
            let outcome = if count == 0 || holder == own {
                Contest::Taken(count.saturating_add(amount))
            } else {
                self.decay.contest(count, amount, &mut dice)
            };
            let bucket = match outcome {
                Contest::Held(count) => [holder, count],
                Contest::Taken(count) => {
                    highest = highest.max(count);
                    [own, count]
                }
            };
            buckets[place] = bucket.map(u32::to_le_bytes);
        }
        self.leaders.update(item, own, highest)
    }

    pub fn is_leader(&self, item: &[u8]) -> bool {
        self.leaders.position(item, fingerprint(item)).is_some()
    }

    /// It may be too low. For a leader, buckets below the lowest of the leaders do not count.
    pub fn count(&self, item: &[u8]) -> u32 {
        let least = if self.is_leader(item) { self.leaders.lowest_count() } else { 0 };
        let (own, buckets): (_, &[Bucket]) =
            (fingerprint(item), self.buckets.as_chunks().0.as_chunks().0);
        let buckets = self.shape.places(item).map(|place| buckets[place].map(u32::from_le_bytes));
        buckets
            .filter(|&[holder, count]| holder == own && count >= least)
            .map(|[_, count]| count)
            .fold(0, u32::max)
    }
}

fn fingerprint(item: &[u8]) -> u32 {
    murmur2::murmur2(item, 1919)
}

/// What becomes of a bucket, with its new count.
enum Contest {
    Held(u32),
    Taken(u32),
}

struct Decay {
    base: f64,
    /// From this count on, the chance is too small ever to come up.
    firm_count: u32,
    /// So many counts in a row have the same chance to within 1%.
    stride: u32,
}

impl Decay {
    fn new(base: f64) -> Self {
        let firm_count = (64.0 / base.log2().abs()).ceil() as u32;
        Self { base, firm_count, stride: ((0.01 / (1.0 - base)) as u32).max(1) }
    }

    /// Lets a challenger try so many times. One try is one draw. Of many, each step down is given
    /// the number that it takes on average, so the time does not grow with them.
    #[inline]
    fn contest(&self, mut count: u32, mut tries: u32, dice: &mut Dice) -> Contest {
        while tries > 0 && count < self.firm_count {
            let chance = self.base.powi(count.try_into().unwrap_or(i32::MAX));
            let (steps, expected) = (self.stride.min(count), f64::from(tries) * chance);
            if expected < f64::from(steps) {
                (count, tries) = (count - steps.min((expected + dice.roll()) as u32), 0);
            } else {
                (count, tries) =
                    (count - steps, tries.saturating_sub((f64::from(steps) / chance) as u32));
            }
            if count == 0 {
                return Contest::Taken(tries + 1);
            }
        }
        Contest::Held(count)
    }
}

/// A chain of hashes. Their output is fixed for good, so all releases draw the same.
struct Dice(u64);

impl Dice {
    /// From 0 up to 1.
    fn roll(&mut self) -> f64 {
        self.0 = xxhash_rust::xxh3::xxh3_64(&self.0.to_le_bytes());
        (self.0 >> 11) as f64 / (1u64 << 53) as f64
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;
    use crate::values::ModuleValue;
    use crate::values::testing::{damaged, read, written};

    #[test]
    fn frequent_items_come_to_lead_even_if_they_begin_late() {
        let mut sketch = TopK::new(Shape { k: 3, width: 30, depth: 4, decay: 0.9 }).unwrap();
        let mut rng = fastrand::Rng::with_seed(1);
        for round in 0..4000 {
            sketch.add(&rng.u32(..300).to_le_bytes(), 1);
            if round > 2000 {
                sketch.add(&[b"aaabbc"[round % 6]], 1);
            }
        }
        let ranking = sketch.leaders.ranking();
        assert_eq!(Vec::from_iter(ranking.iter().map(|it| it.0)), [b"a", b"b", b"c"]);
        assert!((900..=1000).contains(&ranking[0].1));
    }

    #[test]
    fn many_tries_at_once_do_about_what_they_would_one_by_one() {
        const RUNS: u32 = 100;
        for (base, count) in [(0.9, 40), (0.9999, 3000), (1.0, 3000)] {
            let (decay, mut dice, mut total) = (Decay::new(base), Dice(1), 0);
            for _ in 0..RUNS {
                let mut left = count;
                while let Contest::Held(count) = decay.contest(left, 1, &mut dice) {
                    (left, total) = (count, total + 1);
                }
            }
            let Contest::Taken(won) = decay.contest(count, 10_000, &mut dice) else { panic!() };
            let (at_once, one_by_one) = (10_000 - won, total / RUNS);
            assert!(at_once.abs_diff(one_by_one) < 50, "{at_once} and {one_by_one}");
        }
    }

    /// Of one length but for the empty one, since MurmurHash2 confuses short items that differ in it.
    fn items() -> impl Strategy<Value = Vec<u8>> {
        prop_oneof![1 => Just(Vec::new()), 9 => vec(0..2u8, 4)]
    }

    proptest! {
        #![proptest_config(seeded(100))]

        #[test]
        fn counts_are_never_high_and_a_loaded_sketch_goes_on_as_the_saved_one(
            additions in vec((items(), 0..9u32), 0..100),
            seed: u64,
        ) {
            let mut sketch = TopK::new(Shape { k: 4, width: 3, depth: 2, decay: 0.9 }).unwrap();
            let mut counts = std::collections::HashMap::new();
            for (item, amount) in &additions {
                let mut loaded: TopK = read(sketch.module_type(), &written(&sketch)).unwrap();
                prop_assert_eq!(loaded.add(item, *amount), sketch.add(item, *amount));
                prop_assert_eq!(written(&loaded), written(&sketch));
                *counts.entry(item).or_default() += amount;
                prop_assert!(sketch.count(item) <= counts[item]);
            }
            for mut forged in damaged::<TopK>(sketch.module_type(), &written(&sketch), seed) {
                forged.add(b"item", 100_000);
                prop_assert!(read::<TopK>(sketch.module_type(), &written(&forged)).is_ok());
            }
        }
    }
}
