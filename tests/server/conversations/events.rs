use crate::script::converse_with;

#[test]
fn each_change_is_announced_in_order() {
    converse_with(
        "notify-keyspace-events EAnocm",
        r#"
        2: PSUBSCRIBE *            -> ["psubscribe", "*", 1]
        SET a 1 PX 10              -> OK
        2:                         -> ["pmessage", "*", "__keyevent@0__:new", "a"]
        2:                         -> ["pmessage", "*", "__keyevent@0__:set", "a"]
        2:                         -> ["pmessage", "*", "__keyevent@0__:expire", "a"]
        INCR a                     -> 2
        2:                         -> ["pmessage", "*", "__keyevent@0__:incrby", "a"]
        SET a 3 KEEPTTL            -> OK
        2:                         -> ["pmessage", "*", "__keyevent@0__:overwritten", "a"]
        2:                         -> ["pmessage", "*", "__keyevent@0__:set", "a"]
        MOVE a 1                   -> 1
        2:                         -> ["pmessage", "*", "__keyevent@1__:new", "a"]
        2:                         -> ["pmessage", "*", "__keyevent@0__:move_from", "a"]
        2:                         -> ["pmessage", "*", "__keyevent@1__:move_to", "a"]
        GET a                      -> nil
        2:                         -> ["pmessage", "*", "__keyevent@0__:keymiss", "a"]
        after 11ms
        2:                         -> ["pmessage", "*", "__keyevent@1__:expired", "a"]
    "#,
    );
}

#[test]
fn only_the_chosen_classes_and_channels_are_announced() {
    converse_with(
        "notify-keyspace-events Kg",
        r#"
        2: PSUBSCRIBE *            -> ["psubscribe", "*", 1]
        SET a 1                    -> OK
        DEL a                      -> 1
        2:                         -> ["pmessage", "*", "__keyspace@0__:a", "del"]
        2: PING                    -> ["pong", ""]
    "#,
    );
}
