use crate::script::{Conversation, converse};

#[test]
fn the_most_similar_elements_come_first() {
    converse(
        r#"
        VADD k VALUES 3 1 2 3 a               -> 1
        VADD k VALUES 3 -1 0.5 0 b SETATTR 5  -> 1
        VADD k VALUES 3 1 2 3 a               -> 0
        VSIM k ELE a WITHSCORES WITHATTRIBS   -> ["a", "1", nil, "b", "0.5004665851593018", "5"]
        VSIM k VALUES 3 -1 0 0 COUNT 1        -> ["b"]
        VSIM k ELE a EPSILON 0.2              -> ["a"]
        VEMB k a                              -> ["0.992125928401947", "2.007874011993408", "3"]
        VLINKS k b                            -> [["a"]]
        VRANGE k (a +                         -> ["b"]
        VRANDMEMBER k 5                       -> unordered ["a", "b"]
        VINFO k                               -> [quant-type, int8, hnsw-m, 16, vector-dim, 3, projection-input-dim, 0, size, 2, max-level, 0, attributes-count, 1, ...
        VREM k a                              -> 1
        VREM k b                              -> 1
        EXISTS k                              -> 0
    "#,
    );
}

#[test]
fn a_filter_reads_the_attributes() {
    converse(
        r#"
        VADD k VALUES 2 1 0 a SETATTR '{"year":1950,"tags":["x"]}' -> 1
        VADD k VALUES 2 1 1 b SETATTR '{"year":1990}'              -> 1
        VADD k VALUES 2 0 1 c SETATTR '{"year":'                   -> 1
        VSIM k ELE a FILTER '(.year - 1900) ** 2 > 3000'           -> ["b"]
        VSIM k ELE a FILTER '"x" in .tags or .year > 0'            -> ["a"]
        VSIM k ELE a FILTER '.year # 3'                            -> -ERR syntax error in FILTER expression near: # 3
    "#,
    );
}

#[test]
fn bad_vectors_and_huge_matrices_change_nothing() {
    let mut conversation = Conversation::new("");
    let client = conversation.client('1');
    let ones = |count| 1f32.to_le_bytes().repeat(count);
    let not_a_number = f32::NAN.to_le_bytes().to_vec();
    for vector in [not_a_number, ones(65_537)] {
        let reply = client.call(&[&b"VADD"[..], b"k", b"FP32", &vector, b"a"]);
        assert_eq!(reply.text(), "ERR invalid vector specification");
    }
    let reply =
        client.call(&[&b"VADD"[..], b"k", b"REDUCE", b"60000", b"FP32", &ones(60_000), b"a"]);
    assert_eq!(reply.text(), "ERR the projection matrix would be too large");
    client.expect("EXISTS k", "0");

    client.expect("VADD k VALUES 1 1 a SETATTR 1", "1");
    let nested = format!("{}1{}", "(".repeat(100_000), ")".repeat(100_000));
    assert_eq!(client.call(&["VSIM", "k", "ELE", "a", "FILTER", &nested]).to_string(), r#"["a"]"#);
}
