//! A background snapshot holds the data as it was at its cut, whatever happens meanwhile.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::await_background_work;
use crate::script::{Conversation, START_MILLIS};
use crate::support::wire::{Client, Value};

const DATABASES: u32 = 3;
const KEYS: u32 = 400;

/// Each key's payload and deadline.
fn contents(client: &mut Client) -> BTreeMap<(u32, String), Value> {
    const DESCRIBE: &str =
        "return {redis.call('DUMP', ARGV[1]), redis.call('PEXPIRETIME', ARGV[1])}";
    let mut contents = BTreeMap::new();
    for database in 0..DATABASES {
        client.ask(&format!("SELECT {database}"));
        for key in client.ask("KEYS *").items().iter().map(Value::text) {
            let description = client.call(&["EVAL", DESCRIBE, "0", &key]);
            contents.insert((database, key), description);
        }
    }
    contents
}

fn change(rng: &mut Rng) -> String {
    let [key, other] = [(); 2].map(|()| format!("key:{}", rng.u32(..KEYS)));
    let ([first, second], number) = ([(); 2].map(|()| rng.u32(..DATABASES)), rng.u32(1..2000));
    match rng.u32(..14) {
        0 => format!("SET {key} {number}"),
        1 => format!("APPEND {key} {number}"),
        2 => format!("RPUSH {key} {number}"),
        3 => format!("HSETEX {key} PX {number} FIELDS 1 f{first} v"),
        4 => format!("ZADD {key} {number} m{first}"),
        5 => format!("DEL {key}"),
        6 => format!("PEXPIRE {key} {number}"),
        7 => format!("RENAME {key} {other}"),
        8 => format!("MOVE {key} {first}"),
        9 => format!("COPY {key} {other} DB {first} REPLACE"),
        10 => format!("LMOVE {key} {other} LEFT RIGHT"),
        11 => format!("SWAPDB {first} {second}"),
        _ => format!("SELECT {first}"),
    }
}

fn churn(client: &mut Client, rng: &mut Rng, changes: usize) {
    (0..changes).for_each(|_| client.send(&change(rng)));
    (0..changes).for_each(|_| drop(client.receive()));
}

#[test]
fn through_moves_expiry_eviction_growth_and_an_earlier_aborted_save() {
    let (mut conversation, rng) = (Conversation::new(""), &mut Rng::with_seed(1));
    let disturbances = [
        "after 1000ms",
        "DEBUG POPULATE 20000 grown -> OK",
        "CONFIG SET maxmemory-policy allkeys-random maxmemory 100kb -> OK\nDEBUG POPULATE 2000 evicting -> OK\nPING -> PONG\nCONFIG SET maxmemory 0 -> OK",
        "FLUSHDB -> OK",
    ];
    for (round, disturbance) in disturbances.into_iter().enumerate() {
        let client = conversation.client('1');
        // The walk takes at least half a second, so most changes come before it.
        client.expect("CONFIG SET rdb-key-save-delay 2000", "OK");
        if round % 2 == 1 {
            client.expect("BGSAVE", "Background saving started");
            churn(client, rng, 100);
            client.expect("FLUSHALL", "OK");
            await_background_work(client);
        }
        churn(client, rng, 2000);
        let at_cut = contents(client);
        assert!(at_cut.len() > 250);
        client.expect("BGSAVE", "Background saving started");
        churn(client, rng, 300);
        conversation.play(disturbance);
        let client = conversation.client('1');
        churn(client, rng, 300);
        await_background_work(client);

        conversation.server.instance().keyspace.clock.freeze_at(START_MILLIS);
        let client = conversation.client('1');
        client.expect("DEBUG RELOAD NOSAVE", "OK");
        assert!(contents(client) == at_cut, "during: {disturbance}");
    }
}

#[test]
fn after_a_cancelled_rewrite_that_left_keys_unwalked() {
    let mut conversation = Conversation::new("");
    conversation.play(
        "DEBUG POPULATE 1000 -> OK
        CONFIG SET rdb-key-save-delay 100000 appendonly yes -> OK
        SET key:1 changed -> OK
        CONFIG SET rdb-key-save-delay 0 appendonly no -> OK",
    );
    await_background_work(conversation.client('1'));
    conversation.play("BGSAVE -> Background saving started");
    await_background_work(conversation.client('1'));
    conversation.play("DEBUG RELOAD NOSAVE -> OK\nDBSIZE -> 1000\nGET key:1 -> \"changed\"");
}

#[test]
fn writers_that_outrun_the_disk_wait_for_it() {
    let mut conversation = Conversation::new("rdbcompression no\nrdb-key-save-delay 20000");
    conversation.play("DEBUG POPULATE 40 key 1000000 -> OK\nBGSAVE -> Background saving started");
    let client = conversation.client('1');
    (0..40).for_each(|number| client.send(&format!("SET key:{number} short")));
    (0..40).for_each(|_| assert_eq!(client.receive().text(), "OK"));
    await_background_work(client);
    client.expect("DEBUG RELOAD NOSAVE", "OK");
    (0..40).for_each(|number| client.expect(&format!("STRLEN key:{number}"), "1000000"));
}
