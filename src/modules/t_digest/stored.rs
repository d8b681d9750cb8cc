//! A digest as the value of a key, and in an RDB file as RedisBloom has it.
//!
//! The format has no place for values that wait to be merged. They are sorted in among the
//! centroids, which to RedisBloom is a finer digest of the same values.

use super::digest::{Centroid, Digest, sort};
use crate::collections::{Compactor, allocated_bytes};
use crate::journal::Recreation;
use crate::persistence::records::payload;
use crate::rdb::module::{FieldInput, FieldOutput};
use crate::rdb::{Problem, Result, require};
use crate::values::{ModuleType, ModuleValue};

const DAMAGED: &str = "a t-digest is damaged or too large";

pub static TYPE: ModuleType = ModuleType {
    name: "TDIS-TYPE",
    version: 0,
    decode,
    example: &[
        "TDIGEST.CREATE k COMPRESSION 1",
        "TDIGEST.ADD k 5 3 9 1 7 2 8 4 6 0 15 13 19 11 17 12 1.5",
    ],
};

impl ModuleValue for Digest {
    fn module_type(&self) -> &'static ModuleType {
        &TYPE
    }

    fn heap_bytes(&self) -> usize {
        allocated_bytes(self.centroids.capacity() * size_of::<Centroid>())
    }

    fn encode(&self, fields: &mut FieldOutput) {
        let (mut centroids, (unmerged, unmerged_weight)) = (self.centroids.clone(), (0u8, 0.0));
        sort(&mut centroids);
        [self.compression().into(), self.min, self.max]
            .into_iter()
            .for_each(|it| fields.double(it));
        fields.unsigned(self.capacity() as u64);
        fields.unsigned(centroids.len() as u64);
        fields.unsigned(unmerged);
        fields.unsigned(self.merges);
        fields.double(self.tally().weight as f64);
        fields.double(unmerged_weight);
        centroids.iter().for_each(|centroid| fields.double(centroid.mean));
        centroids.iter().for_each(|centroid| fields.double(centroid.weight as f64));
    }

    fn recreate(&self, commands: &mut Recreation) {
        payload::recreate(self, commands);
    }

    fn defragment(&mut self, _: u64, compactor: &mut Compactor) -> Option<u64> {
        compactor.vec(&mut self.centroids);
        None
    }

    fn copy(&self) -> Option<Box<dyn ModuleValue>> {
        None
    }
}

fn decode(fields: &mut dyn FieldInput, _version: u16) -> Result<Box<dyn ModuleValue>> {
    let mut digest = Digest::new(fields.double()? as u64).ok_or(Problem::Damaged(DAMAGED))?;
    let (min, _max, _capacity) = (fields.double()?, fields.double()?, fields.unsigned()?);
    let (merged, unmerged, merges) = (fields.unsigned()?, fields.unsigned()?, fields.unsigned()?);
    let _weights = (fields.double()?, fields.double()?);
    require(merged <= digest.capacity() as u64, DAMAGED)?;
    let mut doubles = || (0..merged).map(|_| fields.double()).collect::<Result<Vec<_>>>();
    let (means, weights) = (doubles()?, doubles()?);

    // RedisBloom leaves out a digest's only value, and once it has loaded that, has a centroid of
    // no weight.
    let only = ((merged, unmerged) == (0, 1)).then_some((min, 1.0));
    for (mean, weight) in means.into_iter().zip(weights).chain(only).filter(|it| it.1 != 0.0) {
        require(
            mean.is_finite() && weight >= 1.0 && digest.check_room(weight as u64).is_ok(),
            DAMAGED,
        )?;
        digest.add(Centroid { mean, weight: weight as u64 });
    }
    (digest.merged, digest.merges) = (digest.tally(), merges);
    Ok(Box::new(digest))
}
