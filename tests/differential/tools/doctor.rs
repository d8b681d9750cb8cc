use serde_json::{Value, json};

use super::{SECRET, Writer, run, send, start};

const FILL: &str = r#"EVAL "for i = 1, 300 do
    redis.call('SET', 'session:' .. i, string.rep('x', 100), 'EX', 1000)
    redis.call('HSET', 'user:' .. i .. ':cart', 'a', string.rep('y', 1000)) end" 0"#;

#[test]
fn it_finds_the_causes_and_changes_nothing() {
    for name in ["ruddle", "redis", "valkey"] {
        let server = start(name, &format!("--requirepass {SECRET}"));
        let [mut client, mut writer] = [server.client(), server.client()];
        let login = format!("AUTH {SECRET}");
        send(&mut writer, &[&login]);
        send(&mut client, &[&login, FILL, "CONFIG SET slowlog-log-slower-than 0"]);
        send(&mut client, &[r#"SETRANGE "big:\x1b[2J\n" 9000000 x"#]);
        send(&mut client, &["CONFIG SET slowlog-log-slower-than 10000000"]);
        let (settings, writer) = (client.ask("CONFIG GET *").sorted(), Writer::start(writer));
        let doctor = format!("doctor redis://:{SECRET}@{}", server.address);

        let report = run(&format!("{doctor} --json --monitor --seconds 60"), true, &[]);
        let report: Value = serde_json::from_str(&report).unwrap();
        let rows = |table: &str| report[table].as_array().unwrap().iter();
        for (prefix, kind, lasting) in [("session:*", "string", 0), ("user:*", "hash", 100)] {
            let row = rows("prefixes").find(|row| row["prefix"] == prefix).unwrap();
            let found = json!([row["type"], row["keys"], row["percent_without_ttl"]]);
            assert_eq!(found, json!([kind, 300, lasting]), "{name}");
        }
        assert_eq!(report["biggest_keys"][0]["key"], r"big:\x1b[2J\n", "{name}");
        assert_eq!(report["hot_keys"][0]["key"], "acknowledged", "{name}");
        assert!(rows("commands").any(|row| row["command"] == "eval"), "{name}");
        assert!(rows("slow_log").any(|row| row["call"] == r"SETRANGE big:\x1b[2J\n"), "{name}");
        assert_eq!(rows("clients").count(), 3, "{name}");
        for id in ["no-persistence", "no-memory-limit", "no-ttl", "big-key", "slow-command"] {
            assert!(rows("findings").any(|finding| finding["id"] == id), "{name}: {id}");
        }

        let text = run(&format!("{doctor} --keys 150"), true, &["602 keys, 150 sampled"]);
        assert!(text.chars().all(|it| it == '\n' || !it.is_control()));
        assert_eq!(text.contains("Add --monitor"), name == "valkey");
        writer.stop();
        assert_eq!(client.ask("CONFIG GET *").sorted().to_string(), settings.to_string());
        assert!(name == "valkey" || client.ask("HOTKEYS GET").is_null());
        run(&format!("doctor redis://:wrong-{SECRET}@{}", server.address), false, &["WRONGPASS"]);
    }
}

#[test]
fn it_leaves_the_tracking_of_another_alone_and_copes_with_refusals() {
    let server = start("redis", "");
    let mut client = server.client();
    send(&mut client, &["HOTKEYS START METRICS 1 CPU", FILL, "GET session:1"]);
    run(&format!("doctor {}", server.address), true, &["Hottest keys"]);
    assert_eq!(client.ask("HOTKEYS GET").items()[0].field("tracking-active").unwrap().integer(), 1);
    send(&mut client, &["ACL SETUSER default -@admin -memory"]);
    let words = ["Keys could not be measured", "The settings could not be read"];
    run(&format!("doctor {}", server.address), true, &words);
}

#[test]
fn it_says_when_the_sample_has_missed_most_of_the_memory() {
    let server = start("ruddle", "");
    let mut client = server.client();
    send(&mut client, &[FILL]);
    let last = client.ask("SCAN 0 COUNT 10000").items()[1].items().last().unwrap().text();
    send(&mut client, &[&format!("SET {last} x"), &format!("SETRANGE {last} 20000000 x")]);
    run(&format!("doctor {} --keys 10", server.address), true, &["unexplained"]);
    let whole = run(&format!("doctor {} --seconds 60", server.address), true, &[&last]);
    assert!(!whole.contains("unexplained"));
}
