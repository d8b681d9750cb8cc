//! Shares out the open-file limit, so that clients cannot take the descriptors that saving, the
//! append-only file and replication need.

use crate::config::Config;
use crate::sys;

/// Sockets that may be open beyond `maxclients`, to finish a handshake and hear a refusal.
pub const EXTRA_SOCKETS: usize = 4;
/// Connections that MIGRATE keeps for later.
pub const MOST_IDLE_TARGETS: usize = 8;
/// Connections to the metrics port, on each address.
pub const MOST_METRICS_CONNECTIONS: usize = 16;

/// The standard streams, the runtime and the health check hold about 12. The rest are for the log,
/// snapshots, the parts of the append-only file and the link to a primary.
const OWN_FILES: usize = 28;
/// Two for each other node, in a cluster of a usual size.
const BUS_LINKS: usize = 256;
/// A listener holds its socket, and a copy of it for the runtime.
const PER_LISTENER: usize = 2;

/// Raises the limit if it can, and returns how many clients fit within it.
pub fn make_room_for_clients(config: &Config) -> usize {
    sys::raise_open_file_limit(config.max_clients + reserved(config));
    sys::open_file_limit().saturating_sub(reserved(config))
}

/// Lowers `maxclients` to what the limit allows, or fails if that is no client at all.
pub fn fit_max_clients(config: &mut Config) -> Result<(), String> {
    let (wanted, room) = (config.max_clients, make_room_for_clients(config));
    if room == 0 {
        let least = reserved(config) + 1;
        return Err(format!(
            "The open-file limit is too low. Raise 'ulimit -n' to {least} or more"
        ));
    }
    if room < wanted {
        tracing::warn!(
            "maxclients has been reduced to {room}, to fit the open-file limit. For {wanted} \
             clients, raise 'ulimit -n' to {}.",
            wanted + reserved(config)
        );
        config.assign("maxclients", room.to_string());
    }
    Ok(())
}

fn reserved(config: &Config) -> usize {
    // Both `port` and `tls-port` count, since CONFIG SET may open either. So does the Unix socket.
    let listeners = 2 * config.bind.len() + 1;
    let metrics = match config.extras.metrics_port {
        0 => 0,
        _ => config.bind.len() * (1 + MOST_METRICS_CONNECTIONS),
    };
    let bus = if config.is_cluster_node() { BUS_LINKS } else { 0 };
    OWN_FILES + EXTRA_SOCKETS + MOST_IDLE_TARGETS + listeners * PER_LISTENER + metrics + bus
}
