//! All that a server holds, as the replies to commands that read it.

use crate::generator::Request;
use crate::support::wire::{Client, Value};

pub fn contents(client: &mut Client, with_encodings: bool) -> Vec<(Request, Value)> {
    client.ask("RESET");
    let mut replies = Vec::new();
    let mut ask = |words: &[&str]| {
        let mut reply = client.call(words);
        if words[0] == "XINFO" && !with_encodings {
            forget_unjournaled(&mut reply);
        }
        replies.push((words.iter().map(|word| word.to_string()).collect(), reply.clone()));
        reply
    };
    for database in 0..16 {
        ask(&["SELECT", &database.to_string()]);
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
                other => panic!("a key of the type {other}"),
            };
            if with_encodings && ["set", "zset", "hash"].contains(&&*kind) {
                ask(&["OBJECT", "ENCODING", &key]);
            }
        }
    }
    replies.retain(|(request, reply): &(Request, Value)| {
        request[0] != "SELECT" && *reply != Value::Items(b'*', Vec::new())
    });
    replies
}

/// Blanks what a journal does not carry of a stream, neither Ruddle's nor Redis's.
fn forget_unjournaled(reply: &mut Value) {
    let Value::Items(_, items) = reply else { return };
    for index in 0..items.len() {
        match &*items[index].text() {
            "active-time" | "iids-duplicates" => items[index + 1] = Value::Integer(0),
            _ => forget_unjournaled(&mut items[index]),
        }
    }
}
