use crate::script::converse;

#[test]
fn elements_keep_their_indexes_however_far_apart() {
    converse(
        r#"
        ARSET k 1 a 2                          -> 2
        ARMSET k 2 b 18446744073709551614 z    -> 1
        ARSET k 18446744073709551614 y z       -> -ERR array index overflow
        ARMSET k 0 lost -1 x                   -> -ERR invalid array index
        ARGETRANGE k 3 0                       -> [nil, "b", "a", nil]
        ARGETRANGE k 0 1000000                 -> -ERR range exceeds maximum of 1000000 items
        ARLEN k                                -> "18446744073709551615"
        ARSCAN k 0 18446744073709551614 LIMIT 2 -> [[1, "a"], [2, "b"]]
        OBJECT ENCODING k                      -> "sliced-array"
        ARDELRANGE k 18446744073709551614 2    -> 2
        ARDEL k 0 1                            -> 1
        EXISTS k                               -> 0
    "#,
    );
}

#[test]
fn a_ring_keeps_its_newest_elements_when_its_size_changes() {
    converse(
        r#"
        ARRING k 3 a b c d      -> 0
        ARLASTITEMS k 9         -> ["b", "c", "d"]
        ARRING k 5 e            -> 3
        ARGETRANGE k 0 3        -> ["b", "c", "d", "e"]
        ARRING k 2 f            -> 0
        ARLASTITEMS k 2 REV     -> ["f", "e"]
        ARSEEK k 18446744073709551615 -> 1
        ARNEXT k                -> nil
        ARINSERT k g            -> -ERR insert index overflow
    "#,
    );
}

#[test]
fn elements_are_searched_and_summed_up() {
    converse(
        r#"
        ARINSERT k Error 0.1 0.2 7 error:disk         -> 4
        ARGREP k - + RE ^error NOCASE                 -> [0, 4]
        ARGREP k + - MATCH rr GLOB *k AND WITHVALUES  -> [[4, "error:disk"]]
        ARGREP k - + RE ((a{255}){255}){255}          -> -ERR invalid regular expression: Out of memory
        AROP k 0 9 SUM                                -> "7.3"
        AROP k 0 9 OR                                 -> 7
        AROP k 0 0 MAX                                -> nil
        ARINFO k -> ["count", 5, "len", 5, "next-insert-index", 5, "slices", 1, "directory-size", 0, "super-dir-entries", 0, "slice-size", 64]
    "#,
    );
}
