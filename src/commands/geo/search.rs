//! Searching an area: GEOSEARCH, GEOSEARCHSTORE, and the GEORADIUS commands that came before them.

use super::query::{Details, GeoQuery, Grammar};
use super::{Unit, reply_with_distance, reply_with_point};
use crate::collections::PackLimits;
use crate::engine::prelude::*;
use crate::engine::table::Extent;
use crate::resp::Request;
use crate::values::SortedSet;
use crate::values::geo::{Area, Candidate};
use crate::values::sorted_set::{self, Order};

pub fn commands() -> Vec<Command> {
    vec![
        Command::new("geosearch", -7, READONLY, |call| {
            search(call, Grammar::Search { destination: None })
        })
        .key(1, RO | ACCESS)
        .since("6.2.0")
        .syntax(
            "key (FROMMEMBER member|FROMLONLAT (longitude:float latitude:float)) (BYRADIUS \
             radius:float (M|KM|FT|MI)|BYBOX width:float height:float (M|KM|FT|MI)) [ASC|DESC] \
             [COUNT count:int [ANY]] [WITHCOORD] [WITHDIST] [WITHHASH]",
        )
        .summary("Returns the members within a circle or a box."),
        Command::new("geosearchstore", -8, WRITE | DENYOOM, geosearchstore)
            .key(1, OW | UPDATE)
            .key(2, RO | ACCESS)
            .since("6.2.0")
            .syntax(
                "destination:key source:key \
                 (FROMMEMBER member|FROMLONLAT (longitude:float latitude:float)) \
                 (BYRADIUS radius:float (M|KM|FT|MI)|BYBOX width:float height:float (M|KM|FT|MI)) \
                 [ASC|DESC] [COUNT count:int [ANY]] [STOREDIST]",
            )
            .summary("Stores the members within a circle or a box."),
        Command::new("georadius", -6, WRITE | DENYOOM, |call| {
            search(call, Grammar::Radius { by_member: false, may_store: true })
        })
        .key(1, RO | ACCESS)
        .storing::<6>()
        .since("3.2.0")
        .syntax(
            "key longitude:float latitude:float radius:float (M|KM|FT|MI) [WITHCOORD] [WITHDIST] \
             [WITHHASH] [COUNT count:int [ANY]] [ASC|DESC] [STORE key|STOREDIST key]",
        )
        .summary("Returns or stores the members within a distance of a point."),
        Command::new("georadius_ro", -6, READONLY, |call| {
            search(call, Grammar::Radius { by_member: false, may_store: false })
        })
        .key(1, RO | ACCESS)
        .since("3.2.10")
        .syntax(
            "key longitude:float latitude:float radius:float (M|KM|FT|MI) [WITHCOORD] [WITHDIST] \
             [WITHHASH] [COUNT count:int [ANY]] [ASC|DESC]",
        )
        .summary("As GEORADIUS, but never stores."),
        Command::new("georadiusbymember", -5, WRITE | DENYOOM, |call| {
            search(call, Grammar::Radius { by_member: true, may_store: true })
        })
        .key(1, RO | ACCESS)
        .storing::<5>()
        .prefetches_member(2)
        .since("3.2.0")
        .syntax(
            "key member radius:float (M|KM|FT|MI) [WITHCOORD] [WITHDIST] [WITHHASH] \
             [COUNT count:int [ANY]] [ASC|DESC] [STORE key|STOREDIST key]",
        )
        .summary("Returns or stores the members within a distance of one of them."),
        Command::new("georadiusbymember_ro", -5, READONLY, |call| {
            search(call, Grammar::Radius { by_member: true, may_store: false })
        })
        .key(1, RO | ACCESS)
        .prefetches_member(2)
        .since("3.2.10")
        .syntax(
            "key member radius:float (M|KM|FT|MI) [WITHCOORD] [WITHDIST] [WITHHASH] \
             [COUNT count:int [ANY]] [ASC|DESC]",
        )
        .summary("As GEORADIUSBYMEMBER, but never stores."),
    ]
}

impl Command {
    /// Declares the keys of STORE and STOREDIST, among options that begin at this argument.
    fn storing<const FROM: usize>(self) -> Self {
        let (one, flags) = (Extent::Further(0), OW | UPDATE);
        self.keys_after(
            "STORE",
            FROM as isize,
            |request| key_after(b"STORE", FROM, request),
            one,
            flags,
        )
        .keys_after(
            "STOREDIST",
            FROM as isize,
            |request| key_after(b"STOREDIST", FROM, request),
            one,
            flags,
        )
    }
}

/// Where the destination is, if it follows this keyword. Of several, the last counts.
fn key_after(keyword: &[u8], from: usize, request: Request) -> Option<usize> {
    let (mut args, mut index) = (Args::starting_at(request, from.min(request.len())), None);
    while let Some(option) = args.option() {
        if matches!(&*option, b"STORE" | b"STOREDIST") && args.next().is_some() {
            index = (*option == *keyword).then_some(request.len() - args.len() - 1);
        }
    }
    index
}

fn geosearchstore(call: &mut Call) -> Result {
    let destination = Some(call.args.key()?);
    search(call, Grammar::Search { destination })
}

fn search<'a>(call: &mut Call<'a, '_>, form: Grammar<'a>) -> Result {
    let limits = call.txn.config().sorted_set_packing;
    let set = call.txn.read::<SortedSet>(call.args.key()?)?;
    let query = GeoQuery::parse(&mut call.args, form, set)?;
    let (found, unit) = match set.zip(query.area()) {
        Some((set, (area, unit))) => (select(set, area, &query), unit),
        None => (Vec::new(), Unit::METER),
    };
    let Some(destination) = query.destination else {
        call.reply.array(found.len());
        found.iter().for_each(|found| describe(call.reply, found, query.details, unit));
        return Ok(());
    };
    let result = collect(&found, query.stores_distances.then_some(unit), limits);
    call.reply.count(result.len());
    let event =
        if matches!(form, Grammar::Search { .. }) { "geosearchstore" } else { "georadiusstore" };
    call.txn.store(destination, result, Event::sorted_set(event));
    Ok(())
}

/// A COUNT without ANY asks for the nearest, unless it says otherwise.
fn select<'s>(set: &'s SortedSet, area: Area, query: &GeoQuery) -> Vec<Candidate<'s>> {
    let count = query.count.unwrap_or(usize::MAX);
    let mut found =
        Vec::from_iter(area.search(set).take(if query.takes_any { count } else { usize::MAX }));
    let wants_nearest = query.count.is_some() && !query.takes_any;
    if let Some(order) = query.order.or(wants_nearest.then_some(Order::Ascending)) {
        found.sort_by(|one, other| match order {
            Order::Ascending => one.meters.total_cmp(&other.meters),
            Order::Descending => other.meters.total_cmp(&one.meters),
        });
    }
    found.truncate(count);
    found
}

fn describe(reply: &mut Reply, found: &Candidate, details: Details, unit: Unit) {
    if !details.is_empty() {
        reply.array(1 + details.iter().count());
    }
    reply.bulk(found.member);
    if details.contains(Details::WITHDIST) {
        reply_with_distance(reply, unit.measure(found.meters));
    }
    if details.contains(Details::WITHHASH) {
        reply.integer(found.score as i64);
    }
    if details.contains(Details::WITHCOORD) {
        reply_with_point(reply, found.point);
    }
}

/// With a unit, the scores are the distances in it.
fn collect(found: &[Candidate], unit: Option<Unit>, limits: PackLimits) -> SortedSet {
    let score = |found: &Candidate| unit.map_or(found.score, |unit| unit.measure(found.meters));
    let mut members = Vec::from_iter(found.iter().map(|found| (found.member, score(found))));
    sorted_set::sort(&mut members);
    SortedSet::from_sorted(members, limits)
}
