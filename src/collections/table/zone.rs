//! Which positions each segment takes.
//!
//! A split does not halve a range of positions exactly. If it did, all segments would fill at the
//! same pace and leave a size class together, and the stragglers would pin its pages: that can
//! double a table's memory. So the directory is laid over a curve along which zones of one depth
//! narrow by half. Every size is then in use at any time, and a freed block soon finds a taker.

use super::Position;

const WHOLE: usize = 1 << Position::BITS;

#[derive(Clone, Copy)]
pub struct Zone {
    pub first: Position,
    pub last: Position,
}

impl Zone {
    /// Of the segment with this depth that begins at one of so many cells.
    pub fn of(cell: usize, cells: usize, depth: u32) -> Self {
        // Small tables come and go too often to search for it.
        if depth == 0 {
            return Self { first: 0, last: Position::MAX };
        }
        let start = cell * WHOLE / cells;
        let [first, end] = [start, start + (WHOLE >> depth)].map(first_reaching);
        Self { first: first as Position, last: (end - 1) as Position }
    }

    pub fn width(self) -> u64 {
        u64::from(self.last - self.first) + 1
    }
}

/// The cell of a position, in a directory of so many.
#[inline(always)]
pub fn cell_of(position: Position, cells: usize) -> usize {
    (curve(position as usize) * cells) >> Position::BITS
}

/// (9x + 3x² + x³) / 13 for a fraction of the whole, which is close to 2ˣ - 1.
#[inline(always)]
fn curve(x: usize) -> usize {
    let times_x = |factor: usize| (factor * x) >> Position::BITS;
    times_x(WHOLE * 9 / 13 + times_x(WHOLE * 3 / 13 + times_x(WHOLE / 13)))
}

/// The curve's inverse, by bisection. It is [`WHOLE`] if no position reaches that height.
fn first_reaching(height: usize) -> usize {
    let is_below = |count: usize| count <= WHOLE && curve(count - 1) < height;
    let bits = (0..=Position::BITS).rev().map(|bit| 1 << bit);
    bits.fold(0, |count, bit| if is_below(count + bit) { count + bit } else { count })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn zones_adjoin_and_hold_exactly_the_positions_of_their_cells() {
        for depth in 0..12 {
            let (cells, mut next) = (1 << depth, 0);
            for cell in 0..cells {
                let zone = Zone::of(cell, cells, depth);
                assert_eq!(u64::from(zone.first), next);
                assert_eq!([zone.first, zone.last].map(|end| cell_of(end, cells)), [cell; 2]);
                next += zone.width();
            }
            assert_eq!(next, 1 << Position::BITS);
        }
    }
}
