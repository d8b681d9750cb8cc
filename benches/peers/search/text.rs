//! The best ten by BM25, beside SQLite's FTS5.

use fastrand::Rng;
use serde_json::json;

use super::{Libraries, compare_queries, start_with_index};
use crate::data::{expect_successes, key};
use crate::load::Load;
use crate::report::Table;
use crate::support::wire::encode;

pub const ROWS: [&str; 2] = [
    "BM25: the best ten for one word, in 200,000 documents of 100 words",
    "BM25: the best ten for two words",
];

const VOCABULARY: f64 = 50_000.0;
/// The most frequent words of a language are stop words, which nobody asks for.
const FIRST_ASKED: f64 = 30.0;
const LAST_ASKED: f64 = 3000.0;
const QUERIES: usize = 100;
const SELECT: &str = "SELECT rowid FROM texts WHERE texts MATCH ? ORDER BY rank LIMIT 10";

pub fn run(table: &mut Table) {
    if !ROWS.iter().any(|row| table.wants(row)) {
        return;
    }
    let (server, mut libraries) =
        (start_with_index(table.settings, "body TEXT"), Libraries::start());
    libraries.define("CREATE VIRTUAL TABLE texts USING fts5(body, tokenize = porter)");
    let (mut client, rng) = (server.client(), &mut Rng::with_seed(1));
    for batch in Vec::from_iter(0..table.settings.scaled(200_000)).chunks(500) {
        let texts = Vec::from_iter(batch.iter().map(|_| [words(rng, 100, 1.0, VOCABULARY)]));
        for (&item, [text]) in batch.iter().zip(&texts) {
            client.send_bytes(&encode(&["HSET", &key(item), "body", text]));
        }
        expect_successes(&mut client, batch.len());
        libraries.call(json!(["sql", "INSERT INTO texts VALUES (?)", texts]));
    }
    libraries.define("INSERT INTO texts(texts) VALUES ('optimize')");

    for (name, count) in ROWS.into_iter().zip(1..) {
        let queries =
            Vec::from_iter((0..QUERIES).map(|_| [words(rng, count, FIRST_ASKED, LAST_ASKED)]));
        let requests = queries.iter().map(|[it]| encode(&["FT.SEARCH", "index", it, "NOCONTENT"]));
        let theirs = &mut || libraries.call(json!(["sql", SELECT, queries])).0 / QUERIES as f64;
        compare_queries(table, name, (&server, &Load::unpipelined(requests)), ("FTS5", theirs));
    }
}

/// Words between two ranks, each as frequent as Zipf's law has it.
fn words(rng: &mut Rng, count: usize, first: f64, last: f64) -> String {
    let ranks = (0..count).map(|_| (first * (last / first).powf(rng.f64())) as usize);
    Vec::from_iter(ranks.map(|rank| format!("word{rank}"))).join(" ")
}
