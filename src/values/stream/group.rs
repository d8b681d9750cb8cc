//! A consumer group: its consumers, and the entries that are pending, which means delivered and not
//! yet acknowledged.
//!
//! Pending entries are indexed by id, and each consumer has the ids of its own. A third index, by
//! time of delivery, serves only XREADGROUP's CLAIM, so it is built when that is first used.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::{GroupPosition, Id, tree_bytes};
use crate::clock::UnixMillis;

#[derive(Clone)]
pub struct Group {
    pub position: GroupPosition,
    consumers: BTreeMap<Arc<[u8]>, Consumer>,
    name_bytes: usize,
    pending: BTreeMap<Id, Pending>,
    by_age: Option<BTreeMap<Age, Id>>,
    released_count: usize,
    next_turn: u64,
}

#[derive(Clone)]
pub struct Consumer {
    /// When it last asked for entries.
    pub seen_at: UnixMillis,
    /// When it last got any.
    pub active_at: Option<UnixMillis>,
    pending: BTreeSet<Id>,
}

impl Consumer {
    pub fn pending_count(&self) -> usize {
        self.pending.len()
    }
}

#[derive(Clone)]
pub struct Pending {
    /// None once the entry is released, for any consumer to claim at once.
    pub owner: Option<Arc<[u8]>>,
    pub delivery: Delivery,
    /// Orders the deliveries of one millisecond.
    turn: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Delivery {
    /// Of the latest delivery. Zero for a released entry.
    pub time: UnixMillis,
    pub count: i64,
}

/// Sorts released entries first, and the others from the longest idle.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Age {
    owned_since: Option<UnixMillis>,
    turn: u64,
}

impl Pending {
    /// In milliseconds. None for a released entry, which counts as idle for ever.
    pub fn idle_time(&self, now: UnixMillis) -> Option<i64> {
        self.owner.as_ref().map(|_| (now - self.delivery.time).max(0))
    }

    pub fn has_idled(&self, millis: i64, now: UnixMillis) -> bool {
        self.idle_time(now).is_none_or(|idle| idle >= millis)
    }

    fn age(&self) -> Age {
        Age { owned_since: self.owner.as_ref().map(|_| self.delivery.time), turn: self.turn }
    }
}

impl Group {
    pub fn new(position: GroupPosition) -> Self {
        Self {
            position,
            consumers: BTreeMap::new(),
            name_bytes: 0,
            pending: BTreeMap::new(),
            by_age: None,
            released_count: 0,
            next_turn: 0,
        }
    }

    pub fn heap_bytes(&self) -> usize {
        self.name_bytes
            + tree_bytes::<(Arc<[u8]>, Consumer)>(self.consumers.len())
            + tree_bytes::<(Id, Pending)>(self.pending.len())
            + tree_bytes::<Id>(self.pending.len() - self.released_count)
            + tree_bytes::<(Age, Id)>(self.by_age.as_ref().map_or(0, BTreeMap::len))
    }

    /// In the order of their names.
    pub fn consumers(&self) -> impl ExactSizeIterator<Item = (&[u8], &Consumer)> {
        self.consumers.iter().map(|(name, consumer)| (&**name, consumer))
    }

    pub fn consumer_mut(&mut self, name: &[u8]) -> Option<&mut Consumer> {
        self.consumers.get_mut(name)
    }

    /// Says whether the consumer is new.
    pub fn add_consumer(&mut self, name: &[u8], now: UnixMillis) -> bool {
        let is_new = !self.consumers.contains_key(name);
        if is_new {
            let consumer = Consumer { seen_at: now, active_at: None, pending: BTreeSet::new() };
            self.consumers.insert(name.into(), consumer);
            self.name_bytes += name.len();
        }
        is_new
    }

    /// Its pending entries go with it. Returns their number.
    pub fn remove_consumer(&mut self, name: &[u8]) -> Option<usize> {
        let consumer = self.consumers.remove(name)?;
        self.name_bytes -= name.len();
        Some(consumer.pending.into_iter().filter(|&id| self.acknowledge(id)).count())
    }

    pub fn pending_count(&self) -> usize {
        self.pending.len()
    }

    pub fn released_count(&self) -> usize {
        self.released_count
    }

    pub fn pending(&self, id: Id) -> Option<&Pending> {
        self.pending.get(&id)
    }

    pub fn pending_in(
        &self,
        ids: RangeInclusive<Id>,
    ) -> impl DoubleEndedIterator<Item = (Id, &Pending)> {
        let range = (!ids.is_empty()).then(|| self.pending.range(ids));
        range.into_iter().flatten().map(|(&id, pending)| (id, pending))
    }

    /// As [`Self::pending_in`], for the entries of one consumer.
    pub fn pending_for(
        &self,
        consumer: &[u8],
        ids: RangeInclusive<Id>,
    ) -> impl Iterator<Item = (Id, &Pending)> + use<'_> {
        let consumer = self.consumers.get(consumer).filter(|_| !ids.is_empty());
        let range = consumer.map(|consumer| consumer.pending.range(ids));
        range.into_iter().flatten().map(|id| (*id, &self.pending[id]))
    }

    /// In the order in which they were released.
    pub fn released(&self) -> impl Iterator<Item = (Id, &Pending)> {
        let released = self.pending_in(Id::ALL).filter(|(_, pending)| pending.owner.is_none());
        let mut released = Vec::from_iter(released.take(self.released_count));
        released.sort_unstable_by_key(|(_, pending)| pending.turn);
        released.into_iter()
    }

    /// Released entries first, then the others from the longest idle.
    pub fn pending_by_age(&mut self) -> impl Iterator<Item = (Id, &Pending)> {
        let by_age = self.by_age.get_or_insert_with(|| {
            self.pending.iter().map(|(&id, pending)| (pending.age(), id)).collect()
        });
        by_age.values().map(|id| (*id, &self.pending[id]))
    }

    /// Makes an entry pending for a consumer that exists, whoever had it before.
    pub fn assign(&mut self, id: Id, consumer: &[u8], delivery: Delivery) {
        let owner = self.consumers.get_key_value(consumer).map(|(name, _)| name.clone());
        debug_assert!(owner.is_some());
        self.put(id, owner, delivery);
    }

    /// Makes an entry pending for nobody.
    pub fn release(&mut self, id: Id, delivery_count: i64) {
        self.put(id, None, Delivery { time: 0, count: delivery_count });
    }

    /// Says whether the entry was pending.
    pub fn acknowledge(&mut self, id: Id) -> bool {
        self.pending.remove(&id).map(|pending| self.unindex(id, &pending)).is_some()
    }

    /// Whether the entry is yet to be delivered, or to be acknowledged.
    pub fn needs(&self, id: Id) -> bool {
        id > self.position.last_delivered || self.pending.contains_key(&id)
    }

    fn put(&mut self, id: Id, owner: Option<Arc<[u8]>>, delivery: Delivery) {
        let pending = Pending { owner, delivery, turn: self.next_turn };
        self.next_turn += 1;
        if let Some(old) = self.pending.insert(id, pending.clone()) {
            self.unindex(id, &old);
        }
        if let Some(by_age) = &mut self.by_age {
            by_age.insert(pending.age(), id);
        }
        self.released_count += usize::from(pending.owner.is_none());
        if let Some(owned) = self.ids_of_owner(&pending) {
            owned.insert(id);
        }
    }

    fn unindex(&mut self, id: Id, pending: &Pending) {
        if let Some(by_age) = &mut self.by_age {
            by_age.remove(&pending.age());
        }
        self.released_count -= usize::from(pending.owner.is_none());
        if let Some(owned) = self.ids_of_owner(pending) {
            owned.remove(&id);
        }
    }

    fn ids_of_owner(&mut self, pending: &Pending) -> Option<&mut BTreeSet<Id>> {
        Some(&mut self.consumers.get_mut(pending.owner.as_ref()?)?.pending)
    }
}
