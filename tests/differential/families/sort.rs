//! SORT needs data that its patterns lead to, so it has requests of its own.

use fastrand::Rng;

use crate::generator::{Request, pick};

/// Redis's SORT turns a small sorted set into a skiplist, which is a listed departure.
const SETUP: &str = "CONFIG SET zset-max-listpack-entries 0
    RPUSH list 3 1 2 10 1.0 -4 2
    RPUSH words b a 1 B ab 3
    SADD integers 3 10 2 1
    SADD set b 2 a 1
    ZADD zset 1 10 2 3 2 1 4 2
    MSET w1 5 w2 -1.5 w3 5 wa 1e3 t1 x t2 y t3 x t10 z string x
    HSET h1 f 9 g a
    HSET h2 f 1 g b
    HSET w10 f 1";
const KEYS: &[&str] =
    &["list", "list", "words", "integers", "set", "zset", "string", "missing", "out"];
const PATTERNS: &[&str] =
    &["w*", "t*", "h*->f", "h*->g", "w*->f", "h*->", "h*", "#", "nosort", "w1", "*"];
const BOUNDS: &[&str] = &["0", "1", "2", "3", "9", "-1", "9223372036854775807", "x"];

#[test]
fn sort() {
    crate::compare(|_| {
        |seed| {
            let rng = &mut Rng::with_seed(seed);
            let setup = SETUP.lines().map(crate::generator::request);
            setup.chain((0..30).map(|_| request(rng))).map(|request| vec![request]).collect()
        }
    });
}

fn request(rng: &mut Rng) -> Request {
    let mut request = vec![pick(&["SORT", "SORT", "SORT_RO"], rng), pick(KEYS, rng)];
    for _ in 0..rng.usize(..5) {
        let option = pick(&["BY", "GET", "GET", "LIMIT", "ASC", "DESC", "ALPHA", "STORE"], rng);
        let operands: &[&[&str]] = match &*option {
            "BY" | "GET" => &[PATTERNS],
            "LIMIT" => &[BOUNDS, BOUNDS],
            "STORE" => &[&["out", "out", "string"]],
            _ => &[],
        };
        request.push(option);
        request.extend(operands.iter().map(|words| pick(words, rng)));
    }
    // Here Redis leaves ties to chance: to an unstable sort, or to a sorted set's hash table.
    let has = |word: &str| request.iter().any(|known| known == word);
    if has("BY") && has("ALPHA") && (has("LIMIT") || has("zset")) {
        return self::request(rng);
    }
    if rng.u8(..5) == 0 {
        request.splice(..0, ["EVAL", "return redis.pcall(unpack(ARGV))", "0"].map(String::from));
    }
    request
}
