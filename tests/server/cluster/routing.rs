//! What clients meet: redirections, replicas, blocking and messages.

use super::{SLOT_OF_B, start};
use crate::support::cluster::{ask, await_agreement, await_copy, connect, id_of, import, order};
use crate::support::eventually;

#[test]
fn a_key_is_served_by_its_primary_and_read_from_its_replica() {
    let (_cluster, nodes) = start(2, 1, "");
    let moved = format!("-MOVED {SLOT_OF_B} {}", nodes[0]);
    let [mut owner, mut other, mut replica] = [0, 1, 2].map(|index| connect(nodes[index]));
    owner.expect("SET b 1", "OK");
    owner.expect("MGET b a", "-CROSSSLOT...");
    for client in [&mut other, &mut replica] {
        client.expect("GET b", &moved);
        client.expect("SET b 2", &moved);
        client.expect("EVAL 'return 1' 1 b", &moved);
        client.expect(
            r#"EVAL "return redis.call('get', 'b')" 0"#,
            "-ERR Script attempted to access a non local key...",
        );
        client.expect("MULTI", "OK");
        client.expect("GET b", &moved);
        client.expect("EXEC", "-EXECABORT...");
        client.expect("READONLY", "OK");
    }
    await_copy(nodes[0], nodes[2]);
    other.expect("GET b", &moved);
    replica.expect("GET b", r#""1""#);
    replica.expect(r#"EVAL "return redis.call('get', 'b')" 1 b"#, r#""1""#);
    replica.expect(r##"EVAL "#!lua\nreturn 1" 1 b"##, &moved);
    replica.expect("SET b 2", &moved);
    replica.expect("READWRITE", "OK");
    replica.expect("GET b", &moved);
}

#[test]
fn in_an_open_slot_a_key_is_served_where_it_is() {
    let (_cluster, nodes) = start(2, 0, "");
    let [mut source, mut target, mut queuing] = [0, 1, 0].map(|index| connect(nodes[index]));
    let [moved, asked] =
        [("MOVED", 0), ("ASK", 1)].map(|(code, to)| format!("-{code} {SLOT_OF_B} {}", nodes[to]));
    let migrate = |key| format!("MIGRATE 127.0.0.1 {} {key} 0 20000", nodes[1].port());
    source.expect("MSET {b}1 1 {b}2 2", "OK");
    queuing.expect("MULTI", "OK");
    queuing.expect("INCR {b}1", "QUEUED");
    target.expect(&format!("CLUSTER SETSLOT {SLOT_OF_B} IMPORTING {}", id_of(nodes[0])), "OK");
    source.expect(&format!("CLUSTER SETSLOT {SLOT_OF_B} MIGRATING {}", id_of(nodes[1])), "OK");
    source.expect(&migrate("{b}1"), "OK");

    queuing.expect("EXEC", &asked);
    source.expect("GET {b}1", &asked);
    source.expect("GET {b}2", r#""2""#);
    source.expect("MGET {b}1 {b}2", "-TRYAGAIN...");
    for (line, reply) in [
        ("GET {b}1", &*moved),
        ("ASKING", "OK"),
        ("GET {b}1", r#""1""#),
        ("GET {b}1", &moved),
        ("ASKING", "OK"),
        ("MGET {b}1 {b}2", "-TRYAGAIN..."),
        ("GET {b}1", &moved),
        ("ASKING", "OK"),
        ("MULTI", "OK"),
        ("INCR {b}1", "QUEUED"),
        ("INCR {b}1", "QUEUED"),
        ("EXEC", "[2, 3]"),
        ("GET {b}1", &moved),
    ] {
        target.expect(line, reply);
    }

    let settle = format!("CLUSTER SETSLOT {SLOT_OF_B} NODE {}", id_of(nodes[1]));
    source.expect(&settle, "-ERR Can't assign hashslot...");
    source.expect(&migrate("{b}2"), "OK");
    target.expect(&settle, "OK");
    await_agreement(&nodes);
    target.expect("MGET {b}1 {b}2", r#"["3", "2"]"#);
    assert!(!source.ask("CLUSTER NODES").text().contains('['));
}

#[test]
fn nothing_is_served_while_a_slot_has_no_owner() {
    let (_cluster, nodes) = start(1, 0, "");
    let (mut client, mut blocked) = (connect(nodes[0]), connect(nodes[0]));
    blocked.send("BLPOP a 0");
    client.await_info("blocked_clients", "1");
    client.expect(&format!("CLUSTER DELSLOTS {SLOT_OF_B}"), "OK");
    assert_eq!(blocked.receive().text(), "CLUSTERDOWN The cluster is down");
    client.expect("GET b", "-CLUSTERDOWN Hash slot not served");
    client.expect("GET a", "-CLUSTERDOWN The cluster is down");
    client.expect("SPUBLISH a hello", "0");
    client.expect("CONFIG SET cluster-allow-reads-when-down yes", "OK");
    client.expect("GET a", "nil");
    client.expect("SET a 1", "-CLUSTERDOWN The cluster is down and only accepts read commands");
    client.expect("CONFIG SET cluster-require-full-coverage no", "OK");
    eventually("the other slots are served", || !client.ask("SET a 1").is_error());
}

#[test]
fn messages_cross_nodes_once_and_waiting_clients_follow_their_slot() {
    let (_cluster, nodes) = start(2, 1, "");
    let mut listeners = [1, 2, 2].map(|index| connect(nodes[index]));
    listeners[..2]
        .iter_mut()
        .for_each(|it| it.expect("SUBSCRIBE news", r#"["subscribe", "news", 1]"#));
    listeners[2].expect("SSUBSCRIBE b", r#"["ssubscribe", "b", 1]"#);
    eventually("the links are up", || {
        !ask(nodes[0], "CLUSTER NODES").text().contains("disconnected")
    });
    for text in ["first", "second"] {
        connect(nodes[0]).expect(&format!("PUBLISH news {text}"), "0");
        connect(nodes[0]).expect(&format!("SPUBLISH b {text}"), "0");
        listeners.iter_mut().for_each(|it| assert_eq!(it.receive().items()[2].text(), text));
    }

    let mut blocked = connect(nodes[0]);
    blocked.send("BLPOP b 0");
    connect(nodes[0]).await_info("blocked_clients", "1");
    import(nodes[1], &format!("{SLOT_OF_B} {SLOT_OF_B}"));
    assert_eq!(blocked.receive().text(), format!("MOVED {SLOT_OF_B} {}", nodes[1]));
    assert_eq!(listeners[2].receive().to_string(), r#"["sunsubscribe", "b", 0]"#);
    listeners[2].expect("DBSIZE", "0");
}

#[test]
fn a_slot_knows_its_keys_however_many_come_and_go() {
    let (_cluster, nodes) = start(1, 0, "");
    let mut client = connect(nodes[0]);
    order(nodes[0], "DEBUG POPULATE 3000 other");
    let others = client.ask(&format!("CLUSTER COUNTKEYSINSLOT {SLOT_OF_B}")).integer();
    order(nodes[0], "DEBUG POPULATE 20000 {b}");
    for (pattern, left) in [("nothing", 20_000), ("{b}:*[1-9]", 2000), ("{b}:*", 0)] {
        client.ask(&format!("DELMATCH {pattern}"));
        client
            .expect(&format!("CLUSTER COUNTKEYSINSLOT {SLOT_OF_B}"), &(left + others).to_string());
        let listed = client.ask(&format!("CLUSTER GETKEYSINSLOT {SLOT_OF_B} 99999")).sorted();
        let tagged = listed.items().iter().filter(|key| key.bytes().starts_with(b"{b}"));
        assert!(tagged.eq(client.ask("KEYS {b}*").sorted().items()));
    }
    client.expect("SET b 1", "OK");
    client.expect("FLUSHALL", "OK");
    client.expect(&format!("CLUSTER COUNTKEYSINSLOT {SLOT_OF_B}"), "0");
}

#[test]
fn hot_keys_are_tracked_in_the_slots_of_the_node() {
    let (_cluster, nodes) = start(2, 0, "");
    let refusal = ask(nodes[0], "HOTKEYS START METRICS 1 CPU SLOTS 2 1 9000");
    assert_eq!(refusal.text(), "ERR slot 9000 not handled by this node");
    ask(nodes[0], "HOTKEYS START METRICS 1 CPU");
    assert!(ask(nodes[0], "HOTKEYS GET").to_string().contains("[[0, 8191]]"));
}
