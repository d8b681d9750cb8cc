use crate::Family;
use crate::generator::pick;

#[test]
fn sets() {
    let word = |command: &str, argument: &str, rng: &mut fastrand::Rng| match (command, argument) {
        // Many integers, so that some sets hold nothing else.
        (_, "member") if rng.bool() => Some(pick(&["1", "2", "3", "4", "-7", "70000"], rng)),
        ("spop", "count") => Some(pick(&["0", "100", "100", "-1"], rng)),
        _ => None,
    };
    // What SPOP leaves is random, unless it takes nothing or all.
    let admits = |request: &[String]| !request[0].eq_ignore_ascii_case("spop") || request.len() > 2;
    Family { word, admits, ..Family::of("set") }.compare();
}
