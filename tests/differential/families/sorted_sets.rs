use crate::Family;
use crate::generator::pick;

const SCORE_BOUNDS: &[&str] = &[
    "-inf", "-inf", "+inf", "+inf", "(inf", "0", "(0", "1", "(1", "2", "3", "(3", "-1", "-2", "(",
    "1e999", " 1", "0x2",
];
const LEX_BOUNDS: &[&str] =
    &["-", "-", "+", "+", "[a", "(a", "[c", "(c", "[ab", "(e", "[", "(", "[2", "+a"];
const WEIGHTS: &[&str] = &["1", "2", "0", "-1", "0.1", "inf", "-inf"];

fn is_by_name(request: &[String]) -> bool {
    request.iter().any(|word| word.to_lowercase().contains("lex"))
}

#[test]
fn sorted_sets() {
    let word = |command: &str, argument: &str, rng: &mut fastrand::Rng| match (command, argument) {
        ("zrange" | "zrangestore", "start" | "stop" | "min" | "max") if rng.bool() => {
            Some(pick(&["0", "1", "2", "-1", "-2"], rng))
        }
        ("zrange", "start" | "stop") | (_, "min" | "max") => Some(pick(SCORE_BOUNDS, rng)),
        (_, "weight") => Some(pick(WEIGHTS, rng)),
        (_, "increment") if rng.bool() => Some(pick(WEIGHTS, rng)),
        _ => None,
    };
    // Where scores differ, Redis leaves a range by name unspecified.
    let admits = |request: &[String]| !is_by_name(request);
    Family { word, admits, ..Family::of("sorted-set") }.compare();
}

#[test]
fn sorted_sets_of_one_score() {
    let word = |_: &str, argument: &str, rng: &mut fastrand::Rng| match argument {
        "score" => Some("0".into()),
        "start" | "stop" | "min" | "max" => Some(pick(LEX_BOUNDS, rng)),
        _ => None,
    };
    // `other` may begin with two scores, and a damaged ZADD may take a member for a score.
    let admits = |request: &[String]| {
        let keeps_one_score = request[0].eq_ignore_ascii_case("zadd")
            && request.iter().all(|word| word.parse::<f64>().ok().is_none_or(|score| score == 0.0));
        (keeps_one_score || is_by_name(request)) && !request.iter().any(|word| word == "other")
    };
    Family { word, admits, ..Family::of("sorted-set") }.compare();
}
