//! Hashes: fields with values, each of which may have a deadline.
//!
//! A hash begins [packed](packed) and is a `hashtable` for good once it passes its [`PackLimits`]. It
//! moves into a real [table](table) when that pays. It keeps no clock: an expired field stays until
//! it is removed.

mod deadlines;
mod field_format;
mod packed;
mod stored;
mod table;
#[cfg(test)]
mod tests;

use packed::PackedFields;
use table::FieldTable;

use crate::clock::UnixMillis;
use crate::collections::prefetch::{Lines, Step};
use crate::collections::table::Position;
use crate::collections::{Blob, Compactor, Member, PackLimits, UnalignedBox, are_distinct};
use crate::values::Value;

/// Redis keeps a field's deadline in 46 bits.
pub const LATEST_DEADLINE: UnixMillis = (1 << 46) - 1;

#[derive(Clone)]
#[repr(transparent)]
pub struct Hash(Form);

#[derive(Clone)]
#[repr(u8)]
enum Form {
    Packed(PackedFields),
    /// Past its limits, but [still packed](crate::collections::packed::Packed::can_overgrow).
    Overgrown(PackedFields),
    Table(UnalignedBox<FieldTable>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Field<'a> {
    pub name: Member<'a>,
    pub value: Member<'a>,
    pub deadline: Option<UnixMillis>,
}

impl Field<'_> {
    /// A field lives through the millisecond of its deadline.
    #[inline]
    pub fn is_live(&self, now: UnixMillis) -> bool {
        self.deadline.is_none_or(|deadline| now <= deadline)
    }
}

/// What a new value does to its field's deadline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OldDeadline {
    Clear,
    Keep,
}

impl Default for Hash {
    fn default() -> Self {
        Self(Form::Packed(PackedFields::default()))
    }
}

impl Hash {
    /// The number of fields, expired ones included.
    #[inline]
    pub fn len(&self) -> usize {
        match &self.0 {
            Form::Packed(packed) | Form::Overgrown(packed) => packed.len(),
            Form::Table(table) => table.len(),
        }
    }

    #[inline]
    pub fn get<'a>(&'a self, name: &'a [u8]) -> Option<Field<'a>> {
        match &self.0 {
            Form::Packed(packed) | Form::Overgrown(packed) => packed.get(name),
            Form::Table(table) => table.get(name),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Field<'_>> {
        let (packed, table) = match &self.0 {
            Form::Packed(packed) | Form::Overgrown(packed) => (Some(packed.iter()), None),
            Form::Table(table) => (None, Some(table.iter())),
        };
        packed.into_iter().flatten().chain(table.into_iter().flatten())
    }

    /// As [`Table::scan_page`](crate::collections::Table::scan_page). A packed hash is a single page.
    pub fn scan_page<'a>(&'a self, cursor: u64, count: usize, visit: impl FnMut(Field<'a>)) -> u64 {
        match &self.0 {
            Form::Packed(packed) | Form::Overgrown(packed) => {
                packed.iter().for_each(visit);
                0
            }
            Form::Table(table) => table.scan_page(cursor, count, visit),
        }
    }

    /// Any field, each as likely as the next.
    pub fn random(&self) -> Option<Field<'_>> {
        match &self.0 {
            Form::Packed(packed) | Form::Overgrown(packed) => {
                packed.iter().nth(fastrand::choice(0..packed.len())?)
            }
            Form::Table(table) => table.random(),
        }
    }

    #[inline]
    pub fn has_expired_fields(&self, now: UnixMillis) -> bool {
        self.next_deadline().is_some_and(|deadline| deadline < now)
    }

    /// Unpacks the hash ahead of a command that alone sets more fields than a pack may hold.
    #[inline]
    pub fn expect_fields(&mut self, count: usize, limits: PackLimits) {
        if count > limits.most_items {
            self.outgrow(count, 0);
        }
    }

    /// Gives a field its value, and says whether the field is new.
    #[inline]
    pub fn set(&mut self, name: &[u8], value: &[u8], old: OldDeadline, limits: PackLimits) -> bool {
        if name.len().max(value.len()) > limits.longest_item || matches!(self.0, Form::Overgrown(_))
        {
            self.outgrow(self.len(), name.len() + value.len());
        }
        let is_new = match &mut self.0 {
            Form::Packed(packed) | Form::Overgrown(packed) => packed.set(name, value, old),
            Form::Table(table) => table.set(name, value, old),
        };
        if is_new {
            self.expect_fields(self.len(), limits);
        }
        is_new
    }

    /// Adds fields with their deadlines, and says whether all were new. If not, some are left out.
    pub fn add_all(&mut self, fields: Vec<Field>, limits: PackLimits) -> bool {
        let items = || fields.iter().flat_map(|field| [&*field.name, &*field.value]);
        if self.len() == 0 && limits.admit(fields.len(), items()) {
            let are_new = are_distinct(fields.iter().map(|field| &*field.name));
            if are_new {
                self.0 = Form::Packed(PackedFields::new(fields));
            }
            return are_new;
        }
        self.expect_fields(self.len() + fields.len(), limits);
        fields.into_iter().all(|Field { name, value, deadline }| {
            let is_new = self.set(&name, &value, OldDeadline::Keep, limits);
            if deadline.is_some() {
                self.set_deadline(&name, deadline);
            }
            is_new
        })
    }

    pub fn remove(&mut self, name: &[u8]) {
        match &mut self.0 {
            Form::Packed(packed) | Form::Overgrown(packed) => packed.remove(name),
            Form::Table(table) => table.remove(name),
        }
    }

    /// Turns a `listpack` into a `listpackex`, as any attempt to set a deadline does in Redis.
    pub fn allow_deadlines(&mut self) {
        if let Form::Packed(packed) = &mut self.0 {
            packed.allow_deadlines();
        }
    }

    /// Sets or clears the deadline of a field, if there is one of that name.
    pub fn set_deadline(&mut self, name: &[u8], deadline: Option<UnixMillis>) {
        match &mut self.0 {
            Form::Packed(packed) | Form::Overgrown(packed) => packed.set_deadline(name, deadline),
            Form::Table(table) => table.set_deadline(name, deadline),
        }
    }

    /// Removes the field with the earliest deadline if it is expired, and returns its name.
    pub fn pop_expired(&mut self, now: UnixMillis) -> Option<Vec<u8>> {
        if !self.has_expired_fields(now) {
            return None;
        }
        let name = match &self.0 {
            Form::Packed(packed) | Form::Overgrown(packed) => packed.iter().next()?.name.to_vec(),
            Form::Table(table) => table.deadlines()?.earliest_name()?,
        };
        self.remove(&name);
        Some(name)
    }

    /// Becomes a `hashtable`, in the form that suits so many fields and some more bytes.
    #[inline]
    fn outgrow(&mut self, fields: usize, added_bytes: usize) {
        if let Form::Packed(packed) | Form::Overgrown(packed) = &mut self.0 {
            self.0 = if packed.0.can_overgrow(fields, added_bytes) {
                Form::Overgrown(std::mem::take(packed))
            } else {
                Form::Table(UnalignedBox::new(packed.iter().collect()))
            };
        }
    }
}

impl Value for Hash {
    fn lines(&self, member: Position, step: Step) -> Lines {
        match &self.0 {
            Form::Packed(packed) | Form::Overgrown(packed) => packed.0.0.lines(),
            Form::Table(table) => table.records.lines(member, step),
        }
    }

    #[inline]
    fn blob(&self) -> Option<&Blob> {
        match &self.0 {
            Form::Packed(packed) | Form::Overgrown(packed) => Some(&packed.0.0),
            Form::Table(_) => None,
        }
    }

    fn defragment(&mut self, cursor: u64, compactor: &mut Compactor) -> Option<u64> {
        match &mut self.0 {
            Form::Packed(packed) | Form::Overgrown(packed) => {
                packed.0.0.defragment(compactor);
                None
            }
            Form::Table(table) => {
                if cursor == 0 {
                    table.defragment_box(compactor);
                }
                table.defragment(cursor.try_into().ok()?, compactor).map(u64::from)
            }
        }
    }

    fn is_exhausted(&self) -> bool {
        self.len() == 0
    }

    fn heap_bytes(&self) -> usize {
        match &self.0 {
            Form::Packed(packed) | Form::Overgrown(packed) => packed.0.0.heap_bytes(),
            Form::Table(table) => size_of::<FieldTable>() + table.heap_bytes(),
        }
    }

    fn encoding(&self) -> &'static str {
        match &self.0 {
            Form::Packed(packed) if packed.allows_deadlines() => "listpackex",
            Form::Packed(_) => "listpack",
            Form::Overgrown(_) | Form::Table(_) => "hashtable",
        }
    }

    #[inline]
    fn next_deadline(&self) -> Option<UnixMillis> {
        match &self.0 {
            Form::Packed(packed) | Form::Overgrown(packed) => packed.next_deadline(),
            Form::Table(table) => table.deadlines()?.earliest(),
        }
    }
}
