//! The values of [modules](crate::modules), which the rest of the server knows only by this trait.

use std::any::Any;
use std::io::BufRead;

use super::decoder::Decoder;
use super::labels::Labels;
use super::value::{StoredForm, Value};
use crate::clock::UnixMillis;
use crate::collections::Compactor;
use crate::collections::prefetch::{Lines, NO_LINES, Step};
use crate::collections::table::Position;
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

    /// For DUMP, whose payload may be restored under any key.
    fn encode(&self, fields: &mut FieldOutput);

    /// The version of the form that [`Self::encode`] writes.
    fn encoded_version(&self) -> u16 {
        self.module_type().version
    }

    /// For a file, where it stays under its key and among the [keys that it names](Self::linked_keys).
    fn encode_under(&self, _key: &[u8], fields: &mut FieldOutput) {
        self.encode(fields);
    }

    /// Gives the commands that make it, under a key that does not exist.
    fn recreate(&self, commands: &mut Recreation);

    /// For COPY, which refuses a value that has `None`.
    fn copy(&self) -> Option<Box<dyn ModuleValue>>;

    /// When a part of it next expires.
    fn next_deadline(&self) -> Option<UnixMillis> {
        None
    }

    /// See [`Value::labels`].
    fn labels(&self) -> Option<&Labels> {
        None
    }

    /// What most commands will read first, beyond the value itself.
    fn first_lines(&self) -> Lines {
        NO_LINES
    }

    /// The other keys that it names, and that name its own. RENAME keeps both sides right.
    fn linked_keys(&self) -> Vec<Box<[u8]>> {
        Vec::new()
    }

    /// Gives such a key its new name, or forgets it if there is none. Says whether it named that key.
    fn rename_link(&mut self, _old: &[u8], _new: Option<&[u8]>) -> bool {
        false
    }

    /// Shows a compactor a few of its buffers, from `cursor` on, and returns the cursor to go on
    /// from, or `None` at the end. A walk begins at 0, and the value may change between steps. What
    /// is never shown stays where it is.
    fn defragment(&mut self, _cursor: u64, _compactor: &mut Compactor) -> Option<u64> {
        None
    }
}

impl dyn ModuleValue {
    /// Writes its layout, its type's id and its fields, which are those for DUMP if there is no key.
    pub fn write(&self, key: Option<&[u8]>, out: &mut Output) {
        let (name, version) = (self.module_type().name, self.encoded_version());
        out.layout(layout::MODULE);
        write_value(out, TypeId::new(name, version), |fields| match key {
            Some(key) => self.encode_under(key, fields),
            None => self.encode(fields),
        });
    }
}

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

    fn labels(&self) -> Option<&Labels> {
        self.0.labels()
    }

    fn lines(&self, _: Position, step: Step) -> Lines {
        match step {
            Step::Bucket => [std::ptr::from_ref(&*self.0).cast(); 2],
            Step::Item => self.0.first_lines(),
        }
    }

    fn defragment(&mut self, cursor: u64, compactor: &mut Compactor) -> Option<u64> {
        self.0.defragment(cursor, compactor)
    }
}

impl StoredForm for ModuleBox {
    fn encode(&self, out: &mut Output, _: &Config) {
        self.0.write(None, out);
    }

    fn recreate(&self, commands: &mut Recreation) {
        self.0.recreate(commands);
    }
}

/// For the tests of a module's stored form.
#[cfg(test)]
pub mod testing {
    use super::*;
    use crate::rdb::Input;

    pub fn written(value: &dyn ModuleValue) -> Vec<u8> {
        let mut bytes = Vec::new();
        value.write(Some(b"k"), &mut Output::new(&mut bytes, false));
        bytes
    }

    pub fn read<T: ModuleValue>(module_type: &ModuleType, bytes: &[u8]) -> rdb::Result<T> {
        let mut input = Input::new(bytes, 1 << 20);
        let version = TypeId(input.length()?).version().min(module_type.version);
        let value: Box<dyn Any> = read_fields(&mut input, |it| (module_type.decode)(it, version))?;
        Ok(*value.downcast().expect("a type decodes to its own values"))
    }

    /// The values that can still be read after a few bytes are changed at random.
    pub fn damaged<T: ModuleValue>(module_type: &ModuleType, bytes: &[u8], seed: u64) -> Vec<T> {
        let mut rng = fastrand::Rng::with_seed(seed);
        let attempts = (0..20).map(|_| {
            let mut bytes = bytes.to_vec();
            for _ in 0..rng.usize(1..4) {
                let (index, any) = (rng.usize(..bytes.len()), rng.u8(..));
                bytes[index] = [0, 1, 0x7f, 0xff, any][rng.usize(..5)];
            }
            read(module_type, &bytes)
        });
        attempts.flatten().collect()
    }
}
