//! Vector sets, beside Redis's, with the default quantization and graph.

use super::{compare, compare_rates, race, start_with_redis};
use crate::embeddings::{
    JUDGED_QUERIES, NEAREST, QUERIES, Vector, blob, fill, least_ef, nearest, vector,
};
use crate::load::Load;
use crate::memory::growth;
use crate::report::{Table, Unit};
use crate::support::process::Process;
use crate::support::wire::encode;

const ADDING: &str = "VADD of 100,000 vectors of 384 dimensions";
const MEMORY: &str = "VADD: memory of a vector";
const SEARCHING: &str = "VSIM of the ten nearest, at a recall of 0.95";

pub fn run(table: &mut Table) {
    if ![ADDING, MEMORY, SEARCHING].iter().any(|row| table.wants(row)) {
        return;
    }
    let settings = table.settings;
    let all = Vec::from_iter((0..QUERIES + settings.scaled(100_000)).map(vector));
    let (queries, vectors) = all.split_at(QUERIES);
    let (servers, mut rates) = (start_with_redis(settings), [0.0; 2]);
    let bytes =
        growth(settings, &servers, || rates = servers.each_ref().map(|it| fill(it, vectors, vadd)));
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
    let judged = &queries[..JUDGED_QUERIES];
    let truth = Vec::from_iter(judged.iter().map(|query| nearest(query, vectors, |_| true)));
    let efs = servers.each_ref().map(|server| {
        least_ef(&truth, |ef| judged.iter().map(|query| found(server, query, ef)).collect())
    });
    let [Some(our_ef), Some(their_ef)] = efs else {
        let [ours, theirs] =
            efs.map(|ef| ef.map_or("Never reached".into(), |ef| format!("EF {ef}")));
        return table.row(SEARCHING, [ours, "Redis".into(), theirs, "-".into()]);
    };
    let [ours, theirs] =
        &[our_ef, their_ef].map(|ef| Load::unpipelined(queries.iter().map(|it| vsim(it, ef))));
    let results = race(table.settings, [(&servers[0], ours, &[]), (&servers[1], theirs, &[])]);
    compare_rates(
        table,
        &format!("{SEARCHING}: EF {our_ef}"),
        &format!("Redis, EF {their_ef}"),
        &results,
    );
}

fn found(server: &Process, query: &Vector, ef: usize) -> Vec<usize> {
    let mut client = server.client();
    client.send_bytes(&vsim(query, ef));
    client.receive().items().iter().map(|name| name.text().parse().unwrap()).collect()
}

fn vadd(name: usize, vector: &Vector) -> Vec<u8> {
    encode(&[&b"VADD"[..], b"set", b"FP32", &blob(vector), name.to_string().as_bytes()])
}

fn vsim(query: &Vector, ef: usize) -> Vec<u8> {
    let [count, ef] = [NEAREST, ef].map(|number| number.to_string().into_bytes());
    encode(&[&b"VSIM"[..], b"set", b"FP32", &blob(query), b"COUNT", &count, b"EF", &ef])
}
