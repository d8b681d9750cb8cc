//! The check can fail. Here the clients send, in place of one command, what a server with a certain
//! fault would do with it, and the history records the command that was meant.

use super::history::{Ask, History};
use super::plan::Mix;
use super::{mixes, model, start};
use crate::support::wire::Value;

/// A handful of histories show each fault, so this many are reached only if the check is blind.
const MOST_HISTORIES: u64 = 500;

#[test]
fn a_writer_that_unlocks_between_its_keys_is_caught() {
    assert_caught(&mixes::COMMANDS, |client, line| {
        let Some(pairs) = line.strip_prefix("MSET ") else { return client.ask(line) };
        let pairs = Vec::from_iter(pairs.split(' '));
        let replies = Vec::from_iter(pairs.chunks(2).map(|it| client.call(&["SET", it[0], it[1]])));
        replies[0].clone()
    });
}

#[test]
fn a_reader_that_unlocks_between_its_keys_is_caught() {
    assert_caught(&mixes::COMMANDS, |client, line| {
        let Some(keys) = line.strip_prefix("MGET ") else { return client.ask(line) };
        Value::Items(b'*', keys.split(' ').map(|key| client.call(&["GET", key])).collect())
    });
}

#[test]
fn a_watch_that_misses_writes_is_caught() {
    assert_caught(&mixes::TRANSACTIONS, |client, line| {
        client.ask(if line.starts_with("WATCH ") { "WATCH elsewhere" } else { line })
    });
}

#[test]
fn a_lost_wake_up_is_caught() {
    assert_caught(&mixes::BLOCKING, |client, line| {
        let ["BLPOP", list, "0"] = Vec::from_iter(line.split(' '))[..] else {
            return client.ask(line);
        };
        match client.call(&["LPOP", list]) {
            item if item.is_null() => client.ask("BLPOP elsewhere 0"),
            item => Value::Items(b'*', vec![Value::Text(b'$', list.into()), item]),
        }
    });
}

fn assert_caught(mix: &Mix, faulty: Ask) {
    let server = start();
    let mut histories =
        (0..MOST_HISTORIES).map(|seed| History::record(&server, mix.plans(seed), faulty));
    let caught = histories.position(|history| !model::explains(&history));
    println!("Caught with seed {}", caught.expect("the fault went unnoticed"));
}
