//! Random queries against a plain scan of the documents, through random writes, deletions and expiry.
//! Several threads share one index, and each looks only for the documents that it writes.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::keys;
use crate::script::Conversation;
use crate::support::wire::Client;

const WORDS: [&str; 8] = ["red", "reed", "read", "green", "greet", "blue", "glue", "ochre"];
/// With sixteen others before it, the second text field shares its bit in the postings.
const SCHEMA: &str = "owner TAG a TEXT NOSTEM FILLER b TEXT NOSTEM tags TAG n NUMERIC INDEXMISSING at GEO \
    v VECTOR FLAT 6 TYPE UINT8 DIM 2 DISTANCE_METRIC L2 v AS graph VECTOR HNSW 6 TYPE UINT8 DIM 2 DISTANCE_METRIC L2";

#[derive(Clone)]
struct Document {
    texts: [Vec<&'static str>; 2],
    tags: Vec<&'static str>,
    number: Option<i32>,
    /// In whole degrees along the equator, which are 111 km apart.
    longitude: i32,
    vector: [u8; 2],
    expires: bool,
}

type Test = Box<dyn Fn(&Document) -> bool>;

struct Writer {
    owner: u64,
    client: Client,
    rng: Rng,
    documents: BTreeMap<String, Document>,
}

#[test]
fn every_kind_of_query_agrees_with_a_scan() {
    let mut conversation =
        Conversation::new("worker-threads 3\nsearch-timeout 0\nsearch-default-dialect 2");
    let filler = String::from_iter((0..16).map(|n| format!("unused{n} TEXT ")));
    conversation
        .client('1')
        .expect(&format!("FT.CREATE i SCHEMA {}", SCHEMA.replace("FILLER", &filler)), "OK");
    let mut writers = [0, 1, 2].map(|owner| Writer {
        owner,
        client: Client::of(&conversation.server),
        rng: Rng::with_seed(owner),
        documents: BTreeMap::new(),
    });
    for _ in 0..4 {
        std::thread::scope(|scope| {
            writers.iter_mut().for_each(|it| drop(scope.spawn(|| it.run())))
        });
        conversation.advance(1001);
        writers.iter_mut().for_each(|it| it.documents.retain(|_, document| !document.expires));
    }
}

impl Writer {
    fn run(&mut self) {
        for _ in 0..60 {
            (0..4).for_each(|_| self.write());
            let (query, test) = clause(&mut self.rng, 3);
            let query = format!("@owner:{{{}}} ({query})", self.owner);
            let matching =
                Vec::from_iter(self.documents.clone().into_iter().filter(|(_, it)| test(it)));
            let reply = self.client.call(&[
                "FT.SEARCH",
                "i",
                &query,
                "NOCONTENT",
                "LIMIT",
                "0",
                "999",
                "PARAMS",
                "2",
                "q",
                "\0\0",
            ]);
            assert_eq!(
                keys(&reply),
                Vec::from_iter(matching.iter().map(|it| it.0.clone())),
                "{query}"
            );

            let nearest =
                format!("({query})=>[KNN 5 @{} $q AS d]", ["v", "graph"][self.rng.usize(..2)]);
            self.check_first(&nearest, "d", matching.iter().map(|(_, it)| distance(it)));
            self.check_first(
                &format!("{query} @n:[-inf inf]"),
                "n",
                matching.iter().filter_map(|it| it.1.number),
            );
        }
    }

    /// The five least values of a field.
    fn check_first(&mut self, query: &str, field: &str, values: impl Iterator<Item = i32>) {
        let mut wanted = Vec::from_iter(values);
        wanted.sort_unstable();
        wanted.truncate(5);
        let options =
            ["SORTBY", field, "RETURN", "1", field, "LIMIT", "0", "5", "PARAMS", "2", "q", "\0\0"];
        let reply = self.client.call(&[&["FT.SEARCH", "i", query][..], &options].concat());
        let found = reply.items()[1..]
            .chunks(2)
            .map(|hit| hit[1].items()[1].text().parse::<i32>().unwrap());
        assert_eq!(Vec::from_iter(found), wanted, "{query}");
    }

    fn write(&mut self) {
        let Self { owner, client, rng, documents } = self;
        let [key, other] = [(); 2].map(|()| format!("{owner}:{}", rng.u8(..120)));
        match (rng.u8(..10), documents.get_mut(&key)) {
            (0, _) => drop((client.call(&["DEL", &key]), documents.remove(&key))),
            (1, Some(document)) => {
                (_, document.expires) = (client.call(&["PEXPIRE", &key, "1000"]), true)
            }
            (2, Some(document)) => (_, document.number) = (client.call(&["HDEL", &key, "n"]), None),
            (3, Some(_)) => {
                let document = documents.remove(&key).unwrap();
                drop((client.call(&["RENAME", &key, &other]), documents.insert(other, document)));
            }
            (_, old) => {
                let mut words = |most| Vec::from_iter((0..rng.u8(..most)).map(|_| word(rng)));
                let (texts, tags) = ([words(7), words(4)], words(3));
                let (number, longitude) = (rng.i32(-20..20), rng.i32(-9..9));
                let (vector, expires) =
                    ([rng.u8(..40), rng.u8(..40)], old.is_some_and(|it| it.expires));
                let fields = [
                    ("owner", owner.to_string()),
                    ("a", texts[0].join(" ")),
                    ("b", texts[1].join(", ").to_uppercase()),
                    ("tags", tags.join(",")),
                    ("n", number.to_string()),
                    ("at", format!("{longitude},0")),
                    ("v", vector.map(char::from).iter().collect()),
                ];
                let pairs = fields.iter().flat_map(|(name, value)| [*name, value]);
                client.call(&Vec::from_iter(["HSET", &key].into_iter().chain(pairs)));
                documents.insert(
                    key,
                    Document { texts, tags, number: Some(number), longitude, vector, expires },
                );
            }
        }
    }
}

fn word(rng: &mut Rng) -> &'static str {
    WORDS[rng.usize(..WORDS.len())]
}

/// From the origin.
fn distance(document: &Document) -> i32 {
    document.vector.map(|part| i32::from(part).pow(2)).iter().sum()
}

fn clause(rng: &mut Rng, depth: u8) -> (String, Test) {
    if depth == 0 || rng.u8(..4) == 0 {
        return if rng.bool() { on_text(rng) } else { on_other_field(rng) };
    }
    let [(a, left), (b, right)] = [(); 2].map(|()| clause(rng, depth - 1));
    match rng.u8(..6) {
        0 | 1 => (format!("({a} {b})"), Box::new(move |it| left(it) && right(it))),
        2 | 3 => (format!("({a} | {b})"), Box::new(move |it| left(it) || right(it))),
        4 => (format!("(-{a})"), Box::new(move |it| !left(it))),
        _ => (format!("({a} ~{b})"), left),
    }
}

fn on_text(rng: &mut Rng) -> (String, Test) {
    type OfText = Box<dyn Fn(&[&str]) -> bool>;
    let (first, second, slop) = (word(rng), word(rng), rng.usize(..3));
    let any = |fits: Box<dyn Fn(&str) -> bool>| -> OfText {
        Box::new(move |text| text.iter().any(|it| fits(it)))
    };
    let follows = move |text: &[&str], first, second, slop: usize| {
        (0..text.len()).any(|at| {
            text[at] == first && text[at + 1..].iter().take(slop + 1).any(|it| *it == second)
        })
    };
    let (query, test): (_, OfText) = match rng.u8(..9) {
        0 => (format!("{}*", &first[..2]), any(Box::new(|it| it.starts_with(&first[..2])))),
        1 => (format!("*{}", &first[1..]), any(Box::new(|it| it.ends_with(&first[1..])))),
        2 => (format!("*{}*", &first[1..3]), any(Box::new(|it| it.contains(&first[1..3])))),
        3 => (format!("w'?{}*'", &first[1..3]), any(Box::new(|it| it[1..3] == first[1..3]))),
        4 => (format!("%{first}%"), any(Box::new(move |it| strsim::levenshtein(it, first) <= 1))),
        5 => {
            (format!("\"{first} {second}\""), Box::new(move |text| follows(text, first, second, 0)))
        }
        6 => (
            format!("(({first} {second})=>{{$slop: {slop}; $inorder: true}})"),
            Box::new(move |text| follows(text, first, second, slop)),
        ),
        7 if first != second => (
            format!("(({first} {second})=>{{$slop: {slop}}})"),
            Box::new(move |text| {
                follows(text, first, second, slop) || follows(text, second, first, slop)
            }),
        ),
        _ => (first.into(), any(Box::new(move |it| it == first))),
    };
    let (scope, fields) = [("", 0..2), ("@a:", 0..1), ("@b:", 1..2)][rng.usize(..3)].clone();
    (
        format!("{scope}{query}"),
        Box::new(move |it| it.texts[fields.clone()].iter().any(|text| test(text))),
    )
}

fn on_other_field(rng: &mut Rng) -> (String, Test) {
    let (first, second, low, width) = (word(rng), word(rng), rng.i32(-20..20), rng.i32(0..15));
    let number = |holds: Box<dyn Fn(i32) -> bool>| -> Test {
        Box::new(move |it| it.number.is_some_and(&holds))
    };
    match rng.u8(..7) {
        0 => (
            format!("@tags:{{{first} | {}*}}", &second[..3]),
            Box::new(move |it| {
                it.tags.iter().any(|tag| *tag == first || tag.starts_with(&second[..3]))
            }),
        ),
        1 => (
            format!("@n:[({low} {}]", low + width),
            number(Box::new(move |n| low < n && n <= low + width)),
        ),
        2 => (format!("@n!={low}"), number(Box::new(move |n| n != low))),
        3 => ("ismissing(@n)".into(), Box::new(|it| it.number.is_none())),
        4 => (
            format!("@at:[{low} 0 {} km]", width * 111 + 50),
            Box::new(move |it| (it.longitude - low).abs() <= width),
        ),
        5 => (
            format!("@v:[VECTOR_RANGE {} $q]", width * 100),
            Box::new(move |it| distance(it) <= width * 100),
        ),
        _ => (format!("@n>={low}"), number(Box::new(move |n| n >= low))),
    }
}
