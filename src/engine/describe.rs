//! A client in the words of CLIENT LIST, which ACL LOG quotes too.

use std::fmt::{Display, Write};

use super::instance::Instance;
use crate::client::Client;
use crate::keyspace::Tracker;

/// A line of CLIENT LIST. Replies wait in one buffer, never in a list, and requests are not copied
/// out of theirs, so `oll` and `argv-mem` are always 0.
pub fn describe_client(instance: &Instance, client: &Client) -> String {
    let keyspace = &instance.keyspace;
    let (now, is_blocked, tracker) = (
        keyspace.clock.now(),
        keyspace.waiter_of(client.id).is_some(),
        keyspace.tracking.get(client.id),
    );
    let (activity, labels, endpoint) =
        (*client.activity.lock(), client.labels.lock(), &client.endpoint);
    let (traffic, [channels, patterns, shard_channels]) =
        (activity.traffic, activity.subscriptions);
    let flags = [
        ('O', activity.is_monitor),
        ('S', activity.is_replica),
        ('M', activity.is_primary),
        ('P', activity.is_subscribed()),
        ('x', activity.queued_commands.is_some()),
        ('b', is_blocked || activity.is_paused),
        ('t', tracker.is_some()),
        ('R', tracker.as_ref().is_some_and(Tracker::is_broken)),
        ('B', tracker.as_ref().is_some_and(|tracker| !tracker.prefixes.is_empty())),
        ('d', client.is_watch_broken.load(std::sync::atomic::Ordering::Relaxed)),
        ('r', activity.reads_replicas),
        ('U', endpoint.is_unix),
        ('e', activity.no_evict),
        ('T', activity.no_touch),
    ];
    let flags: String =
        flags.into_iter().filter_map(|(letter, applies)| applies.then_some(letter)).collect();
    let fields: &[(&str, &dyn Display)] = &[
        ("id", &client.id),
        ("addr", &endpoint.address),
        ("laddr", &endpoint.local_address),
        ("fd", &endpoint.descriptor),
        ("name", &labels.name),
        ("age", &((now - client.connected_at).max(0) / 1000)),
        ("idle", &((now - activity.last_active).max(0) / 1000)),
        ("flags", &if flags.is_empty() { "N" } else { &flags }),
        ("db", &activity.database),
        ("sub", &channels),
        ("psub", &patterns),
        ("ssub", &shard_channels),
        ("multi", &activity.queued_commands.map_or(-1, |count| count as i64)),
        ("watch", &activity.watched_keys),
        ("qbuf", &traffic.unexecuted),
        ("qbuf-free", &traffic.input_capacity.saturating_sub(traffic.unexecuted)),
        ("argv-mem", &0),
        ("multi-mem", &activity.queued_bytes),
        ("rbs", &traffic.output_capacity),
        ("rbp", &traffic.output_peak),
        ("obl", &traffic.unsent),
        ("oll", &0),
        ("omem", &traffic.unsent),
        ("omem-shared", &traffic.unsent_shared),
        ("omem-unshared", &(traffic.unsent - traffic.unsent_shared)),
        ("tot-mem", &activity.heap_bytes()),
        ("events", &if traffic.unsent > 0 { "rw" } else { "r" }),
        ("cmd", &activity.last_command.unwrap_or("NULL")),
        ("user", &String::from_utf8_lossy(&labels.user)),
        ("redir", &Tracker::redirection_id(tracker.as_ref())),
        ("resp", &(activity.protocol as u8)),
        ("lib-name", &labels.library_name),
        ("lib-ver", &labels.library_version),
        ("io-thread", &0),
        ("tot-net-in", &traffic.received),
        ("tot-net-out", &traffic.sent),
        ("tot-cmds", &activity.commands),
    ];
    let mut line = String::new();
    for (name, value) in fields {
        let _ = write!(line, "{name}={value} ");
    }
    line.pop();
    line + "\n"
}
