//! The primary's stream: applied, passed on to this server's own replicas, and acknowledged.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::Instant;

use bytes::{Buf, BytesMut};

use super::{Break, SECOND, Wire, check_disk, silent};
use crate::client::{Client, Endpoint};
use crate::engine::Replayer;
use crate::keyspace::{Gate, Pauser, Source, Transaction};
use crate::persistence::Persistence;
use crate::replication::role::update_link;
use crate::replication::state::{LinkPhase, drop_replicas};

pub async fn apply_forever(wire: Wire, endpoint: Endpoint) -> Result<Infallible, Break> {
    let instance = wire.instance.clone();
    let (keyspace, clients, persistence) =
        (&instance.keyspace, &instance.clients, instance.service::<Persistence>());
    let client =
        clients.admit(endpoint, keyspace.clock.now(), usize::MAX).expect("there is no limit");
    let (start, database) = keyspace.journal.replication_log(|log| (log.offset(), log.database()));
    let mut replayer = Replayer::new(&instance, client.clone(), database);
    replayer.session().is_primary = true;
    replayer.session().publish_activity();
    let mut follower = Follower {
        wire,
        client,
        replayer,
        start,
        unapplied: BytesMut::new(),
        reported_as_synced: None,
    };

    let (mut ticks, mut last_heard) = (tokio::time::interval(SECOND), Instant::now());
    ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    loop {
        let aof_progress = persistence.aof.progress.notified();
        check_disk(&instance)?;
        update_link(&instance, follower.wire.generation, |link| {
            (link.phase, link.last_heard) = (LinkPhase::Up, Some(last_heard));
            link.unapplied_bytes = follower.unapplied.len() as u64;
        });
        if follower.synced() != follower.reported_as_synced {
            follower.acknowledge(keyspace.journal.end().replication).await?;
        }
        let Follower { wire, replayer, unapplied, client, .. } = &mut follower;
        let is_paused = keyspace.pause.is_held_by(Pauser::Client, keyspace.clock.now());
        let receiving = wire.receive(usize::MAX, |bytes| {
            unapplied.extend_from_slice(bytes);
            replayer.requests.input().extend_from_slice(bytes);
        });
        tokio::select! {
            biased;
            _ = ticks.tick() => {
                follower.acknowledge(keyspace.journal.end().replication).await?;
                if is_paused {
                    last_heard = Instant::now();
                }
            }
            () = client.woken() => if client.is_killed() {
                return Err(io::Error::other("CLIENT KILL closed it").into());
            },
            received = receiving, if !is_paused => {
                received?;
                follower.apply().await?;
                last_heard = Instant::now();
            }
            () = aof_progress => {}
        }
        if last_heard.elapsed() > instance.config().replication.timeout {
            return Err(silent().into());
        }
    }
}

struct Follower {
    wire: Wire,
    /// The link as CLIENT LIST and CLIENT KILL know it.
    client: Arc<Client>,
    replayer: Replayer,
    /// The history's offset at the first byte that the replayer was given.
    start: u64,
    unapplied: BytesMut,
    reported_as_synced: Option<u64>,
}

impl Follower {
    async fn apply(&mut self) -> Result<(), Break> {
        let instance = self.wire.instance.clone();
        let keyspace = &instance.keyspace;
        keyspace.gates.until_lowered(Gate::BACKLOGGED).await;
        // It is held until the bytes are forwarded, so that no snapshot is cut in between.
        let token = keyspace.token().await;
        self.wire.check_generation()?;
        {
            let (mut txn, before) =
                (Transaction::new(keyspace, instance.config()), self.replayer.applied());
            txn.grant(token);
            if txn.is_over_limit() {
                let _ = txn.evict();
            }
            if let Err(fault) =
                txn.on_behalf_of(Source::Primary, |txn| self.replayer.apply(&instance, txn))
            {
                keyspace.journal.replication_log(|log| log.forget());
                // Without a commit, half a transaction stays out of the append-only file.
                keyspace.gates.set(Gate::TORN, fault.is_torn);
                drop_replicas(&instance);
                return Err(Break::Halted(fault.problem));
            }
            let (length, session) =
                ((self.replayer.applied() - before) as usize, self.replayer.session());
            keyspace
                .journal
                .replication_log(|log| log.forward(&self.unapplied[..length], session.database));
            self.unapplied.advance(length);
            session.last_active = txn.now();
            session.publish_activity();
        }
        for offset in std::mem::take(&mut self.replayer.ack_requests) {
            self.acknowledge(self.start + offset).await?;
        }
        Ok(())
    }

    fn synced(&self) -> Option<u64> {
        let (persistence, keyspace) =
            (self.wire.instance.service::<Persistence>(), &self.wire.instance.keyspace);
        persistence.aof.synced(&keyspace.journal).map(|mark| mark.replication)
    }

    async fn acknowledge(&mut self, offset: u64) -> io::Result<()> {
        self.reported_as_synced = self.synced();
        let (offset, synced) =
            (offset.to_string(), self.reported_as_synced.map(|offset| offset.to_string()));
        let mut request = vec![b"REPLCONF", &b"ACK"[..], offset.as_bytes()];
        request.extend(synced.iter().flat_map(|synced| [b"FACK", synced.as_bytes()]));
        self.wire.send(&request).await
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        self.wire.instance.withdraw(self.replayer.session());
        self.wire.instance.clients.kill(&self.client);
    }
}
