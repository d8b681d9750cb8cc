//! Commands that read a list.

use super::parse_directed_count;
use crate::commands::common::range;
use crate::engine::prelude::*;
use crate::values::List;
use crate::values::list::End;

pub fn commands() -> Vec<Command> {
    vec![
        Command::new("llen", 2, READONLY | FAST, llen)
            .key(1, RO)
            .since("1.0.0")
            .syntax("key")
            .summary("Returns the number of items in a list."),
        Command::new("lindex", 3, READONLY, lindex)
            .key(1, RO | ACCESS)
            .since("1.0.0")
            .syntax("key index:int")
            .summary("Returns the item at an index."),
        Command::new("lrange", 4, READONLY, lrange)
            .key(1, RO | ACCESS)
            .since("1.0.0")
            .syntax("key start:int stop:int")
            .summary("Returns the items from one index through another."),
        Command::new("lpos", -3, READONLY, lpos)
            .key(1, RO | ACCESS)
            .since("6.0.6")
            .syntax("key element [RANK rank:int] [COUNT num-matches:int] [MAXLEN len:int]")
            .summary("Returns where an item occurs in a list."),
    ]
}

fn llen(call: &mut Call) -> Result {
    let key = call.args.key()?;
    call.reply.count(call.txn.read::<List>(key)?.map_or(0, List::len));
    Ok(())
}

fn lindex(call: &mut Call) -> Result {
    let key = call.args.key()?;
    let Some(list) = call.txn.read::<List>(key)? else {
        call.reply.null();
        return Ok(());
    };
    let index = range::of_item(call.args.integer()?, list.len());
    call.reply.bulk_or_null(index.and_then(|index| list.range(index..index + 1).next()));
    Ok(())
}

fn lrange(call: &mut Call) -> Result {
    let (key, start, stop) = (call.args.key()?, call.args.integer()?, call.args.integer()?);
    let Some(list) = call.txn.read::<List>(key)? else {
        call.reply.array(0);
        return Ok(());
    };
    let indexes = range::of_items(start, stop, list.len());
    call.reply.array(indexes.len());
    list.range(indexes).for_each(|item| call.reply.bulk(item));
    Ok(())
}

fn lpos(call: &mut Call) -> Result {
    let (key, wanted) = (call.args.key()?, call.args.bytes()?);
    let search = Search::parse(&mut call.args)?;
    let list = call.txn.read::<List>(key)?;
    let mut indexes = list.into_iter().flat_map(|list| search.indexes(list, wanted));
    match search.most_matches {
        Some(most) => call.reply.counted(Reply::array, |reply| {
            indexes.take(most).inspect(|&index| reply.count(index)).count()
        }),
        None => match indexes.next() {
            Some(index) => call.reply.count(index),
            None => call.reply.null(),
        },
    }
    Ok(())
}

/// LPOS's options.
struct Search {
    from: End,
    skipped_matches: usize,
    /// With COUNT, the reply is an array.
    most_matches: Option<usize>,
    most_compared: usize,
}

impl Search {
    fn parse(args: &mut Args) -> Result<Self> {
        const ZERO_RANK: Error = Error::new(
            "ERR RANK can't be zero: use 1 to start from the first match, 2 from the second ... \
             or use negative to start from the end of the list",
        );
        let mut search = Self {
            from: End::Left,
            skipped_matches: 0,
            most_matches: None,
            most_compared: usize::MAX,
        };
        while let Some(option) = args.option() {
            match &*option {
                b"RANK" => {
                    let (from, rank) = parse_directed_count(args)?;
                    (search.from, search.skipped_matches) =
                        (from, rank.checked_sub(1).ok_or(ZERO_RANK)?);
                }
                b"COUNT" => search.most_matches = Some(range::parse_limit(args, "COUNT")?),
                b"MAXLEN" => search.most_compared = range::parse_limit(args, "MAXLEN")?,
                _ => return Err(Error::SYNTAX),
            }
        }
        Ok(search)
    }

    fn indexes(&self, list: &List, wanted: &[u8]) -> impl Iterator<Item = usize> {
        let compared = list.matches(self.from, wanted).take(self.most_compared).enumerate();
        let matches = compared.filter(|&(_, is_wanted)| is_wanted).skip(self.skipped_matches);
        matches
            .map(|(steps, _)| if self.from == End::Left { steps } else { list.len() - 1 - steps })
    }
}
