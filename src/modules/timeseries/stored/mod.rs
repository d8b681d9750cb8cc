//! A series as the value of a key, and in an RDB file as RedisTimeSeries has it.

mod chunks;
mod rules;
#[cfg(test)]
mod tests;

use super::Named;
use super::samples::{Encoding, Sample, Timestamp};
use super::series::{DuplicatePolicy, Options, Series};
use crate::collections::Compactor;
use crate::journal::Recreation;
use crate::persistence::records::payload;
use crate::rdb::module::{FieldInput, FieldOutput};
use crate::rdb::{Problem, Result, require};
use crate::values::{Label, Labels, ModuleType, ModuleValue};

const DAMAGED: &str = "a time series is damaged";

/// The version with which each part of the stored form came, or went.
mod since {
    pub const ENCODING: u16 = 1;
    pub const CHUNKS: u16 = 2;
    pub const DUPLICATE_POLICY: u16 = 3;
    pub const EMPTY_FLAGS: u16 = 3;
    pub const OVERFLOW_FLAG: u16 = 4;
    pub const ALIGNMENT: u16 = 6;
    pub const NO_FLAG_OF_EXTREMES: u16 = 6;
    pub const NO_FLAG_OF_TOTALS: u16 = 7;
    pub const IGNORE: u16 = 8;
    pub const NAN: u16 = 9;
}

pub static TYPE: ModuleType = ModuleType {
    name: "TSDB-TYPE",
    version: since::NAN,
    decode,
    example: &[
        "TS.CREATE k RETENTION 9000 CHUNK_SIZE 48 DUPLICATE_POLICY sum LABELS room a",
        "TS.MADD k 10 0.1 k 20 0.7 k 35 1e-9 k 40 nan k 50 2.3 k 61 1e300 k 70 4.9 k 20 1 k 5 3",
    ],
};

impl ModuleValue for Series {
    fn module_type(&self) -> &'static ModuleType {
        &TYPE
    }

    fn heap_bytes(&self) -> usize {
        self.heap_bytes()
    }

    fn encode(&self, fields: &mut FieldOutput) {
        encode(self, None, fields);
    }

    fn encode_under(&self, key: &[u8], fields: &mut FieldOutput) {
        encode(self, Some(key), fields);
    }

    /// Each end of a rule comes with its half of the link, so either may come first.
    fn recreate(&self, commands: &mut Recreation) {
        payload::recreate(self, commands);
    }

    fn copy(&self) -> Option<Box<dyn ModuleValue>> {
        let mut copy = self.clone();
        copy.relink(|source, rules| (*source, *rules) = (None, Vec::new()));
        Some(Box::new(copy))
    }

    fn labels(&self) -> Option<&Labels> {
        self.shared_labels()
    }

    fn linked_keys(&self) -> Vec<Box<[u8]>> {
        self.partners().cloned().collect()
    }

    fn rename_link(&mut self, old: &[u8], new: Option<&[u8]>) -> bool {
        let is_linked = self.partners().any(|key| **key == *old);
        // What the new name held before is gone.
        let gone = new.unwrap_or(old);
        self.relink(|source, rules| {
            source.take_if(|key| **key == *gone);
            rules.retain(|rule| *rule.target != *gone);
            let keys = source.iter_mut().chain(rules.iter_mut().map(|rule| &mut rule.target));
            keys.filter(|key| ***key == *old).for_each(|key| *key = gone.into());
        });
        is_linked
    }

    fn defragment(&mut self, cursor: u64, compactor: &mut Compactor) -> Option<u64> {
        self.samples.defragment(cursor, compactor)
    }
}

/// Without a key it leaves out the links.
fn encode(series: &Series, key: Option<&[u8]>, fields: &mut FieldOutput) {
    let options = series.options;
    fields.string(key.unwrap_or_default());
    fields.unsigned(options.retention as u64);
    fields.unsigned(options.chunk_size);
    fields.unsigned(series.samples.encoding().number());
    fields.unsigned(series.newest.time as u64);
    fields.double(series.newest.value);
    fields.unsigned(series.samples.len() as u64);
    fields.unsigned(options.duplicate_policy.map_or(0, Named::number));
    let source = key.and(series.source());
    fields.unsigned(source.is_some());
    source.into_iter().for_each(|source| fields.string(source));
    fields.unsigned(options.ignored_time as u64);
    fields.double(options.ignored_change);

    fields.unsigned(series.labels().len() as u64);
    for Label { name, value } in series.labels() {
        fields.string(name);
        fields.string(value);
    }
    let rules = key.map_or(&[][..], |_| series.rules());
    fields.unsigned(rules.len() as u64);
    rules.iter().for_each(|rule| rules::encode(rule, fields));
    fields.unsigned(series.samples.chunks().len() as u64);
    series.samples.chunks().for_each(|chunk| chunks::encode(chunk, fields));
}

fn decode(fields: &mut dyn FieldInput, version: u16) -> Result<Box<dyn ModuleValue>> {
    let _key = fields.string()?;
    let mut options = Options { retention: time(fields)?, ..Options::default() };
    // The size was once a number of samples, and once had no bounds.
    let size = fields.unsigned()?.saturating_mul(if version < since::CHUNKS { 16 } else { 1 });
    let size = size.clamp(Options::LEAST_CHUNK_SIZE.into(), Options::MOST_CHUNK_SIZE.into());
    options.chunk_size = size.next_multiple_of(8) as u32;
    let is_plain = version < since::ENCODING || fields.unsigned()? & 1 != 0;
    let encoding = if is_plain { Encoding::Uncompressed } else { Encoding::Compressed };

    let (mut newest, mut source) = (None, None);
    if version >= since::CHUNKS {
        newest = Some(Sample { time: time(fields)?, value: fields.double()? });
        let _samples = fields.unsigned()?;
        if version >= since::DUPLICATE_POLICY {
            let number = fields.unsigned()?;
            options.duplicate_policy = DuplicatePolicy::numbered(number);
            require(number == 0 || options.duplicate_policy.is_some(), DAMAGED)?;
        }
        source = flag(fields)?.then(|| fields.string()).transpose()?.map(Box::from);
    }
    if version >= since::IGNORE {
        (options.ignored_time, options.ignored_change) = (time(fields)?, fields.double()?);
    }
    let labels = (0..fields.unsigned()?)
        .map(|_| Ok(Label { name: fields.string()?.into(), value: fields.string()?.into() }));
    let mut series = Series::new(options, encoding, labels.collect::<Result<_>>()?);
    let rules = (0..fields.unsigned()?).map(|_| rules::decode(fields, version));
    let rules = rules.collect::<Result<_>>()?;
    series.relink(|no_source, no_rules| (*no_source, *no_rules) = (source, rules));

    for _ in 0..fields.unsigned()? {
        if version >= since::CHUNKS {
            chunks::decode(fields, &mut series.samples)?;
        } else {
            let sample = Sample { time: time(fields)?, value: fields.double()? };
            require(series.samples.last().is_none_or(|last| last.time < sample.time), DAMAGED)?;
            series.samples.push(sample, options.chunk_size);
        }
    }
    if let Some(last) = series.samples.last() {
        series.newest = newest.filter(|newest| newest.time < last.time).unwrap_or(last);
    }
    Ok(Box::new(series))
}

/// A time or a duration.
fn time(fields: &mut dyn FieldInput) -> Result<Timestamp> {
    fields.unsigned()?.try_into().or(Err(Problem::Damaged(DAMAGED)))
}

fn flag(fields: &mut dyn FieldInput) -> Result<bool> {
    Ok(fields.unsigned()? != 0)
}
