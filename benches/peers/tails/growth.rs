//! The slowest insert while a table grows.
//!
//! Nothing outside a server can read its CPU clock around each of 20M commands in reasonable time,
//! so the CPU of a small batch bounds it.

use std::time::Duration;

use super::SECTION;
use crate::data::{self, DataSet, MILLION};
use crate::report::{COMPARISON, Table, Unit, medians};
use crate::servers;
use crate::settings::Settings;
use crate::support::process::Process;
use crate::system::ThreadClock;

const CAPTION: &str = "One connection inserts in batches of 100 into a new server, three times. \
                       The figures are the CPU of the thread that serves it over the costliest \
                       batch, which bounds that of the slowest insert: the median of the three \
                       runs, and the worst. The PING row shows how much of that is the machine's \
                       own stalling.";
const BATCH: usize = 100;
const RUNS: usize = 3;

pub fn run(settings: &Settings) {
    let mut table = Table::new(settings, SECTION, CAPTION, COMPARISON);
    let millions = |count, insert| DataSet::scaled(settings, count * MILLION, insert);
    let rows = [
        ("Slowest insert up to 20M keys", millions(20, data::string)),
        ("Slowest insert up to 10M members of a set", millions(10, data::set_member)),
        ("Slowest of 20M PINGs", millions(20, |_| "PING".into())),
    ];
    for (name, data) in rows {
        if table.wants(name) {
            let measure =
                |_| servers::each_alone(settings, "", |server| costliest_batch(server, data));
            let runs: [_; RUNS] = std::array::from_fn(measure);
            let by_server =
                std::array::from_fn(|server| runs.map(|run| run[server].as_secs_f64()).to_vec());
            table.compare(name, Unit::Seconds, medians(&by_server, |&cpu| cpu));
            let worst = by_server.map(|runs| runs.into_iter().fold(0.0, f64::max));
            table.compare(&format!("{name}, worst run"), Unit::Seconds, worst);
        }
    }
}

fn costliest_batch(server: &Process, data: DataSet) -> Duration {
    let mut client = server.client();
    let clock =
        ThreadClock::of_busiest(server, || (0..1000).for_each(|_| client.expect("PING", "PONG")));
    let (mut most, mut earlier) = (Duration::ZERO, clock.read());
    let mut lap = || {
        let cpu = clock.read();
        most = most.max(cpu - std::mem::replace(&mut earlier, cpu));
    };
    for items in data.chunks(BATCH) {
        // The server falls asleep meanwhile, which brings its clock up to date.
        let batch = data.encode(items.clone());
        lap();
        client.send_bytes(&batch);
        data::expect_successes(&mut client, items.len());
    }
    lap();
    most
}
