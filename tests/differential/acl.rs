//! Random rules, and what each server then allows.

use fastrand::Rng;

use crate::generator::pick;
use crate::rig::Rig;

const RULES: &str = "on off nopass resetpass >a >b <a reset allkeys resetkeys ~k* ~other %R~k1 %W~k1 %RW~k2 %X~k allchannels resetchannels &c* &news \
    +@all -@all +@read -@write +@string -@dangerous +@pubsub +@admin +get -get +set +copy -mset +config -config +config|get -config|set +select|0 +nosuch \
    clearselectors (+get (+@write ~k2) &c1) (+@all)";
const REQUESTS: &[&str] = &[
    "GET k1",
    "SET k1 v",
    "SET k1 v GET",
    "MSET k1 v other v",
    "COPY k1 k2",
    "STRLEN k1",
    "DEL k2",
    "LMOVE k1 k2 LEFT LEFT",
    "ZUNIONSTORE k2 1 other",
    "SORT k1 STORE other",
    "XREAD STREAMS k1 other 0 0",
    "EVAL s 1 k1",
    "EVAL_RO s 1 k1",
    "PUBLISH c1 m",
    "SUBSCRIBE c1 news",
    "PSUBSCRIBE c*",
    "PSUBSCRIBE c1*",
    "UNSUBSCRIBE x",
    "CONFIG GET x",
    "CONFIG SET x y",
    "SELECT 0",
    "SELECT 1",
    "AUTH x",
    "FLUSHALL",
];

#[test]
fn users_are_described_and_judged_alike() {
    let (mut rig, rules) = (Rig::new(), Vec::from_iter(RULES.split_whitespace()));
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let mut history = String::new();
        let changes = (0..6).map(|_| {
            (0..rng.usize(1..4))
                .fold(format!("ACL SETUSER u{seed}"), |line, _| line + " " + &pick(&rules, rng))
        });
        let questions = REQUESTS.iter().map(|request| format!("ACL DRYRUN u{seed} {request}"));
        for line in changes.chain([format!("ACL GETUSER u{seed}")]).chain(questions) {
            let (ours, theirs) = (rig.ruddle.ask(&line), rig.redis.ask(&line));
            // Ruddle keeps a password out of the error.
            assert!(
                ours == theirs || (ours.text().contains("(redacted)") && theirs.is_error()),
                "{history}{line}\n  Ruddle: {ours}\n  Redis:  {theirs}"
            );
            history.extend(line.starts_with("ACL SETUSER").then(|| line + "\n"));
        }
    }
}
