//! Clients on several threads must see one command at a time.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Instant;

use ruddle::internals::Server;

use crate::support::process::Process;
use crate::support::start;
use crate::support::wire::{Client, Value};

const THREADS: u64 = 4;
const ROUNDS: usize = 500;

fn server() -> Server {
    start("worker-threads 4")
}

/// Runs `work` on several connections at once, and `check` over and over until they are done.
fn race(
    server: &Server,
    work: impl Fn(&mut Client, &mut fastrand::Rng) + Sync,
    mut check: impl FnMut(&mut Client),
) {
    thread::scope(|scope| {
        let work = &work;
        let start = |seed| {
            scope.spawn(move || work(&mut Client::of(server), &mut fastrand::Rng::with_seed(seed)))
        };
        let (workers, mut client) = (Vec::from_iter((0..THREADS).map(start)), Client::of(server));
        while !workers.iter().all(|worker| worker.is_finished()) {
            check(&mut client);
        }
        check(&mut client);
    });
}

fn transaction(client: &mut Client, lines: &[String]) -> Value {
    client.send_bytes(format!("MULTI\r\n{}\r\nEXEC\r\n", lines.join("\r\n")).as_bytes());
    (0..lines.len() + 2).map(|_| client.receive()).last().unwrap()
}

#[test]
fn transfers_conserve_their_sum() {
    let transfer = |client: &mut Client, rng: &mut fastrand::Rng| {
        for _ in 0..ROUNDS {
            let amount = rng.u8(..);
            let mut lines = vec![
                format!("DECRBY a{} {amount}", rng.u8(..8)),
                format!("INCRBY a{} {amount}", rng.u8(..8)),
            ];
            // Now and then one that needs the token and every shard.
            lines.extend((amount < 16).then(|| "DBSIZE".into()));
            transaction(client, &lines);
        }
    };
    race(&server(), transfer, |client| assert_eq!(sum_of_accounts(client), 0));
}

#[test]
fn mset_is_never_seen_torn() {
    let write = |client: &mut Client, rng: &mut fastrand::Rng| {
        for _ in 0..ROUNDS {
            let (mut keys, value) = (["a", "b", "c", "d", "e", "f"], rng.u32(..));
            rng.shuffle(&mut keys);
            client.ask(&format!("MSET {}", keys.map(|key| format!("{key} {value}")).join(" ")));
        }
    };
    race(&server(), write, |client| {
        assert_eq!(BTreeSet::from_iter(client.ask("MGET a b c d e f").items()).len(), 1)
    });
}

#[test]
fn watch_loses_no_update() {
    let server = server();
    Client::of(&server).ask("SET n 0");
    let increment = |client: &mut Client, _: &mut fastrand::Rng| {
        let mut done = 0;
        while done < ROUNDS / 5 {
            client.ask("WATCH n");
            let next = client.ask("GET n").integer() + 1;
            done += usize::from(!transaction(client, &[format!("SET n {next}")]).is_null());
        }
    };
    race(&server, increment, |_| thread::yield_now());
    assert_eq!(Client::of(&server).ask("GET n").integer() as usize, THREADS as usize * ROUNDS / 5);
}

#[test]
fn each_pushed_item_reaches_exactly_one_waiter() {
    let (server, is_all_pushed) = (server(), AtomicBool::new(false));
    // Short time-outs race with the pushes, and waiters on two keys need the token.
    let consume = |command: &str| {
        let (mut client, mut items) = (Client::of(&server), Vec::new());
        loop {
            let is_last_try = is_all_pushed.load(Ordering::SeqCst);
            match client.ask(command).items() {
                [_, item] => items.push(item.integer() as usize),
                _ if is_last_try => return items,
                _ => {}
            }
        }
    };
    let mut received = thread::scope(|scope| {
        let commands = ["BLPOP a b 0.001", "BRPOP b a 0.002", "BLPOP a 0.001", "BLPOP b 0.05"];
        let consumers = commands.map(|command| scope.spawn(|| consume(command)));
        let producers = [("a", 0), ("b", ROUNDS), ("a", 2 * ROUNDS)].map(|(key, first)| {
            let mut client = Client::of(&server);
            scope.spawn(move || {
                (first..first + ROUNDS)
                    .for_each(|item| drop(client.ask(&format!("RPUSH {key} {item}"))))
            })
        });
        let outcomes = producers.map(|producer| producer.join());
        is_all_pushed.store(true, Ordering::SeqCst);
        assert!(outcomes.iter().all(Result::is_ok));
        consumers.map(|consumer| consumer.join().unwrap()).concat()
    });
    received.sort();
    assert_eq!(received, Vec::from_iter(0..3 * ROUNDS));
}

#[test]
fn scan_misses_no_stable_key_while_the_table_grows_and_shrinks() {
    let server = server();
    Client::of(&server).ask("DEBUG POPULATE 2000 stable");
    let churn = |client: &mut Client, rng: &mut fastrand::Rng| {
        let prefix = rng.u32(..);
        let batches =
            Vec::from_iter((0..30).map(|batch| {
                Vec::from_iter((0..400).map(|key| format!("{prefix}:{batch}:{key}")))
            }));
        for command in ["MSET", "DEL", "MSET", "DEL"] {
            batches.iter().for_each(|keys| {
                assert!(!client.ask(&format!("{command} {}", keys.join(" "))).is_error())
            });
        }
    };
    race(&server, churn, |client| {
        let (mut cursor, mut seen) = (0, BTreeSet::new());
        loop {
            let page = client.ask(&format!("SCAN {cursor} MATCH stable:* COUNT 100"));
            seen.extend(page.items()[1].items().iter().cloned());
            cursor = page.items()[0].integer();
            assert!(cursor < 100_000_000_000_000);
            if cursor == 0 {
                break assert_eq!(seen.len(), 2000);
            }
        }
    });
}

#[test]
fn subscribers_agree_on_the_order_of_messages() {
    let server = server();
    let mut subscribers = [(); 2].map(|()| Client::of(&server));
    subscribers.iter_mut().for_each(|subscriber| drop(subscriber.ask("SUBSCRIBE c")));
    let publish = |client: &mut Client, rng: &mut fastrand::Rng| {
        (0..ROUNDS).for_each(|_| drop(client.ask(&format!("PUBLISH c {}", rng.u32(..)))))
    };
    race(&server, publish, |_| thread::yield_now());
    let [first, second] = &mut subscribers;
    (0..THREADS as usize * ROUNDS).for_each(|_| assert_eq!(first.receive(), second.receive()));
}

#[test]
fn scripts_with_undeclared_keys_are_atomic_beside_plain_commands() {
    const TRANSFER: &str =
        "redis.call('DECRBY', 'a' .. ARGV[1], 7) redis.call('INCRBY', 'a' .. ARGV[2], 7)";
    const AUDIT: &str = "local sum = 0 for i = 0, 7 do sum = sum + (redis.call('GET', 'a' .. i) or 0) end return sum";
    let transfer = |client: &mut Client, rng: &mut fastrand::Rng| {
        for _ in 0..ROUNDS {
            let (from, to) = (rng.u8(..8).to_string(), rng.u8(..8).to_string());
            let reply = match rng.bool() {
                true => client.call(&["EVAL", TRANSFER, "0", &from, &to]),
                false => transaction(client, &[format!("DECR a{from}"), format!("INCR a{to}")]),
            };
            assert!(!reply.is_error());
        }
    };
    race(&server(), transfer, |client| {
        assert_eq!(client.call(&["EVAL", AUDIT, "0"]).integer(), 0);
        assert_eq!(sum_of_accounts(client), 0);
    });
}

#[test]
fn a_script_finds_keys_with_one_deadline_all_alive_or_all_gone() {
    /// It outlasts the keys, and touches all but the first only after their deadline.
    const SLOW_COUNT: &str = "local n, start = redis.call('EXISTS', 'a0'), os.clock() \
        repeat until os.clock() > start + 0.1 \
        for i = 1, 7 do n = n + redis.call('EXISTS', 'a' .. i) end return n";
    let (server, has_outlasted_keys) = (server(), AtomicBool::new(false));
    let read = |client: &mut Client, rng: &mut fastrand::Rng| {
        let start = Instant::now();
        while !has_outlasted_keys.load(Ordering::Relaxed) && start.elapsed().as_secs() < 20 {
            client.ask(&format!("GET a{}", rng.u8(..8)));
        }
    };
    race(&server, read, |client| {
        client.ask("MSETEX 8 a0 v a1 v a2 v a3 v a4 v a5 v a6 v a7 v PX 20");
        let found = client.call(&["EVAL", SLOW_COUNT, "0"]).integer();
        assert!([0, 8].contains(&found), "it found {found} keys");
        let are_gone = client.ask("EXISTS a0").integer() == 0;
        has_outlasted_keys.fetch_or(found == 8 && are_gone, Ordering::Relaxed);
    });
    assert!(has_outlasted_keys.into_inner(), "no script began before the deadline");
}

fn sum_of_accounts(client: &mut Client) -> i64 {
    let balances = client.ask("MGET a0 a1 a2 a3 a4 a5 a6 a7");
    balances.items().iter().filter(|balance| !balance.is_null()).map(Value::integer).sum()
}

/// Each APPEND and RPOPLPUSH depends on all before it, so any other order ends with other data.
#[test]
fn the_journal_has_pipelined_writes_from_many_workers_in_the_order_in_which_they_ran() {
    let flags = "--worker-threads 4 --appendonly yes --enable-debug-command yes --repl-diskless-sync-delay 0";
    let (mut primary, replica) = (Process::ruddle(flags), Process::ruddle(flags));
    replica.client().expect(&format!("REPLICAOF 127.0.0.1 {}", primary.address.port()), "OK");
    replica.client().await_info("master_link_status", "up");
    let write = |mut client: Client, seed| {
        let rng = &mut fastrand::Rng::with_seed(seed);
        for _ in 0..20 {
            let line = |_| match (rng.u8(..4), rng.u8(..6), rng.u8(..6)) {
                (0, key, other) => format!("RPOPLPUSH list{key} list{other}\r\n"),
                (1, key, item) => format!("LPUSH list{key} {seed}{item}\r\n"),
                (_, key, _) => format!("APPEND text{key} {seed}\r\n"),
            };
            client.send_bytes(String::from_iter((0..50).map(line)).as_bytes());
            (0..50).for_each(|_| assert!(!client.receive().is_error()));
        }
        client.expect("WAIT 1 0", "1");
    };
    thread::scope(|scope| {
        for seed in 0..4 {
            let client = primary.client();
            scope.spawn(move || write(client, seed));
        }
    });
    let digest = primary.client().ask("DEBUG DIGEST");
    assert_eq!(replica.client().ask("DEBUG DIGEST"), digest);
    primary.kill();
    primary.restart();
    assert_eq!(primary.client().ask("DEBUG DIGEST"), digest);
}
