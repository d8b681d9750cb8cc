//! A hash in an RDB file, and as commands.

use std::io::BufRead;
use std::ops::Range;
use std::sync::Arc;

use super::field_format::FieldFormat;
use super::{Field, Form, Hash, LATEST_DEADLINE};
use crate::clock::UnixMillis;
use crate::config::Config;
use crate::journal::Recreation;
use crate::rdb::packs::{Item, Pack};
use crate::rdb::{Input, Output, Problem, Result, Version, layout, require};
use crate::values::decoder::{REPEATED, groups_of, take_string};
use crate::values::stepwise::{LargeForm, ScanProgress, Transfer};
use crate::values::{Decoder, StoredForm, Value};

impl StoredForm for Hash {
    fn encode(&self, out: &mut Output, config: &Config) {
        let format =
            FieldFormat::begin(self.len(), self.next_deadline(), config.persistence.dialect, out);
        self.iter().for_each(|field| format.write(field, out));
    }

    fn begin_transfer(&mut self, out: &mut Output, config: &Config) -> Option<Arc<dyn Transfer>> {
        let earliest = self.next_deadline();
        let Form::Table(table) = &mut self.0 else { return None };
        let format = FieldFormat::begin(table.len(), earliest, config.persistence.dialect, out);
        Some(table.tap.open((ScanProgress::default(), format), out))
    }

    fn large_form(&self) -> Option<&dyn LargeForm> {
        if let Form::Table(table) = &self.0 { Some(&**table) } else { None }
    }

    fn recreate(&self, commands: &mut Recreation) {
        commands.batches("HSET", self.iter(), |command, field| {
            command.words([field.name, field.value])
        });
        // Backwards, since in a small hash a field goes before others with the same deadline.
        let expiring = self.iter().filter_map(|field| Some((field.name, field.deadline?)));
        for (name, deadline) in Vec::from_iter(expiring).into_iter().rev() {
            commands.command("HPEXPIREAT", |command| {
                command.number(deadline).words(["FIELDS", "1"]).word(name)
            });
        }
    }
}

impl Hash {
    pub fn decode(decoder: &mut Decoder<impl BufRead>, layout: u8) -> Result<Self> {
        let is_valkey = decoder.version == Version::VALKEY_9_0;
        match layout {
            layout::HASH => hash(decoder, Deadlines::None),
            layout::HASH_ZIPMAP => packed_hash(decoder, Pack::Zipmap),
            layout::HASH_ZIPLIST => packed_hash(decoder, Pack::Ziplist),
            layout::HASH_LISTPACK => packed_hash(decoder, Pack::Listpack),
            layout::VALKEY_EXPIRING_HASH if is_valkey => hash(decoder, Deadlines::After),
            layout::PRERELEASE_EXPIRING_HASH => hash(decoder, Deadlines::Before { base: 1 }),
            layout::EXPIRING_HASH => {
                let base = decoder.input.millis()?;
                hash(decoder, Deadlines::Before { base })
            }
            layout::PRERELEASE_EXPIRING_HASH_LISTPACK if !is_valkey => {
                packed_expiring_hash(decoder)
            }
            layout::EXPIRING_HASH_LISTPACK => {
                let _earliest = decoder.input.millis()?;
                packed_expiring_hash(decoder)
            }
            _ => Err(Problem::unknown_layout(layout)),
        }
    }
}

/// Where the fields of a hash have their deadlines.
#[derive(Clone, Copy)]
enum Deadlines {
    None,
    /// Before the name, counted so that 1 is `base`. Zero is none.
    Before {
        base: UnixMillis,
    },
    /// After the value. -1 is none.
    After,
}

fn hash(decoder: &mut Decoder<impl BufRead>, deadlines: Deadlines) -> Result<Hash> {
    let (mut hash, limits) = (Hash::default(), decoder.config.hash_packing);
    decoder.in_batches(
        |input, bytes| take_field(input, bytes, deadlines),
        |bytes, fields| {
            let fields = fields.map(|(name, value, deadline)| Field {
                name: bytes[name].into(),
                value: bytes[value].into(),
                deadline,
            });
            hash.add_all(fields.collect(), limits)
        },
    )?;
    Ok(hash)
}

fn packed_hash(decoder: &mut Decoder<impl BufRead>, pack: Pack) -> Result<Hash> {
    let (mut hash, limits, texts) =
        (Hash::default(), decoder.config.hash_packing, decoder.texts(pack)?);
    let fields = groups_of(&texts)?.map(|[name, value]| Field {
        name: name[..].into(),
        value: value[..].into(),
        deadline: None,
    });
    require(hash.add_all(fields.collect(), limits), REPEATED)?;
    Ok(hash)
}

/// Each name and value is followed by a deadline, or by zero.
fn packed_expiring_hash(decoder: &mut Decoder<impl BufRead>) -> Result<Hash> {
    let (mut hash, limits) = (Hash::default(), decoder.config.hash_packing);
    let texts = decoder.texts(Pack::Listpack)?;
    let fields = groups_of(&texts)?.map(|[name, value, time]| {
        let deadline = match Item::Bytes(time).integer() {
            Some(0) => None,
            time => Some(field_deadline(time)?),
        };
        Ok(Field { name: name[..].into(), value: value[..].into(), deadline })
    });
    require(hash.add_all(fields.collect::<Result<_>>()?, limits), REPEATED)?;
    hash.allow_deadlines();
    Ok(hash)
}

fn take_field(
    input: &mut Input<impl BufRead>,
    bytes: &mut Vec<u8>,
    deadlines: Deadlines,
) -> Result<(Range<usize>, Range<usize>, Option<UnixMillis>)> {
    let mut deadline = None;
    if let Deadlines::Before { base } = deadlines
        && let Some(offset) = input.length()?.checked_sub(1)
    {
        deadline = Some(field_deadline(base.checked_add_unsigned(offset))?);
    }
    let (name, value) = (take_string(input, bytes)?, take_string(input, bytes)?);
    if let Deadlines::After = deadlines {
        deadline = match input.millis()? {
            -1 => None,
            // Valkey allows later deadlines than Redis, whose last is in the year 4199.
            time => Some(field_deadline(Some(time.min(LATEST_DEADLINE)))?),
        };
    }
    Ok((name, value, deadline))
}

fn field_deadline(time: Option<UnixMillis>) -> Result<UnixMillis> {
    let deadline = time.filter(|time| (0..=LATEST_DEADLINE).contains(time));
    deadline.ok_or(Problem::Damaged("a field's deadline is out of range"))
}
