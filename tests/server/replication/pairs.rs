use super::Node;
use crate::script::START_MILLIS;
use crate::support::eventually;
use crate::support::wire::Client;

fn pair() -> (Node, Node) {
    let primary = Node::new("");
    let replica = Node::replica_of(&primary, "");
    (primary, replica)
}

#[test]
fn a_replica_takes_its_primarys_data_and_refuses_writes() {
    let (mut primary, mut replica) = (Node::new(""), Node::new(""));
    primary.expect("SET before 1", "OK");
    primary.expect(r##"FUNCTION LOAD "#!lua name=lib\nredis.register_function{function_name='one', callback=function() return 1 end, flags={'no-writes'}}""##, r#""lib""#);
    replica.expect("SET own 1", "OK");
    replica.follow(&primary);
    primary.expect("SET after 1", "OK");
    primary.expect("WAIT 1 0", "1");
    replica.expect("MGET before after own", r#"["1", "1", nil]"#);
    replica.expect("FCALL one 0", "1");
    replica.expect("SET k v", "-READONLY You can't write against a read only replica.");
    replica.expect(
        r#"EVAL "redis.call('SET', 'k', 'v')" 0"#,
        "-READONLY You can't write against a read only replica...",
    );
    replica.expect(
        r##"EVAL "#!lua\nreturn 1" 0"##,
        "-READONLY Can not run script with write flag on readonly replica",
    );
    replica
        .expect("ROLE", &format!(r#"["slave", "127.0.0.1", {}, "connected", ..."#, primary.port()));
    replica.expect(
        "CONFIG GET replicaof",
        &format!(r#"["replicaof", "127.0.0.1 {}"]"#, primary.port()),
    );
    assert!(
        primary
            .client
            .info("slave0")
            .starts_with(&format!("ip=127.0.0.1,port={},state=online", replica.port()))
    );
    assert!(primary.client.ask("CLIENT LIST TYPE replica").text().contains("flags=S"));
    assert!(replica.client.ask("CLIENT LIST TYPE master").text().contains("flags=M"));
}

#[test]
fn messages_reach_a_replicas_subscribers_and_scripts_can_keep_writes_from_it() {
    let (mut primary, mut replica) = pair();
    let mut subscriber = Client::of(&replica.server);
    subscriber.ask("SUBSCRIBE news");
    primary
        .expect(r#"EVAL "redis.set_repl(redis.REPL_AOF) redis.call('SET', 'local', 1)" 0"#, "nil");
    primary.expect("PUBLISH news hello", "0");
    assert_eq!(subscriber.receive().to_string(), r#"["message", "news", "hello"]"#);
    replica.expect("EXISTS local", "0");
}

#[test]
fn a_replica_hides_overdue_keys_and_leaves_their_deletion_to_its_primary() {
    let (mut primary, mut replica) = pair();
    primary.server.instance().keyspace.clock.freeze_at(START_MILLIS);
    replica.server.instance().keyspace.clock.freeze_at(START_MILLIS + 5000);
    primary.expect("SET k 1 PX 1000", "OK");
    primary.expect("HSETEX h PX 1000 FIELDS 1 f v", "1");
    primary.expect("WAIT 1 0", "1");
    for (line, reply) in [
        ("GET k", "nil"),
        ("TTL k", "-2"),
        ("HGET h f", "nil"),
        ("HRANDFIELD h", "nil"),
        ("DBSIZE", "2"),
    ] {
        replica.expect(line, reply);
    }
    primary.expect("INCR k", "2");
    primary.expect("PERSIST k", "1");
    replica.await_reply("GET k", r#""2""#);
    primary.server.instance().keyspace.clock.freeze_at(START_MILLIS + 2000);
    replica.await_reply("DBSIZE", "1");
}

#[test]
fn a_dropped_link_resumes_in_its_database_unless_the_backlog_has_moved_on() {
    let mut primary = Node::new("repl-backlog-size 16kb");
    let mut replica = Node::replica_of(&primary, "");
    primary.expect("SELECT 3", "OK");
    replica.expect("SELECT 3", "OK");
    primary.expect("SET k 1", "OK");
    primary.expect("WAIT 1 0", "1");
    for (bytes, syncs) in [(10, ["1", "1"]), (300_000, ["2", "1"])] {
        // Until this is undone, it cannot link again.
        replica.expect("CONFIG SET masterauth wrong", "OK");
        primary.expect("CLIENT KILL TYPE replica", "1");
        primary.client.await_info("connected_slaves", "0");
        primary.expect(&format!("SET k {}", "x".repeat(bytes)), "OK");
        replica.expect("CONFIG SET masterauth ''", "OK");
        replica.await_reply("STRLEN k", &bytes.to_string());
        assert_eq!(primary.syncs(), syncs);
    }
}

#[test]
fn roles_swap_without_a_full_copy_even_down_a_chain() {
    let (mut first, mut second) = pair();
    first.expect("SELECT 2", "OK");
    first.expect("INCR n", "1");
    first.expect("WAIT 1 0", "1");
    let mut third = Node::replica_of(&second, "");
    first.expect("INCR n", "2");
    third.expect("SELECT 2", "OK");
    third.await_reply("GET n", r#""2""#);

    second.expect("REPLICAOF NO ONE", "OK");
    first.follow(&second);
    second.expect("SELECT 2", "OK");
    second.expect("INCR n", "3");
    first.await_reply("GET n", r#""3""#);
    third.await_reply("GET n", r#""3""#);
    assert_eq!(second.syncs(), ["1", "2"]);
}

#[test]
fn failover_loses_no_write() {
    let (mut primary, mut replica) = pair();
    let mut writer = Client::of(&primary.server);
    let writing = std::thread::spawn(move || {
        std::iter::repeat_with(|| writer.ask("INCR n"))
            .take_while(|reply| !reply.is_error())
            .count()
    });
    eventually("it writes", || !replica.client.ask("GET n").is_null());
    primary.expect("FAILOVER", "OK");
    let acknowledged = writing.join().unwrap();
    replica.expect("INCR n", &(acknowledged + 1).to_string());
    primary.await_reply("GET n", &format!(r#""{}""#, acknowledged + 1));
    assert_eq!(replica.syncs(), ["0", "1"]);
    assert_eq!(primary.client.info("master_failover_state"), "no-failover");
}

#[test]
fn a_failover_that_nobody_catches_up_with_ends_by_time_out_or_abort() {
    let mut primary = Node::new("");
    primary.expect("FAILOVER", "-ERR FAILOVER requires connected replicas.");
    let mut silent = Client::of(&primary.server);
    silent.expect("PSYNC ? -1", "FULLRESYNC ...");
    primary.expect("FAILOVER TIMEOUT 50", "OK");
    primary.expect("SET k v", "OK");
    primary.expect("FAILOVER", "OK");
    primary.expect("REPLICAOF NO ONE", "-ERR REPLICAOF not allowed while failing over.");
    primary.expect("FAILOVER ABORT", "OK");
    primary.expect("SET k v", "OK");
    primary.expect("WAIT 1 20", "0");
}

#[test]
fn a_replica_logs_in_as_the_user_that_it_is_given() {
    let mut primary = Node::new("user copier on >secret +psync +replconf +ping\nrequirepass other");
    let mut replica = Node::replica_of(&primary, "masteruser copier\nmasterauth secret");
    primary.expect("AUTH other", "OK");
    primary.expect("SET k v", "OK");
    replica.await_reply("GET k", r#""v""#);
}

#[test]
fn settings_can_require_replicas_and_fresh_data() {
    let mut primary = Node::new("min-replicas-to-write 1");
    primary.expect("SET k v", "-NOREPLICAS Not enough good replicas to write.");
    let mut replica =
        Node::replica_of(&primary, "replica-serve-stale-data no\nreplica-read-only no");
    primary.expect("SET k v", "OK");
    replica.expect("SET own v", "OK");
    drop(primary);
    replica.client.await_info("master_link_status", "down");
    replica.expect(
        "GET own",
        "-MASTERDOWN Link with MASTER is down and replica-serve-stale-data is set to 'no'.",
    );
    replica.expect("REPLICAOF NO ONE", "OK");
    replica.expect("GET own", r#""v""#);
}

#[test]
fn waitaof_counts_the_replicas_that_have_synced() {
    let mut primary = Node::new("appendonly yes\nappendfsync always");
    let _without_file = Node::replica_of(&primary, "");
    let mut replica = Node::replica_of(&primary, "appendonly yes\nappendfsync always");
    primary.expect("SET k v", "OK");
    primary.expect("WAITAOF 1 1 0", "[1, 1]");
    primary.expect("WAITAOF 1 2 50", "[1, 1]");
    replica.expect("DEBUG LOADAOF", "OK");
    replica.expect("GET k", r#""v""#);
}

#[test]
fn becoming_a_replica_ends_blocked_commands() {
    let (primary, mut other) = (Node::new(""), Node::new(""));
    let mut blocked = Client::of(&other.server);
    blocked.send("BLPOP queue 0");
    other.client.await_info("blocked_clients", "1");
    other.follow(&primary);
    assert!(blocked.receive().to_string().starts_with("-UNBLOCKED force unblock"));
}

#[test]
fn a_replica_that_does_not_read_is_dropped_and_holds_up_nobody() {
    let mut primary = Node::new("client-output-buffer-limit replica 2mb 0 0");
    let mut stuck = Client::of(&primary.server);
    stuck.expect("PSYNC ? -1", "FULLRESYNC ...");
    let value = "x".repeat(1 << 20);
    eventually("it is dropped", || {
        assert_eq!(primary.client.call(&["SET", "k", &value]).text(), "OK");
        primary.client.info("connected_slaves") == "0"
    });
    assert_eq!(primary.client.info("client_output_buffer_limit_disconnections"), "1");
    assert!(primary.client.info("mem_replication_backlog").parse::<usize>().unwrap() < 2 << 20);
}

#[test]
fn writes_in_the_transaction_that_demotes_a_primary_force_a_full_copy() {
    let (mut old, mut new) = pair();
    new.expect("REPLICAOF NO ONE", "OK");
    for line in ["MULTI", "SET lost 1", &format!("REPLICAOF 127.0.0.1 {}", new.port()), "EXEC"] {
        assert!(!old.client.ask(line).is_error());
    }
    old.client.await_info("master_link_status", "up");
    old.expect("EXISTS lost", "0");
}
