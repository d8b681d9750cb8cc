use crate::script::{converse, converse_with};

#[test]
fn items_sort_as_numbers_or_as_text() {
    converse(
        r#"
        RPUSH l 3 1.0 10 1 2                   -> 5
        SORT l                                 -> ["1", "1.0", "2", "3", "10"]
        SORT l DESC LIMIT 1 2                  -> ["3", "2"]
        SORT_RO l ALPHA                        -> ["1", "1.0", "10", "2", "3"]
        SORT l LIMIT -5 1                      -> ["1"]
        SORT l LIMIT 4 9223372036854775807     -> ["10"]
        SORT l LIMIT 9 -1                      -> []
        SORT missing                           -> []
        SADD s b a                             -> 2
        SORT s                                 -> -ERR One or more scores can't be converted into double
        SORT s LIMIT 1                         -> -ERR syntax error
        SORT_RO s ALPHA STORE out              -> -ERR syntax error
        SET text x                             -> OK
        SORT text                              -> -WRONGTYPE...
    "#,
    );
}

#[test]
fn patterns_lead_to_strings_and_to_fields() {
    converse(
        r#"
        RPUSH l a b c                          -> 3
        MSET weight:a 5 weight:b -1            -> OK
        SORT l BY weight:*                     -> ["b", "c", "a"]
        SORT l BY weight:* ALPHA               -> ["c", "b", "a"]
        SORT l ALPHA LIMIT 1 2 GET # GET weight:*  -> ["b", "-1", "c", nil]
        SORT l ALPHA LIMIT 0 1 GET weight:a    -> [nil]
        HSET user:a age 7                      -> 1
        HSET user:c age 3                      -> 1
        SORT l BY user:*->age GET user:*->age  -> [nil, "3", "7"]
        SORT l BY nosort GET user:*            -> [nil, nil, nil]
        HPEXPIRE user:a 10 FIELDS 1 age        -> [1]
        after 11ms
        SORT l BY user:*->age             -> ["a", "b", "c"]
    "#,
    );
}

#[test]
fn nosort_keeps_the_order_but_a_set_is_sorted_when_that_must_repeat() {
    converse(
        r#"
        RPUSH l c a b                          -> 3
        SORT l BY nosort DESC LIMIT 0 2        -> ["b", "a"]
        ZADD z 1 c 2 a 3 b                     -> 3
        SORT z BY nosort LIMIT 0 2             -> ["c", "a"]
        SADD s 3 10 2                          -> 3
        SORT s BY nosort DESC                  -> ["2", "3", "10"]
        EVAL "return redis.call('SORT', 's', 'BY', 'nosort')" 0  -> ["10", "2", "3"]
        SORT s BY nosort DESC STORE out        -> 3
        LRANGE out 0 -1                        -> ["3", "2", "10"]
    "#,
    );
}

#[test]
fn store_replaces_the_destination_and_wakes_its_waiters() {
    converse_with(
        "notify-keyspace-events Kl",
        r#"
        RPUSH l 2 1                            -> 2
        2: BLPOP out 0                         -> blocks
        SORT l STORE out                       -> 2
        2:                                     -> ["out", "1"]
        3: SUBSCRIBE __keyspace@0__:out        -> ["subscribe", "__keyspace@0__:out", 1]
        SORT l GET missing:* STORE out         -> 2
        3:                                     -> ["message", "__keyspace@0__:out", "sortstore"]
        LRANGE out 0 -1                        -> ["", ""]
        SORT missing STORE out                 -> 0
        EXISTS out                             -> 0
        COMMAND GETKEYS SORT l STORE a STORE b -> ["l", "b"]
        COMMAND GETKEYS SORT l GET STORE ALPHA -> ["l"]
    "#,
    );
}

#[test]
fn patterns_need_the_right_to_read_every_key() {
    converse(
        r#"
        RPUSH l 2 1                            -> 2
        ACL SETUSER narrow on nopass +@all ~l  -> OK
        AUTH narrow any                        -> OK
        SORT l BY nosort                       -> ["2", "1"]
        SORT l BY weight:*                     -> -ERR BY option of SORT denied due to insufficient ACL permissions.
        SORT l GET #                           -> -ERR GET option of SORT denied due to insufficient ACL permissions.
        SORT l STORE out                       -> -NOPERM...
        SORT l STORE l STORE out               -> -NOPERM...
    "#,
    );
}

#[test]
fn an_expired_field_that_a_pause_keeps_is_seen_by_no_reader() {
    converse(
        r#"
        RPUSH l 1 2                      -> 2
        HSET h1 f 9 other x              -> 2
        HSET h2 f 5                      -> 1
        HPEXPIRE h1 10 FIELDS 1 f        -> [1]
        CLIENT PAUSE 100000 WRITE        -> OK
        after 20ms
        SORT_RO l GET h*->f              -> [nil, "5"]
        SORT_RO l BY h*->f               -> ["1", "2"]
        HGETALL h1                       -> ["other", "x"]
        HKEYS h1                         -> ["other"]
        HVALS h1                         -> ["x"]
        HSCAN h1 0                       -> ["0", ["other", "x"]]
        HMGET h1 f                       -> [nil]
        HEXISTS h1 f                     -> 0
        HSTRLEN h1 f                     -> 0
        HRANDFIELD h1 5                  -> ["other"]
        HRANDFIELD h1 -8                 -> ["other", "other", "other", "other", "other", "other", "other", "other"]
        HTTL h1 FIELDS 1 f               -> [-2]
    "#,
    );
}
