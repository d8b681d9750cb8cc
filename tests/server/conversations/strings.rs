use crate::script::{converse, converse_with};

#[test]
fn set_overwrites_and_get_reads() {
    converse(
        r#"
        GET k                      -> nil
        SET k "a\r\n\x00\xff"      -> OK
        GET k                      -> "a\r\n\x00\xff"
        GETSET k b                 -> "a\r\n\x00\xff"
        SET "" ""                  -> OK
        MGET k "" missing          -> ["b", "", nil]
        GETDEL k                   -> "b"
        GETDEL k                   -> nil
    "#,
    );
}

#[test]
fn set_obeys_its_conditions() {
    converse(
        r#"
        SET k a XX                 -> nil
        SET k a NX                 -> OK
        SET k b NX GET             -> "a"
        SET k b IFEQ other         -> nil
        SET k b IFEQ a             -> OK
        SET k c IFNE b             -> nil
        DIGEST k                   -> "575a0b1c44d8843f"
        SET k c IFDEQ 575A0B1C44D8843F -> OK
        SET k d IFDNE short        -> -ERR must be exactly 16 hexadecimal characters
        SET k d NX XX              -> -ERR syntax error
        DELEX k IFEQ b             -> 0
        DELEX k IFEQ c             -> 1
        SET k d                    -> OK
        DELIFEQ k c                -> 0
        DELIFEQ k d                -> 1
        SETNX k e                  -> 1
        SETNX k f                  -> 0
    "#,
    );
}

#[test]
fn set_gives_keeps_or_clears_a_deadline() {
    converse(
        r#"
        SET k v EX 100             -> OK
        SET k w KEEPTTL            -> OK
        PTTL k                     -> 100000
        SET k x                    -> OK
        TTL k                      -> -1
        GETEX k PXAT 1800000005000 -> "x"
        TTL k                      -> 5
        GETEX k PERSIST            -> "x"
        TTL k                      -> -1
        SET k v EX 0               -> -ERR invalid expire time in 'set' command
        SETEX k 9223372036854775807 v -> -ERR invalid expire time in 'setex' command
        SET k v EX 1 PX 1          -> -ERR syntax error
        GET k                      -> "x"
        SET k v EXAT 1             -> OK
        EXISTS k                   -> 0
    "#,
    );
}

#[test]
fn several_keys_are_set_all_or_none() {
    converse(
        r#"
        MSET a 1 b 2               -> OK
        MSET a 1 b                 -> -ERR wrong number of arguments for 'mset' command
        MSETNX c 3 b 9             -> 0
        MSETEX 2 a 5 c 6 XX        -> 0
        MSETEX 2 a 5 b 6 XX PX 50  -> 1
        MSETEX 3 a 5 b 6           -> -ERR wrong number of key-value pairs
        MGET a b c                 -> ["5", "6", nil]
        PTTL b                     -> 50
    "#,
    );
}

#[test]
fn counters_never_wrap() {
    converse(
        r#"
        INCR n                     -> 1
        DECRBY n 11                -> -10
        EXPIRE n 5                 -> 1
        INCRBY n 9223372036854775807 -> 9223372036854775797
        INCRBY n 11                -> -ERR increment or decrement would overflow
        DECRBY n -9223372036854775808 -> -ERR decrement would overflow
        TTL n                      -> 5
        SET n " 1"                 -> OK
        INCR n                     -> -ERR value is not an integer or out of range
        INCRBYFLOAT f 0.1          -> "0.1"
        INCRBYFLOAT f 0.2          -> "0.3"
        INCRBYFLOAT f inf          -> -ERR increment would produce NaN or Infinity
    "#,
    );
}

#[test]
fn increx_stays_within_its_bounds() {
    converse(
        r#"
        INCREX n BYINT 4 UBOUND 5 EX 10 ENX -> [4, 4]
        INCREX n BYINT 4 UBOUND 5 EX 99     -> [4, 0]
        INCREX n BYINT 4 UBOUND 5 SATURATE EX 99 ENX -> [5, 1]
        TTL n                               -> 10
        INCREX n BYFLOAT -0.5 PERSIST       -> ["4.5", "-0.5"]
        TTL n                               -> -1
        INCREX n LBOUND 2 UBOUND 1          -> -ERR LBOUND can't be greater than UBOUND
        INCREX n LBOUND x                   -> -ERR LBOUND is not an integer or out of range
    "#,
    );
}

#[test]
fn strings_are_edited_in_place_up_to_the_limit() {
    converse_with(
        "proto-max-bulk-len 1mb",
        r#"
        APPEND s 12                -> 2
        OBJECT ENCODING s          -> "int"
        SETRANGE s 4 xy            -> 6
        OBJECT ENCODING s          -> "raw"
        GETRANGE s 1 -2            -> "2\x00\x00x"
        GETRANGE s -1 -5           -> ""
        SETRANGE s 1048576 x       -> -ERR string exceeds maximum allowed size (proto-max-bulk-len)
        SETRANGE s 9223372036854775807 x -> -ERR string exceeds maximum allowed size (proto-max-bulk-len)
        STRLEN s                   -> 6
        SETRANGE missing 5 ""      -> 0
        EXISTS missing             -> 0
    "#,
    );
}

#[test]
fn lcs_finds_the_shared_runs() {
    converse(
        r#"
        MSET a ohmytext b mynewtext -> OK
        LCS a b                     -> "mytext"
        LCS a b LEN                 -> 6
        LCS a b IDX MINMATCHLEN 4 WITHMATCHLEN -> ["matches", [[[4, 7], [5, 8], 4]], "len", 6]
    "#,
    );
}
