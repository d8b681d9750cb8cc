//! A large set: a table of members, and the count of their memory.

use crate::types::{Record, Table};

#[derive(Clone, Default)]
pub struct Hashed {
    table: Table<Record>,
    member_bytes: usize,
}

impl Hashed {
    #[inline]
    pub fn table(&self) -> &Table<Record> {
        &self.table
    }

    #[inline]
    pub fn heap_bytes(&self) -> usize {
        size_of::<Self>() + self.table.heap_bytes() + self.member_bytes
    }

    /// Says whether the member is new.
    #[inline]
    pub fn insert(&mut self, member: &[u8]) -> bool {
        self.table.update(member, |record| {
            let is_new = record.is_none();
            if is_new {
                self.member_bytes += record.insert(Record::new((), member, &[])).heap_bytes();
            }
            is_new
        })
    }

    #[inline]
    pub fn remove(&mut self, member: &[u8]) -> Option<Record> {
        let record = self.table.update(member, Option::take)?;
        self.member_bytes -= record.heap_bytes();
        Some(record)
    }
}
