//! What BGSAVE costs those who use the server meanwhile.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::SECTION;
use crate::data::{self, DataSet, Insert, MILLION};
use crate::load::Load;
use crate::report::{COMPARISON, Table, Unit, medians};
use crate::servers;
use crate::settings::Settings;
use crate::support::process::Process;
use crate::support::wire::Client;
use crate::system::{Cores, forked_private_bytes, resident_bytes};

const CAPTION: &str = "Memory is the peak of the resident set plus a forked child's private \
                       pages, for strings under random overwrites at full load. \
                       A time is one round trip, \
                       with both cores open to the server, so that a command does not queue \
                       behind the saving thread or child. One connection adds items to a \
                       collection, one at a time, for as long as its save lasts.";
const PAUSE: &str = "BGSAVE of 3M 200-byte values: time the server is stopped";
const GROWTH: &str = "BGSAVE of 3M 200-byte values: memory growth";
const COLLECTIONS: [(&str, Insert); 5] = [
    ("set", data::set_member),
    ("hash", data::hash_field),
    ("sorted set", data::scored_member),
    ("list", data::list_item),
    ("stream", data::stream_entry),
];
/// Short beside a stall that matters, and long enough that the collection hardly grows.
const BETWEEN_WRITES: Duration = Duration::from_micros(200);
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
    for (name, insert) in COLLECTIONS {
        compare_writes(&mut table, name, DataSet::scaled(settings, 3 * MILLION, insert));
    }
}

fn compare_writes(table: &mut Table, collection: &str, data: DataSet) {
    let [slowest, growth] = ["slowest write", "memory growth"]
        .map(|figure| format!("BGSAVE of a 3M-item {collection}: {figure}"));
    if !table.wants(&slowest) && !table.wants(&growth) {
        return;
    }
    let servers = start_filled(table.settings, data);
    servers.iter().for_each(|server| Cores::Both.assign(server));
    let subjects = servers.each_ref().map(|server| (server, data.items..));
    let rounds = table.settings.rounds.min(MOST_ROUNDS);
    let saves = servers::interleave(rounds, subjects, |(server, new_items)| {
        write_during_save(server, new_items.map(data.insert))
    });
    table.compare(&slowest, Unit::Seconds, medians(&saves, |save| save.slowest_write));
    // Of the first save, since later ones reuse the memory that it left to the allocator.
    table.compare(&growth, Unit::Fraction, saves.each_ref().map(|saves| saves[0].growth));
}

struct Save {
    /// In seconds.
    slowest_write: f64,
    /// As a fraction of the resident set before.
    growth: f64,
}

fn write_during_save(server: &Process, mut writes: impl Iterator<Item = String>) -> Save {
    let (before, [mut saver, mut writer]) =
        (resident_bytes(server), [(); 2].map(|()| server.client()));
    writer.expect("PING", "PONG");
    begin_save(&mut saver);
    std::thread::scope(|scope| {
        let watcher = scope.spawn(|| peak_until_saved(server, &mut saver));
        let mut slowest_write = 0.0_f64;
        loop {
            let write = writes.next().unwrap();
            slowest_write = slowest_write.max(seconds(|| assert!(!writer.ask(&write).is_error())));
            if watcher.is_finished() {
                break Save { slowest_write, growth: watcher.join().unwrap() / before - 1.0 };
            }
            std::thread::sleep(BETWEEN_WRITES);
        }
    })
}

/// In bytes.
fn peak_until_saved(server: &Process, client: &mut Client) -> f64 {
    let mut peak = 0.0_f64;
    let mut sample = || peak = peak.max(forked_private_bytes(server) + resident_bytes(server));
    await_save(client, &mut sample);
    sample();
    peak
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
            let peak = peak_until_saved(server, &mut client);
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
