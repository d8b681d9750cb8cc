//! The arguments and the form of reply that XREAD and XREADGROUP share.

use super::count_or_all;
use super::delivery::Recipient;
use crate::clock::UnixMillis;
use crate::commands::common::lifetime::timeout_in_millis;
use crate::engine::prelude::*;
use crate::resp::Request;

/// Finds the first key without mistaking an option's operand for the keyword.
pub fn locate_keys(request: Request) -> Option<usize> {
    let mut args = Args::starting_at(request, 1);
    loop {
        let operands = match &*args.option()? {
            b"STREAMS" => return Some(request.len() - args.len()),
            b"GROUP" => 2,
            b"COUNT" | b"BLOCK" | b"CLAIM" => 1,
            _ => 0,
        };
        args.split_off(operands)?;
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ReadCommand {
    Alone,
    InGroup,
}

pub struct ReadOptions<'a> {
    pub keys: Args<'a>,
    pub ids: Args<'a>,
    /// For each stream.
    pub count: usize,
    pub may_block: bool,
    pub deadline: Option<UnixMillis>,
    pub recipient: Option<Recipient<'a>>,
    pub expects_acknowledgement: bool,
    /// With CLAIM, the milliseconds that a pending entry must have idled.
    pub claims_after: Option<i64>,
}

impl<'a> ReadOptions<'a> {
    pub fn parse(call: &mut Call<'a, '_>, reader: ReadCommand) -> Result<Self> {
        let (now, args) = (call.txn.now(), &mut call.args);
        let mut options = Self {
            keys: args.clone(),
            ids: args.clone(),
            count: usize::MAX,
            may_block: false,
            deadline: None,
            recipient: None,
            expects_acknowledgement: true,
            claims_after: None,
        };
        loop {
            match (&*args.keyword()?, args.len()) {
                (b"STREAMS", 1..) => break,
                (b"COUNT", 1..) => options.count = count_or_all(args.integer()?),
                (b"BLOCK", 1..) => {
                    (options.may_block, options.deadline) = (true, timeout_in_millis(args, now)?)
                }
                (b"GROUP", 2..) => {
                    reader.allow("GROUP")?;
                    options.recipient =
                        Some(Recipient { group: args.bytes()?, consumer: args.bytes()? });
                }
                (b"NOACK", _) => {
                    reader.allow("NOACK")?;
                    options.expects_acknowledgement = false;
                }
                (b"CLAIM", 1..) => {
                    reader.allow("CLAIM")?;
                    options.claims_after = Some(parse_idle_time(args)?);
                }
                _ => return Err(Error::SYNTAX),
            }
        }
        let keys = args.split_off(args.len() / 2).filter(|keys| keys.len() == args.len());
        Ok(Self { keys: keys.ok_or_else(|| reader.unbalanced())?, ids: args.rest(), ..options })
    }

    /// Each key, and what was given as its id.
    pub fn streams(&self) -> impl Iterator<Item = (&'a [u8], &'a [u8])> + use<'a> {
        self.keys.clone().zip(self.ids.clone())
    }
}

impl ReadCommand {
    fn allow(self, option: &str) -> Result {
        match self {
            Self::InGroup => Ok(()),
            Self::Alone => Err(format!(
                "ERR The {option} option is only supported by XREADGROUP. You called XREAD instead."
            )
            .into()),
        }
    }

    fn unbalanced(self) -> Error {
        let (name, ids) = match self {
            Self::Alone => ("xread", "ID, '+', or '$'"),
            Self::InGroup => ("xreadgroup", "ID or '>'"),
        };
        format!(
            "ERR Unbalanced '{name}' list of streams: for each stream key an {ids} must be \
             specified."
        )
        .into()
    }
}

fn parse_idle_time(args: &mut Args) -> Result<i64> {
    match args.integer_or(Error::new("ERR min-idle-time is not an integer or out of range"))? {
        ..0 => Err(Error::new("ERR min-idle-time must be a positive integer")),
        millis => Ok(millis),
    }
}

/// The reply: each stream that has something to show, under its key.
pub struct Sections {
    start: usize,
    count: usize,
}

impl Sections {
    pub fn begin(reply: &Reply) -> Self {
        Self { start: reply.len(), count: 0 }
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// `list` writes an array of entries, and says whether it is worth showing.
    pub fn add(&mut self, reply: &mut Reply, key: &[u8], list: impl FnOnce(&mut Reply) -> bool) {
        let start = reply.len();
        if !reply.is_resp3() {
            reply.array(2);
        }
        reply.bulk(key);
        if list(reply) { self.count += 1 } else { reply.truncate(start) }
    }

    /// Says whether there were any. If not, nothing has been written.
    pub fn finish(self, reply: &mut Reply) -> bool {
        if self.count > 0 {
            let header = if reply.is_resp3() { Reply::map } else { Reply::array };
            reply.insert_header(self.start, header, self.count);
        }
        self.count > 0
    }
}
