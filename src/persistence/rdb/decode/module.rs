//! What Redis's modules have stored. Of their types, Ruddle has RedisBloom's bloom filter.

use std::io::BufRead;

use super::Decoder;
use crate::persistence::rdb::error::{Problem, Result, require};
use crate::persistence::rdb::format::module::{self, VERSION_BITS};
use crate::values::Bloom;
use crate::values::bloom::{Layer, LayerSpec, Outline};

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

    /// Steps over the record in which a module keeps what belongs to no key, if it is empty. The
    /// modules that Redis 8 ships with write one even if nobody has used them: counts of zero.
    pub fn skip_empty_module_aux(&mut self) -> Result {
        let id = self.input.length()?;
        require(self.input.byte()? == module::UNSIGNED, "a module's data is damaged")?;
        let _is_before_or_after_keys = self.input.length()?;
        loop {
            match self.input.byte()? {
                module::END => return Ok(()),
                module::SIGNED | module::UNSIGNED if self.input.length()? == 0 => {}
                _ => break,
            }
        }
        let name = name_of(id);
        let subject = match &*name {
            "ft_index0" => "the definitions of search indexes",
            "scdtype00" => "search's dictionaries",
            _ => "what a module keeps beside the keys",
        };
        Err(Problem::Unsupported(format!("{subject} (the module type '{name}')")))
    }

    fn layer(&mut self, version: u64) -> Result<Layer> {
        let (capacity, error_rate) = (self.unsigned()?, self.double()?);
        let (hashes, bits_per_item) = (self.unsigned()?, self.double()?);
        let (stated_bits, used_bits_log2) =
            if version >= 1 { (Some(self.unsigned()?), self.unsigned()?) } else { (None, 0) };
        self.expect_tag(module::STRING)?;
        let bits = self.input.string()?;
        let shape = LayerSpec {
            capacity,
            error_rate,
            bits_per_item,
            hashes,
            bytes: bits.len(),
            used_bits_log2,
        };
        // Version 0 implies the number, and one that left a byte half used has no `LayerSpec`.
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
