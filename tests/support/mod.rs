//! What the test binaries and the benchmark share: a client, and ways to start servers.

#![allow(dead_code, reason = "each binary uses its own part")]

pub mod cluster;
pub mod process;
pub mod wire;

use ruddle::internals::{ConfigReader, Server, directives};

/// Starts Ruddle in this process, on a free port, with these lines of redis.conf.
pub fn start(settings: &str) -> Server {
    let mut reader = ConfigReader::new(directives());
    reader.read_text("defaults", b"worker-threads 2\nenable-debug-command yes\nsave ''").unwrap();
    // Nothing is written there unless the test saves.
    let directory = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap().keep();
    reader.read_text("defaults", format!("dir {directory:?}").as_bytes()).unwrap();
    reader.read_text("the test", settings.as_bytes()).unwrap();
    let server = Server::start_on_free_port(reader.finish()).unwrap();
    server.block_on(server.loaded()).unwrap();
    server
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
