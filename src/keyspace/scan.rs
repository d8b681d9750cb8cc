//! Going through a database's keys, for SCAN and RANDOMKEY.
//!
//! Inside a transaction or a script these keep each shard that they visit. Otherwise they hold one at
//! a time and need no token, and if one is busy they fail, to [start again](Transaction::must_start_again).

use std::sync::atomic::Ordering;

use super::shard::SHARDS;
use super::{Access, Contended, Entry, Transaction};
use crate::collections::table::Position;

impl Transaction<'_> {
    /// Visits about `count` live entries from `cursor` on, and returns the next cursor, or 0 at the
    /// end. A cursor is a shard and a position in it: 40 bits, which a double holds exactly.
    pub fn scan(
        &mut self,
        cursor: u64,
        count: usize,
        keeps_locks: bool,
        mut visit: impl FnMut(&Entry),
    ) -> Result<u64, Contended> {
        let database = self.context.database;
        let (first_shard, mut next) =
            ((cursor >> Position::BITS) as usize, Some(cursor as Position));
        let mut seen = 0;
        for shard in first_shard..SHARDS {
            self.enter(shard)?;
            let now = self.now();
            let table =
                self.locks.get_mut(shard).partition(database).map(|partition| &partition.table);
            let mut expired: Vec<Box<[u8]>> = Vec::new();
            while let Some(position) = next {
                let Some(table) = table.filter(|table| table.len() > 0) else {
                    next = None;
                    break;
                };
                if seen >= count {
                    break;
                }
                next = table.scan(position, |entry| {
                    seen += 1;
                    if entry.has_expired(now) {
                        expired.push(entry.key().into())
                    } else {
                        visit(entry)
                    }
                });
            }
            expired.iter().for_each(|key| self.expire(key));
            if !keeps_locks {
                self.commit();
            }
            if let Some(position) = next.replace(0) {
                return Ok((shard as u64) << Position::BITS | u64::from(position));
            }
        }
        Ok(0)
    }

    /// Any live key.
    pub fn random_key(&mut self, keeps_locks: bool) -> Result<Option<Box<[u8]>>, Contended> {
        let mut shards: [usize; SHARDS] = std::array::from_fn(|shard| shard);
        let (database, mut expired) = (self.context.database, Vec::new());
        for untried in (1..=SHARDS).rev() {
            // A shuffle that goes only as far as it is needed.
            shards.swap(fastrand::usize(..untried), untried - 1);
            let shard = shards[untried - 1];
            self.enter(shard)?;
            while let Some(entry) = self
                .locks
                .get_mut(shard)
                .partition(database)
                .and_then(|partition| partition.table.random())
            {
                let key: Box<[u8]> = entry.key().into();
                if self.look_up(&key, Access::Check).is_some() {
                    return Ok(Some(key));
                }
                // An expired key that stays could be drawn for ever. Like Redis, it is given only
                // when there seems to be no other.
                if self.context.keyspace.leaves_expired_keys(self.now()) {
                    expired.push(key);
                    break;
                }
            }
            if !keeps_locks {
                self.commit();
            }
        }
        Ok(expired.pop())
    }

    fn enter(&mut self, shard: usize) -> Result<(), Contended> {
        if self.has_token() {
            return Ok(());
        }
        let entered = self.lock_shard(shard).and_then(|()| {
            let shard = &self.context.keyspace.shards[shard];
            // Deleting an expired key may ready a waiter, which only the token's holder could serve.
            let may_ready_waiter =
                !shard.waiters.is_empty() && shard.next_timer.load(Ordering::Relaxed) <= self.now();
            if may_ready_waiter { Err(Contended::Token) } else { self.confirm_locks(false) }
        });
        self.start_again_after = entered.err();
        entered
    }
}
