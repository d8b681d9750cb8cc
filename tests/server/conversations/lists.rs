use crate::script::{converse, converse_with};

#[test]
fn items_go_in_and_out_at_both_ends() {
    converse(
        r#"
        LPUSHX l a                 -> 0
        RPUSH l c d                -> 2
        LPUSH l b a                -> 4
        RPUSHX l e                 -> 5
        LPOP l                     -> "a"
        RPOP l 2                   -> ["e", "d"]
        LPOP l 0                   -> []
        LPOP l -1                  -> -ERR value is out of range, must be positive
        LPOP l 1 2                 -> -ERR wrong number of arguments for 'lpop' command
        LPOP l 9                   -> ["b", "c"]
        EXISTS l                   -> 0
        LPOP l                     -> nil
        LPOP l 1                   -> nil-array
    "#,
    );
}

#[test]
fn indexes_count_from_either_end_and_never_wrap() {
    converse(
        r#"
        RPUSH l a b c d            -> 4
        LINDEX l -1                -> "d"
        LINDEX l 4                 -> nil
        LINDEX l -9223372036854775808 -> nil
        LSET l -2 longer           -> OK
        LSET l 9223372036854775807 x  -> -ERR index out of range
        LSET l -9223372036854775808 x -> -ERR index out of range
        LSET missing 0 x           -> -ERR no such key
        LRANGE l -100 100          -> ["a", "b", "longer", "d"]
        LRANGE l 2 1               -> []
        LTRIM l 1 -2               -> OK
        LRANGE l 0 -1              -> ["b", "longer"]
        LTRIM l 5 9                -> OK
        LLEN l                     -> 0
    "#,
    );
}

#[test]
fn items_are_found_inserted_and_removed_by_value() {
    converse(
        r#"
        RPUSH l a b a c a          -> 5
        LPOS l a RANK 2            -> 2
        LPOS l a RANK -1 COUNT 0   -> [4, 2, 0]
        LPOS l c MAXLEN 3          -> nil
        LPOS l a RANK 0            -> -ERR RANK can't be zero...
        LPOS l a COUNT -1          -> -ERR COUNT can't be negative
        LINSERT l AFTER c x        -> 6
        LINSERT l BEFORE none x    -> -1
        LINSERT missing BEFORE a x -> 0
        LREM l -2 a                -> 2
        LRANGE l 0 -1              -> ["a", "b", "c", "x"]
    "#,
    );
}

#[test]
fn a_refused_move_takes_nothing_and_a_rotation_keeps_the_deadline() {
    converse(
        r#"
        RPUSH l a                  -> 1
        EXPIRE l 100               -> 1
        SET text x                 -> OK
        LMOVE l text LEFT LEFT     -> -WRONGTYPE...
        RPOPLPUSH l l              -> "a"
        TTL l                      -> 100
        LMOVE missing text LEFT LEFT -> nil
        LMOVE l other LEFT RIGHT   -> "a"
        EXISTS l                   -> 0
    "#,
    );
}

#[test]
fn lmpop_takes_from_the_first_list_that_exists() {
    converse(
        r#"
        RPUSH b 1 2 3              -> 3
        LMPOP 2 a b RIGHT COUNT 2  -> ["b", ["3", "2"]]
        LMPOP 1 a LEFT             -> nil-array
        LMPOP 0 a LEFT             -> -ERR numkeys should be greater than 0
        LMPOP 9 a LEFT             -> -ERR syntax error
        LMPOP 1 b LEFT COUNT 0     -> -ERR count should be greater than 0
    "#,
    );
}

#[test]
fn a_list_leaves_its_small_form_at_the_limit_and_returns_at_half() {
    converse_with(
        "list-max-listpack-size 4",
        r#"
        RPUSH l a b c d            -> 4
        LMOVE l l LEFT LEFT        -> "a"
        OBJECT ENCODING l          -> "listpack"
        RPUSH l e                  -> 5
        OBJECT ENCODING l          -> "quicklist"
        RPOP l 2                   -> ["e", "d"]
        OBJECT ENCODING l          -> "quicklist"
        RPOP l                     -> "c"
        OBJECT ENCODING l          -> "listpack"
    "#,
    );
}

#[test]
fn waiters_are_served_oldest_first() {
    converse(
        r#"
        2: BLPOP other q 0         -> blocks
        3: BLMPOP 0 1 q RIGHT COUNT 2 -> blocks
        4: BRPOP q 0               -> blocks
        RPUSH q a b c              -> 3
        2:                         -> ["q", "a"]
        3:                         -> ["q", ["c", "b"]]
        EXISTS q                   -> 0
        RPUSH q d                  -> 1
        4:                         -> ["q", "d"]
    "#,
    );
}

#[test]
fn a_wait_ends_at_its_time_out() {
    converse(
        r#"
        2: BLPOP q 1.5             -> blocks
        3: BLMOVE q r LEFT LEFT 3  -> blocks
        4: HELLO 3                 -> {...
        4: BRPOP q 1               -> blocks
        after 1501ms
        2:                         -> nil-array
        4:                         -> null
        RPUSH q a                  -> 1
        3:                         -> "a"
        BLPOP q -1                 -> -ERR timeout is negative
    "#,
    );
}

#[test]
fn an_item_passes_down_a_chain_of_waiters() {
    converse(
        r#"
        2: BLPOP c 0               -> blocks
        3: BRPOPLPUSH b c 0        -> blocks
        4: BLMOVE a b LEFT RIGHT 0 -> blocks
        LPUSH a x                  -> 1
        4:                         -> "x"
        3:                         -> "x"
        2:                         -> ["c", "x"]
        EXISTS a b c               -> 0
    "#,
    );
}

#[test]
fn a_waiter_whose_destination_is_no_list_leaves_the_item_to_the_next() {
    converse(
        r#"
        SET text x                 -> OK
        2: BLMOVE q text LEFT LEFT 0 -> blocks
        3: BLPOP q 0               -> blocks
        RPUSH q a                  -> 1
        2:                         -> -WRONGTYPE...
        3:                         -> ["q", "a"]
    "#,
    );
}

#[test]
fn a_transaction_never_blocks_and_serves_waiters_at_its_end() {
    converse(
        r#"
        2: BLPOP q 0               -> blocks
        MULTI                      -> OK
        BLPOP q 0                  -> QUEUED
        BLMOVE q r LEFT LEFT 0     -> QUEUED
        RPUSH q a b                -> QUEUED
        LPOP q                     -> QUEUED
        EXEC                       -> [nil-array, nil, 2, "a"]
        2:                         -> ["q", "b"]
    "#,
    );
}

#[test]
fn a_move_announces_its_push_before_its_pop() {
    converse_with(
        "notify-keyspace-events Kgl",
        r#"
        RPUSH a x                  -> 1
        2: PSUBSCRIBE *            -> ["psubscribe", "*", 1]
        RPOPLPUSH a b              -> "x"
        2:                         -> ["pmessage", "*", "__keyspace@0__:b", "lpush"]
        2:                         -> ["pmessage", "*", "__keyspace@0__:a", "rpop"]
        2:                         -> ["pmessage", "*", "__keyspace@0__:a", "del"]
    "#,
    );
}
