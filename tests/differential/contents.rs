//! All that a server holds, as the replies to commands that read it.

use crate::generator::Request;
use crate::support::wire::{Client, Value};

pub fn contents(client: &mut Client, with_encodings: bool) -> Vec<(Request, Value)> {
    client.ask("RESET");
    let mut replies = Vec::new();
    let mut ask = |words: &[&str]| {
        let reply = client.call(words);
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
