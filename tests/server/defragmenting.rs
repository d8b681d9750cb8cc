//! Defragmentation, which needs the program's own allocator.

use crate::support::eventually;
use crate::support::process::Process;
use crate::support::wire::Client;

/// Adds 500 items of each type, to large collections and as small ones.
const FILL: &str = "
    local function item(n) return string.rep('x', 400) .. n end
    for n = ARGV[1] * 500 + 1, ARGV[1] * 500 + 500 do
        redis.call('SET', 'string' .. n, item(n), 'EX', 3600)
        redis.call('RPUSH', 'list' .. n, n, item(n))
        redis.call('HSET', 'hash' .. n, 'a', item(n), 'b', item(n))
        redis.call('HSET', 'hash', n, item(n))
        redis.call('SADD', 'set', item(n))
        redis.call('ZADD', 'zset', n % 7, item(n))
    end";

/// Removes nine in ten of those.
const THIN: &str = "
    local function item(n) return string.rep('x', 400) .. n end
    for n = ARGV[1] * 500 + 1, ARGV[1] * 500 + 500 do
        if n % 10 > 0 then
            redis.call('DEL', 'string' .. n, 'list' .. n, 'hash' .. n)
            redis.call('HDEL', 'hash', n)
            redis.call('SREM', 'set', item(n))
            redis.call('ZREM', 'zset', item(n))
        end
    end";

fn figure(client: &mut Client, field: &str) -> u64 {
    client.info(field).parse().unwrap()
}

#[test]
fn thinned_data_is_moved_together_once_that_is_allowed_and_reads_the_same() {
    let server = Process::ruddle(
        "--activedefrag no --active-defrag-ignore-bytes 4mb --enable-debug-command yes",
    );
    let mut client = server.client();
    for script in [FILL, THIN] {
        for batch in 0..20 {
            assert!(client.call(&["EVAL", script, "0", &batch.to_string()]).is_null());
        }
    }
    client.expect("MEMORY PURGE", "OK");
    let (digest, resident) = (client.ask("DEBUG DIGEST"), figure(&mut client, "used_memory_rss"));
    let used = figure(&mut client, "used_memory_dataset");
    assert_eq!(figure(&mut client, "active_defrag_hits"), 0);

    client.expect("CONFIG SET activedefrag yes", "OK");
    eventually("most of the data has moved", || figure(&mut client, "active_defrag_hits") > 3000);
    eventually("the process has shrunk", || {
        figure(&mut client, "used_memory_rss") < resident - (12 << 20)
    });
    client.await_info("active_defrag_running", "0");
    assert_eq!(client.ask("DEBUG DIGEST"), digest);
    assert_eq!(figure(&mut client, "used_memory_dataset"), used);
}
