//! MIGRATE's connections to other servers.

use std::io::{self, ErrorKind};
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use redis_protocol::resp2::decode::decode;
use redis_protocol::resp2::types::OwnedFrame;

use super::wire::{TimedSocket, Wire, time_until};
use crate::config::Config;
use crate::descriptors::MOST_IDLE_TARGETS;
use crate::number::parse_integer;
use crate::resp::{Error, Reply, Result};
use crate::{tls, workers};

const LONGEST_IDLE: Duration = Duration::from_secs(10);
/// The time-out holds for each reply, and for sending each piece of this size.
const PIECE_BYTES: usize = 64 << 10;
/// The target answers with one line for each command, and this is far too long for one.
const LONGEST_REPLY: usize = 64 << 10;

const CANNOT_CONNECT: Error = Error::new("IOERR error or timeout connecting to the client");
const CANNOT_WRITE: Error = Error::new("IOERR error or timeout writing to target instance");
const CANNOT_READ: Error = Error::new("IOERR error or timeout reading to target instance");

/// Where a connection leads, and as whom. One client's login never serves another's MIGRATE.
#[derive(Clone, PartialEq, Eq)]
pub struct Route {
    pub host: Vec<u8>,
    pub port: Vec<u8>,
    /// Nothing, a password, or a name and a password.
    pub credentials: Vec<Vec<u8>>,
    pub uses_tls: bool,
}

/// Connections that are kept for a while: moving keys one by one would else use up the local ports.
#[derive(Default)]
pub struct IdleTargets(Arc<Mutex<Idle>>);

#[derive(Default)]
struct Idle {
    /// Each with the time of its last use.
    targets: Vec<(Target, Instant)>,
    is_being_swept: bool,
}

impl IdleTargets {
    pub fn len(&self) -> usize {
        self.0.lock().targets.len()
    }

    pub(super) fn take(&self, route: &Route, timeout: Duration) -> Option<Target> {
        let targets = &mut self.0.lock().targets;
        let index = targets.iter().rposition(|(target, _)| target.route == *route)?;
        Some(Target { timeout, ..targets.remove(index).0 })
    }

    pub(super) fn keep(&self, target: Target) {
        let mut idle = self.0.lock();
        if idle.targets.len() == MOST_IDLE_TARGETS {
            idle.targets.remove(0);
        }
        idle.targets.push((target, Instant::now()));
        if !std::mem::replace(&mut idle.is_being_swept, true)
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            runtime.spawn(sweep_until_empty(self.0.clone()));
        }
    }
}

async fn sweep_until_empty(idle: Arc<Mutex<Idle>>) {
    loop {
        tokio::time::sleep(LONGEST_IDLE / 10).await;
        let mut idle = idle.lock();
        idle.targets.retain(|(_, used)| used.elapsed() < LONGEST_IDLE);
        idle.is_being_swept = !idle.targets.is_empty();
        if !idle.is_being_swept {
            return;
        }
    }
}

/// A connection on which nothing waits for longer than the time-out.
pub struct Target {
    route: Route,
    wire: Wire,
    timeout: Duration,
    database: i64,
    unread: Vec<u8>,
}

impl Target {
    pub fn connect(route: &Route, timeout: Duration, config: &Config) -> Result<Self> {
        workers::hand_over();
        let deadline = Instant::now() + timeout;
        let addresses = resolve(&route.host, &route.port, timeout).ok_or(CANNOT_CONNECT)?;
        let connect = |address| TcpStream::connect_timeout(address, time_until(deadline)?);
        // Redis learns of a refusal only when it writes.
        let socket =
            addresses.iter().find_map(|address| connect(address).ok()).ok_or(CANNOT_WRITE)?;
        let socket = TimedSocket::new(socket, deadline).or(Err(CANNOT_WRITE))?;
        let host = String::from_utf8_lossy(&route.host);
        let wire = if route.uses_tls {
            tls::connect_blocking(config, &host, socket).map(Wire::Tls).map_err(|error| {
                tracing::warn!("MIGRATE cannot reach {} over TLS: {error}", host.escape_debug());
                CANNOT_CONNECT
            })?
        } else {
            Wire::Plain(socket)
        };
        let mut target =
            Self { route: route.clone(), wire, timeout, database: 0, unread: Vec::new() };
        if !route.credentials.is_empty() {
            target.ask("AUTH", &route.credentials)?;
        }
        Ok(target)
    }

    pub fn select(mut self, database: i64) -> Result<Self> {
        self.ask("SELECT", &[database.to_string().into()]).map(|()| Self { database, ..self })
    }

    pub fn is_idle_in(&self, database: i64) -> bool {
        self.database == database && self.unread.is_empty() && self.wire.is_quiet()
    }

    pub fn send(&mut self, requests: &[u8]) -> Result {
        requests.chunks(PIECE_BYTES).try_for_each(|piece| self.write(piece)).or(Err(CANNOT_WRITE))
    }

    /// The outer error is the connection's, and the inner one the target's.
    pub fn receive(&mut self) -> Result<Result> {
        match self.read().or(Err(CANNOT_READ))? {
            OwnedFrame::SimpleString(_) => Ok(Ok(())),
            OwnedFrame::Error(text) => Ok(Err(Error::quoting(
                "ERR Target instance replied with error: ",
                text.as_bytes(),
                "",
            ))),
            _ => Err(CANNOT_READ),
        }
    }

    fn ask(&mut self, command: &str, arguments: &[Vec<u8>]) -> Result {
        let mut request = Reply::default();
        request.bulks([&[command.into()], arguments].concat());
        self.send(request.bytes())?;
        self.receive()?
    }

    fn write(&mut self, piece: &[u8]) -> io::Result<()> {
        self.wire.until(Instant::now() + self.timeout).write_all(piece)
    }

    fn read(&mut self) -> io::Result<OwnedFrame> {
        let (deadline, mut buffer) = (Instant::now() + self.timeout, [0; 4096]);
        // Only a line is let through to the decoder, which would follow nested arrays without end.
        while matches!(self.unread[..], [] | [b'+' | b'-', ..]) && self.unread.len() < LONGEST_REPLY
        {
            if let Some((frame, len)) = decode(&self.unread).map_err(|_| ErrorKind::InvalidData)? {
                self.unread.drain(..len);
                return Ok(frame);
            }
            match self.wire.until(deadline).read(&mut buffer)? {
                0 => break,
                count => self.unread.extend(&buffer[..count]),
            }
        }
        Err(ErrorKind::InvalidData.into())
    }
}

fn resolve(host: &[u8], port: &[u8], timeout: Duration) -> Option<Vec<SocketAddr>> {
    let (host, port) = (str::from_utf8(host).ok()?, u16::try_from(parse_integer(port)?).ok()?);
    if let Ok(address) = host.parse() {
        return Some(vec![SocketAddr::new(address, port)]);
    }
    // The system's resolver takes no time-out, so another thread waits for it.
    let (name, (sender, receiver)) = ((host.to_owned(), port), mpsc::channel());
    std::thread::Builder::new().spawn(move || sender.send(name.to_socket_addrs())).ok()?;
    Some(receiver.recv_timeout(timeout).ok()?.ok()?.collect())
}
