//! Lua values as replies.

use mlua::{LuaString, Table, Value};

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
    pub fn write(&mut self, value: &Value, depth: usize) -> mlua::Result<()> {
        if self.reply.len() > self.most_bytes {
            return Err(mlua::Error::runtime("the reply is larger than lua-memory-limit"));
        }
        match value {
            Value::String(text) => self.reply.bulk(&*text.as_bytes()),
            Value::Integer(number) => self.reply.integer(truncate(*number as f64)),
            Value::Number(number) => self.reply.integer(truncate(*number)),
            Value::Boolean(truth) if self.has_booleans => self.reply.boolean(*truth),
            Value::Boolean(true) => self.reply.integer(1),
            Value::Table(_) if depth == DEEPEST_REPLY => {
                self.reply.error(&Error::new("ERR reached lua stack limit"))
            }
            Value::Table(table) => return self.write_table(table, depth + 1),
            _ => self.reply.null(),
        }
        Ok(())
    }

    fn write_table(&mut self, table: &Table, depth: usize) -> mlua::Result<()> {
        if let Some(error) = error_in(table)? {
            self.reply.error(&error);
        } else if let Some(status) = text_at(table, "ok")? {
            self.reply.line_of_text(b'+', &status.as_bytes());
        } else if let Some(number) = table
            .raw_get::<Value>("double")
            .map(|value| value.as_number().or(value.as_integer().map(|whole| whole as f64)))?
        {
            self.reply.double(number);
        } else if let Some(digits) = text_at(table, "big_number")? {
            self.reply.big_number(&digits.as_bytes());
        } else if let Some(verbatim) = table_at(table, "verbatim_string")?
            && let (Some(format), Some(text)) =
                (text_at(&verbatim, "format")?, text_at(&verbatim, "string")?)
        {
            let format = format.as_bytes();
            self.reply.verbatim_in(
                std::array::from_fn(|index| format.get(index).copied().unwrap_or(b' ')),
                &text.as_bytes(),
            );
        } else if let Some(map) = table_at(table, "map")? {
            self.reply.map(map.pairs::<Value, Value>().count());
            map.for_each(|key, value| {
                self.write(&key, depth).and_then(|()| self.write(&value, depth))
            })?;
        } else if let Some(set) = table_at(table, "set")? {
            self.reply.set(set.pairs::<Value, Value>().count());
            set.for_each(|member, _: Value| self.write(&member, depth))?;
        } else {
            self.reply.array(table.sequence_values::<Value>().count());
            table.sequence_values().try_for_each(|item| self.write(&item?, depth))?;
        }
        Ok(())
    }
}

/// The error that `{err = text}` stands for.
pub fn error_in(table: &Table) -> mlua::Result<Option<Error>> {
    Ok(text_at(table, "err")?.map(|text| Error::quoting("", &text.as_bytes(), "")))
}

fn text_at(table: &Table, key: &str) -> mlua::Result<Option<LuaString>> {
    Ok(if let Value::String(text) = table.raw_get(key)? { Some(text) } else { None })
}

fn table_at(table: &Table, key: &str) -> mlua::Result<Option<Table>> {
    Ok(if let Value::Table(inner) = table.raw_get(key)? { Some(inner) } else { None })
}

/// As x86 converts, and so Redis: a number out of range becomes the least integer.
pub fn truncate(number: f64) -> i64 {
    if number.abs() < i64::MAX as f64 { number as i64 } else { i64::MIN }
}
