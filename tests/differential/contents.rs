//! All that a server holds, as the replies to commands that read it.

use crate::generator::Request;
use crate::rig::agree;
use crate::support::wire::{Client, Value};

pub type Fact = (Request, Value);

/// How much of the contents to look at. Each is more than the one before.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Detail {
    /// What commands can make again from the data alone.
    Recreated,
    /// What they can by repeating its history.
    Journaled,
    /// What an RDB file holds.
    Stored,
    Encodings,
}

pub fn contents(client: &mut Client, detail: Detail) -> Vec<Fact> {
    client.ask("RESET");
    let (databases, mut replies) = (databases_in_use(client), Vec::new());
    let mut ask = |words: &[&str]| {
        let mut reply = client.call(words);
        if words[0] == "XINFO" && detail < Detail::Stored {
            forget_unjournaled(&mut reply, detail);
        }
        replies.push((words.iter().map(|word| word.to_string()).collect(), reply.clone()));
        reply
    };
    for database in databases {
        ask(&["SELECT", &database]);
        for key in ask(&["KEYS", "*"]).sorted().items().iter().map(Value::text) {
            let kind = ask(&["TYPE", &key]).text();
            ask(&["PEXPIRETIME", &key]);
            match &*kind {
                "string" => ask(&["GET", &key]),
                "list" => ask(&["LRANGE", &key, "0", "-1"]),
                "set" => ask(&["SMEMBERS", &key]),
                "zset" => ask(&["ZRANGE", &key, "0", "-1", "WITHSCORES"]),
                "hash" => {
                    for field in ask(&["HKEYS", &key]).sorted().items() {
                        ask(&["HPEXPIRETIME", &key, "FIELDS", "1", &field.text()]);
                    }
                    ask(&["HGETALL", &key])
                }
                "stream" => ask(&["XINFO", "STREAM", &key, "FULL", "COUNT", "0"]),
                "array" => {
                    ask(&["ARNEXT", &key]);
                    ask(&["ARSCAN", &key, "0", "18446744073709551614"])
                }
                "vectorset" => {
                    for element in ask(&["VRANGE", &key, "-", "+"]).items() {
                        ask(&["VEMB", &key, &element.text(), "RAW"]);
                        ask(&["VGETATTR", &key, &element.text()]);
                    }
                    ask(&["VDIM", &key])
                }
                other => panic!("a key of the type {other}"),
            };
            if detail == Detail::Encodings && ["set", "zset", "hash"].contains(&&*kind) {
                ask(&["OBJECT", "ENCODING", &key]);
            }
        }
    }
    replies
}

/// The first facts that differ. One of the two is missing where its list is the shorter.
pub fn first_difference<'a>(
    left: &'a [Fact],
    right: &'a [Fact],
) -> Option<(Option<&'a Fact>, Option<&'a Fact>)> {
    let mut pairs =
        (0..left.len().max(right.len())).map(|index| (left.get(index), right.get(index)));
    pairs.find(|(left, right)| {
        !left
            .zip(*right)
            .is_some_and(|(left, right)| left.0 == right.0 && agree(&left.0, &left.1, &right.1))
    })
}

/// Gives each key of two servers that have the same keys the other's value, by DUMP and RESTORE.
pub fn swap_payloads(ours: &mut Client, theirs: &mut Client) -> Result<(), String> {
    for database in databases_in_use(ours) {
        assert_eq!(ours.call(&["SELECT", &database]), theirs.call(&["SELECT", &database]));
        for key in ours.ask("KEYS *").items().iter().map(Value::bytes) {
            let payloads = [theirs.call(&[b"DUMP", key]), ours.call(&[b"DUMP", key])];
            for (client, payload) in [&mut *ours, theirs].into_iter().zip(payloads) {
                let deadline = client.call(&[b"PEXPIRETIME", key]).integer().max(0).to_string();
                let (deadline, bytes) = (deadline.as_bytes(), payload.bytes());
                let reply = client.call(&[b"RESTORE", key, deadline, bytes, b"REPLACE", b"ABSTTL"]);
                if reply.is_error() {
                    return Err(format!("RESTORE of {payload}: {reply}"));
                }
            }
        }
    }
    Ok(())
}

fn databases_in_use(client: &mut Client) -> Vec<String> {
    let info = client.ask("INFO keyspace").text();
    info.lines()
        .filter_map(|line| Some(line.strip_prefix("db")?.split_once(':')?.0.into()))
        .collect()
}

/// Blanks what commands do not carry of a stream, neither Ruddle's nor Redis's.
fn forget_unjournaled(reply: &mut Value, detail: Detail) {
    let Value::Items(_, items) = reply else { return };
    for index in 0..items.len() {
        match &*items[index].text() {
            "active-time" | "iids-duplicates" => items[index + 1] = Value::Integer(0),
            "iids-added" if detail == Detail::Recreated => items[index + 1] = Value::Integer(0),
            _ => forget_unjournaled(&mut items[index], detail),
        }
    }
}
