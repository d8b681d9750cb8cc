//! Deleting named fields or changing their deadlines, which several commands do in passing.

use smallvec::SmallVec;

use crate::clock::UnixMillis;
use crate::engine::prelude::*;
use crate::keyspace::KeyHandle;
use crate::values::Hash;
use crate::values::hash::Field;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FieldEdit {
    Delete,
    /// Deletes as well, for a deadline that has passed.
    ExpireNow,
    ExpireAt(UnixMillis),
    Persist,
}

impl FieldEdit {
    pub fn to_deadline(deadline: UnixMillis, now: UnixMillis) -> Self {
        if deadline <= now { Self::ExpireNow } else { Self::ExpireAt(deadline) }
    }

    /// Shows `admits` each named field in turn, or `None` for a missing one, and changes those that
    /// it lets through. Returns how many changed.
    pub fn apply<'a>(
        self,
        handle: &mut KeyHandle,
        names: impl Iterator<Item = &'a [u8]>,
        mut admits: impl FnMut(Option<Field>) -> bool,
    ) -> Result<usize> {
        let mut missing = Hash::default();
        let hash = handle.get::<Hash>()?.unwrap_or(&mut missing);
        let mut changed = SmallVec::<[&[u8]; 8]>::new();
        for name in names {
            let field = hash.get(name);
            if admits(field) && field.is_some_and(|field| self.affects(field)) {
                match self {
                    Self::Delete | Self::ExpireNow => hash.remove(name),
                    Self::ExpireAt(deadline) => hash.set_deadline(name, Some(deadline)),
                    Self::Persist => hash.set_deadline(name, None),
                }
                changed.push(name);
            }
        }
        if !changed.is_empty() {
            self.report(handle, &changed);
        }
        Ok(changed.len())
    }

    fn affects(self, field: Field) -> bool {
        self != Self::Persist || field.deadline.is_some()
    }

    fn report(self, handle: &mut KeyHandle, names: &[&[u8]]) {
        let (key, count) = (handle.key(), names.len());
        let event = match self {
            Self::Delete | Self::ExpireNow => "hdel",
            Self::ExpireAt(_) => "hexpire",
            Self::Persist => "hpersist",
        };
        handle.changed(Event::hash(event).times(count));
        handle.notify_fields(Event::hash(event), names.iter());
        handle.journal(|effect| {
            let head = match self {
                Self::Delete | Self::ExpireNow => {
                    return effect.word("HDEL").word(key).words(names);
                }
                Self::ExpireAt(deadline) => effect.word("HPEXPIREAT").word(key).number(deadline),
                Self::Persist => effect.word("HPERSIST").word(key),
            };
            head.word("FIELDS").number(count).words(names)
        });
        if self == Self::ExpireNow {
            handle.count_fields_as_expired(count);
        }
    }
}

/// Readies the hash, if there is one, for a command that is about deadlines.
pub fn allow_deadlines(handle: &mut KeyHandle) -> Result {
    handle.get()?.into_iter().for_each(Hash::allow_deadlines);
    Ok(())
}
