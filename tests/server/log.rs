//! The lines of the log.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::support::process::{Process, RUDDLE};

/// Text that tries to end its quotes and its line, and to steer a terminal.
const HOSTILE: &str = "a\"b\\\n1:M forged\r\u{1}\u{2028}é";
const ESCAPED: &str = r#"a\"b\\\n1:M forged\r\u0001\u2028é"#;

fn last_line_with(server: &Process, text: &str) -> String {
    let log = fs::read_to_string(server.path("log")).unwrap();
    log.lines().rfind(|line| line.contains(text)).unwrap_or_else(|| panic!("{log}")).into()
}

/// A failure to start is logged with the path that caused it, as the path was given.
fn line_about_hostile_path(format: &str) -> String {
    let directory = tempfile::tempdir().unwrap();
    let output = Command::new(RUDDLE)
        .args(["--port", "0", "--log-format", format, "--unixsocket", &format!("{HOSTILE}/socket")])
        .current_dir(&directory)
        .output()
        .unwrap();
    String::from_utf8(output.stdout).unwrap().lines().last().unwrap().into()
}

#[test]
fn a_message_cannot_forge_a_line() {
    let line = line_about_hostile_path("legacy");
    assert!(
        line.contains(r#" # "#) && line.contains(r#"a"b\\n1:M forged\r\u0001\u2028é"#),
        "{line}"
    );
}

#[test]
fn logfmt_has_valkeys_fields_and_quotes_the_message() {
    let line = line_about_hostile_path("logfmt");
    let (fields, message) = line.split_once(r#"" level=warning message="#).expect(&line);
    assert!(fields.starts_with("pid=") && fields.contains(r#" role=primary timestamp=""#));
    assert!(message.starts_with('"') && message.contains(ESCAPED) && message.ends_with('"'));
}

#[test]
fn json_has_valkeys_fields_and_keeps_the_message_whole() {
    let text = line_about_hostile_path("json");
    assert!(text.contains(ESCAPED), "{text}");
    let line: serde_json::Value = text.parse().unwrap();
    assert!(line["pid"].is_u64() && line["timestamp"].is_string());
    assert_eq!([&line["role"], &line["level"]], ["primary", "warning"]);
    assert!(line["message"].as_str().unwrap().contains(HOSTILE));
}

#[test]
fn the_role_letter_follows_the_role() {
    let (server, primary) = (Process::ruddle("--enable-debug-command yes"), Process::ruddle(""));
    let (mut client, pid) = (server.client(), server.child.id());
    let port = primary.address.port();
    for (command, letter) in
        [(&*format!("REPLICAOF 127.0.0.1 {port}"), 'S'), ("REPLICAOF NO ONE", 'M')]
    {
        client.expect(command, "OK");
        client.expect("DEBUG LOG here", "OK");
        let line = last_line_with(&server, "DEBUG LOG");
        assert!(line.starts_with(&format!("{pid}:{letter} ")), "{line}");
    }
}

#[test]
fn each_format_of_the_time_reads_back_as_the_present() {
    let server = Process::ruddle("--enable-debug-command yes --log-format json");
    let mut client = server.client();
    let mut stamp_in = |format: &str| {
        client.expect(&format!("CONFIG SET log-timestamp-format {format}"), "OK");
        client.expect("DEBUG LOG here", "OK");
        let line: serde_json::Value = last_line_with(&server, "DEBUG LOG").parse().unwrap();
        line["timestamp"].as_str().unwrap().to_owned()
    };
    let earliest = jiff::Timestamp::now().as_millisecond();
    let (millis, iso) = (stamp_in("milliseconds"), stamp_in("iso8601"));
    let span = earliest..=jiff::Timestamp::now().as_millisecond();
    assert!(span.contains(&millis.parse().unwrap()), "{millis}");
    assert!(span.contains(&iso.parse::<jiff::Timestamp>().unwrap().as_millisecond()), "{iso}");
    assert_eq!(iso.len(), "2026-12-31T07:15:22.858+00:00".len());
    assert_eq!(stamp_in("legacy").len(), "31 Dec 2026 07:15:22.531".len());
}

#[test]
fn a_new_log_file_is_not_writable_by_others_under_any_umask() {
    let mut shell = Command::new("sh");
    shell.args(["-c", r#"umask 0 && exec "$0" "$@""#, RUDDLE]);
    let server = Process::start_with(&mut shell, &["--logfile", "log"]);
    assert_eq!(fs::metadata(server.path("log")).unwrap().permissions().mode() & 0o777, 0o644);
}
