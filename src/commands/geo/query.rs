//! The arguments of GEOSEARCH, and of the older GEORADIUS commands.

use super::{Unit, parse_point};
use crate::engine::prelude::*;
use crate::values::SortedSet;
use crate::values::geo::{Area, Point, SearchShape};
use crate::values::sorted_set::Order;

/// Which command's grammar applies.
#[derive(Clone, Copy)]
pub enum Grammar<'a> {
    /// The center and the radius come first, without keywords.
    Radius {
        by_member: bool,
        may_store: bool,
    },
    Search {
        destination: Option<&'a [u8]>,
    },
}

bitflags::bitflags! {
    /// What a reply gives besides each member's name.
    #[derive(Clone, Copy, Default)]
    pub struct Details: u8 {
        const WITHDIST = 1;
        const WITHHASH = 1 << 1;
        const WITHCOORD = 1 << 2;
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum CenterKind {
    Member,
    Coordinates,
}

#[derive(Default)]
pub struct GeoQuery<'a> {
    center_kind: Option<CenterKind>,
    /// A member's is unknown if there is no set.
    center: Option<Point>,
    extent: Option<(SearchShape, Unit)>,
    /// By distance.
    pub order: Option<Order>,
    pub count: Option<usize>,
    /// Whether the first `count` that are found will do, rather than the nearest.
    pub takes_any: bool,
    pub details: Details,
    pub destination: Option<&'a [u8]>,
    /// Whether the stored scores are distances rather than geohashes.
    pub stores_distances: bool,
}

impl<'a> GeoQuery<'a> {
    /// A center that is a member is looked up as it is read, so that errors come in Redis's order.
    pub fn parse(args: &mut Args<'a>, form: Grammar<'a>, set: Option<&SortedSet>) -> Result<Self> {
        let mut query = Self::default();
        match form {
            Grammar::Search { destination } => query.destination = destination,
            // With no set, Redis does not look at the member or the radius.
            Grammar::Radius { by_member: true, .. } if set.is_none() => drop(args.split_off(3)),
            Grammar::Radius { by_member, .. } => {
                let kind = if by_member { CenterKind::Member } else { CenterKind::Coordinates };
                query.parse_center(args, kind, set)?;
                query.extent = Some(parse_circle(args)?);
            }
        }
        while let Some(option) = args.option() {
            query.parse_option(&option, args, form, set)?;
        }
        query.check(form, args.request().name())?;
        Ok(query)
    }

    /// None only if there is no set.
    pub fn area(&self) -> Option<(Area, Unit)> {
        let (shape, unit) = self.extent?;
        Some((Area { center: self.center?, shape }, unit))
    }

    fn parse_option(
        &mut self,
        option: &[u8],
        args: &mut Args<'a>,
        form: Grammar,
        set: Option<&SortedSet>,
    ) -> Result {
        let shape = self.extent.map(|(shape, _)| shape);
        match (option, args.len(), form) {
            (b"WITHDIST", ..) => self.details |= Details::WITHDIST,
            (b"WITHHASH", ..) => self.details |= Details::WITHHASH,
            (b"WITHCOORD", ..) => self.details |= Details::WITHCOORD,
            (b"ANY", ..) => self.takes_any = true,
            (b"ASC", ..) => self.order = Some(Order::Ascending),
            (b"DESC", ..) => self.order = Some(Order::Descending),
            (b"COUNT", 1.., _) => match args.integer()? {
                ..1 => return Err(Error::new("ERR COUNT must be > 0")),
                count => self.count = Some(count as usize),
            },
            (b"STORE" | b"STOREDIST", 1.., Grammar::Radius { may_store: true, .. }) => {
                (self.destination, self.stores_distances) = (args.next(), option == b"STOREDIST");
            }
            (b"STOREDIST", _, Grammar::Search { destination: Some(_) }) => {
                self.stores_distances = true
            }
            (b"FROMMEMBER", 1.., Grammar::Search { .. }) => {
                self.parse_center(args, CenterKind::Member, set)?
            }
            (b"FROMLONLAT", 2.., Grammar::Search { .. }) => {
                self.parse_center(args, CenterKind::Coordinates, set)?
            }
            (b"BYRADIUS", 2.., Grammar::Search { .. })
                if !matches!(shape, Some(SearchShape::Box { .. })) =>
            {
                self.extent = Some(parse_circle(args)?);
            }
            (b"BYBOX", 3.., Grammar::Search { .. })
                if !matches!(shape, Some(SearchShape::Circle { .. })) =>
            {
                self.extent = Some(parse_box(args)?);
            }
            _ => return Err(Error::SYNTAX),
        }
        Ok(())
    }

    /// A center may be given again, but only in the same way.
    fn parse_center(
        &mut self,
        args: &mut Args,
        kind: CenterKind,
        set: Option<&SortedSet>,
    ) -> Result {
        if *self.center_kind.get_or_insert(kind) != kind {
            return Err(Error::SYNTAX);
        }
        self.center = match kind {
            CenterKind::Coordinates => Some(parse_point(args)?),
            CenterKind::Member => {
                let (member, missing) =
                    (args.bytes()?, Error::new("ERR could not decode requested zset member"));
                set.map(|set| set.score(member).ok_or(missing)).transpose()?.map(Point::from_score)
            }
        };
        Ok(())
    }

    fn check(&self, form: Grammar, command: &[u8]) -> Result {
        let is_search = matches!(form, Grammar::Search { .. });
        let lacks = |choice: &str| {
            Error::quoting(
                &format!("ERR exactly one of {choice} can be specified for "),
                command,
                "",
            )
        };
        if self.destination.is_some() && !self.details.is_empty() {
            let storing = if is_search { "GEOSEARCHSTORE" } else { "STORE option in GEORADIUS" };
            Err(format!(
                "ERR {storing} is not compatible with WITHDIST, WITHHASH and WITHCOORD options"
            )
            .into())
        } else if is_search && self.center_kind.is_none() {
            Err(lacks("FROMMEMBER or FROMLONLAT"))
        } else if is_search && self.extent.is_none() {
            Err(lacks("BYRADIUS and BYBOX"))
        } else if self.takes_any && self.count.is_none() {
            Err(Error::new("ERR the ANY argument requires COUNT argument"))
        } else {
            Ok(())
        }
    }
}

fn parse_circle(args: &mut Args) -> Result<(SearchShape, Unit)> {
    let radius = args.double_or(Error::new("ERR need numeric radius"))?;
    if radius < 0.0 {
        return Err(Error::new("ERR radius cannot be negative"));
    }
    let unit = Unit::parse(args)?;
    Ok((SearchShape::Circle { radius: unit.to_meters(radius) }, unit))
}

fn parse_box(args: &mut Args) -> Result<(SearchShape, Unit)> {
    let width = args.double_or(Error::new("ERR need numeric width"))?;
    let height = args.double_or(Error::new("ERR need numeric height"))?;
    if width < 0.0 || height < 0.0 {
        return Err(Error::new("ERR height or width cannot be negative"));
    }
    let unit = Unit::parse(args)?;
    Ok((SearchShape::Box { width: unit.to_meters(width), height: unit.to_meters(height) }, unit))
}
