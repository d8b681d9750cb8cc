use std::ffi::OsString;
use std::fs;
use std::path::Path;

use proptest::prelude::*;

use super::example::example;
use super::rewrite::updated;
use super::{Config, Reader};
use crate::server::directives;
use crate::testing::seeded;

fn read(text: impl AsRef<[u8]>) -> Result<Config, String> {
    let mut reader = Reader::new(directives());
    reader.read_text("redis.conf", text.as_ref()).map_err(|error| error.to_string())?;
    Ok(reader.finish())
}

fn read_flags(arguments: &[&str]) -> Config {
    let mut reader = Reader::new(directives());
    reader
        .read_flags(&Vec::from_iter(arguments.iter().map(OsString::from)), &Default::default())
        .unwrap();
    reader.finish()
}

#[track_caller]
fn assert_settings(config: &Config, expected: &[(&str, &str)]) {
    for (name, value) in expected {
        assert_eq!(
            String::from_utf8_lossy(config.get(directives().named(name.as_bytes()).unwrap())),
            *value,
            "{name}"
        );
    }
}

#[test]
fn a_hand_edited_file_reads_like_a_clean_one() {
    let text = "\u{feff}# cache for the shop\r\n\
                \r\n\
                requirepass \"\"\r\n  save 600 1\r\n\
                save 120 50\r\n\
                MaxMemory\t1GB\r\n\
                maxmemory 200M\r\n\
                hash-max-ziplist-entries 256\r\n\
                slave-read-only NO\r\n\
                dbfilename \"shop #1.rdb\"\r\n\
                timeout 10";
    assert_settings(
        &read(text).unwrap(),
        &[
            ("requirepass", ""),
            ("save", "600 1 120 50"),
            ("maxmemory", "200000000"),
            ("hash-max-listpack-entries", "256"),
            ("replica-read-only", "no"),
            ("dbfilename", "shop #1.rdb"),
            ("timeout", "10"),
        ],
    );
}

#[test]
fn an_error_names_the_file_the_line_and_the_cause() {
    for (text, error) in [
        (
            "\nmaxclient 5",
            "redis.conf, line 2: unknown directive 'maxclient'; the nearest is 'maxclients'",
        ),
        (
            "port 70000",
            "redis.conf, line 1: 'port': argument must be between 0 and 65535 inclusive",
        ),
        (
            "port 1 # mine",
            "redis.conf, line 1: 'port': wrong number of arguments; a comment needs a line of its \
             own",
        ),
        ("requirepass \"open", "redis.conf, line 1: unbalanced quotes"),
        (
            "replicaof nowhere",
            "redis.conf, line 1: 'replicaof': it takes a host and a port, or 'no one'",
        ),
        ("p\0o\0r\0t\0", "redis.conf: it holds NUL bytes, as UTF-16 does; save it as UTF-8"),
    ] {
        assert_eq!(read(text).err().as_deref(), Some(error));
    }
}

#[test]
fn flags_take_every_form_that_redis_server_takes() {
    let config = read_flags(&[
        "--maxmemory 96mb",
        "--save \"\"",
        "--timeout",
        "45",
        "--bind",
        "127.0.0.1",
        "-::1",
        "--requirepass",
        "--odd",
    ]);
    assert_settings(
        &config,
        &[
            ("maxmemory", "100663296"),
            ("save", ""),
            ("timeout", "45"),
            ("bind", "127.0.0.1 -::1"),
            ("requirepass", "--odd"),
        ],
    );
}

#[test]
fn flags_may_hold_quotes_empty_values_and_equals_signs() {
    for (flags, name, value) in [
        (&["--save", "\"\""][..], "save", ""),
        (&["--save", "''"], "save", ""),
        (&["--save="], "save", ""),
        (&["--replicaof", "\"primary\" 6379"], "replicaof", "primary 6379"),
        (&["--requirepass", "\"\""], "requirepass", "\"\""),
        (&["--maxmemory", "1", "--maxmemory", ""], "maxmemory", "0"),
        (&["--maxmemory-clients", "mb"], "maxmemory-clients", "0"),
        (&["--unixsocketperm", ""], "unixsocketperm", "0"),
        (&["--port=6380"], "port", "6380"),
        (&["--save=60", "1"], "save", "60 1"),
        (&["--requirepass=a \"b=c"], "requirepass", "a \"b=c"),
        (&["--requirepass a=b"], "requirepass", "a=b"),
        (&["--tls-protocols", "TLSv1.1 TLSv1.2"], "tls-protocols", "TLSv1.1 TLSv1.2"),
    ] {
        assert_settings(&read_flags(flags), &[(name, value)]);
    }
    let unset =
        Reader::new(directives()).read_flags(&["--requirepass=".into()], &Default::default());
    assert_eq!(unset.unwrap_err().to_string(), "command line: 'requirepass': it needs a value");
}

#[test]
fn what_is_unsafe_to_ignore_takes_only_its_default() {
    assert!(read("import-mode no\nbind-source-addr ''").is_ok());
    for line in ["import-mode yes", "bind-source-addr 127.0.0.2"] {
        assert!(read(line).err().unwrap().contains("': Ruddle "), "{line}");
    }
}

#[test]
fn flags_override_the_file_and_what_it_includes() {
    let directory = tempfile::tempdir().unwrap();
    let main = directory.path().join("redis.conf");
    fs::write(directory.path().join("a.part"), "port 1\ntimeout 1").unwrap();
    fs::write(directory.path().join("b.part"), "port 2").unwrap();
    fs::write(&main, format!("port 9\ninclude {:?}", directory.path().join("*.part"))).unwrap();
    assert_settings(
        &read_flags(&[main.to_str().unwrap(), "--timeout", "3"]),
        &[("port", "2"), ("timeout", "3")],
    );

    fs::write(&main, format!("include {main:?}")).unwrap();
    assert!(
        read(fs::read(&main).unwrap())
            .err()
            .unwrap()
            .ends_with("files include each other without end")
    );
}

#[test]
fn the_example_file_is_current_and_changes_nothing() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("redis.conf.example");
    if std::env::var_os("UPDATE_EXAMPLE").is_some() {
        fs::write(&path, example(directives())).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == example(directives()),
        "run UPDATE_EXAMPLE=1 cargo test --lib example"
    );
    assert!(read(example(directives())).unwrap().texts == Config::new(directives()).texts);
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn any_text_survives_a_rewrite_and_a_second_changes_nothing(password: Vec<u8>) {
        let old = b"# mine\nrequirepass old\nsave 1 2\nsave 3 4\n";
        let mut config = read(old).unwrap();
        config.set(directives().named(b"requirepass").unwrap(), &password).unwrap();
        config.set(directives().named(b"timeout").unwrap(), b"7").unwrap();
        let new = updated(&config, &[], old).unwrap();
        assert!(read(&new).unwrap().texts == config.texts && new.starts_with(b"# mine\n"));
        assert_eq!(updated(&config, &[], &new).unwrap(), new);
    }
}

#[test]
fn every_name_finds_its_own_directive_in_any_case() {
    for directive in directives().all() {
        for name in directive.names() {
            let found = directives().named(name.to_uppercase().as_bytes());
            assert!(found.is_some_and(|found| std::ptr::eq(found, directive)), "{name}");
        }
    }
}
