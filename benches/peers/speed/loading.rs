//! How fast each server starts from an RDB file that it wrote itself.

use std::time::Instant;

use super::SECTION;
use super::chart::Bar;
use crate::data::{self, DataSet, MILLION};
use crate::report::{COMPARISON, Table, Unit, medians};
use crate::servers;
use crate::settings::Settings;
use crate::support::eventually;
use crate::support::process::Process;
use crate::support::wire::{Client, Value};
use crate::system::Cores;

const CAPTION: &str =
    "Keys a second, from the start of the process until it answers with all of them.";

pub fn run(settings: &Settings) -> [Option<Bar>; 2] {
    let mut table = Table::new(settings, SECTION, CAPTION, COMPARISON);
    let million = |insert| DataSet::scaled(settings, MILLION, insert);
    let rows = [
        ("Loading an RDB file of 1M strings", million(data::string)),
        ("Loading an RDB file of 1M hashes", million(data::hash::<5>)),
    ];
    rows.map(|(name, data)| {
        let rates = table.wants(name).then(|| keys_a_second(settings, data))?;
        table.compare(name, Unit::PerSecond, rates);
        Some(Bar { label: name.into(), ratio: Unit::PerSecond.ratio(rates)? })
    })
}

fn keys_a_second(settings: &Settings, data: DataSet) -> [f64; 3] {
    let mut servers = servers::start(settings, "");
    for server in &mut servers {
        data.fill(server);
        server.client().expect("SAVE", "OK");
        server.kill();
    }
    let seconds = servers::interleave(settings.rounds, servers.each_mut(), |server| {
        seconds_to_load(server, data.items)
    });
    medians(&seconds, |seconds| data.items as f64 / seconds)
}

fn seconds_to_load(server: &mut Process, keys: usize) -> f64 {
    Cores::Server.enter();
    let started = Instant::now();
    server.restart_without_waiting();
    Cores::Load.enter();
    let mut client = None;
    eventually("the server has all its keys", || {
        client = client.take().or_else(|| Client::connect(server.address).ok());
        client.as_mut().is_some_and(|client| client.ask("DBSIZE") == Value::Integer(keys as i64))
    });
    let seconds = started.elapsed().as_secs_f64();
    server.kill();
    seconds
}
