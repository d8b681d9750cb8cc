//! A sketch as the value of a key, and in an RDB file as RedisBloom has it.
//!
//! That holds the heap as it lay in memory, and then each item with a NUL after it:
//!
//! ```text
//! fingerprint:4 length:4 pointer:8 count:4 padding:4
//! ```
//!
//! The first padding carries our count of additions. Any number will do there.

use super::leaders::Leader;
use super::sketch::{Shape, TopK};
use crate::collections::{Compactor, allocated_bytes};
use crate::journal::Recreation;
use crate::persistence::records::payload;
use crate::rdb::module::{FieldInput, FieldOutput};
use crate::rdb::{Problem, Result, require};
use crate::values::{ModuleType, ModuleValue};

const DAMAGED: &str = "a top-k sketch is damaged or too large";

type Place = [[u8; 4]; 6];

pub static TYPE: ModuleType = ModuleType {
    name: "TopK-TYPE",
    version: 0,
    decode,
    example: &["TOPK.RESERVE k 3 2 2 0.9", "TOPK.ADD k a b c a d e a f g", "TOPK.INCRBY k h 30"],
};

impl ModuleValue for TopK {
    fn module_type(&self) -> &'static ModuleType {
        &TYPE
    }

    fn heap_bytes(&self) -> usize {
        allocated_bytes(self.buckets.len()) + self.leaders.heap_bytes()
    }

    fn encode(&self, fields: &mut FieldOutput) {
        let Shape { k, width, depth, decay } = self.shape();
        [k, width, depth].into_iter().for_each(|field| fields.unsigned(field));
        fields.double(decay);
        fields.string(&self.buckets);
        let (leaders, mut padding) = (self.leaders.places(), self.additions);
        let heap = leaders.iter().flat_map(|Leader { fingerprint, count, item }| {
            let length = item.as_ref().map_or(0, |item| item.len() as u32);
            [*fingerprint, length, 0, 0, *count, std::mem::take(&mut padding)]
        });
        fields.string(&Vec::from_iter(heap.flat_map(u32::to_le_bytes)));
        for leader in leaders {
            fields.string(&[leader.item.as_deref().unwrap_or_default(), b"\0"].concat());
        }
    }

    fn recreate(&self, commands: &mut Recreation) {
        payload::recreate(self, commands);
    }

    fn defragment(&mut self, cursor: u64, compactor: &mut Compactor) -> Option<u64> {
        if cursor == 0 {
            compactor.slice(&mut self.buckets);
        }
        self.leaders.defragment(cursor, compactor)
    }

    fn copy(&self) -> Option<Box<dyn ModuleValue>> {
        None
    }
}

fn decode(fields: &mut dyn FieldInput, _version: u16) -> Result<Box<dyn ModuleValue>> {
    let mut narrow = || u32::try_from(fields.unsigned()?).or(Err(Problem::Damaged(DAMAGED)));
    let (k, width, depth) = (narrow()?, narrow()?, narrow()?);
    let shape = Shape { k, width, depth, decay: fields.double()? };
    let (buckets, heap) = (fields.string()?, fields.string()?);
    require(shape.bucket_bytes() == Some(buckets.len()), DAMAGED)?;
    require(heap.len() == k as usize * size_of::<Place>(), DAMAGED)?;

    let places: &[Place] = heap.as_chunks().0.as_chunks().0;
    let leaders = places.iter().map(|place| {
        let ([fingerprint, .., count, _], mut item) =
            (place.map(u32::from_le_bytes), fields.string()?);
        require(item.pop() == Some(0), DAMAGED)?;
        // The empty item has a fingerprint.
        let is_taken = !item.is_empty() || fingerprint != 0;
        Ok(Leader { fingerprint, count, item: is_taken.then(|| item.into()) })
    });
    let (leaders, [.., additions]) =
        (leaders.collect::<Result<_>>()?, places[0].map(u32::from_le_bytes));
    Ok(Box::new(TopK::from_parts(shape, buckets.into(), leaders, additions)))
}
