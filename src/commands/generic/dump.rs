//! DUMP and RESTORE.

use super::moving::{announce_arrival, put_as_new};
use crate::commands::common::lifetime::invalid_expire_time;
use crate::config::Deletion;
use crate::engine::prelude::*;
use crate::keyspace::{Entry, PastUse, Source, Usage};
use crate::persistence::records::payload::{self, Payload};

pub const BAD_PAYLOAD: Error = Error::new("ERR DUMP payload version or checksum are wrong");

pub fn commands() -> Vec<Command> {
    let syntax = "key ttl:int serialized-value [REPLACE] [ABSTTL] [IDLETIME seconds:int] [FREQ \
                  frequency:int]";
    let restores = WRITE | DENYOOM | ACL_DANGEROUS;
    vec![
        Command::new("dump", 2, READONLY, dump)
            .key(1, RO | ACCESS)
            .tips("nondeterministic_output")
            .since("2.6.0")
            .syntax("key")
            .summary("Returns a key's value in the form that RESTORE takes."),
        Command::new("restore", -4, restores, restore)
            .key(1, OW | UPDATE)
            .since("2.6.0")
            .syntax(syntax)
            .summary("Makes a key of a value from DUMP."),
        Command::new("restore-asking", -4, restores | ASKING, restore)
            .key(1, OW | UPDATE)
            .since("3.0.0")
            .syntax(syntax)
            .summary("RESTORE, as the nodes of a cluster send it."),
    ]
}

fn dump(call: &mut Call) -> Result {
    let key = call.args.key()?;
    call.txn.read_entry(key);
    call.reply
        .bulk_or_null(call.txn.peek(key).map(|entry| payload::of_value(entry, call.txn.config())));
    Ok(())
}

#[derive(Default)]
struct RestoreOptions {
    replaces: bool,
    is_absolute: bool,
    past_use: PastUse,
}

impl RestoreOptions {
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
    let (bytes, options) = (call.args.bytes()?, RestoreOptions::parse(&mut call.args)?);
    if !options.replaces && call.txn.look_up(key, Access::Check).is_some() {
        return Err(Error::new("BUSYKEY Target key name already exists."));
    }
    let (now, config) = (call.txn.now(), call.txn.config());
    let deadline = match lifetime.integer()? {
        ..0 => return Err(Error::new("ERR Invalid TTL value, must be >= 0")),
        0 => None,
        deadline if options.is_absolute => Some(deadline),
        millis => Some(now.checked_add(millis).ok_or_else(|| invalid_expire_time(call.command))?),
    };
    let mut payload = Payload::verify(bytes).ok_or(BAD_PAYLOAD)?;
    payload.is_trusted = call.txn.source() != Source::Clients;
    let entry = payload.entry(key, deadline, config, &call.instance.module_types, now).map_err(
        |problem| {
            tracing::debug!("RESTORE refused a payload: {problem}");
            Error::new("ERR Bad data format")
        },
    )?;
    let entry = entry.with_usage(Usage::restored(options.past_use, now, &config.eviction));

    call.reply.ok();
    if deadline.is_some_and(|deadline| deadline <= call.txn.expiry_time()) {
        call.txn.write(key, |handle| handle.expire_early_as(Deletion::SideEffect));
    } else if !call.instance.keyspace.journal.destinations().is_empty() && !payload.is_portable() {
        let portable = payload::of_value_in_place(&entry, config);
        store(call, key, entry, &portable);
    } else {
        store(call, key, entry, bytes);
    }
    Ok(())
}

fn store(call: &mut Call, key: &[u8], entry: Entry, payload: &[u8]) {
    let deadline = entry.deadline().unwrap_or(0);
    let overwritten = call.txn.write_without_use(key, |handle| {
        let kinds = put_as_new(handle, entry);
        handle.journal(|effect| {
            effect
                .word("RESTORE")
                .word(key)
                .number(deadline)
                .word(payload)
                .words(["REPLACE", "ABSTTL"])
        });
        kinds
    });
    announce_arrival(call.txn, key, Event::generic("restore"), overwritten);
}
