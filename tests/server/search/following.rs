//! An index follows every way in which a key can change.

use crate::script::{Conversation, converse, converse_with};
use crate::support::eventually;
use crate::support::wire::{Client, encode};

#[test]
fn keys_come_and_go_by_any_command() {
    converse(
        r#"
        HSET d:old n 1                          -> 1
        FT.CREATE i PREFIX 1 d: FILTER '@n < 100' SCHEMA n NUMERIC -> OK
        HSET d:big n 100                        -> 1
        HSET x n 2                              -> 1
        RENAME x d:renamed                      -> OK
        COPY d:renamed d:copy                   -> 1
        EVAL "return redis.call('HINCRBY', KEYS[1], 'n', 3)" 1 d:copy -> 5
        FT.SEARCH i * NOCONTENT SORTBY n        -> [3, "d:old", "d:renamed", "d:copy"]
        SET d:old text                          -> OK
        MOVE d:renamed 1                        -> 1
        HPEXPIRE d:copy 100 FIELDS 1 n          -> [1]
        FT.SEARCH i * NOCONTENT                 -> [1, "d:copy"]
        after 101ms
        FT.SEARCH i * NOCONTENT                 -> [0]
        SWAPDB 0 1                              -> OK
        FT.SEARCH i * NOCONTENT                 -> [1, "d:renamed"]
        DEBUG SET-ACTIVE-EXPIRE 0               -> OK
        PEXPIRE d:renamed 0                     -> 1
        FT.SEARCH i * NOCONTENT                 -> [0]
        FLUSHDB                                 -> OK
        FT.SEARCH i *                           -> -i: no such index
        FT.INFO i                               -> -Unknown index name
    "#,
    );
}

#[test]
fn a_key_past_its_deadline_is_not_found_before_it_is_deleted() {
    let mut conversation = Conversation::new("");
    conversation.play(
        r#"
        DEBUG SET-ACTIVE-EXPIRE 0               -> OK
        FT.CREATE i SCHEMA n NUMERIC            -> OK
        HSET k n 1                              -> 1
        PEXPIRE k 10                            -> 1
    "#,
    );
    let clock = &conversation.server.instance().keyspace.clock;
    clock.freeze_at(clock.now() + 11);
    conversation.play("FT.SEARCH i * -> [0] \n DBSIZE -> 1");
}

#[test]
fn a_transaction_and_a_script_see_their_own_writes() {
    converse(
        r#"
        MULTI                                   -> OK
        HSET a n 1                              -> QUEUED
        FT.CREATE i SCHEMA n NUMERIC            -> QUEUED
        HSET b n 2                              -> QUEUED
        FT.SEARCH i '@n:[1 2]'                  -> QUEUED
        DEL a                                   -> QUEUED
        FT.SEARCH i '@n:[1 2]' NOCONTENT        -> QUEUED
        EXEC                                    -> [1, OK, 1, [2, "a", ["n", "1"], "b", ["n", "2"]], 1, [1, "b"]]
        EVAL "redis.call('HSET', 'c', 'n', 7) return redis.call('FT.SEARCH', 'i', '@n:[7 7]')" 0 -> [1, "c", ["n", "7"]]
    "#,
    );
}

#[test]
fn indexes_are_altered_aliased_and_dropped() {
    converse(
        r#"
        FT.CREATE i SCHEMA n NUMERIC SORTABLE   -> OK
        FT.CREATE i SCHEMA n NUMERIC            -> -Index already exists
        FT.CREATE j SCHEMA g GEOSHAPE           -> -Ruddle does not support GEOSHAPE fields
        HSET a n 1 t x                          -> 2
        HSET bad n x                            -> 1
        FT.ALTER i SCHEMA ADD t AS tag TAG SEPARATOR ; CASESENSITIVE -> OK
        FT.ALIASADD alias i                     -> OK
        FT.SEARCH alias @tag:{x} NOCONTENT      -> [1, "a"]
        FT.INFO alias -> [index_name, i, index_options, [], index_definition, [key_type, HASH, prefixes, [], default_score, "1", indexes_all, false], attributes, [[identifier, n, attribute, n, type, NUMERIC, SORTABLE, UNF], [identifier, t, attribute, tag, type, TAG, SEPARATOR, ;, CASESENSITIVE]], num_docs, 1, ...
        FT._LIST                                -> [i]
        FT.DROPINDEX alias DD                   -> OK
        KEYS *                                  -> ["bad"]
        FT.ALIASDEL alias                       -> -Alias does not exist
        _FT._DROPINDEXIFX i _FORCEKEEPDOCS      -> OK
        SELECT 1                                -> OK
        FT.CREATE i SCHEMA n NUMERIC            -> -Cannot create index on db != 0
    "#,
    );
}

#[test]
fn a_temporary_index_takes_its_documents_when_it_has_been_idle() {
    let mut conversation = Conversation::new("");
    conversation.play(
        r#"
        FT.CREATE i TEMPORARY 10 SCHEMA n NUMERIC -> OK
        HSET a n 1                              -> 1
        after 9000ms
        FT.SEARCH i * NOCONTENT                 -> [1, "a"]
        after 10000ms
    "#,
    );
    let client = conversation.client('1');
    eventually("it is dropped", || client.ask("DBSIZE").integer() == 0);
    client.expect("FT._LIST", "[]");
}

#[test]
fn an_index_is_only_for_those_who_may_read_all_its_keys() {
    converse_with(
        "user app on nopass ~a:* %R~b:* ~c: +@all",
        r#"
        FT.CREATE a PREFIX 1 a:1 SCHEMA n NUMERIC -> OK
        FT.CREATE b PREFIX 1 b: SCHEMA n NUMERIC -> OK
        FT.CREATE c PREFIX 2 a: c: SCHEMA n NUMERIC -> OK
        AUTH app any                            -> OK
        FT._LIST                                -> [a, b]
        FT.SEARCH b *                           -> [0]
        FT.AGGREGATE c *                        -> -NOPERM User does not have the required permissions to query the index
        FT.DROPINDEX b DD                       -> -NOPERM...
    "#,
    );
}

pub fn add_documents(client: &mut Client, numbers: std::ops::Range<usize>) {
    let request = |n: usize| {
        encode(&["HSET", &format!("d:{n}"), "n", &n.to_string(), "t", &format!("word{n} all")])
    };
    client.send_bytes(&Vec::from_iter(numbers.clone().map(request)).concat());
    numbers.for_each(|_| assert!(!client.receive().is_error()));
}

#[test]
fn older_keys_are_indexed_in_the_background_and_the_memory_comes_back() {
    let mut conversation = Conversation::new("");
    let memory = conversation.server.instance().keyspace.memory.indexes.clone();
    let client = conversation.client('1');
    add_documents(client, 0..5000);
    client.expect("FT.CREATE i SCHEMA n NUMERIC t TEXT t AS tag TAG", "OK");
    add_documents(client, 4000..6000);
    eventually("it is built", || client.ask("FT.INFO i").field("indexing").unwrap().integer() == 0);
    client.expect("FT.SEARCH i all LIMIT 0 0", "[6000]");
    assert!(memory.get() > 6000 * 100);

    client.expect("DELMATCH d:*", "6000");
    client.expect("FT.SEARCH i * LIMIT 0 0", "[0]");
    assert!(memory.get() < 1024, "{} bytes are left", memory.get());
}

#[test]
fn an_index_counts_toward_maxmemory_and_loses_what_is_evicted() {
    let mut conversation = Conversation::new("maxmemory 1mb\nmaxmemory-policy allkeys-random");
    let client = conversation.client('1');
    client.expect("FT.CREATE i SCHEMA n NUMERIC t TEXT", "OK");
    (0..12).for_each(|batch| add_documents(client, batch * 500..(batch + 1) * 500));
    client.expect("CONFIG SET maxmemory 0", "OK");
    let keys = client.ask("DBSIZE").integer();
    // Without the index, all would fit.
    assert!((500..5000).contains(&keys), "{keys} keys are left");
    client.expect("FT.SEARCH i all LIMIT 0 0", &format!("[{keys}]"));
}
