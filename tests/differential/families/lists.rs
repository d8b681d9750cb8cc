use crate::Family;
use crate::generator::pick;

#[test]
fn lists() {
    let word = |_: &str, argument: &str, rng: &mut fastrand::Rng| match argument {
        // Few different items, so that searches find them.
        "element" | "pivot" if rng.bool() => Some(pick(&["a", "b", "1"], rng)),
        _ => None,
    };
    // Redis wraps an index near the ends of the integers round to an item that exists.
    let admits = |request: &[String]| {
        let takes_index = ["lset", "lindex"].contains(&&*request[0].to_lowercase());
        !(takes_index && request.get(2).is_some_and(|index| index.len() >= 19))
    };
    Family { word, admits, ..Family::of("list") }.compare();
}
