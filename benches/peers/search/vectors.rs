//! An HNSW field, beside hnswlib with the same links and building effort.

use std::path::PathBuf;

use serde_json::json;

use super::{Libraries, compare_queries, start_with_index};
use crate::embeddings::{
    DIMENSIONS, JUDGED_QUERIES, NEAREST, QUERIES, Vector, blob, fill, least_ef, nearest, recall,
    vector,
};
use crate::load::Load;
use crate::report::{Table, Unit};
use crate::support::process::Process;
use crate::support::wire::encode;
use crate::system::cpu_time;

const BUILDING: &str = "KNN: indexing one of 100,000 vectors of 384 dimensions";
const SEARCHING: &str = "KNN 10 at a recall of 0.95";
const FILTERING: &str = "KNN 10: recall under a filter";
pub const ROWS: [&str; 3] = [BUILDING, SEARCHING, FILTERING];

/// The defaults of FT.CREATE.
const LINKS: usize = 16;
const BUILDING_EF: usize = 200;

pub fn run(table: &mut Table) {
    if !ROWS.iter().any(|row| table.wants(row)) {
        return;
    }
    let all = Vec::from_iter((0..QUERIES + table.settings.scaled(100_000)).map(vector));
    let (queries, vectors) = all.split_at(QUERIES);
    let judged = &queries[..JUDGED_QUERIES];
    let field = format!("v VECTOR HNSW 6 TYPE FLOAT32 DIM {DIMENSIONS} DISTANCE_METRIC COSINE");
    let server = &start_with_index(table.settings, &format!("percentile NUMERIC {field}"));
    let mut libraries = Libraries::start();

    fill(server, vectors, hset);
    // The first query waits for whatever is not indexed yet.
    found(server, &knn("*", &queries[0], ""));
    let graph = save("vectors", vectors);
    let (theirs, _) = libraries.call(json!(["build_graph", graph, DIMENSIONS, LINKS, BUILDING_EF]));
    let seconds = [cpu_time(server).as_secs_f64(), theirs].map(|it| it / vectors.len() as f64);
    let [ours, theirs] = seconds.map(|it| Unit::Seconds.show(it));
    let speed = format!("{:.2}x as fast", seconds[1] / seconds[0]);
    table.row(BUILDING, [ours, "hnswlib".into(), theirs, speed]);

    let truth = Vec::from_iter(judged.iter().map(|query| nearest(query, vectors, |_| true)));
    let with_ef = |query, ef| knn("*", query, &format!("EF_RUNTIME {ef}"));
    let queries_file = save("queries", queries);
    let mut their_search =
        |ef| libraries.call(json!(["search_graph", graph, queries_file, NEAREST, ef]));
    let [our_ef, their_ef] = [
        least_ef(&truth, |ef| judged.iter().map(|it| found(server, &with_ef(it, ef))).collect()),
        least_ef(&truth, |ef| serde_json::from_value(their_search(ef).1).unwrap()),
    ]
    .map(|ef| ef.expect("the recall is never reached"));
    compare_queries(
        table,
        &format!("{SEARCHING}: EF {our_ef}"),
        (server, &Load::unpipelined(queries.iter().map(|query| with_ef(query, our_ef)))),
        (&format!("hnswlib, EF {their_ef}"), &mut || their_search(their_ef).0 / QUERIES as f64),
    );

    for percent in [1, 50] {
        let (filter, passes) = (format!("@percentile:[0 ({percent}]"), |name| name % 100 < percent);
        let truth = Vec::from_iter(judged.iter().map(|query| nearest(query, vectors, passes)));
        let ours = Vec::from_iter(judged.iter().map(|it| found(server, &knn(&filter, it, ""))));
        let share = format!("{:.3}", recall(&truth, &ours));
        let name = format!("{FILTERING} that passes {percent}%, with the default EF");
        table.row(&name, [share, "An exact scan".into(), "1".into(), "-".into()]);
    }
}

fn hset(name: usize, vector: &Vector) -> Vec<u8> {
    let [key, percentile] = [name, name % 100].map(|number| number.to_string().into_bytes());
    encode(&[&b"HSET"[..], &key, b"percentile", &percentile, b"v", &blob(vector)])
}

fn knn(filter: &str, query: &Vector, options: &str) -> Vec<u8> {
    let (text, blob) =
        (format!("({filter})=>[KNN {NEAREST} @v $v {options} AS distance]"), blob(query));
    let words = ["FT.SEARCH", "index", &text].into_iter();
    let words = words.chain("NOCONTENT SORTBY distance DIALECT 2 PARAMS 2 v".split(' '));
    encode(&Vec::from_iter(words.map(str::as_bytes).chain([&blob[..]])))
}

fn found(server: &Process, request: &[u8]) -> Vec<usize> {
    let mut client = server.client();
    client.send_bytes(request);
    client.receive().items()[1..].iter().map(|key| key.text().parse().unwrap()).collect()
}

fn save(name: &str, vectors: &[Vector]) -> PathBuf {
    let path = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(name);
    std::fs::write(&path, Vec::from_iter(vectors.iter().flat_map(blob))).unwrap();
    path
}
