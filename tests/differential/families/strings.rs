use crate::Family;
use crate::generator::pick;

#[test]
fn strings() {
    let word = |_: &str, argument: &str, rng: &mut fastrand::Rng| match argument {
        // The first is the digest of "a".
        "ifdeq-digest" | "ifdne-digest" => {
            Some(pick(&["e6c632b61e964e1f", "0000000000000000"], rng))
        }
        "lowerbound" | "upperbound" => Some(pick(
            &[
                "0",
                "2",
                "-5",
                "100",
                "1.5",
                "inf",
                "-inf",
                "9223372036854775807",
                "-9223372036854775808",
            ],
            rng,
        )),
        _ => None,
    };
    // Redis answers a malformed digest twice.
    let admits = |request: &[String]| {
        request
            .windows(2)
            .all(|pair| !pair[0].to_uppercase().starts_with("IFD") || pair[1].len() == 16)
    };
    Family { word, admits, ..Family::of("string") }.compare();
}
