use crate::script::{Conversation, START_MILLIS, converse, converse_with};

/// Settings for a packed hash and for a table.
const ENCODINGS: [&str; 2] = ["", "hash-max-listpack-entries 0"];

#[track_caller]
fn converse_in_each_encoding(script: &str) {
    for settings in ENCODINGS {
        converse_with(settings, script);
    }
}

#[test]
fn fields_are_set_read_and_deleted() {
    converse_in_each_encoding(
        r#"
        HSET h a 1 b 2 a 3         -> 2
        HMSET h c "" "" long       -> OK
        HSETNX h a 4               -> 0
        HMGET h a c "" missing     -> ["3", "", "long", nil]
        HSTRLEN h ""               -> 4
        HEXISTS h missing          -> 0
        HLEN h                     -> 4
        HDEL h a a missing ""      -> 2
        HKEYS h                    -> unordered ["b", "c"]
        HGETDEL h FIELDS 3 b b c   -> ["2", nil, ""]
        EXISTS h                   -> 0
        HGETALL h                  -> []
        HSET h a 1 b               -> -ERR wrong number of arguments for 'hset' command
    "#,
    );
}

#[test]
fn a_small_hash_keeps_its_order_and_a_large_one_is_a_table() {
    converse_with(
        "hash-max-listpack-entries 3\nhash-max-listpack-value 4",
        r#"
        HSET h c 1 a 2 b 3         -> 3
        HSET h c four              -> 0
        HVALS h                    -> ["four", "2", "3"]
        OBJECT ENCODING h          -> "listpack"
        HEXPIRE h 10 FIELDS 1 b    -> [1]
        HKEYS h                    -> ["b", "c", "a"]
        OBJECT ENCODING h          -> "listpackex"
        HSET h d 4                 -> 1
        OBJECT ENCODING h          -> "hashtable"
        HTTL h FIELDS 2 b d        -> [10, -1]
        HSET g a fives             -> 1
        OBJECT ENCODING g          -> "hashtable"
    "#,
    );
}

#[test]
fn resp3_has_maps_and_pairs() {
    converse(
        r#"
        HELLO 3                    -> {...
        HSET h a 1                 -> 1
        HGETALL h                  -> {"a": "1"}
        HRANDFIELD h -2 WITHVALUES -> [["a", "1"], ["a", "1"]]
        2: HRANDFIELD h -2 WITHVALUES -> ["a", "1", "a", "1"]
    "#,
    );
}

#[test]
fn counters_keep_their_deadlines_and_refuse_to_overflow() {
    converse_in_each_encoding(
        r#"
        HINCRBY h n 5              -> 5
        HEXPIRE h 10 FIELDS 1 n    -> [1]
        HINCRBY h n 9223372036854775807 -> -ERR increment or decrement would overflow
        HINCRBY h n -5             -> 0
        HINCRBYFLOAT h n 0.1       -> "0.1"
        HINCRBYFLOAT h n 0.2       -> "0.3"
        HTTL h FIELDS 1 n          -> [10]
        HINCRBY h n 1              -> -ERR hash value is not an integer
        HINCRBYFLOAT g n inf       -> -ERR value is NaN or Infinity
        EXISTS g                   -> 0
    "#,
    );
}

#[test]
fn scanning_and_sampling_see_every_field() {
    converse_in_each_encoding(
        r#"
        HSET h ab 1 b 2            -> 2
        HSCAN h 0 MATCH a*         -> ["0", ["ab", "1"]]
        HSCAN h 0 MATCH b NOVALUES -> ["0", ["b"]]
        HSCAN missing 0            -> ["0", []]
        HRANDFIELD h 5             -> unordered ["ab", "b"]
        HRANDFIELD missing         -> nil
        HRANDFIELD h -1000000000   -> -ERR value is out of range
    "#,
    );
}

#[test]
fn a_field_lives_through_its_deadline_and_the_last_takes_the_key() {
    converse_in_each_encoding(
        r#"
        HSET h a 1 b 2             -> 2
        HPEXPIRE h 2000 FIELDS 2 b x -> [1, -2]
        HPEXPIRE h 1001 FIELDS 1 a -> [1]
        HTTL h FIELDS 1 a          -> [2]
        HPEXPIRETIME h FIELDS 1 a  -> [1800000001001]
        RENAME h g                 -> OK
        after 1001ms
        HGET g a                   -> "1"
        after 1ms
        HLEN g                     -> 1
        after 1000ms
        DBSIZE                     -> 0
    "#,
    );
}

#[test]
fn hexpire_obeys_its_conditions() {
    converse_in_each_encoding(
        r#"
        HSET h a 1 b 2 c 3         -> 3
        HEXPIRE h 20 FIELDS 1 a    -> [1]
        HEXPIRE h 30 GT FIELDS 2 a b -> [1, 0]
        HEXPIRE h 40 FIELDS 2 a b LT -> [0, 1]
        HEXPIRE h 50 NX FIELDS 2 a c -> [0, 1]
        HPERSIST h FIELDS 3 c c x  -> [1, -1, -2]
        HEXPIRE h 0 XX FIELDS 2 b c -> [2, 0]
        HSET h a 4                 -> 0
        HTTL h FIELDS 3 a b c      -> [-1, -2, -1]
    "#,
    );
}

#[test]
fn hsetex_and_hgetex_change_deadlines_in_passing() {
    converse_in_each_encoding(
        r#"
        HSETEX h FXX FIELDS 1 a 1  -> 0
        HSETEX h FNX EX 10 FIELDS 2 a 1 b 2 -> 1
        HSETEX h FNX FIELDS 2 c 3 a 3 -> 0
        HSETEX h KEEPTTL FIELDS 1 a 4 -> 1
        HGETEX h PERSIST FIELDS 2 b c -> ["2", nil]
        HTTL h FIELDS 2 a b        -> [10, -1]
        HGETEX h PXAT 1 FIELDS 1 a -> ["4"]
        HSETEX h PX 0 FIELDS 1 b 5 -> 1
        EXISTS h                   -> 0
    "#,
    );
}

#[test]
fn a_malformed_request_is_refused() {
    converse(
        r#"
        HEXPIRE h -1 FIELDS 1 a    -> -ERR invalid expire time, must be >= 0
        HPEXPIREAT h 70368744177664 FIELDS 1 a -> -ERR invalid expire time in 'hpexpireat' command
        HEXPIRE h 1 NX XX FIELDS 1 a -> -ERR Multiple condition flags specified
        HEXPIRE h 1 FIELDS 2 a     -> -ERR wrong number of arguments
        HTTL h FIELDS 2 a          -> -ERR The `numfields` parameter must match...
        HGETEX h KEEPTTL FIELDS 1 a -> -ERR unknown argument: KEEPTTL
        HSETEX h EX 1 KEEPTTL FIELDS 1 a 1 -> -ERR Only one of EX, PX, EXAT, PXAT or KEEPTTL...
        SET s text                 -> OK
        HSET s a 1                 -> -WRONGTYPE...
        HPERSIST s FIELDS 1 a      -> -WRONGTYPE...
    "#,
    );
}

#[test]
fn an_overdue_field_is_hidden_until_a_command_expires_it() {
    for settings in ENCODINGS {
        let mut conversation = Conversation::new(settings);
        conversation.server.instance().keyspace.set_active_expiry(false);
        conversation.play("HSET h z 0 -> 1\nHSETEX h PX 5 FIELDS 5 a 1 b 2 c 3 d 4 e 5 -> 1");
        conversation.server.instance().keyspace.clock.freeze_at(START_MILLIS + 6);
        conversation.play(
            r#"
            HGETALL h              -> ["z", "0"]
            HSCAN h 0              -> ["0", ["z", "0"]]
            HPERSIST h FIELDS 1 a  -> [-2]
            HLEN h                 -> 6
            HGET h a               -> nil
            HGETDEL h FIELDS 1 b   -> [nil]
            HLEN h                 -> 4
            HINCRBY h c 7          -> 7
            HSETEX h KEEPTTL FIELDS 1 d 8 -> 1
            HRANDFIELD h 9         -> unordered ["c", "d", "z"]
        "#,
        );
    }
}

#[test]
fn many_fields_with_one_deadline_all_expire() {
    let fields = String::from_iter((0..1000).map(|number| format!(" f{number} v")));
    converse(&format!(
        "HSETEX h PX 5 FIELDS 1000 {fields} -> 1\nHSET h z 0 -> 1\nafter 6ms\nHLEN h -> 1"
    ));
}

#[test]
fn an_expiring_field_breaks_a_watch() {
    converse(
        r#"
        HSET h a 1 b 2             -> 2
        HPEXPIRE h 5 FIELDS 1 a    -> [1]
        WATCH h                    -> OK
        after 6ms
        MULTI                      -> OK
        EXEC                       -> nil-array
    "#,
    );
}

#[test]
fn events_name_the_key_and_the_fields() {
    converse_with(
        "notify-keyspace-events KSA",
        r#"
        2: SUBSCRIBE __keyspace@0__:h -> ["subscribe", "__keyspace@0__:h", 1]
        3: SUBSCRIBE __subkeyspace@0__:h -> ["subscribe", "__subkeyspace@0__:h", 1]
        HSETEX h PX 5 FIELDS 2 a 1 bb 2 -> 1
        HDEL h missing bb          -> 1
        after 6ms
        2:                         -> ["message", "__keyspace@0__:h", "hset"]
        2:                         -> ["message", "__keyspace@0__:h", "hexpire"]
        2:                         -> ["message", "__keyspace@0__:h", "hdel"]
        2:                         -> ["message", "__keyspace@0__:h", "hexpired"]
        2:                         -> ["message", "__keyspace@0__:h", "del"]
        3:                         -> ["message", "__subkeyspace@0__:h", "hset|1:a,2:bb"]
        3:                         -> ["message", "__subkeyspace@0__:h", "hexpire|1:a,2:bb"]
        3:                         -> ["message", "__subkeyspace@0__:h", "hdel|2:bb"]
        3:                         -> ["message", "__subkeyspace@0__:h", "hexpired|1:a"]
    "#,
    );
}
