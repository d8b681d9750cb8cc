//! Sets, in three forms. As in Redis, a set moves down this list as it grows, and never back.
//!
//! | Form | Holds | Order |
//! |---|---|---|
//! | [`Integers`] | a few hundred integers | ascending |
//! | [`Packed`] | a few short members | of insertion |
//! | [`Hashed`] | anything | none |
//!
//! The last begins only when it pays: a few long members stay packed, though called a `hashtable`.

mod algebra;
mod hashed;
mod inline;
mod integers;
mod stored;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub use algebra::is_probing_cheaper;
use hashed::Hashed;
use integers::Integers;

use crate::collections::atom::Needle;
use crate::collections::packed::Packed;
use crate::collections::prefetch::{Lines, Step};
use crate::collections::table::Position;
use crate::collections::{Atom, Blob, Compactor, Member, PackLimits, UnalignedBox, are_distinct};
use crate::config::Config;
use crate::number::parse_integer;
use crate::values::Value;

/// How much the two small forms may hold.
#[derive(Clone, Copy)]
pub struct SetLimits {
    pub most_integers: usize,
    pub packing: PackLimits,
}

impl SetLimits {
    #[inline]
    pub fn new(config: &Config) -> Self {
        Self { most_integers: config.most_intset_members, packing: config.set_packing }
    }
}

#[derive(Clone)]
#[repr(u8)]
pub enum Set {
    Integers(Integers),
    Packed(Packed),
    /// Past its limits, but [still packed](Packed::can_overgrow).
    Overgrown(Packed),
    Hashed(UnalignedBox<Hashed>),
}

impl Default for Set {
    fn default() -> Self {
        Self::Integers(Integers::default())
    }
}

impl Set {
    #[inline]
    pub fn len(&self) -> usize {
        match self {
            Self::Integers(integers) => integers.len(),
            Self::Packed(packed) | Self::Overgrown(packed) => packed.len(),
            Self::Hashed(hashed) => hashed.len(),
        }
    }

    #[inline]
    pub fn contains(&self, member: &[u8]) -> bool {
        match self {
            Self::Integers(integers) => {
                parse_integer(member).is_some_and(|integer| integers.contains(integer))
            }
            Self::Packed(packed) | Self::Overgrown(packed) => find(packed, member).is_some(),
            Self::Hashed(hashed) => hashed.contains(member),
        }
    }

    pub fn iter(&self) -> Box<dyn Iterator<Item = Member<'_>> + '_> {
        match self {
            Self::Integers(integers) => Box::new(integers.iter().map(Member::from_integer)),
            Self::Packed(packed) | Self::Overgrown(packed) => {
                Box::new(packed.iter().map(Atom::text))
            }
            Self::Hashed(hashed) => Box::new(hashed.iter()),
        }
    }

    /// The members as numbers, if that is how they are kept.
    pub fn integers(&self) -> Option<impl Iterator<Item = i64>> {
        if let Self::Integers(integers) = self { Some(integers.iter()) } else { None }
    }

    /// As [`Table::scan_page`](crate::collections::Table::scan_page). A small set is one page.
    pub fn scan_page(&self, cursor: u64, count: usize, mut visit: impl FnMut(&[u8])) -> u64 {
        if let Self::Hashed(hashed) = self {
            return hashed.scan_page(cursor, count, visit);
        }
        self.iter().for_each(|member| visit(&member));
        0
    }

    /// Any member, each as likely as the next.
    pub fn random(&self) -> Option<Member<'_>> {
        let index = || fastrand::choice(0..self.len());
        match self {
            Self::Integers(integers) => Some(Member::from_integer(integers.get(index()?))),
            Self::Packed(packed) | Self::Overgrown(packed) => {
                packed.iter().nth(index()?).map(Atom::text)
            }
            Self::Hashed(hashed) => hashed.random(),
        }
    }

    /// Takes at once the form that suits `count` more members, of which this is the first.
    #[inline]
    pub fn prepare_for(&mut self, first: &[u8], count: usize, limits: SetLimits) {
        if self.len() == 0 && (count > limits.most_integers || parse_integer(first).is_none()) {
            *self = Self::Packed(Packed::default());
        }
        match self {
            Self::Integers(_) if count > limits.most_integers => self.convert_to_hashed(),
            Self::Packed(_) if count > limits.packing.most_items => self.convert_to_hashed(),
            _ => {}
        }
    }

    /// Says whether the member is new.
    #[inline]
    pub fn insert(&mut self, member: &[u8], limits: SetLimits) -> bool {
        let PackLimits { most_items, longest_item } = limits.packing;
        let is_packable = self.len() < most_items && member.len() <= longest_item;
        match self {
            Self::Hashed(hashed) => return hashed.insert(member),
            Self::Packed(packed) | Self::Overgrown(packed) if find(packed, member).is_some() => {
                return false;
            }
            Self::Packed(packed) if is_packable => {
                packed.push(&[Atom::of(member)]);
                return true;
            }
            Self::Packed(packed) | Self::Overgrown(packed)
                if packed.can_overgrow(packed.len() + 1, member.len()) =>
            {
                packed.push(&[Atom::of(member)]);
                *self = Self::Overgrown(std::mem::take(packed));
                return true;
            }
            Self::Integers(integers) if let Some(integer) = parse_integer(member) => {
                let is_new = integers.insert(integer);
                if is_new && integers.len() > limits.most_integers {
                    self.convert_to_hashed();
                }
                return is_new;
            }
            Self::Integers(integers)
                if is_packable
                    && integers
                        .iter()
                        .all(|integer| Member::from_integer(integer).len() <= longest_item) =>
            {
                *self = Self::Packed(pack(self.iter()));
            }
            _ => self.convert_to_hashed(),
        }
        self.insert(member, limits)
    }

    /// Says whether all the members were new. If not, some are left out.
    pub fn add_all(&mut self, members: &[&[u8]], limits: SetLimits) -> bool {
        if self.len() == 0 {
            if members.len() <= limits.most_integers
                && let Some(integers) = members.iter().map(|member| parse_integer(member)).collect()
            {
                *self = Self::Integers(Integers::new(integers));
                return self.len() == members.len();
            }
            if limits.packing.admit(members.len(), members.iter().copied()) {
                let are_new = are_distinct(members.iter().copied());
                if are_new {
                    *self = Self::Packed(pack(members.iter()));
                }
                return are_new;
            }
            *self = Self::Overgrown(Packed::default());
        }
        members.iter().all(|member| self.insert(member, limits))
    }

    /// Says whether the member was there.
    #[inline]
    pub fn remove(&mut self, member: &[u8]) -> bool {
        match self {
            Self::Integers(integers) => {
                parse_integer(member).is_some_and(|integer| integers.remove(integer))
            }
            Self::Packed(packed) | Self::Overgrown(packed) => {
                find(packed, member).map(|bytes| packed.splice(bytes, &[])).is_some()
            }
            Self::Hashed(hashed) => hashed.remove(member),
        }
    }

    /// Removes `count` members at random, at most all that there are, and returns them.
    pub fn take_random(&mut self, count: usize) -> Vec<Vec<u8>> {
        let mut taken = Vec::with_capacity(count);
        // Selection sampling: one pass, in which every choice of `count` members is as likely.
        let mut unseen = self.len();
        let mut keep = |member: &[u8]| {
            let is_taken = fastrand::usize(..unseen) < count - taken.len();
            unseen -= 1;
            taken.extend(is_taken.then(|| member.to_vec()));
            !is_taken
        };
        match self {
            Self::Integers(integers) => {
                integers.retain(|integer| keep(&Member::from_integer(integer)))
            }
            Self::Packed(packed) | Self::Overgrown(packed) => {
                let kept = packed.iter().filter(|member| keep(&member.text()));
                *packed = Packed::of(&Vec::from_iter(kept));
            }
            Self::Hashed(hashed) => {
                while taken.len() < count
                    && let Some(member) = hashed.random().map(|member| member.to_vec())
                {
                    hashed.remove(&member);
                    taken.push(member);
                }
            }
        }
        taken
    }

    #[cold]
    fn convert_to_hashed(&mut self) {
        *self = Self::Hashed(UnalignedBox::new(Hashed::of(&Vec::from_iter(self.iter()))));
    }
}

/// The bytes that a member takes.
#[inline]
fn find(packed: &Packed, member: &[u8]) -> Option<Range<usize>> {
    let (mut members, wanted) = (packed.iter(), Needle::of(member));
    loop {
        let start = members.offset();
        if wanted.is(members.next_stored()?) {
            return Some(start..members.offset());
        }
    }
}

fn pack(members: impl Iterator<Item: AsRef<[u8]>>) -> Packed {
    let members = Vec::from_iter(members);
    Packed::of(&Vec::from_iter(members.iter().map(|member| Atom::of(member.as_ref()))))
}

impl Value for Set {
    fn lines(&self, member: Position, step: Step) -> Lines {
        match self {
            Self::Integers(integers) => integers.bytes.lines(),
            Self::Packed(packed) | Self::Overgrown(packed) => packed.0.lines(),
            Self::Hashed(hashed) => hashed.lines(member, step),
        }
    }

    #[inline]
    fn blob(&self) -> Option<&Blob> {
        match self {
            Self::Integers(integers) => Some(&integers.bytes),
            Self::Packed(packed) | Self::Overgrown(packed) => Some(&packed.0),
            Self::Hashed(_) => None,
        }
    }

    fn defragment(&mut self, cursor: u64, compactor: &mut Compactor) -> Option<u64> {
        match self {
            Self::Integers(integers) => integers.bytes.defragment(compactor),
            Self::Packed(packed) | Self::Overgrown(packed) => packed.0.defragment(compactor),
            Self::Hashed(hashed) => {
                if cursor == 0 {
                    hashed.defragment_box(compactor);
                }
                return hashed.defragment(cursor, compactor);
            }
        }
        None
    }

    #[inline]
    fn is_exhausted(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    fn heap_bytes(&self) -> usize {
        match self {
            Self::Integers(integers) => integers.bytes.heap_bytes(),
            Self::Packed(packed) | Self::Overgrown(packed) => packed.0.heap_bytes(),
            Self::Hashed(hashed) => hashed.heap_bytes(),
        }
    }

    fn encoding(&self) -> &'static str {
        match self {
            Self::Integers(_) => "intset",
            Self::Packed(_) => "listpack",
            Self::Overgrown(_) | Self::Hashed(_) => "hashtable",
        }
    }
}
