//! Files from earlier releases still open. `tests/fixtures/README.md` says what they are.

use std::fs;
use std::path::Path;

use crate::script::Conversation;

const CONTENTS_0_1_0: &str = r#"
    FCALL one 0                         -> 1
    MGET string integer                 -> ["again and again and again and again", "-70000"]
    PEXPIRETIME string                  -> 9000000000000
    LRANGE list 0 -1                    -> ["a", "1", "b"]
    SMEMBERS set                        -> ["b", "a"]
    SMEMBERS integers                   -> ["-3", "5"]
    ZRANGE zset 0 -1 WITHSCORES         -> ["b", "-inf", "a", "1.5"]
    HMGET hash a b                      -> ["1", "2"]
    HPEXPIRETIME hash FIELDS 2 a b      -> [-1, 9000000000001]
    BF.MEXISTS bloom item other         -> [1, 0]
    XRANGE stream - +                   -> [["9000000000000-2", ["f", "two"]], ["9000000000000-3", ["g", "three"]]]
    XPENDING stream group               -> [2, "9000000000000-1", "9000000000000-2", [["consumer", "1"]]]
    XADD stream IDMP producer message * g three -> "9000000000000-3"
    SELECT 9                            -> OK
    GET elsewhere                       -> "here"
"#;

#[test]
fn the_snapshots_of_0_1_0_open() {
    for name in ["redis.rdb", "valkey.rdb"] {
        open("0.1.0", &format!("dbfilename {name}"), CONTENTS_0_1_0);
    }
}

#[test]
fn the_append_only_files_of_0_1_0_open() {
    let contents = format!("{CONTENTS_0_1_0} GET appended -> \"yes\"");
    for name in ["preamble", "plain"] {
        open("0.1.0", &format!("appendonly yes\nappenddirname {name}"), &contents);
    }
}

#[test]
fn the_files_of_0_2_0_open() {
    let contents = format!("{CONTENTS_0_1_0} GET appended -> \"yes\"");
    for settings in ["", "appendonly yes\nappenddirname stamped"] {
        open("0.2.0", &format!("dbfilename resumable.rdb\n{settings}"), &contents);
    }
}

/// Works on a copy, since a server writes to its files.
fn open(release: &str, settings: &str, contents: &str) {
    let copy = tempfile::tempdir().unwrap();
    copy_all(
        &Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(release),
        copy.path(),
    );
    Conversation::new(&format!("dir {:?}\n{settings}", copy.path())).play(contents);
}

fn copy_all(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in from.read_dir().unwrap().map(Result::unwrap) {
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if from.is_dir() { copy_all(&from, &to) } else { _ = fs::copy(from, to).unwrap() }
    }
}
