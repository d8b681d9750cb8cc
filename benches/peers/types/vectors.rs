//! Vector sets, beside Redis's, with the default quantization and graph.

use std::time::Instant;

use fastrand::Rng;

use super::{compare, compare_rates, race, start_with_redis};
use crate::data::expect_successes;
use crate::load::Load;
use crate::memory::growth;
use crate::report::{Table, Unit};
use crate::support::process::Process;
use crate::support::wire::encode;

const ADDING: &str = "VADD of 100,000 vectors of 384 dimensions";
const MEMORY: &str = "VADD: memory of a vector";
const SEARCHING: &str = "VSIM of the ten nearest, at a recall of 0.95";

const DIMENSIONS: usize = 384;
const CLUSTERS: u64 = 100;
const NEAREST: usize = 10;
const RECALL: f64 = 0.95;
const LARGEST_EF: usize = 1280;
/// Recall is judged on the first few of the queries.
const QUERIES: usize = 2000;
const JUDGED_QUERIES: usize = 200;

type Vector = [f32; DIMENSIONS];

pub fn run(table: &mut Table) {
    if ![ADDING, MEMORY, SEARCHING].iter().any(|row| table.wants(row)) {
        return;
    }
    let settings = table.settings;
    let all = Vec::from_iter((0..QUERIES + settings.scaled(100_000)).map(vector));
    let (queries, vectors) = all.split_at(QUERIES);
    let (servers, mut rates) = (start_with_redis(settings), [0.0; 2]);
    let bytes =
        growth(settings, &servers, || rates = servers.each_ref().map(|it| fill(it, vectors)));
    if table.wants(ADDING) {
        compare(table, ADDING, "Redis", Unit::PerSecond, rates);
    }
    if table.wants(MEMORY) {
        compare(
            table,
            MEMORY,
            "Redis",
            Unit::Bytes,
            bytes.map(|bytes| bytes / vectors.len() as f64),
        );
    }
    if table.wants(SEARCHING) {
        search(table, &servers, queries, vectors);
    }
}

fn search(table: &mut Table, servers: &[Process; 2], queries: &[Vector], vectors: &[Vector]) {
    let judged =
        Vec::from_iter(queries[..JUDGED_QUERIES].iter().map(|it| (it, nearest(it, vectors))));
    let efs = servers.each_ref().map(|server| least_ef(|ef| recall(server, &judged, ef) >= RECALL));
    let [Some(our_ef), Some(their_ef)] = efs else {
        let [ours, theirs] =
            efs.map(|ef| ef.map_or("Never reached".into(), |ef| format!("EF {ef}")));
        return table.row(SEARCHING, [ours, "Redis".into(), theirs, "-".into()]);
    };
    let [ours, theirs] = &[our_ef, their_ef].map(|ef| Load {
        batches: queries.iter().map(|query| vsim(query, ef)).collect(),
        depth: 1,
        is_zero_a_miss: false,
        subscribers: 0,
        shares_cores: false,
    });
    let results = race(table.settings, [(&servers[0], ours, &[]), (&servers[1], theirs, &[])]);
    compare_rates(
        table,
        &format!("{SEARCHING}: EF {our_ef}"),
        &format!("Redis, EF {their_ef}"),
        &results,
    );
}

fn least_ef(is_enough: impl Fn(usize) -> bool) -> Option<usize> {
    let doubling = std::iter::successors(Some(NEAREST), |ef| Some(2 * ef));
    let enough = doubling.take_while(|&ef| ef <= LARGEST_EF).find(|&ef| is_enough(ef))?;
    let below = Vec::from_iter(NEAREST.max(enough / 2 + 1)..enough);
    Some(below.get(below.partition_point(|&ef| !is_enough(ef))).map_or(enough, |&ef| ef))
}

/// The share of the true neighbours that the server finds.
fn recall(server: &Process, judged: &[(&Vector, Vec<usize>)], ef: usize) -> f64 {
    let (mut client, mut found) = (server.client(), 0);
    for (query, truth) in judged {
        client.send_bytes(&vsim(query, ef));
        let names = client.receive();
        found +=
            names.items().iter().filter(|it| truth.contains(&it.text().parse().unwrap())).count();
    }
    found as f64 / (judged.len() * NEAREST) as f64
}

/// Returns how many it took a second.
fn fill(server: &Process, vectors: &[Vector]) -> f64 {
    const BATCH: usize = 100;
    let requests = Vec::from_iter(vectors.iter().enumerate().map(|(name, vector)| {
        encode(&[&b"VADD"[..], b"set", b"FP32", &blob(vector), name.to_string().as_bytes()])
    }));
    let (mut client, started) = (server.client(), Instant::now());
    for batch in requests.chunks(BATCH) {
        client.send_bytes(&batch.concat());
        expect_successes(&mut client, batch.len());
    }
    vectors.len() as f64 / started.elapsed().as_secs_f64()
}

fn vsim(query: &Vector, ef: usize) -> Vec<u8> {
    let [count, ef] = [NEAREST, ef].map(|number| number.to_string().into_bytes());
    encode(&[&b"VSIM"[..], b"set", b"FP32", &blob(query), b"COUNT", &count, b"EF", &ef])
}

fn blob(vector: &Vector) -> Vec<u8> {
    vector.iter().flat_map(|part| part.to_le_bytes()).collect()
}

/// Of length 1. It lies as far from its cluster's centre as that does from the origin.
fn vector(item: usize) -> Vector {
    let mut noise = Rng::with_seed(CLUSTERS + item as u64);
    let mut centre = Rng::with_seed(noise.u64(..CLUSTERS));
    let vector = std::array::from_fn(|_| centre.f32() + noise.f32() - 1.0);
    let length = dot(&vector, &vector).sqrt();
    vector.map(|part| part / length)
}

fn nearest(query: &Vector, vectors: &[Vector]) -> Vec<usize> {
    let mut scored = Vec::from_iter(vectors.iter().map(|vector| dot(query, vector)).zip(0..));
    scored.select_nth_unstable_by(NEAREST - 1, |a, b| b.0.total_cmp(&a.0));
    scored[..NEAREST].iter().map(|&(_, name)| name).collect()
}

/// In several sums, which the compiler can keep in vector registers.
fn dot(a: &Vector, b: &Vector) -> f32 {
    let mut sums = [0.0; 16];
    for (a, b) in a.as_chunks::<16>().0.iter().zip(b.as_chunks::<16>().0) {
        (0..16).for_each(|lane| sums[lane] += a[lane] * b[lane]);
    }
    sums.iter().sum()
}
