//! A filter as the value of a key: in an RDB file as RedisBloom has it, and as commands.

use super::filter::{Cuckoo, Header, Layer, Parameters};
use crate::collections::Compactor;
use crate::journal::Recreation;
use crate::rdb::module::{FieldInput, FieldOutput};
use crate::rdb::{Problem, Result, require};
use crate::values::{ModuleType, ModuleValue};

const DAMAGED: &str = "a cuckoo filter is damaged";

pub static TYPE: ModuleType = ModuleType {
    name: "MBbloomCF",
    version: 4,
    decode,
    example: &[
        "CF.RESERVE k 4 EXPANSION 2",
        "CF.INSERT k ITEMS a b c d e f g h i j k l m",
        "CF.DEL k a",
    ],
};

impl ModuleValue for Cuckoo {
    fn module_type(&self) -> &'static ModuleType {
        &TYPE
    }

    fn heap_bytes(&self) -> usize {
        self.heap_bytes()
    }

    fn encode(&self, fields: &mut FieldOutput) {
        let Header { items, buckets, deletions, layers, parameters } = self.header();
        [layers, buckets, items, deletions].into_iter().for_each(|field| fields.unsigned(field));
        fields.unsigned(parameters.bucket_size);
        fields.unsigned(parameters.most_iterations);
        fields.unsigned(parameters.expansion);
        for layer in self.layers() {
            fields.unsigned(layer.buckets());
            fields.string(&layer.slots);
        }
    }

    /// A chunk's cursor is one past the offset of its end.
    fn recreate(&self, commands: &mut Recreation) {
        commands
            .command("CF.LOADCHUNK", |command| command.number(1).word(self.header().to_bytes()));
        let mut offset = 0;
        while let Some(chunk) = self.chunk(offset) {
            offset += chunk.len();
            commands.command("CF.LOADCHUNK", |command| command.number(offset + 1).word(chunk));
        }
    }

    fn defragment(&mut self, cursor: u64, compactor: &mut Compactor) -> Option<u64> {
        Cuckoo::defragment(self, cursor, compactor)
    }

    fn copy(&self) -> Option<Box<dyn ModuleValue>> {
        None
    }
}

fn decode(fields: &mut dyn FieldInput, version: u16) -> Result<Box<dyn ModuleValue>> {
    let (layers, buckets, items) = (fields.unsigned()?, fields.unsigned()?, fields.unsigned()?);
    let is_old = version < 4;
    let (deletions, parameters) = if is_old {
        (0, Parameters { bucket_size: 2, most_iterations: 20, expansion: 1 })
    } else {
        let deletions = fields.unsigned()?;
        let mut narrow = || u16::try_from(fields.unsigned()?).or(Err(Problem::Damaged(DAMAGED)));
        let (bucket_size, most_iterations, expansion) = (narrow()?, narrow()?, narrow()?);
        (deletions, Parameters { bucket_size, most_iterations, expansion })
    };
    require(parameters.bucket_size > 0, DAMAGED)?;
    let header = Header { items, buckets, deletions, layers, parameters };
    let layers = (0..layers).map(|_| {
        let buckets = if is_old { buckets } else { fields.unsigned()? };
        let layer = Layer::new(fields.string()?.into(), parameters.bucket_size.into());
        require(layer.buckets() == buckets, DAMAGED).map(|()| layer)
    });
    let filter = Cuckoo::from_layers(header, layers.collect::<Result<_>>()?);
    Ok(Box::new(filter.ok_or(Problem::Damaged(DAMAGED))?))
}
