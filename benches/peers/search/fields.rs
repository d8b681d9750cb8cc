//! A tag and a number: finding by them, beside SQLite, and what they cost a write.

use fastrand::Rng;
use serde_json::json;

use super::{Libraries, compare_queries, start_with_index};
use crate::data::{DataSet, MILLION, VALUE, key};
use crate::load::Load;
use crate::report::Table;
use crate::servers;
use crate::support::wire::encode;
use crate::system::Cores;
use crate::types::{compare_rates, race};

const FINDING: &str = "A tag and a range, sorted, the first ten, in 1M documents";
const GROWING: &str = "A range with 100 hits, sorted, in 1M documents";
const GROWING_BROADLY: &str = "A tag and a range with 100 hits in common, sorted, in 1M documents";
const WRITING: &str = "HSET that changes an indexed tag and number, depth 16";
pub const ROWS: [&str; 4] = [FINDING, GROWING, GROWING_BROADLY, WRITING];

const SCHEMA: &str = "kind TAG price NUMERIC SORTABLE";
const KINDS: usize = 100;
const PRICES: usize = MILLION;
const QUERIES: usize = 200;
const SELECT: &str =
    "SELECT rowid FROM items WHERE kind = ? AND price BETWEEN ? AND ? ORDER BY price LIMIT 10";

pub fn run(table: &mut Table) {
    if !ROWS.iter().any(|row| table.wants(row)) {
        return;
    }
    let settings = table.settings;
    let (server, data) =
        (&start_with_index(settings, SCHEMA), DataSet::scaled(settings, MILLION, stock));
    data.fill(server);

    if table.wants(FINDING) {
        let mut libraries = Libraries::start();
        libraries.define("CREATE TABLE items (kind TEXT, price INTEGER)");
        let rows =
            Vec::from_iter((0..data.items).map(|item| draw(&mut Rng::with_seed(item as u64))));
        libraries.call(json!(["sql", "INSERT INTO items VALUES (?, ?)", rows]));
        let queries = queries(PRICES / 10);
        let ours = (server, &load(queries.iter().map(tag_and_range)));
        for (beside, indexes) in [
            ("SQLite, an index on each", &["kinds ON items (kind)", "prices ON items (price)"][..]),
            ("SQLite, an index on the pair", &["pairs ON items (kind, price)"]),
        ] {
            indexes.iter().for_each(|index| libraries.define(&format!("CREATE INDEX {index}")));
            libraries.define("ANALYZE");
            let theirs = &mut || libraries.call(json!(["sql", SELECT, queries])).0 / QUERIES as f64;
            compare_queries(table, FINDING, ours, (beside, theirs));
        }
    }
    let shapes: [(_, fn(&_) -> _, _); 2] =
        [(GROWING, range, PRICES / 10_000), (GROWING_BROADLY, tag_and_range, PRICES / 100)];
    for (name, text, width) in shapes {
        if table.wants(name) {
            let smaller = start_with_index(settings, SCHEMA);
            DataSet { items: data.items / 10, ..data }.fill(&smaller);
            let [narrow, wide] = [width, 10 * width].map(|it| load(queries(it).iter().map(text)));
            let theirs = &mut || wide.run_for(&smaller, settings.round).flawless().cpu_a_command;
            compare_queries(table, name, (server, &narrow), ("In a tenth of them", theirs));
        }
    }
    if table.wants(WRITING) {
        let plain = &servers::start_ruddle_on(Cores::Server, settings, "");
        data.fill(plain);
        let load = &Load::prepare(|_, draw| hset(draw.item(), &mut draw.rng), data.items, 16);
        let results = race(settings, [(server, load, &[]), (plain, load, &[])]);
        compare_rates(table, WRITING, "With no index", &results);
    }
}

fn draw(rng: &mut Rng) -> (String, usize) {
    (format!("kind{}", rng.usize(..KINDS)), rng.usize(..PRICES))
}

fn hset(item: usize, rng: &mut Rng) -> String {
    let (kind, price) = draw(rng);
    format!("HSET {} kind {kind} price {price} name {VALUE}", key(item))
}

fn stock(item: usize) -> String {
    hset(item, &mut Rng::with_seed(item as u64))
}

/// A kind, and the least and the greatest price.
type Query = (String, usize, usize);

fn range((_, least, greatest): &Query) -> String {
    format!("@price:[{least} {greatest}]")
}

fn tag_and_range(query @ (kind, ..): &Query) -> String {
    format!("@kind:{{{kind}}} {}", range(query))
}

fn queries(width: usize) -> Vec<Query> {
    let rng = &mut Rng::with_seed(u64::MAX);
    let starts = (0..QUERIES).map(|_| (draw(rng).0, rng.usize(..PRICES - width)));
    starts.map(|(kind, least)| (kind, least, least + width)).collect()
}

fn load(queries: impl Iterator<Item = String>) -> Load {
    let request =
        |query: String| encode(&["FT.SEARCH", "index", &query, "NOCONTENT", "SORTBY", "price"]);
    Load::unpipelined(queries.map(request))
}
