//! `cluster-enabled single`.

use crate::script::{Conversation, converse, converse_with};

const SINGLE: &str = "cluster-enabled single";

#[test]
fn without_a_cluster_its_commands_say_so() {
    converse(
        "CLUSTER INFO       -> -ERR This instance has cluster support disabled
         CLUSTER KEYSLOT a  -> -ERR This instance has cluster support disabled
         CLUSTER HELP       -> -ERR This instance has cluster support disabled
         CLUSTER MEET a 1   -> -ERR This instance has cluster support disabled
         READONLY           -> -ERR This instance has cluster support disabled
         READWRITE          -> -ERR This instance has cluster support disabled
         ASKING             -> -ERR This instance has cluster support disabled",
    );
}

#[test]
fn the_node_owns_every_slot_at_the_address_that_the_client_reached() {
    let mut conversation = Conversation::new(SINGLE);
    let port = u32::from(conversation.server.addresses()[0].port());
    let (client, bus) = (conversation.client('1'), port + 10_000);
    let id = client.ask("CLUSTER MYID").text();
    assert_eq!(id.len(), 40);
    assert_eq!(client.info("cluster_enabled"), "1");
    assert_eq!(client.info("redis_mode"), "cluster");
    assert_eq!(client.ask("HELLO").field("mode").unwrap().text(), "cluster");
    conversation.play(&format!(
        r#"CLUSTER INFO     -> "cluster_state:ok\r\ncluster_slots_assigned:16384\r\n...
        CLUSTER NODES       -> "{id} 127.0.0.1:{port}@{bus} myself,master - 0 0 0 connected 0-16383\n"
        CLUSTER SLOTS       -> [[0, 16383, ["127.0.0.1", {port}, "{id}", []]]]
        CLUSTER SHARDS      -> [["slots", [0, 16383], "nodes", [["id", "{id}", "port", {port}, "ip", "127.0.0.1", "endpoint", "127.0.0.1", "role", "master", "replication-offset", 0, "health", "online"]]]]
        CLUSTER REPLICAS {id} -> []
        CLUSTER REPLICAS x  -> -ERR Unknown node x
        CLUSTER MEET 127.0.0.1 1 -> -ERR CLUSTER MEET is refused: with 'cluster-enabled single'...
        READONLY            -> OK"#
    ));
}

#[test]
fn an_announced_name_cannot_forge_a_line() {
    converse_with(
        SINGLE,
        r#"CONFIG SET cluster-announce-hostname "a\nb" -> -ERR CONFIG SET failed (possibly related to argument 'cluster-announce-hostname') - Hostnames may only...
        CONFIG SET cluster-announce-ip ::1 cluster-announce-port 7000 -> OK
        CLUSTER SLOTS -> [[0, 16383, ["::1", 7000, ..."#,
    );
}

#[test]
fn keys_are_found_by_their_slot() {
    converse_with(
        SINGLE,
        r#"CLUSTER KEYSLOT 123456789      -> 12739
        CLUSTER KEYSLOT x{123456789}{y}   -> 12739
        MSET {123456789}a 1 {123456789}b 2 -> OK
        SET other 1                       -> OK
        CLUSTER COUNTKEYSINSLOT 12739     -> 2
        CLUSTER GETKEYSINSLOT 12739 5     -> unordered ["{123456789}a", "{123456789}b"]
        CLUSTER GETKEYSINSLOT 12739 0     -> []
        CLUSTER COUNTKEYSINSLOT 16384     -> -ERR Invalid slot"#,
    );
}

#[test]
fn what_crosses_slots_is_refused_and_changes_nothing() {
    converse_with(
        SINGLE,
        r##"MSET a 1 b 2   -> -CROSSSLOT Keys in request don't hash to the same slot
        MULTI             -> OK
        SET a 1           -> QUEUED
        SET b 2           -> QUEUED
        EXEC              -> -CROSSSLOT Keys in request don't hash to the same slot
        EXEC              -> -ERR EXEC without MULTI
        EVAL "#!lua\nreturn redis.call('set', 'b', 1)" 1 a -> -ERR Script attempted to access keys that do not hash to the same slot...
        DBSIZE            -> 0
        MSET {u}a 1 {u}b 2 -> OK
        SELECT 1          -> -ERR SELECT is not allowed in cluster mode"##,
    );
}

#[test]
fn the_node_cannot_be_a_replica() {
    converse_with(SINGLE, "REPLICAOF NO ONE -> -ERR REPLICAOF not allowed in cluster mode.");
    let primary = ruddle::Server::start().unwrap();
    let settings = format!("{SINGLE}\nreplicaof 127.0.0.1 {}", primary.address().port());
    let error = ruddle::Server::with_config(&settings).unwrap_err();
    assert_eq!(error.to_string(), "'replicaof' is not allowed with 'cluster-enabled single'");
}
