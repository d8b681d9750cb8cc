//! The server as a process: from its command line to its exit.

mod cluster;
mod command_line;
mod health;
mod logging;
mod supervisor;

use std::error::Error;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::pin::pin;
use std::process::ExitCode;
use std::sync::Arc;

use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;
use tokio::task::JoinHandle;

use crate::config::{Config, Environment, Reader};
use crate::server::shutdown::shut_down;
use crate::server::{Server, directives};
use crate::tools::{check, doctor, migrate};
use crate::{REDIS_VERSION, descriptors, sys};
use supervisor::Stage;

type Subcommand = fn(&[OsString], &Environment) -> Result<(), Box<dyn Error>>;

const SUBCOMMANDS: &[(&str, Subcommand)] = &[
    ("check", check::run),
    ("cluster", cluster::run),
    ("doctor", doctor::run),
    ("healthcheck", health::check),
    ("migrate", migrate::run),
];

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
    let mut reader = Reader::new(directives());
    let (arguments, environment) =
        (command_line::arguments(), Environment::new(std::env::vars_os(), directives()));
    if let [verb, arguments @ ..] = &arguments[..]
        && let Some((_, subcommand)) = SUBCOMMANDS.iter().find(|(name, _)| verb == name)
    {
        return subcommand(arguments, &environment);
    }
    reader.read_flags(&arguments, &environment)?;
    let settings = watch::Sender::new(Arc::new(reader.finish()));
    let mut config = Config::clone(&settings.borrow());
    logging::start(settings.subscribe())?;
    // Every user of the machine can read a command line. Redis hides it too, behind a title.
    if config.has_secret_flag
        && let Err(error) = sys::hide_arguments()
    {
        tracing::warn!("Other users can read the password on the command line: {error}");
    }
    config.supervisor = supervisor::find(&config);
    // A supervisor watches the process that it started, and would take its exit for the server's.
    if config.daemonize && config.supervisor.is_none() {
        // SAFETY: the program has started no thread so far. The first come with the server.
        unsafe { sys::daemonize() }?;
    }

    let version = env!("CARGO_PKG_VERSION");
    tracing::info!(
        "Ruddle {version} is starting: as Redis {REDIS_VERSION}, workers={}, PID: {}",
        config.workers(),
        std::process::id()
    );
    config.log_inert(config.directives.all());
    environment.log_strangers();
    if config.snapshot_file().is_none() && !config.persistence.save_points.is_empty() {
        tracing::warn!(
            "'dbfilename' is empty, so every save will fail. For a cache, set save \"\"."
        );
    }
    descriptors::fit_max_clients(&mut config).inspect_err(|error| tracing::error!("{error}"))?;
    let config = Arc::new(config);
    settings.send_replace(config.clone());
    supervisor::report(&config, Stage::Loading);

    let server = Server::start(settings).inspect_err(|error| tracing::error!("{error}"))?;
    let pid_file = config.pid_file.as_ref().map(|path| config.dir.join(path));
    if let Some(Err(error)) = pid_file.as_deref().map(write_pid_file) {
        tracing::warn!("Failed to write PID file: {error}");
    }
    let outcome = server.block_on(serve_until_stopped(&server, &config));
    // This is not reported earlier, because a failed save calls the shutdown off. If systemd had
    // been told already, it would then kill the server.
    supervisor::report(&config, Stage::Stopping);
    server.stop();
    pid_file.into_iter().for_each(|path| drop(fs::remove_file(path)));
    outcome.inspect_err(|error| tracing::error!("{error}"))?;
    tracing::warn!("Ruddle is now ready to exit, bye bye...");
    Ok(())
}

fn write_pid_file(path: &Path) -> io::Result<()> {
    // Whoever could write to it could choose the process that an init script kills.
    let mut file =
        File::options().write(true).create(true).truncate(true).mode(0o644).open(path)?;
    file.write_all(format!("{}\n", std::process::id()).as_bytes())
}

async fn serve_until_stopped(server: &Server, config: &Config) -> io::Result<()> {
    let instance = server.instance().shared();
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    // These two signals get handlers that nobody reads. So closing the terminal does not stop the
    // server, and a file that reaches its size limit makes a write fail, as a full disk does.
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
                let problem = |error| format!("The data cannot be loaded: {error}");
                loaded.map_err(problem).map_err(io::Error::other)?;
                is_loading = false;
                announce(config);
                supervisor::report(config, Stage::Ready);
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
            stopping = Some(tokio::spawn(shut_down(instance.clone(), options)));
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
