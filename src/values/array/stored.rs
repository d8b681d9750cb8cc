//! An array in an RDB file, and as commands.
//!
//! ```text
//! | count | 0, or 1 and the index before the cursor | for each element: index, tag, value |
//! ```

use std::io::BufRead;
use std::sync::Arc;

use super::{ALL_INDEXES, Array, Form, Item, LAST_INDEX};
use crate::collections::Atom;
use crate::config::Config;
use crate::journal::Recreation;
use crate::number::DoubleText;
use crate::rdb::{Output, Problem, Result, Version, layout, require};
use crate::values::stepwise::{LargeForm, Transfer};
use crate::values::{Decoder, StoredForm};

const TEXT: u64 = 0;
const INTEGER: u64 = 1;
const FLOAT: u64 = 2;
const SHORT_TEXT: u64 = 3;

const OUT_OF_RANGE: &str = "an array has an index that is out of range";

impl StoredForm for Array {
    fn encode(&self, out: &mut Output, _: &Config) {
        write_head(self.count(), self.cursor(), out);
        self.items(ALL_INDEXES).for_each(|item| write_item(item, out));
    }

    fn begin_transfer(&mut self, out: &mut Output, _: &Config) -> Option<Arc<dyn Transfer>> {
        let cursor = self.cursor();
        let Form::Sliced(sliced) = &mut self.form else { return None };
        write_head(sliced.count(), cursor, out);
        Some(sliced.open_tap(out))
    }

    fn large_form(&self) -> Option<&dyn LargeForm> {
        if let Form::Sliced(sliced) = &self.form { Some(&**sliced) } else { None }
    }

    fn recreate(&self, commands: &mut Recreation) {
        commands.batches("ARMSET", self.items(ALL_INDEXES), |command, (index, atom)| {
            command.word(itoa::Buffer::new().format(index)).word(atom.text())
        });
        if self.cursor() != 0 {
            commands.command("ARSEEK", |command| command.word(self.cursor().to_string()));
        }
    }
}

fn write_head(count: usize, cursor: u64, out: &mut Output) {
    out.require(Version::REDIS_8_8);
    out.layout(layout::ARRAY);
    out.count(count);
    out.length((cursor != 0).into());
    cursor.checked_sub(1).into_iter().for_each(|newest| out.length(newest));
}

/// Redis works out for itself how to keep a text, so all go as that.
pub(super) fn write_item((index, atom): Item, out: &mut Output) {
    out.length(index);
    out.length(TEXT);
    match atom {
        Atom::Text(text) => out.string(text),
        Atom::Integer(integer) => out.integer(integer),
    }
}

impl Array {
    pub fn decode(decoder: &mut Decoder<impl BufRead>) -> Result<Self> {
        let (mut array, count) = (Self::default(), decoder.input.length()?);
        match decoder.input.length()? {
            0 => {}
            1 => array.seek(read_index(decoder)? + 1),
            _ => return Err(Problem::Damaged("an array has a cursor of an unknown kind")),
        }
        for _ in 0..count {
            let index = read_index(decoder)?;
            let is_new = match decoder.input.length()? {
                TEXT | SHORT_TEXT => array.set(index, Atom::of(decoder.string()?)),
                INTEGER => {
                    array.set(index, Atom::Integer(i64::from_le_bytes(decoder.input.array()?)))
                }
                FLOAT => array.set(index, Atom::of(&float_text(decoder.input.double()?))),
                _ => return Err(Problem::Damaged("an array has an element of an unknown kind")),
            };
            require(is_new, "an array has an index twice")?;
        }
        Ok(array)
    }
}

fn read_index(decoder: &mut Decoder<impl BufRead>) -> Result<u64> {
    let index = decoder.input.length()?;
    require(index <= LAST_INDEX, OUT_OF_RANGE).map(|()| index)
}

/// The element that a stored float stands for. A whole one ends in `.0`.
fn float_text(float: f64) -> Vec<u8> {
    let mut text = DoubleText::new(float).to_vec();
    if text.iter().all(|byte| byte.is_ascii_digit() || *byte == b'-') {
        text.extend(b".0");
    }
    text
}

/// The double that Redis would keep in place of this text: one that gives the text back, and has two
/// bits to spare. It shows in the last digits of a sum.
pub fn as_float(text: &[u8]) -> Option<f64> {
    let float: f64 = str::from_utf8(text).ok()?.parse().ok()?;
    let is_plain = text.contains(&b'.') && !text.contains(&b'e');
    (is_plain && float.to_bits() & 3 == 0 && float_text(float) == text).then_some(float)
}
