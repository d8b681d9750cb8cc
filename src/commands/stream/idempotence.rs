//! Idempotent producers: XADD's IDMP and IDMPAUTO, XIDMPRECORD and XCFGSET.

use std::borrow::Cow;

use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

use super::{existing_stream, ids};
use crate::engine::prelude::*;
use crate::keyspace::{KeyHandle, Source};
use crate::values::Stream;
use crate::values::stream::{Field, Id, Window};

pub fn commands() -> Vec<Command> {
    vec![
        Command::new("xcfgset", -2, WRITE | FAST, xcfgset)
            .key(1, RW | UPDATE)
            .since("8.6.0")
            .syntax("key [IDMP-DURATION idmp-duration:int] [IDMP-MAXSIZE idmp-maxsize:int]")
            .summary("Sets how long a stream remembers idempotent messages, and how many."),
        Command::new("xidmprecord", 5, WRITE | DENYOOM | FAST, xidmprecord)
            .key(1, RW | UPDATE)
            .since("8.6.2")
            .syntax("key pid iid stream-id")
            .summary("Notes which idempotent message an entry came from."),
    ]
}

/// The producer that XADD names, and its name for the message unless that is left to the server.
pub struct Sender<'a> {
    producer: &'a [u8],
    message: Option<&'a [u8]>,
}

impl<'a> Sender<'a> {
    /// Reads IDMP or IDMPAUTO if one comes next, and says whether it did.
    pub fn eat(args: &mut Args<'a>, sender: &mut Option<Self>) -> Result<bool> {
        let is_automatic = args.len() > 1 && args.eat("IDMPAUTO");
        if !(is_automatic || args.len() > 2 && args.eat("IDMP")) {
            return Ok(false);
        }
        if sender.is_some() {
            return Err(Error::new("ERR syntax error, IDMP/IDMPAUTO specified multiple times"));
        }
        let option = if is_automatic { "IDMPAUTO" } else { "IDMP" };
        let mut name = |of: &str| match args.bytes()? {
            b"" => {
                Err(Error::from(format!("ERR syntax error, {option} requires a non-empty {of} ID")))
            }
            name => Ok(name),
        };
        let producer = name("producer")?;
        let message = if is_automatic { None } else { Some(name("idempotent")?) };
        *sender = Some(Self { producer, message });
        Ok(true)
    }

    pub fn message(self, fields: impl Iterator<Item = Field<'a>>) -> Message<'a> {
        let name =
            self.message.map_or_else(|| digest(fields).to_le_bytes().to_vec().into(), Cow::from);
        Message { producer: self.producer, name }
    }
}

/// The same for the same fields in any order.
fn digest<'a>(fields: impl Iterator<Item = Field<'a>>) -> u128 {
    fields.map(|(name, value)| xxh3_128_with_seed(value, xxh3_64(name))).fold(0, u128::wrapping_add)
}

pub struct Message<'a> {
    producer: &'a [u8],
    name: Cow<'a, [u8]>,
}

impl Message<'_> {
    /// The entry that it became, if the stream remembers it.
    pub fn find(&self, stream: &Stream) -> Option<Id> {
        stream.producers()?.find(self.producer, &self.name)
    }

    pub fn record(&self, handle: &mut KeyHandle, id: Id) -> Result {
        let (key, now, stream) = (handle.key(), handle.now(), existing_stream(handle)?);
        let window = stream.window();
        stream.producers_mut().record(self.producer, &self.name, id, window, now);
        handle.changed(Change::Bookkeeping);
        handle.journal(|effect| {
            effect.word("XIDMPRECORD").words([key, self.producer, &self.name]).word(id.text())
        });
        Ok(())
    }
}

fn xidmprecord(call: &mut Call) -> Result {
    let (key, producer, name) = (call.args.key()?, call.args.bytes()?, call.args.bytes()?);
    let (message, id) = (Message { producer, name: name.into() }, ids::parse(call.args.bytes()?)?);
    if producer.is_empty() {
        return Err(Error::new("ERR producer ID must be non-empty"));
    }
    if name.is_empty() {
        return Err(Error::new("ERR idempotent ID must be non-empty"));
    }
    call.reply.ok();
    let is_replay = call.txn.source() != Source::Clients;
    call.txn.write(key, |handle| {
        let stream = existing_stream(handle)?;
        stream.log.get(id).ok_or(Error::new("ERR No such message in stream"))?;
        match message.find(stream) {
            None => message.record(handle, id),
            Some(known) if known == id => Ok(()),
            // The message had left the window, which the journal does not say.
            Some(_) if is_replay => {
                stream.producers_mut().forget_through(producer, name);
                message.record(handle, id)
            }
            Some(_) => Err(Error::new(
                "ERR IID already exists for this producer with a different stream ID",
            )),
        }
    })
}

fn xcfgset(call: &mut Call) -> Result {
    let key = call.args.key()?;
    call.txn.write(key, |handle| {
        let stream = existing_stream(handle)?;
        if stream.set_window(parse_window(&mut call.args, stream.window())?) {
            handle.changed(Change::Bookkeeping);
        }
        call.reply.ok();
        Ok(())
    })
}

fn parse_window(args: &mut Args, old: Window) -> Result<Window> {
    if Args::is_empty(args) {
        return Err(Error::new("ERR At least one parameter must be specified"));
    }
    let (mut seconds, mut messages) = (None, None);
    while let Some(option) = args.option() {
        let (name, setting, most, unit) = match (&*option, args.len()) {
            (b"IDMP-DURATION", 1..) => {
                ("IDMP-DURATION", &mut seconds, Window::WIDEST.seconds, "seconds")
            }
            (b"IDMP-MAXSIZE", 1..) => {
                ("IDMP-MAXSIZE", &mut messages, Window::WIDEST.messages, "entries")
            }
            _ => return Err(Error::SYNTAX),
        };
        if setting.is_some() {
            return Err(format!("ERR {name} specified multiple times").into());
        }
        *setting = u32::try_from(args.integer()?).ok().filter(|value| (1..=most).contains(value));
        if setting.is_none() {
            return Err(format!("ERR {name} must be between 1 and {most} {unit}").into());
        }
    }
    Ok(Window {
        seconds: seconds.unwrap_or(old.seconds),
        messages: messages.unwrap_or(old.messages),
    })
}
