//! `metrics-port`.

use std::net::SocketAddr;
use std::time::SystemTime;

use ruddle::internals::Server;

use crate::support::process::free_address;
use crate::support::wire::Client;
use crate::support::{eventually, start};

fn start_with_metrics(settings: &str) -> (Server, SocketAddr) {
    let address = free_address();
    (start(&format!("metrics-port {}\n{settings}", address.port())), address)
}

/// The status and the body of the response.
pub fn request(address: SocketAddr, line: &str) -> (u16, String) {
    let mut client = Client::connect(address).unwrap();
    client.send_bytes(format!("{line} HTTP/1.1\r\nHost: localhost\r\n\r\n").as_bytes());
    let response = String::from_utf8(client.read_to_close()).unwrap();
    let (head, body) = response.split_once("\r\n\r\n").unwrap();
    (head.split(' ').nth(1).unwrap().parse().unwrap(), body.into())
}

#[test]
fn the_figures_have_redis_exporters_names_and_show_no_data() {
    let (server, address) =
        start_with_metrics("maxmemory 64mb\nrequirepass private\nrename-command info \"\"");
    let mut client = Client::of(&server);
    for line in
        ["AUTH private", "SET private private EX 1000", "GET private", "GET none", "INCR private"]
    {
        client.ask(line);
    }
    client.ask(r#"EVAL "return {err = redis.call('get', 'private') .. ' is wrong'}" 0"#);
    request(address, "GET /metrics");
    let (status, text) = request(address, "GET /metrics?any=query");
    assert_eq!(status, 200);
    for line in [
        "redis_up 1",
        "redis_connected_clients 1",
        "redis_memory_max_bytes 67108864",
        "# TYPE redis_commands_processed_total counter",
        "redis_commands_processed_total 7",
        "redis_keyspace_misses_total 1",
        r#"redis_commands_total{cmd="get"} 3"#,
        r#"redis_commands_failed_calls_total{cmd="incr"} 1"#,
        r#"redis_latency_percentiles_usec_count{cmd="get"} 3"#,
        r#"redis_errors_total{err="ERR"} 1"#,
        r#"redis_db_keys{db="db0"} 1"#,
        r#"redis_db_keys_expiring{db="db0"} 1"#,
    ] {
        assert!(text.lines().any(|actual| actual == line), "{line} is not in:\n{text}");
    }
    assert!(!text.contains("private"), "{text}");
}

#[test]
fn the_slow_log_the_start_time_and_latencies_are_there() {
    let unix_seconds = || SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() as f64;
    let earliest = unix_seconds();
    let (server, address) =
        start_with_metrics("slowlog-log-slower-than 0\nlatency-monitor-threshold 1");
    let mut client = Client::of(&server);
    for line in ["PING", "PING", "DEBUG SLEEP 0.003"] {
        client.ask(line);
    }
    let (_, text) = request(address, "GET /metrics");
    let values = |start: &str| -> Vec<f64> {
        let lines = text.lines().filter(|line| line.starts_with(start));
        lines.map(|line| line.rsplit_once(' ').unwrap().1.parse().unwrap()).collect()
    };
    assert!((earliest..=unix_seconds()).contains(&values("redis_start_time_seconds ")[0]));
    assert_eq!(values("redis_slowlog_length "), [3.0]);
    assert_eq!(values("redis_slowlog_last_id "), [2.0]);
    let micros = client.ask("SLOWLOG GET 1").items()[0].items()[2].integer() as f64;
    assert_eq!(values("redis_last_slow_execution_duration_seconds "), [micros / 1e6]);
    let spike = values(r#"redis_latency_spike_duration_seconds{event_name="command"}"#);
    assert_eq!(spike, [(micros / 1e3).floor() / 1e3]);

    assert!(text.contains("# TYPE redis_commands_latencies_usec histogram\n"));
    let buckets = values(r#"redis_commands_latencies_usec_bucket{cmd="debug",le="#);
    assert!(buckets.len() == 26 && buckets.is_sorted(), "{buckets:?}");
    assert_eq!(values(r#"redis_commands_latencies_usec_bucket{cmd="debug",le="2048"}"#), [0.0]);
    assert_eq!(values(r#"redis_commands_latencies_usec_bucket{cmd="debug",le="+Inf"}"#), [1.0]);
    assert_eq!(values(r#"redis_commands_latencies_usec_count{cmd="ping"}"#), [2.0]);
    assert_eq!(values(r#"redis_commands_latencies_usec_sum{cmd="debug"}"#)[0].floor(), micros);
}

#[test]
fn healthz_follows_the_server() {
    let (server, address) = start_with_metrics("busy-reply-threshold 1");
    assert_eq!(request(address, "GET /healthz"), (200, "ok\n".into()));
    let (mut runner, mut other) = (Client::of(&server), Client::of(&server));
    runner.send(r#"EVAL "while true do end" 0"#);
    eventually("the script is busy", || other.ask("PING").is_error());
    let response = request(address, "GET /healthz");
    other.ask("SCRIPT KILL");
    assert_eq!(response, (503, "busy with a script\n".into()));
}

#[test]
fn other_requests_are_refused() {
    let (_server, address) = start_with_metrics("");
    assert_eq!(request(address, "GET /").0, 404);
    assert_eq!(request(address, "POST /metrics").0, 405);
    assert_eq!(request(address, "SET k v").0, 400);
}
