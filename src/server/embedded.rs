//! The library's public interface: a server inside another program.

use std::net::SocketAddr;
use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{fmt, io, panic, thread};

use super::STOPPING_PATIENCE;
use super::assembly::directives;
use super::ports::Ports;
use crate::cluster::Cluster;
use crate::config::{Config, Reader};
use crate::engine::{ClockChange, Instance, change_clock};
use crate::workers::Work;

/// One worker, since a test suite runs many servers at once.
const DEFAULTS: &[u8] = b"worker-threads 1\nsave \"\"";

/// These concern the process, its files or its address, none of which is the caller's to set.
const FIXED: [&str; 11] = [
    "port",
    "tls-port",
    "unixsocket",
    "bind",
    "save",
    "appendonly",
    "dbfilename",
    "daemonize",
    "pidfile",
    "logfile",
    "loglevel",
];

/// A server on threads of its own, on a free port of `127.0.0.1`. It stops when it is dropped.
///
/// It shares no data, limit or clock with other servers, and neither loads nor saves data. Every
/// method may be called from plain or from async code.
///
/// ```
/// use redis::TypedCommands;
///
/// let server = ruddle::Server::start()?;
/// let mut redis = redis::Client::open(server.url())?.get_connection()?;
/// redis.set("greeting", "hello")?;
/// assert_eq!(redis.get("greeting")?.as_deref(), Some("hello"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Server {
    /// Taken only by `drop`.
    running: Option<super::Server>,
    address: SocketAddr,
}

impl Server {
    /// Starts a server with the default settings. It accepts connections when this returns.
    ///
    /// # Errors
    ///
    /// If the system has no port or thread to spare.
    pub fn start() -> io::Result<Self> {
        Self::with_config("")
    }

    /// Starts a server with these lines of `redis.conf`.
    ///
    /// ```
    /// let cache = ruddle::Server::with_config("maxmemory 8mb \n maxmemory-policy allkeys-lru")?;
    /// assert!(ruddle::Server::with_config("maxmemory plenty").is_err());
    /// # Ok::<(), std::io::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`Self::start`], and [`InvalidInput`](io::ErrorKind::InvalidInput) for a line that is
    /// wrong, or that sets the address, saving, the log, the pid file or `daemonize`.
    pub fn with_config(lines: &str) -> io::Result<Self> {
        let config = read_config(lines)?;
        outside_any_runtime(|| super::Server::start_on_free_port(config)).map(Self::around)
    }

    pub(super) fn around(running: super::Server) -> Self {
        running.workers.spawn(
            Work::Client,
            close_on_shutdown(running.instance.clone(), running.ports.clone()),
        );
        Self { address: running.addresses()[0], running: Some(running) }
    }

    pub(super) fn running(&self) -> &super::Server {
        self.running.as_ref().expect("it has not been dropped")
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The address as client libraries take it: `redis://127.0.0.1:PORT`.
    pub fn url(&self) -> String {
        format!("redis://{}", self.address)
    }

    /// Stops this server's clock, so that only [`Self::advance_clock`] moves it.
    pub fn freeze_clock(&self) {
        self.change_clock(ClockChange::Freeze);
    }

    /// Moves the clock forward by whole milliseconds, frozen or not, and returns once the keys that
    /// fell due have expired and the blocked commands have timed out.
    ///
    /// ```
    /// use redis::TypedCommands;
    /// use std::time::Duration;
    ///
    /// let server = ruddle::Server::start()?;
    /// let mut redis = redis::Client::open(server.url())?.get_connection()?;
    /// server.freeze_clock();
    /// redis.set_ex("session", "ada", 3600)?;
    ///
    /// server.advance_clock(Duration::from_secs(3599));
    /// assert!(redis.exists("session")?);
    /// server.advance_clock(Duration::from_secs(1));
    /// assert!(!redis.exists("session")?);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Panics
    ///
    /// If the clock would pass the year 9999.
    #[track_caller]
    pub fn advance_clock(&self, span: Duration) {
        self.change_clock(ClockChange::Advance(span));
    }

    /// Lets the clock run on from what it shows.
    pub fn resume_clock(&self) {
        self.change_clock(ClockChange::Resume);
    }

    #[track_caller]
    fn change_clock(&self, change: ClockChange) {
        let running = self.running();
        let (instance, (sender, outcome)) = (running.instance.clone(), mpsc::channel());
        running
            .workers
            .spawn(Work::Client, async move { sender.send(change_clock(&instance, change).await) });
        if let Err(error) = outcome.recv().expect("the server is running") {
            panic!("{}", error.text().escape_ascii());
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let Some(running) = self.running.take() else { return };
        close(&running.instance, &running.ports);
        outside_any_runtime(|| running.workers.stop(STOPPING_PATIENCE));
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Server").field("address", &self.address).finish_non_exhaustive()
    }
}

pub fn invalid_input(problem: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, problem)
}

pub fn read_config(lines: &str) -> io::Result<Config> {
    let mut reader = Reader::new(directives());
    reader.read_text("the defaults", DEFAULTS).expect("they are valid");
    let defaults = reader.clone().finish();
    reader
        .read_text("the config", lines.as_bytes())
        .map_err(|error| invalid_input(error.to_string()))?;
    let mut config = reader.finish();
    let mut fixed = FIXED.iter().filter_map(|name| directives().named(name.as_bytes()));
    if let Some(changed) = fixed.find(|directive| config.get(directive) != defaults.get(directive))
    {
        return Err(invalid_input(format!(
            "'{}' cannot be set for an embedded server",
            changed.name()
        )));
    }
    config.persistence.uses_files = false;
    config.extras.is_embedded = true;
    Ok(config)
}

/// Tokio lets no async code wait for a runtime or drop one, and the caller may be such code.
pub fn outside_any_runtime<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    thread::scope(|scope| scope.spawn(work).join())
        .unwrap_or_else(|cause| panic::resume_unwind(cause))
}

/// SHUTDOWN ends the server, but not the program around it.
async fn close_on_shutdown(instance: Arc<Instance>, ports: Arc<Ports>) {
    instance.shutdown.notified().await;
    close(&instance, &ports);
}

fn close(instance: &Instance, ports: &Ports) {
    ports.close();
    Cluster::of(instance).map(Cluster::leave);
    instance.clients.all().iter().for_each(|client| instance.kill(client));
    instance.scripting.running.abandon();
}
