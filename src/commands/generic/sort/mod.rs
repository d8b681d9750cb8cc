//! SORT: the items of a list, set or sorted set, put in order by themselves or by other keys.

mod options;
mod pattern;

use std::cmp::Ordering;

use crate::commands::call::Origin;
use crate::commands::prelude::*;
use crate::keyspace::{Db, Entry};
use crate::number::parse_double;
use crate::types::list::{BlockLimit, End};
use crate::types::sorted_set::Order;
use crate::types::{List, Set, SortedSet};
use options::{Options, locate_destination};

type Item = Vec<u8>;

pub fn commands() -> Vec<Command> {
    // The patterns can lead to any key.
    let sorter = |name, flags| {
        Command::new(name, -2, flags | ROAMS | ACL_COLLECTIONS | ACL_DANGEROUS, sort)
            .key(1, RO | ACCESS)
            .unknown_keys(|_| None, RO | ACCESS)
    };
    vec![
        sorter("sort", WRITE | DENYOOM).unknown_keys(locate_destination, OW | UPDATE).docs(
            "1.0.0",
            "key [BY pattern:pattern] [LIMIT (offset:int count:int)] [(GET pattern:pattern)...] \
             [ASC|DESC] [ALPHA] [STORE destination:key]",
            "Returns or stores the items of a list, set or sorted set, in order.",
        ),
        sorter("sort_ro", READONLY).docs(
            "7.0.0",
            "key [BY pattern:pattern] [LIMIT (offset:int count:int)] [(GET pattern:pattern)...] \
             [ASC|DESC] [ALPHA]",
            "As SORT, but cannot store.",
        ),
    ]
}

fn sort(call: &mut Call) -> Result {
    let (key, mut options) = (call.args.key()?, Options::read(call)?);
    let source = call.db.read_entry(key).map(Source::of).transpose()?;
    // A set's own order is an accident, which must not get into the data or decide a script.
    let must_repeat = options.destination.is_some() || call.origin == Origin::Script;
    if must_repeat && !options.sorts && matches!(source, Some(Source::Set(_))) {
        options = Options { sorts: true, is_alphabetic: true, by: None, ..options };
    }

    let items = match source {
        None => Vec::new(),
        Some(source) if !options.sorts => source.page(&options),
        Some(source) => {
            let items = source.items();
            sorted_page(call.db, items, &options)?
        }
    };
    let values = look_up_values(call.db, items, &options);
    if let Some(destination) = options.destination {
        call.reply.count(values.len());
        store(call.db, destination, &values);
    } else {
        call.reply.array(values.len());
        values.into_iter().for_each(|value| call.reply.bulk_or_null(value));
    }
    Ok(())
}

#[derive(Clone, Copy)]
enum Source<'a> {
    List(&'a List),
    Set(&'a Set),
    SortedSet(&'a SortedSet),
}

impl<'a> Source<'a> {
    fn of(entry: &'a Entry) -> Result<Self> {
        (entry.downcast().map(Self::List))
            .or_else(|| entry.downcast().map(Self::Set))
            .or_else(|| entry.downcast().map(Self::SortedSet))
            .ok_or(Error::WRONG_TYPE)
    }

    /// Copies, because looking up another key may expire it and so needs the whole `Db`.
    fn items(self) -> Vec<Item> {
        match self {
            Self::List(list) => list.items(End::Left).map(Item::from).collect(),
            Self::Set(set) => set.iter().map(|member| member.to_vec()).collect(),
            Self::SortedSet(set) => set.iter().map(|(member, _)| member.into()).collect(),
        }
    }

    /// The items within LIMIT, in the collection's own order. A set has no order to reverse.
    fn page(self, Options { order, positions, .. }: &Options) -> Vec<Item> {
        match self {
            Self::List(list) => {
                let indexes = order.select(0..list.len(), positions.clone());
                let mut page = Vec::from_iter(list.range(indexes).map(Item::from));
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
                set.range(ranks, *order).map(|(member, _)| member.into()).collect()
            }
        }
    }
}

/// Sorts by number, with ties in the order of the items' bytes; or by text, with ties as they were.
fn sorted_page(db: &mut Db, items: Vec<Item>, options: &Options) -> Result<Vec<Item>> {
    let weights = items.iter().map(|item| match options.by {
        Some(pattern) => pattern.look_up(db, item),
        None => Some(item.clone()),
    });
    if options.is_alphabetic {
        let is_stored = options.destination.is_some();
        let texts =
            Vec::from_iter(weights.map(|text| if is_stored { text } else { text.map(collated) }));
        return Ok(page_by(texts.into_iter().zip(items).collect(), options, |a, b| a.0.cmp(&b.0)));
    }
    let scores = weights.map(|text| text.map_or(Some(0.0), |text| parse_double(&text)));
    let scores: Vec<f64> = Option::from_iter(scores)
        .ok_or(Error::new("ERR One or more scores can't be converted into double"))?;
    let compare = |a: &(f64, Item), b: &(f64, Item)| a.partial_cmp(b).expect("no score is NaN");
    Ok(page_by(scores.into_iter().zip(items).collect(), options, compare))
}

/// Unless it stores, Redis collates as C does. In the C locale that is by bytes, up to a zero.
fn collated(mut text: Vec<u8>) -> Vec<u8> {
    text.truncate(memchr::memchr(0, &text).unwrap_or(text.len()));
    text
}

fn page_by<Weight>(
    mut weighed: Vec<(Weight, Item)>,
    Options { order, positions, .. }: &Options,
    compare: impl Fn(&(Weight, Item), &(Weight, Item)) -> Ordering,
) -> Vec<Item> {
    weighed.sort_by(|a, b| if *order == Order::Ascending { compare(a, b) } else { compare(b, a) });
    weighed.into_iter().skip(positions.start).take(positions.len()).map(|(_, item)| item).collect()
}

/// For each item, what each GET leads to; or with no GET, the item.
fn look_up_values(
    db: &mut Db,
    items: Vec<Item>,
    Options { gets, .. }: &Options,
) -> Vec<Option<Vec<u8>>> {
    if gets.is_empty() {
        return items.into_iter().map(Some).collect();
    }
    let cells = items.iter().flat_map(|item| gets.iter().map(move |pattern| (item, pattern)));
    cells.map(|(item, pattern)| pattern.look_up(db, item)).collect()
}

fn store(db: &mut Db, destination: &[u8], values: &[Option<Vec<u8>>]) {
    let (mut list, limit) = (List::default(), BlockLimit::new(db.config().list_block_size));
    for value in values {
        list.push(End::Right, value.as_deref().unwrap_or_default(), limit);
    }
    db.store(destination, list, Event::list("sortstore"));
}
