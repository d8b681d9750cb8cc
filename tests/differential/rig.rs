//! The two servers, side by side.
//!
//! Ruddle runs as a debug build here. So each request also checks that whatever writes was locked as
//! a writer, that every change was reported, and that no request which failed is journaled.

use ruddle::internals::Server;

use crate::contents::{Detail, contents, first_difference, swap_payloads};
use crate::generator::{Request, Step, as_line};
use crate::reloads::{RedisJournal, Reloader};
use crate::support::process::Process;
use crate::support::wire::{Client, Value};
use crate::{start_redis, support};

const USUAL_ENCODINGS: &str = "CONFIG SET hash-max-listpack-entries 512 hash-max-listpack-value 64 set-max-intset-entries 512 set-max-listpack-entries 128 \
    set-max-listpack-value 64 zset-max-listpack-entries 128 zset-max-listpack-value 64 list-max-listpack-size -2 hll-sparse-max-bytes 3000 \
    stream-node-max-entries 100";

/// How far apart the two servers' clocks may have been when they ran the same command.
const SKEW_MILLIS: u64 = 20_000;

pub struct Rig {
    pub ruddle: Client,
    pub redis: Client,
    /// Whether to compare the hits and misses of each request too, which is slow.
    pub compares_hits: bool,
    reloader: Reloader,
    redis_journal: RedisJournal,
    server: Server,
    _peer: Process,
}

impl Rig {
    pub fn new() -> Self {
        let (server, peer) = (support::start(""), start_redis());
        server.instance().keyspace.journal.start();
        let (ruddle, redis) = (Client::of(&server), peer.client());
        let (reloader, redis_journal) = (Reloader::new(), RedisJournal::new());
        Self { ruddle, redis, compares_hits: false, reloader, redis_journal, server, _peer: peer }
    }

    /// Runs the steps on empty servers, and describes the first difference.
    pub fn difference(&mut self, steps: &[Step]) -> Option<String> {
        for line in ["RESET", "FLUSHALL", USUAL_ENCODINGS] {
            assert_eq!(self.ruddle.ask(line), self.redis.ask(line));
            self.reloader.client.ask(line);
            self.redis_journal.clients.iter_mut().for_each(|client| drop(client.ask(line)));
        }
        let replies = steps.iter().find_map(|step| self.difference_in_replies(step));
        let journal = self.server.instance().keyspace.journal.take().bytes;
        replies
            .or_else(|| self.difference_in_contents("the contents", Detail::Encodings))
            .or_else(|| self.difference_after_swapping_payloads())
            .or_else(|| self.replay(&journal))
            .or_else(|| self.reloader.difference(steps))
            .or_else(|| self.redis_journal.difference(steps))
    }

    fn difference_in_replies(&mut self, step: &Step) -> Option<String> {
        let compares_hits = self.compares_hits && step.len() == 1 && !looks_twice(&step[0]);
        step.iter().find_map(|request| {
            let call = |client: &mut Client| {
                let before = compares_hits.then(|| hits_and_misses(client));
                let reply = client.call(request);
                // One that fails may have looked at more or fewer of its keys.
                let after = before.filter(|_| !reply.is_error()).map(|_| hits_and_misses(client));
                (reply, before.zip(after).map(|(old, new)| [new[0] - old[0], new[1] - old[1]]))
            };
            let ((ours, our_hits), (theirs, their_hits)) =
                (call(&mut self.ruddle), call(&mut self.redis));
            let is_same = match (&*request[0], &ours, &theirs) {
                ("EXEC", Value::Items(_, ours), Value::Items(_, theirs))
                    if ours.len() == theirs.len() =>
                {
                    step[1..]
                        .iter()
                        .zip(ours.iter().zip(theirs))
                        .all(|(request, (ours, theirs))| agree(request, ours, theirs))
                }
                _ => agree(request, &ours, &theirs),
            };
            let request = as_line(request);
            if !is_same {
                return Some(format!("{request}\n  Ruddle: {ours}\n  Redis:  {theirs}"));
            }
            (our_hits != their_hits).then(|| {
                format!("{request}\n  Hits and misses: {our_hits:?}, but in Redis {their_hits:?}")
            })
        })
    }

    fn difference_in_contents(&mut self, subject: &str, detail: Detail) -> Option<String> {
        let (ours, theirs) =
            (contents(&mut self.ruddle, detail), contents(&mut self.redis, detail));
        let (ours, theirs) = first_difference(&ours, &theirs)?;
        Some(format!("{subject}\n  Ruddle: {ours:?}\n  Redis:  {theirs:?}"))
    }

    /// Each server takes the other's values, and then they must still agree.
    fn difference_after_swapping_payloads(&mut self) -> Option<String> {
        swap_payloads(&mut self.ruddle, &mut self.redis).err().or_else(|| {
            self.difference_in_contents(
                "the contents, after DUMP and RESTORE both ways",
                Detail::Stored,
            )
        })
    }

    /// The journal begins with the FLUSHALL that began the sequence.
    fn replay(&mut self, mut journal: &[u8]) -> Option<String> {
        self.redis.ask("RESET");
        while !journal.is_empty() {
            let effect = Value::read(&mut journal).unwrap();
            let reply = self.redis.call(&Vec::from_iter(effect.items().iter().map(Value::bytes)));
            if reply.is_error() || reply.items().iter().any(Value::is_error) {
                return Some(format!("replaying {effect} from the journal: {reply}"));
            }
        }
        self.difference_in_contents(
            "the contents, after Redis has replayed the journal",
            Detail::Journaled,
        )
    }
}

fn hits_and_misses(client: &mut Client) -> [i64; 2] {
    let info = client.ask("INFO stats").text();
    ["keyspace_hits:", "keyspace_misses:"]
        .map(|field| info.lines().find_map(|line| line.strip_prefix(field)?.parse().ok()).unwrap())
}

/// For these Redis may look a key up a second time, and count that too.
fn looks_twice(request: &Request) -> bool {
    let compares_value = |word: &String| word.to_uppercase().starts_with("IF");
    match &*request[0].to_uppercase() {
        "SET" => request.iter().any(compares_value),
        name => ["SPOP", "XREADGROUP"].contains(&name),
    }
}

/// Whether two replies are the same, as far as the command's reply is determined.
pub fn agree(request: &Request, ours: &Value, theirs: &Value) -> bool {
    match &*request[0].to_uppercase() {
        _ if ours.is_error() || theirs.is_error() || ours.bytes() == b"QUEUED" => ours == theirs,
        "HELLO" => true,
        "KEYS" | "SMEMBERS" | "SINTER" | "SUNION" | "SDIFF" | "SPOP" | "HKEYS" | "HVALS" => {
            ours.sorted() == theirs.sorted()
        }
        "HGETALL" => ours.sorted_in_groups(2) == theirs.sorted_in_groups(2),
        "SRANDMEMBER" | "HRANDFIELD" | "ZRANDMEMBER" => shape(ours) == shape(theirs),
        "SCAN" | "SSCAN" | "HSCAN" | "ZSCAN" => {
            let is_whole = |reply: &Value| reply.items()[0].text() == "0";
            let cursor = &request[if request[0].len() == "SCAN".len() { 1 } else { 2 }];
            cursor != "0"
                || !is_whole(ours)
                || !is_whole(theirs)
                || ours.items()[1].sorted() == theirs.items()[1].sorted()
        }
        "PTTL" | "PEXPIRETIME" | "HPTTL" | "HPEXPIRETIME" => are_close(ours, theirs, SKEW_MILLIS),
        "TTL" | "EXPIRETIME" | "HTTL" | "HEXPIRETIME" => {
            are_close(ours, theirs, SKEW_MILLIS / 1000)
        }
        // The rest is about each server's own layout.
        "ARINFO" => {
            ours.items()[..6] == theirs.items()[..6] && ours.items().len() == theirs.items().len()
        }
        "XINFO" | "XPENDING" | "XREADGROUP" => agree_but_for_skew(ours, theirs),
        _ => ours == theirs,
    }
}

/// For replies about a stream's groups, which have times among their other numbers.
fn agree_but_for_skew(ours: &Value, theirs: &Value) -> bool {
    let (Value::Items(our_kind, ours), Value::Items(their_kind, theirs)) = (ours, theirs) else {
        return ours == theirs;
    };
    let is_about_entry = ours.first().is_some_and(|id| id.bytes().contains(&b'-'));
    let agrees_at = |index: usize| match &*ours[index.saturating_sub(1)].text() {
        // Ruddle has no radix tree.
        "radix-tree-keys" | "radix-tree-nodes" => true,
        name if ["idle", "inactive", "seen-time", "active-time"].contains(&name)
            || (is_about_entry && index + 2 == ours.len()) =>
        {
            are_close(&ours[index], &theirs[index], SKEW_MILLIS)
        }
        _ => agree_but_for_skew(&ours[index], &theirs[index]),
    };
    our_kind == their_kind && ours.len() == theirs.len() && (0..ours.len()).all(agrees_at)
}

/// The types in a reply, without its strings and doubles.
fn shape(reply: &Value) -> Value {
    match reply {
        Value::Items(kind, items) => Value::Items(*kind, items.iter().map(shape).collect()),
        Value::Text(kind, _) | Value::Line(kind @ b',', _) => Value::Text(*kind, Vec::new()),
        other => other.clone(),
    }
}

fn are_close(ours: &Value, theirs: &Value, tolerance: u64) -> bool {
    match (ours, theirs) {
        (&Value::Integer(ours @ 0..), &Value::Integer(theirs @ 0..)) => {
            ours.abs_diff(theirs) <= tolerance
        }
        (Value::Items(_, ours), Value::Items(_, theirs)) if ours.len() == theirs.len() => {
            ours.iter().zip(theirs).all(|(ours, theirs)| are_close(ours, theirs, tolerance))
        }
        _ => ours == theirs,
    }
}
