//! Making and deleting compaction rules.

use super::range::parse_buckets;
use super::words::{Words, parse_time};
use super::{change, existing, links};
use crate::engine::prelude::*;
use crate::modules::timeseries::aggregate::Grid;

pub fn commands() -> Vec<Command> {
    let define = |name, arity, flags, handler| {
        Command::new(name, arity, flags, handler).keys(1, 2, 1, RW | ACCESS | UPDATE).since("1.0.0")
    };
    vec![
        define("ts.createrule", -5, WRITE | FAST | FURTHER_KEYS, create_rule)
            .syntax("source:key destination:key AGGREGATION aggregator bucket:int [alignment:int]")
            .summary("Makes one time series keep a sample for each bucket of another."),
        define("ts.deleterule", 3, WRITE, delete_rule)
            .syntax("source:key destination:key")
            .summary("Deletes a compaction rule, and leaves the samples of its target."),
    ]
}

fn create_rule(call: &mut Call) -> Result {
    let (source, target, words) = (call.args.key()?, call.args.key()?, Words::rest_of(call));
    let args = words.after("AGGREGATION").filter(|_| matches!(words.all().len(), 3 | 4));
    let mut args = args.ok_or_else(|| words.wrong_arity())?;
    let (aggregators, duration) = parse_buckets(&mut args)?;
    let alignment = if words.all().len() == 4 { args.next().and_then(parse_time) } else { Some(0) };
    let alignment = alignment.ok_or(Error::new("ERR TSDB: Couldn't parse alignTimestamp"))?;
    let [aggregator] = aggregators[..] else {
        return Err(Error::new("ERR TSDB: CREATERULE requires exactly one aggregation type"));
    };
    if source == target {
        return Err(Error::new("ERR TSDB: the source key and destination key should be different"));
    }

    let has_source = existing(call.txn, source, Access::Check)?.source().is_some();
    let broken_of_source = links::check(call.txn, source)?;
    if has_source && !broken_of_source.source {
        return Err(Error::new("ERR TSDB: the source key already has a source rule"));
    }
    let series = existing(call.txn, target, Access::Check)?;
    let (has_source, rules) = (series.source().is_some(), series.rules().len());
    let broken_of_target = links::check(call.txn, target)?;
    if rules > broken_of_target.targets.len() {
        return Err(Error::new("ERR TSDB: the destination key already has a dst rule"));
    }
    if has_source && !broken_of_target.source {
        return Err(Error::new("ERR TSDB: the destination key already has a src rule"));
    }

    change(call.txn, source, |series| series.forget(&broken_of_source));
    change(call.txn, target, |series| series.forget(&broken_of_target));
    links::link(call.txn, source, target, aggregator, Grid { duration, alignment });
    call.txn.notify(Event::module("ts.createrule:src"), source);
    call.txn.notify(Event::module("ts.createrule:dest"), target);
    call.reply.ok();
    Ok(())
}

fn delete_rule(call: &mut Call) -> Result {
    let (source, target) = (call.args.key()?, call.args.key()?);
    let has_rule = existing(call.txn, source, Access::Check)?.rule_for(target).is_some();
    let feeder = existing(call.txn, target, Access::Check).ok().and_then(|series| series.source());
    if !has_rule || feeder != Some(source) {
        return Err(Error::new("ERR TSDB: compaction rule does not exist"));
    }
    change(call.txn, source, |it| {
        it.relink(|_, rules| rules.retain(|rule| *rule.target != *target))
    });
    change(call.txn, target, |it| it.relink(|source, _| *source = None));
    call.txn.notify(Event::module("ts.deleterule:src"), source);
    call.txn.notify(Event::module("ts.deleterule:dest"), target);
    call.reply.ok();
    Ok(())
}
