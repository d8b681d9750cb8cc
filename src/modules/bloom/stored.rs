//! A filter as the value of a key: in an RDB file as RedisBloom has it, and as commands.

use super::filter::{Bloom, Layer, LayerSpec, Outline};
use crate::collections::Compactor;
use crate::journal::Recreation;
use crate::rdb::module::{FieldInput, FieldOutput};
use crate::rdb::{Problem, Result, require};
use crate::values::{ModuleType, ModuleValue};

const BAD_FILTER: &str = "a bloom filter is damaged";

pub static TYPE: ModuleType = ModuleType {
    name: "MBbloom--",
    version: 4,
    decode,
    example: &["BF.RESERVE k 0.01 2", "BF.MADD k a b c d e"],
};

impl ModuleValue for Bloom {
    fn module_type(&self) -> &'static ModuleType {
        &TYPE
    }

    fn heap_bytes(&self) -> usize {
        self.heap_bytes()
    }

    fn encode(&self, fields: &mut FieldOutput) {
        let outline = self.outline();
        fields.unsigned(outline.items);
        fields.unsigned(self.layers().len() as u64);
        fields.unsigned(outline.options);
        fields.unsigned(outline.expansion);
        for layer in self.layers() {
            fields.unsigned(layer.shape.capacity);
            fields.double(layer.shape.error_rate);
            fields.unsigned(layer.shape.hashes);
            fields.double(layer.shape.bits_per_item);
            fields.unsigned(layer.shape.bits());
            fields.unsigned(layer.shape.used_bits_log2);
            fields.string(layer.bits());
            fields.unsigned(layer.items);
        }
    }

    /// A chunk's cursor is one past the offset of its end.
    fn recreate(&self, commands: &mut Recreation) {
        commands.command("BF.LOADCHUNK", |command| command.number(1).word(self.header()));
        let mut offset = 0;
        while let Some(chunk) = self.chunk(offset) {
            offset += chunk.len();
            commands.command("BF.LOADCHUNK", |command| command.number(offset + 1).word(chunk));
        }
    }

    fn defragment(&mut self, _: u64, compactor: &mut Compactor) -> Option<u64> {
        Bloom::defragment(self, compactor);
        None
    }

    /// RedisBloom's filters cannot be copied either.
    fn copy(&self) -> Option<Box<dyn ModuleValue>> {
        None
    }
}

fn decode(fields: &mut dyn FieldInput, version: u16) -> Result<Box<dyn ModuleValue>> {
    let (items, layer_count) = (fields.unsigned()?, fields.unsigned()?);
    let options = if version >= 2 { narrow(fields)? } else { 0 };
    let expansion = if version >= 4 { narrow(fields)? } else { 2 };
    let layers = (0..layer_count).map(|_| layer(fields, version)).collect::<Result<_>>()?;
    let filter = Bloom::from_layers(Outline { items, options, expansion }, layers);
    Ok(Box::new(filter.ok_or(Problem::Damaged(BAD_FILTER))?))
}

fn layer(fields: &mut dyn FieldInput, version: u16) -> Result<Layer> {
    let (capacity, error_rate) = (fields.unsigned()?, fields.double()?);
    let (hashes, bits_per_item) = (narrow(fields)?, fields.double()?);
    let (stated_bits, used_bits_log2) =
        if version >= 1 { (Some(fields.unsigned()?), narrow(fields)?) } else { (None, 0) };
    let bits = fields.string()?;
    let bytes = bits.len();
    let shape = LayerSpec { capacity, error_rate, bits_per_item, hashes, bytes, used_bits_log2 };
    // Version 0 implies the number, and one that left a byte half used has no `LayerSpec`.
    let used_bits = stated_bits.unwrap_or((capacity as f64 * bits_per_item) as u64);
    require(used_bits == shape.bits(), BAD_FILTER)?;
    Ok(Layer::new(shape, fields.unsigned()?, bits.into()))
}

fn narrow<T: TryFrom<u64>>(fields: &mut dyn FieldInput) -> Result<T> {
    fields.unsigned()?.try_into().map_err(|_| Problem::Damaged(BAD_FILTER))
}
