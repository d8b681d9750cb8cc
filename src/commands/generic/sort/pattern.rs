//! The patterns of BY and GET, which lead from an item to a value elsewhere.

use std::iter;

use memchr::{memchr, memmem};

use crate::keyspace::Db;
use crate::types::Hash;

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

    /// A key of the wrong type counts as missing.
    pub fn look_up(self, db: &mut Db, item: &[u8]) -> Option<Vec<u8>> {
        match self {
            Self::Item => Some(item.into()),
            Self::Nothing => None,
            Self::Key { prefix, suffix, field } => {
                let key = [prefix, item, suffix].concat();
                match field {
                    Some(name) => read_field(db, &key, name),
                    None => db.read_entry(&key)?.as_string().map(Vec::from),
                }
            }
        }
    }
}

fn read_field(db: &mut Db, key: &[u8], name: &[u8]) -> Option<Vec<u8>> {
    let now = db.now();
    let field = db.read_entry(key)?.downcast::<Hash>()?.get(name)?;
    if field.is_live(now) {
        return Some(field.value.into());
    }
    db.expire_named_fields(key, iter::once(name));
    None
}
