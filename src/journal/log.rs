//! The replication stream. Two servers whose histories have the same id and offset have the same
//! data, which is what lets a replica resume, even from another server than before.

use std::ops::Range;
use std::sync::Arc;

use super::backlog::Backlog;
use super::{Commit, Destinations};
use crate::client::{Client, ClientId};

pub struct ReplicationLog {
    id: String,
    /// The id before the last promotion, and the offset up to which it names this history too.
    former: Option<(String, u64)>,
    offset: u64,
    database: Option<u16>,
    /// Without one, changes go uncounted, and the id vouches for nothing.
    backlog: Option<Backlog>,
    /// `repl-backlog-size`. A slow reader keeps more alive.
    pub kept_bytes: u64,
    /// A replica's history is its primary's bytes, as they came.
    is_following: bool,
    readers: Vec<LogReader>,
    /// The stream before this offset holds a command that Valkey does not know.
    valkey_resumes_from: u64,
}

struct LogReader {
    client: Arc<Client>,
    offset: u64,
    is_waiting: bool,
}

/// A place in a history. A snapshot names the one at which it was taken, so that a server which
/// loads it can go on from there.
#[derive(Default)]
pub struct LogPosition {
    pub id: String,
    pub offset: u64,
    /// The database that the stream has selected there.
    pub database: u16,
}

impl LogPosition {
    /// As the auxiliary fields of an RDB file.
    pub fn fields(&self) -> [(&'static str, String); 3] {
        [
            ("repl-stream-db", self.database.to_string()),
            ("repl-id", self.id.clone()),
            ("repl-offset", self.offset.to_string()),
        ]
    }

    /// Takes in an auxiliary field, if it is one of [`Self::fields`].
    pub fn read_field(&mut self, name: &[u8], value: &[u8]) {
        let text = str::from_utf8(value).unwrap_or_default();
        match name {
            b"repl-stream-db" => self.database = text.parse().unwrap_or(0),
            b"repl-id" if is_id(text) => self.id = text.into(),
            b"repl-offset" => self.offset = text.parse::<i64>().unwrap_or(0).max(0) as u64,
            _ => {}
        }
    }

    pub fn is_known(&self) -> bool {
        !self.id.is_empty()
    }
}

pub fn is_id(text: &str) -> bool {
    text.len() == 40 && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

pub fn random_id() -> String {
    let mut bytes = [0; 20];
    getrandom::fill(&mut bytes).expect("the system has random numbers");
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Default for ReplicationLog {
    fn default() -> Self {
        Self {
            id: random_id(),
            former: None,
            offset: 0,
            database: None,
            backlog: None,
            kept_bytes: 0,
            is_following: false,
            readers: Vec::new(),
            valkey_resumes_from: 0,
        }
    }
}

impl ReplicationLog {
    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn former(&self) -> Option<(&str, u64)> {
        self.former.as_ref().map(|(id, end)| (&**id, *end))
    }

    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// The database that the stream has selected.
    pub fn database(&self) -> u16 {
        self.database.unwrap_or(0)
    }

    pub fn position(&self) -> LogPosition {
        LogPosition { id: self.id.clone(), offset: self.offset, database: self.database() }
    }

    /// The offsets that a reader can start from, if there is a backlog.
    pub fn kept_offsets(&self) -> Option<Range<u64>> {
        self.backlog.as_ref().map(Backlog::offsets)
    }

    pub fn heap_bytes(&self) -> usize {
        self.backlog.as_ref().map_or(0, Backlog::heap_bytes)
    }

    pub(super) fn takes_effects(&self) -> bool {
        self.backlog.is_some() && !self.is_following
    }

    pub(super) fn append(&mut self, commit: Commit) {
        if self.takes_effects() {
            let mut database = self.database;
            commit.write_for(Destinations::REPLICAS, &mut database, |bytes| self.push(bytes));
            self.database = database;
        }
    }

    /// Adds a primary's word to its replicas that is no change, such as PING.
    pub fn announce(&mut self, command: &[u8]) {
        if self.takes_effects() {
            self.push(command);
        }
    }

    /// Adds bytes of the primary's stream, once they are applied. They end in `database`.
    pub fn forward(&mut self, bytes: &[u8], database: u16) {
        self.push(bytes);
        self.database = Some(database);
    }

    /// Prepares for readers that begin here with a snapshot. All locks must be held.
    pub fn prepare_for_snapshot(&mut self) {
        if self.backlog.is_none() {
            self.restart(random_id(), self.offset, 0);
        }
        if !self.is_following {
            self.database = None;
        }
    }

    /// Takes on the history of a snapshot.
    pub fn restart(&mut self, id: String, offset: u64, database: u16) {
        self.forget();
        (self.id, self.offset, self.database) = (id, offset, Some(database));
        self.backlog = Some(Backlog::starting_at(offset));
    }

    /// Makes sure that nobody resumes from this history, this server included.
    pub fn forget(&mut self) {
        (self.id, self.former, self.backlog) = (random_id(), None, None);
        self.readers.clear();
        self.valkey_resumes_from = 0;
    }

    /// Goes on under a new id.
    pub fn rename(&mut self, id: String) {
        self.former = Some((std::mem::replace(&mut self.id, id), self.offset));
    }

    pub fn follow(&mut self) {
        self.is_following = true;
    }

    pub fn lead(&mut self) {
        self.rename(random_id());
        (self.is_following, self.database) = (false, None);
    }

    /// Whether a replica that has this much of that history can go on from the backlog.
    pub fn can_resume(&self, id: &[u8], offset: u64) -> bool {
        let is_named = |own: &str| own.as_bytes().eq_ignore_ascii_case(id);
        (is_named(&self.id) || self.former().is_some_and(|(id, end)| is_named(id) && offset <= end))
            && self.kept_offsets().is_some_and(|kept| (kept.start..=kept.end).contains(&offset))
    }

    /// Keeps any Valkey replica from resuming before the offset that this reader has reached.
    pub fn bar_valkey_before(&mut self, client: ClientId) {
        let reader = self.readers.iter().find(|reader| reader.client.id == client);
        let offset = reader.map_or(self.offset, |reader| reader.offset);
        self.valkey_resumes_from = self.valkey_resumes_from.max(offset);
    }

    pub fn valkey_resumes_from(&self) -> u64 {
        self.valkey_resumes_from
    }

    /// Keeps the stream from `offset` on, until the client has read it.
    pub fn add_reader(&mut self, client: Arc<Client>, offset: u64) {
        self.readers.push(LogReader { client, offset, is_waiting: false });
    }

    pub fn remove_reader(&mut self, client: ClientId) {
        self.readers.retain(|reader| reader.client.id != client);
        self.trim();
    }

    pub fn has_readers(&self) -> bool {
        !self.readers.is_empty()
    }

    pub fn unread_bytes(&self, client: ClientId) -> usize {
        let reader = self.readers.iter().find(|reader| reader.client.id == client);
        reader.map_or(0, |reader| (self.offset - reader.offset) as usize)
    }

    /// Copies a reader's next bytes, until `out` has `enough`, and says whether there are more. If
    /// not, the client will be woken when there are.
    pub fn read(&mut self, client: ClientId, out: &mut Vec<u8>, enough: usize) -> bool {
        let reader = self.readers.iter_mut().find(|reader| reader.client.id == client);
        let (Some(reader), Some(backlog)) = (reader, &self.backlog) else { return false };
        while out.len() < enough && reader.offset < self.offset {
            let bytes = backlog.read(reader.offset);
            out.extend_from_slice(bytes);
            reader.offset += bytes.len() as u64;
        }
        let has_more = reader.offset < self.offset;
        reader.is_waiting = !has_more;
        self.trim();
        has_more
    }

    fn push(&mut self, bytes: &[u8]) {
        let Some(backlog) = &mut self.backlog else { return };
        let has_grown = backlog.push(bytes);
        self.offset += bytes.len() as u64;
        for reader in &mut self.readers {
            // One that is stuck must still look at its buffer limit.
            if std::mem::take(&mut reader.is_waiting) || has_grown {
                reader.client.wake();
            }
        }
        if has_grown {
            self.trim();
        }
    }

    fn trim(&mut self) {
        let needed = self.readers.iter().map(|reader| reader.offset);
        let first = needed.fold(self.offset.saturating_sub(self.kept_bytes), u64::min);
        self.backlog.iter_mut().for_each(|backlog| backlog.forget_before(first));
    }
}
