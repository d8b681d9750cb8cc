//! Places on Earth, kept in a sorted set with their geohashes as scores.
//!
//! A geohash interleaves the bits of a longitude and a latitude, so every square of a grid that is
//! halved again and again is one range of scores. A search reads the few squares that cover its
//! [`Area`], and measures the distance to each member in them.
//!
//! Clients see these numbers to the last digit, so the order of the arithmetic matters.

mod area;
mod grid;
#[cfg(test)]
mod tests;

pub use area::{Area, Candidate, SearchShape};

use grid::{Axis, Cell};

use crate::number::parse_double;

/// The radius with which Redis takes the Earth for a sphere.
const EARTH_METERS: f64 = 6_372_797.560_856;

/// In degrees.
#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub longitude: f64,
    pub latitude: f64,
}

impl Point {
    /// Reads `longitude,latitude`, or the two with a space between.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let (longitude, latitude) = text.split_at(text.iter().position(|it| b", ".contains(it))?);
        let latitude = latitude[1..].trim_ascii();
        Some(Self { longitude: parse_double(longitude)?, latitude: parse_double(latitude)? })
    }

    /// Whether it is on the map, which leaves out the poles.
    pub fn is_valid(self) -> bool {
        Axis::LONGITUDE.contains(self.longitude) && Axis::LATITUDE.contains(self.latitude)
    }

    /// The middle of the smallest cell with this hash. Any score gives some valid point.
    pub fn from_score(score: f64) -> Self {
        Cell::from_hash(score as i64 as u64).middle()
    }

    pub fn score(self) -> f64 {
        Cell::containing(self, Cell::FINEST, Axis::LATITUDE).hash() as f64
    }

    /// The standard geohash, whose latitudes reach the poles. Our 52 bits fill ten characters.
    pub fn geohash(self) -> [u8; 11] {
        const DIGITS: &[u8; 32] = b"0123456789bcdefghjkmnpqrstuvwxyz";
        let hash = Cell::containing(self, Cell::FINEST, Axis::POLE_TO_POLE).hash();
        let digit = |index| if index < 10 { hash >> (47 - 5 * index) & 31 } else { 0 };
        std::array::from_fn(|index| DIGITS[digit(index) as usize])
    }

    /// Along a great circle, by the haversine formula.
    pub fn meters_to(self, other: Self) -> f64 {
        let across = ((other.longitude.to_radians() - self.longitude.to_radians()) / 2.0).sin();
        if across == 0.0 {
            return self.meters_to_latitude(other.latitude);
        }
        let (from, to) = (self.latitude.to_radians(), other.latitude.to_radians());
        let along = ((to - from) / 2.0).sin();
        let haversine = along * along + from.cos() * to.cos() * across * across;
        2.0 * EARTH_METERS * haversine.sqrt().min(1.0).asin()
    }

    fn meters_to_latitude(self, latitude: f64) -> f64 {
        EARTH_METERS * (latitude.to_radians() - self.latitude.to_radians()).abs()
    }
}
