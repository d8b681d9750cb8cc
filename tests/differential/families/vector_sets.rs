//! COMMAND DOCS does not say how a vector is written, so these requests have a grammar of their own.

use fastrand::Rng;

use crate::generator::{Request, pick, request};
use crate::rig::Rig;

const ATTRIBUTES: &[&str] = &[
    r#"{"n":1,"s":"abc","l":[1,"x"]}"#,
    r#"{"n":2.5,"s":"5","t":true}"#,
    r#"{"n":-3,"s":"","t":null,"o":{}}"#,
    "[1]",
];
const OPERANDS: &[&str] =
    &[".n", ".n", ".s", ".l", ".t", ".o", "1", "2.5", "-3", "'b'", "'5'", "null", "[1,'abc']"];
const OPERATORS: &[&str] =
    &["+", "-", "*", "/", "%", "**", "<", "<=", ">", "==", "!=", "in", "and", "or", "&&", "||"];

#[test]
fn vector_sets() {
    crate::compare(|_| {
        |seed| {
            let rng = &mut Rng::with_seed(seed);
            // With signs alone too many scores are equal, and the order of those is not fixed.
            let is_binary = rng.u8(..4) == 0;
            let shape = if is_binary { "BIN".into() } else { pick(&["", "NOQUANT", "M 5"], rng) };
            let reduction = pick(&["", "", "REDUCE 4"], rng);
            let first = request(&pick(&["SET other text", "HELLO 3"], rng));
            let rest = (0..50).map(|_| draw(&reduction, &shape, !is_binary, rng));
            [first].into_iter().chain(rest).map(|request| vec![request]).collect()
        }
    });
}

fn draw(reduction: &str, shape: &str, may_search: bool, rng: &mut Rng) -> Request {
    let (key, element) = (pick(&["k", "k", "k", "k", "other"], rng), rng.char('a'..='h'));
    let dimensions = if rng.u8(..20) == 0 { 3 } else { 6 };
    let parts = Vec::from_iter((0..dimensions).map(|_| (rng.f32() - 0.5).to_string()));
    let vector = format!("VALUES {dimensions} {}", parts.join(" "));
    let with = |line: String, last: String| [request(&line), vec![last]].concat();
    match rng.u8(..if may_search { 14 } else { 10 }) {
        0..2 => request(&format!("VADD {key} {reduction} {vector} {element} {shape}")),
        2..5 => with(
            format!("VADD {key} {reduction} {vector} {element} {shape} SETATTR"),
            pick(ATTRIBUTES, rng),
        ),
        5 => with(format!("VSETATTR {key} {element}"), pick(&["", ATTRIBUTES[0]], rng)),
        6 => request(&format!("{} {key} {element}", pick(&["VREM", "VISMEMBER", "VEMB"], rng))),
        7 => request(&format!("{} {key}", pick(&["VCARD", "VDIM"], rng))),
        8 => request(&format!("VRANGE {key} {}", pick(&["- +", "(b [f", "[c + 2", "+ -"], rng))),
        9 => {
            request(&format!("VADD {key} {vector} {element} {}", pick(&["M 4", "EF 0", "x"], rng)))
        }
        10 | 11 => {
            let query = if rng.bool() { vector } else { format!("ELE {element}") };
            let options = ["WITHSCORES", "WITHATTRIBS", "COUNT 2", "EPSILON 0.4", "TRUTH"];
            let options = Vec::from_iter(options.into_iter().filter(|_| rng.bool()));
            request(&format!("VSIM {key} {query} {}", options.join(" ")))
        }
        _ => with(format!("VSIM {key} {vector} FILTER"), expression(2, rng)),
    }
}

fn expression(depth: u8, rng: &mut Rng) -> String {
    if depth == 0 || rng.u8(..4) == 0 {
        return pick(OPERANDS, rng);
    }
    let [left, right] = [(); 2].map(|()| expression(depth - 1, rng));
    let whole = format!("{left} {} {right}", pick(OPERATORS, rng));
    match rng.u8(..4) {
        0 => format!("({whole})"),
        1 => format!("(not ({whole}))"),
        _ => whole,
    }
}

#[test]
fn a_large_graph_can_be_searched_by_the_other_server() {
    let (mut rig, mut rng) = (Rig::new(), Rng::with_seed(1));
    for element in 0..700 {
        let vector = Vec::from_iter((0..4).map(|_| (rng.f32() - 0.5).to_string())).join(" ");
        let line = format!("VADD k VALUES 4 {vector} {element} M 6 EF 20 NOQUANT");
        assert_eq!(rig.ruddle.ask(&line), rig.redis.ask(&line));
    }
    for element in (0..700).step_by(7) {
        let line = format!("VREM k {element}");
        assert_eq!(rig.ruddle.ask(&line), rig.redis.ask(&line));
    }
    crate::contents::swap_payloads(&mut rig.ruddle, &mut rig.redis).unwrap();
    for client in [&mut rig.ruddle, &mut rig.redis] {
        for element in (1..700).step_by(14) {
            let line = format!("VSIM k ELE {element} COUNT 3");
            assert_eq!(client.ask(&line), client.ask(&format!("{line} TRUTH")));
        }
    }
}
