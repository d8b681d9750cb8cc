use crate::script::{Conversation, converse, converse_with};
use crate::support::process::Process;
use crate::support::wire::{Client, Value};

/// Makes the key `k`.
fn with_document(document: &str) -> Conversation {
    let mut conversation = Conversation::new("");
    let reply = conversation.client('1').call(&["JSON.SET", "k", "$", document].map(str::as_bytes));
    assert_eq!(reply.text(), "OK");
    conversation
}

fn nested(depth: usize) -> String {
    format!("{}0{}", "[".repeat(depth), "]".repeat(depth))
}

#[test]
fn a_document_comes_back_with_its_order_and_its_kinds_of_number() {
    converse(
        r#"
        JSON.SET k $ '{"b": 1, "a": [1.0, 1e2, 1e21, 1e-7, -0, 18446744073709551615]}' -> OK
        JSON.GET k a               -> "[1.0,100.0,1e21,1e-7,-0.0,18446744073709551615]"
        JSON.OBJKEYS k             -> ["b", "a"]
        JSON.TYPE k $.a[0,-1]      -> ["number", "integer"]
        TYPE k                     -> ReJSON-RL
        JSON.GET k b .b            -> "{\"b\":1,\".b\":1}"
        JSON.GET k b $.c '$['      -> "{\"b\":[1],\"$.c\":[]}"
        JSON.GET k b c             -> -ERR Path does not exist
        JSON.MGET k none $.b       -> ["[1]", nil]
        JSON.SET k . '{"a":[1,{}]}' -> OK
        JSON.GET k INDENT _ NEWLINE / SPACE ~ -> "{/_\"a\":~[/__1,/__{}/_]/}"
        JSON.RESP k                -> [{, "a", [[, 1, [{]]]
        JSON.SET k $ '[1,]'        -> -trailing comma at line 1 column 4
        JSON.SET k $ "\"\xff\""    -> -Couldn't parse as UTF-8 string
        JSON.SET k $ "\x0e\x00\x00\x00\x02a\x00\x02\x00\x00\x00b\x00\x00" FORMAT BSON -> OK
        JSON.GET k                 -> "\"b\""
    "#,
    );
}

#[test]
fn set_replaces_matches_or_adds_one_member() {
    converse(
        r#"
        JSON.SET k $.a 1           -> -ERR new objects must be created at the root
        JSON.SET k $ {} XX         -> nil
        JSON.SET k $ {} NX         -> OK
        EXPIRE k 100               -> 1
        JSON.SET k $ '{"a":{"a":[1]}}' -> OK
        TTL k                      -> 100
        JSON.SET k $.a.a[1] 2      -> -ERR array index out of range
        JSON.SET k $.a.a[0] 2 NX   -> nil
        JSON.SET k $..b 2          -> -Err wrong static path
        JSON.SET k $.b.c 2         -> nil
        JSON.SET k $.b 2 XX        -> nil
        JSON.SET k $.b 2 NX XX     -> -ERR syntax error
        JSON.SET k b 2 NX          -> OK
        JSON.SET k $..a 3          -> OK
        JSON.GET k                 -> "{\"a\":3,\"b\":2}"
        JSON.MSET k $.a 4 l $ 5 m $ x -> -expected value at line 1 column 1
        JSON.MSET k $.a 4 l $      -> -ERR wrong number of arguments for 'json.mset' command
        EXISTS l                   -> 0
        JSON.MSET k $ '{"b":0}' k $.b 6 k $.a 7 l $ 5 -> OK
        JSON.MGET k l .            -> ["{\"b\":6}", "5"]
    "#,
    );
}

#[test]
fn merge_applies_a_patch_to_each_match() {
    converse(
        r#"
        JSON.MERGE k $ '{"a":{"a":1,"b":2},"n":null}' -> OK
        JSON.MERGE k $..a '{"b":null,"c":{"d":null}}' -> OK
        JSON.GET k                 -> "{\"a\":{\"a\":{\"c\":{}},\"c\":{}},\"n\":null}"
        JSON.MERGE k $..a 1        -> OK
        JSON.MERGE k $.e '{"f":null}' -> OK
        JSON.MERGE k $ '{"a":null}' -> OK
        JSON.GET k                 -> "{\"e\":{\"f\":null},\"n\":null}"
    "#,
    );
}

#[test]
fn fpha_rounds_the_numbers_of_arrays() {
    converse(
        r#"
        JSON.SET k $ '[[0.123456789,1,2049],0.123456789]' FPHA FP16 -> OK
        JSON.GET k                 -> "[[0.1235,1.0,2048.0],0.123456789]"
        JSON.SET k $ [0.123456789] FPHA fp32 -> OK
        JSON.GET k                 -> "[0.12345679]"
        JSON.SET k $ [1e5] FPHA FP16 -> -value out of range for F16 at line 1 column 5
        JSON.SET k $ [] FPHA FP8   -> -ERR invalid FPHA type
    "#,
    );
}

#[test]
fn paths_select_as_they_do_in_redis() {
    let document =
        r#"{"l":[0,1,2,3],"p":"^r","a b":4,"c":[{"n":1,"s":"red"},{"n":2.0},{"m":[1,5]}]}"#;
    with_document(document).play(
        r#"
        JSON.GET k $.l[-9,9,-1]    -> "[0,3]"
        JSON.GET k $.l[1:]         -> "[1,2,3]"
        JSON.GET k $.l[:-1:2]      -> "[0,2]"
        JSON.GET k '["a b"]'       -> "4"
        JSON.GET k $..[1]          -> "[1,{\"n\":2.0},5]"
        JSON.GET k $.c[?(@.n==2)].n -> "[2.0]"
        JSON.TYPE k $.c[?@.n!=1]   -> ["object", "object"]
        JSON.GET k '$.l[?(@ == 0 || @ > 1 && @ < 3)]' -> "[0,2]"
        JSON.GET k '$.l[?((@ == 0 || @ > 1) && @ > 0)]' -> "[2,3]"
        JSON.GET k $.l[?(@==$.c[*].n)] -> "[1,2]"
        JSON.GET k $.c[?(@.m[*]>4)].m -> "[[1,5]]"
        JSON.GET k $.c[?(@.s=~$.p)].n -> "[1]"
        JSON.GET k '$.c[?(@.s=~"(?i)ED$")].n' -> "[1]"
        JSON.GET k '$.c[?(@.s=~"(")].n' -> "[]"
        JSON.GET k $.              -> -Error occurred at position 2, Error at position 2: expected one of the following: <string>, '*'
        JSON.GET k a!              -> -Error occurred at position 3, Error at position 3: expected one of the following: EOI, '..'
        JSON.GET k $[              -> -Error occurred at position 2, Error at position 2: expected one of the following: '<string>[,<string>,...]', '<number>', ['start:end:steps'], '*'
        JSON.TYPE k a!             -> nil
    "#,
    );
}

#[test]
fn numbers_booleans_and_strings_change_in_place() {
    with_document(r#"{"n":[1,9223372036854775807],"f":0.5,"t":true,"s":"é"}"#).play(
        r#"
        JSON.NUMINCRBY k $.* 1     -> "[null,1.5,null,null]"
        JSON.NUMMULTBY k $.n[*] 3  -> -ERR numeric overflow
        JSON.NUMINCRBY k n[1] 2    -> "9223372036854775809"
        JSON.NUMINCRBY k $.n[0,0] 1 -> "[2,3]"
        JSON.NUMPOWBY k n[0] 2     -> "9"
        JSON.NUMMULTBY k n[0] 1e308 -> -ERR result is not a number
        JSON.NUMMULTBY k f true    -> -bad input number
        JSON.NUMMULTBY k f x       -> -ERR expected value at line 1 column 1
        JSON.NUMMULTBY k $.x x     -> "[]"
        JSON.NUMINCRBY k s 1       -> -ERR Path does not exist or does not contains a number
        JSON.TOGGLE k t            -> "false"
        JSON.TOGGLE k $.*          -> [nil, nil, 1, nil]
        JSON.STRAPPEND k s '"\n"'  -> 3
        JSON.STRAPPEND k s 1       -> -WRONGTYPE wrong type of path value - expected string
        JSON.STRLEN k $.*          -> [nil, nil, nil, 3]
        JSON.SET k f 9223372036854775807 -> OK
        JSON.NUMINCRBY k f 1       -> -ERR numeric overflow
    "#,
    );
}

#[test]
fn arrays_inside_one_another_all_change() {
    with_document(r#"{"a":[[1],[2,2.0]]}"#).play(
        r#"
        JSON.ARRINDEX k $.a[*] 2.0 -> [-1, 1]
        JSON.ARRINDEX k a[1] 2.0 0 -1 -> -1
        JSON.ARRINSERT k $..* 2 0  -> -ERR index out of bounds
        JSON.ARRINSERT k $..* 0 0  -> [3, 2, 3, nil, nil, nil]
        JSON.ARRAPPEND k ..* 7 8   -> 5
        JSON.GET k a               -> "[0,[0,1,7,8],[0,2,2.0,7,8],7,8]"
        JSON.ARRTRIM k ..* 1 -2    -> 3
        JSON.ARRPOP k $.a[*] 9     -> ["7", "7", nil]
        JSON.ARRPOP k $..* 0       -> ["[]", "1", "2", nil, nil, nil, nil]
        JSON.ARRTRIM k a 2 2       -> 0
        JSON.ARRPOP k a            -> nil
    "#,
    );
}

#[test]
fn del_moves_the_last_member_up_and_deletes_an_emptied_key() {
    with_document(r#"{"b":1,"a":{"a":2},"c":[3,4,5],"d":{"d":6},"e":7}"#).play(
        r#"
        JSON.DEL k '$["b","a","a"]' -> 2
        JSON.OBJKEYS k             -> ["d", "e", "c"]
        JSON.DEL k $.c[0,2]        -> 2
        JSON.CLEAR k $.c[0]        -> 1
        JSON.CLEAR k $..d          -> 1
        JSON.GET k                 -> "{\"d\":{},\"e\":7,\"c\":[0]}"
        JSON.FORGET k $..*         -> 3
        EXISTS k                   -> 0
    "#,
    );
}

#[test]
fn each_command_has_its_own_answer_for_what_is_not_there() {
    converse(
        r#"
        SET s text                 -> OK
        JSON.GET s                 -> -Existing key has wrong Redis type
        JSON.SET s $ 1             -> -Existing key has wrong Redis type
        JSON.MGET s $              -> [nil]
        JSON.GET k                 -> nil
        JSON.DEL k                 -> 0
        JSON.STRLEN k              -> nil
        JSON.STRLEN k $            -> -ERR could not perform this operation on a key that doesn't exist
        JSON.OBJLEN k $            -> -ERR Path does not exist or not an object
        JSON.ARRINDEX k $ 1        -> -ERR Path does not exist
        JSON.DEBUG MEMORY k        -> 0
        JSON.DEBUG MEMORY k $      -> []
        JSON.SET k $ '["abc"]'     -> OK
        JSON.DEBUG MEMORY k $[0]   -> [4]
        JSON.OBJLEN k a            -> nil
        JSON.ARRLEN k a            -> -ERR Path does not exist
        JSON.OBJLEN k              -> -WRONGTYPE wrong type of path value - expected object
        JSON.OBJKEYS k             -> -ERR Path does not exist or not an object
    "#,
    );
}

#[test]
fn resp3_has_numbers_and_can_expand_values() {
    with_document(r#"{"a":[1,0.5,"s",{"t":true}]}"#).play(
        r#"
        JSON.GET k FORMAT EXPAND   -> -ERR FORMAT argument is not supported on RESP2
        HELLO 3                    -> {...
        JSON.TYPE k a              -> ["array"]
        JSON.TYPE k $.a            -> [["array"]]
        JSON.NUMINCRBY k a[*] 1    -> [2, ,1.5, null, null]
        JSON.GET k FORMAT EXPAND a $.b -> [[[2, ,1.5, "s", {"t": #t}]], []]
        JSON.GET k FORMAT EXPAND1 a[*] -> [[2, ,1.5, "\"s\"", "{\"t\":true}"]]
        JSON.ARRPOP k FORMAT EXPAND a -> -Legacy paths are supported only with FORMAT STRINGS
        JSON.ARRPOP k FORMAT EXPAND $.a -> [{"t": #t}]
    "#,
    );
}

#[test]
fn only_a_change_sends_an_event() {
    converse_with(
        "notify-keyspace-events Kgd",
        r#"
        2: SUBSCRIBE __keyspace@0__:k -> ["subscribe", "__keyspace@0__:k", 1]
        JSON.SET k $ [1]           -> OK
        JSON.TOGGLE k $[0]         -> [nil]
        JSON.NUMINCRBY k [0] 1     -> "2"
        JSON.FORGET k [0]          -> 1
        EXISTS k                   -> 0
        2:                         -> ["message", "__keyspace@0__:k", "json.set"]
        2:                         -> ["message", "__keyspace@0__:k", "json.numincrby"]
        2:                         -> ["message", "__keyspace@0__:k", "json.del"]
        2: PING                    -> ["pong", ""]
    "#,
    );
}

#[test]
fn a_large_document_is_read_changed_and_copied() {
    let items = Vec::from_iter((0..20_000).map(|number| format!(r#"{{"id":{number}}}"#))).join(",");
    let mut conversation = with_document(&format!("[{items}]"));
    conversation.play(
        r#"
        COPY k copy                -> 1
        JSON.DEL k $[?(@.id>2)]    -> 19997
        JSON.MGET k copy $[?(@.id==2||@.id==19999)].id -> ["[2]", "[2,19999]"]
        MULTI                      -> OK
        JSON.GET copy $[?(@.id==7)].id -> QUEUED
        JSON.ARRLEN k              -> QUEUED
        EXEC                       -> ["[7]", 3]
    "#,
    );
    assert_eq!(conversation.client('1').ask("JSON.GET copy").text(), format!("[{items}]"));
}

#[test]
fn nothing_nests_past_127_levels() {
    let (deepest, too_deep) = (nested(127), nested(128));
    with_document(r#"{"a":[]}"#).play(&format!(
        r#"
        JSON.SET k $ {too_deep}    -> -recursion limit exceeded at line 1 column 128
        JSON.SET k $.a {deepest}   -> nil
        JSON.MERGE k $.a {deepest} -> nil
        JSON.MERGE k $.b {deepest} -> -ERR recursion limit exceeded
        JSON.ARRAPPEND k $.a {} -> -ERR recursion limit exceeded
        JSON.ARRAPPEND k $.a {} -> [1]
    "#,
        nested(126),
        nested(125),
    ));
}

#[test]
fn a_request_that_would_cost_too_much_is_refused() {
    const TOO_COSTLY: &str = "-ERR the query is too costly for a document of this size";
    // Each filter goes to the bottom twice, so that the walk is as deep as it can be.
    let down = "[0]".repeat(126);
    let wrap = |inner, _| format!("[?${down}[0]==${down}{inner}]");
    let filters = |depth| (0..depth).fold("[0]".to_owned(), wrap);
    let (indent, value) = ("x".repeat(2000), "1".repeat(10_000));
    let mut conversation = with_document(&nested(127));
    conversation.play(&format!(
        r#"
        JSON.DEL k $..*..*..*..*..* -> {TOO_COSTLY}
        JSON.GET k INDENT {indent} $[0,0] -> {TOO_COSTLY}
        JSON.ARRLEN k ${} -> [1]
        JSON.ARRLEN k ${} -> -ERR the filter nests too deeply
        CONFIG SET proto-max-bulk-len 1mb -> OK
        JSON.ARRAPPEND k $..* '"{value}"' -> -ERR the write would add more than proto-max-bulk-len
        JSON.SET s $ '["a"]'       -> OK
        JSON.GET s '$[?(@=~"(a{{999}}){{999}}")]' -> -ERR the regular expression is too large
    "#,
        filters(32),
        filters(33),
    ));
    assert_eq!(conversation.client('1').ask("JSON.GET k").text(), nested(127));
}

#[test]
fn the_aof_replays_a_pop_in_resp3_and_a_document_past_the_bulk_limit() {
    let flags = "--appendonly yes --aof-use-rdb-preamble no --proto-max-bulk-len 1mb";
    let mut server = Process::ruddle(flags);
    let mut client = server.client();
    client.expect("JSON.SET k $ [1,2]", "OK");
    for _ in 0..2 {
        client.ask(&format!("JSON.ARRAPPEND k $ '\"{}\"'", "x".repeat(700_000)));
    }
    client.ask("BGREWRITEAOF");
    client.await_info("aof_rewrites", "1");
    client.await_info("aof_rewrite_in_progress", "0");
    client.ask("HELLO 3");
    client.expect("JSON.ARRPOP k FORMAT EXPAND $ 0", "[1]");
    server.kill();
    server.restart();
    server.client().expect("JSON.STRLEN k $[*]", "[nil, 700000, 700000]");
}

/// Restores a value with these fields, and returns its text or the error.
fn restore(client: &mut Client, version: u8, fields: &[u8]) -> Value {
    let body =
        [b"\x07\x81\x45\xe2\x52\x38\xdf\x91\x2c", &[version][..], fields, b"\x00\x09\x00"].concat();
    let checksum = crc_fast::checksum(crc_fast::CrcAlgorithm::Crc64Redis, &body);
    let payload = [body, checksum.to_le_bytes().into()].concat();
    let reply = client.call(&[b"RESTORE", &b"k"[..], b"0", &payload, b"REPLACE"]);
    if reply.is_error() { reply } else { client.ask("JSON.GET k") }
}

fn string_field(bytes: &[u8]) -> Vec<u8> {
    [b"\x05\x80", &(bytes.len() as u32).to_be_bytes()[..], bytes].concat()
}

#[test]
fn every_stored_form_is_read_and_a_damaged_one_is_refused() {
    const DAMAGED: &str = "ERR Bad data format";
    let mut conversation = Conversation::new("");
    for (version, fields, expected) in [
        (
            0,
            b"\x02\x20\x02\x01\x02\x40\x80\x05\x01a\x02\x40\x40\x02\x02\x02\x08\x02\x07\x02\x01"
                .into(),
            r#"{"a":[7,null]}"#,
        ),
        (0, b"\x02\x40\x40\x02\x01".repeat(100_000), DAMAGED),
        (2, b"\x05\x03[1]\x02\x01\x05\x01i\x05\x01j".into(), "[1]"),
        (3, string_field(b"0.30000000000000004"), "0.30000000000000004"),
        (3, string_field(b"[1"), DAMAGED),
        (4, string_field(b"\xa1\x61a\x83\x20\xf9\x3e\x00\xf5"), r#"{"a":[-1,1.5,true]}"#),
        (4, string_field(b"\xd8\x4d\x44\xff\xff\x00\x01"), "[-1,256]"),
        (4, string_field(b"\xd8\x54\x44\xcd\x34\xb1\x5c"), "[0.3,300.25]"),
        (4, string_field(b"\xd8\x54\x42\x00\x7e"), DAMAGED),
        (4, string_field(b"\xd8\x54\x41\x00"), DAMAGED),
        (4, string_field(b"\x9b\xff\xff\xff\xff\xff\xff\xff\xff"), DAMAGED),
        (4, string_field(b"\x61\xff"), DAMAGED),
        (4, string_field(&[0x81; 100_000]), DAMAGED),
    ] {
        assert_eq!(restore(conversation.client('1'), version, &fields).text(), expected);
    }
}
