use crate::Family;
use crate::generator::pick;

#[test]
fn hashes() {
    // Few names, so that most commands find their fields.
    let word = |_: &str, argument: &str, rng: &mut fastrand::Rng| {
        (argument == "field" && rng.u8(..8) > 0).then(|| pick(&["a", "b", "c", "d", "e", "1"], rng))
    };
    // Redis takes HSETEX's trailing options for values when it chooses an encoding, and these
    // deadlines are longer than a packed value may be.
    let admits = |request: &[String]| {
        let mut trailing = request.iter().skip_while(|word| !word.eq_ignore_ascii_case("FIELDS"));
        request[0] != "hsetex" || !trailing.any(|word| word.eq_ignore_ascii_case("PXAT"))
    };
    Family { word, admits, ..Family::of("hash") }.compare();
}
