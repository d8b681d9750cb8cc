//! The slowest insert while a table grows.
//!
//! Nothing outside a server can read its CPU clock around one of 20M commands in reasonable time,
//! so two figures bound it. The CPU of a whole batch leaves out the time that the server was kept
//! off its core, but includes the other inserts and any housekeeping. The slow log times one
//! command, but by the wall clock.

use std::time::Duration;

use super::SECTION;
use crate::data::{self, DataSet, MILLION};
use crate::report::{COMPARISON, Table, Unit};
use crate::servers;
use crate::settings::Settings;
use crate::support::process::Process;
use crate::system::cpu_time;

const CAPTION: &str = "One connection inserts in batches of 100. Each figure is an upper bound on \
    the CPU of the slowest insert: the server's CPU clock over the costliest batch, as the kernel \
    counts it, and the longest single command in the server's slow log, by the wall clock.";
const BATCH: usize = 100;
const FLAGS: &str = "--slowlog-log-slower-than 20 --slowlog-max-len 1000000";

struct Slowest {
    batch_cpu: Duration,
    logged_command: Duration,
}

pub fn run(settings: &Settings) {
    let mut table = Table::new(settings, SECTION, CAPTION, COMPARISON);
    let millions = |count, insert| DataSet::scaled(settings, count * MILLION, insert);
    let rows = [
        ("Slowest insert up to 20M keys", millions(20, data::string)),
        ("Slowest insert up to 10M members of a set", millions(10, data::set_member)),
    ];
    for (name, data) in rows {
        if table.wants(name) {
            let slowest = servers::each_alone(settings, FLAGS, |server| grow(server, data));
            let batches = slowest.each_ref().map(|slowest| slowest.batch_cpu.as_secs_f64());
            let commands = slowest.map(|slowest| slowest.logged_command.as_secs_f64());
            table.compare(&format!("{name}: CPU of its batch"), Unit::Seconds, batches);
            table.compare(&format!("{name}: slow log"), Unit::Seconds, commands);
        }
    }
}

fn grow(server: &Process, data: DataSet) -> Slowest {
    let mut client = server.client();
    client.expect("PING", "PONG");
    let (mut batch_cpu, mut earlier_cpu) = (Duration::ZERO, cpu_time(server));
    let mut lap = || {
        let cpu = cpu_time(server);
        batch_cpu = batch_cpu.max(cpu - std::mem::replace(&mut earlier_cpu, cpu));
    };
    for items in data.chunks(BATCH) {
        // The server falls asleep meanwhile, which brings its clock up to date.
        let batch = data.encode(items.clone());
        lap();
        client.send_bytes(&batch);
        data::expect_successes(&mut client, items.len());
    }
    lap();

    let log = client.ask("SLOWLOG GET -1");
    assert!(!log.is_error(), "{log}");
    let micros = log.items().iter().map(|entry| entry.items()[2].integer() as u64).max();
    Slowest { batch_cpu, logged_command: Duration::from_micros(micros.unwrap_or(0)) }
}
