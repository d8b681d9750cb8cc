//! CLOCK, which Redis lacks: it lets a test skip the wait for a TTL or a time-out.

use std::collections::HashSet;
use std::time::Duration;

use super::prelude::*;
use super::{Instance, dispatch};
use crate::client::ClientId;
use crate::clock::{Clock, UnixMillis};
use crate::keyspace::Pauser;

/// The end of the year 9999.
const LATEST: UnixMillis = 253_402_300_799_999;

pub fn command() -> Command {
    let flags = ADMIN | NOSCRIPT | NO_MULTI | IGNORES_PAUSE;
    let subcommands = vec![
        Command::new("clock|freeze", 2, flags, |call| change(call, Change::Freeze))
            .since("8.8.0")
            .summary("Stops the clock."),
        Command::new("clock|advance", 3, flags, advance)
            .since("8.8.0")
            .syntax("milliseconds:int")
            .summary("Moves the clock forward, and waits for all that falls due."),
        Command::new("clock|resume", 2, flags, |call| change(call, Change::Resume))
            .since("8.8.0")
            .summary("Lets the clock run on from what it shows."),
        Command::new("clock|set", 3, flags, set)
            .since("8.8.0")
            .syntax("unix-time-milliseconds:int")
            .summary("Moves the clock to a time, forward or back."),
        Command::new("clock|reset", 2, flags, |call| change(call, Change::Reset))
            .since("8.8.0")
            .summary("Returns to the system's clock."),
        Command::help("clock|help", "8.8.0"),
    ];
    Command::container("clock", subcommands).since("8.8.0").summary("Controls time, for tests.")
}

#[derive(Clone, Copy)]
pub enum Change {
    Freeze,
    Advance(Duration),
    Resume,
    Set(UnixMillis),
    Reset,
}

fn advance(call: &mut Call) -> Result {
    let millis = call.args.integer_in(0..=i64::MAX)?;
    change(call, Change::Advance(Duration::from_millis(millis as u64)))
}

fn set(call: &mut Call) -> Result {
    let time = call.args.integer_in(0..=LATEST)?;
    change(call, Change::Set(time))
}

fn change(call: &mut Call, change: Change) -> Result {
    if !call.txn.config().extras.clock_command.admits(call.session.client.endpoint.is_local) {
        return Err(Error::new(
            "ERR CLOCK is only for tests, and needs the server to start with \
             'enable-clock-command yes', or 'local' for clients on the same machine",
        ));
    }
    // Deferred, so that the client's next command reads the clock afresh.
    let (instance, mut reply) = (call.instance.shared(), Reply::new(call.reply.protocol));
    call.defer(async move {
        instance.change_clock(change).await?;
        reply.ok();
        Ok(reply)
    })
}

impl Instance {
    /// Completes once the change, and all that it makes due, has happened.
    pub async fn change_clock(&self, change: Change) -> Result {
        let clock = &self.keyspace.clock;
        match change {
            Change::Freeze => clock.freeze(),
            Change::Resume => clock.resume(),
            Change::Advance(span) => {
                let room = LATEST - clock.now();
                let millis = i64::try_from(span.as_millis()).ok().filter(|&millis| millis <= room);
                self.advance(millis.ok_or(Error::new("ERR the clock cannot pass the year 9999"))?)
                    .await;
            }
            Change::Set(time) => {
                let millis = time - clock.now();
                if millis > 0 {
                    self.advance(millis).await;
                }
                // A running clock has run on during the advance, and must not lose that time. A
                // frozen one may still show a fraction of a millisecond too much.
                if millis < 0 || clock.is_frozen() {
                    self.jump(|clock| clock.set(time)).await;
                }
            }
            Change::Reset => {
                let millis_behind = -clock.lead_micros() / 1000;
                if millis_behind > 0 {
                    self.advance(millis_behind).await;
                }
                self.jump(Clock::reset).await;
            }
        }
        Ok(())
    }

    /// Makes a change that may set the clock back. It holds every lock meanwhile, so that no
    /// command or script sees both times.
    async fn jump(&self, change: impl FnOnce(&Clock)) {
        // What is expired goes first, or it would come back to life.
        self.settle(0).await;
        let keyspace = &self.keyspace;
        let mut txn = self.exclusive(keyspace.token().await);
        let before = keyspace.clock.now();
        change(&keyspace.clock);
        let after = keyspace.clock.now();
        if after < before {
            txn.follow_clock_back(before, after);
            // Time-outs and pauses are kept as the time of their end, so each would last longer by
            // the whole jump, and a pause that was over would hold again.
            for waiter in keyspace.waiters() {
                if let (Some(_), Some(answer)) =
                    (waiter.awaited.deadline, &waiter.awaited.on_timeout)
                {
                    keyspace.interrupt(&waiter, answer);
                }
            }
            self.unpause(Pauser::Client);
        }
        txn.finish();
    }

    /// Goes from one deadline to the next, so that things happen in the order of real time.
    async fn advance(&self, mut millis: i64) {
        let keyspace = &self.keyspace;
        let waiters = keyspace.waiters();
        let waiting = HashSet::from_iter(waiters.iter().map(|waiter| waiter.awaited.client.id));
        while millis > 0 {
            let next = self.settle(0).await;
            let step = (next - keyspace.clock.now()).clamp(1, millis);
            keyspace.clock.advance(step);
            millis -= step;
            tokio::task::coop::consume_budget().await;
        }
        self.settle(0).await;
        // A deadline's own millisecond would last for ever on a frozen clock. Ending it here lets a
        // test advance by exactly the TTL.
        self.settle(1).await;
        self.close_idle_clients(&waiting);
    }

    /// Ends the keys and the waits that are expired, or will be within `early_millis`. Returns when
    /// there may be more.
    async fn settle(&self, early_millis: i64) -> UnixMillis {
        let keyspace = &self.keyspace;
        let serve_waiters = |txn: &mut _| dispatch::serve_waiters(self, txn);
        keyspace.expire_all_due(early_millis, &self.settings.subscribe(), serve_waiters).await;
        let (now, mut next) = (keyspace.clock.now() + early_millis, keyspace.next_expiry());
        for waiter in keyspace.waiters() {
            match (waiter.awaited.deadline, &waiter.awaited.on_timeout) {
                (Some(deadline), Some(answer)) if deadline < now => {
                    keyspace.interrupt(&waiter, answer);
                }
                (Some(deadline), Some(_)) => next = next.min(deadline.saturating_add(1)),
                _ => {}
            }
        }
        next
    }

    /// Each would close itself, but only a moment after the clock's owner had gone on.
    fn close_idle_clients(&self, waiting: &HashSet<ClientId>) {
        let Some(timeout) = self.config().idle_timeout else { return };
        let cutoff = self.keyspace.clock.now() - timeout.as_millis() as i64;
        for client in self.clients.all() {
            let activity = *client.activity.lock();
            let is_exempt = waiting.contains(&client.id)
                || self.keyspace.waiter_of(client.id).is_some()
                || activity.may_stay_idle();
            if !is_exempt && activity.last_active <= cutoff {
                self.kill(&client);
            }
        }
    }
}
