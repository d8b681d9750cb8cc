//! Lists, sets, sorted sets and hashes: a count and so many items, or [packs](Pack).

use std::io::BufRead;
use std::ops::Range;

use super::Decoder;
use crate::clock::UnixMillis;
use crate::persistence::rdb::error::{Problem, Result, require};
use crate::persistence::rdb::input::Input;
use crate::persistence::rdb::packs::{Item, Pack};
use crate::values::hash::{Field, LATEST_DEADLINE};
use crate::values::list::End;
use crate::values::set::Member;
use crate::values::{Hash, List, Set, SortedSet};

/// Items are added in batches: a small collection is then packed in one go, and a large one is
/// never in memory twice.
const BATCH_ITEMS: usize = 1024;
const REPEATED: &str = "a member or field is there twice";
const UNEVEN: &str = "the last member or field of a pack is incomplete";

#[derive(Clone, Copy)]
pub enum Scores {
    Binary,
    Text,
}

/// Where the fields of a hash have their deadlines.
#[derive(Clone, Copy)]
pub enum Deadlines {
    None,
    /// Before the name, counted so that 1 is `base`. Zero is none.
    Before {
        base: UnixMillis,
    },
    /// After the value. -1 is none.
    After,
}

impl<R: BufRead> Decoder<R> {
    pub(super) fn list(&mut self) -> Result<List> {
        let mut list = List::default();
        for _ in 0..self.input.length()? {
            list.push(End::Right, self.input.string_in(&mut self.buffer)?, self.list_limit);
        }
        Ok(list)
    }

    pub(super) fn list_of_ziplists(&mut self, count: u64) -> Result<List> {
        let mut list = List::default();
        (0..count).try_for_each(|_| self.extend_list(&mut list, Pack::Ziplist))?;
        Ok(list)
    }

    pub(super) fn list_of_listpacks(&mut self) -> Result<List> {
        const ONE_ITEM: u64 = 1;
        const LISTPACK: u64 = 2;
        let (mut list, limit) = (List::default(), self.list_limit);
        for _ in 0..self.input.length()? {
            match self.input.length()? {
                ONE_ITEM => list.push(End::Right, self.input.string_in(&mut self.buffer)?, limit),
                LISTPACK => self.extend_list(&mut list, Pack::Listpack)?,
                _ => return Err(Problem::Damaged("a list has a node of an unknown kind")),
            }
        }
        Ok(list)
    }

    pub(super) fn set(&mut self) -> Result<Set> {
        let (mut set, limits) = (Set::default(), self.set_limits);
        self.in_batches(take_string, |bytes, members| {
            set.add_all(&Vec::from_iter(members.map(|member| &bytes[member])), limits)
        })?;
        Ok(set)
    }

    pub(super) fn packed_set(&mut self, pack: Pack) -> Result<Set> {
        let (mut set, limits, texts) = (Set::default(), self.set_limits, self.texts(pack)?);
        require(set.add_all(&Vec::from_iter(texts.iter().map(AsRef::as_ref)), limits), REPEATED)?;
        Ok(set)
    }

    pub(super) fn sorted_set(&mut self, scores: Scores) -> Result<SortedSet> {
        let (mut set, limits) = (SortedSet::default(), self.sorted_set_limits);
        self.in_batches(
            |input, bytes| Ok((take_string(input, bytes)?, take_score(input, scores)?)),
            |bytes, members| {
                let members = members.map(|(member, score)| (&bytes[member], score));
                set.add_all(members.collect(), limits)
            },
        )?;
        Ok(set)
    }

    pub(super) fn packed_sorted_set(&mut self, pack: Pack) -> Result<SortedSet> {
        let (mut set, limits) = (SortedSet::default(), self.sorted_set_limits);
        let texts = self.texts(pack)?;
        let members = rows(&texts)?.map(|[member, score]| Ok((&**member, parse_score(score)?)));
        require(set.add_all(members.collect::<Result<_>>()?, limits), REPEATED)?;
        Ok(set)
    }

    pub(super) fn hash(&mut self, deadlines: Deadlines) -> Result<Hash> {
        let (mut hash, limits) = (Hash::default(), self.hash_limits);
        self.in_batches(
            |input, bytes| take_field(input, bytes, deadlines),
            |bytes, fields| {
                let fields = fields.map(|(name, value, deadline)| Field {
                    name: &bytes[name],
                    value: &bytes[value],
                    deadline,
                });
                hash.add_all(fields.collect(), limits)
            },
        )?;
        Ok(hash)
    }

    pub(super) fn packed_hash(&mut self, pack: Pack) -> Result<Hash> {
        let (mut hash, limits, texts) = (Hash::default(), self.hash_limits, self.texts(pack)?);
        let fields = rows(&texts)?.map(|[name, value]| Field { name, value, deadline: None });
        require(hash.add_all(fields.collect(), limits), REPEATED)?;
        Ok(hash)
    }

    /// Each name and value is followed by a deadline, or by zero.
    pub(super) fn packed_expiring_hash(&mut self) -> Result<Hash> {
        let (mut hash, limits) = (Hash::default(), self.hash_limits);
        let texts = self.texts(Pack::Listpack)?;
        let fields = rows(&texts)?.map(|[name, value, time]| {
            let deadline = match Item::Bytes(time).integer() {
                Some(0) => None,
                time => Some(field_deadline(time)?),
            };
            Ok(Field { name, value, deadline })
        });
        require(hash.add_all(fields.collect::<Result<_>>()?, limits), REPEATED)?;
        hash.allow_deadlines();
        Ok(hash)
    }

    fn extend_list(&mut self, list: &mut List, pack: Pack) -> Result {
        for item in pack.items(self.input.string_in(&mut self.buffer)?)? {
            list.push(End::Right, &item.text(), self.list_limit);
        }
        Ok(())
    }

    fn texts(&mut self, pack: Pack) -> Result<Vec<Member<'_>>> {
        let items = pack.items(self.input.string_in(&mut self.buffer)?)?;
        Ok(items.into_iter().map(Item::text).collect())
    }

    /// Reads a count and so many items. `take` leaves an item's strings in a buffer, which `add`
    /// is lent along with the batch. It says whether all of them were new.
    fn in_batches<T>(
        &mut self,
        mut take: impl FnMut(&mut Input<R>, &mut Vec<u8>) -> Result<T>,
        mut add: impl FnMut(&[u8], std::vec::Drain<T>) -> bool,
    ) -> Result {
        let count = self.input.length()?;
        let mut batch = Vec::with_capacity(count.min(BATCH_ITEMS as u64) as usize);
        self.buffer.clear();
        for left in (0..count).rev() {
            batch.push(take(&mut self.input, &mut self.buffer)?);
            if left == 0 || batch.len() == BATCH_ITEMS {
                require(add(&self.buffer, batch.drain(..)), REPEATED)?;
                self.buffer.clear();
            }
        }
        Ok(())
    }
}

fn rows<'a, const N: usize>(texts: &'a [Member]) -> Result<std::slice::Iter<'a, [Member<'a>; N]>> {
    let (rows, rest) = texts.as_chunks();
    require(rest.is_empty(), UNEVEN).map(|()| rows.iter())
}

/// Returns where in `bytes` it has put the string.
#[inline]
fn take_string(input: &mut Input<impl BufRead>, bytes: &mut Vec<u8>) -> Result<Range<usize>> {
    let start = bytes.len();
    input.append_string(bytes)?;
    Ok(start..bytes.len())
}

fn take_field(
    input: &mut Input<impl BufRead>,
    bytes: &mut Vec<u8>,
    deadlines: Deadlines,
) -> Result<(Range<usize>, Range<usize>, Option<UnixMillis>)> {
    let mut deadline = None;
    if let Deadlines::Before { base } = deadlines
        && let Some(offset) = input.length()?.checked_sub(1)
    {
        deadline = Some(field_deadline(base.checked_add_unsigned(offset))?);
    }
    let (name, value) = (take_string(input, bytes)?, take_string(input, bytes)?);
    if let Deadlines::After = deadlines {
        deadline = match input.millis()? {
            -1 => None,
            // Valkey allows later deadlines than Redis, whose last is in the year 4199.
            time => Some(field_deadline(Some(time.min(LATEST_DEADLINE)))?),
        };
    }
    Ok((name, value, deadline))
}

fn field_deadline(time: Option<UnixMillis>) -> Result<UnixMillis> {
    let deadline = time.filter(|time| (0..=LATEST_DEADLINE).contains(time));
    deadline.ok_or(Problem::Damaged("a field's deadline is out of range"))
}

fn take_score(input: &mut Input<impl BufRead>, scores: Scores) -> Result<f64> {
    match scores {
        Scores::Binary => score(input.double()?),
        // The highest lengths stand for scores of their own.
        Scores::Text => match input.byte()? {
            255 => Ok(f64::NEG_INFINITY),
            254 => Ok(f64::INFINITY),
            253 => score(f64::NAN),
            len => {
                let mut text = Vec::new();
                input.append_bytes(len.into(), &mut text)?;
                parse_score(&text)
            }
        },
    }
}

fn parse_score(text: &[u8]) -> Result<f64> {
    score(str::from_utf8(text).ok().and_then(|text| text.parse().ok()).unwrap_or(f64::NAN))
}

fn score(number: f64) -> Result<f64> {
    require(!number.is_nan(), "a score is not a number").map(|()| number)
}
