//! Finding the members within a circle or a box.

use std::ops::Range;

use smallvec::SmallVec;

use super::grid::{Axis, Cell};
use super::{EARTH_METERS, Point};
use crate::collections::Member;
use crate::values::SortedSet;
use crate::values::sorted_set::{Cut, Order};

/// Half the width of the Mercator map.
const HALF_EQUATOR_METERS: f64 = 20_037_726.37;

/// A cell and its neighbours as steps east and north, in the order of Redis's unsorted replies.
const NEIGHBOURS: [(i32, i32); 9] =
    [(0, 0), (0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1)];

/// In meters.
#[derive(Clone, Copy, Debug)]
pub enum SearchShape {
    Circle { radius: f64 },
    Box { width: f64, height: f64 },
}

#[derive(Clone, Copy)]
pub struct Area {
    pub center: Point,
    pub shape: SearchShape,
}

pub struct Candidate<'a> {
    pub member: Member<'a>,
    pub score: f64,
    pub point: Point,
    /// From the center.
    pub meters: f64,
}

impl Area {
    pub fn search(self, set: &SortedSet) -> impl Iterator<Item = Candidate<'_>> {
        let candidates = self.score_ranges().flat_map(|Range { start, end }| {
            let ranks = set.ranks_between(Cut::BelowScore(start), Cut::BelowScore(end));
            set.range(ranks, Order::Ascending)
        });
        candidates.filter_map(move |(member, score)| {
            let point = Point::from_score(score);
            Some(Candidate { member, score, point, meters: self.meters_to(point)? })
        })
    }

    /// They hold the score of every point in the area, and of others nearby.
    pub fn score_ranges(self) -> impl Iterator<Item = Range<f64>> {
        self.cover().into_iter().map(Cell::scores)
    }

    /// The distance from the center, if the point is within the area.
    pub fn meters_to(self, point: Point) -> Option<f64> {
        let Self { center, shape } = self;
        match shape {
            SearchShape::Circle { radius } => {
                Some(center.meters_to(point)).filter(|&meters| meters <= radius)
            }
            SearchShape::Box { width, height } => {
                let is_within = center.meters_to_latitude(point.latitude) <= height / 2.0
                    && point.meters_to(Point { longitude: center.longitude, ..point })
                        <= width / 2.0;
                is_within.then(|| center.meters_to(point))
            }
        }
    }

    /// The center's cell and those of its neighbours that the area reaches into.
    fn cover(self) -> SmallVec<[Cell; 9]> {
        let (longitudes, latitudes) = self.bounds();
        let mut level = self.level();
        let mut middle = Cell::containing(self.center, level, Axis::LATITUDE);
        let falls_short = middle.neighbour(0, 1).latitudes().end < latitudes.end
            || middle.neighbour(0, -1).latitudes().start > latitudes.start
            || middle.neighbour(1, 0).longitudes().end < longitudes.end
            || middle.neighbour(-1, 0).longitudes().start > longitudes.start;
        if falls_short && level > 1 {
            level -= 1;
            middle = Cell::containing(self.center, level, Axis::LATITUDE);
        }
        let reaches = |step: i32, area: &Range<f64>, cell: Range<f64>| match step {
            _ if level == 1 => true,
            1 => area.end >= cell.end,
            -1 => area.start <= cell.start,
            _ => true,
        };
        let mut cells = SmallVec::new();
        for (east, north) in NEIGHBOURS {
            let cell = middle.neighbour(east, north);
            if reaches(east, &longitudes, middle.longitudes())
                && reaches(north, &latitudes, middle.latitudes())
                && !cells.contains(&cell)
            {
                cells.push(cell);
            }
        }
        cells
    }

    /// The level whose cells are about as large as the area. They narrow towards the poles.
    fn level(self) -> u32 {
        let reach = match self.shape {
            SearchShape::Circle { radius } => radius,
            SearchShape::Box { width, height } => (width / 2.0).hypot(height / 2.0),
        };
        let doubled = std::iter::successors(Some(reach), |reach| Some(reach * 2.0));
        let doublings = doubled.take(32).take_while(|&reach| reach < HALF_EQUATOR_METERS).count();
        let narrowing =
            [66.0, 80.0].into_iter().filter(|&limit| self.center.latitude.abs() > limit).count();
        (doublings.saturating_sub(1 + narrowing) as u32).clamp(1, Cell::FINEST)
    }

    /// The longitudes and latitudes that it spans. It spans most longitudes on its poleward side.
    fn bounds(self) -> (Range<f64>, Range<f64>) {
        let Point { longitude, latitude } = self.center;
        let (half_width, half_height) = match self.shape {
            SearchShape::Circle { radius } => (radius, radius),
            SearchShape::Box { width, height } => (width / 2.0, height / 2.0),
        };
        let up = (half_height / EARTH_METERS).to_degrees();
        let across =
            (half_width / EARTH_METERS / (latitude.abs() + up).to_radians().cos()).to_degrees();
        (longitude - across..longitude + across, latitude - up..latitude + up)
    }
}
