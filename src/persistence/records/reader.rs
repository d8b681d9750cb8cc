//! Reads a file, record by record.

use std::io::BufRead;

use super::decode::{self, Label};
use crate::clock::UnixMillis;
use crate::config::Config;
use crate::keyspace::{Entry, PastUse, Usage};
use crate::rdb::format::opcode;
use crate::rdb::module::ModuleRecord;
use crate::rdb::{Error, Input, Problem, Result, Version};
use crate::values::{Decoder, ModuleType};

pub enum RdbRecord {
    /// Only a hint, which may be false.
    Size { database: usize, keys: u64 },
    /// A fact about the file, or about the server that wrote it.
    Aux { name: Vec<u8>, value: Vec<u8> },
    /// The code of a library.
    Function(Vec<u8>),
    /// Such as the definitions of search indexes.
    Module(ModuleRecord),
    /// It may be expired, and so may its fields.
    Key { database: usize, entry: Entry },
}

pub struct Reader<'c, R> {
    decoder: Decoder<'c, R>,
    module_types: &'c [&'c ModuleType],
    key: Vec<u8>,
    /// Whether a problem now would lie in the value of `key`.
    is_in_value: bool,
    has_ended: bool,
    database: usize,
}

impl<'c, R: BufRead> Reader<'c, R> {
    pub fn new(
        source: R,
        config: &'c Config,
        module_types: &'c [&'c ModuleType],
        now: UnixMillis,
    ) -> std::result::Result<Self, Error> {
        let mut input = Input::new(source, u64::MAX);
        let version =
            read_version(&mut input).map_err(|problem| Error { offset: 0, key: None, problem })?;
        Ok(Self {
            decoder: Decoder::new(input, version, config, now),
            module_types,
            key: Vec::new(),
            is_in_value: false,
            has_ended: false,
            database: 0,
        })
    }

    /// `None` once the checksum has been verified. The source then stands just after it.
    pub fn next(&mut self) -> std::result::Result<Option<RdbRecord>, Error> {
        self.read_record().map_err(|problem| Error {
            offset: self.offset(),
            key: (self.is_in_value && !self.decoder.config.diagnostics.hides_user_data)
                .then(|| self.key.clone()),
            problem,
        })
    }

    /// How many bytes have been read.
    pub fn offset(&self) -> u64 {
        self.decoder.input.offset()
    }

    fn read_record(&mut self) -> Result<Option<RdbRecord>> {
        let (mut deadline, mut past_use) = (None, PastUse::default());
        while !self.has_ended {
            let input = &mut self.decoder.input;
            match input.byte()? {
                opcode::AUX => {
                    return Ok(Some(RdbRecord::Aux {
                        name: input.string()?,
                        value: input.string()?,
                    }));
                }
                opcode::FUNCTION => return Ok(Some(RdbRecord::Function(input.string()?))),
                opcode::SELECT => self.select()?,
                opcode::DEADLINE_MILLIS => deadline = Some(input.millis()?),
                opcode::DEADLINE_SECONDS => {
                    deadline = Some(i64::from(i32::from_le_bytes(input.array()?)) * 1000)
                }
                opcode::IDLE_SECONDS => past_use.idle_seconds = Some(input.length()?),
                opcode::FREQUENCY => past_use.frequency = Some(input.byte()?),
                opcode::RESIZE => {
                    let (keys, _with_deadline) = (input.length()?, input.length()?);
                    return Ok(Some(RdbRecord::Size { database: self.database, keys }));
                }
                opcode::SLOT_INFO => self.skip_numbers(3)?,
                opcode::KEY_METADATA_OR_SLOT_IMPORT => self.skip_slot_import()?,
                opcode::MODULE_AUX => {
                    if let Some(record) = ModuleRecord::read(input)? {
                        return Ok(Some(RdbRecord::Module(record)));
                    }
                }
                opcode::PRERELEASE_FUNCTION => {
                    return Err(Problem::Unsupported("functions from before Redis 7.0".into()));
                }
                opcode::EOF => self.finish()?,
                layout => {
                    if let Some(entry) = self.read_entry(layout, deadline.take())? {
                        let usage = Usage::restored(
                            past_use,
                            self.decoder.now,
                            &self.decoder.config.eviction,
                        );
                        let (database, entry) = (self.database, entry.with_usage(usage));
                        return Ok(Some(RdbRecord::Key { database, entry }));
                    }
                    past_use = PastUse::default();
                }
            }
        }
        Ok(None)
    }

    /// `None` for a collection without items, which old versions of Redis could leave behind.
    #[inline]
    fn read_entry(&mut self, layout: u8, deadline: Option<UnixMillis>) -> Result<Option<Entry>> {
        let key = self.decoder.input.string_in(&mut self.key)?;
        self.is_in_value = true;
        let entry =
            decode::entry(&mut self.decoder, layout, Label { key, deadline }, self.module_types)?;
        self.is_in_value = false;
        Ok(entry)
    }

    fn select(&mut self) -> Result {
        let (number, databases) = (self.decoder.input.length()?, self.decoder.config.databases);
        let database = usize::try_from(number).ok().filter(|&database| database < databases);
        self.database = database.ok_or(Problem::NoSuchDatabase(number, databases))?;
        Ok(())
    }

    fn skip_numbers(&mut self, count: u64) -> Result {
        (0..count).try_for_each(|_| self.decoder.input.length().map(drop))
    }

    /// An import is a name and ranges of slots. Its keys are in the file like any others.
    fn skip_slot_import(&mut self) -> Result {
        if self.decoder.version != Version::VALKEY_9_0 {
            return Err(Problem::Unsupported("the metadata that modules attach to keys".into()));
        }
        self.decoder.input.string()?;
        let ranges = self.decoder.input.length()?;
        self.skip_numbers(ranges.saturating_mul(2))
    }

    fn finish(&mut self) -> Result {
        let input = &mut self.decoder.input;
        let actual = input.settle()?;
        if self.decoder.version >= Version::FIRST_WITH_CHECKSUM {
            // Zero says that the writer computed none.
            let stated = u64::from_le_bytes(input.array()?);
            if self.decoder.config.persistence.checksums && stated != 0 && stated != actual {
                return Err(Problem::WrongChecksum);
            }
            input.settle()?;
        }
        self.has_ended = true;
        Ok(())
    }
}

fn read_version(input: &mut Input<impl BufRead>) -> Result<Version> {
    let version = Version::from_header(&input.array()?).ok_or(Problem::NotRdb)?;
    if version.is_known() { Ok(version) } else { Err(Problem::UnknownVersion(version.0)) }
}
