//! The tables of clients and commands.

use std::cmp::Reverse;

use super::table::{Cell, ROWS, Table};
use crate::tools::remote::{Fields, Info, Value};

pub fn clients(clients: &[Fields]) -> Table {
    let mut clients = Vec::from_iter(clients);
    clients.sort_by_key(|client| Reverse(client.number("tot-mem")));
    let row = |client: &Fields| {
        let names = ["addr", "name", "cmd"].map(|name| Cell::name(client.text(name)));
        let sizes = ["tot-mem", "omem"].map(|name| Cell::Bytes(client.number(name)));
        names.into_iter().chain(sizes).collect()
    };
    let columns = &[
        ("address", "Clients by memory"),
        ("name", "name"),
        ("last_command", "last command"),
        ("bytes", "memory"),
        ("unread_bytes", "unread"),
    ];
    Table { name: "clients", columns, rows: clients.into_iter().take(ROWS).map(row).collect() }
}

/// Since the statistics were last reset.
pub fn commands(info: &Info) -> Table {
    let mut commands = Vec::from_iter(info.rows("cmdstat_"));
    commands.sort_by_key(|(_, stats)| Reverse(stats.number("usec_per_call")));
    let row = |(name, stats): &(&str, Fields)| {
        let times = ["usec_per_call", "usec"].map(|name| Cell::Micros(stats.number(name)));
        [Cell::name(name), Cell::Count(stats.number("calls"))].into_iter().chain(times).collect()
    };
    let columns = &[
        ("command", "Slowest commands"),
        ("calls", "calls"),
        ("mean_us", "mean"),
        ("total_us", "total"),
    ];
    Table { name: "commands", columns, rows: commands.iter().take(ROWS).map(row).collect() }
}

pub fn slow_log(log: &Value) -> Table {
    let row = |(micros, words)| vec![Cell::Name(words), Cell::Micros(micros)];
    let rows = slow_calls(log).into_iter().take(ROWS).map(row).collect();
    Table { name: "slow_log", columns: &[("call", "Slow log"), ("us", "time")], rows }
}

/// The microseconds and the first two words of each, the slowest first. Later words may be values.
pub fn slow_calls(log: &Value) -> Vec<(u64, Vec<u8>)> {
    let call = |entry: &Value| {
        let [_id, _time, micros, words, ..] = entry.items() else { return None };
        let words = Vec::from_iter(words.items().iter().take(2).map(Value::bytes));
        Some((micros.integer()? as u64, words.join(&b' ')))
    };
    let mut calls = Vec::from_iter(log.items().iter().filter_map(call));
    calls.sort_by_key(|&(micros, _)| Reverse(micros));
    calls
}
