//! The rows of the speed table, grouped by the data that they share.

use super::applications;
use crate::data::{self, DataSet, MILLION, VALUE, key, member};
use crate::load::{CHANNEL, Request};
use crate::scripts::{self, BITS, COUNTING, JSON, MESSAGEPACK, evalsha};
use crate::settings::Settings;

const DOCUMENT: &str = r#"{"id":12345,"name":"somebody","tags":["a","bb","ccc"],"place":{"street":"Main","at":[1.5,2.25]},"active":true}"#;
/// A rewrite would run on into the next server's round.
const AOF_FLAGS: &str = "--appendonly yes --appendfsync everysec --auto-aof-rewrite-percentage 0";
const HYPERLOGLOGS: usize = 10;

/// Its rows run in order, so those that disturb the data come last.
pub struct Group {
    pub flags: &'static str,
    pub data: Vec<DataSet>,
    pub rows: Vec<Workload>,
}

pub struct Workload {
    pub name: &'static str,
    /// How many commands are in flight on a connection.
    pub depths: &'static [usize],
    /// It draws its items from the group's first data set.
    pub request: Request,
    pub is_zero_a_miss: bool,
    pub subscribers: usize,
}

pub fn row(name: &'static str, depths: &'static [usize], request: Request) -> Workload {
    Workload { name, depths, request, is_zero_a_miss: false, subscribers: 0 }
}

pub fn group(data: DataSet, rows: impl Into<Vec<Workload>>) -> Group {
    Group { flags: "", data: vec![data], rows: rows.into() }
}

impl Workload {
    pub fn never_zero(self) -> Self {
        Self { is_zero_a_miss: true, ..self }
    }
}

pub fn groups(settings: &Settings) -> impl Iterator<Item = Group> {
    [keyless()]
        .into_iter()
        .chain(strings(settings))
        .chain(collections(settings))
        .chain(sketches())
        .chain(applications::groups(settings))
}

fn keyless() -> Group {
    let publish =
        row("PUBLISH to 50 subscribers", &[16], |_, _| format!("PUBLISH {CHANNEL} {VALUE}"));
    group(
        DataSet { items: 0, insert: data::string },
        [
            // No server can do more with a key than it does without one.
            row("PING", &[1, 16, 64], |_, _| "PING".into()),
            Workload { subscribers: 50, ..publish },
        ],
    )
}

fn strings(settings: &Settings) -> [Group; 5] {
    let million = |insert| DataSet::scaled(settings, MILLION, insert);
    let set: Request = |_, draw| data::string(draw.item());
    [
        group(
            million(data::string),
            [
                row("GET", &[1, 16, 64], |_, draw| data::get(draw.item())),
                row("MGET of 10 keys", &[16], |_, draw| {
                    (0..10).fold("MGET".into(), |line, _| line + " " + &key(draw.item()))
                }),
                row("SET", &[1, 16, 64], set),
            ],
        ),
        group(
            million(data::expiring_string),
            [row("SET with EX", &[64], |_, draw| data::expiring_string(draw.item()))],
        ),
        Group {
            flags: AOF_FLAGS,
            ..group(million(data::string), [row("SET with the AOF on", &[16], set)])
        },
        group(
            DataSet::scaled(settings, 20_000, data::long_string::<{ 16 << 10 }>),
            [row("GET of 16 KB values, 20k keys", &[4], |_, draw| data::get(draw.item()))],
        ),
        Group {
            flags: "",
            data: vec![million(data::counter), scripts::ALL],
            rows: vec![
                row("INCR", &[64], |_, draw| format!("INCR {}", key(draw.item()))),
                row("EVALSHA of INCR and EXPIRE", &[16], |_, draw| evalsha(COUNTING, draw))
                    .never_zero(),
                row("EVALSHA of cjson, both ways", &[16], |_, draw| {
                    evalsha(JSON, draw) + " " + DOCUMENT
                }),
                row("EVALSHA of cmsgpack, both ways", &[16], |_, draw| evalsha(MESSAGEPACK, draw)),
                row("EVALSHA of 100 calls to bit", &[16], |_, draw| evalsha(BITS, draw)),
            ],
        },
    ]
}

fn collections(settings: &Settings) -> [Group; 5] {
    let million = |insert| DataSet::scaled(settings, MILLION, insert);
    [
        group(
            million(data::hash::<2>),
            [row("HSET and HGET, two-field hashes", &[64], |index, draw| match index % 2 {
                0 => format!("HSET {} field{} {VALUE}", key(draw.item()), draw.rng.u8(..2)),
                _ => format!("HGET {} field{}", key(draw.item()), draw.rng.u8(..2)),
            })],
        ),
        group(
            million(data::list_item),
            [row("LPUSH and RPOP, one list", &[64], |index, _| match index % 2 {
                0 => data::list_item(index),
                _ => "RPOP list".into(),
            })],
        ),
        group(
            million(data::set_member),
            [row("SISMEMBER, one set", &[64], |_, draw| {
                format!("SISMEMBER set {}", member(draw.item()))
            })
            .never_zero()],
        ),
        group(
            million(data::scored_member),
            [
                row("ZRANK, one sorted set", &[64], |_, draw| {
                    format!("ZRANK zset {}", member(draw.item()))
                }),
                row("ZRANGE BYSCORE LIMIT 0 20", &[16], |_, draw| {
                    format!("ZRANGE zset {} +inf BYSCORE LIMIT 0 20", data::score(draw.item()))
                }),
                row("ZINCRBY, one sorted set", &[64], |_, draw| {
                    format!("ZINCRBY zset {} {}", draw.rng.u32(1..1000), member(draw.item()))
                }),
            ],
        ),
        group(
            million(data::stream_entry),
            [row("XADD, one stream", &[64], |index, _| data::stream_entry(index))],
        ),
    ]
}

/// These are not scaled: a smaller HyperLogLog would not be dense.
fn sketches() -> [Group; 2] {
    let visitor = |item| format!("PFADD {} {}", key(item % HYPERLOGLOGS), member(item));
    [
        group(
            DataSet { items: HYPERLOGLOGS * 20_000, insert: visitor },
            [
                row("PFCOUNT of 10 keys", &[1], |_, _| {
                    (0..HYPERLOGLOGS).fold("PFCOUNT".into(), |line, item| line + " " + &key(item))
                })
                .never_zero(),
                row("PFADD, one dense key", &[64], |_, draw| {
                    format!("PFADD {} {}", key(0), member(draw.rng.usize(..MILLION)))
                }),
            ],
        ),
        group(
            DataSet { items: 16, insert: data::long_string::<{ 1 << 20 }> },
            [
                row("BITCOUNT of 1 MB", &[1], |_, draw| format!("BITCOUNT {}", key(draw.item())))
                    .never_zero(),
                row("BITOP AND of two 1 MB keys", &[1], |_, draw| {
                    format!("BITOP AND result {} {}", key(draw.item()), key(draw.item()))
                })
                .never_zero(),
            ],
        ),
    ]
}
