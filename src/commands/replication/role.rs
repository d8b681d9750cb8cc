//! Being a primary or a replica, and changing from one to the other. That takes all locks, so no
//! client's write is under way when it happens.

use std::sync::Arc;
use std::time::Instant;

use super::handshake::host;
use crate::commands::Instance;
use crate::commands::cluster;
use crate::commands::prelude::*;
use crate::config::{Address, Config, Directive};
use crate::keyspace::{Gate, Transaction};

pub fn commands() -> Vec<Command> {
    let flags = ADMIN | NOSCRIPT | STALE | NO_ASYNC_LOADING | ALL_SHARDS;
    let (syntax, summary) =
        ("host port:int", "Makes this server a replica of another, or with NO ONE a primary.");
    vec![
        Command::new("replicaof", 3, flags, replicaof)
            .since("5.0.0")
            .syntax(syntax)
            .summary(summary),
        Command::new("slaveof", 3, flags, replicaof).since("1.0.0").syntax(syntax).summary(summary),
        Command::new("role", 1, NOSCRIPT | LOADING | STALE | FAST | ACL_ADMIN, role)
            .since("2.8.12")
            .summary("Tells whether this is a primary or a replica, and of whom."),
    ]
}

/// What a replica knows of its link.
pub struct Link {
    pub address: Address,
    pub phase: LinkPhase,
    /// Why this server cannot follow its primary, if the cause lies here and not in the network.
    pub problem: Option<String>,
    pub last_heard: Option<Instant>,
    /// What has been received of a command or a transaction that is not whole yet.
    pub unapplied_bytes: u64,
    /// `None` if it is up, or never was.
    pub down_since: Option<Instant>,
}

#[derive(PartialEq, Eq)]
pub enum LinkPhase {
    Down,
    Handshake,
    Syncing {
        received_bytes: u64,
    },
    Up,
    /// A command of the primary's could not be applied. Only REPLICAOF starts the link again.
    Halted,
}

fn replicaof(call: &mut Call) -> Result {
    cluster::forbid_following(call)?;
    let Call { args, txn, instance, reply, .. } = call;
    if instance.replication.state.lock().failover.is_some() {
        return Err(Error::new("ERR REPLICAOF not allowed while failing over."));
    }
    let (name, mut port) = (args.bytes()?, args.rest());
    if name.eq_ignore_ascii_case(b"NO") && port.eat("ONE") {
        instance.lead(txn);
        reply.ok();
        return Ok(());
    }
    let port = port.integer_in(0..=65535).map_err(|_| Error::new("ERR Invalid master port"))?;
    let address = Address { host: host(name)?, port: port as u16 };
    let is_linked = |link: &Link| {
        link.address.host.eq_ignore_ascii_case(&address.host)
            && link.address.port == address.port
            && link.problem.is_none()
    };
    if instance.replication.state.lock().link.as_ref().is_some_and(is_linked) {
        reply.simple("OK Already connected to specified master");
    } else {
        instance.follow(address);
        txn.set_config(instance.config());
        reply.ok();
    }
    Ok(())
}

impl Instance {
    /// All locks must be held, or no client be connected yet.
    pub fn follow(&self, address: Address) {
        tracing::info!("Connecting to MASTER {address}");
        let Self { keyspace, replication, .. } = self;
        keyspace.journal.replication_log(|log| log.follow());
        self.record_primary(&format!("{} {}", address.host, address.port));
        let link = Link {
            address,
            phase: LinkPhase::Down,
            problem: None,
            last_heard: None,
            unapplied_bytes: 0,
            down_since: None,
        };
        if replication.relink(Some(link)).is_none() {
            self.unblock_everyone();
        }
        keyspace.gates.set(Gate::REPLICA | Gate::STALE, true);
    }

    /// `txn` must hold all locks.
    pub fn lead(&self, txn: &mut Transaction) {
        let Self { keyspace, replication, .. } = self;
        if replication.relink(None).is_none() {
            return;
        }
        tracing::info!("MASTER MODE enabled");
        keyspace.journal.replication_log(|log| log.lead());
        self.drop_replicas();
        self.record_primary("");
        txn.set_config(self.config());
        if keyspace.gates.has_any(Gate::TORN) {
            tracing::warn!("The data holds only a part of the old primary's last transaction.");
            self.rewrite_aof_soon();
        }
        keyspace.gates.set(Gate::REPLICA | Gate::STALE | Gate::TORN, false);
    }

    /// The primary to link to, and the generation of that link.
    pub fn primary(&self) -> Option<(Address, u64)> {
        let state = self.replication.state.lock();
        state
            .link
            .as_ref()
            .map(|link| (link.address.clone(), *self.replication.generation.borrow()))
    }

    /// Changes what is known of the link, unless it has been replaced.
    pub fn update_link(&self, generation: u64, change: impl FnOnce(&mut Link)) {
        let mut state = self.replication.state.lock();
        if let Some(link) =
            state.link.as_mut().filter(|_| *self.replication.generation.borrow() == generation)
        {
            let was_up = link.phase == LinkPhase::Up;
            change(link);
            let is_up = link.phase == LinkPhase::Up;
            link.problem.take_if(|_| is_up);
            if is_up != was_up {
                link.down_since = was_up.then(Instant::now);
                self.keyspace.gates.set(Gate::STALE, was_up);
            }
        }
    }

    /// For CONFIG GET and CONFIG REWRITE.
    fn record_primary(&self, text: &str) {
        let mut config = Config::clone(&self.config());
        let directive = Directive::named(b"replicaof").expect("it is in the table");
        config.set(directive, text.as_bytes()).expect("the address has been checked");
        self.settings.send_replace(Arc::new(config));
    }

    /// A blocked pop would change a replica's data, and WAIT could be answered by the wrong history.
    fn unblock_everyone(&self) {
        let error = Error::new(
            "UNBLOCKED force unblock from blocking operation, instance state changed (master -> \
             replica?)",
        );
        for waiter in self.keyspace.waiters() {
            if waiter.awaited.on_timeout.is_some() {
                self.keyspace
                    .interrupt(&waiter, |reply| self.keyspace.fail(&waiter, &error, reply));
            }
        }
    }
}

fn role(call: &mut Call) -> Result {
    let (reply, offset) =
        (&mut *call.reply, call.instance.keyspace.journal.end().replication as i64);
    let state = call.instance.replication.state.lock();
    if let Some(link) = &state.link {
        reply.array(5);
        reply.bulk("slave");
        reply.bulk(&link.address.host);
        reply.integer(link.address.port);
        reply.bulk(match link.phase {
            LinkPhase::Down | LinkPhase::Halted => "connect",
            LinkPhase::Handshake => "handshake",
            LinkPhase::Syncing { .. } => "sync",
            LinkPhase::Up => "connected",
        });
        reply.integer(if link.phase == LinkPhase::Up { offset } else { -1 });
        return Ok(());
    }
    reply.array(3);
    reply.bulk("master");
    reply.integer(offset);
    reply.counted(Reply::array, |reply| {
        let online = state.replicas.iter().filter(|replica| replica.is_online());
        online
            .map(|replica| {
                let (Address { host, port }, applied) =
                    (&replica.address, replica.status.lock().applied);
                reply.bulks([host.clone(), port.to_string(), applied.unwrap_or(0).to_string()]);
            })
            .count()
    });
    Ok(())
}
