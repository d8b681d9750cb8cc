//! The figures of INFO, MEMORY STATS and DEBUG.

use std::collections::BTreeMap;

use crate::script::{Conversation, converse};
use crate::support::eventually;
use crate::support::wire::Client;

/// Every field that is a number, from one and the same reply.
fn figures(client: &mut Client) -> BTreeMap<String, f64> {
    let text = client.ask("INFO everything").text();
    let fields = text.lines().filter_map(|line| line.split_once(':'));
    fields
        .filter_map(|(name, value)| Some((name.into(), value.trim_end_matches('%').parse().ok()?)))
        .collect()
}

#[test]
fn the_figures_of_memory_add_up() {
    let mut conversation = Conversation::new("");
    let client = conversation.client('1');
    client.expect("DEBUG POPULATE 1000 key 1000", "OK");
    let info = figures(client);
    let (used, data, resident) =
        (info["used_memory"], info["used_memory_dataset"], info["used_memory_rss"]);
    assert!(data > 1e6);
    assert_eq!(data + info["used_memory_overhead"], used);
    assert_eq!(info["mem_fragmentation_bytes"], resident - used);
    for (name, exact) in [
        ("mem_fragmentation_ratio", resident / used),
        ("used_memory_dataset_perc", 100.0 * data / used),
        ("used_memory_peak_perc", 100.0 * used / info["used_memory_peak"]),
    ] {
        assert!((info[name] - exact).abs() < 0.01, "{name} is {}, not {exact}", info[name]);
    }
    assert!(info["total_system_memory"] > resident);
    let stats = client.ask("MEMORY STATS");
    assert_eq!(stats.field("dataset.bytes").unwrap().integer() as f64, data);
    assert!(stats.field("fragmentation").unwrap().text().parse::<f64>().unwrap() > 1.0);
}

#[test]
fn the_largest_buffers_of_clients_are_shown() {
    let mut conversation = Conversation::new("");
    let start = [&b"*2\r\n$4\r\nECHO\r\n$200000\r\n"[..], &[b'x'; 100_000]].concat();
    conversation.client('2').send_bytes(&start);
    conversation.play("SETRANGE big 30000000 x -> 30000001 \n 3: GET big -> nothing");
    eventually("both are held", || {
        let info = figures(conversation.client('1'));
        info["client_recent_max_input_buffer"] >= 1e5
            && info["client_recent_max_output_buffer"] >= 1e6
    });
}

#[test]
fn only_what_the_expiry_task_deletes_counts_as_active() {
    let mut conversation = Conversation::new("");
    conversation.play(
        "SET a v PX 10 -> OK
         HSETEX h PX 10 FIELDS 2 f v g v -> 1
         after 11ms
         DEBUG SET-ACTIVE-EXPIRE 0 -> OK
         SET b v PX 10 -> OK
         after 11ms
         GET b -> nil",
    );
    let info = figures(conversation.client('1'));
    let names =
        ["expired_keys", "expired_keys_active", "expired_subkeys", "expired_subkeys_active"];
    assert_eq!(names.map(|name| info[name]), [2.0, 1.0, 2.0, 2.0]);
}

#[test]
fn slow_calls_are_summed_until_the_statistics_are_reset() {
    let mut conversation = Conversation::new("slowlog-log-slower-than 0");
    conversation.play(
        "DEBUG SLEEP 0.002 -> OK
         DEBUG SLEEP 0.002 -> OK
         CONFIG SET slowlog-log-slower-than -1 -> OK
         SLOWLOG RESET -> OK",
    );
    let client = conversation.client('1');
    let info = figures(client);
    assert_eq!(info["slowlog_commands_count"], 2.0);
    assert!(info["slowlog_commands_time_ms_max"] > 0.0);
    assert!(info["slowlog_commands_time_ms_sum"] > info["slowlog_commands_time_ms_max"]);
    assert!(client.info("cmdstat_debug").contains(",slowlog_count=2,slowlog_time_ms_sum="));
    client.expect("CONFIG RESETSTAT", "OK");
    assert_eq!(client.info("slowlog_commands_count"), "0");
}

#[test]
fn the_server_section_follows_the_settings() {
    let mut conversation = Conversation::new("hz 50");
    let port = conversation.server.addresses()[0].port();
    let client = conversation.client('1');
    assert_eq!(client.info("configured_hz"), "50");
    assert_eq!(client.info("listener0"), format!("name=tcp,bind=127.0.0.1,port={port}"));
}

/// The values are those of Redis 8.8.
#[test]
fn digests_are_those_of_redis() {
    converse(
        "DEBUG DIGEST           -> 0000000000000000000000000000000000000000
         ZADD z 100000000 m     -> 1
         HSET h a b             -> 1
         DEBUG DIGEST-VALUE z   -> [b4ce5f2c55a395a1c2198a4e1afd7646f4ea5658]
         DEBUG DIGEST-VALUE h   -> [e74b6918422998016f954e98a1a8c89a0e1e4a25]
         HEXPIRE h 9 FIELDS 1 a -> [1]
         DEBUG DIGEST-VALUE h   -> [42cb17736f4f4fe1a74f3a8d31a45bea2b8868ee]
         DEBUG DIGEST-VALUE     -> []
         DEBUG DIGEST z         -> -ERR unknown subcommand or wrong number of arguments...",
    );
}
