use fastrand::Rng;

use crate::Family;
use crate::generator::pick;

#[test]
fn geo_within_a_region() {
    let word = |_: &str, argument: &str, rng: &mut Rng| match argument {
        "longitude" | "latitude" => Some((40.0 + rng.f64() * 3.0).to_string()),
        _ => word(argument, 600.0, rng),
    };
    Family { word, ..Family::of("geo") }.compare();
}

#[test]
fn geo_around_the_world() {
    let word = |_: &str, argument: &str, rng: &mut Rng| match argument {
        "longitude" if rng.u8(..12) == 0 => Some(pick(&["180", "-180", "0", "180.1"], rng)),
        "latitude" if rng.u8(..12) == 0 => Some(pick(&["85.05112878", "-85.05112878", "86"], rng)),
        "longitude" => Some((rng.f64() * 360.0 - 180.0).to_string()),
        "latitude" => Some((rng.f64() * 170.0 - 85.0).to_string()),
        _ => word(argument, 30_000.0, rng),
    };
    Family { word, ..Family::of("geo") }.compare();
}

fn word(argument: &str, longest: f64, rng: &mut Rng) -> Option<String> {
    match argument {
        "key" | "source" if rng.bool() => Some("k1".into()),
        "radius" | "width" | "height" if rng.u8(..8) > 0 => Some((rng.f64() * longest).to_string()),
        "member" | "member1" | "member2" => Some(rng.char('a'..='l').into()),
        _ => None,
    }
}
