use crate::Family;
use crate::generator::pick;

const OFFSETS: &[&str] =
    &["0", "0", "1", "7", "8", "13", "63", "64", "100", "1500", "-1", "4294967296"];
const FIELD_OFFSETS: &[&str] = &["#0", "#1", "#3", "#-1", "#4294967296"];
const TYPES: &[&str] =
    &["u1", "i1", "u4", "i5", "u8", "i8", "i16", "u32", "u63", "i63", "i64", "i64"];
const LEAST: &str = "-9223372036854775808";

#[test]
fn bitmaps() {
    let word = |command: &str, argument: &str, rng: &mut fastrand::Rng| {
        let words = match (command, argument) {
            ("bitfield" | "bitfield_ro", "offset") if rng.u8(..4) == 0 => FIELD_OFFSETS,
            (_, "offset") => OFFSETS,
            (_, "encoding") if rng.u8(..20) == 0 => &["u64", "i65", "i0", "I8", "8"],
            (_, "encoding") => TYPES,
            ("setbit", "value") | (_, "bit") => &["0", "1", "0", "1", "1", "2"],
            _ => return None,
        };
        Some(pick(words, rng))
    };
    // Redis's own range check overflows on the least integer, and saturates it to the greatest.
    let admits = |request: &[String]| {
        !request.windows(4).any(|step| step[0].eq_ignore_ascii_case("SET") && step[3] == LEAST)
    };
    Family { word, admits, ..Family::of("bitmap") }.compare();
}
