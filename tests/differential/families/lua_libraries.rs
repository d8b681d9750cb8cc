//! The same scripts on both servers: a list of edge cases, and random input for each parser.

use fastrand::Rng;

use crate::generator::{Step, pick};
use crate::rig::Rig;

/// Turns any values into text, since a reply would lose fractions, nils and the keys of tables.
const SHOW: &str = "local function show(...) local parts = {} \
    for i = 1, select('#', ...) do local value = select(i, ...) \
        if type(value) == 'table' then parts[i] = '{#' .. #value \
            for k, v in pairs(value) do parts[i] = parts[i] .. ' ' .. show(k, v) end \
        elseif type(value) == 'number' then parts[i] = string.format('%.17g', value) \
        elseif type(value) == 'function' then parts[i] = 'function' \
        else parts[i] = type(value) .. ':' .. tostring(value) end end \
    return table.concat(parts, ',') end";

const JSON_PIECES: &[&str] = &[
    "[", "[", "]", "]", "{", "}", ",", ",", ":", " ", "\"", "\"a\"", "{\"k\":", "\\", "\\n",
    "\\u00e9", "\\ud83d", "\\ude00", "é", "null", "true", "0", "1", "25", "-", "+", ".", "e", "0x",
    "p", "inf", "nan",
];
/// Markers of each kind, and small numbers for them to take as lengths.
const MESSAGEPACK_BYTES: &[u8] =
    b"\0\0\x01\x01\x02\x7f\x80\x81\x90\x91\x92\x93\xa0\xa1\xc0\xc2\xc3\xc4\xca\xcc\xcd\xce\xcf\xd0\xd1\xd2\xd9\xda\xdc\xde\xff";
const STRUCT_OPTIONS: &[&str] = &[
    "b", "B", "h", "H", "l", "L", "T", "i", "I3", "i7", "i16", "f", "d", "c", "c2", "c0", "s", "x",
    " ", "<", ">", "!", "!2",
];
const BIT_FUNCTIONS: &[&str] = &[
    "tobit", "tohex", "bnot", "bswap", "band", "bor", "bxor", "lshift", "rshift", "arshift", "rol",
    "ror",
];

#[test]
fn edge_cases() {
    let mut rig = Rig::new();
    let cases = include_str!("lua_libraries.txt").lines().filter(|line| !line.is_empty());
    let differences = Vec::from_iter(cases.filter_map(|case| rig.difference(&[eval(case)])));
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn random_input() {
    crate::compare(|_| {
        |seed| {
            let rng = &mut Rng::with_seed(seed);
            (0..8).flat_map(|_| expressions(rng)).map(|expression| eval(&expression)).collect()
        }
    });
}

/// A case is a list of expressions, or statements that end in a `return`.
fn eval(case: &str) -> Step {
    let body = if case.contains("return ") { case.into() } else { format!("return {case}") };
    vec![vec!["EVAL".into(), format!("{SHOW} return show((function() {body} end)())"), "0".into()]]
}

fn expressions(rng: &mut Rng) -> [String; 9] {
    let json = several(rng, "", |rng| pick(JSON_PIECES, rng));
    let bytes = several(rng, "", |rng| format!("\\{}", rng.choice(MESSAGEPACK_BYTES).unwrap()));
    let format = several(rng, "", |rng| pick(STRUCT_OPTIONS, rng));
    let (value, numbers) = (value(rng, 3), several(rng, ",", number));
    let (function, precision) = (pick(BIT_FUNCTIONS, rng), rng.u8(1..=14));
    [
        format!("cjson.decode([=[{json} ]=])"),
        format!("cjson.encode({value}), cjson.decode(cjson.encode({value}))"),
        format!(
            "local json = cjson.new() json.encode_number_precision({precision}) return json.encode({{{numbers}}})"
        ),
        format!("cmsgpack.pack({value}), cmsgpack.unpack(cmsgpack.pack({value}))"),
        format!("cmsgpack.unpack_limit('{bytes}', {}, {})", rng.u8(..3), rng.u8(..2)),
        format!("struct.pack('{format}', {numbers}, {numbers})"),
        format!("struct.unpack('{format}', string.rep('{bytes}', 9), {})", rng.u8(1..4)),
        format!("struct.size('{format}')"),
        format!("bit.{function}({numbers})"),
    ]
}

fn value(rng: &mut Rng, depth: u8) -> String {
    let keys = ["", "", "", "", "", "a=", "b=", "[3]=", "[12]=", "[0.5]="];
    match rng.u8(..if depth == 0 { 2 } else { 4 }) {
        0 => number(rng),
        1 => pick(
            &["nil", "true", "cjson.null", "{}", "''", r"'a/\n\200'", "string.rep('x', 300)"],
            rng,
        ),
        _ => format!("{{{}}}", several(rng, ",", |rng| pick(&keys, rng) + &value(rng, depth - 1))),
    }
}

fn number(rng: &mut Rng) -> String {
    let integer = rng.i64(..) >> rng.u8(..64);
    match rng.u8(..4) {
        0 => format!("{integer}e{}", rng.i8(-25..5)),
        1 => format!("{integer}/8"),
        _ => integer.to_string(),
    }
}

fn several(rng: &mut Rng, separator: &str, mut one: impl FnMut(&mut Rng) -> String) -> String {
    Vec::from_iter((0..rng.usize(1..7)).map(|_| one(rng))).join(separator)
}
