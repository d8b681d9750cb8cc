use crate::Family;
use crate::generator::pick;
use crate::rig::Rig;
use crate::support::wire::Value;

#[test]
fn hyperloglogs() {
    let word = |_: &str, argument: &str, rng: &mut fastrand::Rng| match argument {
        "element" => Some(rng.u32(..200).to_string()),
        // Its reply has 16,384 items.
        "subcommand" if rng.u8(..50) == 0 => Some("GETREG".into()),
        "subcommand" => Some(pick(&["DECODE", "DECODE", "ENCODING", "TODENSE", "other"], rng)),
        _ => None,
    };
    Family { word, ..Family::of("hyperloglog") }.compare();
}

#[test]
fn hyperloglogs_have_redis_bytes_on_the_way_from_sparse_to_dense() {
    let mut rig = Rig::new();
    // The higher limit keeps it sparse while its runs crowd together and join.
    for (longest_sparse, batch) in [(3000, 10), (12_000, 200)] {
        compare(&mut rig, "FLUSHALL");
        compare(&mut rig, &format!("CONFIG SET hll-sparse-max-bytes {longest_sparse}"));
        for round in 0.. {
            let elements = String::from_iter((0..batch).map(|number| format!(" {round}:{number}")));
            compare(&mut rig, &format!("PFADD all {elements}"));
            compare(&mut rig, &format!("PFADD part{} {elements}", round % 2));
            for line in ["GET all", "PFCOUNT all", "GET all", "PFCOUNT part0 part1"] {
                compare(&mut rig, line);
            }
            let is_dense = compare(&mut rig, "PFDEBUG ENCODING all").text() == "dense";
            if is_dense || round % 32 == 0 {
                compare(&mut rig, "PFMERGE merged part0 part1");
                compare(&mut rig, "GET merged");
            }
            if is_dense {
                break;
            }
        }
    }
}

#[track_caller]
fn compare(rig: &mut Rig, line: &str) -> Value {
    let reply = rig.ruddle.ask(line);
    assert_eq!(reply, rig.redis.ask(line), "{line}");
    reply
}
