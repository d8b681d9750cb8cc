//! DELMATCH.

use crate::script::{Conversation, converse, converse_with};
use crate::support::eventually;

#[test]
fn it_deletes_by_pattern_and_type_in_one_database() {
    converse(
        r#"MSET a:1 x a:2 x b:1 x -> OK
        SADD a:set x           -> 1
        SET a:expired x PX 1   -> OK
        2: SELECT 1            -> OK
        2: SET a:1 x           -> OK
        after 2ms
        DELMATCH a:* TYPE SET  -> 1
        DELMATCH a:*           -> 2
        DELMATCH a:*           -> 0
        KEYS *                 -> ["b:1"]
        2: DBSIZE              -> 1
        DELMATCH * TYPE sett   -> -ERR unknown type name 'sett'
        DELMATCH * TYPE        -> -ERR syntax error
        DELMATCH a* b*         -> -ERR syntax error
        DBSIZE                 -> 1"#,
    );
}

#[test]
fn it_is_refused_where_all_must_be_atomic() {
    converse(
        r#"EVAL "return redis.call('delmatch', '*')" 0 -> -ERR This Redis command is not allowed from script...
        MULTI       -> OK
        DELMATCH *  -> -ERR Command not allowed inside a transaction"#,
    );
}

#[test]
fn it_deletes_only_what_the_user_may_write() {
    converse(
        r#"MSET own:1 x shown:1 x hidden:1 x other:1 x -> OK
        ACL SETUSER u on nopass +delmatch ~own:* %R~shown:* (+get ~other:*) -> OK
        ACL SETUSER safe on nopass +@all -@dangerous ~* -> OK
        2: AUTH safe x  -> OK
        2: DELMATCH *   -> -NOPERM...
        2: AUTH u x     -> OK
        2: DELMATCH *   -> 1
        KEYS *          -> unordered ["hidden:1", "other:1", "shown:1"]"#,
    );
}

#[test]
fn watchers_subscribers_and_group_readers_hear_of_it() {
    converse(
        r#"CONFIG SET notify-keyspace-events Eg -> OK
        XGROUP CREATE s g $ MKSTREAM -> OK
        2: XREADGROUP GROUP g c BLOCK 0 STREAMS s > -> blocks
        3: SUBSCRIBE __keyevent@0__:del -> ["subscribe", "__keyevent@0__:del", 1]
        4: WATCH s  -> OK
        DELMATCH *  -> 1
        2:          -> -NOGROUP...
        3:          -> ["message", "__keyevent@0__:del", "s"]
        4: MULTI    -> OK
        4: EXEC     -> nil-array"#,
    );
}

#[test]
fn others_are_served_between_its_steps_and_a_pause_holds_it() {
    const KEYS: i64 = 5000;
    let mut conversation = Conversation::new("");
    let fill = format!("for i = 1, {KEYS} do redis.call('set', i, 'x') end");
    // The pause may come too late to part two steps.
    eventually("a pause finds it half done", || {
        conversation.client('1').call(&["EVAL", &fill, "0"]);
        conversation.client('1').send("DELMATCH *");
        let other = conversation.client('2');
        eventually("it has begun", || other.ask("DBSIZE").integer() < KEYS);
        other.ask("CLIENT PAUSE 1000 WRITE");
        let left = other.ask("DBSIZE").integer();
        (0..20).for_each(|_| assert_eq!(other.ask("DBSIZE").integer(), left));
        other.ask("CLIENT UNPAUSE");
        conversation.play(&format!("-> {KEYS}\nDBSIZE -> 0"));
        (1..KEYS).contains(&left)
    });
}

#[test]
fn whoever_may_not_flush_needs_it_granted_by_name() {
    converse(
        r#"MSET a x b x c x -> OK
        ACL SETUSER u on nopass ~* +@all -flushall -flushdb -keys -> OK
        2: AUTH u x     -> OK
        2: DELMATCH *   -> -NOPERM User u has no permissions to run the 'delmatch' command
        ACL SETUSER u +flushdb -> OK
        2: DELMATCH *   -> -NOPERM...
        ACL SETUSER u +flushall -> OK
        2: DELMATCH a   -> 1
        ACL SETUSER u -flushdb +delmatch -> OK
        2: DELMATCH b   -> 1
        ACL SETUSER u -@dangerous +@write -flushall -> OK
        2: DELMATCH *   -> -NOPERM...
        ACL SETUSER u (+delmatch ~other:*) -> OK
        2: DELMATCH *   -> 0
        KEYS *          -> ["c"]"#,
    );
}

#[test]
fn renaming_a_flush_takes_it_away_too() {
    converse_with(
        "rename-command FLUSHALL ''",
        r#"SET k v      -> OK
        DELMATCH *      -> -NOPERM User default has no permissions to run the 'delmatch' command
        ACL DRYRUN default DELMATCH * -> "User default has no permissions...
        ACL SETUSER default +delmatch -> OK
        DELMATCH *      -> 1"#,
    );
    converse_with(
        "rename-command FLUSHDB secret1\nrename-command DELMATCH secret2",
        "SET k v -> OK\nsecret2 * -> 1",
    );
}
