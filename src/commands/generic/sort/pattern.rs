//! The patterns of BY and GET, which lead from an item to a value elsewhere.

use std::iter;

use memchr::{memchr, memmem};

use crate::collections::Member;
use crate::keyspace::{Entry, Transaction};
use crate::values::hash::{Field, Hash};

#[derive(Clone, Copy)]
pub enum Pattern<'a> {
    /// `#`.
    Item,
    /// Anything else that has no `*`.
    Nothing,
    /// `prefix*suffix` for a string, or `prefix*suffix->field` for a field of a hash.
    Key { prefix: &'a [u8], suffix: &'a [u8], field: Option<&'a [u8]> },
}

impl<'a> Pattern<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        let Some(star) = memchr(b'*', text) else {
            return if text == b"#" { Self::Item } else { Self::Nothing };
        };
        let (prefix, rest) = (&text[..star], &text[star + 1..]);
        match memmem::find(rest, b"->").map(|arrow| (&rest[..arrow], &rest[arrow + 2..])) {
            Some((suffix, field @ [_, ..])) => Self::Key { prefix, suffix, field: Some(field) },
            _ => Self::Key { prefix, suffix: rest, field: None },
        }
    }

    /// Reads the key that an item leads to: it is a hit or a miss, and what is expired expires.
    pub fn look_up(self, txn: &mut Transaction, item: &[u8]) {
        let Self::Key { prefix, suffix, field } = self else { return };
        let (key, now) = ([prefix, item, suffix].concat(), txn.expiry_time());
        if let (Some(entry), Some(name)) = (txn.read_entry(&key), field)
            && field_of(entry, name).is_some_and(|field| !field.is_live(now))
        {
            txn.expire_named_fields(&key, iter::once(name));
        }
    }

    /// The value that [`Self::look_up`] found. It is lent, since many items may lead to a large one.
    /// A key of the wrong type counts as missing.
    pub fn value<'v>(self, txn: &'v Transaction, item: &'v [u8]) -> Option<Member<'v>>
    where
        Self: 'v,
    {
        match self {
            Self::Item => Some(item.into()),
            Self::Nothing => None,
            Self::Key { prefix, suffix, field } => {
                let entry = txn.peek(&[prefix, item, suffix].concat())?;
                let Some(name) = field else { return entry.as_string().map(Member::from) };
                // On a replica, and during a pause, an expired field is still there.
                let field = field_of(entry, name).filter(|field| field.is_live(txn.expiry_time()));
                field.map(|field| field.value)
            }
        }
    }
}

fn field_of<'e>(entry: &'e Entry, name: &'e [u8]) -> Option<Field<'e>> {
    entry.downcast::<Hash>()?.get(name)
}
