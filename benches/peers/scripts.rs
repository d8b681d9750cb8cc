//! The scripts that rows call. Spaces part the words of a request, so they make do with tabs.

use sha1::{Digest, Sha1};

use crate::data::{DataSet, key};
use crate::load::Draw;

pub const COUNTING: &str =
    r#"redis.call("INCR",KEYS[1]);return(redis.call("EXPIRE",KEYS[1],3600))"#;
pub const JSON: &str = "return(cjson.encode(cjson.decode(ARGV[1])))";
pub const MESSAGEPACK: &str =
    r#"return(cmsgpack.unpack(cmsgpack.pack({1,"two",{3,4},{key=KEYS[1]}}))[4].key)"#;
pub const BITS: &str = "local\th=0;for\ti=1,50\tdo\th=bit.bxor(bit.lshift(h,5),i)end;return(h)";

/// Loads them all.
pub const ALL: DataSet = DataSet {
    items: 4,
    insert: |item| format!("SCRIPT LOAD {}", [COUNTING, JSON, MESSAGEPACK, BITS][item]),
};

/// A call with one random key.
pub fn evalsha(script: &str, draw: &mut Draw) -> String {
    let sha = String::from_iter(Sha1::digest(script).iter().map(|byte| format!("{byte:02x}")));
    format!("EVALSHA {sha} 1 {}", key(draw.item()))
}
