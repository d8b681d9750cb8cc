//! A replica's link to its primary: connect, synchronize, then apply the stream.

mod handshake;
mod snapshot;
mod stream;

use std::future::pending;
use std::io;
use std::os::fd::AsRawFd;
use std::sync::Arc;
use std::time::Duration;

use socket2::SockRef;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use super::failover::{abort_failover, end_failover, is_handing_over};
use super::role::{current_primary, update_link};
use super::state::{LinkPhase, Replication, drop_replicas};
use crate::client::Endpoint;
use crate::config::Address;
use crate::engine::{Instance, is_stopped_by_disk};
use crate::keyspace::Gate;
use crate::resp::Reply;
use crate::stats::Stat;
use crate::transport::{Transport, close, tune_tcp};
use handshake::Agreement;

const SECOND: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const DISK_POLL: Duration = Duration::from_millis(100);
const READ_BYTES: usize = 64 * 1024;
const LONGEST_LINE: u64 = 4096;

/// Why a link ended.
#[derive(Debug, thiserror::Error)]
enum Break {
    #[error(transparent)]
    Lost(#[from] io::Error),
    /// This server cannot take what the primary sends. The cause may go away.
    #[error("{0}")]
    Refused(String),
    /// Linking again would meet the same command, or hide that the data has diverged.
    #[error("{0}")]
    Halted(String),
}

/// Keeps a link to whichever primary there is.
pub async fn follow_forever(instance: Arc<Instance>) {
    let mut generation = instance.service::<Replication>().generation.subscribe();
    loop {
        tokio::select! {
            biased;
            _ = generation.changed() => {}
            () = keep_linked(&instance) => {}
        }
    }
}

async fn keep_linked(instance: &Arc<Instance>) {
    let Some((address, generation)) = current_primary(instance) else { return pending().await };
    instance.keyspace.gates.until_lowered(Gate::LOADING).await;
    let mut pause = SECOND;
    loop {
        let started = tokio::time::Instant::now();
        let Err(reason) = link(instance, &address, generation).await;
        if let Break::Halted(problem) = reason {
            tracing::error!(
                "Replication from {address} has stopped, since its stream cannot be applied: \
                 {problem}. REPLICAOF starts it again, with a full copy."
            );
            update_link(instance, generation, |link| {
                link.phase = LinkPhase::Halted;
                instance.keyspace.gates.set_for(Gate::UNREPLICATED, Some(&problem));
            });
            return pending().await;
        }
        tracing::warn!("The link to MASTER {address} is down: {reason}");
        let problem = if let Break::Refused(problem) = reason { Some(problem) } else { None };
        // Each refused snapshot costs the primary a save.
        pause = if problem.is_some() { (pause * 2).min(LONGEST_PAUSE) } else { SECOND };
        update_link(instance, generation, |link| {
            (link.phase, link.unapplied_bytes) = (LinkPhase::Down, 0);
            if problem.is_some() {
                instance.keyspace.gates.set_for(Gate::UNREPLICATED, problem.as_deref());
            }
        });
        if is_handing_over(instance) {
            let mut txn = instance.exclusive(instance.keyspace.token().await);
            abort_failover(instance, &mut txn, "the replica did not take over");
        }
        if check_disk(instance).is_ok() {
            tokio::time::sleep_until(started + pause).await;
        }
        while check_disk(instance).is_err() {
            tokio::time::sleep(DISK_POLL).await;
        }
    }
}

async fn link(
    instance: &Arc<Instance>,
    address: &Address,
    generation: u64,
) -> Result<std::convert::Infallible, Break> {
    let (mut wire, endpoint) = Wire::connect(instance, address, generation).await?;
    wire.show(LinkPhase::Handshake);
    let agreement = handshake::negotiate(&mut wire).await?;
    end_failover(instance);
    match agreement {
        Agreement::Resume { id } => {
            tracing::info!("MASTER <-> REPLICA sync: Master accepted a Partial Resynchronization.");
            let _token = instance.keyspace.token().await;
            wire.check_generation()?;
            let is_renamed = instance.keyspace.journal.replication_log(|log| {
                id.filter(|id| id != log.id()).map(|id| log.rename(id)).is_some()
            });
            if is_renamed {
                drop_replicas(instance);
            }
        }
        Agreement::Copy { id, offset } => {
            tracing::info!("Full resync from master: {id}:{offset}");
            snapshot::take_over(&mut wire, id, offset).await?;
            tracing::info!("MASTER <-> REPLICA sync: Finished with success");
        }
    }
    stream::apply_forever(wire, endpoint).await
}

/// The connection to the primary. Nothing on it takes longer than `repl-timeout`.
struct Wire {
    instance: Arc<Instance>,
    generation: u64,
    stream: BufReader<Box<dyn Transport>>,
}

impl Wire {
    async fn connect(
        instance: &Arc<Instance>,
        address: &Address,
        generation: u64,
    ) -> io::Result<(Self, Endpoint)> {
        let config = instance.config();
        let socket =
            patiently(instance, TcpStream::connect((&*address.host, address.port))).await?;
        tune_tcp(&SockRef::from(&socket), &config)?;
        let endpoint = Endpoint {
            address: socket.peer_addr()?.to_string(),
            local_address: socket.local_addr()?.to_string(),
            descriptor: socket.as_raw_fd(),
            ..Endpoint::default()
        };
        let stream: Box<dyn Transport> = if config.replication.uses_tls {
            Box::new(
                patiently(instance, crate::tls::connect(&config, &address.host, socket)).await?,
            )
        } else {
            Box::new(socket)
        };
        let stream = BufReader::with_capacity(READ_BYTES, stream);
        Ok((Self { instance: instance.clone(), generation, stream }, endpoint))
    }

    fn show(&self, phase: LinkPhase) {
        update_link(&self.instance, self.generation, |link| link.phase = phase);
    }

    /// The token must be held, since REPLICAOF takes it.
    fn check_generation(&self) -> io::Result<()> {
        check_generation(&self.instance, self.generation)
    }

    async fn send(&mut self, words: &[&[u8]]) -> io::Result<()> {
        let mut request = Reply::default();
        request.bulks(words);
        self.send_bytes(request.bytes()).await
    }

    async fn send_bytes(&mut self, bytes: &[u8]) -> io::Result<()> {
        patiently(&self.instance, self.stream.write_all(bytes)).await?;
        patiently(&self.instance, self.stream.flush()).await
    }

    /// The next line that is more than a sign of life.
    async fn line(&mut self) -> io::Result<String> {
        loop {
            let (mut line, mut stream) = (Vec::new(), (&mut self.stream).take(LONGEST_LINE));
            if patiently(&self.instance, stream.read_until(b'\n', &mut line)).await? == 0 {
                return Err(closed());
            }
            if let text @ [_, ..] = line.trim_ascii() {
                return Ok(String::from_utf8_lossy(text).replace(char::is_control, " "));
            }
        }
    }

    /// Takes up to `most` bytes of what has come. It can be cancelled without loss.
    async fn receive<R>(&mut self, most: usize, take: impl FnOnce(&[u8]) -> R) -> io::Result<R> {
        let bytes = self.stream.fill_buf().await?;
        let length = bytes.len().min(most);
        let result = if length == 0 { return Err(closed()) } else { take(&bytes[..length]) };
        self.stream.consume(length);
        self.instance.keyspace.stats.local().add(Stat::ReplicationBytesRead, length as i64);
        Ok(result)
    }
}

impl Drop for Wire {
    fn drop(&mut self) {
        close(self.stream.get_mut());
    }
}

/// A replica that cannot store the stream drops its link, so that nobody counts on it. What it
/// misses waits in the primary's backlog.
fn check_disk(instance: &Instance) -> Result<(), Break> {
    if !is_stopped_by_disk(&instance.config(), instance.keyspace.gates.raised()) {
        return Ok(());
    }
    let error = instance.keyspace.gates.reason(Gate::AOF_FAILED).unwrap_or_default();
    Err(Break::Refused(format!("the append-only file cannot be written: {error}")))
}

fn check_generation(instance: &Instance, generation: u64) -> io::Result<()> {
    let is_current = *instance.service::<Replication>().generation.borrow() == generation;
    if is_current { Ok(()) } else { Err(io::Error::other("it is no longer the primary")) }
}

async fn patiently<T>(
    instance: &Instance,
    work: impl Future<Output = io::Result<T>>,
) -> io::Result<T> {
    tokio::time::timeout(instance.config().replication.timeout, work).await.map_err(|_| silent())?
}

fn closed() -> io::Error {
    io::Error::other("it closed the connection")
}

fn silent() -> io::Error {
    io::Error::other("it was silent for longer than 'repl-timeout'")
}
