//! The fields of a large hash: a [`Table`] of [`Record`]s, each a name and its value.
//!
//! [`Deadlines`] are kept apart, so that a field without one pays nothing for them.

use super::deadlines::Deadlines;
use super::field_format::FieldFormat;
use super::{Field, OldDeadline};
use crate::clock::UnixMillis;
use crate::collections::table::{Position, position};
use crate::collections::{Compactor, Record, Table};
use crate::rdb::Output;
use crate::values::stepwise::{MEMBERS_PER_STEP, ScanProgress, Stepwise, Tap};

#[derive(Clone, Default)]
pub struct FieldTable {
    pub(super) records: Table<Record>,
    /// The sum of the records' allocations.
    record_bytes: usize,
    /// Present only while some field has one.
    deadlines: Option<Box<Deadlines>>,
    pub(super) tap: Tap<Self>,
}

impl FieldTable {
    #[inline]
    pub fn len(&self) -> usize {
        self.records.len()
    }

    pub fn heap_bytes(&self) -> usize {
        let boxed_bytes = |deadlines: &Deadlines| size_of::<Deadlines>() + deadlines.heap_bytes();
        self.records.heap_bytes() + self.record_bytes + self.deadlines().map_or(0, boxed_bytes)
    }

    #[inline]
    pub fn deadlines(&self) -> Option<&Deadlines> {
        self.deadlines.as_deref()
    }

    #[inline]
    pub fn get(&self, name: &[u8]) -> Option<Field<'_>> {
        self.records.get(name).map(|record| self.field(record))
    }

    pub fn iter(&self) -> impl Iterator<Item = Field<'_>> {
        self.records.iter().map(|record| self.field(record))
    }

    pub fn scan_page<'a>(
        &'a self,
        cursor: u64,
        count: usize,
        mut visit: impl FnMut(Field<'a>),
    ) -> u64 {
        self.records.scan_page(cursor, count, |record| visit(self.field(record)))
    }

    pub fn random(&self) -> Option<Field<'_>> {
        self.records.random().map(|record| self.field(record))
    }

    /// Says whether the field is new.
    pub fn set(&mut self, name: &[u8], value: &[u8], old: OldDeadline) -> bool {
        self.before_change(name);
        if old == OldDeadline::Clear {
            self.clear_deadline(name);
        }
        self.records.update(name, |place| {
            if place.as_mut().is_some_and(|record| record.overwrite_value(value)) {
                return false;
            }
            let record = Record::new((), name, value);
            self.record_bytes += record.heap_bytes();
            self.record_bytes -= place.as_ref().map_or(0, Record::heap_bytes);
            place.replace(record).is_none()
        })
    }

    pub fn remove(&mut self, name: &[u8]) {
        self.before_change(name);
        if let Some(record) = self.records.update(name, Option::take) {
            self.record_bytes -= record.heap_bytes();
            self.clear_deadline(name);
        }
    }

    pub fn set_deadline(&mut self, name: &[u8], deadline: Option<UnixMillis>) {
        self.before_change(name);
        match deadline.filter(|_| self.records.get(name).is_some()) {
            Some(deadline) => self.deadlines.get_or_insert_default().set(name, deadline),
            None => self.clear_deadline(name),
        }
    }

    /// As [`Table::defragment`].
    pub fn defragment(&mut self, cursor: Position, compactor: &mut Compactor) -> Option<Position> {
        self.records.defragment(cursor, compactor, Record::defragment)
    }

    #[inline(always)]
    fn before_change(&self, name: &[u8]) {
        self.tap.before_change(|(progress, format), out| {
            if progress.needs(name, position(name).into()) {
                self.get(name).into_iter().for_each(|field| format.write(field, out));
            }
        });
    }

    #[inline]
    fn clear_deadline(&mut self, name: &[u8]) {
        if let Some(deadlines) = &mut self.deadlines {
            deadlines.remove(name);
            if deadlines.is_empty() {
                self.deadlines = None;
            }
        }
    }

    #[inline]
    fn field<'a>(&self, record: &'a Record) -> Field<'a> {
        let deadline = self.deadlines().and_then(|deadlines| deadlines.get(record.key()));
        Field { name: record.key().into(), value: record.value().into(), deadline }
    }
}

impl<'a> FromIterator<Field<'a>> for FieldTable {
    #[cold]
    fn from_iter<I: IntoIterator<Item = Field<'a>>>(fields: I) -> Self {
        let mut table = Self::default();
        for Field { name, value, deadline } in fields {
            table.set(&name, &value, OldDeadline::Keep);
            table.set_deadline(&name, deadline);
        }
        table
    }
}

impl Stepwise for FieldTable {
    type Progress = (ScanProgress, FieldFormat);

    fn tap(&self) -> &Tap<Self> {
        &self.tap
    }

    fn save_step(&self, (progress, format): &mut Self::Progress, out: &mut Output) -> bool {
        progress.step(|cursor, changed| {
            self.scan_page(cursor, MEMBERS_PER_STEP, |field| {
                if !changed.contains(&field.name) {
                    format.write(field, out);
                }
            })
        })
    }
}

impl Drop for FieldTable {
    fn drop(&mut self) {
        Tap::bequeath(self);
    }
}
