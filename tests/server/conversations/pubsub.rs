use crate::script::converse;

#[test]
fn a_message_reaches_channels_and_patterns_but_not_shard_channels() {
    converse(
        r#"
        2: SUBSCRIBE news          -> ["subscribe", "news", 1]
        2: PSUBSCRIBE n*           -> ["psubscribe", "n*", 2]
        2: SSUBSCRIBE news         -> ["ssubscribe", "news", 1]
        PUBLISH news a             -> 2
        2:                         -> ["message", "news", "a"]
        2:                         -> ["pmessage", "n*", "news", "a"]
        SPUBLISH news b            -> 1
        2:                         -> ["smessage", "news", "b"]
        PUBSUB CHANNELS            -> ["news"]
        PUBSUB NUMSUB news other   -> ["news", 1, "other", 0]
        PUBSUB NUMPAT              -> 1
        2: UNSUBSCRIBE             -> ["unsubscribe", "news", 1]
        2: UNSUBSCRIBE             -> ["unsubscribe", nil, 1]
        2: QUIT                    -> OK
        2:                         -> closed
        PUBLISH news c             -> 0
    "#,
    );
}

#[test]
fn a_push_follows_the_reply_of_the_transaction_that_made_it() {
    converse(
        r#"
        HELLO 3                    -> {"server": "redis"...
        SUBSCRIBE c                -> >["subscribe", "c", 1]
        MULTI                      -> OK
        PUBLISH c m                -> QUEUED
        PING                       -> QUEUED
        EXEC                       -> [1, PONG]
        1:                         -> >["message", "c", "m"]
    "#,
    );
}
