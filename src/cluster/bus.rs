//! The sockets of the bus: a task for each link, and one that keeps time.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use bytes::Bytes;
use socket2::SockRef;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{MissedTickBehavior, timeout};

use super::driver::Outgoing;
use super::message::Address;
use super::state::{LinkId, TICK};
use super::{Cluster, wire};
use crate::config::Config;
use crate::engine::Instance;
use crate::tls;
use crate::transport::{Transport, tune_tcp};
use crate::workers::{self, Work};

const TICK_TIME: Duration = Duration::from_millis(TICK as u64);
/// More than any heartbeat needs. Only a member may send more, in a published message.
const LONGEST_FROM_STRANGER: usize = 4 << 20;
/// Links that may be open beyond the two for each known node.
const MOST_STRANGERS: usize = 1024;

pub async fn tick_forever(instance: Arc<Instance>) {
    let Some(cluster) = Cluster::of(&instance) else { return };
    let mut ticks = tokio::time::interval_at(workers::next_beat(TICK_TIME), TICK_TIME);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
    loop {
        let is_tick = tokio::select! {
            _ = ticks.tick() => true,
            () = cluster.has_dials.notified() => false,
        };
        let mut state = cluster.state(&instance);
        if state.has_left() {
            return;
        }
        if is_tick {
            state.tick();
        }
        for (address, outgoing) in state.take_dials() {
            workers::spawn(Work::Chore, run_dialled(instance.clone(), address, outgoing));
        }
    }
}

pub async fn accept_forever(instance: Arc<Instance>, listener: TcpListener) {
    let Some(cluster) = Cluster::of(&instance) else { return };
    loop {
        let accepted = listener.accept().await;
        if let Err(error) =
            accepted.and_then(|(socket, peer)| admit(&instance, cluster, socket, peer))
        {
            tracing::debug!("Refusing a connection to the bus: {error}");
            tokio::time::sleep(TICK_TIME / 10).await;
        }
    }
}

/// Connects to another node's bus, or to its port for clients.
pub async fn dial(
    config: &Config,
    host: &str,
    port: u16,
    uses_tls: bool,
) -> io::Result<Box<dyn Transport>> {
    let socket = TcpStream::connect((host, port)).await?;
    tune_tcp(&SockRef::from(&socket), config)?;
    Ok(if uses_tls {
        Box::new(tls::connect(config, host, socket).await?)
    } else {
        Box::new(socket)
    })
}

fn admit(
    instance: &Arc<Instance>,
    cluster: &Cluster,
    socket: TcpStream,
    peer: SocketAddr,
) -> io::Result<()> {
    let config = instance.config();
    if config.protected_mode
        && instance.acl.default.user().takes_any_password
        && !peer.ip().is_loopback()
    {
        return Err(io::Error::other("the server is in protected mode"));
    }
    tune_tcp(&SockRef::from(&socket), &config)?;
    let [peer_ip, own_ip] = [peer, socket.local_addr()?].map(|end| end.ip().to_string().into());
    let mut state = cluster.state(instance);
    if state.link_count() > 2 * state.nodes().len() + MOST_STRANGERS {
        return Err(io::Error::other("too many strangers are connected"));
    }
    let (outgoing, instance) = (state.accept(peer_ip, own_ip), instance.clone());
    let acceptor = instance.service::<tls::CurrentAcceptor>().0.lock().clone();
    let opening = async move {
        if !config.tls.secures_cluster {
            return Ok(Box::new(socket) as Box<dyn Transport>);
        }
        Ok(Box::new(acceptor.ok_or(ErrorKind::Unsupported)?.accept_node(socket).await?) as _)
    };
    workers::spawn(Work::Chore, run(instance, opening, outgoing));
    Ok(())
}

async fn run_dialled(instance: Arc<Instance>, address: Address, outgoing: Outgoing) {
    let (config, link, shared) = (instance.config(), outgoing.link, instance.clone());
    let opening = async move {
        let stream =
            dial(&config, &address.ip, address.bus_port, config.tls.secures_cluster).await?;
        Cluster::of(&shared).iter().for_each(|cluster| cluster.state(&shared).connected(link));
        Ok(stream)
    };
    run(instance, opening, outgoing).await;
}

/// A link's life, until either end closes it.
async fn run(
    instance: Arc<Instance>,
    opening: impl Future<Output = io::Result<Box<dyn Transport>>>,
    Outgoing { link, messages, unsent, closed }: Outgoing,
) {
    let Some(cluster) = Cluster::of(&instance) else { return };
    let conversing = async {
        let (reader, writer) = tokio::io::split(timeout(patience(&instance), opening).await??);
        tokio::select! {
            outcome = receive_forever(&instance, cluster, link, reader) => outcome,
            outcome = send_forever(messages, &unsent, writer) => outcome,
        }
    };
    tokio::select! {
        Err(error) = conversing => tracing::trace!("A link of the bus has ended: {error}"),
        _ = closed => {}
    }
    cluster.state(&instance).drop_link(link);
}

/// How long a handshake may take, and a stranger be silent.
fn patience(instance: &Instance) -> Duration {
    Duration::from_millis(2 * instance.config().cluster.node_timeout.max(1000) as u64)
}

async fn receive_forever(
    instance: &Instance,
    cluster: &Cluster,
    link: LinkId,
    mut reader: impl AsyncRead + Unpin,
) -> io::Result<()> {
    let mut is_trusted = false;
    loop {
        let bytes = match is_trusted {
            true => {
                let longest = instance.config().longest_bulk.saturating_mul(2);
                read_message(&mut reader, longest.saturating_add(LONGEST_FROM_STRANGER)).await?
            }
            false => {
                timeout(patience(instance), read_message(&mut reader, LONGEST_FROM_STRANGER))
                    .await??
            }
        };
        if let Some(message) = wire::decode(&bytes, instance.config().tls.secures_cluster) {
            let mut state = cluster.state(instance);
            state.receive(link, message);
            is_trusted = state.is_trusted(link);
        }
        tokio::task::yield_now().await;
    }
}

/// Its memory grows with what comes, and not with the length that is announced.
async fn read_message(
    reader: &mut (impl AsyncRead + Unpin),
    longest: usize,
) -> io::Result<Vec<u8>> {
    const USUAL_BYTES: usize = 4096;
    let mut prefix = [0; wire::PREFIX_BYTES];
    reader.read_exact(&mut prefix).await?;
    let length = wire::length(prefix).filter(|&length| length <= longest);
    let length =
        length.ok_or_else(|| io::Error::other("a message has a bad signature or length"))?;
    let mut bytes = Vec::with_capacity(USUAL_BYTES);
    bytes.extend(prefix);
    reader.take((length - prefix.len()) as u64).read_to_end(&mut bytes).await?;
    if bytes.len() == length { Ok(bytes) } else { Err(ErrorKind::UnexpectedEof.into()) }
}

async fn send_forever(
    mut messages: UnboundedReceiver<Bytes>,
    unsent: &AtomicUsize,
    mut writer: impl AsyncWrite + Unpin,
) -> io::Result<()> {
    while let Some(bytes) = messages.recv().await {
        writer.write_all(&bytes).await?;
        writer.flush().await?;
        unsent.fetch_sub(bytes.len(), Ordering::Relaxed);
    }
    Err(ErrorKind::ConnectionAborted.into())
}
