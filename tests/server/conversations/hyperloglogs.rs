use crate::script::{converse, converse_with};

#[test]
fn elements_are_counted_once() {
    converse(
        r#"
        PFADD h                    -> 1
        PFADD h                    -> 0
        PFADD h a b c              -> 1
        PFADD h a                  -> 0
        PFADD g c d                -> 1
        PFCOUNT h                  -> 3
        PFCOUNT h g missing        -> 4
        PFMERGE g h missing        -> OK
        PFCOUNT g                  -> 4
        PFCOUNT missing            -> 0
        PFSELFTEST                 -> OK
    "#,
    );
}

#[test]
fn the_string_has_redis_bytes_and_caches_its_count() {
    converse(
        r#"
        PFADD h a b c              -> 1
        GET h                      -> "HYLL\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x80`\xf3\x80P\xb1\x84K\xfb\x80BZ"
        PFDEBUG DECODE h           -> "Z:8436 v:1,1 Z:4274 v:2,1 Z:3068 v:1,1 Z:603"
        PFCOUNT h                  -> 3
        GETRANGE h 8 15            -> "\x03\x00\x00\x00\x00\x00\x00\x00"
        SET g "HYLL\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x80\x7f\xff" -> OK
        PFADD g a                  -> 1
        PFCOUNT g                  -> 1
    "#,
    );
}

#[test]
fn a_long_string_turns_dense_and_so_does_a_merge_with_it() {
    converse_with(
        "hll-sparse-max-bytes 27",
        r#"
        PFADD h a b c              -> 1
        PFDEBUG ENCODING h         -> sparse
        PFADD h d                  -> 1
        STRLEN h                   -> 12304
        PFDEBUG TODENSE h          -> 0
        PFMERGE g h                -> OK
        PFDEBUG ENCODING g         -> dense
        PFDEBUG SIMD OFF           -> disabled
        PFCOUNT g h                -> 4
        PFDEBUG SIMD ON            -> enabled
        PFCOUNT g h                -> 4
    "#,
    );
}

#[test]
fn other_strings_and_corrupt_ones_are_refused() {
    converse(
        r#"
        SET s 12                   -> OK
        PFADD s a                  -> -WRONGTYPE Key is not a valid HyperLogLog string value.
        OBJECT ENCODING s          -> "int"
        PFADD h a                  -> 1
        APPEND h hello             -> 26
        PFCOUNT h                  -> -INVALIDOBJ Corrupted HLL object detected
        PFMERGE g h                -> -INVALIDOBJ Corrupted HLL object detected
        EXISTS g                   -> 0
        SETRANGE h 4 "\x00"        -> 26
        PFCOUNT h                  -> -WRONGTYPE Key is not a valid HyperLogLog string value.
    "#,
    );
}

#[test]
fn only_a_real_change_is_announced() {
    converse_with(
        "notify-keyspace-events KAn",
        r#"
        2: SUBSCRIBE __keyspace@0__:h -> ["subscribe", "__keyspace@0__:h", 1]
        PFADD h a                  -> 1
        PFADD h a                  -> 0
        PFCOUNT h                  -> 1
        DEL h                      -> 1
        2:                         -> ["message", "__keyspace@0__:h", "new"]
        2:                         -> ["message", "__keyspace@0__:h", "pfadd"]
        2:                         -> ["message", "__keyspace@0__:h", "del"]
    "#,
    );
}

#[test]
fn counting_is_a_write_to_those_who_wait_for_the_key_and_for_others() {
    let others = Vec::from_iter((0..8).map(|number| format!("s{number}"))).join(" ");
    converse(&format!(
        r#"
        2: XREAD BLOCK 0 STREAMS h {others} $ $ $ $ $ $ $ $ $  -> blocks
        PFADD h x                                              -> 1
        PFCOUNT h                                              -> 1
    "#
    ));
}
