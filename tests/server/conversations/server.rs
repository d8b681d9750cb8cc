use crate::script::{Conversation, converse, converse_with};
use crate::support::wire::Client;

#[test]
fn config_set_changes_all_or_nothing() {
    converse(
        r#"
        CONFIG SET timeout 5 maxclients 0   -> -ERR CONFIG SET failed (possibly related to argument 'maxclients') - argument must be between 1 and 4294967295 inclusive
        CONFIG SET timeout 5 timeout 6      -> -ERR CONFIG SET failed (possibly related to argument 'timeout') - duplicate parameter
        CONFIG SET databases 2              -> -ERR CONFIG SET failed (possibly related to argument 'databases') - can't set immutable config
        CONFIG SET dir /                    -> -ERR CONFIG SET failed (possibly related to argument 'dir') - can't set protected config
        CONFIG SET nosuch 1                 -> -ERR Unknown option or number of arguments for CONFIG SET - 'nosuch'
        CONFIG GET timeout                  -> ["timeout", "0"]
        CONFIG SET proto-max-bulk-len 2MB   -> OK
        CONFIG GET proto-max-* TIMEOUT      -> ["proto-max-bulk-len", "2097152", "TIMEOUT", "0"]
        CONFIG REWRITE                      -> -ERR The server is running without a config file
    "#,
    );
}

#[test]
fn config_set_moves_the_port_or_leaves_it() {
    let mut conversation = Conversation::new("");
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (old, new) = (conversation.server.addresses()[0], taken.local_addr().unwrap());
    let request = format!("CONFIG SET port {}", new.port());
    assert!(
        conversation.client('1').ask(&request).text().contains("Unable to listen on this port")
    );
    assert_eq!(Client::connect(old).unwrap().ask("PING").text(), "PONG");
    drop(taken);
    assert_eq!(conversation.client('1').ask(&request).text(), "OK");
    assert_eq!(Client::connect(new).unwrap().ask("PING").text(), "PONG");
    assert_eq!(conversation.server.addresses(), [new]);
}

#[test]
fn writes_are_refused_without_the_replicas_that_they_require() {
    converse(
        r#"
        CONFIG SET min-replicas-to-write 1  -> OK
        SET k v                             -> -NOREPLICAS Not enough good replicas to write.
    "#,
    );
}

#[test]
fn commands_can_be_renamed_or_locked_away() {
    converse_with(
        "rename-command GET FETCH\nrename-command KEYS ''\nenable-debug-command no",
        r#"
        GET k                      -> -ERR unknown command 'GET'...
        fetch k                    -> nil
        KEYS *                     -> -ERR unknown command 'KEYS'...
        DEBUG SLEEP 0              -> -ERR DEBUG command not allowed...
    "#,
    );
}

#[test]
fn command_describes_the_table() {
    converse(
        r#"
        COMMAND INFO get nosuch             -> [["get", 2, [readonly, fast], 1, 1, 1, [@read, @string, @fast], []...
        COMMAND GETKEYS MSETEX 2 a 1 b 2 NX -> ["a", "b"]
        COMMAND GETKEYS MSETEX 3 a 1 b 2    -> -ERR Invalid arguments specified for command
        COMMAND GETKEYSANDFLAGS SET k v     -> [["k", [OW, update]]]
        COMMAND LIST FILTERBY PATTERN dbs*  -> ["dbsize"]
        COMMAND DOCS echo                   -> ["echo", ["summary", "Answers with the message.", "since", "1.0.0", "group", "connection", "arguments", [["name", "message", "type", "string", "display_text", "message"]]]]
        COMMAND DOCS                        -> ["get", ["summary"...
        OBJECT HELP                         -> [OBJECT <subcommand> [<arg> [value] [opt] ...]. Subcommands are:, ENCODING key,...
        TIME                                -> ["1800000000", "0"]
    "#,
    );
}

#[test]
fn info_counts_what_happened() {
    let mut conversation = Conversation::new("");
    conversation.play(
        r#"
        SET a 1 EX 10              -> OK
        SET b x EX 30              -> OK
        MGET a b c                 -> ["1", "x", nil]
        INCR b                     -> -ERR value is not an integer or out of range
        INCR                       -> -ERR wrong number of arguments for 'incr' command
        2: WATCH a b               -> OK
    "#,
    );
    let client = conversation.client('1');
    for (field, value) in [
        ("total_commands_processed", "5"),
        ("db0", "keys=2,expires=2,avg_ttl=20000,subexpiry=0"),
        ("keyspace_hits", "2"),
        ("keyspace_misses", "1"),
        ("errorstat_ERR", "count=2"),
        ("connected_clients", "2"),
        ("total_watched_keys", "2"),
        ("rdb_changes_since_last_save", "2"),
    ] {
        assert_eq!(client.info(field), value, "{field}");
    }
    assert!(client.info("cmdstat_incr").ends_with("rejected_calls=1,failed_calls=1"));
    client.ask("CONFIG RESETSTAT");
    assert_eq!(client.info("keyspace_hits"), "0");
    client.ask("FLUSHALL");
    assert_eq!(client.info("used_memory_dataset"), "0");
}
