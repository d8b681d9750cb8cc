//! Streams: a [`Log`] of entries in the order of their [`Id`]s, the consumer [`Group`]s that read
//! it, and what its idempotent [`Producers`] have lately added.

mod block;
mod group;
mod id;
mod log;
mod node;
mod position;
mod producers;
mod stored;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

pub use block::{BlockLimits, Field, StreamEntry};
pub use group::{Consumer, Delivery, Group, Pending};
pub use id::Id;
pub use log::{Log, Metadata, Threshold, Trim, Trimmed};
pub use position::GroupPosition;
pub use producers::{Producers, Window};

use crate::clock::UnixMillis;
use crate::collections::Compactor;
use crate::values::Value;

#[derive(Clone)]
pub struct Stream {
    pub log: Log,
    /// Boxed, since a tree's first node has room for eleven.
    groups: BTreeMap<Box<[u8]>, Box<Group>>,
    group_bytes: usize,
    window: Window,
    producers: Option<Box<Producers>>,
    /// After this, a pending entry will have idled long enough for a blocked reader to claim it.
    alarm: Option<UnixMillis>,
}

/// What removing an entry does about the groups that still refer to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum References {
    /// It stays pending for them.
    Keep,
    /// It is acknowledged for them.
    Delete,
    /// It is not removed while any of them needs it.
    Respect,
}

/// What came of deleting an entry.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Deletion {
    Done,
    NoSuchEntry,
    StillNeeded,
}

impl Stream {
    pub fn new(window: Window) -> Self {
        let (log, groups) = Default::default();
        Self { log, groups, group_bytes: 0, window, producers: None, alarm: None }
    }

    /// In the order of their names.
    pub fn groups(&self) -> impl ExactSizeIterator<Item = (&[u8], &Group)> {
        self.groups.iter().map(|(name, group)| (&**name, &**group))
    }

    pub fn group(&self, name: &[u8]) -> Option<&Group> {
        self.groups.get(name).map(|group| &**group)
    }

    /// Lends out a group, if there is one of that name, along with the entries that it reads.
    #[inline]
    pub fn change_group<R>(
        &mut self,
        name: &[u8],
        change: impl FnOnce(&mut Group, &Log) -> R,
    ) -> Option<R> {
        let group = self.groups.get_mut(name)?;
        Some(counting_bytes(&mut self.group_bytes, group, |group| change(group, &self.log)))
    }

    /// Says whether the name was free.
    pub fn add_group(&mut self, name: &[u8], position: GroupPosition) -> bool {
        let is_free = !self.groups.contains_key(name);
        if is_free {
            self.groups.insert(name.into(), Box::new(Group::new(position)));
            self.group_bytes += name.len() + size_of::<Group>();
        }
        is_free
    }

    /// Says whether there was such a group.
    pub fn remove_group(&mut self, name: &[u8]) -> bool {
        let Some(group) = self.groups.remove(name) else { return false };
        self.group_bytes -= name.len() + size_of::<Group>() + group.heap_bytes();
        true
    }

    pub fn delete(&mut self, id: Id, references: References) -> Deletion {
        if !release(&mut self.groups, &mut self.group_bytes, id, references) {
            Deletion::StillNeeded
        } else if self.log.delete(id) {
            Deletion::Done
        } else {
            Deletion::NoSuchEntry
        }
    }

    #[inline]
    pub fn trim(&mut self, trim: Trim, references: References) -> Trimmed {
        let Self { log, groups, group_bytes, .. } = self;
        match references {
            References::Keep => log.trim(trim),
            _ => log.trim_each(trim, |id| release(groups, group_bytes, id, references)),
        }
    }

    pub fn window(&self) -> Window {
        self.window
    }

    /// A different window starts afresh. Says whether it was different.
    pub fn set_window(&mut self, window: Window) -> bool {
        let is_different = std::mem::replace(&mut self.window, window) != window;
        if is_different && let Some(producers) = &mut self.producers {
            producers.forget_all();
        }
        is_different
    }

    pub fn producers(&self) -> Option<&Producers> {
        self.producers.as_deref()
    }

    pub fn producers_mut(&mut self) -> &mut Producers {
        self.producers.get_or_insert_default()
    }

    /// Asks for blocked readers to be tried again once this time is past, or sooner.
    pub fn set_alarm(&mut self, time: UnixMillis) {
        self.alarm = Some(self.alarm.map_or(time, |alarm| alarm.min(time)));
    }

    /// Does what [`Value::next_deadline`] was for, and says whether the alarm has rung.
    pub fn catch_up(&mut self, now: UnixMillis) -> bool {
        if let Some(producers) = &mut self.producers
            && producers.next_sweep().is_some_and(|time| time < now)
        {
            producers.sweep(self.window, now);
        }
        self.alarm.take_if(|time| *time < now).is_some()
    }
}

impl Value for Stream {
    fn defragment(&mut self, cursor: u64, compactor: &mut Compactor) -> Option<u64> {
        self.log.defragment(cursor as usize, compactor).map(|next| next as u64)
    }

    fn is_exhausted(&self) -> bool {
        false
    }

    fn heap_bytes(&self) -> usize {
        self.log.heap_bytes()
            + self.group_bytes
            + tree_bytes::<(Box<[u8]>, Box<Group>)>(self.groups.len())
            + self
                .producers()
                .map_or(0, |producers| size_of::<Producers>() + producers.heap_bytes())
    }

    fn encoding(&self) -> &'static str {
        "stream"
    }

    fn next_deadline(&self) -> Option<UnixMillis> {
        self.alarm.into_iter().chain(self.producers().and_then(Producers::next_sweep)).min()
    }
}

/// Prepares the groups for an entry's removal, and says whether it may go.
fn release(
    groups: &mut BTreeMap<Box<[u8]>, Box<Group>>,
    bytes: &mut usize,
    id: Id,
    references: References,
) -> bool {
    if references == References::Delete {
        for group in groups.values_mut() {
            counting_bytes(bytes, group, |group| group.acknowledge(id));
        }
    }
    references != References::Respect || !groups.values().any(|group| group.needs(id))
}

#[inline]
fn counting_bytes<R>(
    total: &mut usize,
    group: &mut Group,
    change: impl FnOnce(&mut Group) -> R,
) -> R {
    *total -= group.heap_bytes();
    let result = change(group);
    *total += group.heap_bytes();
    result
}

/// The standard B-tree does not tell its size. Its nodes have room for eleven items, and ascending
/// keys, which are the rule here, leave six in each and one between.
fn tree_bytes<Item>(len: usize) -> usize {
    len.div_ceil(7)
        * crate::collections::size_class(11 * size_of::<Item>() + 2 * size_of::<usize>())
}
