//! `supervised`: tells the service manager how far the server has got.

use std::os::unix::net::UnixDatagram;
use std::{env, io};

use rustix::process::{Signal, getpid, kill_process};

use crate::config::{Config, Supervisor};
use crate::sys;

const SYSTEMD_SOCKET: &str = "NOTIFY_SOCKET";
const UPSTART_JOB: &str = "UPSTART_JOB";

pub enum Stage {
    Loading,
    Ready,
    Stopping,
}

/// The supervisor that has started this process, if `supervised` allows it.
pub fn find(config: &Config) -> Option<Supervisor> {
    let has_started_us = |supervisor: &Supervisor| {
        let variable = match supervisor {
            Supervisor::Systemd => SYSTEMD_SOCKET,
            Supervisor::Upstart => UPSTART_JOB,
        };
        env::var_os(variable).is_some()
    };
    let found = config.possible_supervisors.iter().copied().find(has_started_us);
    match (found, config.possible_supervisors) {
        (Some(supervisor), _) => tracing::info!("Supervised by {}", supervisor.name()),
        (None, [only]) => {
            tracing::warn!("'supervised' names {}, which has not started this server", only.name())
        }
        (None, _) => {}
    }
    found
}

pub fn report(config: &Config, stage: Stage) {
    let outcome = match (config.supervisor, stage) {
        (Some(Supervisor::Systemd), Stage::Loading) => notify("STATUS=Loading the data\n"),
        (Some(Supervisor::Systemd), Stage::Ready) => {
            notify("STATUS=Ready to accept connections\nREADY=1\n")
        }
        (Some(Supervisor::Systemd), Stage::Stopping) => notify("STOPPING=1\n"),
        // A job with `expect stop` shows that it is ready by stopping, and upstart continues it.
        (Some(Supervisor::Upstart), Stage::Ready) => {
            kill_process(getpid(), Signal::STOP).map_err(io::Error::from)
        }
        _ => Ok(()),
    };
    if let Err(error) = outcome {
        tracing::warn!("Cannot notify the supervisor: {error}");
    }
}

/// The protocol of sd_notify(3). The `sd-notify` crate cannot reach an abstract socket.
fn notify(state: &str) -> io::Result<()> {
    let address = sys::notify_address(&env::var_os(SYSTEMD_SOCKET).unwrap_or_default())?;
    UnixDatagram::unbound()?.send_to_addr(state.as_bytes(), &address).map(drop)
}
