//! Commands that tell how a query is read, and where its time goes.

use std::time::{Duration, Instant};

use super::options::Profile;
use super::results::{label, write_name};
use super::search_options::SearchOptions;
use super::{aggregate, hybrid, no_such_index, reading, search};
use crate::engine::prelude::*;
use crate::modules::search::indexing::View;

pub fn commands() -> Vec<Command> {
    vec![
        reading("ft.explain", -3, |call| explanation(call).map(|text| call.reply.bulk(text)))
            .syntax("index query [DIALECT dialect:int]")
            .summary("Shows how a query is parsed and expanded."),
        reading("ft.explaincli", -3, explaincli)
            .syntax("index query [DIALECT dialect:int]")
            .summary("Shows how a query is parsed and expanded, line by line."),
        reading("ft.profile", -5, profile)
            .since("2.2.0")
            .syntax("index (SEARCH|AGGREGATE|HYBRID) [LIMITED] QUERY query...")
            .summary("Runs a query, and tells how long its parts took."),
    ]
}

fn explanation(call: &mut Call) -> Result<String> {
    let (index, text) = (call.args.bytes()?, call.args.bytes()?);
    View::run(call, index, no_such_index, |call, view| {
        let options = SearchOptions::parse(call, &view.definition)?;
        let mut query = options.query.parse_query(text, view, &mut Profile::default())?;
        query.require(options.filters);
        Ok(query.explain(&view.definition))
    })
}

fn explaincli(call: &mut Call) -> Result {
    let text = explanation(call)?;
    call.reply.counted(Reply::array, |reply| {
        text.split('\n').map(|line| write_name(reply, line.as_bytes())).count()
    });
    Ok(())
}

fn profile(call: &mut Call) -> Result {
    let index = call.args.bytes()?;
    let run = match &*call.args.keyword()? {
        b"SEARCH" => search::search,
        b"AGGREGATE" => aggregate::aggregate,
        b"HYBRID" => hybrid::hybrid,
        _ => return Err(Error::new("No `SEARCH`, `AGGREGATE`, or `HYBRID` provided")),
    };
    call.args.eat("LIMITED");
    if !call.args.eat("QUERY") {
        return Err(Error::new("The QUERY keyword is expected"));
    }
    let is_resp3 = call.reply.is_resp3();
    if is_resp3 {
        call.reply.map(2)
    } else {
        call.reply.array(2)
    }
    label(call.reply, "Results");
    let started = Instant::now();
    let Profile { parsing, matching, matches } = run(index, call)?;
    label(call.reply, "Profile");
    write_profile(call.reply, started.elapsed(), [parsing, matching], matches);
    Ok(())
}

/// In RediSearch's shape. Sets are worked out whole here, so there is one iterator to tell of.
fn write_profile(
    reply: &mut Reply,
    total: Duration,
    [parsing, matching]: [Duration; 2],
    matches: usize,
) {
    let time = |reply: &mut Reply, name, time: Duration| {
        reply.simple(name);
        reply.double(time.as_micros() as f64 / 1000.0);
    };
    let stage = |reply: &mut Reply, kind, took| {
        reply.map(3);
        ["Type", kind].into_iter().for_each(|word| reply.simple(word));
        time(reply, "Time", took);
        reply.simple("Counter");
        reply.count(matches);
    };
    reply.map(2);
    reply.simple("Shards");
    reply.array(1);
    reply.map(4);
    time(reply, "Total profile time", total);
    time(reply, "Parsing time", parsing);
    reply.simple("Iterators profile");
    stage(reply, "INDEX", matching);
    reply.simple("Result processors profile");
    reply.array(1);
    stage(reply, "Loader", total.saturating_sub(parsing + matching));
    reply.simple("Coordinator");
    reply.map(0);
}
