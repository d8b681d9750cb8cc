//! Geographic indexes, which are sorted sets.

mod members;
mod query;
mod search;

use smallvec::SmallVec;

use crate::engine::prelude::*;
use crate::values::geo::Point;

pub fn commands() -> Vec<Command> {
    [members::commands(), search::commands()].into_iter().flatten().collect()
}

fn parse_point(args: &mut Args) -> Result<Point> {
    let point @ Point { longitude, latitude } =
        Point { longitude: args.double()?, latitude: args.double()? };
    let invalid =
        || format!("ERR invalid longitude,latitude pair {longitude:.6},{latitude:.6}").into();
    point.is_valid().then_some(point).ok_or_else(invalid)
}

/// A unit of length, as its number of meters.
#[derive(Clone, Copy)]
struct Unit(f64);

impl Unit {
    const METER: Self = Self(1.0);

    fn parse(args: &mut Args) -> Result<Self> {
        match &*args.keyword()? {
            b"M" => Ok(Self::METER),
            b"KM" => Ok(Self(1000.0)),
            b"FT" => Ok(Self(0.3048)),
            b"MI" => Ok(Self(1609.34)),
            _ => Err(Error::new("ERR unsupported unit provided. please use M, KM, FT, MI")),
        }
    }

    fn to_meters(self, length: f64) -> f64 {
        length * self.0
    }

    fn measure(self, meters: f64) -> f64 {
        meters / self.0
    }
}

/// A string with four decimals, in either protocol.
fn reply_with_distance(reply: &mut Reply, distance: f64) {
    let scaled = (distance * 10_000.0).round_ties_even() as u64;
    let (mut whole, mut fraction) = (itoa::Buffer::new(), itoa::Buffer::new());
    let mut text = SmallVec::<[u8; 32]>::from_slice(whole.format(scaled / 10_000).as_bytes());
    text.push(b'.');
    // The leading one keeps the fraction's zeros.
    text.extend_from_slice(&fraction.format(10_000 + scaled % 10_000).as_bytes()[1..]);
    reply.bulk(text);
}

fn reply_with_point(reply: &mut Reply, point: Point) {
    reply.array(2);
    reply.double(point.longitude);
    reply.double(point.latitude);
}
