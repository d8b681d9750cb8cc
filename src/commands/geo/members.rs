//! Commands about named members: GEOADD, GEOPOS, GEOHASH and GEODIST.

use smallvec::SmallVec;

use super::{Unit, parse_point, reply_with_distance, reply_with_point};
use crate::commands::sorted_set::add::{Options, add_members};
use crate::engine::prelude::*;
use crate::values::SortedSet;
use crate::values::geo::Point;

pub fn commands() -> Vec<Command> {
    vec![
        Command::new("geoadd", -5, WRITE | DENYOOM, geoadd)
            .key(1, RW | UPDATE)
            .since("3.2.0")
            .syntax("key [NX|XX] [CH] (longitude:float latitude:float member)...")
            .summary("Adds places to a sorted set, or moves them."),
        Command::new("geopos", -2, READONLY, geopos)
            .key(1, RO | ACCESS)
            .since("3.2.0")
            .syntax("key [member...]")
            .summary("Returns the longitude and latitude of each member."),
        Command::new("geohash", -2, READONLY, geohash)
            .key(1, RO | ACCESS)
            .since("3.2.0")
            .syntax("key [member...]")
            .summary("Returns the standard geohash of each member."),
        Command::new("geodist", -4, READONLY, geodist)
            .key(1, RO | ACCESS)
            .since("3.2.0")
            .syntax("key member1 member2 [M|KM|FT|MI]")
            .summary("Returns the distance between two members."),
    ]
}

fn geoadd(call: &mut Call) -> Result {
    let key = call.args.key()?;
    let options = Options::parse(&mut call.args, Options::NX | Options::XX | Options::CH);
    let is_in_threes = !call.args.is_empty() && call.args.len().is_multiple_of(3);
    if !is_in_threes || options.contains(Options::NX | Options::XX) {
        return Err(Error::SYNTAX);
    }
    let mut members = SmallVec::<[_; 4]>::new();
    while !call.args.is_empty() {
        let score = parse_point(&mut call.args)?.score();
        members.push((call.args.bytes()?, score));
    }
    add_members(call, key, &members, options)
}

fn geopos(call: &mut Call) -> Result {
    describe_each(call, |reply, point| match point {
        Some(point) => reply_with_point(reply, point),
        None => reply.null_array(),
    })
}

fn geohash(call: &mut Call) -> Result {
    describe_each(call, |reply, point| reply.bulk_or_null(point.map(Point::geohash)))
}

fn describe_each(call: &mut Call, describe: fn(&mut Reply, Option<Point>)) -> Result {
    let set = call.txn.read::<SortedSet>(call.args.key()?)?;
    call.reply.array(call.args.len());
    call.args.rest().for_each(|member| describe(call.reply, locate(set, member)));
    Ok(())
}

fn geodist(call: &mut Call) -> Result {
    let (key, from, to) = (call.args.key()?, call.args.bytes()?, call.args.bytes()?);
    let unit = if call.args.len() == 1 { Unit::parse(&mut call.args)? } else { Unit::METER };
    call.args.end()?;
    let set = call.txn.read::<SortedSet>(key)?;
    match locate(set, from).zip(locate(set, to)) {
        Some((from, to)) => reply_with_distance(call.reply, unit.measure(from.meters_to(to))),
        None => call.reply.null(),
    }
    Ok(())
}

fn locate(set: Option<&SortedSet>, member: &[u8]) -> Option<Point> {
    set?.score(member).map(Point::from_score)
}
