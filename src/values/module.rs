//! The values of [modules](crate::modules), which the rest of the server knows only by this trait.

use std::any::Any;
use std::io::BufRead;
use std::sync::Arc;

use super::decoder::Decoder;
use super::value::{StoredForm, Value};
use crate::clock::UnixMillis;
use crate::collections::Compactor;
use crate::config::Config;
use crate::journal::Recreation;
use crate::rdb::module::{FieldInput, FieldOutput, TypeId, read_fields, write_value};
use crate::rdb::{self, Output, Problem, layout};

pub struct ModuleType {
    /// What TYPE answers, and the type's name in an RDB file: nine letters, as Redis has them.
    pub name: &'static str,
    /// Of the newest stored form.
    pub version: u16,
    /// Reads that form, or that of an older version. What it reads may be damaged or forged.
    pub decode: fn(fields: &mut dyn FieldInput, version: u16) -> rdb::Result<Box<dyn ModuleValue>>,
    /// Commands that make a value under the key `k`, for the test that every type must pass.
    pub example: &'static [&'static str],
}

impl PartialEq for ModuleType {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

pub trait ModuleValue: Any + Send + Sync {
    fn module_type(&self) -> &'static ModuleType;

    /// The memory that it owns, not counting `size_of::<Self>()`. It must take constant time, since
    /// it is asked before and after each change.
    fn heap_bytes(&self) -> usize;

    fn encode(&self, fields: &mut FieldOutput);

    /// The version of the form that [`Self::encode`] writes.
    fn encoded_version(&self) -> u16 {
        self.module_type().version
    }

    /// Gives the commands that make it, under a key that does not exist.
    fn recreate(&self, commands: &mut Recreation);

    /// For COPY, which refuses a value that has `None`.
    fn copy(&self) -> Option<Box<dyn ModuleValue>>;

    /// When a part of it next expires.
    fn next_deadline(&self) -> Option<UnixMillis> {
        None
    }

    /// By which [queries](crate::keyspace::Transaction::labelled) find its key.
    fn labels(&self) -> Option<&Labels> {
        None
    }

    /// Shows a compactor a few of its buffers, from `cursor` on, and returns the cursor to go on
    /// from, or `None` at the end. A walk begins at 0, and the value may change between steps. What
    /// is never shown stays where it is.
    fn defragment(&mut self, _cursor: u64, _compactor: &mut Compactor) -> Option<u64> {
        None
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Label {
    pub name: Box<[u8]>,
    pub value: Box<[u8]>,
}

/// They are replaced, never changed, so that their address tells whether they are still the same.
pub type Labels = Arc<[Label]>;

/// A value of any module, as an entry holds it.
pub struct ModuleBox(pub Box<dyn ModuleValue>);

impl ModuleBox {
    pub fn decode(decoder: &mut Decoder<impl BufRead>, types: &[&ModuleType]) -> rdb::Result<Self> {
        let id = TypeId(decoder.input.length()?);
        let (name, version) = (id.name(), id.version());
        let known = types.iter().find(|known| known.name == name && known.version >= version);
        let decode = known.ok_or_else(|| Problem::Unsupported(id.to_string()))?.decode;
        read_fields(&mut decoder.input, |fields| decode(fields, version)).map(Self)
    }

    pub fn downcast<T: ModuleValue>(&self) -> Option<&T> {
        (&*self.0 as &dyn Any).downcast_ref()
    }

    pub fn downcast_mut<T: ModuleValue>(&mut self) -> Option<&mut T> {
        (&mut *self.0 as &mut dyn Any).downcast_mut()
    }
}

impl Value for ModuleBox {
    fn is_exhausted(&self) -> bool {
        false
    }

    fn heap_bytes(&self) -> usize {
        size_of_val(&*self.0) + self.0.heap_bytes()
    }

    fn encoding(&self) -> &'static str {
        "raw"
    }

    fn next_deadline(&self) -> Option<UnixMillis> {
        self.0.next_deadline()
    }

    fn defragment(&mut self, cursor: u64, compactor: &mut Compactor) -> Option<u64> {
        self.0.defragment(cursor, compactor)
    }
}

impl StoredForm for ModuleBox {
    fn encode(&self, out: &mut Output, _: &Config) {
        let (name, version) = (self.0.module_type().name, self.0.encoded_version());
        out.layout(layout::MODULE);
        write_value(out, TypeId::new(name, version), |fields| self.0.encode(fields));
    }

    fn recreate(&self, commands: &mut Recreation) {
        self.0.recreate(commands);
    }
}
