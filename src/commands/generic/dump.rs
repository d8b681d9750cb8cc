//! DUMP and RESTORE.

use super::moving::{announce_arrival, put_as_new};
use crate::commands::lifetime::invalid_expire_time;
use crate::commands::prelude::*;
use crate::config::Deletion;
use crate::keyspace::{Entry, PastUse, Usage};
use crate::persist::rdb::payload::{self, Payload};

pub const BAD_PAYLOAD: Error = Error::new("ERR DUMP payload version or checksum are wrong");

pub fn commands() -> Vec<Command> {
    let syntax = "key ttl:int serialized-value [REPLACE] [ABSTTL] [IDLETIME seconds:int] [FREQ frequency:int]";
    let restores = WRITE | DENYOOM | ACL_DANGEROUS;
    vec![
        Command::new("dump", 2, READONLY, dump)
            .key(1, RO | ACCESS)
            .tips("nondeterministic_output")
            .docs("2.6.0", "key", "Returns a key's value in the form that RESTORE takes."),
        Command::new("restore", -4, restores, restore).key(1, OW | UPDATE).docs(
            "2.6.0",
            syntax,
            "Makes a key of a value from DUMP.",
        ),
        Command::new("restore-asking", -4, restores | ASKING, restore).key(1, OW | UPDATE).docs(
            "3.0.0",
            syntax,
            "RESTORE, as the nodes of a cluster send it.",
        ),
    ]
}

fn dump(call: &mut Call) -> Result {
    let key = call.args.key()?;
    call.db.read_entry(key);
    call.reply
        .bulk_or_null(call.db.peek(key).map(|entry| payload::of_value(entry, call.db.config())));
    Ok(())
}

#[derive(Default)]
struct Options {
    replaces: bool,
    is_absolute: bool,
    past_use: PastUse,
}

impl Options {
    fn parse(args: &mut Args) -> Result<Self> {
        let mut options = Self::default();
        while let Some(option) = args.option() {
            let PastUse { idle_seconds, frequency } = &mut options.past_use;
            match &*option {
                b"REPLACE" => options.replaces = true,
                b"ABSTTL" => options.is_absolute = true,
                b"IDLETIME" if frequency.is_none() => {
                    let invalid = Error::new("ERR Invalid IDLETIME value, must be >= 0");
                    *idle_seconds = Some(args.integer()?.try_into().or(Err(invalid))?);
                }
                b"FREQ" if idle_seconds.is_none() => {
                    let invalid = Error::new("ERR Invalid FREQ value, must be >= 0 and <= 255");
                    *frequency = Some(args.integer()?.try_into().or(Err(invalid))?);
                }
                _ => return Err(Error::SYNTAX),
            }
        }
        Ok(options)
    }
}

fn restore(call: &mut Call) -> Result {
    let (key, mut lifetime) = (call.args.key()?, call.args.split_off(1).ok_or(Error::SYNTAX)?);
    let (bytes, options) = (call.args.bytes()?, Options::parse(&mut call.args)?);
    if !options.replaces && call.db.find(key).is_some() {
        return Err(Error::new("BUSYKEY Target key name already exists."));
    }
    let (now, config) = (call.db.now(), call.db.config());
    let deadline = match lifetime.integer()? {
        ..0 => return Err(Error::new("ERR Invalid TTL value, must be >= 0")),
        0 => None,
        deadline if options.is_absolute => Some(deadline),
        millis => Some(now.checked_add(millis).ok_or_else(|| invalid_expire_time(call.command))?),
    };
    let payload = Payload::verify(bytes).ok_or(BAD_PAYLOAD)?;
    let entry = payload.entry(key, deadline, config, now).map_err(|problem| {
        tracing::debug!("RESTORE refused a payload: {problem}");
        Error::new("ERR Bad data format")
    })?;
    let entry = entry.with_usage(Usage::restored(options.past_use, now, &config.eviction));

    call.reply.ok();
    if deadline.is_some_and(|deadline| deadline <= call.db.expiry_time()) {
        call.db.write(key, |slot| slot.expire_early_as(Deletion::SideEffect));
    } else if !call.instance.keyspace.journal.destinations().is_empty() && !payload.is_portable() {
        let portable = payload::of_value(&entry, config);
        store(call, key, entry, &portable);
    } else {
        store(call, key, entry, bytes);
    }
    Ok(())
}

fn store(call: &mut Call, key: &[u8], entry: Entry, payload: &[u8]) {
    let deadline = entry.deadline().unwrap_or(0);
    let overwritten = call.db.write_without_use(key, |slot| {
        let kinds = put_as_new(slot, entry);
        slot.journal(|effect| {
            effect
                .word("RESTORE")
                .word(key)
                .number(deadline)
                .word(payload)
                .words(["REPLACE", "ABSTTL"])
        });
        kinds
    });
    announce_arrival(call.db, key, Event::generic("restore"), overwritten);
}
