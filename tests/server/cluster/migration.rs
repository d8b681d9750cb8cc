//! CLUSTER MIGRATION among Ruddle's nodes.

use super::{SLOT_OF_B, start};
use crate::support::cluster::{Writer, ask, await_agreement, await_copy, connect, import, order};
use crate::support::eventually;

#[test]
fn slots_move_under_writes_with_every_type_and_reach_the_replicas() {
    let (_cluster, nodes) = start(2, 1, "");
    let lines = [
        "SET {b}string 1 EX 9999",
        "RPUSH {b}list 1 2",
        "HSETEX {b}hash EX 9999 FIELDS 1 f v",
        "SADD {b}set 1",
        "ZADD {b}sorted 1 m",
        "XADD {b}stream 1-1 f v",
        "XGROUP CREATE {b}stream group 0",
        "BF.ADD {b}bloom item",
        "JSON.SET {b}json $ [1]",
        "TS.CREATE {b}series",
        "TS.CREATE {b}sums",
        "TS.CREATERULE {b}series {b}sums AGGREGATION sum 10",
        "VADD {b}vectors VALUES 2 1 0 v",
        r##"FUNCTION LOAD "#!lua name=lib\nredis.register_function('f', function() return 7 end)""##,
    ];
    lines.iter().for_each(|line| assert!(!ask(nodes[0], line).is_error(), "{line}"));
    let keys = ask(nodes[0], "KEYS *");
    let keys = Vec::from_iter(keys.items().iter().map(|key| key.text()));
    let digests = |node| ask(node, &format!("DEBUG DIGEST-VALUE {}", keys.join(" ")));
    let (before, writer) = (digests(nodes[0]), Writer::start(&nodes));

    for (source, target) in [(0, 1), (1, 0), (0, 1)] {
        import(nodes[target], "1 4000 5000 8000");
        await_agreement(&nodes);
        await_copy(nodes[target], nodes[target + 2]);
        assert_eq!(
            [digests(nodes[target]), digests(nodes[target + 2])],
            [before.clone(), before.clone()]
        );
        for node in [source, source + 2] {
            let count =
                || ask(nodes[node], &format!("CLUSTER COUNTKEYSINSLOT {SLOT_OF_B}")).integer();
            eventually("the source has deleted its keys", || count() == 0);
        }
        writer.go_round();
    }
    writer.finish();
    let mut target = connect(nodes[1]);
    target.expect("FCALL f 0", "7");
    target.expect("TS.MADD {b}series 1 5 {b}series 11 1", "[1, 11]");
    target.expect("TS.GET {b}sums", "[0, 5]");
    assert!(target.ask("TTL {b}string").integer() > 0);
}

#[test]
fn a_cancelled_import_leaves_all_as_it_was() {
    let (_cluster, nodes) = start(2, 0, "");
    let (mut source, mut target) = (connect(nodes[0]), connect(nodes[1]));
    source.expect("SET b 1", "OK");
    target.expect(
        "CLUSTER MIGRATION IMPORT 8000 9000",
        "-ERR slots belong to different source nodes",
    );
    target.expect("CLUSTER MIGRATION IMPORT 9000 9000", "-ERR this node is already the owner...");
    // A paused node does not begin.
    target.expect("CLIENT PAUSE 60000 WRITE", "OK");
    let id = target.ask("CLUSTER MIGRATION IMPORT 0 4000").text();
    target.expect("CLUSTER MIGRATION IMPORT 4000 4001", "-ERR overlapping import exists...");
    target.expect("CLUSTER SETSLOT 1 STABLE", "-ERR Slot 1 is currently in an active atomic...");
    target.expect(&format!("CLUSTER MIGRATION CANCEL ID {id}"), "1");
    target.expect("CLIENT UNPAUSE", "OK");
    let status = target.ask("CLUSTER MIGRATION STATUS ALL");
    assert_eq!(status.items()[0].field("state").unwrap().text(), "canceled");
    source.expect("INCR b", "2");
    import(nodes[1], "0 4000");
    target.expect("INCR b", "3");
}

#[test]
fn only_nodes_may_fetch_slots() {
    let (_cluster, nodes) = start(1, 0, "");
    order(nodes[0], "SET b 1");
    let mut client = connect(nodes[0]);
    client.expect("AUTH 'internal connection' guess", "-WRONGPASS invalid internal password");
    client.expect(
        "CLUSTER SYNCSLOTS RDBCHANNEL x",
        "-ERR CLUSTER SYNCSLOTS subcommands are only allowed for internal clients",
    );
    assert_eq!(client.read_to_close(), b"");
}

#[test]
fn search_indexes_follow_a_slot_and_no_node_answers_with_a_part() {
    let (_cluster, nodes) = start(2, 0, "");
    let documents = |node| {
        let info = ask(node, "FT.INFO i");
        let mut items = info.items().iter().map(ToString::to_string);
        items.find(|item| item.contains("num_docs"));
        items.next().unwrap()
    };
    nodes.iter().for_each(|&node| assert!(!ask(node, "FT.CREATE i SCHEMA t TAG").is_error()));
    ask(nodes[0], "HSET {b}1 t x");
    assert_eq!([documents(nodes[0]), documents(nodes[1])], ["1", "0"]);
    import(nodes[1], "1 4000");
    eventually("the indexes follow", || [documents(nodes[0]), documents(nodes[1])] == ["0", "1"]);
    for line in ["FT.SEARCH i *", "FT.AGGREGATE i *", "FT.TAGVALS i t", "FT.SPELLCHECK i x"] {
        let refusal = format!("{} is not supported in a cluster", line.split(' ').next().unwrap());
        assert!(ask(nodes[1], line).to_string().contains(&refusal), "{line}");
    }
}
