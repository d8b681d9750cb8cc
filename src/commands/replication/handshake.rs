//! How a connection becomes a replica: REPLCONF, then PSYNC or SYNC.

use std::fs::File;
use std::io;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;

use super::replica::{Phase, Replica, Status};
use super::valkey;
use crate::commands::prelude::*;
use crate::commands::session::ReplyMode;
use crate::commands::{Instance, persistence};
use crate::config::{Address, Dialect};
use crate::journal::LogPosition;
use crate::keyspace::Gate;
use crate::persist::snapshot::Contents;
use crate::resp::words;
use crate::stats::Stat;

pub fn commands() -> Vec<Command> {
    let syncs = ADMIN | NOSCRIPT | NO_ASYNC_LOADING | NO_MULTI | ALL_SHARDS;
    vec![
        Command::new("psync", -3, syncs, psync)
            .since("2.8.0")
            .syntax("replicationid offset:int")
            .summary("Starts or resumes a replica's stream."),
        Command::new("sync", 1, syncs, sync)
            .since("1.0.0")
            .summary("Sends a snapshot, and then every change."),
        Command::new("replconf", -1, ADMIN | NOSCRIPT | LOADING | STALE | ALLOW_BUSY, replconf)
            .since("3.0.0")
            .summary("Tells a primary about a replica."),
    ]
}

/// What a connection has said of itself with REPLCONF.
#[derive(Clone, Default)]
pub struct Introduction {
    host: Option<String>,
    port: u16,
    knows_psync2: bool,
    /// Only Valkey gives its version, and Ruddle, in order to follow Valkey.
    version: Option<valkey::Release>,
    reads_redis_files: bool,
    pub(super) wants_only_snapshot: bool,
    filter: Option<Filter>,
}

/// What a snapshot holds for a replica that wants no keys.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Filter {
    Nothing,
    Functions,
}

impl Introduction {
    fn valkey_release(&self) -> Option<valkey::Release> {
        self.version.filter(|_| !self.reads_redis_files)
    }

    fn dialect(&self) -> Dialect {
        if self.valkey_release().is_some() { Dialect::Valkey } else { Dialect::Redis }
    }
}

impl Filter {
    fn parse(text: &[u8]) -> Result<Self> {
        let parts =
            words::split(text).map_err(|_| Error::new("ERR Missing rdb-filter-only values"))?;
        match parts.iter().find(|part| !part.eq_ignore_ascii_case(b"functions")) {
            Some(part) => Err(Error::quoting("ERR Unsupported rdb-filter-only option: ", part, "")),
            None if parts.is_empty() => Ok(Self::Nothing),
            None => Ok(Self::Functions),
        }
    }
}

fn replconf(call: &mut Call) -> Result {
    if !call.args.len().is_multiple_of(2) {
        return Err(Error::SYNTAX);
    }
    let introduction = call.session.introduction.get_or_insert_default();
    while let Some(option) = call.args.option() {
        match &*option {
            b"ACK" => return acknowledge(call),
            b"GETACK" => return Ok(()),
            b"LISTENING-PORT" => introduction.port = call.args.integer()? as u16,
            b"IP-ADDRESS" => introduction.host = Some(host(call.args.bytes()?)?),
            b"CAPA" => match &*call.args.keyword()? {
                b"PSYNC2" => introduction.knows_psync2 = true,
                b"REDIS-RDB" => introduction.reads_redis_files = true,
                _ => {}
            },
            b"VERSION" => introduction.version = valkey::release(call.args.bytes()?),
            b"RDB-ONLY" => introduction.wants_only_snapshot = call.args.integer_in(0..=1)? == 1,
            b"RDB-FILTER-ONLY" => introduction.filter = Some(Filter::parse(call.args.bytes()?)?),
            // Hints that save a fast link some work. Every replica reads both forms.
            b"RDB-NO-COMPRESS" | b"RDB-NO-CHECKSUM" => _ = call.args.integer_in(0..=1)?,
            _ => {
                return Err(Error::quoting(
                    "ERR Unrecognized REPLCONF option: ",
                    option.original,
                    "",
                ));
            }
        }
    }
    call.reply.ok();
    Ok(())
}

/// It goes into INFO, which Sentinel parses.
pub(super) fn host(text: &[u8]) -> Result<String> {
    let is_plain = |byte: &u8| byte.is_ascii_graphic() && !b",=\"'".contains(byte);
    let host =
        Some(text).filter(|text| (1..256).contains(&text.len()) && text.iter().all(is_plain));
    host.map(|host| String::from_utf8_lossy(host).into()).ok_or(Error::new("ERR Invalid host name"))
}

/// It has no reply.
fn acknowledge(call: &mut Call) -> Result {
    let Some(replica) = &call.session.replica else { return Ok(()) };
    let mut status = replica.status.lock();
    let offset =
        |args: &mut Args| args.integer().ok().and_then(|offset| u64::try_from(offset).ok());
    status.applied = status.applied.max(offset(&mut call.args));
    if call.args.eat("FACK") {
        status.synced = status.synced.max(offset(&mut call.args));
    }
    drop(status);
    call.instance.replication.progress.notify_waiters();
    Ok(())
}

fn psync(call: &mut Call) -> Result {
    let (id, next_offset) = (call.args.bytes()?, call.args.integer()?);
    if call.args.eat("FAILOVER") {
        super::failover::take_over(call, id)?;
    }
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
        }
        None => {
            call.txn.counters().add(Stat::RefusedPartialSyncs, (id != b"?").into());
            ask_for_snapshot(call, &replica);
        }
    }
    Ok(())
}

fn sync(call: &mut Call) -> Result {
    enlist(call, false)?.iter().for_each(|replica| ask_for_snapshot(call, replica));
    Ok(())
}

/// `None` if the connection is a replica already.
fn enlist(call: &mut Call, uses_psync: bool) -> Result<Option<Arc<Replica>>> {
    let Call { session, instance, txn, .. } = call;
    if session.replica.is_some() || session.is_monitor {
        return Ok(None);
    }
    let mut state = instance.replication.state.lock();
    if state.failover.is_some() {
        return Err(Error::new("NOMASTERLINK Can't SYNC while failing over"));
    }
    if instance.keyspace.gates.has_any(Gate::STALE) {
        return Err(Error::new("NOMASTERLINK Can't SYNC while not connected with my master"));
    }
    let introduction = *session.introduction.take().unwrap_or_default();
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
            valkey: introduction.valkey_release().map(valkey::Guard::new),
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
    (session.replica, session.reply_mode) = (Some(replica.clone()), ReplyMode::Off);
    Ok(Some(replica))
}

fn ask_for_snapshot(call: &mut Call, replica: &Arc<Replica>) {
    tracing::info!("Full resync requested by replica {}", replica.address);
    call.txn.counters().add(Stat::FullSyncs, 1);
    match replica.introduction.filter {
        None => call.instance.start_sync(call.txn),
        Some(filter) => {
            if let Err(error) = send_without_keys(call, replica, filter) {
                tracing::warn!("The snapshot for replica {} failed: {error}", replica.address);
            }
        }
    }
}

/// For `redis-cli --functions-rdb`, and for `redis-cli --replica`, which wants only the stream.
fn send_without_keys(call: &Call, replica: &Arc<Replica>, filter: Filter) -> io::Result<()> {
    let sync = FullSync::of(call.instance, vec![replica.clone()]);
    let libraries = match filter {
        Filter::Nothing => Vec::new(),
        Filter::Functions => persistence::libraries(call.instance),
    };
    let config = call.txn.config();
    let file = call.instance.persistence.scratch.create(&config.dir)?;
    Contents::rdb(call.txn, config, &[], &libraries).write(std::iter::empty(), &file)?;
    sync.deliver(file)
}

/// The replicas that share one snapshot. If it is dropped undelivered, they are disconnected.
pub struct FullSync {
    instance: Arc<Instance>,
    replicas: Vec<Arc<Replica>>,
    pub dialect: Dialect,
    /// Where the stream goes on after the snapshot.
    pub position: LogPosition,
}

impl FullSync {
    /// Takes the waiting replicas that read the same dialect as the first. All locks must be held.
    pub fn begin(instance: &Instance) -> Self {
        let mut replicas = instance.replication.replicas();
        replicas.retain(|replica| replica.is_waiting());
        let dialect = replicas.first().map(|first| first.introduction.dialect());
        replicas.retain(|replica| Some(replica.introduction.dialect()) == dialect);
        Self::of(instance, replicas)
    }

    fn of(instance: &Instance, replicas: Vec<Arc<Replica>>) -> Self {
        let dialect =
            replicas.first().map(|first| first.introduction.dialect()).unwrap_or_default();
        let position = instance.keyspace.journal.replication_log(|log| {
            log.prepare_for_snapshot();
            for replica in &replicas {
                if !replica.introduction.wants_only_snapshot && !replica.client.is_killed() {
                    log.add_reader(replica.client.clone(), log.offset());
                }
            }
            log.position()
        });
        for replica in &replicas {
            let mut status = replica.status.lock();
            status.phase = Phase::Saving;
            if replica.uses_psync {
                let LogPosition { id, offset, .. } = &position;
                status.preface.extend(format!("+FULLRESYNC {id} {offset}\r\n").as_bytes());
            }
            replica.client.wake();
        }
        Self { instance: instance.shared(), replicas, dialect, position }
    }

    pub fn deliver(mut self, file: File) -> io::Result<()> {
        let (length, file) = (file.metadata()?.len(), Arc::new(file));
        for replica in self.replicas.drain(..) {
            let mut status = replica.status.lock();
            status.preface.extend(format!("${length}\r\n").as_bytes());
            (status.phase, status.last_heard) =
                (Phase::Sending { file: file.clone(), unsent: 0..length }, Instant::now());
            replica.client.wake();
        }
        Ok(())
    }
}

impl Drop for FullSync {
    fn drop(&mut self) {
        self.replicas.iter().for_each(|replica| self.instance.kill(&replica.client));
    }
}
