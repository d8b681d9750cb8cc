//! Lua values as replies.

use super::stack::{Result, Table, Value, truncate};
use crate::resp::{Error, Reply};

/// A table that holds itself has no end, so a reply stops at this depth, with an error in its place.
const DEEPEST_REPLY: usize = 200;

/// Writes what a script returned.
pub struct ReplyWriter<'a> {
    pub reply: &'a mut Reply,
    /// After `redis.setresp(3)`, booleans stay booleans.
    pub has_booleans: bool,
    /// Tables can share parts, so a small value can stand for a reply of any size.
    pub most_bytes: usize,
}

impl ReplyWriter<'_> {
    pub fn write(&mut self, value: Value, depth: usize) -> Result {
        if self.reply.len() > self.most_bytes {
            return Err("the reply is larger than lua-memory-limit".into());
        }
        match value {
            Value::String(text) => self.reply.bulk(text),
            Value::Number(number) => self.reply.integer(truncate(number)),
            Value::Boolean(truth) if self.has_booleans => self.reply.boolean(truth),
            Value::Boolean(true) => self.reply.integer(1),
            Value::Table(_) if depth == DEEPEST_REPLY => {
                self.reply.error(&Error::new("ERR reached lua stack limit"))
            }
            Value::Table(table) => return self.write_table(table, depth + 1),
            _ => self.reply.null(),
        }
        Ok(())
    }

    fn write_table(&mut self, table: Table, depth: usize) -> Result {
        if let Some(length) = length_if_plain(table)? {
            self.write_items(table, length, depth)?;
        } else if let Some(error) = error_in(table)? {
            self.reply.error(&error);
        } else if let Value::String(status) = table.field("ok")?.value() {
            self.reply.line_of_text(b'+', status);
        } else if let Value::Number(number) = table.field("double")?.value() {
            self.reply.double(number);
        } else if let Value::String(digits) = table.field("big_number")?.value() {
            self.reply.big_number(digits);
        } else if let Value::Table(verbatim) = table.field("verbatim_string")?.value()
            && let Value::String(format) = verbatim.field("format")?.value()
            && let Value::String(text) = verbatim.field("string")?.value()
        {
            let format = std::array::from_fn(|index| format.get(index).copied().unwrap_or(b' '));
            self.reply.verbatim_in(format, text);
        } else if let Value::Table(map) = table.field("map")?.value() {
            self.reply.map(map.pairs()?.count());
            let mut pairs = map.pairs()?;
            while let Some((key, value)) = pairs.next() {
                self.write(key, depth)?;
                self.write(value, depth)?;
            }
        } else if let Value::Table(set) = table.field("set")?.value() {
            self.reply.set(set.pairs()?.count());
            let mut pairs = set.pairs()?;
            while let Some((member, _)) = pairs.next() {
                self.write(member, depth)?;
            }
        } else {
            self.write_items(table, table.items_before_nil()?, depth)?;
        }
        Ok(())
    }

    fn write_items(&mut self, table: Table, length: usize, depth: usize) -> Result {
        self.reply.array(length);
        (1..=length).try_for_each(|place| self.write(table.item(place)?.value(), depth))
    }
}

/// The error that `{err = text}` stands for.
pub fn error_in(table: Table) -> Result<Option<Error>> {
    let field = table.field("err")?;
    Ok(if let Value::String(text) = field.value() {
        Some(Error::quoting("", text, ""))
    } else {
        None
    })
}

/// If the keys are just 1, 2, 3 and so on, there is no need to look for each special field.
fn length_if_plain(table: Table) -> Result<Option<usize>> {
    let (mut pairs, mut length) = (table.pairs()?, 0);
    while let Some((key, _)) = pairs.next() {
        length += 1;
        if !matches!(key, Value::Number(key) if key == length as f64) {
            return Ok(None);
        }
    }
    Ok(Some(length))
}
