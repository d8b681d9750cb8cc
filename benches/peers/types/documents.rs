//! JSON, beside hashes of the same fields and strings of the same text.

use super::{compare, compare_rates, race};
use crate::data::{DataSet, key};
use crate::load::{Load, Request};
use crate::memory::growth;
use crate::report::{Table, Unit, medians};
use crate::servers;
use crate::system::Cores;

const DEPTH: usize = 16;
const DOCUMENTS: usize = 50_000;
/// So many make 10 MB.
const PARTS: usize = 10_000;
const MEMORY: &str = "JSON: memory of a 1 KB document";
const LARGE: &str = "JSON: changing a field of a 10 MB document";

/// Each row's name, its request, and the peers' command and request.
const RATES: [(&str, Request, &str, Request); 4] = [
    (
        "JSON.GET of one field, depth 16",
        |_, draw| format!("JSON.GET {} $.count{}", key(draw.item()), draw.rng.u8(..10)),
        "HGET",
        |_, draw| format!("HGET hash:{} count{}", draw.item(), draw.rng.u8(..10)),
    ),
    (
        "JSON.NUMINCRBY of one field, depth 16",
        |_, draw| format!("JSON.NUMINCRBY {} $.count{} 1", key(draw.item()), draw.rng.u8(..10)),
        "HINCRBY",
        |_, draw| format!("HINCRBY hash:{} count{} 1", draw.item(), draw.rng.u8(..10)),
    ),
    (
        "JSON.GET of 1 KB, depth 16",
        |_, draw| format!("JSON.GET {}", key(draw.item())),
        "GET",
        |_, draw| format!("GET {}", key(draw.item())),
    ),
    (
        "JSON.SET of 1 KB, depth 16",
        |_, draw| set_document(draw.item()),
        "SET",
        |_, draw| set_text(draw.item()),
    ),
];

pub fn run(table: &mut Table) {
    if table.wants(MEMORY) || RATES.iter().any(|row| table.wants(row.0)) {
        small_documents(table);
    }
    if table.wants(LARGE) {
        large_document(table);
    }
}

fn small_documents(table: &mut Table) {
    let settings = table.settings;
    let [ruddle, redis, valkey] = &servers::start(settings, "");
    let data = |insert| DataSet::scaled(settings, DOCUMENTS, insert);
    let items = data(set_document).items;
    let [bytes] =
        growth(settings, std::array::from_ref(ruddle), || data(set_document).fill(ruddle));
    if table.wants(MEMORY) {
        let text: usize = (0..items).map(|item| document(item).len()).sum();
        compare(
            table,
            MEMORY,
            "Its text",
            Unit::Bytes,
            [bytes, text as f64].map(|it| it / items as f64),
        );
    }
    for peer in [redis, valkey] {
        data(set_text).fill(peer);
        data(set_hash).fill(peer);
    }
    for (name, ours, beside, theirs) in RATES {
        if table.wants(name) {
            let [ours, theirs] =
                &[ours, theirs].map(|request| Load::prepare(request, items, DEPTH));
            let results =
                race(settings, [(ruddle, ours, &[]), (redis, theirs, &[]), (valkey, theirs, &[])]);
            compare_rates(table, name, beside, &results);
        }
    }
}

fn large_document(table: &mut Table) {
    let settings = table.settings;
    let ruddle = &servers::start_ruddle_on(Cores::Server, settings, "");
    let parts = settings.scaled(PARTS);
    let loads = [parts, 1].map(|parts| {
        let text = format!("[{}]", Vec::from_iter((0..parts).map(document)).join(","));
        assert!(!ruddle.client().call(&["JSON.SET", &key(parts), "$", &text]).is_error());
        let request: Request = |_, draw| {
            let (part, number) = (draw.item(), draw.rng.u32(..) >> draw.rng.u8(..32));
            format!("JSON.SET {} $[{part}].count{} {number}", key(draw.items), draw.rng.u8(..10))
        };
        Load::prepare(request, parts, DEPTH)
    });
    let results = race(settings, loads.each_ref().map(|load| (ruddle, load, &[][..])));
    compare(
        table,
        LARGE,
        "A 1 KB one",
        Unit::Seconds,
        medians(&results, |round| 1.0 / round.per_second),
    );
}

/// Each name with its value as JSON: ten each of integers, short words, floats and longer words.
fn fields(item: usize) -> impl Iterator<Item = (String, String)> {
    let mut rng = fastrand::Rng::with_seed(item as u64);
    (0..40).map(move |field| {
        let mut word =
            |len| format!("\"{}\"", String::from_iter((0..len).map(|_| rng.alphanumeric())));
        let (name, value) = match field % 4 {
            0 => ("label", word(12)),
            1 => ("comment", word(32)),
            2 => ("count", rng.u32(..100_000).to_string()),
            _ => ("price", format!("{}.{}", rng.u32(..1000), rng.u8(1..10))),
        };
        (format!("{name}{}", field / 4), value)
    })
}

fn document(item: usize) -> String {
    let members = Vec::from_iter(fields(item).map(|(name, value)| format!("\"{name}\":{value}")));
    format!("{{{}}}", members.join(","))
}

fn set_document(item: usize) -> String {
    format!("JSON.SET {} $ {}", key(item), document(item))
}

fn set_text(item: usize) -> String {
    format!("SET {} {}", key(item), document(item))
}

fn set_hash(item: usize) -> String {
    fields(item)
        .fold(format!("HSET hash:{item}"), |line, (name, value)| line + " " + &name + " " + &value)
}
