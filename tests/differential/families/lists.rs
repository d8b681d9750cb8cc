use crate::Family;
use crate::generator::pick;

#[test]
fn lists() {
    let word = |_: &str, argument: &str, rng: &mut fastrand::Rng| match argument {
        // Few different items, so that searches find them.
        "element" | "pivot" if rng.bool() => Some(pick(&["a", "b", "1"], rng)),
        _ => None,
    };
    // Redis's LSET wraps an index near the ends of the integers round to an item that exists.
    let admits = |request: &[String]| {
        !request[0].eq_ignore_ascii_case("lset")
            || request.get(2).is_none_or(|index| index.len() < 19)
    };
    Family { word, admits, ..Family::of("list") }.compare();
}
