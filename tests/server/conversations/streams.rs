use crate::script::{converse, converse_with};

/// The stream `s`, with three entries and the group `g` at its start.
const THREE: &str = r#"
    XADD s 1 a 1                   -> "1-0"
    XADD s 2 a 2                   -> "2-0"
    XADD s 3 b 3                   -> "3-0"
    XGROUP CREATE s g 0            -> OK
"#;

fn converse_about_three(script: &str) {
    converse(&format!("{THREE}{script}"));
}

#[test]
fn ids_only_go_up() {
    converse(
        r#"
        XADD s 0-0 a 1             -> -ERR The ID specified in XADD must be greater than 0-0
        XADD s NOMKSTREAM * a 1    -> nil
        EXISTS s                   -> 0
        XADD s 0-* a 1             -> "0-1"
        XADD s * a 1               -> "1800000000000-0"
        XADD s * a 1               -> "1800000000000-1"
        XADD s 5 a 1               -> -ERR The ID specified in XADD is equal or smaller...
        XSETID s 5                 -> -ERR The ID specified in XSETID is smaller than the target...
        XSETID s 1900000000000-18446744073709551615 -> OK
        XADD s 1900000000000-* a 1 -> -ERR The ID specified in XADD is equal or smaller...
        XADD s * a 1               -> "1900000000001-0"
        XSETID s 18446744073709551615-18446744073709551615 -> OK
        XADD s * a 1               -> -ERR The stream has exhausted...
        XADD s * a 1 b             -> -ERR wrong number of arguments for 'xadd' command
        XLEN s                     -> 4
        TYPE s                     -> stream
    "#,
    );
}

#[test]
fn ranges_run_either_way() {
    converse_about_three(
        r#"
        XRANGE s (1 +              -> [["2-0", ["a", "2"]], ["3-0", ["b", "3"]]]
        XREVRANGE s 2 - COUNT 1    -> [["2-0", ["a", "2"]]]
        XRANGE s 3 1               -> []
        XRANGE s - + COUNT 0       -> nil-array
        XRANGE s - (0-0            -> -ERR invalid end ID for the interval
        XDEL s 1 x                 -> -ERR Invalid stream ID...
        XDEL s 1 2 3 3             -> 3
        XRANGE s - +               -> []
        EXISTS s                   -> 1
    "#,
    );
}

#[test]
fn an_approximate_trim_removes_whole_blocks() {
    let script = r#"
        XTRIM s MAXLEN ~ 2         -> 0
        XTRIM s MINID ~ 3 LIMIT 1  -> 0
        XADD s MINID ~ 4 4 a 4     -> "4-0"
        XLEN s                     -> 2
        XTRIM s MAXLEN 1 LIMIT 1   -> -ERR syntax error, LIMIT cannot be used without the special ~ option
        XTRIM s MAXLEN 1           -> 1
        XRANGE s - +               -> [["4-0", ["a", "4"]]]
    "#;
    converse_with("stream-node-max-entries 2", &format!("{THREE}{script}"));
}

#[test]
fn a_group_keeps_track_of_what_it_has_delivered() {
    converse_about_three(
        r#"
        XREADGROUP GROUP g ann COUNT 2 STREAMS s > -> [["s", [["1-0", ["a", "1"]], ["2-0", ["a", "2"]]]]]
        XINFO GROUPS s             -> [["name", "g", "consumers", 1, "pending", 2, "last-delivered-id", "2-0", "entries-read", 2, "lag", 1]]
        XREADGROUP GROUP g bob NOACK STREAMS s > -> [["s", [["3-0", ["b", "3"]]]]]
        XREADGROUP GROUP g bob STREAMS s > -> nil-array
        XPENDING s g               -> [2, "1-0", "2-0", [["ann", "2"]]]
        after 50ms
        XDEL s 1                   -> 1
        XREADGROUP GROUP g ann STREAMS s 0 -> [["s", [["1-0", nil-array], ["2-0", ["a", "2"]]]]]
        XPENDING s g - + 9         -> [["1-0", "ann", 50, 1], ["2-0", "ann", 0, 2]]
        XINFO CONSUMERS s g        -> [["name", "ann", "pending", 2, "idle", 0, "inactive", 50], ["name", "bob", "pending", 0, "idle", 50, "inactive", -1]]
        XACK s g 1 3               -> 1
        XGROUP DELCONSUMER s g ann -> 1
        XPENDING s g               -> [0, nil, nil, nil-array]
    "#,
    );
}

#[test]
fn idle_entries_can_be_claimed() {
    converse_about_three(
        r#"
        XREADGROUP GROUP g ann STREAMS s > -> [["s", ...
        after 100ms
        XCLAIM s g bob 101 1       -> []
        XCLAIM s g bob 100 1       -> [["1-0", ["a", "1"]]]
        XDEL s 2                   -> 1
        XAUTOCLAIM s g cy 100 - COUNT 1 -> ["3-0", [], ["2-0"]]
        XAUTOCLAIM s g cy 100 3 JUSTID -> ["0-0", ["3-0"], []]
        XPENDING s g - + 9         -> [["1-0", "bob", 0, 2], ["3-0", "cy", 0, 1]]
        after 20ms
        XREADGROUP GROUP g ann CLAIM 20 COUNT 1 STREAMS s > -> [["s", [["1-0", ["a", "1"], 20, 2]]]]
    "#,
    );
}

#[test]
fn released_entries_are_claimed_first() {
    converse_about_three(
        r#"
        XREADGROUP GROUP g ann STREAMS s > -> [["s", ...
        XNACK s g SILENT IDS 2 3 9 -> 1
        XNACK s g FATAL IDS 1 2    -> 1
        XPENDING s g IDLE 9 - + 9  -> [["2-0", "", -1, 9223372036854775807], ["3-0", "", -1, 0]]
        XREADGROUP GROUP g bob CLAIM 0 COUNT 1 STREAMS s > -> [["s", [["3-0", ["b", "3"], 1800000000000, 0]]]]
    "#,
    );
}

#[test]
fn removal_can_respect_or_delete_references() {
    converse_about_three(
        r#"
        XGROUP CREATE s h 0        -> OK
        XREADGROUP GROUP g ann STREAMS s > -> [["s", ...
        XACKDEL s g ACKED IDS 2 2 9 -> [2, -1]
        XGROUP DESTROY s h         -> 1
        XTRIM s MAXLEN 0 ACKED     -> 1
        XDELEX s ACKED IDS 1 1     -> [2]
        XDELEX s DELREF IDS 2 1 1  -> [1, -1]
        XDELEX s IDS 1 3           -> [1]
        XPENDING s g               -> [1, "3-0", "3-0", [["ann", "1"]]]
    "#,
    );
}

#[test]
fn an_idempotent_message_is_added_once_within_its_window() {
    converse(
        r#"
        XADD s IDMP p m * a 1      -> "1800000000000-0"
        XADD s IDMP p m * a 2      -> "1800000000000-0"
        XADD s IDMP q m * a 1      -> "1800000000000-1"
        XADD s IDMPAUTO p * a 1 b 2 -> "1800000000000-2"
        XADD s IDMPAUTO p * b 2 a 1 -> "1800000000000-2"
        after 99000ms
        XADD s IDMP p m * a 1      -> "1800000000000-0"
        after 2000ms
        XADD s IDMP p m * a 1      -> "1800000101000-0"
        XCFGSET s IDMP-MAXSIZE 1   -> OK
        XADD s IDMP p m * a 1      -> "1800000101000-1"
        XADD s IDMP p n * a 1      -> "1800000101000-2"
        XADD s IDMP p m * a 1      -> "1800000101000-3"
    "#,
    );
}

#[test]
fn every_blocked_reader_gets_a_new_entry() {
    converse(
        r#"
        2: HELLO 3                 -> {...
        2: XREAD BLOCK 0 STREAMS other feed $ $ -> blocks
        3: XREAD BLOCK 0 STREAMS feed + -> blocks
        4: XREAD BLOCK 30 STREAMS feed 9 -> blocks
        SET other text             -> OK
        XADD feed 4-1 door open    -> "4-1"
        2:                         -> {"feed": [["4-1", ["door", "open"]]]}
        3:                         -> [["feed", [["4-1", ["door", "open"]]]]]
        2: XREAD STREAMS feed 4-1  -> null
        after 31ms
        4:                         -> nil-array
        MULTI                      -> OK
        XREAD BLOCK 0 STREAMS none $ -> QUEUED
        EXEC                       -> [nil-array]
    "#,
    );
}

#[test]
fn one_blocked_consumer_gets_a_new_entry_and_the_others_hear_of_the_end() {
    converse(
        r#"
        XREADGROUP GROUP crew w1 BLOCK 0 STREAMS jobs > -> -NOGROUP No such key 'jobs' or consumer group 'crew' in XREADGROUP with GROUP option
        XGROUP CREATE jobs crew 0 MKSTREAM -> OK
        XGROUP CREATE jobs crew 0 MKSTREAM -> -BUSYGROUP Consumer Group name already exists
        2: XREADGROUP GROUP crew w1 BLOCK 0 STREAMS jobs > -> blocks
        3: XREADGROUP GROUP crew w2 BLOCK 0 STREAMS jobs > -> blocks
        XADD jobs 9-0 op resize    -> "9-0"
        2:                         -> [["jobs", [["9-0", ["op", "resize"]]]]]
        XPENDING jobs crew         -> [1, "9-0", "9-0", [["w1", "1"]]]
        XGROUP DESTROY jobs crew   -> 1
        3:                         -> -NOGROUP...
        XGROUP CREATE jobs crew $  -> OK
        PEXPIRE jobs 10            -> 1
        3: XREADGROUP GROUP crew w2 BLOCK 0 STREAMS jobs > -> blocks
        after 11ms
        3:                         -> -NOGROUP...
    "#,
    );
}

#[test]
fn a_blocked_claim_ends_when_an_entry_has_idled_or_is_released() {
    converse(
        r#"
        XGROUP CREATE s g 0 MKSTREAM -> OK
        2: XREADGROUP GROUP g ann BLOCK 0 STREAMS s > -> blocks
        3: XREADGROUP GROUP g bob BLOCK 0 CLAIM 100 STREAMS s other > > -> -NOGROUP...
        XGROUP CREATE other g 0 MKSTREAM -> OK
        3: XREADGROUP GROUP g bob BLOCK 0 CLAIM 100 STREAMS s other > > -> blocks
        4: XREADGROUP GROUP g cy BLOCK 0 CLAIM 5000 STREAMS s > -> blocks
        XADD s 1 a 1               -> "1-0"
        2:                         -> [["s", [["1-0", ["a", "1"]]]]]
        after 100ms
        3:                         -> [["s", [["1-0", ["a", "1"], 100, 1]]]]
        XNACK s g FAIL IDS 1 1     -> 1
        4:                         -> [["s", [["1-0", ["a", "1"], 1800000000100, 2]]]]
    "#,
    );
}

#[test]
fn a_key_or_a_group_may_be_called_streams() {
    converse(
        r#"
        XGROUP CREATE streams streams 0 MKSTREAM -> OK
        XADD streams 1 a 1         -> "1-0"
        XREADGROUP COUNT 1 GROUP streams streams STREAMS streams > -> [["streams", [["1-0", ["a", "1"]]]]]
    "#,
    );
}

#[test]
fn a_group_is_announced_but_breaks_no_watch() {
    converse_with(
        "notify-keyspace-events Kt",
        r#"
        2: PSUBSCRIBE *            -> ["psubscribe", "*", 1]
        XADD s MAXLEN 0 1 a 1      -> "1-0"
        2:                         -> ["pmessage", "*", "__keyspace@0__:s", "xadd"]
        2:                         -> ["pmessage", "*", "__keyspace@0__:s", "xtrim"]
        3: WATCH s                 -> OK
        XGROUP CREATE s g 0        -> OK
        XREADGROUP GROUP g c STREAMS s > -> nil-array
        2:                         -> ["pmessage", "*", "__keyspace@0__:s", "xgroup-create"]
        2:                         -> ["pmessage", "*", "__keyspace@0__:s", "xgroup-createconsumer"]
        3: MULTI                   -> OK
        3: EXEC                    -> []
    "#,
    );
}

#[test]
fn the_lag_is_unknown_while_a_deleted_entry_lies_ahead() {
    converse_about_three(
        r#"
        XGROUP SETID s g 1 ENTRIESREAD 1 -> OK
        XINFO GROUPS s             -> [["name", "g", "consumers", 0, "pending", 0, "last-delivered-id", "1-0", "entries-read", 1, "lag", 2]]
        XDEL s 2                   -> 1
        XINFO GROUPS s             -> [["name", "g", "consumers", 0, "pending", 0, "last-delivered-id", "1-0", "entries-read", 1, "lag", nil]]
        XGROUP SETID s g $ ENTRIESREAD 99 -> OK
        XINFO GROUPS s             -> [["name", "g", "consumers", 0, "pending", 0, "last-delivered-id", "3-0", "entries-read", 3, "lag", 0]]
    "#,
    );
}
