//! What every write shares. It finds all its targets and checks them before it changes any, so one
//! that is refused leaves the document as it was.

use std::cmp::{Ordering, Reverse};

use super::{NO_KEY, WRONG_TYPE};
use crate::engine::prelude::*;
use crate::keyspace::{KeyHandle, Source, Transaction};
use crate::modules::json::document::Location;
use crate::modules::json::path::Matches;
use crate::modules::json::{Budget, Document, Node, Path};

/// What one command may do. A journal is held to none of it: its commands were accepted once.
pub struct Limits {
    is_replay: bool,
    /// How many bytes it may add by putting its values in more places than one.
    spare_bytes: usize,
}

impl Limits {
    #[inline]
    pub fn of(txn: &Transaction) -> Self {
        Self { is_replay: txn.source() != Source::Clients, spare_bytes: txn.longest_string() }
    }

    #[inline]
    pub fn budget(&self, document_bytes: usize) -> Budget {
        if self.is_replay { Budget::UNLIMITED } else { Budget::for_bytes(document_bytes) }
    }

    pub fn admit(&mut self, bytes: usize, places: usize) -> Result {
        let rest = self.spare_bytes.checked_sub(bytes.saturating_mul(places.saturating_sub(1)));
        self.spare_bytes =
            rest.ok_or(Error::new("ERR the write would add more than proto-max-bulk-len"))?;
        Ok(())
    }
}

#[inline]
pub fn document_of<'a>(handle: &'a mut KeyHandle) -> Result<Option<&'a mut Document>> {
    handle.get().map_err(|_| WRONG_TYPE)
}

/// For a document that must exist. `change` says whether it made one. The event is named after the
/// command.
#[inline]
pub fn update(
    call: &mut Call,
    key: &[u8],
    change: impl FnOnce(&mut Document, &mut Limits, &mut Reply) -> Result<bool>,
) -> Result {
    let mut limits = Limits::of(call.txn);
    call.txn.write(key, |handle| {
        if change(document_of(handle)?.ok_or(NO_KEY)?, &mut limits, call.reply)? {
            handle.changed(Event::module(call.command.name));
        }
        Ok(())
    })
}

/// The matches of a path, and what a command has found out about each that it can change.
pub struct Targets<T> {
    pub matches: Matches<Option<(Location, T)>>,
    /// For a legacy path, the one match that the reply is about.
    reported: Option<usize>,
}

impl<T> Targets<T> {
    /// `pick` passes over a value of the wrong type. With an error for that, the path is taken as a
    /// legacy one, which must have a match of the right type.
    #[inline]
    pub fn find(
        document: &Document,
        path: &str,
        limits: &Limits,
        if_legacy: Option<Error>,
        pick: impl Fn(Node) -> Option<T>,
    ) -> Result<Self> {
        let found = Path::parse(path)?
            .locate(document.root(), &mut limits.budget(document.heap_bytes()))?;
        let matches =
            Matches::from_iter(found.into_iter().map(|(at, node)| Some((at, pick(node)?))));
        let last = |error| matches.iter().rposition(Option::is_some).ok_or(error);
        let reported = if_legacy.filter(|_| Path::is_legacy(path)).map(last).transpose()?;
        Ok(Self { matches, reported })
    }

    /// For a command that moves elements. Redis sorts its matches, and reports the last.
    pub fn sorted(mut self, document: &Document) -> Self {
        if self.reported.is_some() {
            let last = self.numbered().max_by(|(_, a), (_, b)| redis_order(document.root(), a, b));
            self.reported = last.map(|(index, _)| index);
        }
        self
    }

    pub fn iter(&self) -> impl Iterator<Item = &(Location, T)> {
        self.matches.iter().flatten()
    }

    pub fn count(&self) -> usize {
        self.iter().count()
    }

    /// Goes from the end of the document to its start, and from inside out, so that no change moves
    /// a target that is yet to come.
    pub fn change<R>(&self, mut change: impl FnMut(&[usize]) -> R) -> Matches<Option<R>> {
        let mut order = Matches::from_iter(self.numbered());
        order.sort_by_key(|&(_, location)| Reverse(location));
        let mut outcomes = Matches::from_iter(self.matches.iter().map(|_| None));
        order.into_iter().for_each(|(index, location)| outcomes[index] = Some(change(location)));
        outcomes
    }

    /// The one outcome that a legacy path reports.
    pub fn legacy_outcome<'a, R>(&self, outcomes: &'a [Option<R>]) -> Option<&'a R> {
        outcomes[self.reported?].as_ref()
    }

    pub fn reply<R>(
        &self,
        reply: &mut Reply,
        outcomes: &[Option<R>],
        write: impl Fn(&mut Reply, &R),
    ) {
        if let Some(outcome) = self.legacy_outcome(outcomes) {
            return write(reply, outcome);
        }
        reply.array(outcomes.len());
        for outcome in outcomes {
            match outcome {
                Some(outcome) => write(reply, outcome),
                None => reply.null(),
            }
        }
    }

    /// Replies with the length that `change` leaves each target with, and says whether there was one.
    pub fn resize(&self, reply: &mut Reply, change: impl FnMut(&[usize]) -> usize) -> bool {
        self.reply(reply, &self.change(change), |reply, &length| reply.count(length));
        self.count() > 0
    }

    fn numbered(&self) -> impl Iterator<Item = (usize, &Location)> {
        self.matches.iter().enumerate().filter_map(|(index, it)| Some((index, &it.as_ref()?.0)))
    }
}

/// Drops repeats, and locations that lie inside another. The rest are sorted.
pub fn keep_outermost(locations: &mut Matches<Location>) {
    locations.sort_unstable();
    locations.dedup_by(|inner, outer| inner.starts_with(outer));
}

/// The order in which Redis goes through an object's members: names, and then numbers, descending.
pub fn rank(name: &[u8]) -> impl Ord {
    let number = str::from_utf8(name).ok().and_then(|name| name.parse::<usize>().ok());
    (number.map(Reverse), name)
}

fn redis_order(root: Node, a: &[usize], b: &[usize]) -> Ordering {
    let Some(fork) = a.iter().zip(b).position(|(a, b)| a != b) else {
        return b.len().cmp(&a.len());
    };
    let Some(members) = root.at(&a[..fork]).as_object() else { return b.cmp(a) };
    let rank_at = |position| members.get(position).map(|member| rank(member.name().bytes));
    rank_at(a[fork]).cmp(&rank_at(b[fork]))
}
