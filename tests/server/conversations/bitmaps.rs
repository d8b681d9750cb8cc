use crate::script::{converse, converse_with};

#[test]
fn setbit_pads_a_string_and_keeps_its_deadline() {
    converse(
        r#"
        SET k a EX 10              -> OK
        SETBIT k 6 1               -> 0
        SETBIT k 7 0               -> 1
        SETBIT k 23 0              -> 0
        GET k                      -> "b\x00\x00"
        TTL k                      -> 10
        GETBIT k 6                 -> 1
        GETBIT k 4294967295        -> 0
        SETBIT k 4294967296 1      -> -ERR bit offset is not an integer or out of range
        SETBIT k 0 2               -> -ERR bit is not an integer or out of range
    "#,
    );
}

#[test]
fn ranges_count_bytes_or_bits() {
    converse(
        r#"
        SET k foobar               -> OK
        BITCOUNT k                 -> 26
        BITCOUNT k 1 1             -> 6
        BITCOUNT k 5 30 BIT        -> 17
        BITCOUNT k -1 -2           -> 0
        BITCOUNT k 0               -> -ERR syntax error
        BITPOS k 1 2               -> 17
        BITPOS k 1 7 15 BIT        -> 9
        BITPOS k 2                 -> -ERR The bit argument must be 1 or 0.
    "#,
    );
}

#[test]
fn bitpos_finds_a_clear_bit_past_the_string_unless_given_an_end() {
    converse(
        r#"
        SET k "\xff\xff"           -> OK
        BITPOS k 0                 -> 16
        BITPOS k 0 1               -> 16
        BITPOS k 0 0 -1            -> -1
        BITPOS k 0 2               -> -1
        BITPOS missing 0           -> 0
        BITPOS missing 1           -> -1
    "#,
    );
}

#[test]
fn bitop_pads_short_sources_and_deletes_an_empty_result() {
    converse(
        r#"
        MSET x "\xf0\x01" y "\xcc" z "\xaa" -> OK
        BITOP AND and x y z        -> 2
        BITOP XOR xor x y z        -> 2
        BITOP NOT not x            -> 2
        MGET and xor not           -> ["\x80\x00", "\x96\x01", "\x0f\xfe"]
        BITOP DIFF a x y z         -> 2
        BITOP DIFF1 b x y z        -> 2
        BITOP ANDOR c x y z        -> 2
        BITOP ONE d x y z          -> 2
        MGET a b c d               -> ["\x10\x01", "\x0e\x00", "\xe0\x00", "\x16\x01"]
        BITOP OR x missing         -> 0
        EXISTS x                   -> 0
        BITOP NOT a y z            -> -ERR BITOP NOT must be called with a single source key.
        BITOP diff a y             -> -ERR BITOP DIFF must be called with at least two source keys.
    "#,
    );
}

#[test]
fn bitfield_wraps_saturates_or_fails() {
    converse(
        r#"
        BITFIELD k SET i8 #1 127 INCRBY i8 8 1 GET u8 8        -> [0, -128, 128]
        BITFIELD k OVERFLOW SAT INCRBY i8 8 -5 INCRBY u4 0 99  -> [-128, 15]
        BITFIELD k OVERFLOW FAIL INCRBY u4 0 1 INCRBY u4 0 -1  -> [nil, 14]
        BITFIELD k OVERFLOW SAT SET i8 0 -9223372036854775808 GET i8 0 -> [-32, -128]
        BITFIELD_RO k GET u16 0 GET i64 100                    -> [32896, 0]
        BITFIELD_RO k SET u8 0 1   -> -ERR BITFIELD_RO only supports the GET subcommand
        BITFIELD k GET u64 0       -> -ERR Invalid bitfield type...
        BITFIELD missing GET u8 0  -> [0]
        EXISTS missing             -> 0
    "#,
    );
}

#[test]
fn bitfield_refuses_an_offset_past_the_longest_string() {
    converse_with(
        "proto-max-bulk-len 1mb",
        r#"
        BITFIELD k SET u8 0 1 SET i64 #288230376151711744 1 -> -ERR bit offset is not...
        BITFIELD k SET u8 8388601 1 -> -ERR bit offset is not...
        EXISTS k                   -> 0
        BITFIELD k SET u8 8388600 1 -> [0]
        STRLEN k                   -> 1048576
    "#,
    );
}

#[test]
fn only_a_real_change_is_announced() {
    converse_with(
        "notify-keyspace-events KA",
        r#"
        2: SUBSCRIBE __keyspace@0__:k -> ["subscribe", "__keyspace@0__:k", 1]
        SETBIT k 0 1               -> 0
        SETBIT k 0 1               -> 1
        BITFIELD k SET u1 0 1      -> [1]
        BITOP NOT k k              -> 1
        2:                         -> ["message", "__keyspace@0__:k", "setbit"]
        2:                         -> ["message", "__keyspace@0__:k", "set"]
    "#,
    );
}
