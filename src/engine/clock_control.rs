//! Moves the server's clock for a test, and brings about all that falls due on the way.

use std::collections::HashSet;
use std::time::Duration;

use super::{Instance, dispatch};
use crate::client::ClientId;
use crate::clock::{Clock, UnixMillis};
use crate::keyspace::Pauser;
use crate::resp::{Error, Result};

/// The end of the year 9999.
pub const LATEST_TIME: UnixMillis = 253_402_300_799_999;

#[derive(Clone, Copy)]
pub enum ClockChange {
    Freeze,
    Advance(Duration),
    Resume,
    Set(UnixMillis),
    Reset,
}

/// Completes once the change, and all that it makes due, has happened.
pub async fn change_clock(instance: &Instance, change: ClockChange) -> Result {
    let clock = &instance.keyspace.clock;
    match change {
        ClockChange::Freeze => clock.freeze(),
        ClockChange::Resume => clock.resume(),
        ClockChange::Advance(span) => {
            let room = LATEST_TIME - clock.now();
            let millis = i64::try_from(span.as_millis()).ok().filter(|&millis| millis <= room);
            advance(instance, millis.ok_or(Error::new("ERR the clock cannot pass the year 9999"))?)
                .await;
        }
        ClockChange::Set(time) => {
            let millis = time - clock.now();
            if millis > 0 {
                advance(instance, millis).await;
            }
            // A running clock has run on during the advance, and must not lose that time. A
            // frozen one may still show a fraction of a millisecond too much.
            if millis < 0 || clock.is_frozen() {
                jump(instance, |clock| clock.set(time)).await;
            }
        }
        ClockChange::Reset => {
            let millis_behind = -clock.lead_micros() / 1000;
            if millis_behind > 0 {
                advance(instance, millis_behind).await;
            }
            jump(instance, Clock::reset).await;
        }
    }
    Ok(())
}

/// Makes a change that may set the clock back. It holds every lock meanwhile, so that no
/// command or script sees both times.
async fn jump(instance: &Instance, change: impl FnOnce(&Clock)) {
    // What is expired goes first, or it would come back to life.
    settle(instance, 0).await;
    let keyspace = &instance.keyspace;
    let mut txn = instance.exclusive(keyspace.token().await);
    let before = keyspace.clock.now();
    change(&keyspace.clock);
    let after = keyspace.clock.now();
    if after < before {
        txn.follow_clock_back(before, after);
        // Time-outs and pauses are kept as the time of their end, so each would last longer by
        // the whole jump, and a pause that was over would hold again.
        for waiter in keyspace.waiters() {
            if let (Some(_), Some(answer)) = (waiter.awaited.deadline, &waiter.awaited.on_timeout) {
                keyspace.interrupt(&waiter, answer);
            }
        }
        instance.unpause(Pauser::Client);
    }
    txn.finish();
}

/// Goes from one deadline to the next, so that things happen in the order of real time.
async fn advance(instance: &Instance, mut millis: i64) {
    let keyspace = &instance.keyspace;
    let waiters = keyspace.waiters();
    let waiting = HashSet::from_iter(waiters.iter().map(|waiter| waiter.awaited.client.id));
    while millis > 0 {
        let next = settle(instance, 0).await;
        let step = (next - keyspace.clock.now()).clamp(1, millis);
        keyspace.clock.advance(step);
        millis -= step;
        tokio::task::coop::consume_budget().await;
    }
    settle(instance, 0).await;
    // A deadline's own millisecond would last for ever on a frozen clock. Ending it here lets a
    // test advance by exactly the TTL.
    settle(instance, 1).await;
    close_idle_clients(instance, &waiting);
}

/// Ends the keys and the waits that are expired, or will be within `early_millis`. Returns when
/// there may be more.
async fn settle(instance: &Instance, early_millis: i64) -> UnixMillis {
    let keyspace = &instance.keyspace;
    let serve_waiters = |txn: &mut _| dispatch::serve_waiters(instance, txn);
    keyspace.expire_all_due(early_millis, &instance.settings.subscribe(), serve_waiters).await;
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
fn close_idle_clients(instance: &Instance, waiting: &HashSet<ClientId>) {
    let Some(timeout) = instance.config().idle_timeout else { return };
    let cutoff = instance.keyspace.clock.now() - timeout.as_millis() as i64;
    for client in instance.clients.all() {
        let activity = *client.activity.lock();
        let is_exempt = waiting.contains(&client.id)
            || instance.keyspace.waiter_of(client.id).is_some()
            || activity.may_stay_idle();
        if !is_exempt && activity.last_active <= cutoff {
            instance.kill(&client);
        }
    }
}
