//! The fields of a small hash, as the items of one [`Packed`].
//!
//! ```text
//! listpack                 | name | value | name | value | ...
//! listpackex   | deadlines | name | value | name | value | ...
//! ```
//!
//! An odd number of items marks the second form. Its first item holds deadlines of eight bytes each
//! in rising order, and the nth belongs to the nth field. The fields without one follow, in the
//! order in which they came or lost it. That is the order in which Redis lists them, too.

use std::iter;
use std::ops::Range;

use super::{Field, OldDeadline};
use crate::clock::UnixMillis;
use crate::collections::packed::{Items, Packed};

type Deadline = [u8; size_of::<UnixMillis>()];

#[derive(Clone, Default)]
pub struct PackedFields(pub(super) Packed);

/// A field, and where it lies.
struct Located<'a> {
    field: Field<'a>,
    index: usize,
    /// The offsets of its name and value.
    span: Range<usize>,
    value_start: usize,
}

impl PackedFields {
    /// The names must differ.
    pub fn new(mut fields: Vec<Field>) -> Self {
        fields.sort_by_key(|field| field.deadline.unwrap_or(UnixMillis::MAX));
        let deadlines = fields.iter().map_while(|field| field.deadline);
        let deadlines = Vec::from_iter(deadlines.flat_map(UnixMillis::to_le_bytes));
        let mut items = Vec::with_capacity(1 + 2 * fields.len());
        items.extend((!deadlines.is_empty()).then_some(&*deadlines));
        items.extend(fields.iter().flat_map(|field| [field.name, field.value]));
        Self(Packed::of(&items))
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.0.len() / 2
    }

    pub fn heap_bytes(&self) -> usize {
        self.0.heap_bytes()
    }

    #[inline]
    pub fn allows_deadlines(&self) -> bool {
        self.0.len() % 2 == 1
    }

    #[inline]
    pub fn next_deadline(&self) -> Option<UnixMillis> {
        self.parts().0.first().copied().map(UnixMillis::from_le_bytes)
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = Field<'_>> {
        self.walk().map(|located| located.field)
    }

    #[inline]
    pub fn get(&self, name: &[u8]) -> Option<Field<'_>> {
        self.locate(name).map(|located| located.field)
    }

    /// Says whether the field is new.
    #[inline]
    pub fn set(&mut self, name: &[u8], value: &[u8], old: OldDeadline) -> bool {
        let Some(Located { field, span, value_start, .. }) = self.locate(name) else {
            self.0.push(&[name, value]);
            return true;
        };
        let loses_deadline = old == OldDeadline::Clear && field.deadline.is_some();
        self.0.splice(value_start..span.end, &[value]);
        if loses_deadline {
            self.set_deadline(name, None);
        }
        false
    }

    pub fn remove(&mut self, name: &[u8]) {
        let Some(Located { field, index, span, .. }) = self.locate(name) else { return };
        let had_deadline = field.deadline.is_some();
        self.0.splice(span, &[]);
        if had_deadline {
            self.splice_deadlines(index..index + 1, None);
        }
    }

    pub fn allow_deadlines(&mut self) {
        if !self.allows_deadlines() {
            self.0.splice(0..0, &[b""]);
        }
    }

    pub fn set_deadline(&mut self, name: &[u8], deadline: Option<UnixMillis>) {
        let moves = |field: &Field| field.deadline.or(deadline).is_some();
        let Some(field) = self.get(name).filter(moves) else { return };
        let value = field.value.to_vec();
        self.remove(name);
        let Some(deadline) = deadline else { return self.0.push(&[name, &value]) };

        self.allow_deadlines();
        let (deadlines, mut items) = self.parts();
        let index = deadlines.partition_point(|&other| UnixMillis::from_le_bytes(other) < deadline);
        items.by_ref().take(2 * index).for_each(drop);
        self.0.splice(items.offset()..items.offset(), &[name, &value]);
        self.splice_deadlines(index..index, Some(deadline));
    }

    fn splice_deadlines(&mut self, replaced: Range<usize>, deadline: Option<UnixMillis>) {
        let (old, items) = self.parts();
        let added = deadline.map(UnixMillis::to_le_bytes);
        let new = [&old[..replaced.start], added.as_slice(), &old[replaced.end..]].concat();
        self.0.splice(0..items.offset(), &[new.as_flattened()]);
    }

    #[inline]
    fn locate(&self, name: &[u8]) -> Option<Located<'_>> {
        // Names often share their length and their start, so the last byte spares most comparisons.
        let is_wanted = |other: &[u8]| other.last() == name.last() && other == name;
        self.walk().find(|located| is_wanted(located.field.name))
    }

    #[inline]
    fn walk(&self) -> impl Iterator<Item = Located<'_>> {
        let ((deadlines, mut items), mut indexes) = (self.parts(), 0..);
        iter::from_fn(move || {
            let (start, name) = (items.offset(), items.next()?);
            let (value_start, value) = (items.offset(), items.next()?);
            let index = indexes.next()?;
            let deadline = deadlines.get(index).copied().map(UnixMillis::from_le_bytes);
            let field = Field { name, value, deadline };
            Some(Located { field, index, span: start..items.offset(), value_start })
        })
    }

    /// The deadlines, and the names and values.
    #[inline]
    fn parts(&self) -> (&[Deadline], Items<'_>) {
        let mut items = self.0.iter();
        let deadlines = if self.allows_deadlines() { items.next() } else { None };
        (deadlines.unwrap_or_default().as_chunks().0, items)
    }
}
