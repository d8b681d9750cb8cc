//! The results of FT.AGGREGATE that clients have yet to read.

use std::collections::VecDeque;
use std::sync::Arc;

use ahash::HashMap;
use parking_lot::Mutex;

use super::expression::Record;
use crate::clock::UnixMillis;
use crate::keyspace::Gauge;
use crate::resp::{Error, Result};

pub struct Cursors {
    /// By the name of their index.
    open: Mutex<HashMap<Box<[u8]>, CursorsById>>,
    memory: Arc<Gauge>,
}

type CursorsById = HashMap<u64, Cursor>;

struct Cursor {
    records: VecDeque<Record>,
    paging: Paging,
    last_read: UnixMillis,
    /// Until it is closed, they count toward `maxmemory`.
    bytes: usize,
    memory: Arc<Gauge>,
}

#[derive(Clone, Copy)]
pub struct Paging {
    pub count: usize,
    pub idle_millis: i64,
}

/// With the id to go on with, which is 0 after the last page.
pub type Page = (Vec<Record>, u64);

impl Cursors {
    pub fn new(memory: Arc<Gauge>) -> Self {
        Self { open: Mutex::default(), memory }
    }

    /// Returns the first page. The index may have `most` cursors.
    pub fn open(
        &self,
        index: &[u8],
        records: Vec<Record>,
        paging: Paging,
        most: usize,
        now: UnixMillis,
    ) -> Result<Page> {
        let mut records = VecDeque::from(records);
        let first = take(&mut records, paging.count);
        if records.is_empty() {
            return Ok((first, 0));
        }
        let field_bytes =
            records.iter().flatten().map(|field| size_of_val(field) + field.1.heap_bytes());
        let bytes = records.capacity() * size_of::<Record>() + field_bytes.sum::<usize>();
        let mut open = self.open.lock();
        let of_index = open.entry(index.into()).or_default();
        if of_index.len() >= most {
            return Err(
                format!("INDEX_CURSOR_LIMIT of {most} has been reached for an index").into()
            );
        }
        // Few enough bits for a double, and too many to guess.
        let id = std::iter::repeat_with(|| fastrand::u64(1..1 << 46))
            .find(|id| !of_index.contains_key(id));
        let id = id.expect("the search has no end");
        self.memory.resize(0, bytes);
        of_index.insert(
            id,
            Cursor { records, paging, last_read: now, bytes, memory: self.memory.clone() },
        );
        Ok((first, id))
    }

    pub fn read(
        &self,
        index: &[u8],
        id: u64,
        count: Option<usize>,
        now: UnixMillis,
    ) -> Result<Page> {
        let not_found = || Error::from(format!("Cursor not found, id: {id}"));
        let mut open = self.open.lock();
        let of_index = open.get_mut(index).ok_or_else(not_found)?;
        let mut cursor =
            of_index.remove(&id).filter(|it| !it.is_idle(now)).ok_or_else(not_found)?;
        (cursor.paging.count, cursor.last_read) = (count.unwrap_or(cursor.paging.count), now);
        let page = take(&mut cursor.records, cursor.paging.count);
        if cursor.records.is_empty() {
            return Ok((page, 0));
        }
        of_index.insert(id, cursor);
        Ok((page, id))
    }

    /// Says whether it was open.
    pub fn close(&self, index: &[u8], id: u64) -> bool {
        let closed = self.open.lock().get_mut(index).and_then(|of_index| of_index.remove(&id));
        closed.is_some()
    }

    pub fn close_all_of(&self, index: &[u8]) {
        self.open.lock().remove(index);
    }

    pub fn close_idle(&self, now: UnixMillis) {
        self.open.lock().retain(|_, of_index| {
            of_index.retain(|_, cursor| !cursor.is_idle(now));
            !of_index.is_empty()
        });
    }

    /// Of all indexes, and of one.
    pub fn counts(&self, index: &[u8]) -> [usize; 2] {
        let open = self.open.lock();
        [open.values().map(HashMap::len).sum(), open.get(index).map_or(0, HashMap::len)]
    }
}

impl Cursor {
    fn is_idle(&self, now: UnixMillis) -> bool {
        now - self.last_read > self.paging.idle_millis
    }
}

impl Drop for Cursor {
    fn drop(&mut self) {
        self.memory.resize(self.bytes, 0);
    }
}

fn take(records: &mut VecDeque<Record>, count: usize) -> Vec<Record> {
    records.drain(..count.min(records.len())).collect()
}
