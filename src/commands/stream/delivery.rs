//! What XREADGROUP, XCLAIM and XAUTOCLAIM share: handing entries to a consumer.
//!
//! Which entries it gets depends on the time, so the journal has the outcome instead of the request.

use smallvec::SmallVec;

use super::groups::CONSUMER_CREATED;
use super::ids::Ids;
use super::{existing_stream, no_such_key_or_group};
use crate::clock::UnixMillis;
use crate::engine::prelude::*;
use crate::keyspace::KeyHandle;
use crate::values::stream::{Delivery, Group, GroupPosition, Id, Log};

#[derive(Clone, Copy)]
pub struct Recipient<'a> {
    pub group: &'a [u8],
    pub consumer: &'a [u8],
}

/// One consumer's visit to its group.
pub struct Visit<'a> {
    pub group: &'a mut Group,
    pub log: &'a Log,
    pub now: UnixMillis,
    pub consumer: &'a [u8],
    /// Whether the consumer has been assigned any entry.
    is_active: bool,
    changes: Changes,
}

#[derive(Default)]
struct Changes {
    is_consumer_new: bool,
    assigned: SmallVec<[(Id, Delivery); 4]>,
    dropped: Ids,
    position: Option<GroupPosition>,
}

impl Visit<'_> {
    /// The delivery that follows `count` earlier ones.
    pub fn delivery_after(&self, count: i64) -> Delivery {
        Delivery { time: self.now, count: count.saturating_add(1) }
    }

    pub fn assign(&mut self, id: Id, delivery: Delivery) {
        self.note_delivery(id, delivery);
        self.is_active = true;
    }

    /// For an entry that the consumer has already. It is journaled, but counts as no change.
    pub fn note_delivery(&mut self, id: Id, delivery: Delivery) {
        self.group.assign(id, self.consumer, delivery);
        self.changes.assigned.push((id, delivery));
    }

    /// Stops waiting for an entry that has been deleted.
    pub fn abandon(&mut self, id: Id) {
        if self.group.acknowledge(id) {
            self.changes.dropped.push(id);
        }
    }
}

impl Recipient<'_> {
    /// Creates the consumer if need be, lets `serve` hand it entries, and reports all that.
    pub fn visit<R>(
        self,
        handle: &mut KeyHandle,
        serve: impl FnOnce(&mut Visit) -> R,
    ) -> Result<R> {
        let (Self { consumer, .. }, key, now) = (self, handle.key(), handle.now());
        let outcome = existing_stream(handle)?.change_group(self.group, |group, log| {
            let (is_consumer_new, old_position) =
                (group.add_consumer(consumer, now), group.position);
            let changes = Changes { is_consumer_new, ..Changes::default() };
            let mut visit = Visit { group, log, now, consumer, is_active: false, changes };
            let result = serve(&mut visit);
            let Visit { group, is_active, mut changes, .. } = visit;
            if let Some(consumer) = group.consumer_mut(consumer) {
                consumer.seen_at = now;
                consumer.active_at = is_active.then_some(now).or(consumer.active_at);
            }
            changes.position = Some(group.position).filter(|&new| new != old_position);
            (result, is_active, changes)
        });
        let (result, is_active, changes) =
            outcome.ok_or_else(|| no_such_key_or_group(key, self.group))?;
        if is_active
            || changes.is_consumer_new
            || changes.position.is_some()
            || !changes.dropped.is_empty()
        {
            handle.changed(Change::Bookkeeping);
        }
        if changes.is_consumer_new {
            handle.notify(CONSUMER_CREATED);
        }
        self.journal(handle, changes);
        Ok(result)
    }

    fn journal(
        self,
        handle: &mut KeyHandle,
        Changes { is_consumer_new, assigned, dropped, position }: Changes,
    ) {
        let (key, Self { group, consumer }) = (handle.key(), self);
        // XCLAIM creates the consumer too.
        if is_consumer_new && assigned.is_empty() {
            handle.journal(|effect| {
                effect.words(["XGROUP", "CREATECONSUMER"]).words([key, group, consumer])
            });
        }
        for (id, Delivery { time, count }) in assigned {
            handle.journal(|effect| {
                let effect = effect.word("XCLAIM").words([key, group, consumer]).number(0);
                let effect = effect
                    .word(id.text())
                    .word("TIME")
                    .number(time)
                    .word("RETRYCOUNT")
                    .number(count);
                effect.words(["FORCE", "JUSTID"])
            });
        }
        if !dropped.is_empty() {
            let ids = dropped.into_iter().map(Id::text);
            handle.journal(|effect| effect.word("XACK").words([key, group]).words(ids));
        }
        if let Some(GroupPosition { last_delivered, entries_read }) = position {
            handle.journal(|effect| {
                let effect = effect.words(["XGROUP", "SETID"]).words([key, group]);
                let effect = effect.word(last_delivered.text()).word("ENTRIESREAD");
                effect.number(entries_read.map_or(-1, i128::from))
            });
        }
    }
}
