//! Lua has one kind of table, where JSON and MessagePack have arrays and maps. The keys decide.

use crate::script::stack::{LuaValue, Result, Table};

pub enum TableKind {
    /// Every key is an index. An empty table's last is 0.
    Indexed {
        keys: usize,
        last: usize,
    },
    Keyed,
}

impl TableKind {
    pub fn of(table: Table) -> Result<Self> {
        let (mut pairs, mut keys, mut last) = (table.pairs()?, 0, 0);
        while let Some(key) = pairs.next_key() {
            match key {
                LuaValue::Number(key @ 1.0..) if f64::from(key as i32) == key => {
                    (keys, last) = (keys + 1, last.max(key as usize));
                }
                _ => return Ok(Self::Keyed),
            }
        }
        Ok(Self::Indexed { keys, last })
    }
}
