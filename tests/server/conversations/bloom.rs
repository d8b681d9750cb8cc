use crate::script::{Conversation, converse, converse_with};
use crate::support::wire::Value;

#[test]
fn adding_makes_a_filter_with_the_defaults() {
    converse(
        r#"
        BF.ADD k foo               -> 1
        BF.MADD k foo bar bar      -> [0, 1, 0]
        BF.EXISTS k foo            -> 1
        BF.MEXISTS k bar baz       -> [1, 0]
        BF.CARD k                  -> 2
        TYPE k                     -> MBbloom--
        BF.INFO k                  -> [Capacity, 100, Size, 240, Number of filters, 1, Number of items inserted, 2, Expansion rate, 2]
        BF.INFO k size             -> [240]
        BF.DEBUG k                 -> ["size:2", "bytes:144 bits:1152 hashes:8 hashwidth:64 capacity:100 size:2 ratio:0.005"]
        COPY k other               -> -ERR not supported for this module key
    "#,
    );
}

#[test]
fn resp3_has_booleans_and_maps() {
    converse(
        r#"
        HELLO 3                    -> {...
        BF.MADD k a a              -> [#t, #f]
        BF.EXISTS k a              -> #t
        BF.INFO k ITEMS            -> {Number of items inserted: 1}
        BF.INFO k                  -> {Capacity: 100, Size: 240, ...
    "#,
    );
}

#[test]
fn a_missing_key_is_empty_and_another_type_is_refused() {
    converse(
        r#"
        SET s text                 -> OK
        BF.MEXISTS s a b           -> [0, 0]
        BF.EXISTS missing a        -> 0
        BF.CARD missing            -> 0
        BF.INFO missing other      -> -ERR not found
        BF.DEBUG missing           -> -ERR not found
        BF.ADD s a                 -> -WRONGTYPE...
        BF.CARD s                  -> -WRONGTYPE...
        BF.RESERVE s 0.1 10        -> -WRONGTYPE...
        BF.INSERT s NOCREATE ITEMS a -> -WRONGTYPE...
    "#,
    );
}

#[test]
fn a_full_filter_grows_unless_it_does_not_scale() {
    converse(
        r#"
        BF.RESERVE k 0.0001 1 EXPANSION 3 -> OK
        BF.MADD k a b              -> [1, 1]
        BF.DEBUG k                 -> ["size:2", "bytes:8 bits:64 hashes:15 hashwidth:64 capacity:1 size:1 ratio:5e-05", "bytes:16 bits:128 hashes:16 hashwidth:64 capacity:3 size:1 ratio:2.5e-05"]
        BF.RESERVE n 0.01 3 nonscaling -> OK
        BF.MADD n a b c a d a      -> [1, 1, 1, 0, -ERR non scaling filter is full]
        BF.ADD n d                 -> -ERR non scaling filter is full
        BF.INFO n SIZE             -> [104]
        BF.INFO n EXPANSION        -> [nil]
        BF.INFO n other            -> -Invalid information value
    "#,
    );
}

#[test]
fn reserve_checks_its_arguments_in_order() {
    converse(
        r#"
        BF.RESERVE k x 0           -> -ERR bad error rate
        BF.RESERVE k 1 x           -> -ERR error rate must be in the range (0.000000, 1.000000)
        BF.RESERVE k 0.1 x         -> -ERR bad capacity
        BF.RESERVE k 0.1 0         -> -ERR capacity must be in the range [1, 1073741824]
        BF.RESERVE k 0.1 9 EXPANSION -> -ERR no expansion
        BF.RESERVE k 0.1 9 EXPANSION x -> -ERR bad expansion
        BF.RESERVE k 0.1 9 EXPANSION -1 NONSCALING -> -Nonscaling filters cannot expand
        BF.RESERVE k 0.1 9 EXPANSION 32769 -> -ERR expansion must be in the range [0, 32768]
        BF.RESERVE k 0.1 9 a b c d -> -ERR wrong number of arguments for 'bf.reserve' command
        BF.RESERVE k 0.001 100 ignored -> OK
        BF.INFO k SIZE             -> [296]
        BF.RESERVE k 0.1 9         -> -ERR item exists
    "#,
    );
}

#[test]
fn insert_knows_its_options_by_their_letters() {
    converse(
        r#"
        BF.INSERT k NOCREATE ITEMS a -> -ERR not found
        BF.INSERT k c 10 er 0.9 e 4 i a a -> [1, 0]
        BF.DEBUG k                 -> ["size:1", "bytes:8 bits:64 hashes:4 hashwidth:64 capacity:10 size:1 ratio:0.125"]
        BF.INSERT k n EXPANSION 9 ITEMS b -> [1]
        BF.INFO k EXPANSION        -> [4]
        BF.INSERT k CAPACITY 0 ITEMS a -> -Bad capacity
        BF.INSERT k ERROR 1 ITEMS a -> -Bad error rate
        BF.INSERT k EXPANSION x ITEMS a -> -Bad expansion
        BF.INSERT k other ITEMS a  -> -Unknown argument received
        BF.INSERT k NOCREATE ITEMS -> -ERR wrong number of arguments for 'bf.insert' command
        BF.INSERT k NOCREATE ERROR -> -ERR wrong number of arguments for 'bf.insert' command
    "#,
    );
}

#[test]
fn a_filter_stays_within_its_limit() {
    converse(
        r#"
        BF.RESERVE k 1e-9 1073741824 -> -ERR Insufficient memory to create filter
        EXISTS k                   -> 0
        BF.INSERT k CAPACITY 1 ERROR 1e-323 ITEMS a b a -> [1, -ERR problem inserting into filter, 0]
    "#,
    );
}

#[test]
fn the_defaults_are_settings() {
    converse_with(
        "bf-initial-size 3\nbf-expansion-factor 0",
        r#"
        CONFIG SET bf-error-rate 1 -> -ERR CONFIG SET failed...
        CONFIG SET bf-error-rate 0.5 -> OK
        CONFIG GET bf-error-rate   -> ["bf-error-rate", "0.25"]
        BF.ADD k a                 -> 1
        BF.DEBUG k                 -> ["size:1", "bytes:8 bits:64 hashes:3 hashwidth:64 capacity:3 size:1 ratio:0.25"]
    "#,
    );
}

#[test]
fn chunks_rebuild_a_filter() {
    let mut conversation = Conversation::new("");
    conversation.play("BF.INSERT k CAPACITY 2 ITEMS a b c -> [1, 1, 1]");
    let (client, mut cursor) = (conversation.client('1'), "0".to_owned());
    for expected in [1, 9, 17] {
        let piece = client.call(&["BF.SCANDUMP", "k", &cursor]);
        assert_eq!(piece.items()[0].integer(), expected);
        cursor = expected.to_string();
        let load = [b"BF.LOADCHUNK", &b"copy"[..], cursor.as_bytes(), piece.items()[1].bytes()];
        assert_eq!(client.call(&load).text(), "OK");
    }
    assert_eq!(client.ask("BF.DEBUG copy"), client.ask("BF.DEBUG k"));
    conversation.play(
        r#"
        BF.MEXISTS copy a b c d    -> [1, 1, 1, 0]
        BF.SCANDUMP k 17           -> [0, ""]
        BF.SCANDUMP k -1           -> [0, ""]
        BF.SCANDUMP k x            -> -Second argument must be numeric
        BF.LOADCHUNK new x data    -> -ERR Second argument must be numeric
        BF.LOADCHUNK new 5 data    -> -ERR not found
        BF.LOADCHUNK new 1 data    -> -ERR received bad data
        BF.LOADCHUNK k 3 data      -> -ERR received bad data
        BF.LOADCHUNK k 21 data     -> -ERR invalid offset - no link found
        BF.LOADCHUNK k 10 data     -> -ERR invalid chunk - Too big for current filter
    "#,
    );
}

#[test]
fn the_journal_rebuilds_a_filter_under_other_defaults() {
    let mut original =
        Conversation::new("bf-initial-size 2\nbf-error-rate 0.003\nbf-expansion-factor 3");
    original.server.instance().keyspace.journal.start();
    original.play("BF.MADD k a b a c -> [1, 1, 0, 1]");
    let journal = original.server.instance().keyspace.journal.take().bytes;

    let (mut copy, mut unread) = (Conversation::new(""), &journal[..]);
    while !unread.is_empty() {
        let effect = Value::read(&mut unread).unwrap();
        copy.client('1').call(&Vec::from_iter(effect.items().iter().map(Value::bytes)));
    }
    for line in ["BF.SCANDUMP k 0", "BF.SCANDUMP k 1", "BF.SCANDUMP k 9"] {
        assert_eq!(copy.client('1').ask(line), original.client('1').ask(line));
    }
}
