//! `cluster-enabled single` against a real cluster of one node.

use std::process::Command;

use crate::support::process::{Process, free_address, peer_program};
use crate::support::wire::Client;
use crate::support::{eventually, start};

const REQUESTS: &str = r##"
    CLUSTER KEYSLOT ""
    CLUSTER KEYSLOT {}a
    CLUSTER KEYSLOT a{}{b}
    CLUSTER KEYSLOT a{{b}}
    CLUSTER KEYSLOT }a{b
    CLUSTER LINKS
    CLUSTER REPLICAS nobody
    CLUSTER COUNTKEYSINSLOT -1
    CLUSTER GETKEYSINSLOT 1 -1
    READONLY
    READWRITE
    ASKING
    INFO cluster
    CONFIG GET databases
    SLAVEOF NO ONE
    FAILOVER
    SELECT 0
    SELECT -1
    SELECT x
    MOVE a 0
    SWAPDB 0 0
    COPY {a}1 {a}2 DB 1
    RPUSH l 1
    SORT l BY w_*
    SORT l BY {l}w_*
    SORT l BY nosort
    SORT l GET #
    SORT l GET {l}*
    SORT l GET plain
    SORT l GET {*}l
    SORT l STORE x
    MGET a b
    MGET {a}1 {a}2
    BLPOP a b 0
    XREAD STREAMS a b 0 0
    ZUNIONSTORE a 1 b
    WATCH a b
    SSUBSCRIBE a b
    MULTI
    SET a 1
    SPUBLISH b 1
    EXEC
    MULTI
    MGET a b
    EXEC
    WATCH b
    MULTI
    SET a 1
    EXEC
    EVAL "return 1" 2 a b
    EVAL "redis.call('get', 'a') return redis.call('get', 'b')" 0
    EVAL "return redis.call('mget', 'a', 'b')" 0
    EVAL "#!lua\nredis.call('get', 'a') return redis.call('get', 'b')" 0
    EVAL "#!lua\nreturn redis.call('spublish', 'b', 'x')" 1 a
    EVAL "#!lua flags=allow-cross-slot-keys\nreturn redis.call('get', 'b')" 1 a
    EVAL "#!lua flags=no-cluster\nreturn 1" 0
    CONFIG SET cluster-announce-ip "a b"
    CONFIG SET cluster-announce-ip 192.0.2.1 cluster-announce-port 7000 cluster-announce-bus-port 7100
    CLUSTER NODES
    CLUSTER SLOTS
    CONFIG SET cluster-preferred-endpoint-type hostname
    CLUSTER SLOTS
    CONFIG SET cluster-announce-hostname node.example cluster-announce-tls-port 7001
    CLUSTER NODES
    CLUSTER SLOTS
    CLUSTER SHARDS
    CONFIG SET cluster-preferred-endpoint-type unknown-endpoint
    CLUSTER SLOTS
    CLUSTER SHARDS
"##;

#[test]
fn one_node_answers_as_a_real_one_does() {
    let bus_port = free_address().port().to_string();
    let arguments = ["--cluster-enabled", "yes", "--cluster-port", &bus_port];
    let redis = Process::start(Command::new(peer_program("redis", "redis-server")).args(arguments));
    redis.client().ask("CLUSTER ADDSLOTSRANGE 0 16383");
    eventually("the cluster is up", || {
        redis.client().ask("CLUSTER INFO").text().contains("cluster_state:ok")
    });
    let ruddle = start("cluster-enabled single");

    for protocol in ["2", "3"] {
        let [ours, theirs] = [Client::of(&ruddle), redis.client()].map(|mut client| {
            client.call(&["HELLO", protocol]);
            let id = client.ask("CLUSTER MYID").text();
            let answer = |line| (line, client.ask(line).to_string().replace(&id, "ID"));
            Vec::from_iter(REQUESTS.trim().lines().map(answer))
        });
        ours.iter().zip(&theirs).for_each(|(ours, theirs)| assert_eq!(ours, theirs));
    }
}
