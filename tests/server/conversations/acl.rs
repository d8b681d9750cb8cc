use crate::script::{Conversation, converse, converse_with};

#[test]
fn a_user_is_held_to_its_commands_keys_and_channels() {
    converse_with(
        "user app on >secret ~app:* %R~shared:* &news +@string +publish +eval +@transaction -append (+del ~tmp:*)",
        r#"
        AUTH app wrong             -> -WRONGPASS invalid username-password pair or user is disabled.
        AUTH app secret            -> OK
        SET app:1 v                -> OK
        GET shared:1               -> nil
        SET shared:1 v             -> -NOPERM No permissions to access a key
        MSET app:2 v other v       -> -NOPERM No permissions to access a key
        APPEND app:1 v             -> -NOPERM User app has no permissions to run the 'append' command
        DEL tmp:1                  -> 0
        DEL app:1                  -> -NOPERM No permissions to access a key
        PUBLISH news m             -> 0
        PUBLISH gossip m           -> -NOPERM No permissions to access a channel
        EVAL "return redis.call('GET', 'other')" 0 -> -ERR ACL failure in script: No permissions to access a key...
        EVAL "return redis.acl_check_cmd('GET', 'app:1')" 0 -> 1
        2: ACL LOG 1               -> [["count", 1, "reason", "key", "context", "lua", "object", "other", "username", "app"...
    "#,
    );
}

#[test]
fn new_rules_reach_queued_blocked_and_subscribed_clients() {
    converse(
        r#"
        ACL SETUSER u on nopass ~* &* +@all -> OK
        2: AUTH u x                -> OK
        2: MULTI                   -> OK
        2: SET k v                 -> QUEUED
        3: AUTH u x                -> OK
        3: BLPOP queue 0           -> blocks
        4: AUTH u x                -> OK
        4: SUBSCRIBE c             -> ["subscribe", "c", 1]
        ACL SETUSER u resetkeys resetchannels -> OK
        2: EXEC                    -> [-NOPERM ACLs rules changed between...
        RPUSH queue item           -> 1
        3:                         -> -NOPERM No permissions to access a key
        4:                         -> closed
        ACL DELUSER u              -> 1
        2:                         -> closed
        LLEN queue                 -> 1
    "#,
    );
}

#[test]
fn rules_apply_all_or_none_and_read_back() {
    converse(
        r#"
        ACL SETUSER u on +get +nosuch -> -ERR Error in ACL SETUSER modifier '+nosuch': Unknown command or category name in ACL
        ACL SETUSER u "(~* >secret)" -> -ERR Error in ACL SETUSER modifier '(redacted)': Syntax error
        ACL SETUSER u (>secret ~* -> -ERR Unmatched parenthesis in acl selector starting at '(redacted)'.
        ACL SETUSER u "~a\nuser evil" -> -ERR Error in ACL SETUSER modifier '~a user evil': Syntax error
        ACL USERS                  -> ["default"]
        ACL SETUSER u +@all -config +config|get -replicaof %W~w -> OK
        ACL LIST                   -> ["user default on nopass sanitize-payload ~* &* +@all", "user u off sanitize-payload %W~w resetchannels +@all -config +config|get -replicaof"]
        ACL DRYRUN u CONFIG GET x  -> OK
        ACL DRYRUN u SET w v GET   -> "User u has no permissions to access the \'w\' key"
    "#,
    );
}

#[test]
fn the_acl_file_is_saved_and_loaded_whole_or_not_at_all() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "\u{feff}user reader on >secret ~* +get\r\n").unwrap();
    let mut conversation = Conversation::new(&format!("aclfile {:?}", file.path()));
    conversation.play(
        "
        ACL SETUSER writer on nopass (+set ~k) -> OK
        ACL SAVE                   -> OK
        ACL DELUSER reader writer  -> 2
        ACL LOAD                   -> OK
        2: AUTH reader secret      -> OK
        ACL DRYRUN writer SET k v  -> OK
    ",
    );
    assert!(!std::fs::read_to_string(&file).unwrap().contains("secret"));
    std::fs::write(&file, "user other on\nuser broken +nosuch\n").unwrap();
    assert!(
        conversation
            .client('1')
            .ask("ACL LOAD")
            .text()
            .contains(":2: Error in ACL SETUSER modifier '+nosuch'")
    );
    std::fs::write(&file, "user\u{a0}pasted on\n").unwrap();
    let refusal = conversation.client('1').ask("ACL LOAD").text();
    assert!(refusal.contains(r"(the line holds the invisible character \u{a0})"));
    conversation.play(r#"ACL USERS -> ["default", "reader", "writer"]"#);
}

#[test]
fn rules_may_name_what_only_redis_or_valkey_has_and_are_kept() {
    let rules =
        "+@all -hotkeys|start -vadd -module|load -commandlog -@search +@json -json.set -ft._list";
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("user app on nopass ~* alldbs {rules} -flushall\n")).unwrap();
    converse_with(
        &format!("aclfile {:?}", file.path()),
        "
        ACL SETUSER app -@jsonn    -> -ERR Error in ACL SETUSER modifier '-@jsonn': Unknown command...
        ACL SETUSER app -hotkey    -> -ERR Error in ACL SETUSER modifier '-hotkey': Unknown command...
        ACL SETUSER app db=0,1     -> -ERR Error in ACL SETUSER modifier 'db=0,1': Ruddle cannot confine...
        ACL SETUSER app (resetdbs) -> -ERR Error in ACL SETUSER modifier '(resetdbs)': Ruddle cannot confine...
        ACL SAVE                   -> OK
        ACL LOAD                   -> OK
        AUTH app x                 -> OK
        SET k v                    -> OK
        FLUSHALL                   -> -NOPERM...
    ",
    );
    assert!(std::fs::read_to_string(&file).unwrap().contains(&format!(" {rules} -flushall\n")));
}
