//! Lua values as replies.

use super::stack::{LuaValue, Result, Table, truncate};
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
    pub fn write(&mut self, value: LuaValue, depth: usize) -> Result {
        if self.reply.len() > self.most_bytes {
            return Err("the reply is larger than lua-memory-limit".into());
        }
        match value {
            LuaValue::String(text) => self.reply.bulk(text),
            LuaValue::Number(number) => self.reply.integer(truncate(number)),
            LuaValue::Boolean(truth) if self.has_booleans => self.reply.boolean(truth),
            LuaValue::Boolean(true) => self.reply.integer(1),
            LuaValue::Table(_) if depth == DEEPEST_REPLY => {
                self.reply.error(&Error::new("ERR reached lua stack limit"))
            }
            LuaValue::Table(table) => return self.write_table(table, depth + 1),
            _ => self.reply.null(),
        }
        Ok(())
    }

    fn write_table(&mut self, table: Table, depth: usize) -> Result {
        if let Some(error) = error_in(table)? {
            self.reply.error(&error);
        } else if let LuaValue::String(status) = table.field("ok")?.value() {
            self.reply.line_of_text(b'+', status);
        } else if let LuaValue::Number(number) = table.field("double")?.value() {
            self.reply.double(number);
        } else if let LuaValue::String(digits) = table.field("big_number")?.value() {
            self.reply.big_number(digits);
        } else if let LuaValue::Table(verbatim) = table.field("verbatim_string")?.value()
            && let LuaValue::String(format) = verbatim.field("format")?.value()
            && let LuaValue::String(text) = verbatim.field("string")?.value()
        {
            let format = std::array::from_fn(|index| format.get(index).copied().unwrap_or(b' '));
            self.reply.verbatim_in(format, text);
        } else if let LuaValue::Table(map) = table.field("map")?.value() {
            self.write_pairs(map, true, depth)?;
        } else if let LuaValue::Table(set) = table.field("set")?.value() {
            self.write_pairs(set, false, depth)?;
        } else {
            let length = table.items_before_nil()?;
            self.reply.array(length);
            (1..=length).try_for_each(|place| self.write(table.item(place)?.value(), depth))?;
        }
        Ok(())
    }

    /// As a map, or the keys alone as a set.
    fn write_pairs(&mut self, table: Table, is_map: bool, depth: usize) -> Result {
        let (start, mut pairs, mut count) = (self.reply.len(), table.pairs()?, 0);
        while let Some((key, value)) = pairs.next() {
            self.write(key, depth)?;
            if is_map {
                self.write(value, depth)?;
            }
            count += 1;
        }
        // Only now, since a collection may meanwhile take pairs from a weak table.
        self.reply.insert_header(start, if is_map { Reply::map } else { Reply::set }, count);
        Ok(())
    }
}

/// The error that `{err = text}` stands for.
pub fn error_in(table: Table) -> Result<Option<Error>> {
    let field = table.field("err")?;
    Ok(if let LuaValue::String(text) = field.value() {
        Some(Error::quoting("", text, ""))
    } else {
        None
    })
}
