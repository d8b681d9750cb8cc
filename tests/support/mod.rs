//! What the test binaries and the benchmark share: a client, and ways to start servers.

#![allow(dead_code, reason = "each binary uses its own part")]

pub mod process;
pub mod wire;

use ruddle::internals::{ConfigReader, Server};

/// Starts Ruddle in this process, on a free port, with these lines of redis.conf.
pub fn start(settings: &str) -> Server {
    let mut reader = ConfigReader::default();
    reader.read_text("defaults", b"worker-threads 2\nenable-debug-command yes").unwrap();
    reader.read_text("the test", settings.as_bytes()).unwrap();
    Server::start_on_free_port(reader.finish()).unwrap()
}

/// Waits for something that another thread or process is about to do.
#[track_caller]
pub fn eventually(what: &str, mut has_happened: impl FnMut() -> bool) {
    let started = std::time::Instant::now();
    while !has_happened() {
        assert!(started.elapsed() < wire::PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
}
