use crate::script::{Conversation, converse_with};
use crate::support::eventually;
use crate::support::wire::Client;

const KEYS: usize = 600;

fn fill(client: &mut Client, prefix: &str, option: impl Fn(usize) -> String) {
    let value = "v".repeat(1000);
    (0..KEYS).for_each(|index| {
        assert_eq!(
            client.ask(&format!("SET {prefix}:{index} {value} {}", option(index))).text(),
            "OK"
        )
    });
}

fn survivors(client: &mut Client, prefix: &str) -> usize {
    client.ask(&format!("KEYS {prefix}:*")).items().len()
}

/// Fills the server with `dear` and `cheap` keys, lets `prefer` tell them apart, lowers the limit by
/// a quarter, and returns how many of each are left.
fn squeeze(policy: &str, options: [&str; 2], prefer: &[&str]) -> [usize; 2] {
    let mut conversation =
        Conversation::new(&format!("maxmemory-policy {policy}\nlfu-log-factor 0"));
    fill(conversation.client('1'), "dear", |_| options[0].into());
    fill(conversation.client('1'), "cheap", |_| options[1].into());
    conversation.advance(5000);
    let client = conversation.client('1');
    for line in prefer {
        (0..KEYS).for_each(|index| drop(client.ask(&line.replace('#', &index.to_string()))));
    }
    let limit = client.info("used_memory").parse::<usize>().unwrap() * 3 / 4;
    client.ask(&format!("CONFIG SET maxmemory {limit}"));
    assert!(client.info("used_memory").parse::<usize>().unwrap() <= limit);
    let left = ["dear", "cheap"].map(|prefix| survivors(client, prefix));
    assert!(left[0] + left[1] > KEYS * 5 / 4, "{policy} evicted too much: {left:?}");
    left
}

#[test]
fn each_policy_keeps_the_keys_that_it_values() {
    let with_deadlines = ["EX 9000", "EX 100"];
    for (policies, prefer) in [
        (&["allkeys-lru", "volatile-lru", "allkeys-lfu", "volatile-lfu"][..], &["GET dear:#"][..]),
        (&["allkeys-lrm", "volatile-lrm"], &["EXPIRE dear:# 9000", "GET cheap:#"]),
        (&["volatile-ttl"], &[]),
    ] {
        for policy in policies {
            let [dear, _] = squeeze(policy, with_deadlines, prefer);
            assert!(dear > KEYS * 9 / 10, "{policy} left {dear}");
        }
    }
    assert_eq!(squeeze("volatile-random", ["", "EX 100"], &[])[0], KEYS);
    assert!(squeeze("allkeys-random", ["", ""], &[]).iter().all(|&left| left < KEYS));
}

/// So many that a shard gives all the samples for an eviction at once.
#[test]
fn among_many_keys_the_same_are_kept() {
    const MANY: usize = 15_000;
    let set_all = |client: &mut Client, prefix: &str, option: &str| {
        let script = format!(
            "for i = 1, {MANY} do redis.call('SET', '{prefix}:' .. i, string.rep('v', 200) {option}) end"
        );
        assert!(!client.call(&["EVAL", &script, "0"]).is_error());
    };
    let counted = |client: &mut Client| {
        let [used, not_counted] = ["used_memory", "mem_not_counted_for_evict"]
            .map(|field| client.info(field).parse::<usize>().unwrap());
        used - not_counted
    };
    for (policy, lasting_goes) in [("allkeys-lru", true), ("volatile-lru", false)] {
        let mut conversation = Conversation::new(&format!("maxmemory-policy {policy}"));
        set_all(conversation.client('1'), "lasting", "");
        set_all(conversation.client('1'), "old", ", 'EX', 9000");
        conversation.advance(5000);
        let client = conversation.client('1');
        set_all(client, "new", ", 'EX', 9000");
        let limit = counted(client) * 7 / 8;
        client.ask(&format!("CONFIG SET maxmemory {limit}"));
        eventually("enough is evicted", || counted(client) <= limit);
        let [lasting, old, new] = ["lasting", "old", "new"].map(|prefix| survivors(client, prefix));
        assert_eq!(lasting < MANY, lasting_goes);
        assert!(old < MANY * 9 / 10 && new > MANY * 98 / 100, "{policy} left {old} and {new}");
    }
}

#[test]
fn with_nothing_to_evict_growth_is_refused_and_nothing_is_lost() {
    for policy in ["noeviction", "volatile-lru"] {
        converse_with(
            &format!("maxmemory-policy {policy}"),
            r#"
            MSET a 1 b 2           -> OK
            CONFIG SET maxmemory 1 -> OK
            SET c 3                -> -OOM command not allowed when used memory > 'maxmemory'.
            EVAL "redis.call('SET', 'c', 3)" 0 -> -OOM command not allowed...
            EVAL "\x23!lua flags=allow-oom\nreturn redis.call('SET', 'c', 3)" 0 -> OK
            DEL a                  -> 1
            MGET b c               -> ["2", "3"]
        "#,
        );
    }
}

#[test]
fn the_largest_client_goes_when_all_pass_their_limit() {
    let mut conversation = Conversation::new("maxmemory-clients 1mb");
    let (hog, request) = (conversation.client('2'), format!("SET k {}", "v".repeat(10_000)));
    hog.ask("MULTI");
    let is_closed = (0..200).any(|_| {
        let _ = std::io::Write::write_all(hog.0.get_mut(), format!("{request}\r\n").as_bytes());
        crate::support::wire::Value::read(&mut hog.0).is_err()
    });
    assert!(is_closed);
    assert_eq!(conversation.client('1').info("evicted_clients"), "1");
}
