//! Lua has one kind of table, where JSON and MessagePack have arrays and maps. The keys decide.

use crate::script::stack::{Result, Table, Value};

pub enum Shape {
    /// Every key is an index. An empty table's last is 0.
    Indexed {
        keys: usize,
        last: usize,
    },
    Keyed,
}

impl Shape {
    pub fn of(table: Table) -> Result<Self> {
        let (mut pairs, mut keys, mut last) = (table.pairs()?, 0, 0);
        while let Some((key, _)) = pairs.next() {
            match key {
                Value::Number(key @ 1.0..) if f64::from(key as i32) == key => {
                    (keys, last) = (keys + 1, last.max(key as usize));
                }
                _ => return Ok(Self::Keyed),
            }
        }
        Ok(Self::Indexed { keys, last })
    }
}
