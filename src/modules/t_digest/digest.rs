//! The merging t-digest of Dunning and Ertl, "Computing Extremely Accurate Quantiles Using
//! t-Digests" (2019), with RedisBloom's scale and sizes.
//!
//! Values wait in a buffer until that is full, and are then merged into centroids, which are the
//! smaller the nearer they are to either end. Only a write merges. A read works on a merged copy, and
//! a file gets the values as they are, so neither changes what a replica would answer.

use std::f64::consts::PI;

/// A digest takes up to 96 bytes for each unit.
const MOST_COMPRESSION: u32 = 1_000_000;
/// A file has weights as doubles, which count exactly this far.
const MOST_WEIGHT: u64 = 1 << 53;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Centroid {
    /// It is finite.
    pub mean: f64,
    /// It is not zero.
    pub weight: u64,
}

/// The digest would pass [`MOST_WEIGHT`].
#[derive(Debug)]
pub struct Overflow;

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub centroids: usize,
    pub weight: u64,
}

#[derive(Clone)]
pub struct Digest {
    compression: u32,
    /// Those of the last merge, and then the newer ones.
    pub centroids: Vec<Centroid>,
    weight: u64,
    pub min: f64,
    pub max: f64,
    /// As of the last merge. Like `merges`, it is only reported.
    pub merged: Tally,
    pub merges: u64,
}

impl Digest {
    /// `None` if it would be too large.
    pub fn new(compression: u64) -> Option<Self> {
        let compression =
            compression.try_into().ok().filter(|it| (1..=MOST_COMPRESSION).contains(it))?;
        let (min, max, merged) = (f64::MAX, f64::MIN, Tally::default());
        Some(Self { compression, centroids: Vec::new(), weight: 0, min, max, merged, merges: 0 })
    }

    pub fn reset(&mut self) {
        *self = Self::new(self.compression.into()).expect("it was made so");
    }

    pub fn compression(&self) -> u32 {
        self.compression
    }

    /// In centroids. The last place is never used.
    pub fn capacity(&self) -> usize {
        6 * self.compression as usize + 10
    }

    pub fn tally(&self) -> Tally {
        Tally { centroids: self.centroids.len(), weight: self.weight }
    }

    pub fn check_room(&self, weight: u64) -> Result<(), Overflow> {
        if weight <= MOST_WEIGHT - self.weight { Ok(()) } else { Err(Overflow) }
    }

    /// There must be [room](Self::check_room).
    #[inline]
    pub fn add(&mut self, centroid: Centroid) {
        if self.centroids.len() >= self.capacity() - 1 {
            self.merge();
        }
        if self.centroids.len() == self.centroids.capacity() {
            let len = self.centroids.len();
            self.centroids.reserve_exact(len.max(4).min(self.capacity() - len));
        }
        self.centroids.push(centroid);
        self.weight += centroid.weight;
        self.min = if centroid.mean < self.min { centroid.mean } else { self.min };
        self.max = if centroid.mean > self.max { centroid.mean } else { self.max };
    }

    pub fn absorb(&mut self, other: &Self) -> Result<(), Overflow> {
        self.check_room(other.weight)?;
        if self.centroids.len() > self.merged.centroids {
            self.merge();
        }
        other.merged_centroids().into_iter().for_each(|centroid| self.add(centroid));
        Ok(())
    }

    fn merge(&mut self) {
        merge(&mut self.centroids, self.compression, self.weight);
        (self.merged, self.merges) = (self.tally(), self.merges.wrapping_add(1));
    }

    /// In order of their means. Merging what was merged changes nothing.
    pub fn merged_centroids(&self) -> Vec<Centroid> {
        let mut centroids = self.centroids.clone();
        merge(&mut centroids, self.compression, self.weight);
        centroids
    }
}

/// Equal means keep their order, so it makes no difference whether the older ones were sorted before.
pub fn sort(centroids: &mut [Centroid]) {
    centroids.sort_by(|one, other| one.mean.total_cmp(&other.mean));
}

fn merge(centroids: &mut Vec<Centroid>, compression: u32, total: u64) {
    sort(centroids);
    let total = total as f64;
    let scale = f64::from(compression) / (2.0 * PI * total * total.ln());
    let room_at = |weight: u64| weight as f64 / total * (1.0 - weight as f64 / total);
    let mut before = 0;
    centroids.dedup_by(|next, last| {
        let weight = last.weight + next.weight;
        let fits = weight as f64 * scale <= room_at(before).min(room_at(before + weight));
        if fits {
            let mean = last.mean + (next.mean - last.mean) * next.weight as f64 / weight as f64;
            // Means near the largest double can overflow on the way.
            *last = Centroid {
                mean: if mean.is_finite() { mean } else { last.mean.midpoint(next.mean) },
                weight,
            };
        } else {
            before += last.weight;
        }
        fits
    });
}
