//! Commands that ask about all the series that pass a filter.
//!
//! They hold every shard only to find those and take a share of each.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::filter::Filter;
use super::range::parse_query;
use super::replies::{
    begin_entry, begin_table, write_label, write_labels, write_rows, write_sample,
};
use super::words::{Words, is};
use super::{existing, links};
use crate::engine::access;
use crate::engine::prelude::*;
use crate::modules::timeseries::Named;
use crate::modules::timeseries::aggregate::Aggregator;
use crate::modules::timeseries::query::{Excerpt, MOST_EMPTY_BUCKETS, Query};
use crate::modules::timeseries::samples::{Direction, Sample};
use crate::modules::timeseries::series::Series;
use crate::values::{Label, Labels};

pub fn commands() -> Vec<Command> {
    let define = |name, arity, handler| Command::new(name, arity, READONLY | ALL_SHARDS, handler);
    let syntax = "from to [LATEST] [FILTER_BY_TS timestamp:int...] [FILTER_BY_VALUE min:float \
                  max:float] [WITHLABELS|SELECTED_LABELS label...] [COUNT count:int] [[ALIGN align] \
                  AGGREGATION aggregators bucket:int [BUCKETTIMESTAMP (START|MID|END)] [EMPTY]] \
                  FILTER condition... [GROUPBY label REDUCE reducer]";
    vec![
        define("ts.queryindex", -2, query_index)
            .since("1.0.0")
            .syntax("condition...")
            .summary("Returns the keys of the time series whose labels pass a filter."),
        define("ts.mget", -3, mget)
            .since("1.0.0")
            .syntax("[LATEST] [WITHLABELS|SELECTED_LABELS label...] FILTER condition...")
            .summary("Returns the newest sample of each time series that passes a filter."),
        define("ts.mrange", -4, |call| mrange(call, Direction::Forward))
            .since("1.0.0")
            .syntax(syntax)
            .summary("TS.RANGE for each time series that passes a filter, or for groups of them."),
        define("ts.mrevrange", -4, |call| mrange(call, Direction::Backward))
            .since("1.4.0")
            .syntax(syntax)
            .summary("TS.MRANGE, from the newest to the oldest."),
    ]
}

/// Which of a series' labels a reply has.
enum Shown<'a> {
    All,
    Selected(Vec<&'a [u8]>),
}

impl<'a> Shown<'a> {
    const MOST_SELECTED: usize = 50;
    /// Any of these ends the selection.
    const KEYWORDS: &'static str =
        "AGGREGATION COUNT FILTER FILTER_BY_TS FILTER_BY_VALUE GROUPBY LIMIT REDUCE WITHLABELS";

    fn parse(words: &Words<'a>) -> Result<Self> {
        let args = match (words.has("WITHLABELS"), words.after("SELECTED_LABELS")) {
            (true, None) => return Ok(Self::All),
            (false, None) => return Ok(Self::Selected(Vec::new())),
            (false, Some(args)) => args,
            (true, Some(_)) => {
                return Err(Error::new(
                    "ERR TSDB: cannot accept WITHLABELS and SELECT_LABELS together",
                ));
            }
        };
        let names = args.take_while(|word| !Self::KEYWORDS.split(' ').any(|it| is(word, it)));
        match Vec::from_iter(names) {
            names if names.is_empty() => {
                Err(Error::new("ERR TSDB: SELECT_LABELS should have at least 1 parameter"))
            }
            names if names.len() > Self::MOST_SELECTED => {
                Err(Error::new("ERR TSDB: reached max size for SELECT_LABELS"))
            }
            names => Ok(Self::Selected(names)),
        }
    }

    fn write(&self, reply: &mut Reply, labels: &[Label]) {
        let Self::Selected(names) = self else { return write_labels(reply, labels) };
        begin_table(reply, names.len());
        for name in names {
            match labels.iter().find(|label| label.name.eq_ignore_ascii_case(name)) {
                Some(label) => write_label(reply, &label.name, Some(&label.value)),
                None => write_label(reply, name, None),
            }
        }
    }
}

struct Match<T> {
    key: Arc<[u8]>,
    labels: Labels,
    share: T,
}

/// Takes a share of each series that passes, with what LATEST adds to it, and lets go of the locks.
/// The matches are in order of their keys.
fn gather<T>(
    call: &mut Call,
    filter: &Filter,
    wants_latest: bool,
    share: impl Fn(&Series, Option<Sample>) -> T,
) -> Result<Vec<Match<T>>> {
    let mut matches = Vec::new();
    for key in filter.keys(call.txn) {
        if call.txn.read_entry(&key).is_some() {
            let latest = if wants_latest { links::latest(call.txn, &key)? } else { None };
            let series = existing(call.txn, &key, Access::Check)?;
            let labels = series.shared_labels().expect("it was found by a label").clone();
            matches.push(Match { key, labels, share: share(series, latest) });
        }
    }
    call.release_locks();
    matches.sort_unstable_by(|one, other| one.key.cmp(&other.key));
    matches.dedup_by(|one, other| one.key == other.key);
    Ok(matches)
}

fn require_access<T>(call: &Call, matches: &[Match<T>]) -> Result {
    let is_allowed = matches.iter().all(|it| access::may_read(call, &it.key));
    is_allowed.then_some(()).ok_or(Error::new(
        "NOPERM TSDB: current user doesn't have read permission to one or more keys that match the \
         specified filter",
    ))
}

/// Like KEYS, it names keys that the user may not read.
fn query_index(call: &mut Call) -> Result {
    let filter = Filter::parse(call.args.rest())?;
    let matches = gather(call, &filter, false, |_, _| ())?;
    call.reply.set(matches.len());
    matches.iter().for_each(|it| call.reply.bulk(&it.key));
    Ok(())
}

fn mget(call: &mut Call) -> Result {
    let words = Words::rest_of(call);
    let conditions = words.after("FILTER").ok_or_else(|| words.wrong_arity())?;
    let (shown, filter) = (Shown::parse(&words)?, Filter::parse(conditions)?);
    let matches = gather(call, &filter, words.has("LATEST"), |it, latest| latest.or(it.newest()))?;
    require_access(call, &matches)?;
    begin_table(call.reply, matches.len());
    for Match { key, labels, share } in matches {
        begin_entry(call.reply, &key, 2);
        shown.write(call.reply, &labels);
        write_sample(call.reply, share);
    }
    Ok(())
}

fn mrange(call: &mut Call, direction: Direction) -> Result {
    let (query, words) = parse_query(call, direction)?;
    let mut conditions =
        words.after("FILTER").ok_or(Error::new("ERR TSDB: missing FILTER argument"))?;
    let (shown, grouping) = (Shown::parse(&words)?, words.after("GROUPBY"));
    let count = conditions.len().checked_sub(grouping.as_ref().map_or(0, |args| 1 + args.len()));
    let filter = match count.and_then(|count| conditions.split_off(count)) {
        None => return Err(Error::new("ERR TSDB: GROUPBY should always come after filter")),
        Some(args) if args.is_empty() => {
            return Err(Error::new("ERR TSDB: missing labels for filter argument"));
        }
        Some(args) => Filter::parse(args)?,
    };
    let grouping = grouping.map(|args| Grouping::parse(args, &words, &query)).transpose()?;

    let matches = gather(call, &filter, query.wants_latest, Excerpt::new)?;
    require_access(call, &matches)?;
    match grouping {
        Some(grouping) => grouping.write(call.reply, &query, &shown, &matches),
        None => write_each(call.reply, &query, &shown, &matches),
    }
}

fn write_each(
    reply: &mut Reply,
    query: &Query,
    shown: &Shown,
    matches: &[Match<Excerpt>],
) -> Result {
    let aggregators = query.aggregation.iter().flat_map(|it| &it.aggregators);
    let (names, mut allowance) =
        (Vec::from_iter(aggregators.map(|it| it.name())), MOST_EMPTY_BUCKETS);
    begin_table(reply, matches.len());
    for Match { key, labels, share } in matches {
        begin_entry(reply, key, if reply.is_resp3() { 3 } else { 2 });
        shown.write(reply, labels);
        write_note(reply, "aggregators", &names);
        write_rows(reply, query, share, &mut allowance)?;
    }
    Ok(())
}

/// Only RESP3 has these.
fn write_note(reply: &mut Reply, name: &str, items: &[impl AsRef<[u8]>]) {
    if reply.is_resp3() {
        reply.map(1);
        reply.bulk(name);
        reply.bulks(items);
    }
}

struct Grouping<'a> {
    label: &'a [u8],
    reducer: Aggregator,
}

impl<'a> Grouping<'a> {
    fn parse(mut args: Args<'a>, words: &Words, query: &Query) -> Result<Self> {
        let name = words.value_of("REDUCE")?.filter(|_| args.len() == 3);
        let reducer = Aggregator::named(name.ok_or_else(|| words.wrong_arity())?)
            .filter(|it| !matches!(it, Aggregator::First | Aggregator::Last | Aggregator::Twa))
            .ok_or(Error::new("ERR TSDB: Invalid reducer type"))?;
        if query.aggregation.as_ref().is_some_and(|it| it.aggregators.len() > 1) {
            return Err(Error::new(
                "ERR TSDB: GROUPBY is not allowed when multiple aggregators are specified",
            ));
        }
        Ok(Self { label: args.bytes()?, reducer })
    }

    fn write(
        &self,
        reply: &mut Reply,
        query: &Query,
        shown: &Shown,
        matches: &[Match<Excerpt>],
    ) -> Result {
        let mut groups = BTreeMap::<&[u8], Vec<_>>::new();
        for member in matches {
            if let Some(label) = member.labels.iter().find(|label| *label.name == *self.label) {
                groups.entry(&label.value).or_default().push(member);
            }
        }
        let (reducer, mut allowance) = (self.reducer.name().as_bytes(), MOST_EMPTY_BUCKETS);
        begin_table(reply, groups.len());
        for (value, members) in groups {
            let sources = Vec::from_iter(members.iter().map(|member| &*member.key));
            let labels = [
                (self.label, value),
                (b"__reducer__", reducer),
                (b"__source__", &sources.join(&b',')),
            ]
            .map(|(name, value)| Label { name: name.into(), value: value.into() });
            let has_notes_instead = reply.is_resp3() && matches!(shown, Shown::All);
            begin_entry(
                reply,
                &[self.label, value].join(&b'='),
                if reply.is_resp3() { 4 } else { 2 },
            );
            shown.write(reply, if has_notes_instead { &labels[..1] } else { &labels });
            write_note(reply, "reducers", &[reducer]);
            write_note(reply, "sources", &sources);

            let excerpts = members.iter().map(|member| &member.share);
            let samples = query.reduce(excerpts, self.reducer, &mut allowance)?;
            reply.array(samples.len());
            samples.into_iter().for_each(|sample| write_sample(reply, Some(sample)));
        }
        Ok(())
    }
}
