//! What Redis's modules store: the id of a type, and then fields that each begin with a tag.

use std::collections::VecDeque;
use std::fmt;
use std::io::BufRead;

use super::error::{Problem, Result, require};
use super::format::opcode;
use super::input::Input;
use super::output::Output;

const END: u8 = 0;
const SIGNED: u8 = 1;
const UNSIGNED: u8 = 2;
const DOUBLE: u8 = 4;
const STRING: u8 = 5;

const DAMAGED: &str = "a module's data is damaged";

/// A type's name, as nine letters of six bits, and then the version of its stored form.
#[derive(Clone, Copy)]
pub struct TypeId(pub u64);

impl TypeId {
    const LETTERS: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
    const VERSION_BITS: u32 = 10;

    /// # Panics
    /// Unless the name is nine letters, digits, hyphens or underscores.
    pub fn new(name: &str, version: u16) -> Self {
        assert!(name.len() == 9 && version < 1 << Self::VERSION_BITS);
        let number = |letter| Self::LETTERS.iter().position(|&known| known == letter);
        let numbers = name.bytes().map(|letter| number(letter).expect("it is a letter") as u64);
        Self(
            numbers.fold(0, |id, number| id << 6 | number) << Self::VERSION_BITS
                | u64::from(version),
        )
    }

    pub fn name(self) -> String {
        let letter =
            |place: u32| Self::LETTERS[(self.0 >> (Self::VERSION_BITS + 6 * place)) as usize % 64];
        (0..9).rev().map(|place| char::from(letter(place))).collect()
    }

    pub fn version(self) -> u16 {
        (self.0 % (1 << Self::VERSION_BITS)) as u16
    }
}

impl fmt::Display for TypeId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "the module type '{}' (version {})", self.name(), self.version())
    }
}

/// The fields of a module's value, to read in the order in which they were written.
pub trait FieldInput {
    fn unsigned(&mut self) -> Result<u64>;
    fn double(&mut self) -> Result<f64>;
    fn string(&mut self) -> Result<Vec<u8>>;
    /// See [`Input::spend`].
    fn spend(&mut self, bytes: usize) -> Result;
}

struct Fields<'a, R>(&'a mut Input<R>);

impl<R: BufRead> Fields<'_, R> {
    fn after_tag(&mut self, tag: u8) -> Result<&mut Input<R>> {
        require(self.0.byte()? == tag, DAMAGED).map(|()| &mut *self.0)
    }
}

impl<R: BufRead> FieldInput for Fields<'_, R> {
    fn unsigned(&mut self) -> Result<u64> {
        self.after_tag(UNSIGNED)?.length()
    }

    fn double(&mut self) -> Result<f64> {
        self.after_tag(DOUBLE)?.double()
    }

    fn string(&mut self) -> Result<Vec<u8>> {
        self.after_tag(STRING)?.string()
    }

    fn spend(&mut self, bytes: usize) -> Result {
        self.0.spend(bytes as u64)
    }
}

/// Reads what follows a value's id. `read` must take all of its fields.
pub fn read_fields<T>(
    input: &mut Input<impl BufRead>,
    read: impl FnOnce(&mut dyn FieldInput) -> Result<T>,
) -> Result<T> {
    let mut fields = Fields(input);
    let value = read(&mut fields)?;
    fields.after_tag(END).map(|_| value)
}

pub struct FieldOutput<'o, 'b>(&'o mut Output<'b>);

impl FieldOutput<'_, '_> {
    pub fn unsigned(&mut self, number: impl Into<u64>) {
        self.0.byte(UNSIGNED);
        self.0.length(number.into());
    }

    pub fn double(&mut self, number: f64) {
        self.0.byte(DOUBLE);
        self.0.double(number);
    }

    pub fn string(&mut self, text: &[u8]) {
        self.0.byte(STRING);
        self.0.string(text);
    }
}

pub fn write_value(out: &mut Output, id: TypeId, write_fields: impl FnOnce(&mut FieldOutput)) {
    out.length(id.0);
    write_fields(&mut FieldOutput(out));
    out.byte(END);
}

/// What a module keeps beside the keys. Its fields say what they are, so it can be read before
/// anyone knows what they mean.
pub struct ModuleRecord {
    pub id: TypeId,
    fields: VecDeque<Field>,
}

enum Field {
    Integer(u64),
    Double(f64),
    String(Vec<u8>),
}

/// Where in a file a module expects its record.
#[derive(Clone, Copy)]
pub enum Placement {
    BeforeKeys = 1,
    AfterKeys = 2,
}

impl ModuleRecord {
    /// `None` if it holds only counts of zero, which the modules that Redis 8 ships with write even
    /// if nobody has used them.
    pub fn read(input: &mut Input<impl BufRead>) -> Result<Option<Self>> {
        let (id, mut fields) = (TypeId(input.length()?), VecDeque::new());
        let _placement = Fields(input).unsigned()?;
        loop {
            fields.push_back(match input.byte()? {
                END => break,
                SIGNED | UNSIGNED => Field::Integer(input.length()?),
                DOUBLE => Field::Double(input.double()?),
                STRING => Field::String(input.string()?),
                _ => return Err(unsupported_record(id)),
            });
        }
        let is_empty = fields.iter().all(|field| matches!(field, Field::Integer(0)));
        Ok((!is_empty).then_some(Self { id, fields }))
    }

    pub fn write(
        out: &mut Output,
        id: TypeId,
        at: Placement,
        write: impl FnOnce(&mut FieldOutput),
    ) {
        out.byte(opcode::MODULE_AUX);
        write_value(out, id, |fields| {
            fields.unsigned(at as u8);
            write(fields);
        });
    }

    /// Every field must have been read.
    pub fn end(self) -> Result {
        require(self.fields.is_empty(), DAMAGED)
    }
}

impl FieldInput for ModuleRecord {
    fn unsigned(&mut self) -> Result<u64> {
        match self.fields.pop_front() {
            Some(Field::Integer(number)) => Ok(number),
            _ => Err(Problem::Damaged(DAMAGED)),
        }
    }

    fn double(&mut self) -> Result<f64> {
        match self.fields.pop_front() {
            Some(Field::Double(number)) => Ok(number),
            _ => Err(Problem::Damaged(DAMAGED)),
        }
    }

    fn string(&mut self) -> Result<Vec<u8>> {
        match self.fields.pop_front() {
            Some(Field::String(text)) => Ok(text),
            _ => Err(Problem::Damaged(DAMAGED)),
        }
    }

    /// It comes from a file, which may expand as far as it needs to.
    fn spend(&mut self, _: usize) -> Result {
        Ok(())
    }
}

pub fn unsupported_record(id: TypeId) -> Problem {
    Problem::Unsupported(format!("what {id} keeps beside the keys"))
}
