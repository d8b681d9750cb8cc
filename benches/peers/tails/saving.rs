//! What BGSAVE costs those who use the server meanwhile.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use super::SECTION;
use crate::data::{self, DataSet, MILLION};
use crate::load::Load;
use crate::report::{COMPARISON, Table, Unit, medians};
use crate::servers;
use crate::settings::Settings;
use crate::support::process::Process;
use crate::support::wire::Client;
use crate::system::{Cores, forked_private_bytes, resident_bytes};

const CAPTION: &str = "Memory is the peak of the resident set plus a forked child's private \
                       pages, under random overwrites at full load. A time is one round trip, \
                       with both cores open to the server, so that a command does not queue \
                       behind the saving thread or child.";
const PAUSE: &str = "BGSAVE of 3M 200-byte values: time the server is stopped";
const GROWTH: &str = "BGSAVE of 3M 200-byte values: memory growth";
const FIRST_WRITE: &str = "BGSAVE of a 5M-member set: the first SADD to it";
/// A save takes seconds.
const MOST_ROUNDS: usize = 3;

pub fn run(settings: &Settings) {
    let mut table = Table::new(settings, SECTION, CAPTION, COMPARISON);
    if table.wants(PAUSE) || table.wants(GROWTH) {
        let data = DataSet::scaled(settings, 3 * MILLION, data::long_string::<200>);
        let servers = start_filled(settings, data);
        // First, while no earlier save has left the allocator memory to reuse.
        table.measure(GROWTH, Unit::Fraction, |_| {
            let load =
                Load::prepare(|_, draw| data::long_string::<200>(draw.item()), data.items, 16);
            servers.each_ref().map(|server| growth_during_save(server, &load))
        });
        table.measure(PAUSE, Unit::Seconds, |settings| {
            time_in_saves(settings, &servers, |client| seconds(|| begin_save(client)))
        });
    }
    table.measure(FIRST_WRITE, Unit::Seconds, |settings| {
        let data = DataSet::scaled(settings, 5 * MILLION, data::set_member);
        let mut new_members = data.items..;
        time_in_saves(settings, &start_filled(settings, data), |client| {
            let write = data::set_member(new_members.next().unwrap());
            begin_save(client);
            seconds(|| client.expect(&write, "1"))
        })
    });
}

fn start_filled(settings: &Settings, data: DataSet) -> [Process; 3] {
    let servers = servers::start(settings, "");
    servers.iter().for_each(|server| data.fill(server));
    settings.let_settle();
    servers
}

/// As a fraction of the resident set before.
fn growth_during_save(server: &Process, overwrites: &Load) -> f64 {
    let (before, is_saved) = (resident_bytes(server), Arc::new(AtomicBool::new(false)));
    let mut client = server.client();
    begin_save(&mut client);
    std::thread::scope(|scope| {
        let watcher = scope.spawn(|| {
            let mut peak = before;
            await_save(&mut client, || {
                peak = peak.max(forked_private_bytes(server) + resident_bytes(server));
            });
            is_saved.store(true, Relaxed);
            peak
        });
        let is_saved = is_saved.clone();
        let goes_on = move |elapsed| elapsed < servers::PATIENCE && !is_saved.load(Relaxed);
        overwrites.run_while(server, goes_on).flawless();
        watcher.join().unwrap() / before - 1.0
    })
}

/// `begin_and_time` begins a save, which ends before the next server's turn.
fn time_in_saves(
    settings: &Settings,
    servers: &[Process; 3],
    mut begin_and_time: impl FnMut(&mut Client) -> f64,
) -> [f64; 3] {
    servers.iter().for_each(|server| Cores::Both.assign(server));
    let clients = servers.each_ref().map(Process::client);
    let times = servers::interleave(settings.rounds.min(MOST_ROUNDS), clients, |client| {
        client.expect("PING", "PONG");
        let time = begin_and_time(client);
        await_save(client, || {});
        time
    });
    medians(&times, |&time| time)
}

fn begin_save(client: &mut Client) {
    client.expect("BGSAVE", "Background saving started");
}

fn await_save(client: &mut Client, mut meanwhile: impl FnMut()) {
    servers::wait_until("the save has ended", || {
        meanwhile();
        client.ask("INFO persistence").text().contains("rdb_bgsave_in_progress:0")
    });
    assert_eq!(client.info("rdb_last_bgsave_status"), "ok");
}

fn seconds(work: impl FnOnce()) -> f64 {
    let started = Instant::now();
    work();
    started.elapsed().as_secs_f64()
}
