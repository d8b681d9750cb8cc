use crate::script::{Conversation, converse};
use crate::support::eventually;

#[test]
fn values_cross_into_lua_and_back() {
    converse(
        r#"
        EVAL "return {KEYS[1], ARGV[1], 3.99, -3.99, true, false, 'x', nil, 'lost'}" 1 k a -> ["k", "a", 3, -3, 1, nil, "x"]
        EVAL "return redis.call('SET', 'score', 8589934592000001)" 0 -> OK
        GET score                  -> "8589934592000001"
        EVAL "return {type(redis.call('GET', 'none')), redis.call('INCR', 'n') .. ''}" 0 -> ["boolean", "1"]
        HSET h f v                 -> 1
        EVAL "redis.setresp(3) return redis.call('HGETALL', 'h').map.f" 0 -> "v"
        HELLO 3                    -> {"server"...
        EVAL "return {{double = 1.5}, {map = {a = 1}}, {set = {a = true}}, server.status_reply('a\\r\\nb')}" 0 -> [,1.5, {"a": 1}, ~["a"], a  b]
        EVAL "math.randomseed(7) return math.random(1000000)" 0 -> 266445
    "#,
    );
}

#[test]
fn an_error_names_its_script_and_line_and_undoes_nothing() {
    converse(
        r#"
        SET k v                    -> OK
        EVAL "return redis.call('incr','k')" 0 -> -ERR value is not an integer or out of range script: 1f71dc1cd0b838440b29a02b9ecb8480e01af28a, on @user_script:1.
        EVAL "return redis.pcall('incr','k')" 0 -> -ERR value is not an integer or out of range
        EVAL "return select(2, pcall(redis.call, 'nosuch'))" 0 -> "ERR Unknown Redis command called from script"
        EVAL "redis.call('set', 'k', 'w')\nerror('boom')" 0 -> -ERR user_script:2: boom script:...
        GET k                      -> "w"
        EVAL "return (" 0          -> -ERR Error compiling script (new function): user_script:1: unexpected symbol near '<eof>'
        EVAL "redis.call('multi')" 0 -> -ERR This Redis command is not allowed from script...
        EVAL_RO "redis.call('del', 'k')" 0 -> -ERR Write commands are not allowed from read-only scripts....
        EVAL "\x23!lua flags=no-writes\nredis.call('del', 'k')" 0 -> -ERR Write commands are not allowed from read-only scripts....
    "#,
    );
}

#[test]
fn a_script_may_use_any_key_also_in_a_transaction_and_wakes_waiters_at_its_end() {
    converse(
        r#"
        2: BLPOP queue 0           -> blocks
        MULTI                      -> OK
        EVAL "redis.call('RPUSH', 'queue', 'a', 'b') return redis.call('LPOP', 'queue')" 0 -> QUEUED
        EVAL "redis.call('SELECT', 1) redis.call('SET', 'k', 1) return redis.call('KEYS', '*')" 0 -> QUEUED
        EXISTS k                   -> QUEUED
        EXEC                       -> ["a", ["k"], 0]
        2:                         -> ["queue", "b"]
        EVAL "return redis.call('BLPOP', 'queue', 0)" 0 -> nil
    "#,
    );
}

#[test]
fn eval_forgets_its_oldest_scripts_but_not_loaded_ones() {
    let mut conversation = Conversation::new("");
    conversation.play(
        r#"
        SCRIPT LOAD "return 1"     -> "e0e1f9fabfc9d4800c877a703b823ac0578ff8db"
        EVAL "return 2" 0          -> 2
    "#,
    );
    (3..503).for_each(|number| {
        drop(conversation.client('1').call(&["EVAL", &format!("return {number}"), "0"]))
    });
    conversation.play("
        EVALSHA E0E1F9FABFC9D4800C877A703B823AC0578FF8DB 0 -> 1
        EVALSHA 7f923f79fe76194c868d7e1d0820de36700eb649 0 -> -NOSCRIPT No matching script. Please use EVAL.
        SCRIPT FLUSH               -> OK
        SCRIPT EXISTS e0e1f9fabfc9d4800c877a703b823ac0578ff8db -> [0]
    ");
    assert_eq!(conversation.client('1').info("evicted_scripts"), "1");
}

#[test]
fn a_library_loads_whole_or_not_at_all() {
    converse(
        r#"
        FUNCTION LOAD "\x23!lua name=a\nredis.register_function('add', function(keys, args) return redis.call('INCRBY', keys[1], args[1]) end)" -> "a"
        FCALL add 1 n 5            -> 5
        FCALL_RO add 1 n 5         -> -ERR Can not execute a script with write flag using *_ro command.
        FUNCTION LOAD REPLACE "\x23!lua name=a\nredis.register_function('other', function() end) redis.call('PING')" -> -ERR Error registering functions: ERR user_function:2: Script attempted to access nonexistent global variable 'call'
        FUNCTION LOAD "\x23!lua name=b\nredis.register_function('ADD', function() end)" -> -ERR Function ADD already exists
        FUNCTION LIST              -> [["library_name", "a", "engine", "LUA", "functions", [["name", "add", "description", nil, "flags", []]]]]
        FUNCTION DELETE a          -> OK
        FCALL add 1 n 5            -> -ERR Function not found
    "#,
    );
}

#[test]
fn an_endless_script_brings_busy_and_can_be_killed_even_on_one_worker() {
    for script in [
        "while true do end",
        "while true do pcall(function() while true do end end) end",
        "local function spin() while true do end end while true do xpcall(spin, spin) end",
        "while true do coroutine.resume(coroutine.create(function() while true do redis.pcall('GET', 'k') end end)) end",
    ] {
        let mut conversation = Conversation::new("worker-threads 1\nbusy-reply-threshold 5");
        conversation.client('2').send(&format!("EVAL \"{script}\" 1 k"));
        eventually("the server is busy", || conversation.client('1').ask("GET k").is_error());
        conversation.play(r#"
            GET other              -> -BUSY Redis is busy running a script. You can only call SCRIPT KILL or SHUTDOWN NOSAVE.
            FUNCTION KILL          -> -BUSY...
            SCRIPT KILL            -> OK
            2:                     -> -ERR Script killed by user with SCRIPT KILL...
            SCRIPT KILL            -> -NOTBUSY No scripts in execution right now.
            EVAL "return 1" 0      -> 1
        "#);
    }
}

#[test]
fn a_call_may_have_as_many_arguments_as_lua_can_unpack() {
    converse(
        r#"
        EVAL "local a = {} for i = 1, 7997 do a[i] = 1 end return redis.call('RPUSH', 'l', unpack(a))" 0 -> 7997
    "#,
    );
}

#[test]
fn even_an_empty_server_is_over_a_limit_of_one_byte() {
    converse(
        r#"
        CONFIG SET maxmemory 1                       -> OK
        EVAL "return redis.call('SET', 'k', 'v')" 0  -> -OOM command not allowed...
    "#,
    );
}

#[test]
fn a_connection_that_asks_for_the_debugger_runs_no_script_until_it_takes_that_back() {
    converse(
        r#"
        SCRIPT DEBUG YES                            -> -ERR Ruddle has no Lua debugger
        EVAL "return redis.call('INCR', 'n')" 0     -> -ERR Ruddle has no Lua debugger, so the script was not run...
        2: EVAL "return redis.call('INCR', 'n')" 0  -> 1
        SCRIPT DEBUG NO                             -> OK
        EVAL "return redis.call('INCR', 'n')" 0     -> 2
    "#,
    );
}

#[test]
fn a_reply_that_lua_could_not_hold_is_not_built() {
    crate::script::converse_with(
        "lua-memory-limit 4mb",
        r#"
        SETRANGE k 1000000 x                                     -> 1000001
        EVAL "return #redis.call('MGET', 'k', 'k', 'k', 'k', 'k')" 0 -> -ERR not enough memory...
        EVAL "return #redis.call('GET', 'k')" 0                  -> 1000001
    "#,
    );
}

/// Strings whose hashes collide leave a table in nearly the reverse of the order that they came in.
#[test]
fn long_strings_that_differ_in_one_place_have_different_hashes() {
    const SCRIPT: &str = "local t, last, steps_back = {}, 0, 0 \
        for i = 1, 200 do t['id' .. string.char(i) .. string.rep('p', 1000)] = i end \
        for _, i in pairs(t) do \
            if i == last - 1 then steps_back = steps_back + 1 end \
            last = i \
        end \
        return steps_back";
    let server = crate::support::start("");
    let steps_back = crate::support::wire::Client::of(&server).call(&["EVAL", SCRIPT, "0"]);
    assert!(steps_back.integer() < 20, "{steps_back}");
}
