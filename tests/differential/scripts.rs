//! The same scripts on both servers: conversions in both protocols, and errors.

use crate::rig::Rig;

const CALLS: &[&str] = &[
    "'SET', 'k', 1.5",
    "'GET', 'k'",
    "'GET', 'none'",
    "'INCR', 'k'",
    "'ECHO', 2^63",
    "'ECHO', 8589934592000001",
    "'ECHO', 1e-7",
    "'ECHO', {}",
    "'HSET', 'h', 'f', 1",
    "'HGETALL', 'h'",
    "'SADD', 's', 1",
    "'SMEMBERS', 's'",
    "'ZADD', 'z', 'inf', 'm'",
    "'ZSCORE', 'z', 'm'",
    "'ZRANGE', 'z', 0, -1, 'WITHSCORES'",
    "'BLPOP', 'none', 0",
    "'LPOP', 'none', 2",
    "'MGET', 'k', 'none'",
    "'GET'",
    "'MULTI'",
    "'NOSUCH'",
    "",
];

const SCRIPTS: &str = r#"error('boom')
error({err = 'MY boom'})
error({})
error()
return nosuch
x = 1
rawset(_G, 'a', 1)
getmetatable('').x = 1
return (
coroutine.yield()
return redis.error_reply('boom')
return redis.error_reply('-MY boom\r\n')
return redis.status_reply(1)
return {1, 2.9, 'a', true, false, {ok = 'a\r\nb'}, {err = 'x'}, nil, 3}
return {{double = 1.5}, {big_number = '1\n2'}, {verbatim_string = {format = 't', string = 'x'}}, {map = {a = 1}}, {set = {a = true}}}
redis.setresp(3) return {true, false}
return {1e300, -1e300, 0/0, 2^53}
return {redis.sha1hex(''), redis.sha1hex(1), redis.REDIS_VERSION, redis.REDIS_VERSION_NUM, redis.replicate_commands()}
return redis.setresp(4)
return redis.log(9, 'x')
return redis.set_repl(9)
return redis.acl_check_cmd('get')
math.randomseed(7) return {math.random(1000000), math.random(5, 9), tostring(math.random())}
return math.random(0)
return unpack({1}, 0, 2147483647)
return select(2, pcall(redis.call, 'incr', 'h'))"#;

#[test]
fn scripts_return_the_same() {
    let calls = CALLS.iter().flat_map(|call| {
        [2, 3].into_iter().flat_map(move |protocol| {
            ["call", "pcall"]
                .map(|how| format!("redis.setresp({protocol}) return redis.{how}({call})"))
        })
    });
    let (mut rig, scripts) =
        (Rig::new(), Vec::from_iter(calls.chain(SCRIPTS.lines().map(String::from))));
    for hello in ["HELLO 2", "HELLO 3"] {
        rig.ruddle.ask(hello);
        rig.redis.ask(hello);
        for script in &scripts {
            assert_eq!(
                rig.ruddle.call(&["EVAL", script, "0"]),
                rig.redis.call(&["EVAL", script, "0"]),
                "{hello}: {script}"
            );
        }
    }
}

/// A table's order follows the hashes of its keys, which are Redis's only if every byte is hashed.
#[test]
fn long_keys_come_out_of_a_table_in_the_same_order() {
    const SCRIPT: &str = "local t = {} \
        for i = 1, 50 do t[string.rep('k', 40) .. i .. string.rep('k', 40)] = i end \
        return cjson.encode(t)";
    let mut rig = crate::rig::Rig::new();
    assert_eq!(rig.ruddle.call(&["EVAL", SCRIPT, "0"]), rig.redis.call(&["EVAL", SCRIPT, "0"]));
}
