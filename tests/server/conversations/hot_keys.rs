use crate::script::Conversation;

/// A field of HOTKEYS GET.
fn field(conversation: &mut Conversation, name: &str) -> String {
    conversation.client('1').ask("HOTKEYS GET").items()[0].field(name).unwrap().to_string()
}

#[test]
fn traffic_is_shared_among_the_keys_of_each_command_until_the_time_is_up() {
    let mut conversation = Conversation::new("");
    conversation.play(
        r#"
        HOTKEYS GET                          -> nil
        HOTKEYS START METRICS 1 DISK         -> -ERR METRICS no valid metrics passed...
        HOTKEYS START METRICS 1 CPU SLOTS 1 0 -> -ERR SLOTS parameter cannot be used in non-cluster mode
        HOTKEYS START METRICS 2 CPU NET COUNT 2 DURATION 1 -> OK
        HOTKEYS START METRICS 1 CPU          -> -ERR hotkey tracking session already in progress
        HOTKEYS RESET                        -> -ERR hotkey tracking session in progress, stop tracking first
        SET foo bar                          -> OK
        2: GET foo                           -> "bar"
        MGET a foo                           -> [nil, "bar"]
        2: GET b                             -> nil
        after 1500ms
        GET foo                              -> "bar"
        HOTKEYS STOP                         -> nil
    "#,
    );
    assert_eq!(field(&mut conversation, "by-net-bytes"), r#"["foo", 91, "b", 25]"#);
    assert_eq!(field(&mut conversation, "net-bytes-all-commands-all-slots"), "140");
    assert_eq!(field(&mut conversation, "collection-duration-ms"), "1000");
    assert!(field(&mut conversation, "by-cpu-time-us").contains("foo"));
    assert_eq!(conversation.client('1').info("hotkeys-tracking-active"), "0");
    conversation.play("HOTKEYS START METRICS 1 NET -> OK");
    assert_eq!(field(&mut conversation, "by-net-bytes"), "[]");
    conversation.play("HOTKEYS STOP -> OK\nHOTKEYS RESET -> OK\nHOTKEYS GET -> nil");
}

#[test]
fn only_the_chosen_slots_are_ranked() {
    let mut conversation = Conversation::new("cluster-enabled single");
    conversation.play(
        r#"
        HOTKEYS START METRICS 1 NET SLOTS 2 7 7       -> -ERR duplicate slot number
        HOTKEYS START METRICS 1 NET SLOTS 3 12182 1 0 -> OK
        GET foo                                       -> nil
        GET bar                                       -> nil
    "#,
    );
    assert_eq!(field(&mut conversation, "selected-slots"), "[[0, 1], [12182]]");
    assert_eq!(field(&mut conversation, "by-net-bytes"), r#"["foo", 27]"#);
    assert_eq!(field(&mut conversation, "net-bytes-all-commands-all-slots"), "54");
}
