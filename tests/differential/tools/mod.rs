//! `ruddle check`, `doctor` and `migrate`, against real servers that are being written to.

#[path = "../../server/tls/certificates.rs"]
#[expect(dead_code, reason = "these tests only make certificates")]
mod certificates;
mod check;
mod doctor;
mod migrate;

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crate::support::eventually;
use crate::support::process::{Process, RUDDLE, peer_program, run_ruddle};
use crate::support::wire::Client;

/// Every password in these tests has this in it.
const SECRET: &str = "s3cret";

fn start(name: &str, flags: &str) -> Process {
    let program = if name == "ruddle" { RUDDLE.into() } else { peer_program(name, "redis-server") };
    let usual = ["--repl-diskless-sync-delay", "0", "--logfile", "log"];
    Process::start(Command::new(program).args(usual).args(flags.split_whitespace()))
}

#[track_caller]
fn run(line: &str, should_succeed: bool, words: &[&str]) -> String {
    let (has_succeeded, output) = run_ruddle(line);
    assert_eq!(has_succeeded, should_succeed, "{output}");
    assert!(words.iter().all(|words| output.contains(words)), "{words:?} in {output}");
    assert!(!output.contains(SECRET), "{output}");
    output
}

fn send(client: &mut Client, lines: &[&str]) {
    for line in lines {
        let reply = client.ask(line);
        assert!(!reply.is_error(), "{line} -> {reply}");
    }
}

/// Pushes to the list `acknowledged` until it is refused or stopped.
struct Writer {
    thread: JoinHandle<()>,
    count: Arc<AtomicI64>,
    is_stopped: Arc<AtomicBool>,
}

impl Writer {
    fn start(mut client: Client) -> Self {
        let (count, is_stopped) = (Arc::new(AtomicI64::new(0)), Arc::new(AtomicBool::new(false)));
        let (counted, stop) = (count.clone(), is_stopped.clone());
        let thread = thread::spawn(move || {
            while !stop.load(Ordering::Relaxed)
                && client.try_call(&["RPUSH", "acknowledged", "x"]).is_ok_and(|it| !it.is_error())
            {
                counted.fetch_add(1, Ordering::Relaxed);
                thread::sleep(Duration::from_micros(100));
            }
        });
        let writer = Self { thread, count, is_stopped };
        writer.await_progress();
        writer
    }

    #[track_caller]
    fn await_progress(&self) {
        let before = self.count.load(Ordering::Relaxed);
        eventually("a write is acknowledged", || self.count.load(Ordering::Relaxed) > before);
    }

    /// Returns how many writes were acknowledged.
    fn stop(self) -> i64 {
        self.is_stopped.store(true, Ordering::Relaxed);
        self.thread.join().unwrap();
        self.count.load(Ordering::Relaxed)
    }
}
