//! What CLIENT LIST tells of a client.

use std::os::fd::RawFd;

use crate::clock::UnixMillis;
use crate::resp::Protocol;

/// The two ends of a connection.
#[derive(Default)]
pub struct Endpoint {
    pub address: String,
    pub local_address: String,
    pub descriptor: RawFd,
    pub is_unix: bool,
    /// Whether the client is on this machine.
    pub is_local: bool,
}

/// Who a client says that it is. None of these holds a space or a line break.
#[derive(Default)]
pub struct Labels {
    pub user: Vec<u8>,
    pub name: String,
    pub library_name: String,
    pub library_version: String,
}

#[derive(Clone, Copy, Default)]
pub struct Activity {
    pub database: u16,
    pub protocol: Protocol,
    /// To channels, to patterns and to shard channels.
    pub subscriptions: [usize; 3],
    pub watched_keys: usize,
    /// The length of the open transaction, if there is one.
    pub queued_commands: Option<usize>,
    pub queued_bytes: usize,
    /// The memory of its watches, subscriptions, tracked prefixes, names and blocked command.
    pub registered_bytes: usize,
    pub is_monitor: bool,
    pub is_replica: bool,
    pub is_primary: bool,
    pub is_paused: bool,
    pub reads_replicas: bool,
    pub no_evict: bool,
    pub no_touch: bool,
    pub last_command: Option<&'static str>,
    pub last_active: UnixMillis,
    pub commands: u64,
    pub traffic: Traffic,
}

impl Activity {
    pub fn is_subscribed(&self) -> bool {
        self.subscriptions != [0; 3]
    }

    /// Whether `timeout` spares the client, as it does one that is blocked.
    pub fn may_stay_idle(&self) -> bool {
        self.is_paused
            || self.is_monitor
            || self.is_replica
            || self.is_primary
            || self.is_subscribed()
    }

    /// The memory that the client holds, or keeps alive.
    pub fn heap_bytes(&self) -> usize {
        self.state_bytes() + self.traffic.unsent
    }

    /// The same without its replies.
    pub fn state_bytes(&self) -> usize {
        self.traffic.input_capacity + self.queued_bytes + self.registered_bytes
    }
}

/// In bytes.
#[derive(Clone, Copy, Default)]
pub struct Traffic {
    pub received: usize,
    pub sent: usize,
    pub unexecuted: usize,
    /// What the socket would not take at the last try.
    pub unsent: usize,
    /// How much of that is large values that are shared with the keyspace.
    pub unsent_shared: usize,
    pub input_capacity: usize,
    pub output_capacity: usize,
    /// The most output that has waited at once.
    pub output_peak: usize,
}
