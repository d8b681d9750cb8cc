use crate::script::converse;

#[test]
fn a_read_key_is_invalidated_once_by_a_write_an_expiry_or_a_flush() {
    converse(
        r#"
        2: HELLO 3                 -> {"server"...
        2: CLIENT TRACKING ON      -> OK
        SET b 1 PX 10              -> OK
        2: MGET a b                -> [null, "1"]
        EVAL "redis.call('INCR', 'a') redis.call('INCR', 'a')" 0 -> nil
        2:                         -> >["invalidate", ["a"]]
        after 11ms
        2:                         -> >["invalidate", ["b"]]
        FLUSHALL                   -> OK
        2:                         -> >["invalidate", null]
        2: GET a                   -> null
        2: SET a own               -> OK
        2:                         -> >["invalidate", ["a"]]
    "#,
    );
}

#[test]
fn a_broadcast_can_be_redirected_and_can_skip_the_client_s_own_writes() {
    converse(
        r#"
        SUBSCRIBE __redis__:invalidate -> ["subscribe", "__redis__:invalidate", 1]
        2: CLIENT TRACKING ON REDIRECT 1 BCAST PREFIX user: NOLOOP -> OK
        2: SET user:0 v            -> OK
        3: MSET user:2 v other v user:1 v -> OK
        1:                         -> ["message", "__redis__:invalidate", ["user:1", "user:2"]]
        2: CLIENT TRACKINGINFO     -> ["flags", ["on", "bcast", "noloop"], "redirect", 1, "prefixes", ["user:"]]
    "#,
    );
}

#[test]
fn opting_in_covers_only_the_next_command() {
    converse(
        r#"
        2: HELLO 3                 -> {"server"...
        2: CLIENT TRACKING ON OPTIN -> OK
        2: CLIENT CACHING YES      -> OK
        2: GET a                   -> null
        2: GET b                   -> null
        MSET b 1 a 1               -> OK
        2:                         -> >["invalidate", ["a"]]
        2: PING                    -> PONG
    "#,
    );
}
