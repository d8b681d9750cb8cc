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
use crate::collections::Atom;
use crate::collections::atom::Needle;
use crate::collections::packed::{Items, Packed};

type Deadline = [u8; size_of::<UnixMillis>()];

#[derive(Clone, Default)]
#[repr(transparent)]
pub struct PackedFields(pub(super) Packed);

/// A field, and where it lies.
struct Located<'a> {
    value: Atom<'a>,
    deadline: Option<UnixMillis>,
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
        items.extend((!deadlines.is_empty()).then_some(Atom::Text(&deadlines)));
        items.extend(
            fields.iter().flat_map(|field| [&field.name, &field.value]).map(|text| Atom::of(text)),
        );
        Self(Packed::of(&items))
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.0.len() / 2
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
        let (deadlines, mut items) = self.parts();
        let mut deadlines = deadlines.iter().copied().map(UnixMillis::from_le_bytes);
        iter::from_fn(move || {
            let (name, value) = (items.next()?.text(), items.next()?.text());
            Some(Field { name, value, deadline: deadlines.next() })
        })
    }

    #[inline]
    pub fn get<'a>(&'a self, name: &'a [u8]) -> Option<Field<'a>> {
        let Located { value, deadline, .. } = self.locate(Needle::of(name))?;
        Some(Field { name: name.into(), value: value.text(), deadline })
    }

    /// Says whether the field is new.
    #[inline]
    pub fn set(&mut self, name: &[u8], value: &[u8], old: OldDeadline) -> bool {
        let (wanted, value) = (Needle::of(name), Atom::of(value));
        let Some(Located { deadline, span, value_start, .. }) = self.locate(wanted) else {
            self.0.push(&[wanted.atom, value]);
            return true;
        };
        let loses_deadline = old == OldDeadline::Clear && deadline.is_some();
        self.0.replace(value_start..span.end, value);
        if loses_deadline {
            self.set_deadline(name, None);
        }
        false
    }

    pub fn remove(&mut self, name: &[u8]) {
        let Some(Located { deadline, index, span, .. }) = self.locate(Needle::of(name)) else {
            return;
        };
        self.0.splice(span, &[]);
        if deadline.is_some() {
            self.splice_deadlines(index..index + 1, None);
        }
    }

    pub fn allow_deadlines(&mut self) {
        if !self.allows_deadlines() {
            self.0.splice(0..0, &[Atom::Text(b"")]);
        }
    }

    pub fn set_deadline(&mut self, name: &[u8], deadline: Option<UnixMillis>) {
        let moves = |field: &Field| field.deadline.or(deadline).is_some();
        let Some(field) = self.get(name).filter(moves) else { return };
        let value = field.value.to_vec();
        self.remove(name);
        let field = [Atom::of(name), Atom::of(&value)];
        let Some(deadline) = deadline else { return self.0.push(&field) };

        self.allow_deadlines();
        let (deadlines, mut items) = self.parts();
        let index = deadlines.partition_point(|&other| UnixMillis::from_le_bytes(other) < deadline);
        items.by_ref().take(2 * index).for_each(drop);
        self.0.splice(items.offset()..items.offset(), &field);
        self.splice_deadlines(index..index, Some(deadline));
    }

    fn splice_deadlines(&mut self, replaced: Range<usize>, deadline: Option<UnixMillis>) {
        let (old, items) = self.parts();
        let added = deadline.map(UnixMillis::to_le_bytes);
        let new = [&old[..replaced.start], added.as_slice(), &old[replaced.end..]].concat();
        self.0.splice(0..items.offset(), &[Atom::Text(new.as_flattened())]);
    }

    #[inline(always)]
    fn locate(&self, wanted: Needle) -> Option<Located<'_>> {
        let ((deadlines, mut items), mut index) = (self.parts(), 0);
        loop {
            let start = items.offset();
            if wanted.is(items.next_stored()?) {
                let (value_start, value) = (items.offset(), items.next()?);
                let deadline = deadlines.get(index).copied().map(UnixMillis::from_le_bytes);
                let span = start..items.offset();
                return Some(Located { value, deadline, index, span, value_start });
            }
            items.next_stored();
            index += 1;
        }
    }

    /// The deadlines, and the names and values.
    #[inline(always)]
    fn parts(&self) -> (&[Deadline], Items<'_>) {
        let mut items = self.0.iter();
        if self.allows_deadlines()
            && let Some(Atom::Text(deadlines)) = items.next()
        {
            return (deadlines.as_chunks().0, items);
        }
        (&[], items)
    }
}
