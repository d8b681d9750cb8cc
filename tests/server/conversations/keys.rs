use crate::script::converse;

#[test]
fn keys_are_counted_found_and_deleted() {
    converse(
        r#"
        RANDOMKEY                  -> nil
        MSET a 1 b 2 cc 3          -> OK
        EXISTS a a missing         -> 2
        TOUCH a missing            -> 1
        TYPE a                     -> string
        TYPE missing               -> none
        KEYS ?                     -> unordered ["a", "b"]
        SCAN 0 MATCH c*            -> ["0", ["cc"]]
        SCAN 0 TYPE list           -> ["0", []]
        SCAN -1                    -> -ERR invalid cursor
        DEL a a missing            -> 1
        UNLINK b                   -> 1
        RANDOMKEY                  -> "cc"
        DBSIZE                     -> 1
    "#,
    );
}

#[test]
fn a_value_takes_its_deadline_wherever_it_goes() {
    converse(
        r#"
        SET a v EX 10              -> OK
        SET b old EX 99            -> OK
        RENAMENX a b               -> 0
        RENAME a b                 -> OK
        RENAME a b                 -> -ERR no such key
        COPY b c                   -> 1
        COPY b c                   -> 0
        COPY b b                   -> -ERR source and destination objects are the same
        COPY b d DB 1              -> 1
        MOVE b 1                   -> 1
        MOVE c 16                  -> -ERR DB index is out of range
        SWAPDB 0 1                 -> OK
        KEYS *                     -> unordered ["b", "d"]
        TTL d                      -> 10
        after 10001ms
        DBSIZE                     -> 0
        SELECT 1                   -> OK
        DBSIZE                     -> 0
    "#,
    );
}

#[test]
fn databases_are_flushed_apart_or_together() {
    converse(
        r#"
        SET a 0                    -> OK
        2: SELECT 15               -> OK
        2: SET a 15                -> OK
        FLUSHDB ASYNC              -> OK
        GET a                      -> nil
        2: GET a                   -> "15"
        FLUSHALL NOW               -> -ERR syntax error
        FLUSHALL                   -> OK
        2: GET a                   -> nil
    "#,
    );
}

#[test]
fn idle_time_runs_from_the_last_use() {
    converse(
        r#"
        SET k v                    -> OK
        after 5000ms
        TTL k                      -> -1
        OBJECT IDLETIME k          -> 5
        CLIENT NO-TOUCH ON         -> OK
        GET k                      -> "v"
        OBJECT IDLETIME k          -> 5
        TOUCH k                    -> 1
        OBJECT IDLETIME k          -> 0
        OBJECT ENCODING k          -> "embstr"
        OBJECT IDLETIME missing    -> nil
    "#,
    );
}
