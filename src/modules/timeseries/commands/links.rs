//! Following a series' links to other keys.
//!
//! A broken link is dropped only by a command that is journaled, so that replicas drop it too. Until
//! then it is just not followed.

use super::{change, peek};
use crate::engine::prelude::*;
use crate::keyspace::Transaction;
use crate::modules::timeseries::Named;
use crate::modules::timeseries::aggregate::{Aggregator, Grid};
use crate::modules::timeseries::rule::{Edit, Key, Rule};
use crate::modules::timeseries::samples::Sample;
use crate::modules::timeseries::series::{BrokenLinks, DuplicatePolicy, Series};

/// Locks the keys that a series names, and finds those that do not name it. The key has been
/// looked up, and nothing has been changed yet.
pub fn check(txn: &mut Transaction, key: &[u8]) -> Result<BrokenLinks> {
    let partners = Vec::from_iter(peek(txn, key).into_iter().flat_map(Series::partners).cloned());
    txn.lock_all_further(&partners)?;
    for partner in &partners {
        txn.look_up(partner, Access::Check);
    }
    let Some(series) = peek(txn, key) else { return Ok(BrokenLinks::default()) };
    let is_fed = |target: &&Key| peek(txn, target).and_then(Series::source) == Some(key);
    let targets = series.rules().iter().map(|rule| &rule.target);
    let mut targets = Vec::from_iter(targets.filter(|target| !is_fed(target)).cloned());
    targets.sort_unstable();
    Ok(BrokenLinks { source: series.source().is_some() && feeder(txn, key).is_none(), targets })
}

/// The rule whose target is this key. Its source has been looked up.
fn feeder<'t>(txn: &'t Transaction, key: &[u8]) -> Option<&'t Rule> {
    peek(txn, peek(txn, key)?.source()?)?.rule_for(key)
}

/// What LATEST adds to a series that has been looked up: the open bucket of the rule that feeds it.
pub fn latest(txn: &mut Transaction, key: &[u8]) -> Result<Option<Sample>> {
    let Some(source) = peek(txn, key).and_then(Series::source).map(Key::from) else {
        return Ok(None);
    };
    txn.lock_all_further([&source])?;
    txn.look_up(&source, Access::Check);
    Ok(feeder(txn, key).and_then(Rule::latest))
}

pub fn link(
    txn: &mut Transaction,
    source: &[u8],
    target: &[u8],
    aggregator: Aggregator,
    grid: Grid,
) {
    let rule = Rule::new(target.into(), aggregator, grid);
    change(txn, source, |series| series.relink(|_, rules| rules.push(rule)));
    change(txn, target, |series| series.relink(|own, _| *own = Some(source.into())));
    txn.journal(|effect| {
        let head = effect.word("TS.CREATERULE").word(source).word(target);
        head.words(["AGGREGATION", aggregator.name()]).number(grid.duration).number(grid.alignment)
    });
}

/// Does what the rules of a source want done. Their links have been [checked](check).
pub fn edit_targets(txn: &mut Transaction, source: &[u8], edits: Vec<(Key, Edit)>) {
    for (target, edit) in edits {
        match edit {
            Edit::Add(sample) => {
                // A bucket that is past the target's own retention is left out.
                _ = change(txn, &target, |series| series.insert(sample, DuplicatePolicy::Last));
                txn.notify(Event::module("ts.add:dest"), &target);
            }
            Edit::Revise(sample) => change(txn, &target, |series| series.revise(sample)),
            Edit::Delete(period) => _ = change(txn, &target, |series| series.delete(&period)),
            Edit::GiveBack(time) => {
                let given_back = change(txn, &target, |series| series.delete_last_before(time));
                change(txn, source, |series| series.reopen(&target, given_back));
            }
        }
    }
}
