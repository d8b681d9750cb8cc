use crate::Family;
use crate::generator::pick;

#[test]
fn hashes() {
    // Few names, so that most commands find their fields.
    let word = |_: &str, argument: &str, rng: &mut fastrand::Rng| {
        (argument == "field" && rng.u8(..8) > 0).then(|| pick(&["a", "b", "c", "d", "e", "1"], rng))
    };
    Family { word, ..Family::of("hash") }.compare();
}
