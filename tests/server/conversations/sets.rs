use std::collections::BTreeSet;

use crate::script::{Conversation, converse, converse_with};
use crate::support::wire::Value;

#[test]
fn a_set_holds_each_member_once() {
    converse(
        r#"
        SADD s b a b               -> 2
        SADD s a c                 -> 1
        SCARD s                    -> 3
        SISMEMBER s a              -> 1
        SMISMEMBER s c x           -> [1, 0]
        SMEMBERS s                 -> ["b", "a", "c"]
        SREM s a b c x             -> 3
        EXISTS s                   -> 0
        SET text x                 -> OK
        SADD text a                -> -WRONGTYPE...
    "#,
    );
}

#[test]
fn a_set_changes_its_form_as_it_grows_and_never_back() {
    converse_with(
        "set-max-intset-entries 3\nset-max-listpack-entries 4",
        r#"
        SADD s 5000000000 -1 7     -> 3
        SMEMBERS s                 -> ["-1", "7", "5000000000"]
        OBJECT ENCODING s          -> "intset"
        SADD s 07                  -> 1
        OBJECT ENCODING s          -> "listpack"
        SADD s a                   -> 1
        SREM s a 07                -> 2
        OBJECT ENCODING s          -> "hashtable"
        SUNIONSTORE s s            -> 3
        OBJECT ENCODING s          -> "intset"
    "#,
    );
}

#[test]
fn smove_checks_both_keys_before_it_changes_either() {
    converse(
        r#"
        SADD s a                   -> 1
        EXPIRE s 100               -> 1
        SET text x                 -> OK
        SMOVE s text a             -> -WRONGTYPE...
        SMOVE missing text a       -> 0
        SMOVE s s a                -> 1
        TTL s                      -> 100
        SMOVE s t b                -> 0
        SMOVE s t a                -> 1
        EXISTS s                   -> 0
        SMEMBERS t                 -> ["a"]
    "#,
    );
}

#[test]
fn sets_combine_and_a_missing_key_is_empty() {
    converse(
        r#"
        SADD a 1 2 3 x             -> 4
        SADD b 2 3 4               -> 3
        SINTER a b                 -> unordered ["2", "3"]
        SINTER a missing           -> []
        SUNION a b missing         -> unordered ["1", "2", "3", "4", "x"]
        SDIFF a missing b          -> unordered ["1", "x"]
        SINTERCARD 2 a b LIMIT 1   -> 1
        SINTERCARD 3 a b           -> -ERR Number of keys can't be greater than number of args
        SET text x EX 100          -> OK
        SINTER missing text        -> -WRONGTYPE...
        SDIFFSTORE text b a        -> 1
        TTL text                   -> -1
        SINTERSTORE text a missing -> 0
        EXISTS text                -> 0
    "#,
    );
}

#[test]
fn random_members_come_in_the_number_asked_for() {
    converse(
        r#"
        SADD s a                   -> 1
        SRANDMEMBER s              -> "a"
        SRANDMEMBER s 5            -> ["a"]
        SRANDMEMBER s -3           -> ["a", "a", "a"]
        SRANDMEMBER s -100000000   -> -ERR value is out of range
        SRANDMEMBER missing -3     -> []
        SPOP s -1                  -> -ERR value is out of range, must be positive
        SPOP s 0                   -> []
        SPOP s                     -> "a"
        SPOP s                     -> nil
    "#,
    );
}

#[test]
fn spop_is_journaled_as_the_removal_of_what_it_chose() {
    let mut conversation = Conversation::new("");
    conversation.play("SADD s a b c d -> 4");
    conversation.server.instance().keyspace.journal.start();
    let popped = conversation.client('1').ask("SPOP s 2");
    let journal = conversation.server.instance().keyspace.journal.take().bytes;
    let mut journal = &journal[..];
    assert_eq!(Value::read(&mut journal).unwrap().to_string(), r#"["SELECT", "0"]"#);
    let [first, second] = popped.items() else { panic!("SPOP gave {popped}") };
    assert_eq!(
        Value::read(&mut journal).unwrap().to_string(),
        format!(r#"["SREM", "s", {first}, {second}]"#)
    );
    conversation.play(&format!("SMISMEMBER s {first} {second} -> [0, 0]"));
}

#[test]
fn sscan_pages_through_a_large_set() {
    let mut conversation = Conversation::new("");
    let members = BTreeSet::from_iter((0..500).map(|index| format!("m{index}")));
    conversation
        .play(&format!("SADD s other {} -> 501", Vec::from_iter(members.clone()).join(" ")));
    let (mut cursor, mut seen) = ("0".to_string(), BTreeSet::new());
    loop {
        let page = conversation.client('1').ask(&format!("SSCAN s {cursor} MATCH m*"));
        assert!(page.items()[1].items().len() < 100);
        seen.extend(page.items()[1].items().iter().map(Value::text));
        cursor = page.items()[0].text();
        if cursor == "0" {
            break;
        }
    }
    assert_eq!(seen, members);
}

#[test]
fn resp3_has_a_type_for_sets() {
    converse(
        r#"
        HELLO 3                    -> {...
        SADD s a                   -> 1
        SMEMBERS s                 -> ~["a"]
        SINTER s s                 -> ~["a"]
        SRANDMEMBER s 1            -> ["a"]
        SPOP s 1                   -> ~["a"]
        SPOP s                     -> null
    "#,
    );
}

#[test]
fn an_emptied_set_announces_its_deletion() {
    converse_with(
        "notify-keyspace-events Kgs",
        r#"
        SADD a x                   -> 1
        2: PSUBSCRIBE *            -> ["psubscribe", "*", 1]
        SMOVE a b x                -> 1
        2:                         -> ["pmessage", "*", "__keyspace@0__:a", "srem"]
        2:                         -> ["pmessage", "*", "__keyspace@0__:a", "del"]
        2:                         -> ["pmessage", "*", "__keyspace@0__:b", "sadd"]
        SPOP b 5                   -> ["x"]
        2:                         -> ["pmessage", "*", "__keyspace@0__:b", "spop"]
        2:                         -> ["pmessage", "*", "__keyspace@0__:b", "del"]
    "#,
    );
}
