//! What ends a connection, or its wait: the limits on its buffers, and time-outs.

use std::io;
use std::mem::take;

use super::Connection;
use crate::clock::UnixMillis;
use crate::config::OutputLimits;
use crate::stats::Stat;

/// As in Redis, this much output is never held against a client, however low its limit.
const FREE_OUTPUT_BYTES: usize = 16 * 1024;
/// A client that has not authenticated has no business with more replies than this.
const MOST_OUTPUT_BEFORE_AUTH: usize = 32 * 1024;

impl Connection {
    /// Enforces limits and time-outs, and returns when the next of them falls due.
    pub(super) fn review(&mut self) -> io::Result<Option<UnixMillis>> {
        let now =
            self.session.batch_time.take().unwrap_or_else(|| self.instance.keyspace.clock.now());
        self.refresh_config();
        self.check_input()?;
        let alarms = [
            self.check_output(now)?,
            self.check_idleness(now)?,
            self.check_wait(now),
            self.session
                .is_paused
                .then(|| self.instance.keyspace.pause.next_change(now).unwrap_or(now)),
        ];
        self.publish_activity();
        let client_limit = self.config.eviction.client_limit();
        if client_limit != 0 && self.instance.keyspace.memory.charged_to_clients() > client_limit {
            self.instance.evict_clients(client_limit);
        }
        if self.session.client.is_killed() {
            return Err(io::Error::other("killed"));
        }
        Ok(alarms.into_iter().flatten().min())
    }

    pub(super) fn check_input(&self) -> io::Result<()> {
        if self.pipeline.requests.pending_bytes() + self.session.queued_bytes()
            > self.config.query_buffer_limit
        {
            return Err(
                self.over_limit(Stat::InputLimitDisconnections, "client-query-buffer-limit")
            );
        }
        Ok(())
    }

    /// The limit that holds while a batch runs. A subscriber may unsubscribe in the middle of one, so
    /// it gets the higher of the two.
    #[inline]
    pub(super) fn longest_output(&self) -> usize {
        let OutputLimits { normal, pubsub, .. } = &self.config.output_limits;
        let bytes = |hard| if hard == 0 { usize::MAX } else { FREE_OUTPUT_BYTES.max(hard) };
        if normal.hard != 0 && self.session.is_subscribed() {
            bytes(normal.hard).max(bytes(pubsub.hard))
        } else {
            bytes(normal.hard)
        }
    }

    fn check_output(&mut self, now: UnixMillis) -> io::Result<Option<UnixMillis>> {
        let limits = &self.config.output_limits;
        let mut limit = if self.session.is_subscribed() { limits.pubsub } else { limits.normal };
        if self.session.must_authenticate(&self.instance.acl) {
            limit.hard = MOST_OUTPUT_BEFORE_AUTH;
        }
        let (mut waiting, mut free) = (self.output.unsent(), FREE_OUTPUT_BYTES);
        if self.session.is_replica {
            let (journal, id) = (&self.instance.keyspace.journal, self.session.client.id);
            (limit, waiting) =
                (limits.replica, journal.replication_log(|log| log.unread_bytes(id)));
            // The backlog is kept anyway.
            free = self.config.replication.backlog_bytes as usize;
        }
        let reaches = |limit: usize| limit != 0 && waiting >= limit.max(free);
        self.over_soft_limit_since =
            self.over_soft_limit_since.or(Some(now)).filter(|_| reaches(limit.soft));
        let patience =
            i64::try_from(limit.soft_seconds.saturating_mul(1000)).unwrap_or(i64::MAX).max(1);
        let soft_deadline = self.over_soft_limit_since.map(|since| since.saturating_add(patience));
        if reaches(limit.hard)
            || self.output.reply.has_overflowed()
            || soft_deadline.is_some_and(|deadline| deadline <= now)
        {
            return Err(
                self.over_limit(Stat::OutputLimitDisconnections, "client-output-buffer-limit")
            );
        }
        Ok(soft_deadline)
    }

    fn over_limit(&self, stat: Stat, directive: &str) -> io::Error {
        self.instance.keyspace.stats.local().add(stat, 1);
        self.session.publish_activity();
        tracing::warn!("Closing client {}, which has passed {directive}", self.session.client);
        io::Error::other("over a limit")
    }

    fn check_idleness(&mut self, now: UnixMillis) -> io::Result<Option<UnixMillis>> {
        // The clock may have been set back.
        if take(&mut self.is_active) || self.session.last_active > now {
            self.session.last_active = now;
        }
        let deadline = self
            .config
            .idle_timeout
            .filter(|_| self.session.waiter.is_none() && !self.session.activity().may_stay_idle())
            .map(|timeout| self.session.last_active + timeout.as_millis() as i64);
        if deadline.is_some_and(|deadline| deadline <= now) {
            Err(io::Error::other("idle"))
        } else {
            Ok(deadline)
        }
    }

    fn check_wait(&self, now: UnixMillis) -> Option<UnixMillis> {
        let waiter = self.session.waiter.as_ref()?;
        let deadline = waiter.awaited.deadline?;
        if deadline < now {
            // Whoever has claimed the waiter, an answer is on its way to the mailbox.
            self.instance.keyspace.interrupt(waiter, waiter.awaited.on_timeout.as_ref()?);
            return None;
        }
        Some(deadline.saturating_add(1))
    }
}
