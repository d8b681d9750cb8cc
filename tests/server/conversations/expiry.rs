use crate::script::{Conversation, converse};
use crate::support::wire::Client;
use crate::support::{eventually, start};

#[test]
fn a_key_lives_through_the_millisecond_of_its_deadline() {
    converse(
        r#"
        SET k v PX 3600000         -> OK
        after 3600000ms
        GET k                      -> "v"
        PTTL k                     -> 0
        after 1ms
        DBSIZE                     -> 0
        TTL k                      -> -2
    "#,
    );
}

#[test]
fn a_deadline_moves_both_ways() {
    converse(
        r#"
        MSET later v sooner v never v -> OK
        PEXPIRE later 100          -> 1
        PEXPIRE later 9000         -> 1
        EXPIRE sooner 9000         -> 1
        PEXPIRE sooner 100         -> 1
        PEXPIRE never 100          -> 1
        PERSIST never              -> 1
        after 101ms
        DBSIZE                     -> 2
        after 8900ms
        DBSIZE                     -> 1
        GET never                  -> "v"
    "#,
    );
}

#[test]
fn expire_obeys_its_conditions() {
    converse(
        r#"
        SET k v                    -> OK
        EXPIRE k 10 XX             -> 0
        EXPIRE k 10 GT             -> 0
        EXPIRE k 10 LT             -> 1
        EXPIRE k 20 NX             -> 0
        EXPIRE k 20 GT             -> 1
        EXPIRETIME k               -> 1800000020
        EXPIRE k 1 GT LT           -> -ERR GT and LT options at the same time are not compatible
        PEXPIREAT k 9223372036854775807 -> 1
        EXPIRETIME k               -> 9223372036854776
        EXPIRE k -1                -> 1
        EXISTS k                   -> 0
    "#,
    );
}

#[test]
fn an_overdue_key_is_gone_even_before_its_timer_fires() {
    let mut conversation = Conversation::new("");
    conversation.play("DEBUG SET-ACTIVE-EXPIRE 0 -> OK \n MSETEX 4 a 1 b 2 c 3 d 4 PX 10 -> 1");
    let clock = &conversation.server.instance().keyspace.clock;
    clock.freeze_at(clock.now() + 11);
    conversation.play(
        r#"
        DBSIZE                     -> 4
        KEYS *                     -> []
        GET a                      -> nil
        INCR b                     -> 1
        TTL b                      -> -1
        SCAN 0                     -> ["0", ["b"]]
        DBSIZE                     -> 1
    "#,
    );
}

#[test]
fn keys_expire_on_time_after_churn_has_filled_the_wheel_with_stale_timers() {
    let mut conversation = Conversation::new("");
    conversation.play("MSETEX 2 a 1 b 2 PX 5000 -> 1");
    let client = conversation.client('1');
    for millis in (100_000..102_000).rev() {
        client.ask(&format!("SET a 1 PX {millis}"));
    }
    conversation.play(
        "
        after 5001ms
        DBSIZE                     -> 1
        after 94999ms
        DBSIZE                     -> 1
        after 1ms
        DBSIZE                     -> 0
    ",
    );
    assert_eq!(conversation.client('1').info("expired_keys"), "2");
    assert_eq!(conversation.client('1').info("used_memory_dataset"), "0");
}

#[test]
fn the_expiry_task_goes_on_after_a_wheel_has_taken_several_steps_to_refill() {
    let server = start("");
    let mut client = Client::of(&server);
    client.expect("DEBUG POPULATE 150000", "OK");
    for millis in (3_600_000..3_602_000).rev() {
        client.ask(&format!("SET churned v PX {millis}"));
    }
    client.expect("SET brief v PX 1", "OK");
    eventually("the key has expired", || client.ask("DBSIZE").integer() == 150_001);
}

#[test]
fn a_random_key_is_a_live_one_while_a_pause_keeps_expired_ones() {
    let draws = "RANDOMKEY -> \"live\" \n".repeat(20);
    converse(&format!(
        "SET live v -> OK \n SET gone v PX 1 -> OK \n CLIENT PAUSE 100000 WRITE -> OK \n \
         after 5ms \n {draws}"
    ));
}
