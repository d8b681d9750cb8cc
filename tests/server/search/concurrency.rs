//! A query sees one moment, whatever other threads are writing.

use std::sync::atomic::{AtomicBool, Ordering};

use fastrand::Rng;

use crate::support::wire::Client;
use crate::support::{self};

const PAIRS: usize = 30;

/// Of each pair of keys exactly one exists. Its fields all have the same number, and its tag says
/// whether that is even.
#[test]
fn no_result_has_half_a_transaction_or_two_versions_of_a_document() {
    let server = support::start("worker-threads 4\nsearch-timeout 0");
    let mut client = Client::of(&server);
    client.expect("FT.CREATE i SCHEMA n NUMERIC parity TAG", "OK");
    (0..PAIRS).for_each(|pair| drop(client.ask(&format!("HSET a{pair} n 0 copy 0 parity 0"))));
    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        for seed in 0..2 {
            let (mut client, mut rng, is_over) =
                (Client::of(&server), Rng::with_seed(seed), &is_over);
            scope.spawn(move || {
                while !is_over.load(Ordering::Relaxed) {
                    replace_one(&mut client, &mut rng);
                }
            });
        }
        let readers = [(); 2].map(|()| scope.spawn(|| check_results(&mut Client::of(&server))));
        let outcomes = readers.map(|reader| reader.join());
        is_over.store(true, Ordering::Relaxed);
        outcomes.into_iter().for_each(Result::unwrap);
    });
}

fn replace_one(client: &mut Client, rng: &mut Rng) {
    let (pair, side, number) = (rng.usize(..PAIRS), rng.char('a'..='b'), rng.u16(..));
    // A query in the middle shows the index this transaction's work so far.
    let middle = if rng.u8(..20) == 0 { "FT.SEARCH i * LIMIT 0 0" } else { "PING" };
    let lines = [
        "MULTI".into(),
        format!("DEL a{pair} b{pair}"),
        middle.into(),
        format!("HSET {side}{pair} n {number} parity {}", number % 2),
        format!("HSET {side}{pair} copy {number}"),
        "EXEC".into(),
    ];
    lines.iter().for_each(|line| client.send(line));
    lines.iter().for_each(|_| assert!(!client.receive().is_error()));
}

fn check_results(client: &mut Client) {
    for _ in 0..150 {
        client.expect("FT.SEARCH i * LIMIT 0 0", &format!("[{PAIRS}]"));
        let reply = client.ask("FT.SEARCH i @parity:{0} SORTBY n RETURN 2 n copy LIMIT 0 100");
        let number = |fields: &support::wire::Value, name| {
            fields.field(name).unwrap().text().parse::<u16>().unwrap()
        };
        let numbers =
            reply.items()[1..].chunks(2).map(|hit| ["n", "copy"].map(|name| number(&hit[1], name)));
        let numbers = Vec::from_iter(numbers);
        assert_eq!(reply.items()[0].integer(), numbers.len() as i64);
        assert!(
            numbers.is_sorted() && numbers.iter().all(|[n, copy]| n == copy && n % 2 == 0),
            "{reply}"
        );
    }
}
