//! kill -9 at random moments, under transactions, rewrites and saves.

use std::io::{self, Write};
use std::time::Duration;

use crate::support::process::Process;
use crate::support::wire::{Client, Value, encode};

const ACCOUNTS: u32 = 50;
const WRITERS: u64 = 3;
const CRASHES: u64 = 8;

/// Moves money and counts the transfers, until the server dies. Returns the last count that it saw.
fn transfer_until_killed(mut client: Client, writer: u64, seed: u64) -> Option<i64> {
    let (mut rng, mut acknowledged) = (fastrand::Rng::with_seed(seed), None);
    let mut transfer = || -> io::Result<Value> {
        let [from, to] = [(); 2].map(|()| format!("account:{}", rng.u32(..ACCOUNTS)));
        let counter = format!("transfers:{writer}");
        let requests: [&[&str]; 5] = [
            &["MULTI"],
            &["DECRBY", &from, "7"],
            &["INCRBY", &to, "7"],
            &["INCR", &counter],
            &["EXEC"],
        ];
        client.0.get_mut().write_all(&requests.map(encode).concat())?;
        (0..4).try_for_each(|_| Value::read(&mut client.0).map(drop))?;
        Value::read(&mut client.0)
    };
    while let Ok(replies) = transfer() {
        acknowledged = Some(replies.items()[2].integer());
    }
    acknowledged
}

fn number(client: &mut Client, key: String) -> i64 {
    client.call(&["INCRBY", &key, "0"]).integer()
}

fn survive_crashes(flags: &str, keeps_acknowledged: bool) {
    let (mut server, mut rng) =
        (Process::ruddle(&format!("--worker-threads 2 {flags}")), fastrand::Rng::with_seed(1));
    let mut total_acknowledged = 0;
    for crash in 0..CRASHES {
        let writers = Vec::from_iter((0..WRITERS).map(|writer| {
            let client = server.client();
            std::thread::spawn(move || {
                transfer_until_killed(client, writer, crash * WRITERS + writer)
            })
        }));
        let mut admin = server.client();
        for _ in 0..rng.u32(2..12) {
            admin.ask(rng.choice(["BGREWRITEAOF", "BGSAVE"]).unwrap());
            std::thread::sleep(Duration::from_micros(rng.u64(..20_000)));
        }
        server.kill();
        let counts = Vec::from_iter(writers.into_iter().map(|writer| writer.join().unwrap()));
        server.restart();

        let mut client = server.client();
        let sum: i64 =
            (0..ACCOUNTS).map(|account| number(&mut client, format!("account:{account}"))).sum();
        assert_eq!(sum, 0, "a transaction was half applied");
        for (writer, acknowledged) in counts.into_iter().enumerate() {
            let (Some(acknowledged), kept) =
                (acknowledged, number(&mut client, format!("transfers:{writer}")))
            else {
                continue;
            };
            assert!(kept <= acknowledged + 1, "a transaction was applied twice");
            assert!(kept >= acknowledged || !keeps_acknowledged, "an acknowledged write was lost");
            total_acknowledged += acknowledged;
        }
    }
    assert!(total_acknowledged > 0);
}

#[test]
fn under_always() {
    survive_crashes("--appendonly yes --appendfsync always", true);
}

#[test]
fn under_everysec() {
    survive_crashes("--appendonly yes --appendfsync everysec", true);
}

#[test]
fn without_fsync_and_with_a_base_of_commands() {
    survive_crashes("--appendonly yes --appendfsync no --aof-use-rdb-preamble no", true);
}

#[test]
fn with_snapshots_alone() {
    survive_crashes("", false);
}
