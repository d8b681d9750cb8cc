use crate::script::{converse, converse_with};

/// Plays the script on small sets, and again with every set in the large form.
#[track_caller]
fn converse_in_both_forms(script: &str) {
    converse(script);
    converse_with("zset-max-listpack-entries 0", script);
}

#[test]
fn members_sort_by_score_and_then_by_name() {
    converse_in_both_forms(
        r#"
        ZADD z 2 c 2 b -inf low 1.5 a -> 4
        ZRANGE z 0 -1              -> ["low", "a", "b", "c"]
        ZINCRBY z 1 a              -> "2.5"
        ZRANK z a                  -> 3
        ZREVRANK z b WITHSCORE     -> [2, "2"]
        ZRANK z x WITHSCORE        -> nil-array
        ZMSCORE z low x            -> ["-inf", nil]
        ZREM z a b x               -> 2
        ZCARD z                    -> 2
    "#,
    );
}

#[test]
fn zadd_obeys_its_conditions() {
    converse_in_both_forms(
        r#"
        ZADD z XX 1 a              -> 0
        EXISTS z                   -> 0
        ZADD z NX 5 a              -> 1
        ZADD z NX INCR 1 a         -> nil
        ZADD z GT CH 4 a 1 b       -> 1
        ZADD z LT CH 4 a 1 b       -> 1
        ZADD z XX INCR inf a       -> "inf"
        ZINCRBY z -inf a           -> -ERR resulting score is not a number (NaN)
        ZADD z 9 b nan c           -> -ERR value is not a valid float
        ZADD z NX XX 1 a           -> -ERR XX and NX options at the same time are not compatible
        ZADD z NX GT 1 a           -> -ERR GT, LT, and/or NX options...
        ZADD z INCR 1 a 2 b        -> -ERR INCR option supports a single increment-element pair
        ZRANGE z 0 -1 WITHSCORES   -> ["b", "1", "a", "inf"]
    "#,
    );
}

#[test]
fn ranges_go_by_rank_or_score_in_either_direction() {
    converse_in_both_forms(
        r#"
        ZADD z 1 a 2 b 3 c 4 d     -> 4
        ZRANGE z 0 1 REV           -> ["d", "c"]
        ZRANGE z (1 3 BYSCORE      -> ["b", "c"]
        ZRANGE z 3 1 BYSCORE       -> []
        ZRANGE z +inf (1 BYSCORE REV LIMIT 1 9 -> ["c", "b"]
        ZRANGEBYSCORE z 1 4 LIMIT -1 1 -> []
        ZRANGEBYSCORE z 1 4 LIMIT 3 9223372036854775807 -> ["d"]
        ZRANGE z 0 1 LIMIT 0 1     -> -ERR syntax error, LIMIT is only supported...
        ZCOUNT z 2 (4              -> 2
        ZCOUNT z x 4               -> -ERR min or max is not a float
        ZRANGESTORE top z 0 1 REV  -> 2
        ZRANGE top 0 -1            -> ["c", "d"]
        ZREMRANGEBYSCORE z 2 3     -> 2
        ZREMRANGEBYRANK z 0 -1     -> 2
        EXISTS z                   -> 0
    "#,
    );
}

#[test]
fn members_of_one_score_range_by_name() {
    converse_in_both_forms(
        r#"
        ZADD z 0 a 0 ab 0 b 0 c    -> 4
        ZRANGEBYLEX z (a [b        -> ["ab", "b"]
        ZREVRANGEBYLEX z + - LIMIT 0 1 -> ["c"]
        ZLEXCOUNT z + -            -> 0
        ZLEXCOUNT z a b            -> -ERR min or max not valid string range item
        ZREMRANGEBYLEX z - (b      -> 2
    "#,
    );
}

#[test]
fn sets_of_both_kinds_combine_with_weights() {
    converse_in_both_forms(
        r#"
        ZADD z 1 a 2 b inf c       -> 3
        SADD s b 7                 -> 2
        ZUNION 2 z s WITHSCORES    -> ["7", "1", "a", "1", "b", "3", "c", "inf"]
        ZUNION 1 z WEIGHTS 0 WITHSCORES -> ["a", "0", "b", "0", "c", "0"]
        ZINTER 2 z s WEIGHTS 1 5 AGGREGATE MAX WITHSCORES -> ["b", "5"]
        ZINTER 2 z s AGGREGATE COUNT WITHSCORES -> ["b", "2"]
        ZINTERCARD 2 z z LIMIT 2   -> 2
        ZDIFF 2 z s                -> ["a", "c"]
        ZDIFF 6 z s s s missing missing -> ["a", "c"]
        ZUNION 0 z                 -> -ERR at least 1 input key is needed for 'zunion' command
        ZUNION 3 z s               -> -ERR syntax error
        ZDIFFSTORE s 2 s z         -> 1
        TYPE s                     -> zset
        ZINTERSTORE s 2 z missing  -> 0
        EXISTS s                   -> 0
    "#,
    );
}

#[test]
fn pops_take_from_either_end() {
    converse_in_both_forms(
        r#"
        ZADD z 1 a 2 b 3 c 4 d     -> 4
        ZPOPMIN z                  -> ["a", "1"]
        ZPOPMAX z 0                -> []
        ZMPOP 2 none z MAX COUNT 2 -> ["z", [["d", "4"], ["c", "3"]]]
        ZRANDMEMBER z -2 WITHSCORES -> ["b", "2", "b", "2"]
        ZRANDMEMBER z -50000000 WITHSCORES -> -ERR value is out of range
        BZPOPMAX none z 0          -> ["z", "b", "2"]
        ZPOPMIN z                  -> []
        ZMPOP 1 z MIN              -> nil-array
    "#,
    );
}

#[test]
fn waiters_are_served_oldest_first_and_only_by_a_sorted_set() {
    converse(
        r#"
        2: BZPOPMIN z 0            -> blocks
        3: BZMPOP 0 1 z MAX        -> blocks
        4: BZPOPMAX z 2            -> blocks
        RPUSH z x                  -> 1
        ZADD source 1 a 2 b        -> 2
        ZUNIONSTORE z 1 source     -> 2
        2:                         -> ["z", "a", "1"]
        3:                         -> ["z", [["b", "2"]]]
        after 2001ms
        4:                         -> nil-array
    "#,
    );
}

#[test]
fn resp3_pairs_members_with_doubles() {
    converse(
        r#"
        HELLO 3                    -> {...
        ZADD z 1 a 2.5 b           -> 2
        ZSCORE z b                 -> ,2.5
        ZRANGE z 0 -1 WITHSCORES   -> [["a", ,1], ["b", ,2.5]]
        ZSCAN z 0 MATCH b          -> ["0", ["b", "2.5"]]
        ZPOPMIN z                  -> ["a", ,1]
        ZPOPMIN z 1                -> [["b", ,2.5]]
    "#,
    );
}

#[test]
fn a_large_set_keeps_its_form_and_scans_with_seventeen_digits() {
    converse_with(
        "zset-max-listpack-entries 2",
        r#"
        ZADD z 0.1 a 1.5e-7 b      -> 2
        OBJECT ENCODING z          -> "listpack"
        ZADD z 3 c                 -> 1
        ZREM z c                   -> 1
        OBJECT ENCODING z          -> "skiplist"
        ZSCAN z 0 MATCH a          -> ["0", ["a", "0.10000000000000001"]]
        ZSCAN z 0 MATCH b          -> ["0", ["b", "1.4999999999999999e-07"]]
        ZRANGESTORE z z 0 -1       -> 2
        OBJECT ENCODING z          -> "listpack"
    "#,
    );
}

#[test]
fn only_a_change_is_announced() {
    converse_with(
        "notify-keyspace-events Egz",
        r#"
        ZADD z 1 a                 -> 1
        2: PSUBSCRIBE *            -> ["psubscribe", "*", 1]
        ZADD z 1 a                 -> 0
        ZINCRBY z 1 a              -> "2"
        2:                         -> ["pmessage", "*", "__keyevent@0__:zincr", "z"]
        ZMPOP 1 z MAX              -> ["z", [["a", "2"]]]
        2:                         -> ["pmessage", "*", "__keyevent@0__:zpopmax", "z"]
        2:                         -> ["pmessage", "*", "__keyevent@0__:del", "z"]
    "#,
    );
}

#[test]
fn a_score_of_minus_zero_survives_a_reload() {
    let members = Vec::from_iter((1..2000).map(|number| format!("{number} m{number}"))).join(" ");
    converse(&format!(
        r#"
        ZADD big {members} -0 zero -1 below      -> 2001
        ZUNIONSTORE shrunk 1 big                 -> 2001
        ZADD shrunk -0 other                     -> 1
        ZREMRANGEBYSCORE shrunk 1 +inf           -> 1999
        DEBUG RELOAD                             -> OK
        ZSCORE big zero                          -> "-0"
        ZSCORE shrunk other                      -> "-0"
    "#
    ));
}
