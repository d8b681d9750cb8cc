//! A primary's side: taking a connection on as a replica, and keeping it fed and alive.

use std::io;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::replica::{Introduction, Phase, Replica, Status};
use super::state::{Replication, count_good_replicas, remove_replica};
use super::{full_copy, valkey};
use crate::config::Address;
use crate::engine::session::ReplyMode;
use crate::engine::{Call, Instance, Session};
use crate::keyspace::Gate;
use crate::persistence::{self, Persistence, Purpose};
use crate::resp::{Error, Result};
use crate::stats::Stat;

const PING: &[u8] = b"*1\r\n$4\r\nping\r\n";

/// A replica's attachment to its session. Before PSYNC, that is its [`Introduction`].
struct Enlisted {
    replica: Arc<Replica>,
    instance: Weak<Instance>,
}

impl Drop for Enlisted {
    fn drop(&mut self) {
        tracing::info!("Connection with replica {} lost.", self.replica.address);
        self.instance.upgrade().iter().for_each(|instance| remove_replica(instance, &self.replica));
    }
}

fn replica_of(session: &Session) -> Option<&Replica> {
    Some(&session.attachment.as_ref()?.downcast_ref::<Enlisted>()?.replica)
}

/// Lets REPLCONF add to what a connection has said of itself. After PSYNC that comes too late.
pub fn introduce(session: &mut Session, change: impl FnOnce(&mut Introduction)) {
    if !session.is_replica {
        change(introduction_of(session));
    }
}

fn introduction_of(session: &mut Session) -> &mut Introduction {
    let attachment = session.attachment.get_or_insert_with(|| Box::new(Introduction::default()));
    attachment.downcast_mut().expect("the session is no replica yet")
}

/// PSYNC: goes on from the backlog if the replica's place is still in it, and else sends a snapshot.
pub fn resume_or_copy(call: &mut Call, id: &[u8], next_offset: i64) -> Result {
    let Some(replica) = enlist(call, true)? else { return Ok(()) };
    let is_valkey = replica.introduction.valkey_release().is_some();
    let resumed = call.instance.keyspace.journal.replication_log(|log| {
        let offset = u64::try_from(next_offset.saturating_sub(1))
            .ok()
            .filter(|&offset| log.can_resume(id, offset))
            .filter(|&offset| !is_valkey || offset >= log.valkey_resumes_from())?;
        log.add_reader(replica.client.clone(), offset);
        Some(log.id().to_owned())
    });
    match resumed {
        Some(id) => {
            tracing::info!("Partial resynchronization request from {} accepted.", replica.address);
            call.txn.counters().add(Stat::PartialSyncs, 1);
            let line = if replica.introduction.knows_psync2 {
                format!("+CONTINUE {id}\r\n")
            } else {
                "+CONTINUE\r\n".into()
            };
            let mut status = replica.status.lock();
            (status.phase, status.preface) = (Phase::Online, line.into());
            drop(status);
            count_good_replicas(call.instance);
        }
        None => {
            call.txn.counters().add(Stat::RefusedPartialSyncs, (id != b"?").into());
            ask_for_snapshot(call, &replica);
        }
    }
    Ok(())
}

/// The old SYNC, which has no offsets.
pub fn copy(call: &mut Call) -> Result {
    enlist(call, false)?.iter().for_each(|replica| ask_for_snapshot(call, replica));
    Ok(())
}

/// `None` if the connection is a replica already.
fn enlist(call: &mut Call, uses_psync: bool) -> Result<Option<Arc<Replica>>> {
    let Call { session, instance, txn, .. } = call;
    if session.is_replica || session.is_monitor {
        return Ok(None);
    }
    let mut state = instance.service::<Replication>().state.lock();
    if state.failover.is_some() {
        return Err(Error::new("NOMASTERLINK Can't SYNC while failing over"));
    }
    if instance.keyspace.gates.has_any(Gate::STALE) {
        return Err(Error::new("NOMASTERLINK Can't SYNC while not connected with my master"));
    }
    let introduction = std::mem::take(introduction_of(session));
    let seen = session.client.endpoint.address.rsplit_once(':').unwrap_or_default().0;
    let host = introduction.host.clone().unwrap_or_else(|| seen.trim_matches(['[', ']']).into());
    let replica = Arc::new(Replica {
        client: session.client.clone(),
        address: Address { host, port: introduction.port },
        uses_psync,
        status: Mutex::new(Status {
            phase: Phase::Waiting,
            preface: Vec::new(),
            applied: None,
            synced: None,
            last_heard: Instant::now(),
            valkey: introduction.valkey_release().map(|it| valkey::Guard::new(instance.table, it)),
        }),
        introduction,
    });
    tracing::info!("Replica {} asks for synchronization", replica.address);
    state.replicas.push(replica.clone());
    state.asked_up_to = None;
    instance
        .keyspace
        .journal
        .replication_log(|log| log.kept_bytes = txn.config().replication.backlog_bytes);
    let attachment =
        Enlisted { replica: replica.clone(), instance: Arc::downgrade(&instance.shared()) };
    (session.is_replica, session.reply_mode) = (true, ReplyMode::Off);
    session.attachment = Some(Box::new(attachment));
    Ok(Some(replica))
}

fn ask_for_snapshot(call: &mut Call, replica: &Arc<Replica>) {
    tracing::info!("Full resync requested by replica {}", replica.address);
    let Call { instance, txn, .. } = call;
    txn.counters().add(Stat::FullSyncs, 1);
    if let Some(filter) = replica.introduction.filter {
        if let Err(error) = full_copy::send_without_keys(instance, txn, replica, filter) {
            tracing::warn!("The snapshot for replica {} failed: {error}", replica.address);
        }
    } else if instance.service::<Persistence>().running().is_none() {
        // If another snapshot is running, this one begins by itself when that ends.
        let _ = persistence::start(instance, txn, Purpose::Sync);
    }
}

/// REPLCONF ACK: the offsets that a replica has applied, and has synced to its own disk.
pub fn acknowledge(call: &Call, applied: Option<u64>, synced: Option<u64>) {
    let Some(replica) = replica_of(call.session) else { return };
    let mut status = replica.status.lock();
    (status.applied, status.synced) = (status.applied.max(applied), status.synced.max(synced));
    drop(status);
    count_good_replicas(call.instance);
    call.instance.service::<Replication>().progress.notify_waiters();
}

/// Tops up a replica's output, and says whether there is more for it.
pub fn feed(instance: &Instance, session: &mut Session, out: &mut Vec<u8>) -> io::Result<bool> {
    let Some(replica) = replica_of(session) else { return Ok(false) };
    let (keyspace, old_len, was_online) = (&instance.keyspace, out.len(), replica.is_online());
    let has_more = replica.feed(&keyspace.journal, out)?;
    keyspace.stats.local().add(Stat::ReplicationBytesWritten, (out.len() - old_len) as i64);
    if !was_online {
        count_good_replicas(instance);
    }
    session.is_closing |= replica.is_done();
    Ok(has_more)
}

/// Any input counts: a replica that is loading sends bare newlines.
pub fn note_sign_of_life(session: &Session) {
    replica_of(session)
        .iter()
        .for_each(|replica| replica.status.lock().last_heard = Instant::now());
}

/// A primary's chores: signs of life, time-outs, and freeing a backlog that nobody reads.
pub async fn tend_forever(instance: Arc<Instance>) {
    let (keyspace, replication) = (&instance.keyspace, instance.service::<Replication>());
    let (mut last_ping, mut last_company) = (Instant::now(), Instant::now());
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        let (settings, replicas) = (&instance.config().replication, replication.replicas());
        for replica in &replicas {
            if !replica.keep_alive(settings.timeout) {
                tracing::warn!("Disconnecting timedout replica: {}", replica.address);
                instance.kill(&replica.client);
            }
        }
        if replicas.is_empty() {
            last_ping = Instant::now();
        } else if last_ping.elapsed() >= settings.ping_interval
            && !keyspace.pause.holds_writes(keyspace.clock.now())
        {
            last_ping = Instant::now();
            keyspace.journal.replication_log(|log| log.announce(PING));
        }

        let state = replication.state.lock();
        if !state.replicas.is_empty() || state.link.is_some() {
            last_company = Instant::now();
        }
        keyspace.journal.replication_log(|log| {
            let is_forsaken =
                settings.backlog_lifetime.is_some_and(|time| last_company.elapsed() > time);
            if is_forsaken && !log.has_readers() && log.kept_offsets().is_some() {
                tracing::info!(
                    "Replication backlog freed, after 'repl-backlog-ttl' without a replica."
                );
                log.forget();
            }
        });
        drop(state);
        count_good_replicas(&instance);
        replication.progress.notify_waiters();
    }
}
