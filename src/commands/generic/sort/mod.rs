//! SORT: the items of a list, set or sorted set, put in order by themselves or by other keys.

mod options;
mod pattern;

use std::cmp::Ordering;

use crate::collections::Member;
use crate::engine::Origin;
use crate::engine::prelude::*;
use crate::keyspace::{Entry, Transaction};
use crate::number::parse_double;
use crate::values::list::{BlockLimit, End};
use crate::values::sorted_set::Order;
use crate::values::{List, Set, SortedSet};
use options::{SortOptions, locate_destination};
use pattern::Pattern;

type SortItem = Vec<u8>;

pub fn commands() -> Vec<Command> {
    // The patterns can lead to any key.
    let sorter = |name, flags| {
        Command::new(name, -2, flags | LOCKS_ON_DEMAND | ACL_COLLECTIONS | ACL_DANGEROUS, sort)
            .key(1, RO | ACCESS)
            .unknown_keys(|_| None, RO | ACCESS)
    };
    vec![
        sorter("sort", WRITE | DENYOOM)
            .unknown_keys(locate_destination, OW | UPDATE)
            .since("1.0.0")
            .syntax(
                "key [BY pattern:pattern] [LIMIT (offset:int count:int)] \
                 [(GET pattern:pattern)...] [ASC|DESC] [ALPHA] [STORE destination:key]",
            )
            .summary("Returns or stores the items of a list, set or sorted set, in order."),
        sorter("sort_ro", READONLY)
            .since("7.0.0")
            .syntax(
                "key [BY pattern:pattern] [LIMIT (offset:int count:int)] \
                 [(GET pattern:pattern)...] [ASC|DESC] [ALPHA]",
            )
            .summary("As SORT, but cannot store."),
    ]
}

fn sort(call: &mut Call) -> Result {
    let (key, mut options) = (call.args.key()?, SortOptions::read(call)?);
    let source = call.txn.read_entry(key).map(Sortable::of).transpose()?;
    // A set's own order is an accident, which must not get into the data or decide a script.
    let must_repeat = options.destination.is_some() || call.origin == Origin::Script;
    if must_repeat && !options.sorts && matches!(source, Some(Sortable::Set(_))) {
        options = SortOptions { sorts: true, is_alphabetic: true, by: Pattern::Item, ..options };
    }

    // Ties then keep a set's own order, which is another on each server.
    let is_accidental = options.is_alphabetic && matches!(source, Some(Sortable::Set(_)));
    let items = match source {
        None => Vec::new(),
        Some(source) if !options.sorts => source.page(&options),
        Some(source) => {
            let items = source.items();
            sorted_page(call.txn, &items, &options)?
        }
    };
    let cells = items.iter().flat_map(|item| options.gets.iter().map(move |get| (get, item)));
    cells.clone().for_each(|(get, item)| get.look_up(call.txn, item));
    let values = cells.map(|(get, item)| get.value(call.txn, item));
    let count = items.len() * options.gets.len();
    if let Some(destination) = options.destination {
        let (mut list, limit) =
            (List::default(), BlockLimit::new(call.txn.config().list_block_size));
        values.for_each(|value| list.push(End::Right, value.as_deref().unwrap_or_default(), limit));
        if is_accidental {
            call.txn.journal(|effect| effect.word("DEL").word(destination));
        }
        if is_accidental && count > 0 {
            call.txn.journal(|effect| {
                effect.word("RPUSH").word(destination).words(list.items(End::Left))
            });
        }
        call.txn.store(destination, list, Event::list("sortstore"));
        call.reply.count(count);
    } else {
        call.reply.array(count);
        values.for_each(|value| call.reply.bulk_or_null(value));
    }
    Ok(())
}

#[derive(Clone, Copy)]
enum Sortable<'a> {
    List(&'a List),
    Set(&'a Set),
    SortedSet(&'a SortedSet),
}

impl<'a> Sortable<'a> {
    fn of(entry: &'a Entry) -> Result<Self> {
        (entry.downcast().map(Self::List))
            .or_else(|| entry.downcast().map(Self::Set))
            .or_else(|| entry.downcast().map(Self::SortedSet))
            .ok_or(Error::WRONG_TYPE)
    }

    /// Copies, because looking up another key may expire it and so needs the whole `Transaction`.
    fn items(self) -> Vec<SortItem> {
        match self {
            Self::List(list) => list.items(End::Left).map(|item| item.to_vec()).collect(),
            Self::Set(set) => set.iter().map(|member| member.to_vec()).collect(),
            Self::SortedSet(set) => set.iter().map(|(member, _)| member.to_vec()).collect(),
        }
    }

    /// The items within LIMIT, in the collection's own order. A set has no order to reverse.
    fn page(self, SortOptions { order, positions, .. }: &SortOptions) -> Vec<SortItem> {
        match self {
            Self::List(list) => {
                let indexes = order.select(0..list.len(), positions.clone());
                let mut page = Vec::from_iter(list.range(indexes).map(|item| item.to_vec()));
                if *order == Order::Descending {
                    page.reverse();
                }
                page
            }
            Self::Set(set) => {
                let page = set.iter().skip(positions.start).take(positions.len());
                page.map(|member| member.to_vec()).collect()
            }
            Self::SortedSet(set) => {
                let ranks = order.select(0..set.len(), positions.clone());
                set.range(ranks, *order).map(|(member, _)| member.to_vec()).collect()
            }
        }
    }
}

/// Sorts by number, with ties in the order of the items' bytes; or by text, with ties as they were.
fn sorted_page(
    txn: &mut Transaction,
    items: &[SortItem],
    options: &SortOptions,
) -> Result<Vec<SortItem>> {
    const NOT_A_SCORE: Error = Error::new("ERR One or more scores can't be converted into double");
    items.iter().for_each(|item| options.by.look_up(txn, item));
    let weighed = items.iter().map(|item| (options.by.value(txn, item), item));
    if options.is_alphabetic {
        let is_stored = options.destination.is_some();
        let texts =
            weighed.map(|(text, item)| (if is_stored { text } else { text.map(collated) }, item));
        return Ok(page_by(texts.collect(), options, |a, b| a.0.cmp(&b.0)));
    }
    let scores =
        weighed.map(|(text, item)| Some((text.as_deref().map_or(Some(0.0), parse_double)?, item)));
    let scores = Option::from_iter(scores).ok_or(NOT_A_SCORE)?;
    Ok(page_by(scores, options, |a, b| a.partial_cmp(b).expect("no score is NaN")))
}

/// Unless it stores, Redis collates as C does. In the C locale that is by bytes, up to a zero.
fn collated(text: Member) -> Member {
    let Member::Borrowed(text) = text else { return text };
    text[..memchr::memchr(0, text).unwrap_or(text.len())].into()
}

fn page_by<Weight>(
    mut weighed: Vec<(Weight, &SortItem)>,
    SortOptions { order, positions, .. }: &SortOptions,
    compare: impl Fn(&(Weight, &SortItem), &(Weight, &SortItem)) -> Ordering,
) -> Vec<SortItem> {
    weighed.sort_by(|a, b| if *order == Order::Ascending { compare(a, b) } else { compare(b, a) });
    let page = weighed.into_iter().skip(positions.start).take(positions.len());
    page.map(|(_, item)| item.clone()).collect()
}
