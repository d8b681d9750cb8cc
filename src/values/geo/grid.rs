//! The grids that geohashes number. At level `n` the map has 2ⁿ columns and 2ⁿ rows.

use std::ops::Range;

use super::Point;

/// The degrees from minus this to plus this.
#[derive(Clone, Copy)]
pub struct Axis(f64);

impl Axis {
    pub const LONGITUDE: Self = Self(180.0);
    /// As far as the square Mercator map goes.
    pub const LATITUDE: Self = Self(85.051_128_78);
    pub const POLE_TO_POLE: Self = Self(90.0);

    pub fn contains(self, degrees: f64) -> bool {
        degrees.abs() <= self.0
    }

    fn index_of(self, degrees: f64, level: u32) -> u32 {
        ((degrees + self.0) / (2.0 * self.0) * f64::from(1 << level)) as u32
    }

    fn span(self, index: u32, level: u32) -> Range<f64> {
        let edge = |index: f64| index / f64::from(1 << level) * (2.0 * self.0) - self.0;
        edge(index.into())..edge(f64::from(index) + 1.0)
    }

    fn middle(self, index: u32, level: u32) -> f64 {
        let Range { start, end } = self.span(index, level);
        ((start + end) / 2.0).clamp(-self.0, self.0)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Cell {
    column: u32,
    row: u32,
    level: u32,
}

impl Cell {
    /// Two indexes of this many bits fit a double exactly. A cell is then about 60 cm wide.
    pub const FINEST: u32 = 26;

    pub fn containing(point: Point, level: u32, latitudes: Axis) -> Self {
        let column = Axis::LONGITUDE.index_of(point.longitude, level);
        Self { column, row: latitudes.index_of(point.latitude, level), level }
    }

    pub fn from_hash(hash: u64) -> Self {
        Self { column: gather(hash >> 1), row: gather(hash), level: Self::FINEST }
    }

    pub fn hash(self) -> u64 {
        spread(self.column) << 1 | spread(self.row)
    }

    /// The hashes of the finest cells within it.
    pub fn scores(self) -> Range<f64> {
        let score = |hash: u64| (hash << (2 * (Self::FINEST - self.level))) as f64;
        score(self.hash())..score(self.hash() + 1)
    }

    pub fn longitudes(self) -> Range<f64> {
        Axis::LONGITUDE.span(self.column, self.level)
    }

    pub fn latitudes(self) -> Range<f64> {
        Axis::LATITUDE.span(self.row, self.level)
    }

    pub fn middle(self) -> Point {
        Point {
            longitude: Axis::LONGITUDE.middle(self.column, self.level),
            latitude: Axis::LATITUDE.middle(self.row, self.level),
        }
    }

    /// The map wraps around at its edges.
    pub fn neighbour(self, east: i32, north: i32) -> Self {
        let moved = |index: u32, by| match by {
            0 => index,
            _ => index.wrapping_add_signed(by) % (1 << self.level),
        };
        Self { column: moved(self.column, east), row: moved(self.row, north), ..self }
    }
}

/// `MASKS[n]` keeps runs of 2ⁿ bits, and clears as many between them.
const MASKS: [u64; 6] = [
    0x5555_5555_5555_5555,
    0x3333_3333_3333_3333,
    0x0f0f_0f0f_0f0f_0f0f,
    0x00ff_00ff_00ff_00ff,
    0x0000_ffff_0000_ffff,
    0x0000_0000_ffff_ffff,
];

/// Moves each bit to twice its position.
fn spread(index: u32) -> u64 {
    (0..5).rev().fold(index.into(), |bits: u64, n| (bits | bits << (1 << n)) & MASKS[n])
}

/// Undoes [`spread`], and ignores the odd bits.
fn gather(bits: u64) -> u32 {
    (0..5).fold(bits & MASKS[0], |bits, n| (bits | bits >> (1 << n)) & MASKS[n + 1]) as u32
}
