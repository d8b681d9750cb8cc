//! From Lua to JSON.

use mlua::{Table, Value};

use super::settings::{NonFinite, Settings};
use super::{ARRAY_FIELD, number};
use crate::script::libraries::arguments::type_name;
use crate::script::libraries::limits::{DEEPEST_NESTING, Output, descend};
use crate::script::libraries::shape::Shape;
use crate::script::libraries::{Failure, Result};

pub fn encode(value: &Value, settings: Settings, array_metatable: &Table) -> Result<Output> {
    let mut encoder = Encoder { out: Output::default(), settings, array_metatable };
    encoder.value(value, 0)?;
    Ok(encoder.out)
}

struct Encoder<'a> {
    out: Output,
    settings: Settings,
    array_metatable: &'a Table,
}

impl Encoder<'_> {
    fn value(&mut self, value: &Value, depth: usize) -> Result {
        match value {
            Value::String(text) => self.string(&text.as_bytes()),
            Value::Integer(integer) => self.number(*integer as f64),
            Value::Number(number) => self.number(*number),
            Value::Boolean(truth) => self.out.push(if *truth { b"true" } else { b"false" }),
            Value::Table(table) => descend(|| self.table(table, depth + 1)),
            _ if value.is_nil() || value.is_null() => self.out.push(b"null"),
            _ => Err(refusal(type_name(value), "type not supported")),
        }
    }

    fn table(&mut self, table: &Table, depth: usize) -> Result {
        if depth > self.settings.encode_depth.min(DEEPEST_NESTING) {
            return Err(format!("Cannot serialise, excessive nesting ({depth})").into());
        }
        match self.array_length(table)? {
            Some(length) => self.array(table, length, depth),
            None => self.object(table, depth),
        }
    }

    /// `None` if the table is to be an object.
    fn array_length(&self, table: &Table) -> Result<Option<usize>> {
        // A raw read, so that none of the script's code runs while a table is being walked.
        if let Some(metatable) = table.metatable()
            && (metatable == *self.array_metatable || metatable.raw_get(ARRAY_FIELD)?)
        {
            return Ok(Some(table.raw_len()));
        }
        let (shape, sparse) = (Shape::of(table)?, self.settings.sparse);
        match shape.last_index {
            None | Some(0) => Ok(None),
            Some(length) if !sparse.is_excessive(length, shape.keys) => Ok(Some(length)),
            Some(_) if sparse.becomes_object => Ok(None),
            Some(_) => Err(refusal("table", "excessively sparse array")),
        }
    }

    fn array(&mut self, table: &Table, length: usize, depth: usize) -> Result {
        self.out.push(b"[")?;
        for index in 1..=length {
            if index > 1 {
                self.out.push(b",")?;
            }
            self.value(&table.raw_get(index)?, depth)?;
        }
        self.out.push(b"]")
    }

    fn object(&mut self, table: &Table, depth: usize) -> Result {
        self.out.push(b"{")?;
        // Not `for_each`, which runs inside a C call: Lua allows only 200 of those within each other.
        for (place, pair) in table.pairs().enumerate() {
            let (key, value) = pair?;
            if place > 0 {
                self.out.push(b",")?;
            }
            self.key(&key)?;
            self.out.push(b":")?;
            self.value(&value, depth)?;
        }
        self.out.push(b"}")
    }

    fn key(&mut self, key: &Value) -> Result {
        let number = match key {
            Value::String(text) => return self.string(&text.as_bytes()),
            Value::Integer(integer) => *integer as f64,
            Value::Number(number) => *number,
            _ => return Err(refusal(type_name(key), "table key must be a number or string")),
        };
        self.out.push(b"\"")?;
        self.number(number)?;
        self.out.push(b"\"")
    }

    fn number(&mut self, number: f64) -> Result {
        match self.settings.non_finite {
            _ if number.is_finite() => {
                number::write(&mut self.out, number, self.settings.precision)
            }
            NonFinite::Refuse => Err(refusal("number", "must not be NaN or Inf")),
            NonFinite::Null => self.out.push(b"null"),
            NonFinite::Spell => self.out.push(number.to_string().to_lowercase().as_bytes()),
        }
    }

    fn string(&mut self, mut text: &[u8]) -> Result {
        let needs_escape =
            |byte: &u8| byte.is_ascii_control() || matches!(byte, b'"' | b'\\' | b'/');
        self.out.push(b"\"")?;
        while let Some(place) = text.iter().position(needs_escape) {
            self.out.push(&text[..place])?;
            self.escape(text[place])?;
            text = &text[place + 1..];
        }
        self.out.push(text)?;
        self.out.push(b"\"")
    }

    fn escape(&mut self, byte: u8) -> Result {
        let letter = match byte {
            b'\x08' => b'b',
            b'\x0c' => b'f',
            b'\n' => b'n',
            b'\r' => b'r',
            b'\t' => b't',
            b'"' | b'\\' | b'/' => byte,
            _ => return self.out.push(format!("\\u{byte:04x}").as_bytes()),
        };
        self.out.push(&[b'\\', letter])
    }
}

fn refusal(kind: &str, reason: &str) -> Failure {
    format!("Cannot serialise {kind}: {reason}").into()
}
