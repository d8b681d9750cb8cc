//! Lua has one kind of table, where JSON and MessagePack have arrays and maps. The keys decide.

use mlua::{Table, Value};

use super::Result;

pub struct Shape {
    pub keys: usize,
    /// The highest key, or 0 for an empty table, if every key is an index.
    pub last_index: Option<usize>,
}

impl Shape {
    pub fn of(table: &Table) -> Result<Self> {
        let mut shape = Self { keys: 0, last_index: Some(0) };
        table.for_each(|key: Value, _: Value| {
            shape.keys += 1;
            shape.last_index =
                shape.last_index.zip(index(&key)).map(|(last, index)| last.max(index));
            Ok(())
        })?;
        Ok(shape)
    }
}

fn index(key: &Value) -> Option<usize> {
    key.as_i32().filter(|&index| index > 0).map(|index| index as usize)
}
