//! The payloads of DUMP and FUNCTION DUMP: records, a version, and a checksum.

use crc_fast::checksum;

use super::decode::{self, Label};
use super::encode::put_function;
use crate::clock::UnixMillis;
use crate::config::Config;
use crate::journal::Recreation;
use crate::keyspace::Entry;
use crate::rdb::format::{CHECKSUM, opcode};
use crate::rdb::{Input, Output, Problem, Result, Version, require};
use crate::values::{Decoder, ModuleType, ModuleValue};

/// A payload may expand by this much, or by `proto-max-bulk-len` if that is more.
const LEAST_ALLOWANCE: usize = 1 << 30;

/// An entry's value, without its key or deadline.
pub fn of_value(entry: &Entry, config: &Config) -> Vec<u8> {
    of(config.persistence.compresses, |out| entry.encode(out, config))
}

/// The same, to be restored under the same key and among the same others.
pub fn of_value_in_place(entry: &Entry, config: &Config) -> Vec<u8> {
    of(config.persistence.compresses, |out| entry.encode_in_place(out, config))
}

/// Gives the RESTORE that makes a value again, for a type whose own commands cannot.
pub fn recreate(value: &dyn ModuleValue, commands: &mut Recreation) {
    // Compressed, it could expand by more than RESTORE allows.
    let payload = of(false, |out| value.write(Some(commands.key()), out));
    commands.command("RESTORE", |command| command.number(0).word(payload));
}

fn of(compresses: bool, write_value: impl FnOnce(&mut Output)) -> Vec<u8> {
    let mut payload = Vec::new();
    let mut out = Output::new(&mut payload, compresses);
    out.reserve_layout();
    write_value(&mut out);
    let version = out.version();
    sealed(payload, version)
}

pub fn of_functions<'a>(libraries: impl Iterator<Item = &'a [u8]>, config: &Config) -> Vec<u8> {
    let mut payload = Vec::new();
    let mut out = Output::new(&mut payload, config.persistence.compresses);
    libraries.for_each(|code| put_function(code, &mut out));
    sealed(payload, Version::REDIS_7_0)
}

pub(super) fn sealed(mut payload: Vec<u8>, version: Version) -> Vec<u8> {
    payload.extend(version.0.to_le_bytes());
    payload.extend(checksum(CHECKSUM, &payload).to_le_bytes());
    payload
}

/// A payload whose version and checksum are in order.
pub struct Payload<'a> {
    body: &'a [u8],
    version: Version,
    /// Whether it comes from a primary or a file, and so may expand as far as it needs to.
    pub is_trusted: bool,
}

impl<'a> Payload<'a> {
    pub fn verify(payload: &'a [u8]) -> Option<Self> {
        let (summed, sum) = payload.split_last_chunk()?;
        let (body, version) = summed.split_last_chunk()?;
        let (sum, version) = (u64::from_le_bytes(*sum), Version(u16::from_le_bytes(*version)));
        // Zero says that the writer computed none.
        let is_intact = sum == 0 || sum == checksum(CHECKSUM, summed);
        (version.is_known() && is_intact).then_some(Self { body, version, is_trusted: false })
    }

    /// Whether both Redis and Valkey accept its version.
    pub fn is_portable(&self) -> bool {
        self.version <= Version::REDIS_7_2
    }

    pub fn opens_in_valkey(&self) -> bool {
        self.is_portable() || self.version == Version::VALKEY_9_0
    }

    pub fn entry(
        &self,
        key: &[u8],
        deadline: Option<UnixMillis>,
        config: &Config,
        module_types: &[&ModuleType],
        now: UnixMillis,
    ) -> Result<Entry> {
        let mut decoder = Decoder::new(self.input(config), self.version, config, now);
        let layout = decoder.input.byte()?;
        let entry = decode::entry(&mut decoder, layout, Label { key, deadline }, module_types)?;
        require(decoder.input.offset() == self.body.len() as u64, "bytes follow the value")?;
        entry.ok_or(Problem::Damaged("the value is empty"))
    }

    /// The code of each library.
    pub fn functions(&self, config: &Config) -> Result<Vec<Vec<u8>>> {
        let (mut input, mut libraries) = (self.input(config), Vec::new());
        while input.offset() < self.body.len() as u64 {
            match input.byte()? {
                opcode::FUNCTION => libraries.push(input.string()?),
                // These are Redis's words, which FUNCTION RESTORE passes on.
                opcode::PRERELEASE_FUNCTION => {
                    return Err(Problem::Damaged("Pre-GA function format not supported"));
                }
                _ => return Err(Problem::Damaged("given type is not a function")),
            }
        }
        Ok(libraries)
    }

    fn input(&self, config: &Config) -> Input<&'a [u8]> {
        let allowance = config.longest_bulk.max(LEAST_ALLOWANCE) as u64;
        Input::new(self.body, if self.is_trusted { u64::MAX } else { allowance })
    }
}
