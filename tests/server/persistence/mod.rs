//! Snapshots and the append-only file.

mod append_only;
mod crashes;
mod cuts;
mod huge_collections;
mod leftovers;
mod snapshots;

use rustix::process::{Pid, Resource, Rlimit, prlimit};

use crate::support::process::Process;
use crate::support::wire::Client;

/// Makes every write past this size of a file fail, as on a full disk. `None` lifts that.
pub fn limit_file_size(server: &Process, bytes: Option<u64>) {
    let limit = Rlimit { current: bytes, maximum: None };
    prlimit(Some(Pid::from_child(&server.child)), Resource::Fsize, limit).unwrap();
}

#[track_caller]
fn await_background_work(client: &mut Client) {
    crate::support::eventually("no snapshot is running or scheduled", || {
        let info = client.ask("INFO persistence").text();
        !info.contains("_in_progress:1") && !info.contains("_scheduled:1")
    });
}
