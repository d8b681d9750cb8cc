//! What a digest says about its values.
//!
//! A centroid stands at the middle of its weight, and between two the values are taken to rise
//! evenly. But one of weight 1 is a value that is known, so its whole unit of rank is level. The
//! least and the greatest value are always such.

use super::digest::{Centroid, Digest};

pub struct Distribution {
    /// In order, and not empty.
    points: Vec<Point>,
    pub weight: f64,
    pub min: f64,
    pub max: f64,
}

#[derive(Clone, Copy)]
struct Point {
    mean: f64,
    weight: f64,
    /// Of all before it.
    before: f64,
}

impl Point {
    fn middle(self) -> f64 {
        self.before + self.weight / 2.0
    }

    /// How far the rank is level on either side of the middle.
    fn reach(self) -> f64 {
        if self.weight == 1.0 { 0.5 } else { 0.0 }
    }
}

impl Distribution {
    /// `None` if the digest is empty.
    pub fn of(digest: &Digest) -> Option<Self> {
        let mut total = 0.0;
        let points = digest.merged_centroids().into_iter().map(|Centroid { mean, weight }| {
            let before = total;
            total += weight as f64;
            Point { mean, weight: weight as f64, before }
        });
        let points = Vec::from_iter(points);
        (total > 0.0).then_some(Self { points, weight: total, min: digest.min, max: digest.max })
    }

    /// The value below which a share of them lies.
    pub fn quantile(&self, share: f64) -> f64 {
        let rank = share * self.weight;
        let next = self.points.partition_point(|point| point.middle() <= rank);
        if next == 0 {
            return self.min;
        } else if next == self.points.len() || rank > self.weight - 1.0 {
            return self.max;
        }
        let (left, right) = (self.points[next - 1], self.points[next]);
        let past_left = rank - left.middle() - left.reach();
        let short_of_right = right.middle() - rank - right.reach();
        if past_left < 0.0 {
            left.mean
        } else if short_of_right <= 0.0 {
            right.mean
        } else {
            let sum = left.mean * short_of_right + right.mean * past_left;
            (sum / (short_of_right + past_left)).min(right.mean).max(left.mean)
        }
    }

    /// The share of values that are less than one, and half of those that equal it.
    pub fn share_below(&self, value: f64) -> f64 {
        let start = self.points.partition_point(|point| point.mean < value);
        let equal = self.points[start..].partition_point(|point| point.mean == value);
        let rank = match (start.checked_sub(1).map(|it| self.points[it]), self.points.get(start)) {
            _ if value < self.min => 0.0,
            _ if value > self.max => self.weight,
            (_, None) => return 1.0 - 0.5 / self.weight,
            (Some(_), Some(_)) if equal == 1 && start + 1 == self.points.len() => {
                return 1.0 - 0.5 / self.weight;
            }
            (_, Some(first)) if equal > 0 => {
                let last = self.points[start + equal - 1];
                first.before.midpoint(last.before + last.weight)
            }
            (None, _) => 0.5,
            (Some(left), Some(right)) => {
                let (from, to) = (left.middle() + left.reach(), right.middle() - right.reach());
                let rise = (to - from) * (value - left.mean) / (right.mean - left.mean);
                if rise.is_finite() { from + rise } else { from.midpoint(to) }
            }
        };
        rank / self.weight
    }

    /// The mean of the values between two shares.
    pub fn trimmed_mean(&self, low: f64, high: f64) -> f64 {
        let (from, to) = ((self.weight * low).floor(), (self.weight * high).ceil());
        if let [only] = self.points[..] {
            return only.mean;
        }
        let (mut sum, mut count) = (0.0, 0.0);
        for point in self.points.iter().take_while(|point| point.before < to) {
            let skipped = (from - point.before).clamp(0.0, point.weight);
            let weight = (point.weight - skipped).min(to - point.before);
            (sum, count) = (sum + point.mean * weight, count + weight);
        }
        sum / count
    }
}
