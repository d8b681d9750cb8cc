use crate::script::{converse, converse_with};
use crate::support::eventually;
use crate::support::process::Process;

#[test]
fn samples_are_kept_in_order_of_time() {
    converse(
        r#"
        TS.ADD k 20 2.5 LABELS room a  -> 20
        TS.MADD k 10 0.5 none 1 1 k * 100 -> [10, -ERR TSDB: the key is not a TSDB key, 1800000000000]
        TS.RANGE k - +                 -> [[10, 5E-1], [20, 2.5], [1800000000000, 100]]
        TS.REVRANGE k - 20 COUNT 1     -> [[20, 2.5]]
        TS.DEL k 15 +                  -> 2
        TS.GET k                       -> [10, 5E-1]
        TYPE k                         -> TSDB-TYPE
        HELLO 3                        -> {...
        TS.GET k                       -> [10, ,0.5]
        TS.MGET WITHLABELS FILTER room=a -> {"k": [{"room": "a"}, [10, ,0.5]]}
    "#,
    );
}

#[test]
fn values_are_read_and_written_as_the_module_does() {
    converse(
        r#"
        TS.CREATE k                    -> OK
        TS.MADD k 1 -0 k 2 1e21 k 3 -NaN k 4 1e15 k 5 1e16 k 6 9007199254740992 -> [1, 2, 3, 4, 5, 6]
        TS.RANGE k - +                 -> [[1, -0], [2, 1E21], [3, NaN], [4, 1000000000000000], [5, 1E16], [6, 9007199254740992]]
        TS.ADD k 7 .5                  -> -ERR TSDB: invalid value
        TS.ADD k 7 5.                  -> -ERR TSDB: invalid value
        TS.ADD k 7 05                  -> -ERR TSDB: invalid value
        TS.ADD k 7 inf                 -> -ERR TSDB: invalid value
        TS.ADD k 7 1e999               -> -ERR TSDB: invalid value
        TS.ADD k -1 1                  -> -ERR TSDB: invalid timestamp, must be a nonnegative integer
        TS.INCRBY k 1 TIMESTAMP -1     -> -ERR TSDB: invalid timestamp
        TS.CREATE c CHUNK_SIZE 50      -> -ERR TSDB: CHUNK_SIZE value must be a multiple of 8...
        TS.ADD c 1 1 LABELS a b,c      -> -ERR TSDB: Couldn't parse LABELS
        EXISTS c                       -> 0
    "#,
    );
}

#[test]
fn duplicates_retention_and_ignoring() {
    converse(
        r#"
        TS.CREATE k RETENTION 100      -> OK
        TS.ADD k 50 1                  -> 50
        TS.ADD k 50 2                  -> -ERR TSDB: Error at upsert...
        TS.ADD k 50 2 ON_DUPLICATE sum -> 50
        TS.ADD k 50 nan ON_DUPLICATE max -> -ERR TSDB: Error at upsert...
        TS.ADD k 50 nan ON_DUPLICATE last -> 50
        TS.DECRBY k 1 TIMESTAMP 50     -> 50
        TS.GET k                       -> [50, 2]
        TS.INCRBY k 5 TIMESTAMP 200    -> 200
        TS.ADD k 99 1                  -> -ERR TSDB: Timestamp is older than retention
        TS.ALTER k DUPLICATE_POLICY last IGNORE 10 0.5 -> OK
        TS.ADD k 210 7.5               -> 200
        TS.ADD k 211 7.5               -> 211
        TS.RANGE k - +                 -> [[200, 7], [211, 7.5]]
        TS.INFO k                      -> [totalSamples, 2, memoryUsage, ...
    "#,
    );
}

#[test]
fn buckets_with_every_option() {
    converse(
        r#"
        TS.CREATE k                    -> OK
        TS.MADD k 10 1 k 15 3 k 25 nan k 40 8 -> [10, 15, 25, 40]
        TS.RANGE k - + AGGREGATION min,max,countnan 10 -> [[10, 1, 3, 0], [20, NaN, NaN, 1], [40, 8, 8, 0]]
        TS.RANGE k - + AGGREGATION last,sum 10 BUCKETTIMESTAMP mid EMPTY -> [[15, 3, 4], [25, 3, 0], [35, 3, 0], [45, 8, 8]]
        TS.RANGE k 12 + ALIGN start AGGREGATION count 20 COUNT 1 -> [[12, 1]]
        TS.RANGE k 30 35 AGGREGATION twa 10 EMPTY -> [[30, 6.5]]
        TS.REVRANGE k - + FILTER_BY_TS 40 10 15 FILTER_BY_VALUE 2 9 -> [[40, 8], [15, 3]]
        TS.RANGE k - + ALIGN start AGGREGATION sum 5 -> -ERR TSDB: start alignment can only...
        TS.RANGE k - + EMPTY AGGREGATION sum 5 -> -ERR TSDB: EMPTY flag should be...
        TS.ADD k 9223372036854775807 1 -> 9223372036854775807
        TS.RANGE k - + AGGREGATION sum 1 EMPTY -> -ERR TSDB: EMPTY would report more than 5000000 empty buckets
        TS.REVRANGE k - + COUNT 2 AGGREGATION sum 1 EMPTY -> [[9223372036854775807, 1], [9223372036854775806, 0]]
    "#,
    );
}

#[test]
fn series_are_found_by_their_labels_and_grouped() {
    converse(
        r#"
        TS.ADD a 1 1 LABELS kind t room x -> 1
        TS.ADD b 1 2 LABELS kind t room x floor 2 -> 1
        TS.ADD c 2 4 LABELS kind t room y -> 2
        TS.QUERYINDEX kind=t floor=    -> ["a", "c"]
        TS.QUERYINDEX room=(y,x) floor!= kind=t -> ["b"]
        TS.QUERYINDEX room!=x          -> -ERR TSDB: please provide at least one matcher
        TS.MGET SELECTED_LABELS floor FILTER kind=t room!=(x) -> [["c", [["floor", nil]], [2, 4]]]
        TS.MRANGE - + FILTER kind=t GROUPBY room REDUCE sum -> [["room=x", [], [[1, 3]]], ["room=y", [], [[2, 4]]]]
        TS.MREVRANGE - + COUNT 1 WITHLABELS FILTER kind=t GROUPBY kind REDUCE count -> [["kind=t", [["kind", "t"], ["__reducer__", "count"], ["__source__", "a,b,c"]], [[2, 1]]]]
        TS.ALTER a LABELS              -> OK
        RENAME b d                     -> OK
        PEXPIRE c 5                    -> 1
        after 10ms
        TS.QUERYINDEX kind=t           -> ["d"]
        ACL SETUSER u on nopass +@timeseries ~a -> OK
        AUTH u x                       -> OK
        TS.MGET FILTER kind=t          -> -NOPERM TSDB: current user doesn't have read permission...
        TS.MRANGE - + FILTER kind=t    -> -NOPERM TSDB: current user doesn't have read permission...
    "#,
    );
}

#[test]
fn a_rule_follows_late_samples_and_deletions() {
    converse(
        r#"
        TS.CREATE k                    -> OK
        TS.CREATE sums                 -> OK
        TS.CREATERULE k sums AGGREGATION sum 10 -> OK
        TS.CREATERULE sums k AGGREGATION sum 10 -> -ERR TSDB: the source key already has a source rule
        TS.MADD k 1 1 k 2 2 k 15 4 k 25 8 k 3 16 -> [1, 2, 15, 25, 3]
        TS.RANGE sums - +              -> [[0, 19], [10, 4]]
        TS.GET sums LATEST             -> [20, 8]
        TS.DEL k 2 2                   -> 1
        TS.DEL k 20 +                  -> 1
        TS.RANGE sums - +              -> [[0, 17]]
        TS.REVRANGE sums - + LATEST    -> [[10, 4], [0, 17]]
        TS.DELETERULE k sums           -> OK
        TS.DELETERULE k sums           -> -ERR TSDB: compaction rule does not exist
    "#,
    );
}

#[test]
fn a_rule_survives_renaming_and_never_reaches_an_unrelated_key() {
    converse(
        r#"
        TS.CREATE k                    -> OK
        TS.CREATE sums                 -> OK
        TS.CREATERULE k sums AGGREGATION sum 10 -> OK
        RENAME k source                -> OK
        RENAME sums target             -> OK
        TS.MADD source 1 1 source 11 2 -> [1, 11]
        TS.RANGE target - +            -> [[0, 1]]
        COPY source copy               -> 1
        TS.ADD copy 99 1               -> 99
        TS.RANGE target - + LATEST     -> [[0, 1], [10, 2]]

        # A series that once had a source of this name, and takes the place of the target.
        RENAME source kept             -> OK
        TS.CREATE source               -> OK
        TS.CREATE stranger             -> OK
        TS.CREATERULE source stranger AGGREGATION max 10 -> OK
        RENAME kept source             -> OK
        RENAME stranger target         -> OK
        TS.ADD source 21 4             -> 21
        TS.RANGE target - + LATEST     -> []

        TS.CREATERULE source target AGGREGATION max 10 -> OK
        TS.ADD source 31 4             -> 31
        SET target text                -> OK
        TS.ADD source 41 4             -> 41
        GET target                     -> "text"
    "#,
    );
}

#[test]
fn a_target_is_announced_before_its_source() {
    converse_with(
        "notify-keyspace-events Kd\nts-compaction-policy max:10m:1h",
        r#"
        CONFIG GET ts-compaction-policy -> ["ts-compaction-policy", "max:10m:1h"]
        TS.ADD k 1 5 LABELS a b        -> 1
        2: PSUBSCRIBE __keyspace*      -> ["psubscribe", "__keyspace*", 1]
        TS.ADD k 11 6                  -> 11
        2:                             -> ["pmessage", "__keyspace*", "__keyspace@0__:k_MAX_10", "ts.add:dest"]
        2:                             -> ["pmessage", "__keyspace*", "__keyspace@0__:k", "ts.add"]
        TS.MGET FILTER a=b aggregation=MAX time_bucket=10 -> [["k_MAX_10", [], [0, 5]]]
    "#,
    );
}

const DIRECTIVES: &str = "--ts-compaction-policy twa:10m:0;avg:20m:0:5m --ts-duplicate-policy sum \
                          --ts-retention-policy 1000000000000000";
const WRITES: [&str; 7] = [
    "TS.ADD k 1 1 LABELS a b",
    "TS.MADD k 1 2 k 12 0.3 k 27 4 k 5 1",
    "RENAME k_TWA_10 renamed",
    "TS.DEL k 12 12",
    "TS.INCRBY k 2",
    "TS.ADD k * 1",
    "TS.INCRBY counter 1 LABELS a b",
];
const READ: &str = "TS.MRANGE - + LATEST WITHLABELS FILTER a=b";

#[test]
fn a_replica_with_other_directives_and_its_own_clock_holds_the_same() {
    let primary = Process::ruddle(&format!("--repl-diskless-sync-delay 0 {DIRECTIVES}"));
    let replica = Process::ruddle("--ts-compaction-policy min:1s:0 --ts-retention-policy 1");
    let (mut writer, mut reader) = (primary.client(), replica.client());
    reader.expect(&format!("REPLICAOF 127.0.0.1 {}", primary.address.port()), "OK");
    reader.await_info("master_link_status", "up");
    for command in WRITES {
        assert!(!writer.ask(command).is_error(), "{command}");
    }
    let expected = writer.ask(READ);
    eventually("the replica has it all", || reader.ask(READ) == expected);
    reader.expect("DBSIZE", "6");
}

#[test]
fn rules_and_their_open_buckets_survive_a_rewrite_in_either_form() {
    for preamble in ["yes", "no"] {
        let flags = format!("--appendonly yes --aof-use-rdb-preamble {preamble} {DIRECTIVES}");
        let mut server = Process::ruddle(&flags);
        let mut client = server.client();
        for command in WRITES {
            client.ask(command);
        }
        let expected = client.ask(READ);
        client.ask("BGREWRITEAOF");
        client.await_info("aof_rewrites", "1");
        client.await_info("aof_rewrite_in_progress", "0");
        server.kill();
        server.restart();
        assert_eq!(server.client().ask(READ), expected);
        server.client().expect("TS.DELETERULE k renamed", "OK");
    }
}

/// A writer that finds a target's shard busy starts again, and must neither fail nor count twice.
#[test]
fn no_sample_is_lost_while_others_hold_the_targets() {
    const SAMPLES: i64 = 400;
    let server = Process::ruddle("--worker-threads 2 --ts-compaction-policy count:1m:0");
    std::thread::scope(|scope| {
        for key in ["a", "b", "c"] {
            let (mut writer, mut reader) = (server.client(), server.client());
            writer.expect(&format!("TS.ADD {key} 0 1 LABELS kind t"), "0");
            scope.spawn(move || {
                for time in 1..=SAMPLES {
                    writer.expect(&format!("TS.ADD {key} {time} 1"), &time.to_string());
                }
            });
            scope.spawn(move || {
                for _ in 0..SAMPLES {
                    reader.expect(&format!("TS.DEL {key}_COUNT_1 9999 +"), "0");
                    assert!(!reader.ask(&format!("TS.GET {key}_COUNT_1 LATEST")).is_error());
                }
            });
        }
    });
    server.client().expect(
        "TS.MRANGE - + AGGREGATION sum 9999 FILTER aggregation=COUNT GROUPBY kind REDUCE sum",
        &format!(r#"[["kind=t", [], [[0, {}]]]]"#, 3 * SAMPLES),
    );
}
