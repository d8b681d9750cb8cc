//! MIGRATE.
//!
//! It is atomic, so it keeps its keys' shards locked until the target has answered or the time-out
//! has passed. Commands on other shards go on meanwhile.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use indexmap::IndexSet;
use redis_protocol::resp2::decode::decode;
use redis_protocol::resp2::types::OwnedFrame;

use crate::commands::prelude::*;
use crate::commands::table::{Extent, Start};
use crate::number::parse_integer;
use crate::persist::rdb::payload;
use crate::resp::Request;

const KEY_INDEX: usize = 3;
const FIRST_OPTION_INDEX: usize = 6;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(1);
/// The time-out holds for each reply, and for sending each piece of this size.
const PIECE_BYTES: usize = 64 << 10;
/// The target answers with one line for each command, and this is far too long for one.
const LONGEST_REPLY: usize = 64 << 10;

const CANNOT_CONNECT: Error = Error::new("IOERR error or timeout connecting to the client");
const CANNOT_WRITE: Error = Error::new("IOERR error or timeout writing to target instance");
const CANNOT_READ: Error = Error::new("IOERR error or timeout reading to target instance");

pub fn commands() -> Vec<Command> {
    let (moves, single) = (RW | ACCESS | DELETE, Start::Replaceable(KEY_INDEX, first_listed_key));
    vec![
        Command::new("migrate", -6, WRITE | ACL_DANGEROUS, migrate)
            .key_at(single, moves)
            .keys_after("KEYS", -2, first_listed_key, Extent::AllBut(0), moves | INCOMPLETE)
            .tips("nondeterministic_output")
            .docs(
                "2.6.0",
                "host port:int key destination-db:int timeout:int [COPY] [REPLACE] \
                 [AUTH password|(AUTH2 username password)] [KEYS key...]",
                "Moves keys to another server.",
            ),
    ]
}

/// The index of each option's keyword, and how many operands follow it, up to KEYS.
fn options_in(request: Request) -> impl Iterator<Item = (usize, usize)> {
    let mut next = FIRST_OPTION_INDEX;
    std::iter::from_fn(move || {
        let (index, word) = (next, request.get(next)?);
        let is = |keyword: &str| word.eq_ignore_ascii_case(keyword.as_bytes());
        let operands = if is("AUTH2") { 2 } else { usize::from(is("AUTH")) };
        next = if is("KEYS") { request.len() } else { index + 1 + operands };
        Some((index, operands))
    })
}

fn first_listed_key(request: Request) -> Option<usize> {
    let (last, _) = options_in(request).last()?;
    request.get(last)?.eq_ignore_ascii_case(b"KEYS").then_some(last + 1)
}

/// Whether the argument at `index` is a user's name or a password.
pub fn is_credential(request: Request, index: usize) -> bool {
    options_in(request).any(|(keyword, operands)| keyword < index && index <= keyword + operands)
}

struct Migration<'a> {
    host: &'a [u8],
    port: &'a [u8],
    keys: IndexSet<&'a [u8]>,
    database: i64,
    timeout: Duration,
    copies: bool,
    replaces: bool,
    /// What follows AUTH: a password, with or without a name before it.
    credentials: Option<Args<'a>>,
}

impl<'a> Migration<'a> {
    fn parse(args: &mut Args<'a>) -> Result<Self> {
        let (host, port, key) = (args.bytes()?, args.bytes()?, args.key()?);
        let mut numbers = args.split_off(2).ok_or(Error::SYNTAX)?;
        let (mut copies, mut replaces, mut credentials) = (false, false, None);
        let mut keys = IndexSet::from([key]);
        while let Some(option) = args.option() {
            match &*option {
                b"COPY" => copies = true,
                b"REPLACE" => replaces = true,
                b"AUTH" => credentials = Some(args.split_off(1).ok_or(Error::SYNTAX)?),
                b"AUTH2" => credentials = Some(args.split_off(2).ok_or(Error::SYNTAX)?),
                b"KEYS" if key.is_empty() => keys = args.rest().collect(),
                b"KEYS" => {
                    return Err(Error::new(
                        "ERR When using MIGRATE KEYS option, the key argument must be set to the empty string",
                    ));
                }
                _ => return Err(Error::SYNTAX),
            }
        }
        let database = numbers.integer()?;
        let timeout = match numbers.integer()? {
            millis @ 1.. => Duration::from_millis(millis.min(i32::MAX.into()) as u64),
            _ => DEFAULT_TIMEOUT,
        };
        Ok(Self { host, port, keys, database, timeout, copies, replaces, credentials })
    }

    /// Sends a RESTORE for each key, and notes in `moved` the keys that the target has taken.
    fn run(&self, restores: &[u8], moved: &mut Vec<&'a [u8]>) -> Result {
        let mut target = Target::connect(self.host, self.port, self.timeout)?;
        // These are answered first, or a refused SELECT would leave the keys in another database.
        let mut greeting = Reply::default();
        if let Some(credentials) = self.credentials.clone() {
            greeting.bulks(Vec::from_iter([&b"AUTH"[..]].into_iter().chain(credentials)));
        }
        greeting.bulks(["SELECT", itoa::Buffer::new().format(self.database)]);
        target.send(greeting.bytes())?;
        (0..=usize::from(self.credentials.is_some())).try_for_each(|_| target.receive()?)?;

        target.send(restores)?;
        let mut outcome = Ok(());
        for key in &self.keys {
            let answer = target.receive()?;
            moved.extend(answer.is_ok().then_some(key));
            outcome = outcome.and(answer);
        }
        outcome
    }
}

fn migrate(call: &mut Call) -> Result {
    let mut migration = Migration::parse(&mut call.args)?;
    migration.keys.retain(|key| call.db.read_entry(key).is_some());
    if migration.keys.is_empty() {
        call.reply.simple("NOKEY");
        return Ok(());
    }
    let mut restores = Reply::default();
    for entry in migration.keys.iter().filter_map(|key| call.db.peek(key)) {
        let millis = entry.deadline().map_or(0, |deadline| (deadline - call.db.now()).max(1));
        let (millis, payload) = (millis.to_string(), payload::of_value(entry, call.db.config()));
        let words = [b"RESTORE", entry.key(), millis.as_bytes(), &payload, b"REPLACE"];
        restores.bulks(&words[..words.len() - usize::from(!migration.replaces)]);
    }

    let mut moved = Vec::new();
    let outcome = tokio::task::block_in_place(|| migration.run(restores.bytes(), &mut moved));
    if !migration.copies && !moved.is_empty() {
        moved.iter().for_each(|key| _ = call.db.write(key, |slot| slot.delete()));
        call.db.journal(|effect| effect.word("DEL").words(&moved));
    }
    outcome.map(|()| call.reply.ok())
}

/// A connection on which nothing waits for longer than the time-out.
struct Target {
    socket: TcpStream,
    timeout: Duration,
    unread: Vec<u8>,
}

impl Target {
    fn connect(host: &[u8], port: &[u8], timeout: Duration) -> Result<Self> {
        let deadline = Instant::now() + timeout;
        let addresses = resolve(host, port, timeout).ok_or(CANNOT_CONNECT)?;
        let connect = |address| TcpStream::connect_timeout(address, time_until(deadline)?);
        // Redis learns of a refusal only when it writes.
        let socket =
            addresses.iter().find_map(|address| connect(address).ok()).ok_or(CANNOT_WRITE)?;
        socket.set_nodelay(true).or(Err(CANNOT_WRITE))?;
        Ok(Self { socket, timeout, unread: Vec::new() })
    }

    fn send(&mut self, requests: &[u8]) -> Result {
        requests.chunks(PIECE_BYTES).try_for_each(|piece| self.write(piece)).or(Err(CANNOT_WRITE))
    }

    /// The outer error is the connection's, and the inner one the target's.
    fn receive(&mut self) -> Result<Result> {
        match self.read().or(Err(CANNOT_READ))? {
            OwnedFrame::SimpleString(_) => Ok(Ok(())),
            OwnedFrame::Error(text) => Ok(Err(Error::quoting(
                "ERR Target instance replied with error: ",
                text.as_bytes(),
                "",
            ))),
            _ => Err(CANNOT_READ),
        }
    }

    fn write(&mut self, mut piece: &[u8]) -> io::Result<()> {
        let deadline = Instant::now() + self.timeout;
        while !piece.is_empty() {
            self.socket.set_write_timeout(Some(time_until(deadline)?))?;
            piece = &piece[unless_interrupted(self.socket.write(piece))?.unwrap_or(0)..];
        }
        Ok(())
    }

    fn read(&mut self) -> io::Result<OwnedFrame> {
        let (deadline, mut buffer) = (Instant::now() + self.timeout, [0; 4096]);
        // Only a line is let through to the decoder, which would follow nested arrays without end.
        while matches!(self.unread[..], [] | [b'+' | b'-', ..]) && self.unread.len() < LONGEST_REPLY
        {
            if let Some((frame, len)) = decode(&self.unread).map_err(|_| ErrorKind::InvalidData)? {
                self.unread.drain(..len);
                return Ok(frame);
            }
            self.socket.set_read_timeout(Some(time_until(deadline)?))?;
            match unless_interrupted(self.socket.read(&mut buffer))? {
                Some(0) => break,
                count => self.unread.extend(&buffer[..count.unwrap_or(0)]),
            }
        }
        Err(ErrorKind::InvalidData.into())
    }
}

fn resolve(host: &[u8], port: &[u8], timeout: Duration) -> Option<Vec<SocketAddr>> {
    let (host, port) = (str::from_utf8(host).ok()?, u16::try_from(parse_integer(port)?).ok()?);
    if let Ok(address) = host.parse() {
        return Some(vec![SocketAddr::new(address, port)]);
    }
    // The system's resolver takes no time-out, so another thread waits for it.
    let (name, (sender, receiver)) = ((host.to_owned(), port), mpsc::channel());
    std::thread::Builder::new().spawn(move || sender.send(name.to_socket_addrs())).ok()?;
    Some(receiver.recv_timeout(timeout).ok()?.ok()?.collect())
}

fn time_until(deadline: Instant) -> io::Result<Duration> {
    deadline.checked_duration_since(Instant::now()).ok_or(ErrorKind::TimedOut.into())
}

fn unless_interrupted(result: io::Result<usize>) -> io::Result<Option<usize>> {
    match result {
        Err(error) if error.kind() == ErrorKind::Interrupted => Ok(None),
        result => result.map(Some),
    }
}
