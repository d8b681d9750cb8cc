//! What idempotent producers have lately added, so that a message sent twice is added once.

use std::collections::VecDeque;
use std::sync::Arc;

use ahash::HashMap;

use super::Id;
use crate::clock::UnixMillis;
use crate::config::Config;

/// A sweep visits every producer, so sweeps keep at least this far apart.
const SWEEP_MILLIS: i64 = 1000;

/// How long a message is remembered, and how many are for each producer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Window {
    pub seconds: u32,
    pub messages: u32,
}

impl Window {
    /// What a server gives a new stream unless it is configured otherwise.
    pub const STANDARD: Self = Self { seconds: 100, messages: 100 };
    pub const WIDEST: Self = Self { seconds: 86_400, messages: 10_000 };

    /// `None` if either is out of range.
    pub fn checked(seconds: u64, messages: u64) -> Option<Self> {
        let within = |n: u64, most| u32::try_from(n).ok().filter(|n| (1..=most).contains(n));
        Some(Self {
            seconds: within(seconds, Self::WIDEST.seconds)?,
            messages: within(messages, Self::WIDEST.messages)?,
        })
    }

    /// A message is as old as its entry's id says.
    fn end_for(self, id: Id) -> UnixMillis {
        let added = UnixMillis::try_from(id.millis).unwrap_or(UnixMillis::MAX);
        added.saturating_add(i64::from(self.seconds) * 1000)
    }

    pub fn of_new_stream(config: &Config) -> Self {
        let seconds = config.streams.idempotence_seconds as u32;
        Self { seconds, messages: config.streams.most_idempotent_ids as u32 }
    }
}

#[derive(Clone, Default)]
pub struct Producers {
    by_name: HashMap<Box<[u8]>, Producer>,
    message_count: usize,
    /// Of the producers and their messages, but not of the table that finds producers.
    bytes: usize,
    next_sweep: Option<UnixMillis>,
    /// These two count over the stream's whole life.
    pub recorded: usize,
    pub duplicates: usize,
}

#[derive(Clone, Default)]
struct Producer {
    ids: HashMap<Arc<[u8]>, Id>,
    oldest_first: VecDeque<Arc<[u8]>>,
}

impl Producer {
    fn oldest(&self) -> Option<Id> {
        self.oldest_first.front().map(|message| self.ids[message])
    }

    /// Returns the bytes that this frees.
    fn forget_oldest(&mut self) -> usize {
        let Some(message) = self.oldest_first.pop_front() else { return 0 };
        self.ids.remove(&message);
        message_bytes(&message)
    }
}

/// The name, its two reference counts, and its places in the queue and the table.
fn message_bytes(name: &[u8]) -> usize {
    name.len() + size_of::<([usize; 2], Arc<[u8]>, (Arc<[u8]>, Id))>()
}

impl Producers {
    pub fn count(&self) -> usize {
        self.by_name.len()
    }

    pub fn message_count(&self) -> usize {
        self.message_count
    }

    pub fn heap_bytes(&self) -> usize {
        self.bytes + self.by_name.capacity() * size_of::<(Box<[u8]>, Producer)>()
    }

    pub fn next_sweep(&self) -> Option<UnixMillis> {
        self.next_sweep
    }

    /// Each producer's name, and its messages from the oldest on.
    pub fn iter(
        &self,
    ) -> impl Iterator<Item = (&[u8], impl ExactSizeIterator<Item = (&[u8], Id)>)> {
        self.by_name.iter().map(|(name, Producer { ids, oldest_first })| {
            (&**name, oldest_first.iter().map(|message| (&**message, ids[message])))
        })
    }

    /// The entry that a message became.
    pub fn find(&self, producer: &[u8], message: &[u8]) -> Option<Id> {
        self.by_name.get(producer)?.ids.get(message).copied()
    }

    /// The message must not be known already.
    pub fn record(&mut self, name: &[u8], message: &[u8], id: Id, window: Window, now: UnixMillis) {
        let producer = match self.by_name.get_mut(name) {
            Some(producer) => producer,
            None => {
                self.bytes += name.len();
                self.by_name.entry(name.into()).or_default()
            }
        };
        if producer.ids.len() >= window.messages as usize {
            self.bytes -= producer.forget_oldest();
            self.message_count -= 1;
        }
        let message = Arc::<[u8]>::from(message);
        self.bytes += message_bytes(&message);
        producer.ids.insert(message.clone(), id);
        producer.oldest_first.push_back(message);
        self.message_count += 1;
        self.recorded += 1;
        self.plan_sweep(window.end_for(id), now);
    }

    /// Forgets a message, and those of its producer that came before it.
    pub fn forget_through(&mut self, producer: &[u8], message: &[u8]) {
        let Some(producer) = self.by_name.get_mut(producer) else { return };
        while producer.ids.contains_key(message) {
            self.bytes -= producer.forget_oldest();
            self.message_count -= 1;
        }
    }

    /// Forgets the messages that have left the window, and the producers that have none left.
    pub fn sweep(&mut self, window: Window, now: UnixMillis) {
        let mut earliest = Id::MAX;
        self.by_name.retain(|name, producer| {
            while let Some(id) = producer.oldest() {
                if window.end_for(id) > now {
                    earliest = earliest.min(id);
                    return true;
                }
                self.bytes -= producer.forget_oldest();
                self.message_count -= 1;
            }
            self.bytes -= name.len();
            false
        });
        self.by_name.shrink_to(self.by_name.len() * 2);
        self.next_sweep = None;
        self.plan_sweep(window.end_for(earliest), now);
    }

    pub fn forget_all(&mut self) {
        *self = Self { recorded: self.recorded, duplicates: self.duplicates, ..Self::default() };
    }

    fn plan_sweep(&mut self, wanted: UnixMillis, now: UnixMillis) {
        let time = wanted.max(now + SWEEP_MILLIS);
        if time < self.next_sweep.unwrap_or(UnixMillis::MAX) {
            self.next_sweep = Some(time);
        }
    }
}
