//! ACL LOG: the latest refusals.

use std::collections::VecDeque;

use crate::clock::UnixMillis;

/// A refusal like one of the last few, within a minute of it, only raises that one's count.
const RECENT_ENTRIES: usize = 10;
const RECENT_MILLIS: i64 = 60_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    Auth,
    Command,
    Key,
    Channel,
    /// A TLS certificate names no user that is enabled.
    Certificate,
}

impl Reason {
    pub fn name(self) -> &'static str {
        ["auth", "command", "key", "channel", "tls-cert"][self as usize]
    }
}

#[derive(PartialEq, Eq)]
pub struct Incident {
    pub reason: Reason,
    /// `toplevel`, `multi` or `lua`.
    pub context: &'static str,
    pub object: Vec<u8>,
    pub user: Vec<u8>,
}

pub struct LogEntry {
    pub incident: Incident,
    pub id: u64,
    pub count: usize,
    pub client: String,
    pub created: UnixMillis,
    pub updated: UnixMillis,
}

#[derive(Default)]
pub struct Log {
    /// Newest first.
    pub entries: VecDeque<LogEntry>,
    /// By [`Reason`].
    pub totals: [u64; 5],
    next_id: u64,
}

impl Log {
    pub fn record(
        &mut self,
        incident: Incident,
        client: String,
        now: UnixMillis,
        most_entries: usize,
    ) {
        self.totals[incident.reason as usize] += 1;
        let is_alike =
            |entry: &LogEntry| entry.incident == incident && now - entry.updated <= RECENT_MILLIS;
        let alike = self.entries.iter().take(RECENT_ENTRIES).position(is_alike);
        let entry = match alike.and_then(|index| self.entries.remove(index)) {
            Some(earlier) => LogEntry { count: earlier.count + 1, client, updated: now, ..earlier },
            None => {
                self.next_id += 1;
                LogEntry {
                    incident,
                    id: self.next_id - 1,
                    count: 1,
                    client,
                    created: now,
                    updated: now,
                }
            }
        };
        self.entries.push_front(entry);
        self.entries.truncate(most_entries);
    }
}
