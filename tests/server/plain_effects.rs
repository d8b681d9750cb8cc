//! Commands that Redis lacks must leave an append-only file that Redis can read.

use std::fs;
use std::process::Command;

use crate::support::process::{Process, RUDDLE};
use crate::support::wire::Value;

#[test]
fn throttling_is_journaled_as_set_and_delmatch_as_del() {
    let server = Process::start(Command::new(RUDDLE).args([
        "--appendonly",
        "yes",
        "--appendfsync",
        "always",
    ]));
    let mut client = server.client();
    client.ask("CL.THROTTLE k 0 1 3600");
    let (value, deadline) = (client.ask("GET k"), client.ask("PEXPIRETIME k"));
    assert_eq!(client.ask("CL.THROTTLE k 0 1 3600").items()[0].integer(), 1);
    assert_eq!(client.ask("DELMATCH other*").integer(), 0);
    assert_eq!(client.ask("DELMATCH k*").integer(), 1);

    let file =
        fs::read(server.directory.path().join("appendonlydir/appendonly.aof.1.incr.aof")).unwrap();
    let mut rest = &file[..];
    let effects =
        std::iter::from_fn(|| Value::read(&mut rest).ok().map(|effect| effect.to_string()));
    let set = format!(r#"["SET", "k", {value}, "PXAT", "{deadline}"]"#);
    assert_eq!(Vec::from_iter(effects), [r#"["SELECT", "0"]"#, &set, r#"["DEL", "k"]"#]);
}
