//! Faults that users have reported in other servers that speak this protocol, with Redis's replies.

use crate::script::converse;

#[test]
fn incrbyfloat_stores_trimmed_plain_decimal() {
    converse(
        r#"
        INCRBYFLOAT price 7.25       -> "7.25"
        GET price                    -> "7.25"
        INCRBYFLOAT price 0.75       -> "8"
        GET price                    -> "8"
        INCR price                   -> 9
        HINCRBYFLOAT cart total 2.50 -> "2.5"
        HGET cart total              -> "2.5"
        INCRBYFLOAT big 1e20         -> "100000000000000000000"
        INCRBYFLOAT small 2.5e-7     -> "0.00000025"
        INCRBYFLOAT price inf        -> -ERR increment would produce NaN or Infinity
        INCRBYFLOAT price " 1"       -> -ERR value is not a valid float
    "#,
    );
}

#[test]
fn incrbyfloat_uses_x86_extended_precision() {
    converse(
        r#"
        INCRBYFLOAT a 0.1 -> "0.1"
        INCRBYFLOAT a 0.2 -> "0.3"
        SET b 64          -> OK
        INCRBYFLOAT b 0.3 -> "64.3"
        SET c 2500        -> OK
        INCRBYFLOAT c 0.7 -> "2500.69999999999999996"
        GET c             -> "2500.69999999999999996"
    "#,
    );
}

#[test]
fn no_wait_inside_multi_and_which_null() {
    converse(
        r#"
        MULTI                           -> OK
        BLPOP none 0                    -> QUEUED
        BLMOVE none dst LEFT RIGHT 0    -> QUEUED
        BRPOPLPUSH none dst 0           -> QUEUED
        BZPOPMIN none 0                 -> QUEUED
        EXEC                            -> [nil-array, nil, nil, nil-array]
        BLMOVE none dst LEFT RIGHT 0.05 -> blocks
        after 51ms
        1:                              -> nil-array
        BRPOPLPUSH none dst 0.05        -> blocks
        after 51ms
        1:                              -> nil-array
        EXISTS dst                      -> 0
    "#,
    );
}

#[test]
fn key_expiring_before_exec_aborts() {
    converse(
        r#"
        SET quota 5 PX 500 -> OK
        WATCH quota        -> OK
        MULTI              -> OK
        DECR quota         -> QUEUED
        after 650ms
        EXEC               -> nil-array
        EXISTS quota       -> 0
        SET stale 1 PX 10  -> OK
        after 40ms
        WATCH stale        -> OK
        MULTI              -> OK
        SET done 1         -> QUEUED
        EXEC               -> [OK]
    "#,
    );
}

#[test]
fn empty_pops_null_array_or_null_bulk() {
    converse(
        r#"
        ZMPOP 2 p q MAX     -> nil-array
        LMPOP 1 p LEFT      -> nil-array
        LPOP p              -> nil
        LPOP p 2            -> nil-array
        SPOP p              -> nil
        SPOP p 2            -> []
        ZPOPMIN p           -> []
        ZRANK p m           -> nil
        ZRANK p m WITHSCORE -> nil-array
    "#,
    );
}

#[test]
fn ping_and_other_commands_while_subscribed() {
    converse(
        r#"
        SUBSCRIBE alerts     -> ["subscribe", "alerts", 1]
        PING                 -> ["pong", ""]
        PING beat            -> ["pong", "beat"]
        GET k                -> -ERR Can't execute 'get': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context
        RESET                -> RESET
        PING                 -> PONG
        2: CLIENT REPLY SKIP -> nothing
        2: HELLO 3           -> nothing
        2: PING              -> PONG
        2: SUBSCRIBE alerts  -> >["subscribe", "alerts", 1]
        2: PING              -> PONG
        2: GET k             -> null
        PUBLISH alerts hi    -> 1
        2:                   -> >["message", "alerts", "hi"]
    "#,
    );
}

#[test]
fn lex_open_bounds_in_both_directions() {
    converse(
        r#"
        ZADD w 0 ant 0 bee 0 cat 0 dog 0 "" -> 5
        ZREVRANGEBYLEX w (cat -             -> ["bee", "ant", ""]
        ZREVRANGEBYLEX w [dog (bee          -> ["dog", "cat"]
        ZRANGEBYLEX w ( [bee                -> ["ant", "bee"]
        ZRANGEBYLEX w [ (ant                -> [""]
        ZRANGEBYLEX w (cat (cat             -> []
        ZRANGEBYLEX w + -                   -> []
        ZRANGEBYLEX w - + LIMIT 3 -1        -> ["cat", "dog"]
        ZRANGEBYLEX w - + LIMIT -1 2        -> []
        ZRANGEBYLEX w ant +                 -> -ERR min or max not valid string range item
    "#,
    );
}

#[test]
fn empty_key_name_and_inner_globs() {
    converse(
        r#"
        SET "" blank                        -> OK
        TYPE ""                             -> string
        SCAN 0 COUNT 1000                   -> ["0", [""]]
        RPUSH app:7:log x                   -> 1
        SET app:8:name y                    -> OK
        SCAN 0 MATCH *:[0-7]:l?g COUNT 1000 -> ["0", ["app:7:log"]]
        SCAN 0 TYPE list COUNT 1000         -> ["0", ["app:7:log"]]
        SCAN 0 MATCH nothing* COUNT 1000    -> ["0", []]
        SCAN start                          -> -ERR invalid cursor
        SCAN 0 COUNT 0                      -> -ERR syntax error
    "#,
    );
}

#[test]
fn bitpos_on_all_zero_and_all_one_strings() {
    converse(
        r#"
        SETBIT z 95 0      -> 0
        BITPOS z 0         -> 0
        BITPOS z 0 3       -> 24
        BITPOS z 1         -> -1
        SET o "\xff\xff"   -> OK
        BITPOS o 0         -> 16
        BITPOS o 0 1       -> 16
        BITPOS o 0 0 -1    -> -1
        BITPOS o 1 5 9 BIT -> 5
        BITPOS none 0      -> 0
        BITPOS none 1      -> -1
    "#,
    );
}

#[test]
fn a_hyperloglog_is_a_string_that_can_be_copied() {
    converse(
        r#"
        PFADD seen u1 u2 u3 -> 1
        TYPE seen           -> string
        GETRANGE seen 0 3   -> "HYLL"
        COPY seen copy      -> 1
        PFCOUNT copy        -> 3
        PFADD copy u2       -> 0
        GET seen            -> "HYLL\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x80\x80d\xb1\x84M\xbb\x88M\x8e"
        SET text hello      -> OK
        PFCOUNT text        -> -WRONGTYPE Key is not a valid HyperLogLog string value.
    "#,
    );
}

#[test]
fn refused_set_is_a_null_bulk() {
    converse(
        r#"
        SET lock a XX                    -> nil
        SET lock a NX PXAT 4102444800000 -> OK
        SET lock b NX                    -> nil
        SET lock b NX GET                -> "a"
        SET lock c XX GET KEEPTTL        -> "a"
        PEXPIRETIME lock                 -> 4102444800000
        SET lock d NX XX                 -> -ERR syntax error
        SET lock d EX 5 KEEPTTL          -> -ERR syntax error
        SET lock d PX                    -> -ERR syntax error
        SET lock d                       -> OK
        TTL lock                         -> -1
    "#,
    );
}

#[test]
fn keyspace_events_switched_on_at_run_time() {
    converse(
        r#"
        CONFIG GET notify-keyspace-events        -> ["notify-keyspace-events", ""]
        CONFIG SET notify-keyspace-events Egx    -> OK
        CONFIG GET notify-keyspace-events        -> ["notify-keyspace-events", "gxE"]
        2: SUBSCRIBE __keyevent@0__:expired __keyevent@0__:del -> ["subscribe", "__keyevent@0__:expired", 1]
        2:                                       -> ["subscribe", "__keyevent@0__:del", 2]
        SET token t PX 150                       -> OK
        after 151ms
        2:                                       -> ["message", "__keyevent@0__:expired", "token"]
        SET other t                              -> OK
        DEL other                                -> 1
        2:                                       -> ["message", "__keyevent@0__:del", "other"]
    "#,
    );
}

#[test]
fn zadd_gt_lt_hold_for_long_members() {
    converse(
        r#"
        ZADD best 50 short                       -> 1
        ZADD best GT CH 20 short                 -> 0
        ZADD best 50 mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm -> 1
        ZADD best GT CH 20 mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm -> 0
        ZADD best LT CH 70 mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm -> 0
        ZADD best GT INCR -1 mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm -> nil
        ZADD best GT CH 20 short                 -> 0
        ZMSCORE best short mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm -> ["50", "50"]
        ZADD best GT CH 60 mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm -4 new -> 2
    "#,
    );
}

#[test]
fn huge_expiry_is_refused_and_key_untouched() {
    converse(
        r#"
        SET k v                        -> OK
        EXPIRE k 9223372036854775000   -> -ERR invalid expire time in 'expire' command
        EXPIRE k -9223372036854775000  -> -ERR invalid expire time in 'expire' command
        PEXPIRE k 9223372036854775807  -> -ERR invalid expire time in 'pexpire' command
        GETEX k EX 9223372036854775000 -> -ERR invalid expire time in 'getex' command
        SET k w EX 9223372036854775000 -> -ERR invalid expire time in 'set' command
        EXPIRE k 99999999999999999999  -> -ERR value is not an integer or out of range
        TTL k                          -> -1
        GET k                          -> "v"
    "#,
    );
}
