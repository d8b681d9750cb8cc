//! What is measured. Keys have 12 bytes and values 16, and each is chosen uniformly at random.

use fastrand::Rng;

const MILLION: usize = 1_000_000;
const VALUE: &str = "value-0123456789";
const SCRIPT: &str = r#"redis.call("INCR",KEYS[1]);return(redis.call("EXPIRE",KEYS[1],3600))"#;
const SCRIPT_SHA: &str = "f9625c9b1b72c3baae09601c024eae2e9b70182c";

pub struct DataSet {
    pub name: &'static str,
    pub items: usize,
    /// The command that adds the item with this number.
    pub insert: fn(usize) -> String,
}

pub struct Speed {
    pub name: &'static str,
    /// How many commands are in flight on a connection.
    pub depths: &'static [usize],
    pub data: DataSet,
    /// The command with this place in the stream.
    pub request: fn(usize, &mut Rng) -> String,
}

pub fn speeds() -> Vec<Speed> {
    let row = |name, depths, insert, request| Speed {
        name,
        depths,
        data: DataSet { name, items: MILLION, insert },
        request,
    };
    vec![
        // No server can do more with a key than it does without one.
        Speed {
            name: "PING",
            depths: &[1, 16, 64],
            data: DataSet { name: "", items: 0, insert: string },
            request: |_, _| "PING".into(),
        },
        row("GET", &[1, 16, 64], string, |_, rng| format!("GET {}", key(any(rng)))),
        row("SET", &[1, 16, 64], string, |_, rng| string(any(rng))),
        row("SET with EX", &[64], string, |_, rng| expiring_string(any(rng))),
        row(
            "INCR",
            &[64],
            |item| format!("SET {} 0", key(item)),
            |_, rng| format!("INCR {}", key(any(rng))),
        ),
        row("MGET of 10 keys", &[16], string, |_, rng| {
            (0..10).fold("MGET".into(), |line, _| line + " " + &key(any(rng)))
        }),
        row(
            "HSET and HGET, two-field hashes",
            &[64],
            |item| format!("HSET {} field0 {VALUE} field1 {VALUE}", key(item)),
            |index, rng| match index % 2 {
                0 => format!("HSET {} field{} {VALUE}", key(any(rng)), rng.u8(..2)),
                _ => format!("HGET {} field{}", key(any(rng)), rng.u8(..2)),
            },
        ),
        row("LPUSH and RPOP, one list", &[64], list_item, |index, _| {
            if index % 2 == 0 { list_item(index) } else { "RPOP list".into() }
        }),
        row("SISMEMBER, one set", &[64], set_member, |_, rng| {
            format!("SISMEMBER set {}", member(any(rng)))
        }),
        row("ZINCRBY, one sorted set", &[64], scored_member, |_, rng| {
            format!("ZINCRBY zset {} {}", rng.u32(1..1000), member(any(rng)))
        }),
        row("ZRANK, one sorted set", &[64], scored_member, |_, rng| {
            format!("ZRANK zset {}", member(any(rng)))
        }),
        row("ZRANGE BYSCORE LIMIT 0 20", &[16], scored_member, |_, rng| {
            format!("ZRANGE zset {} +inf BYSCORE LIMIT 0 20", any(rng))
        }),
        row(
            "EVALSHA of INCR and EXPIRE",
            &[16],
            |_| format!("SCRIPT LOAD {SCRIPT}"),
            |_, rng| format!("EVALSHA {SCRIPT_SHA} 1 {}", key(any(rng))),
        ),
        row(
            "PFADD, one dense key",
            &[64],
            |item| format!("PFADD visitors {}", member(item)),
            |_, rng| format!("PFADD visitors {}", member(any(rng))),
        ),
    ]
}

pub fn data_sets() -> Vec<DataSet> {
    let row = |name, items, insert| DataSet { name, items, insert };
    vec![
        row("2M strings", 2 * MILLION, string as fn(usize) -> String),
        row("2M strings with a TTL", 2 * MILLION, expiring_string),
        row("1M hashes of five fields", MILLION, |item| {
            (0..5).fold(format!("HSET {}", key(item)), |line, field| {
                format!("{line} field{field} {VALUE}")
            })
        }),
        row("One set of 2M members", 2 * MILLION, set_member),
        row("One sorted set of 2M members", 2 * MILLION, scored_member),
        row("One list of 5M items", 5 * MILLION, list_item),
        row("An idle server, in all", 0, string),
    ]
}

fn any(rng: &mut Rng) -> usize {
    rng.usize(..MILLION)
}

fn key(item: usize) -> String {
    format!("key:{item:08}")
}

/// 13 bytes.
fn member(item: usize) -> String {
    format!("user:{item:08}")
}

fn string(item: usize) -> String {
    format!("SET {} {VALUE}", key(item))
}

fn expiring_string(item: usize) -> String {
    format!("{} EX 3600", string(item))
}

fn list_item(_: usize) -> String {
    format!("LPUSH list {VALUE}")
}

fn set_member(item: usize) -> String {
    format!("SADD set {}", member(item))
}

/// Scores are scattered over the first million, so that members do not arrive in order.
fn scored_member(item: usize) -> String {
    format!("ZADD zset {} {}", item * 618_033 % MILLION, member(item))
}
