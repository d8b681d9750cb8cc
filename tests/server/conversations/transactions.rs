use crate::script::converse;

#[test]
fn exec_runs_the_queue_and_reports_each_error_in_its_place() {
    converse(
        r#"
        MULTI                      -> OK
        SET k v                    -> QUEUED
        INCR k                     -> QUEUED
        SELECT 1                   -> QUEUED
        DBSIZE                     -> QUEUED
        MULTI                      -> -ERR MULTI calls can not be nested
        2: GET k                   -> nil
        EXEC                       -> [OK, -ERR value is not an integer or out of range, OK, 0]
        2: GET k                   -> "v"
        EXEC                       -> -ERR EXEC without MULTI
    "#,
    );
}

#[test]
fn a_refused_command_spoils_the_transaction() {
    converse(
        r#"
        MULTI                      -> OK
        SET k v                    -> QUEUED
        GET                        -> -ERR wrong number of arguments for 'get' command
        EXEC                       -> -EXECABORT Transaction discarded because of previous errors.
        MULTI                      -> OK
        SET k v                    -> QUEUED
        DISCARD                    -> OK
        GET k                      -> nil
    "#,
    );
}

#[test]
fn any_change_to_a_watched_key_fails_exec() {
    for change in [
        "SET k v -> OK",
        "DEL k -> 1",
        "EXPIRE k 9 -> 1",
        "RENAME k j -> OK",
        "MOVE k 1 -> 1",
        "FLUSHALL -> OK",
        "SWAPDB 0 1 -> OK",
    ] {
        converse(&format!(
            "
            SET k v                -> OK
            WATCH k                -> OK
            2: {change}
            MULTI                  -> OK
            EXEC                   -> nil-array
            MULTI                  -> OK
            EXEC                   -> []
        "
        ));
    }
}

#[test]
fn what_changes_nothing_leaves_a_watch_whole() {
    converse(
        r#"
        SET k v                    -> OK
        WATCH k missing            -> OK
        2: SET k w NX              -> nil
        2: INCR k                  -> -ERR value is not an integer or out of range
        2: DEL missing             -> 0
        2: SELECT 1                -> OK
        2: SET k w                 -> OK
        2: FLUSHDB                 -> OK
        MULTI                      -> OK
        EXEC                       -> []
    "#,
    );
}
