//! Listening sockets, and the admission of the clients that connect to them.

use std::fs::{self, Permissions};
use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::Poll;
use std::time::Duration;

use parking_lot::Mutex;
use socket2::{Domain, SockAddr, SockRef, Socket, Type};
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, UnixListener};
use tokio::task::AbortHandle;

use super::connection::Connection;
use crate::client::Endpoint;
use crate::cluster::bus_port;
use crate::config::Config;
use crate::descriptors::EXTRA_SOCKETS;
use crate::engine::Instance;
use crate::engine::access::certified_account;
use crate::number::parse_integer;
use crate::stats::Stat;
use crate::transport::{Transport, tune_tcp};
use crate::workers::{self, Work};
use crate::{sys, tls};

const PROTECTED_MODE: &str = "-DENIED Redis is running in protected mode because protected mode \
                              is enabled and no password is set for the default user. In this \
                              mode only clients on the same machine may connect. To let others \
                              in, start the server with '--requirepass PASSWORD', or, if no \
                              stranger can reach it, with '--protected-mode no'. CONFIG SET \
                              changes either from the same machine.\r\n";
const TOO_MANY_CLIENTS: &str = "-ERR max number of clients reached\r\n";

const LONGEST_HANDSHAKE: Duration = Duration::from_secs(10);

/// When accepting fails, as it does without free descriptors, trying again at once would spin.
pub const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(100);

pub struct Listener {
    socket: Socket,
    /// The runtime's copy of a TCP socket. It is kept here, and not in the task that accepts, so
    /// that [`Self::stop_listening`] can close it without waiting for that task.
    accepting: Mutex<Option<TcpListener>>,
    /// A Unix socket's file, which goes when the listener does.
    path: Option<PathBuf>,
    is_tls: bool,
}

impl Listener {
    pub fn all_tcp(config: &Config) -> io::Result<Vec<Self>> {
        Self::on_ports(&[(config.port, false), (config.tls.port, true)], config)
    }

    /// None, unless this is a node of a cluster.
    pub fn of_bus(config: &Config) -> io::Result<Vec<Self>> {
        let port = if config.is_cluster_node() { bus_port(config) } else { Ok(0) };
        Self::on_ports(&[(port.map_err(io::Error::other)?, false)], config)
    }

    /// Listens at the port of this directive. For 0 it takes a free one, and sets the directive.
    pub fn on_loopback(config: &mut Config, directive: &str) -> io::Result<Self> {
        let port = parse_integer(config.text_of(directive)).unwrap_or(0) as u16;
        let listener = Self::tcp((Ipv4Addr::LOCALHOST, port).into(), config)?;
        config.assign(directive, listener.address().map_or(0, |it| it.port()).to_string());
        Ok(listener)
    }

    /// Listens on each address of `bind`, at each of these ports that is not 0: with TLS, or not.
    pub fn on_ports(ports: &[(u16, bool)], config: &Config) -> io::Result<Vec<Self>> {
        let mut listeners = Vec::new();
        let ports = ports.iter().copied().filter(|&(port, _)| port != 0);
        for ((port, is_tls), entry) in
            ports.flat_map(|port| config.bind.iter().map(move |entry| (port, entry)))
        {
            let (host, is_optional) =
                entry.strip_prefix('-').map_or((&**entry, false), |host| (host, true));
            match resolve(host, port).and_then(|address| Self::tcp(address, config)) {
                Ok(mut listener) => {
                    listener.is_tls = is_tls;
                    listeners.push(listener);
                }
                Err(error)
                    if is_unsupported(&error)
                        || (is_optional && error.kind() == ErrorKind::AddrNotAvailable) =>
                {
                    tracing::info!("Not listening on {host}: {error}");
                }
                Err(error) => return Err(failure(format_args!("{host}:{port}"), &error)),
            }
        }
        Ok(listeners)
    }

    /// The Unix socket, if the settings name one.
    pub fn local(config: &Config) -> io::Result<Option<Self>> {
        let path = config.unix_socket.as_ref().map(|path| config.dir.join(path));
        path.map(|path| {
            Self::unix(path.clone(), config).map_err(|error| failure(path.display(), &error))
        })
        .transpose()
    }

    pub fn tcp(address: SocketAddr, config: &Config) -> io::Result<Self> {
        let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
        socket.set_reuse_address(true)?;
        if address.is_ipv6() {
            socket.set_only_v6(true)?;
        }
        if config.socket_mark != 0 {
            sys::mark_socket(&socket, config.socket_mark).map_err(about("'socket-mark-id'"))?;
        }
        socket.bind(&address.into())?;
        Self { socket, accepting: Mutex::default(), path: None, is_tls: false }.listen(config)
    }

    fn unix(path: PathBuf, config: &Config) -> io::Result<Self> {
        // A server that was killed leaves its socket behind. Any other file is not ours to remove.
        if fs::symlink_metadata(&path).is_ok_and(|file| file.file_type().is_socket()) {
            fs::remove_file(&path)?;
        }
        let socket = Socket::new(Domain::UNIX, Type::STREAM, None)?;
        socket.bind(&SockAddr::unix(&path)?)?;
        // From here on a failure removes the file. Nobody can connect before `listen`.
        let listener =
            Self { socket, accepting: Mutex::default(), path: Some(path.clone()), is_tls: false };
        if let Some(name) = &config.unix_socket_group {
            let group = uzers::get_group_by_name(name).ok_or(io::Error::other("no such group"));
            group
                .and_then(|group| std::os::unix::fs::lchown(&path, None, Some(group.gid())))
                .map_err(about(format!("'unixsocketgroup' {name:?}")))?;
        }
        if config.unix_socket_mode != 0 {
            fs::set_permissions(&path, Permissions::from_mode(config.unix_socket_mode))?;
        }
        listener.listen(config)
    }

    fn listen(self, config: &Config) -> io::Result<Self> {
        self.socket.set_nonblocking(true)?;
        self.socket.listen(config.tcp_backlog)?;
        Ok(self)
    }

    pub fn address(&self) -> Option<SocketAddr> {
        self.socket.local_addr().ok()?.as_socket()
    }

    /// Another descriptor of the same socket.
    pub fn to_tcp(&self) -> io::Result<std::net::TcpListener> {
        self.socket.try_clone().map(Into::into)
    }

    /// Frees the address at once, even if a task still holds this listener.
    pub fn stop_listening(&self) {
        let mut accepting = self.accepting.lock();
        let _ = sys::stop_listening(&self.socket);
        *accepting = None;
    }

    pub fn start(self: Arc<Self>, instance: Arc<Instance>) -> AbortHandle {
        let report = |error: &io::Error| tracing::error!("Cannot accept connections: {error}");
        tokio::spawn(async move { self.accept_forever(instance).await.inspect_err(report) })
            .abort_handle()
    }

    async fn accept_forever(&self, instance: Arc<Instance>) -> io::Result<()> {
        if self.path.is_some() {
            let listener = UnixListener::from_std(self.socket.try_clone()?.into())?;
            loop {
                self.greet(listener.accept().await, &instance).await;
            }
        }
        {
            // Copying under the lock means that `stop_listening` misses no copy of the live socket.
            let mut accepting = self.accepting.lock();
            *accepting = Some(TcpListener::from_std(self.to_tcp()?)?);
        }
        loop {
            let accepted = poll_fn(|context| match &*self.accepting.lock() {
                Some(listener) => listener.poll_accept(context),
                None => Poll::Pending,
            });
            self.greet(accepted.await, &instance).await;
        }
    }

    async fn greet<Peer>(
        &self,
        accepted: io::Result<(impl Transport + AsFd + 'static, Peer)>,
        instance: &Arc<Instance>,
    ) {
        match accepted.map(|(stream, _)| self.admit(stream, instance)) {
            Ok(Ok(())) => {}
            Ok(Err(error)) => tracing::debug!("Dropping a new connection: {error}"),
            Err(error) => {
                tracing::warn!("Accepting client connection: {error}");
                tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
            }
        }
    }

    fn admit(
        &self,
        stream: impl Transport + AsFd + 'static,
        instance: &Arc<Instance>,
    ) -> io::Result<()> {
        let (socket, instance) = (SockRef::from(&stream), instance.clone());
        let Some(place) = Place::take(&instance) else {
            // No task is started, so the descriptor is free again before the next is accepted.
            instance.keyspace.stats.local().add(Stat::ConnectionsRejected, 1);
            if !self.is_tls {
                socket.send(TOO_MANY_CLIENTS.as_bytes())?;
            }
            return Ok(());
        };
        let endpoint = self.endpoint(&socket)?;
        if !endpoint.is_unix {
            tune_tcp(&socket, &instance.config())?;
        }
        if self.is_tls {
            let acceptor = instance
                .service::<crate::tls::CurrentAcceptor>()
                .0
                .lock()
                .clone()
                .ok_or(ErrorKind::Unsupported)?;
            workers::spawn(Work::Client, async move {
                serve_over_tls(stream, acceptor, endpoint, instance).await;
                drop(place);
            });
        } else {
            workers::spawn(Work::Client, async move {
                serve(Box::new(stream), endpoint, &[], instance).await;
                drop(place);
            });
        }
        Ok(())
    }

    fn endpoint(&self, socket: &Socket) -> io::Result<Endpoint> {
        let (peer, local) = (socket.peer_addr()?.as_socket(), socket.local_addr()?.as_socket());
        let format = |address: Option<SocketAddr>| match &self.path {
            Some(path) => format!("{}:0", path.display()),
            None => address.map(|address| address.to_string()).unwrap_or_default(),
        };
        Ok(Endpoint {
            address: format(peer),
            local_address: format(local),
            descriptor: socket.as_raw_fd(),
            is_unix: self.path.is_some(),
            is_local: self.path.is_some() || peer.is_some_and(|peer| peer.ip().is_loopback()),
        })
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        if let Some(path) = &self.path {
            let _ = fs::remove_file(path);
        }
    }
}

/// The service that counts the sockets of clients, with those that are still in a handshake or
/// being refused or closed.
#[derive(Default)]
pub struct OpenSockets(AtomicUsize);

/// Counts an accepted socket for as long as it is open.
struct Place(Arc<Instance>);

impl Place {
    fn take(instance: &Arc<Instance>) -> Option<Self> {
        let others = instance.service::<OpenSockets>().0.fetch_add(1, Ordering::Relaxed);
        let place = Self(instance.clone());
        (others < instance.config().max_clients + EXTRA_SOCKETS).then_some(place)
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.0.service::<OpenSockets>().0.fetch_sub(1, Ordering::Relaxed);
    }
}

async fn serve_over_tls(
    socket: impl Transport + 'static,
    acceptor: tls::Acceptor,
    endpoint: Endpoint,
    instance: Arc<Instance>,
) {
    let handshake = tokio::time::timeout(LONGEST_HANDSHAKE, acceptor.accept(socket));
    let address = &endpoint.address;
    match handshake.await.unwrap_or(Err(ErrorKind::TimedOut.into())) {
        Ok((stream, names)) => serve(Box::new(stream), endpoint, &names, instance).await,
        Err(error) if error.kind() == ErrorKind::InvalidData => {
            tracing::warn!("Error accepting a TLS connection from {address}: {error}")
        }
        // Probes of the port connect and leave all the time.
        Err(error) => tracing::debug!("No TLS handshake from {address}: {error}"),
    }
}

/// `certified_names` are the user names in the client's TLS certificate.
async fn serve(
    mut stream: Box<dyn Transport>,
    endpoint: Endpoint,
    certified_names: &[String],
    instance: Arc<Instance>,
) {
    let config = instance.config();
    let admitted = match config.protected_mode
        && instance.acl.default.user().takes_any_password
        && !endpoint.is_local
    {
        true => Err(PROTECTED_MODE),
        false => instance
            .clients
            .admit(endpoint, instance.keyspace.clock.now(), config.max_clients)
            .ok_or(TOO_MANY_CLIENTS),
    };
    let stat = if admitted.is_ok() { Stat::ConnectionsAccepted } else { Stat::ConnectionsRejected };
    instance.keyspace.stats.local().add(stat, 1);
    match admitted {
        Ok(client) => {
            tracing::debug!("Accepted {}", client.endpoint.address);
            let certified = certified_account(&instance, &client, certified_names);
            Connection::new(stream, client, certified, instance).serve().await;
        }
        Err(reason) => drop((stream.write_all(reason.as_bytes()).await, stream.shutdown().await)),
    }
}

fn resolve(host: &str, port: u16) -> io::Result<SocketAddr> {
    match host {
        "*" => Ok((Ipv4Addr::UNSPECIFIED, port).into()),
        "::*" => Ok((Ipv6Addr::UNSPECIFIED, port).into()),
        _ => (host, port)
            .to_socket_addrs()?
            .min_by_key(SocketAddr::is_ipv6)
            .ok_or(ErrorKind::AddrNotAvailable.into()),
    }
}

/// A machine without IPv6 skips such addresses, as Redis does, even those not marked optional.
fn is_unsupported(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::EAFNOSUPPORT | libc::EPROTONOSUPPORT))
}

fn about(subject: impl std::fmt::Display) -> impl FnOnce(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{subject}: {error}"))
}

/// Test harnesses look for these words to learn that a port is taken.
fn failure(place: impl std::fmt::Display, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("Failed listening on {place}: {error}"))
}

#[cfg(test)]
mod tests {
    use tokio::io::AsyncReadExt;
    use tokio::sync::watch;

    use super::*;
    use crate::config::Reader;
    use crate::server::directives;

    /// The first word of the answer to a PING from another machine.
    async fn answer_to_a_stranger(settings: &str) -> String {
        let mut reader = Reader::new(directives());
        reader.read_text("the test", settings.as_bytes()).unwrap();
        let instance =
            crate::server::assembly::instance(watch::Sender::new(Arc::new(reader.finish())))
                .unwrap();
        let (mut near, far) = tokio::io::duplex(4096);
        near.write_all(b"PING\r\nQUIT\r\n").await.unwrap();
        serve(Box::new(far), Endpoint { is_local: false, ..Endpoint::default() }, &[], instance)
            .await;
        let mut answer = String::new();
        near.read_to_string(&mut answer).await.unwrap();
        answer.split_whitespace().next().unwrap().into()
    }

    #[tokio::test]
    async fn protected_mode_turns_strangers_away_while_there_is_no_password() {
        assert_eq!(answer_to_a_stranger("").await, "-DENIED");
        assert_eq!(answer_to_a_stranger("requirepass secret").await, "-NOAUTH");
        assert_eq!(answer_to_a_stranger("protected-mode no").await, "+PONG");
    }
}
