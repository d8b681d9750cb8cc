use fastrand::Rng;

use crate::Family;
use crate::generator::pick;
use crate::rig::Rig;

const FAR_INDEXES: &str = "63 64 4096 70000 4294967296 18446744073709551613 18446744073709551614 18446744073709551615 -1 +2 03";
const NUMBERS: &str = "0.07 0.25 -3.75 1.0 -0.0 0.1 1e30 1e-5 inf 9223372036854775807 0x10 Ab AB";
const EXPRESSIONS: &str =
    r"^a b$ ^.$ [a-c] [^0-9] ^[[:digit:]]+$ a|1 (ab)+ x{13} x{2,}1? \. \d\d ( [a a{2,1} (a)\1 *a";

fn one_of(words: &str, rng: &mut Rng) -> Option<String> {
    Some(pick(&Vec::from_iter(words.split(' ')), rng))
}

#[test]
fn arrays() {
    let word = |command: &str, argument: &str, rng: &mut Rng| match (command, argument) {
        ("argrep", "start" | "end") if rng.bool() => one_of("- +", rng),
        (_, "index" | "start" | "end") if rng.u8(..10) == 0 => one_of(FAR_INDEXES, rng),
        (_, "index" | "start" | "end") => Some(rng.u8(..12).to_string()),
        (_, "value") if rng.u8(..3) == 0 => one_of(NUMBERS, rng),
        (_, "pattern") if rng.u8(..4) == 0 => one_of("a* [A-C] ?", rng),
        (_, "pattern") => one_of(EXPRESSIONS, rng),
        _ => None,
    };
    Family { word, ..Family::of("array") }.compare();
}

#[test]
fn regular_expressions_and_sums() {
    const MORE: &str = r") a{ a** \ [b-a] [[:foo:]] x.y ^y [\] a{256} (?i)a1 a| \<a \y a{,2} [a[b] [a&&b] \x41 \Qa.\E () + a{x} [[.a.]] []a] [a-] \W a+? \1 (?x)";
    let (mut rig, rng) = (Rig::new(), &mut Rng::with_seed(1));
    let mut compare =
        |words: &[&str]| assert_eq!(rig.ruddle.call(words), rig.redis.call(words), "{words:?}");
    compare(&["ARSET", "k", "0", "a.b", "A1", "x\ny", r"a\b", "ab{", "é", "]", "-12"]);
    for expression in EXPRESSIONS.split(' ').chain(MORE.split(' ')) {
        compare(&["ARGREP", "k", "-", "+", "RE", expression]);
        compare(&["ARGREP", "k", "+", "-", "RE", expression, "NOCASE"]);
    }
    for _ in 0..2000 {
        let number = (rng.f64() - 0.5) * 10f64.powi(rng.i32(-8..24));
        let text = if rng.bool() { number.to_string() } else { format!("{number:.2}") };
        compare(&["ARRING", "numbers", "2", &text]);
        for operation in ["SUM", "MIN", "XOR"] {
            compare(&["AROP", "numbers", "0", "1", operation]);
        }
    }
}
