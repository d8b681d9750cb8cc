//! A connection's requests, executed in groups so that their cache misses overlap.

use std::convert::Infallible;
use std::ops::Range;
use std::sync::Arc;

use super::dispatch::{Dispatcher, Stop};
use super::table::{Command, Prefetched};
use super::{Instance, Session};
use crate::collections::table::{Position, position};
use crate::config::Config;
use crate::keyspace::{KeyHash, Permit, Transaction};
use crate::number::parse_integer;
use crate::resp::{Error, Limits, Reply, RequestBuffer};

/// Enough requests to keep the memory system busy, and few enough that what they prefetch is still
/// in the nearest cache when they run.
const GROUP: usize = 32;
/// Fewer requests than this gain nothing from gathering their effects.
const LEAST_STAGED: usize = 6;
const MOST_PREFETCHED_KEYS: usize = 512;
/// A batch pauses after this much output, so that it can be sent and its limit enforced.
const BATCH_OUTPUT_BYTES: usize = 256 * 1024;

#[derive(Default)]
pub struct Pipeline {
    pub requests: RequestBuffer,
    /// For each request of the group: its command, and where its keys are in `keys`.
    group: Vec<(Option<&'static Command>, Range<usize>)>,
    keys: Vec<KeyHash>,
    /// Each with the index of its key.
    members: Vec<(usize, Position)>,
    executed: usize,
}

impl Pipeline {
    /// Executes requests in order, for as long as that needs no waiting. `config` keeps the settings from
    /// one call to the next. If it is empty, the latest are fetched.
    #[inline(never)]
    pub fn execute<'k>(
        &mut self,
        instance: &'k Instance,
        config: &mut Option<Arc<Config>>,
        session: &mut Session,
        reply: &mut Reply,
        permit: Option<Permit<'k>>,
    ) -> Stop {
        let mut txn = Transaction::new(
            &instance.keyspace,
            config.take().unwrap_or_else(|| instance.config()),
        );
        permit.into_iter().for_each(|permit| txn.grant(permit));
        let mut dispatcher = Dispatcher { instance, txn, session, reply };
        let Err(stop) = self.dispatch_all(&mut dispatcher);
        if let Some(mark) = dispatcher.txn.appended() {
            dispatcher.session.last_write = mark;
        }
        dispatcher.session.batch_time = Some(dispatcher.txn.now());
        *config = Some(dispatcher.txn.into_config());
        stop
    }

    #[inline]
    fn dispatch_all(&mut self, dispatcher: &mut Dispatcher) -> Result<Infallible, Stop> {
        let pause_at = dispatcher.reply.len() + BATCH_OUTPUT_BYTES;
        dispatcher.may_go_on(pause_at)?;
        loop {
            if self.executed == self.group.len() {
                self.prepare_group(dispatcher)?;
            }
            dispatcher.txn.offer(self.requests.large());
            let (plans, all_keys) = (&self.group[self.executed..], &self.keys[..]);
            for ((command, keys), request) in
                plans.iter().zip(self.requests.requests_from(self.executed))
            {
                // Another thread may have had the next shard since the group was prefetched.
                all_keys.get(keys.end).iter().for_each(|&&next| dispatcher.txn.expect_lock(next));
                dispatcher.dispatch(*command, request, &all_keys[keys.clone()])?;
                self.executed += 1;
                dispatcher.may_go_on(pause_at)?;
            }
        }
    }

    pub fn heap_bytes(&self) -> usize {
        self.requests.heap_bytes() + self.keys.capacity() * size_of::<KeyHash>()
    }

    #[inline(never)]
    fn prepare_group(&mut self, dispatcher: &mut Dispatcher) -> Result<(), Stop> {
        let Dispatcher { instance, txn, session, .. } = dispatcher;
        self.executed = 0;
        self.group.clear();
        self.keys.clear();
        self.members.clear();
        let limits = Limits {
            longest_bulk: txn.config().longest_bulk,
            authenticated: !session.must_authenticate(&instance.acl),
        };
        match self.requests.next_group(GROUP, limits) {
            Ok(0) => return Err(Stop::NeedsInput),
            Ok(_) => {}
            Err(error) => {
                dispatcher.close_with(&Error::from(error));
                return Err(Stop::Suspended);
            }
        }
        for request in self.requests.requests_from(0) {
            let (command, first_key) = (instance.commands.resolve(request), self.keys.len());
            if let Some(command) = command {
                command.for_each_key(request, |key, _| self.keys.push(KeyHash::of(key)));
                if let Some(prefetched) = command.prefetched {
                    let argument = |index| request.get(index).unwrap_or_default();
                    let position = match prefetched {
                        Prefetched::Member(index) => position(argument(index)),
                        Prefetched::Element(index) => {
                            parse_integer(argument(index)).unwrap_or(0) as Position
                        }
                        Prefetched::Start => 0,
                    };
                    self.members.push((first_key, position));
                }
            }
            self.group.push((command, first_key..self.keys.len()));
        }
        if self.group.len() >= LEAST_STAGED {
            txn.allow_staging();
        }
        if self.keys.len() > 1 {
            let count = self.keys.len().min(MOST_PREFETCHED_KEYS);
            txn.prefetch(session.database, &mut self.keys[..count], &self.members);
            txn.lap();
        }
        Ok(())
    }
}
