//! A sketch as the value of a key, and in an RDB file as RedisBloom has it.

use super::sketch::CountMin;
use crate::collections::{Compactor, allocated_bytes};
use crate::journal::Recreation;
use crate::persistence::records::payload;
use crate::rdb::module::{FieldInput, FieldOutput};
use crate::rdb::{Problem, Result};
use crate::values::{ModuleType, ModuleValue};

pub static TYPE: ModuleType = ModuleType {
    name: "CMSk-TYPE",
    version: 0,
    decode,
    example: &["CMS.INITBYPROB k 0.1 0.1", "CMS.INCRBY k a 1 b 20", "CMS.MERGE k 1 k WEIGHTS 3"],
};

impl ModuleValue for CountMin {
    fn module_type(&self) -> &'static ModuleType {
        &TYPE
    }

    fn heap_bytes(&self) -> usize {
        allocated_bytes(self.counters.len())
    }

    fn encode(&self, fields: &mut FieldOutput) {
        let (width, depth) = self.shape();
        fields.unsigned(width);
        fields.unsigned(depth);
        fields.unsigned(self.total);
        fields.string(&self.counters);
    }

    fn recreate(&self, commands: &mut Recreation) {
        payload::recreate(self, commands);
    }

    fn defragment(&mut self, _: u64, compactor: &mut Compactor) -> Option<u64> {
        compactor.slice(&mut self.counters);
        None
    }

    fn copy(&self) -> Option<Box<dyn ModuleValue>> {
        None
    }
}

fn decode(fields: &mut dyn FieldInput, _version: u16) -> Result<Box<dyn ModuleValue>> {
    let (width, depth, total) = (fields.unsigned()?, fields.unsigned()?, fields.unsigned()?);
    let sketch = CountMin::from_counters(width, depth, total, fields.string()?.into());
    Ok(Box::new(sketch.ok_or(Problem::Damaged("a count-min sketch is damaged or too large"))?))
}
