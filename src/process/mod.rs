//! The server as a process: from its command line to its exit.

mod health;
mod logging;

use std::error::Error;
use std::ffi::OsString;
use std::pin::pin;
use std::process::ExitCode;
use std::sync::Arc;
use std::{fs, io};

use rustix::process::{Resource, getrlimit, setrlimit};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;
use tokio::task::JoinHandle;

use crate::REDIS_VERSION;
use crate::config::{Config, Directive, Environment, Reader};
use crate::server::Server;

/// Descriptors for listeners, the log and the runtime.
const SPARE_DESCRIPTORS: u64 = 32;

const USAGE: &str = "ruddle [FILE | -] [--DIRECTIVE VALUE...]...\n       ruddle healthcheck [FILE] [--DIRECTIVE VALUE...]...";
const HELP: &str = "\
The arguments are redis-server's. FILE is a redis.conf, and - reads one from standard input.
Every directive is also a variable, such as RUDDLE_MAXMEMORY, which overrides the file, and a flag,
which overrides both.

healthcheck exits with 0 if the server has loaded its data and answers. It needs no arguments unless
several servers are running.

Examples:
  ruddle
  ruddle /etc/redis/redis.conf --loglevel verbose
  ruddle --port 6380 --requirepass secret";

/// Runs the server until it is told to stop.
pub fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("ruddle: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run() -> Result<(), Box<dyn Error>> {
    let mut reader = Reader::default();
    let (arguments, environment) = (arguments(), Environment::new(std::env::vars_os()));
    if let [verb, arguments @ ..] = &arguments[..]
        && verb == "healthcheck"
    {
        return health::check(arguments, &environment);
    }
    reader.read_flags(&arguments, &environment)?;
    let settings = watch::Sender::new(Arc::new(reader.finish()));
    let config = settings.borrow().clone();
    logging::start(settings.subscribe())?;
    if config.daemonize {
        daemonize()?;
    }

    let version = env!("CARGO_PKG_VERSION");
    tracing::info!(
        "Ruddle {version} is starting: as Redis {REDIS_VERSION}, workers={}, PID: {}",
        config.workers(),
        std::process::id()
    );
    config.log_inert(Directive::all());
    environment.log_strangers();
    raise_descriptor_limit(&config);

    let server = Server::start(settings).inspect_err(|error| tracing::error!("{error}"))?;
    let pid_file = config.pid_file.as_ref().map(|path| config.dir.join(path));
    if let Some(Err(error)) =
        pid_file.as_ref().map(|path| fs::write(path, format!("{}\n", std::process::id())))
    {
        tracing::warn!("Failed to write PID file: {error}");
    }
    let outcome = server.block_on(serve_until_stopped(&server, &config));
    server.stop();
    pid_file.into_iter().for_each(|path| drop(fs::remove_file(path)));
    outcome.inspect_err(|error| tracing::error!("{error}"))?;
    tracing::warn!("Ruddle is now ready to exit, bye bye...");
    Ok(())
}

/// Answers `--help` and `--version`, and returns any other arguments as they came.
fn arguments() -> Vec<OsString> {
    let version = clap::Arg::new("version")
        .short('v')
        .long("version")
        .action(clap::ArgAction::Version)
        .help("Print version");
    let command = clap::Command::new("ruddle")
        .version(env!("CARGO_PKG_VERSION"))
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .override_usage(USAGE)
        .after_help(HELP)
        .disable_version_flag(true)
        .arg(version);
    let arguments = Vec::from_iter(std::env::args_os().skip(1));
    if arguments
        .first()
        .is_some_and(|first| ["-h", "--help", "-v", "--version"].iter().any(|flag| first == flag))
    {
        command.get_matches();
    }
    arguments
}

fn daemonize() -> io::Result<()> {
    // SAFETY: no other thread has been started, so the child is a whole copy of the process.
    #[allow(deprecated, reason = "macOS discourages it, and has nothing else")]
    let status = unsafe { libc::daemon(1, 0) };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

fn raise_descriptor_limit(config: &Config) {
    let mut limit = getrlimit(Resource::Nofile);
    let needed = config.max_clients as u64 + SPARE_DESCRIPTORS;
    // As high as it goes, since CONFIG SET may raise `maxclients` later.
    limit.current = limit.maximum.or(limit.current.map(|current| current.max(needed)));
    let _ = setrlimit(Resource::Nofile, limit);
    if let Some(allowed) = getrlimit(Resource::Nofile).current.filter(|&allowed| allowed < needed) {
        tracing::warn!(
            "maxclients needs {needed} open files, but only {allowed} are allowed. Raise 'ulimit -n'."
        );
    }
}

async fn serve_until_stopped(server: &Server, config: &Config) -> io::Result<()> {
    let instance = server.instance().shared();
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    // With a handler that nobody reads, closing the terminal does not stop the server. And a file
    // that may not grow is a failed write, like a full disk.
    let _ignored = (signal(SignalKind::hangup())?, signal(SignalKind::from_raw(libc::SIGXFSZ))?);
    health::start_answering(instance.clone());
    for address in server.addresses() {
        tracing::info!("Listening on {address}");
    }
    // Test harnesses and container tools wait for these words, and for those of `announce`.
    tracing::info!("Server initialized");
    let (mut loading, mut is_loading) = (pin!(server.loaded()), true);
    let mut stopping: Option<JoinHandle<_>> = None;
    loop {
        let options = tokio::select! {
            () = instance.shutdown.notified() => return Ok(()),
            loaded = &mut loading, if is_loading => {
                loaded.map_err(|error| io::Error::other(format!("The data cannot be loaded: {error}")))?;
                is_loading = false;
                announce(config);
                continue;
            }
            _ = terminate.recv() => {
                tracing::warn!("Received SIGTERM scheduling shutdown...");
                instance.config().persistence.on_sigterm
            }
            _ = interrupt.recv() => {
                if stopping.as_ref().is_some_and(|task| !task.is_finished()) {
                    return Err(io::Error::other("A second SIGINT: exiting without saving"));
                }
                tracing::warn!("Received SIGINT scheduling shutdown...");
                instance.config().persistence.on_sigint
            }
        };
        if stopping.as_ref().is_none_or(JoinHandle::is_finished) {
            stopping = Some(tokio::spawn(instance.clone().shut_down(options)));
        }
    }
}

fn announce(config: &Config) {
    let kinds = [
        ("tcp", config.port != 0),
        ("unix", config.unix_socket.is_some()),
        ("tls", config.tls.port != 0),
    ];
    for (kind, _) in kinds.into_iter().filter(|&(_, is_on)| is_on) {
        tracing::info!("Ready to accept connections {kind}");
    }
}
