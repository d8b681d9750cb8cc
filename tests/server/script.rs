//! Plays a conversation, one line a step, against a new server whose clock stands still.
//!
//! ```text
//! SET k v EX 10     -> OK                  a command, and its reply in the notation of `Value`
//! SMEMBERS s        -> unordered [...]     the reply is sorted first
//! INCR k            -> -ERR value is...    three dots stand for any ending
//! 2: BLPOP q 0      -> blocks              on a second connection
//! 2:                -> ["q", "x"]          what comes next on that connection
//! 2:                -> closed
//! CLIENT REPLY OFF  -> nothing             the next reply will show it if one came
//! after 1500ms                             moves the clock, and lets expiry catch up
//! # A comment.
//! ```

use std::collections::HashMap;

use ruddle::internals::Server;

use crate::support::wire::Client;
use crate::support::{self, eventually};

/// What the clock shows at first: 1800000000 seconds.
pub const START_MILLIS: i64 = 1_800_000_000_000;

#[track_caller]
pub fn converse(script: &str) {
    converse_with("", script);
}

/// `settings` are lines of redis.conf.
#[track_caller]
pub fn converse_with(settings: &str, script: &str) {
    let mut conversation = Conversation::new(settings);
    conversation.play(script);
}

pub struct Conversation {
    pub server: Server,
    clients: HashMap<char, Client>,
}

impl Conversation {
    pub fn new(settings: &str) -> Self {
        let server = support::start(settings);
        server.instance().keyspace.clock.freeze_at(START_MILLIS);
        Self { server, clients: HashMap::new() }
    }

    pub fn client(&mut self, name: char) -> &mut Client {
        self.clients.entry(name).or_insert_with(|| Client::of(&self.server))
    }

    #[track_caller]
    pub fn play(&mut self, script: &str) {
        for line in
            script.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'))
        {
            match line.strip_prefix("after ").and_then(|rest| rest.strip_suffix("ms")) {
                Some(millis) => self.advance(millis.parse().unwrap()),
                None => self.exchange(line),
            }
        }
    }

    pub fn advance(&self, millis: i64) {
        let keyspace = &self.server.instance().keyspace;
        let now = keyspace.clock.now() + millis;
        keyspace.clock.freeze_at(now);
        eventually("expiry has caught up", || keyspace.next_expiry() > now);
    }

    #[track_caller]
    fn exchange(&mut self, line: &str) {
        let (request, expected) =
            line.split_once("-> ").unwrap_or_else(|| panic!("no arrow in: {line}"));
        let (name, request) = match request.as_bytes() {
            [name, b':', ..] => (char::from(*name), request[2..].trim()),
            _ => ('1', request.trim()),
        };
        let waiter_count = |server: &Server| server.instance().keyspace.waiters().len();
        let waiters_before = waiter_count(&self.server);
        let client = self.client(name);
        if !request.is_empty() {
            client.send(request);
        }
        let (actual, expected) = match expected.strip_prefix("unordered ") {
            Some(expected) => (client.receive().sorted().to_string(), expected),
            None if expected == "nothing" => return,
            None if expected == "blocks" => {
                return eventually(line, || waiter_count(&self.server) > waiters_before);
            }
            None if expected == "closed" => (client.read_to_close().escape_ascii().to_string(), ""),
            None => (client.receive().to_string(), expected),
        };
        let matches = expected
            .strip_suffix("...")
            .map_or(actual.trim_end() == expected, |start| actual.starts_with(start));
        assert!(matches, "\n  {line}\n  but got {actual}\n");
    }
}
