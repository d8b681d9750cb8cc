//! What Redis's modules have stored. Of their types, Ruddle has RedisBloom's bloom filter.

use std::io::BufRead;

use super::Decoder;
use crate::persist::rdb::error::{Problem, Result, require};
use crate::persist::rdb::format::module::{self, VERSION_BITS};
use crate::types::Bloom;
use crate::types::bloom::{Layer, Outline, Shape};

const BAD_FILTER: &str = "a bloom filter is damaged";

impl<R: BufRead> Decoder<R> {
    pub(super) fn module_value(&mut self) -> Result<Bloom> {
        let id = self.input.length()?;
        if id >> VERSION_BITS != module::BLOOM >> VERSION_BITS || id > module::BLOOM {
            return Err(unsupported(id));
        }
        let version = version_of(id);
        let (items, layer_count) = (self.unsigned()?, self.unsigned::<u64>()?);
        let options = if version >= 2 { self.unsigned()? } else { 0 };
        let expansion = if version >= 4 { self.unsigned()? } else { 2 };
        let layers = (0..layer_count).map(|_| self.layer(version)).collect::<Result<_>>()?;
        self.expect_tag(module::END)?;
        let filter = Bloom::from_layers(Outline { items, options, expansion }, layers);
        filter.ok_or(Problem::Damaged(BAD_FILTER))
    }

    /// Steps over what a module keeps outside any key. The modules that Redis 8 ships with write
    /// such a record even if nobody has used them, so it is no reason to refuse a file.
    pub fn skip_module_aux(&mut self) -> Result {
        let id = self.input.length()?;
        loop {
            match self.input.byte()? {
                module::END => break,
                module::SIGNED | module::UNSIGNED => _ = self.input.length()?,
                module::FLOAT => _ = self.input.array::<4>()?,
                module::DOUBLE => _ = self.input.double()?,
                module::STRING => _ = self.input.string_in(&mut self.buffer)?,
                _ => return Err(Problem::Damaged("a module's data is damaged")),
            }
        }
        tracing::warn!(
            "Leaving out what the module of the type '{}' keeps beside the keys, such as settings \
             and the definitions of indexes: Ruddle has no modules",
            name_of(id)
        );
        Ok(())
    }

    fn layer(&mut self, version: u64) -> Result<Layer> {
        let (capacity, error_rate) = (self.unsigned()?, self.double()?);
        let (hashes, bits_per_item) = (self.unsigned()?, self.double()?);
        let (stated_bits, used_bits_log2) =
            if version >= 1 { (Some(self.unsigned()?), self.unsigned()?) } else { (None, 0) };
        self.expect_tag(module::STRING)?;
        let bits = self.input.string()?;
        let shape = Shape {
            capacity,
            error_rate,
            bits_per_item,
            hashes,
            bytes: bits.len(),
            used_bits_log2,
        };
        // Version 0 implies the number, and one that left a byte half used has no `Shape`.
        let used_bits = stated_bits.unwrap_or((capacity as f64 * bits_per_item) as u64);
        require(used_bits == shape.bits(), BAD_FILTER)?;
        Ok(Layer::new(shape, self.unsigned()?, bits.into()))
    }

    fn unsigned<T: TryFrom<u64>>(&mut self) -> Result<T> {
        self.expect_tag(module::UNSIGNED)?;
        self.input.length()?.try_into().map_err(|_| Problem::Damaged(BAD_FILTER))
    }

    fn double(&mut self) -> Result<f64> {
        self.expect_tag(module::DOUBLE)?;
        self.input.double()
    }

    fn expect_tag(&mut self, tag: u8) -> Result {
        require(self.input.byte()? == tag, BAD_FILTER)
    }
}

pub fn unsupported(id: u64) -> Problem {
    Problem::Unsupported(format!("the module type '{}' (version {})", name_of(id), version_of(id)))
}

fn version_of(id: u64) -> u64 {
    id % (1 << VERSION_BITS)
}

fn name_of(id: u64) -> String {
    const LETTERS: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
    let letter = |place: u32| LETTERS[(id >> (VERSION_BITS + 6 * place)) as usize % LETTERS.len()];
    (0..9).rev().map(|place| char::from(letter(place))).collect()
}
