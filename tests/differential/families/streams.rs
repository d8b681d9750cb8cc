use fastrand::Rng;

use crate::generator::{Generator, Step, pick, request};
use crate::{Family, compare};

/// Ids with this prefix are centuries ahead, so that `*` goes on from them whatever the time.
const AHEAD: &str = "90000000000";

#[test]
fn streams() {
    let word = |command: &str, argument: &str, rng: &mut Rng| word("", command, argument, rng);
    // `*` reads the clock, and an idempotent message with an old id is forgotten at any moment.
    let admits = |request: &[String]| {
        !has(request, "*") && !has(request, "xidmprecord") && is_timeless(request)
    };
    compare_with_traffic(Family { word, admits, ..Family::of("stream") }, "");
}

#[test]
fn streams_ahead_of_the_clock() {
    let word = |command: &str, argument: &str, rng: &mut Rng| word(AHEAD, command, argument, rng);
    // No stream may come to be, or be set back, that is behind the clock.
    let admits = |request: &[String]| {
        let stays_ahead = match &*request[0].to_lowercase() {
            // Anywhere else, the word is a key, a field or a value.
            "xadd" => request.get(2).is_some_and(|word| word.eq_ignore_ascii_case("nomkstream")),
            "xsetid" => request.get(2).is_some_and(|id| id.starts_with(AHEAD)),
            _ => !has(request, "mkstream"),
        };
        stays_ahead && !has(request, "other") && is_timeless(request)
    };
    compare_with_traffic(Family { word, admits, ..Family::of("stream") }, AHEAD);
}

/// Random commands alone would seldom meet a group with entries pending.
fn compare_with_traffic(family: Family, prefix: &str) {
    compare(|rig| {
        let generator = Generator::new(&family, rig);
        move |seed| {
            let (rng, mut steps) = (&mut Rng::with_seed(!seed), Vec::new());
            for (index, step) in generator.sequence(seed).into_iter().enumerate() {
                steps.push(step);
                steps.extend(traffic(prefix, index / 3 + 1, rng));
            }
            steps
        }
    });
}

fn traffic(prefix: &str, millis: usize, rng: &mut Rng) -> Option<Step> {
    let (key, group) = (pick(&["k1", "k1", "k2"], rng), pick(&["g", "g", "h"], rng));
    let line = match rng.u8(..12) {
        0..5 => format!("XADD {key} {prefix}{millis:02}-* f {millis}"),
        5 => format!("XGROUP CREATE {key} {group} 0"),
        6 | 7 => format!("XREADGROUP GROUP {group} c COUNT 2 STREAMS {key} >"),
        8 => format!("XACK {key} {group} {0}{1:02} {0}{1:02}-1", prefix, rng.usize(..=millis)),
        _ => return None,
    };
    Some(vec![request(&line)])
}

fn word(prefix: &str, command: &str, argument: &str, rng: &mut Rng) -> Option<String> {
    let id = |rng: &mut Rng| {
        let millis = rng.u8(..22).min(rng.u8(..30));
        format!("{prefix}{millis:02}{}", pick(&["", "", "", "-0", "-1", "-1", "-*"], rng))
    };
    Some(match (command, argument) {
        (_, "key") if rng.bool() => "k1".into(),
        (_, "group") => pick(&["g", "g", "g", "h"], rng),
        (_, "consumer" | "pid" | "iid") => pick(&["c", "c", "d", "e"], rng),
        (_, "min-idle-time") => pick(&["0", "0", "0", "100000000"], rng),
        (_, "ms") => pick(&["0", "-5000000", "200000000"], rng),
        // Near the highest integer, Redis's count of entries would wrap. And false counts could
        // make a group read more than was added, which Redis does not take from a journal.
        (_, "entries-added") => pick(&["-1", "0", "5000000000"], rng),
        (_, "entries-read" | "entriesread") => pick(&["-2", "-1", "0", "0"], rng),
        (_, "threshold") if rng.bool() => rng.u8(..8).to_string(),
        ("xreadgroup", "id") if rng.bool() => ">".into(),
        (_, "start") if rng.bool() => "-".into(),
        (_, "end") if rng.bool() => "+".into(),
        (_, "start" | "end") if rng.bool() => format!("({}", id(rng)),
        (_, "id" | "start" | "end") if rng.u8(..12) == 0 => {
            pick(&["$", "+", "-", "0", "18446744073709551615-18446744073709551615"], rng)
        }
        (_, "start" | "end" | "threshold") => id(rng),
        _ if argument.ends_with("id") => id(rng),
        _ => return None,
    })
}

fn has(request: &[String], word: &str) -> bool {
    request.iter().any(|other| other.eq_ignore_ascii_case(word))
}

/// Damage can move a small number to where an idle time belongs, and timing would then decide.
fn is_timeless(request: &[String]) -> bool {
    let after_keyword =
        request.windows(2).filter(|pair| has(&pair[..1], "idle") || has(&pair[..1], "claim"));
    let in_place = request.get(4).filter(|_| request[0].to_lowercase().ends_with("claim"));
    let mut idle_times = after_keyword.map(|pair| &pair[1]).chain(in_place);
    idle_times.all(|millis| !matches!(millis.parse(), Ok(1..100_000)))
}
