//! `ruddle healthcheck`, and the socket on which a server answers it.
//!
//! A container's health check knows neither the server's flags nor its passwords and certificates,
//! so it does not come in as a client. Each server listens on a Unix socket of its own, whose
//! address comes from [`health_socket`]. It writes a line with the places where it serves clients,
//! and then a line with its state.

use std::error::Error;
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Lines};
use std::sync::Arc;
use std::time::Duration;

use socket2::{Domain, SockAddr, Socket, Type};
use tokio::io::AsyncWriteExt;
use tokio::net::{UnixListener, UnixStream};

use crate::config::{Config, Environment, Reader};
use crate::engine::Instance;
use crate::server::directives;
use crate::server::probe::check_health;
use crate::sys::health_socket;

const HELP: &str = "\
It finds a server on this machine, and needs no password or certificate. If several are running, give
the file or the flags that set the port of the one that you mean.

Examples:
  ruddle healthcheck
  ruddle healthcheck --port 6380";

const HEALTHY: &str = "ok";
/// How long a check waits. A server finds out sooner than this that it is stalled, and says so.
const PATIENCE: Duration = Duration::from_secs(3);
const BACKLOG: i32 = 16;
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(100);

/// Checks the server that these settings would start. Without arguments, a lone server is the one
/// meant, wherever it listens.
pub fn check(arguments: &[OsString], environment: &Environment) -> Result<(), Box<dyn Error>> {
    if arguments.iter().any(|argument| argument == "--help" || argument == "-h") {
        return Ok(clap::Command::new("ruddle healthcheck")
            .about("Exits with 0 if the server has loaded its data and answers")
            .override_usage("ruddle healthcheck [FILE] [--DIRECTIVE VALUE...]...")
            .after_help(HELP)
            .print_help()?);
    }
    let addresses = health_socket::possible_addresses()?;
    let mut servers = Vec::from_iter(addresses.iter().flat_map(connect));
    if servers.is_empty() {
        return Err("no server is running".into());
    }
    let mut reader = Reader::new(directives());
    let is_lone = servers.len() == 1 && arguments.is_empty();
    if !is_lone {
        reader.read_flags(arguments, environment)?;
    }
    let wanted = telling_place(&reader.finish());
    let mut is_any_silent = false;
    for lines in &mut servers {
        let mut next_line = || lines.next().and_then(Result::ok);
        match next_line() {
            Some(places) if is_lone || places.split('\t').any(|place| place == wanted) => {
                return match next_line().as_deref() {
                    Some(HEALTHY) => Ok(()),
                    Some(state) => Err(format!("the server is not ready: {state}").into()),
                    None => Err("the server does not answer".into()),
                };
            }
            Some(_) => {}
            None => is_any_silent = true,
        }
    }
    Err(format!("no server {} on {wanted}", if is_any_silent { "answers" } else { "is running" })
        .into())
}

/// Call it within the runtime.
pub fn start_answering(instance: Arc<Instance>) {
    match listen() {
        Ok(listener) => drop(tokio::spawn(answer_forever(listener, instance))),
        Err(error) => tracing::warn!("'ruddle healthcheck' will not find this server: {error}"),
    }
}

async fn answer_forever(listener: UnixListener, instance: Arc<Instance>) {
    loop {
        match listener.accept().await {
            // A checker that looks for another server leaves early.
            Ok((stream, _)) => drop(answer(stream, &instance).await),
            Err(_) => tokio::time::sleep(PAUSE_AFTER_FAILURE).await,
        }
    }
}

async fn answer(mut stream: UnixStream, instance: &Instance) -> io::Result<()> {
    stream.write_all(format!("{}\n", places(&instance.config()).join("\t")).as_bytes()).await?;
    let state =
        check_health(instance).await.map_or_else(|why| why.to_string(), |()| HEALTHY.into());
    stream.write_all(format!("{state}\n").as_bytes()).await
}

fn places(config: &Config) -> Vec<String> {
    let ports = [config.port, config.tls.port].into_iter().filter(|&port| port != 0);
    let socket =
        config.unix_socket.iter().map(|path| format!("socket {:?}", config.dir.join(path)));
    ports.map(|port| format!("port {port}")).chain(socket).collect()
}

/// The port or socket that identifies the server. One that the settings chose goes before the
/// default port, so that `--tls-port 6380` alone does not mean the server on port 6379.
fn telling_place(config: &Config) -> String {
    let usual = places(&Config::new(directives()));
    let chosen = places(config).into_iter().find(|place| !usual.contains(place));
    chosen.unwrap_or_else(|| usual.concat())
}

fn listen() -> io::Result<UnixListener> {
    let socket = Socket::new(Domain::UNIX, Type::STREAM, None)?;
    socket.bind(&health_socket::own_address()?)?;
    socket.listen(BACKLOG)?;
    socket.set_nonblocking(true)?;
    UnixListener::from_std(socket.into())
}

fn connect(address: &SockAddr) -> io::Result<Lines<BufReader<Socket>>> {
    let socket = Socket::new(Domain::UNIX, Type::STREAM, None)?;
    // The write time-out also bounds how long `connect` waits for room in the server's backlog.
    socket.set_write_timeout(Some(PATIENCE))?;
    socket.set_read_timeout(Some(PATIENCE))?;
    socket.connect(address)?;
    Ok(BufReader::new(socket).lines())
}
