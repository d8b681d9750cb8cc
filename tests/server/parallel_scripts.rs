//! Scripts that are proved to stay within their declared keys.

use crate::support::start;
use crate::support::wire::Client;

const COUNTING: &str = "local n = redis.call('INCR', KEYS[1]) \
                        if n == 1 then redis.call('EXPIRE', KEYS[1], ARGV[1]) end return n";

/// Runs a script three times, since only the third can be parallel, and says whether that was.
fn is_parallel(client: &mut Client, script: &str) -> bool {
    let before = client.info("parallel_script_runs");
    (0..3).for_each(|_| drop(client.call(&["EVAL", script, "2", "a", "b", "100"])));
    client.info("parallel_script_runs") != before
}

#[test]
fn only_a_script_that_keeps_to_its_keys_runs_in_parallel() {
    let server = start("worker-threads 1\nrename-command getdel take");
    let client = &mut Client::of(&server);
    for script in [
        COUNTING,
        "redis.call('MSET', KEYS[1], 1, KEYS[2], 2)",
        "redis.call('take', KEYS[1])",
        "redis.call('OBJECT', 'ENCODING', KEYS[1])",
        "redis.call('SELECT', 1) redis.call('COPY', KEYS[1], KEYS[2], unpack(ARGV))",
    ] {
        assert!(is_parallel(client, script), "{script}");
    }
    for script in [
        "redis.call('GET', 'a')",
        "redis.call('GETDEL', KEYS[1])",
        "redis.call('MSET', KEYS[1], 1, ARGV[1], 2)",
        "redis.call('DEL', KEYS[1], unpack(ARGV))",
        "redis.call('GET', unpack(ARGV))",
        "redis.call('OBJECT', ARGV[1], KEYS[1])",
        "redis.call('SORT', KEYS[1])",
        "redis.call('ZUNION', 1, KEYS[1])",
        "redis.call('PUBLISH', KEYS[1], 1)",
        "redis.call('DBSIZE')",
    ] {
        assert!(!is_parallel(client, script), "{script}");
    }
}

#[test]
fn it_is_forgotten_by_a_flush_and_spared_by_an_eviction_while_it_is_in_use() {
    let server = start("worker-threads 1");
    let client = &mut Client::of(&server);
    assert!(is_parallel(client, COUNTING));
    let sha = client.call(&["EVAL", "return redis.sha1hex(ARGV[1])", "0", COUNTING]).text();
    let call = format!("EVALSHA {sha} 1 a 100");
    let flood = |client: &mut Client, numbers: std::ops::Range<usize>| {
        numbers.for_each(|number| drop(client.ask(&format!("EVAL 'return {number}' 0"))));
    };
    flood(client, 0..600);
    client.expect(&call, "4");
    flood(client, 600..1700);
    assert!(client.ask(&call).text().starts_with("NOSCRIPT"));

    assert!(is_parallel(client, COUNTING));
    client.expect("SCRIPT FLUSH", "OK");
    assert!(client.ask(&call).text().starts_with("NOSCRIPT"));
}

#[test]
fn it_serves_blocked_clients_and_waits_out_a_pause() {
    const PUSHING: &str = "return redis.call('RPUSH', KEYS[1], ARGV[1])";
    let server = start("worker-threads 1");
    let [client, other] = &mut [(); 2].map(|()| Client::of(&server));
    assert!(is_parallel(client, PUSHING));
    for line in ["BLPOP list 0", "BLMOVE list elsewhere LEFT LEFT 0"] {
        other.send(line);
        client.await_info("blocked_clients", "1");
        client.call(&["EVAL", PUSHING, "1", "list", "item"]);
        assert!(other.receive().to_string().contains("item"));
    }

    client.expect("CLIENT PAUSE 100000 WRITE", "OK");
    other.send(&format!("EVAL \"{PUSHING}\" 1 list item"));
    client.await_info("blocked_clients", "1");
    client.expect("LLEN list", "0");
    client.expect("CLIENT UNPAUSE", "OK");
    assert_eq!(other.receive().integer(), 1);
}
