//! From Lua to JSON.

use super::settings::{NonFinite, Settings};
use super::{ARRAY_FIELD, ARRAY_METATABLE, number};
use crate::script::libraries::limits::{DEEPEST_NESTING, StringBuilder};
use crate::script::libraries::shape::TableKind;
use crate::script::stack::{Failure, LuaValue, Result, Table};

pub fn encode(value: LuaValue, settings: Settings) -> Result<StringBuilder> {
    let mut encoder = Encoder { out: StringBuilder::default(), settings };
    encoder.value(value, 0)?;
    Ok(encoder.out)
}

struct Encoder {
    out: StringBuilder,
    settings: Settings,
}

impl Encoder {
    fn value(&mut self, value: LuaValue, depth: usize) -> Result {
        match value {
            LuaValue::String(text) => self.string(text),
            LuaValue::Number(number) => self.number(number),
            LuaValue::Boolean(truth) => self.out.push(if truth { b"true" } else { b"false" }),
            LuaValue::Table(table) => self.table(table, depth + 1),
            LuaValue::Nil | LuaValue::Null => self.out.push(b"null"),
            _ => Err(refusal(value.type_name(), "type not supported")),
        }
    }

    fn table(&mut self, table: Table, depth: usize) -> Result {
        if depth > self.settings.encode_depth.min(DEEPEST_NESTING) {
            return Err(format!("Cannot serialise, excessive nesting ({depth})").into());
        }
        match self.array_length(table)? {
            Some(length) => self.array(table, length, depth),
            None => self.object(table, depth),
        }
    }

    /// `None` if the table is to be an object.
    fn array_length(&self, table: Table) -> Result<Option<usize>> {
        if let LuaValue::Table(metatable) = table.metatable()?.value()
            && (metatable.is_registered_as(ARRAY_METATABLE)
                || metatable.field(ARRAY_FIELD)?.value().is_true())
        {
            return Ok(Some(table.len()));
        }
        let sparse = self.settings.sparse;
        match TableKind::of(table)? {
            TableKind::Keyed | TableKind::Indexed { keys: 0, .. } => Ok(None),
            TableKind::Indexed { keys, last } if !sparse.is_excessive(last, keys) => Ok(Some(last)),
            _ if sparse.becomes_object => Ok(None),
            _ => Err(refusal("table", "excessively sparse array")),
        }
    }

    fn array(&mut self, table: Table, length: usize, depth: usize) -> Result {
        self.out.push(b"[")?;
        for place in 1..=length {
            if place > 1 {
                self.out.push(b",")?;
            }
            self.value(table.item(place)?.value(), depth)?;
        }
        self.out.push(b"]")
    }

    fn object(&mut self, table: Table, depth: usize) -> Result {
        self.out.push(b"{")?;
        let (mut pairs, mut is_first) = (table.pairs()?, true);
        while let Some((key, value)) = pairs.next() {
            if !std::mem::take(&mut is_first) {
                self.out.push(b",")?;
            }
            self.key(key)?;
            self.out.push(b":")?;
            self.value(value, depth)?;
        }
        self.out.push(b"}")
    }

    fn key(&mut self, key: LuaValue) -> Result {
        match key {
            LuaValue::String(text) => self.string(text),
            LuaValue::Number(number) => {
                self.out.push(b"\"")?;
                self.number(number)?;
                self.out.push(b"\"")
            }
            _ => Err(refusal(key.type_name(), "table key must be a number or string")),
        }
    }

    fn number(&mut self, number: f64) -> Result {
        match self.settings.non_finite {
            _ if number.is_finite() => {
                number::write(&mut self.out, number, self.settings.precision)
            }
            NonFinite::Refuse => Err(refusal("number", "must not be NaN or Inf")),
            NonFinite::Null => self.out.push(b"null"),
            NonFinite::Write => self.out.push(number.to_string().to_lowercase().as_bytes()),
        }
    }

    fn string(&mut self, mut text: &[u8]) -> Result {
        const NEEDS_ESCAPE: [bool; 256] = {
            let (mut table, mut byte) = ([false; _], 0u8);
            while byte.is_ascii() {
                table[byte as usize] =
                    byte.is_ascii_control() || matches!(byte, b'"' | b'\\' | b'/');
                byte += 1;
            }
            table
        };
        let needs_escape = |&byte: &u8| NEEDS_ESCAPE[usize::from(byte)];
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
