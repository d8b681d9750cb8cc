//! The keys that are busiest now.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::table::{Cell, ROWS, Table, percent};
use crate::resp::words;
use crate::tools::Result;
use crate::tools::interruption::Interruption;
use crate::tools::remote::{Connection, Value, request};

const WINDOW: Duration = Duration::from_secs(1);
const MOST_MONITORED: u64 = 10_000;

pub struct HotKeys {
    /// The hottest first, each with its percentage of the whole.
    pub keys: Vec<(Vec<u8>, u64)>,
    pub measure: &'static str,
    pub is_server_busy: bool,
}

/// `None` if the server offers no way. After MONITOR, the connection is of no further use.
pub fn find(server: &mut Connection, may_monitor: bool) -> Result<Option<HotKeys>> {
    let report = match server.attempt("HOTKEYS GET", &[])? {
        Value::Nil => track(server)?,
        // Somebody else's tracking, or its results, which a new one would replace.
        report => report,
    };
    let Some(report) = report.items().first() else {
        return may_monitor.then(|| monitor(server)).transpose();
    };
    let total = report.field("all-commands-all-slots-us").integer().unwrap_or(0) as u64;
    let share = |micros: &Value| percent(micros.integer().unwrap_or(0) as u64, total);
    let keys = report.field("by-cpu-time-us").pairs().map(|(key, it)| (key.into(), share(it)));
    let millis = report.field("collection-duration-ms").integer().unwrap_or(0) as u64;
    let is_server_busy = percent(total / 1000, millis) >= 10;
    Ok(Some(HotKeys { keys: keys.take(ROWS).collect(), measure: "time", is_server_busy }))
}

fn track(server: &mut Connection) -> Result<Value> {
    let interruption = Interruption::watch()?;
    let _until_put_back = interruption.advice();
    // The duration ends the tracking even if this process is killed.
    let seconds = WINDOW.as_secs() + 1;
    let start = format!("HOTKEYS START METRICS 1 CPU COUNT {ROWS} DURATION {seconds}");
    if let refusal @ Value::Error(_) = server.attempt(&start, &[])? {
        return Ok(refusal);
    }
    std::thread::sleep(WINDOW);
    let steps = ["HOTKEYS STOP", "HOTKEYS GET", "HOTKEYS RESET"].map(|it| request(it, &[]));
    Ok(server.pipeline(steps)?.remove(1))
}

fn monitor(server: &mut Connection) -> Result<HotKeys> {
    let mut first_keys = HashMap::new();
    for command in server.call("COMMAND", &[])?.items() {
        if let [name, _arity, _flags, Value::Integer(first @ 1..), ..] = command.items() {
            first_keys.insert(name.bytes().to_vec(), *first as usize);
        }
    }
    server.call("MONITOR", &[])?;
    let (end, mut calls, mut total) = (Instant::now() + WINDOW, HashMap::new(), 0);
    while total < MOST_MONITORED && server.has_input_by(end)? {
        total += 1;
        let line = server.receive()?;
        let start = memchr::memchr(b'"', line.bytes()).unwrap_or(0);
        let words = words::split(&line.bytes()[start..]).unwrap_or_default();
        let place = words.first().and_then(|name| first_keys.get(&name.to_ascii_lowercase()));
        if let Some(key) = place.and_then(|&place| words.get(place)) {
            *calls.entry(key.clone()).or_insert(0) += 1;
        }
    }
    server.close();
    let mut calls = Vec::from_iter(calls);
    calls.sort_by_key(|&(_, calls)| Reverse(calls));
    let keys = calls.into_iter().take(ROWS).map(|(key, calls)| (key, percent(calls, total)));
    Ok(HotKeys { keys: keys.collect(), measure: "calls", is_server_busy: total == MOST_MONITORED })
}

pub fn table(hot_keys: Option<&HotKeys>) -> Table {
    let rows = hot_keys.into_iter().flat_map(|HotKeys { keys, measure, .. }| {
        keys.iter()
            .map(move |(key, it)| vec![Cell::name(key), Cell::Percent(*it), Cell::name(measure)])
    });
    let columns = &[("key", "Hottest keys"), ("percent", "share"), ("of", "of")];
    Table { name: "hot_keys", columns, rows: rows.collect() }
}
