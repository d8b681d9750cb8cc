use crate::script::{converse, converse_with};

#[test]
fn hello_switches_the_protocol_and_reset_undoes_everything() {
    converse(
        r#"
        HELLO 4                    -> -NOPROTO unsupported protocol version
        HELLO 3 SETNAME me         -> {"server": "redis", "version": "8.8.0", "proto": 3, "id": 1...
        GET missing                -> null
        CLIENT GETNAME             -> "me"
        SELECT 2                   -> OK
        SET k v                    -> OK
        MULTI                      -> OK
        RESET                      -> RESET
        GET k                      -> nil
        CLIENT GETNAME             -> nil
    "#,
    );
}

#[test]
fn a_password_guards_everything_else() {
    converse_with(
        "requirepass secret",
        r#"
        SET k v                    -> -NOAUTH Authentication required.
        HELLO 3                    -> -NOAUTH HELLO must be called with...
        AUTH wrong                 -> -WRONGPASS invalid username-password pair or user is disabled.
        AUTH other secret          -> -WRONGPASS invalid username-password pair or user is disabled.
        AUTH secret                -> OK
        GET k                      -> nil
        RESET                      -> RESET
        GET k                      -> -NOAUTH Authentication required.
        HELLO 2 AUTH default secret -> ["server", "redis"...
        CONFIG SET requirepass new -> OK
        GET k                      -> nil
        2: AUTH secret             -> -WRONGPASS invalid username-password pair or user is disabled.
    "#,
    );
}

#[test]
fn a_client_s_text_cannot_break_out_of_a_reply() {
    converse(
        r#"
        "no\r\n+OK" a              -> -ERR unknown command 'no  +OK', with args beginning with: 'a'
        CLIENT "no\r\n"            -> -ERR unknown subcommand 'no  '. Try CLIENT HELP.
        CLIENT SETNAME "a\nid=9"   -> -ERR Client names cannot contain spaces, newlines or special characters.
        PING                       -> PONG
    "#,
    );
}

#[test]
fn replies_can_be_silenced() {
    converse(
        r#"
        CLIENT REPLY OFF           -> nothing
        INCR n                     -> nothing
        NOSUCH                     -> nothing
        CLIENT REPLY ON            -> OK
        CLIENT REPLY SKIP          -> nothing
        INCR n                     -> nothing
        INCR n                     -> 3
    "#,
    );
}

#[test]
fn clients_are_listed_and_killed() {
    converse(
        r#"
        CLIENT ID                  -> 1
        2: SUBSCRIBE c             -> ["subscribe", "c", 1]
        CLIENT LIST TYPE pubsub    -> "id=2 addr=127.0.0.1:...
        CLIENT KILL TYPE normal    -> 0
        CLIENT KILL 127.0.0.1:1    -> -ERR No such client
        CLIENT KILL ID 2           -> 1
        CLIENT LIST ID 2           -> ""
        2:                         -> closed
        CLIENT KILL ID 1 SKIPME no -> 1
        1:                         -> closed
    "#,
    );
}

#[test]
fn an_idle_client_is_closed_unless_it_is_subscribed() {
    converse(
        r#"
        2: PING                    -> PONG
        3: SUBSCRIBE c             -> ["subscribe", "c", 1]
        CONFIG SET timeout 10      -> OK
        after 6000ms
        PING                       -> PONG
        after 6000ms
        2:                         -> closed
        PUBLISH c m                -> 1
    "#,
    );
}

#[test]
fn an_http_request_is_cut_off_before_its_body() {
    converse(
        r#"
        2: POST / HTTP/1.1         -> closed
        3: Host: localhost         -> closed
    "#,
    );
}
