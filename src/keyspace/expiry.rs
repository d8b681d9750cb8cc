//! Expires keys on time when nobody asks for them, in bounded steps.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use tokio::sync::{Notify, watch};

use super::context::Context;
use super::shard::{Footprint, Partition, SHARDS};
use super::wheel::Wheel;
use super::{Contended, Gate, KeyHash, Keyspace, Kind, Transaction};
use crate::clock::UnixMillis;
use crate::collections::table;
use crate::config::Config;
use crate::stats::Stat;

/// How many timers are handled under one lock: some tens of microseconds' work.
const STEP: usize = 128;

/// Wakes the expiry task when a timer is set for earlier than it meant to sleep.
#[derive(Default)]
pub struct Alarm {
    set_for: AtomicI64,
    moved: Notify,
}

impl Keyspace {
    /// The expiry task. `serve_waiters` runs again the commands that a stream's timer has readied.
    pub async fn expire_forever<'k>(
        &'k self,
        settings: watch::Receiver<Arc<Config>>,
        serve_waiters: impl Fn(&mut Transaction<'k>),
    ) {
        loop {
            self.alarm.set_for.store(UnixMillis::MAX, Ordering::SeqCst);
            self.gates.until_lowered(Gate::LOADING | Gate::REPLICA | Gate::BACKLOGGED).await;
            if !self.expires_actively.load(Ordering::Relaxed) {
                self.alarm.moved.notified().await;
                continue;
            }
            let pause_end = self.pause.next_change(self.clock.now());
            if pause_end.is_none() {
                self.expire_some(0, &settings, &serve_waiters).await;
            }
            let next = pause_end.unwrap_or_else(|| self.next_timer());
            self.alarm.set_for.store(next, Ordering::SeqCst);
            tokio::select! {
                () = self.clock.sleep_until(next) => {}
                () = self.alarm.moved.notified() => {}
            }
        }
    }

    /// When the expiry task next has work.
    pub fn next_timer(&self) -> UnixMillis {
        let timers = self.shards.iter().map(|shard| shard.next_timer.load(Ordering::SeqCst));
        timers.fold(UnixMillis::MAX, UnixMillis::min)
    }

    /// As [`Self::next_timer`], but it allows for what holds expiry back.
    pub fn next_expiry(&self) -> UnixMillis {
        if !self.expires_actively.load(Ordering::Relaxed)
            || self.gates.has_any(Gate::LOADING | Gate::REPLICA)
        {
            return UnixMillis::MAX;
        }
        self.pause.next_change(self.clock.now()).unwrap_or_else(|| self.next_timer())
    }

    /// Completes once all that is due, or will be within `early_millis`, has expired, and its events
    /// have gone out.
    pub async fn expire_all_due<'k>(
        &'k self,
        early_millis: i64,
        settings: &watch::Receiver<Arc<Config>>,
        serve_waiters: impl Fn(&mut Transaction<'k>),
    ) {
        let now = self.clock.now();
        while !self.leaves_expired_keys(now) && self.next_expiry() <= now + early_millis {
            // Waiters are served last: one that is woken early sets the same timer again.
            self.expire_some(early_millis, settings, &|_| ()).await;
        }
        // These locks also wait for the expiry task, which may be in the middle of the last step.
        let token = self.token().await;
        let mut txn = Transaction::exclusive(self, settings.borrow().clone(), token);
        if self.waiters().iter().any(|waiter| waiter.awaited.kind == Kind::Stream) {
            txn.ready_everything();
            serve_waiters(&mut txn);
        }
        txn.finish();
    }

    pub fn set_active_expiry(&self, is_on: bool) {
        self.expires_actively.store(is_on, Ordering::Relaxed);
        self.wake_expiry();
    }

    pub(super) fn wake_expiry(&self) {
        self.alarm.moved.notify_one();
    }

    /// Takes one step in each shard that has work, and lets clients run in between.
    async fn expire_some<'k>(
        &'k self,
        early_millis: i64,
        settings: &watch::Receiver<Arc<Config>>,
        serve_waiters: &impl Fn(&mut Transaction<'k>),
    ) {
        let now = self.clock.now() + early_millis;
        let mut handled = 0;
        for shard in
            (0..SHARDS).filter(|&shard| self.shards[shard].next_timer.load(Ordering::SeqCst) <= now)
        {
            let mut permit = None;
            loop {
                let step = {
                    let mut txn = Transaction::new(self, settings.borrow().clone());
                    permit.into_iter().for_each(|permit| txn.grant(permit));
                    txn.expire_step(shard, early_millis, serve_waiters)
                };
                match step {
                    Ok(timers) => break handled += timers + 1,
                    Err(contended) => permit = Some(self.wait(contended).await),
                }
            }
            if handled >= STEP {
                handled = 0;
                tokio::task::yield_now().await;
            }
        }
    }

    fn expect_timer(&self, shard: usize, fires: UnixMillis) {
        let next_timer = &self.shards[shard].next_timer;
        if fires < next_timer.load(Ordering::Relaxed) {
            next_timer.store(fires, Ordering::SeqCst);
            if fires < self.alarm.set_for.load(Ordering::SeqCst) {
                self.alarm.moved.notify_one();
            }
        }
    }
}

impl Context<'_> {
    /// Follows a change to an entry's deadlines.
    pub fn retime(
        &self,
        partition: &mut Partition,
        hash: KeyHash,
        before: Footprint,
        after: Footprint,
    ) {
        partition.tally.count_deadlines(before, -1);
        partition.tally.count_deadlines(after, 1);
        // A later deadline needs no timer: the old one will fire first, and be set again.
        let Some(due) = after.due().filter(|&due| before.due().is_none_or(|old| due < old)) else {
            return;
        };
        let mut fires = partition.wheel.set(hash.position(), due, self.now, phase(hash.shard()));
        if is_mostly_stale(partition) {
            partition.wheel = Wheel::default();
            partition.wheel.refill_from = Some(0);
            fires = UnixMillis::MIN;
        }
        self.keyspace.expect_timer(hash.shard(), fires);
    }
}

/// Starting afresh costs a walk of the table, so it waits for enough stale timers to pay for that.
fn is_mostly_stale(partition: &Partition) -> bool {
    let needed = (partition.tally.with_deadline + partition.tally.with_field_deadlines) as usize;
    partition.wheel.len() > 2 * needed + partition.table.len() / 8 + 256
}

fn phase(shard: usize) -> u32 {
    (shard as u32).wrapping_mul(0x9e37_79b9)
}

impl Transaction<'_> {
    /// Handles up to [`STEP`] of a shard's timers, and returns how many.
    fn expire_step(
        &mut self,
        shard: usize,
        early_millis: i64,
        serve_waiters: impl Fn(&mut Self),
    ) -> Result<usize, Contended> {
        self.lock_shard(shard)?;
        if self.context.keyspace.leaves_expired_keys(self.now()) {
            return Ok(0);
        }
        self.context.now += early_millis;
        self.confirm_locks(true)?;
        let (now, started, mut handled) = (self.now(), self.lap(), 0);
        for index in 0..self.locks.get(shard).partitions.len() {
            let partition = &mut self.locks.get_mut(shard).partitions[index];
            let mut due_keys = Vec::new();
            handled += turn_wheel(
                partition,
                STEP.saturating_sub(handled),
                now,
                phase(shard),
                &mut due_keys,
            );
            self.context.database = partition.database;
            for key in due_keys {
                self.expire_key(shard, &key);
            }
        }
        let wheels = self.locks.get(shard).partitions.iter().map(|partition| &partition.wheel);
        let next = wheels.filter_map(Wheel::next_work).min().unwrap_or(UnixMillis::MAX);
        self.context.keyspace.shards[shard].next_timer.store(next, Ordering::SeqCst);
        self.context.now -= early_millis;
        self.counters().add(Stat::ExpiryTicks, self.lap().saturating_sub(started) as i64);
        if self.has_ready_keys() {
            serve_waiters(self);
        }
        self.finish();
        Ok(handled)
    }

    fn expire_key(&mut self, shard: usize, key: &[u8]) {
        let counters = self.counters();
        let (keys, fields) = (counters.get(Stat::ExpiredKeys), counters.get(Stat::ExpiredFields));
        let due = self.write_without_use(key, |handle| {
            handle.expire_fields(STEP);
            handle.catch_up_stream();
            Footprint::of(handle.entry()).due()
        });
        counters.add(Stat::ActivelyExpiredKeys, counters.get(Stat::ExpiredKeys) - keys);
        counters.add(Stat::ActivelyExpiredFields, counters.get(Stat::ExpiredFields) - fields);
        if let Some(due) = due {
            let (now, database) = (self.now(), self.context.database);
            let wheel = &mut self.locks.get_mut(shard).partition_mut(database).wheel;
            wheel.set(table::position(key), due, now, phase(shard));
        }
        self.append_effects();
    }
}

/// Spends up to `budget` on refilling the wheel and on timers that have fired, and returns what it
/// spent. A key that is due joins `due_keys`; one that is not gets a new timer.
fn turn_wheel(
    partition: &mut Partition,
    budget: usize,
    now: UnixMillis,
    phase: u32,
    due_keys: &mut Vec<Box<[u8]>>,
) -> usize {
    let Partition { table, wheel, .. } = partition;
    let mut spent = 0;
    while spent < budget {
        let mut review =
            |wheel: &mut Wheel, entry: &super::Entry| match Footprint::of(Some(entry)).due() {
                Some(due) if due <= now => due_keys.push(entry.key().into()),
                Some(due) => drop(wheel.set(table::position(entry.key()), due, now, phase)),
                None => {}
            };
        if let Some(position) = wheel.pop(now) {
            table.for_each_at(position, |entry| review(wheel, entry));
            spent += 1;
        } else if let Some(cursor) = wheel.refill_from {
            wheel.refill_from = table.scan(cursor, |entry| review(wheel, entry));
            spent += 4;
        } else {
            break;
        }
    }
    spent
}
