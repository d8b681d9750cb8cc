//! Replication between Ruddle servers, and from a primary that the test plays itself.

mod pairs;
mod restarts;
mod scripted;

use ruddle::internals::Server;

use crate::support::wire::Client;
use crate::support::{eventually, start};

/// A server, and a client of it.
pub struct Node {
    pub server: Server,
    pub client: Client,
}

impl Node {
    pub fn new(settings: &str) -> Self {
        let server = start(settings);
        Self { client: Client::of(&server), server }
    }

    fn replica_of(primary: &Self, settings: &str) -> Self {
        let mut replica = Self::new(settings);
        replica.follow(primary);
        replica
    }

    fn port(&self) -> u16 {
        self.server.addresses()[0].port()
    }

    #[track_caller]
    fn follow(&mut self, primary: &Self) {
        self.expect(&format!("REPLICAOF 127.0.0.1 {}", primary.port()), "OK");
        self.client.await_info("master_link_status", "up");
    }

    #[track_caller]
    pub fn expect(&mut self, line: &str, reply: &str) {
        self.client.expect(line, reply);
    }

    #[track_caller]
    pub fn await_reply(&mut self, line: &str, reply: &str) {
        eventually(&format!("{line} -> {reply}"), || self.client.ask(line).to_string() == reply);
    }

    /// The counts of full and of partial synchronizations that it has served.
    fn syncs(&mut self) -> [String; 2] {
        ["sync_full", "sync_partial_ok"].map(|field| self.client.info(field))
    }
}
