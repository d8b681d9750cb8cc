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

const TYPES_0_2_0: &str = r#"
    JSON.GET json                       -> "{\"a\":[1,0.5,18446744073709551615],\"b\":{\"c\":\"text\",\"d\":null}}"
    TS.RANGE series - +                 -> [[10, 1.5], [20, 2], [110, 4]]
    TS.QUERYINDEX room=a                -> ["series"]
    # The rule goes on from its open bucket.
    TS.MADD series 120 1 series 200 0   -> [120, 200]
    TS.RANGE sums - +                   -> [[0, 3.5], [100, 5]]
    CF.MEXISTS cuckoo a b c             -> [1, 1, 0]
    CF.COUNT cuckoo b                   -> 2
    CMS.QUERY count-min a b c           -> [1, 20, 0]
    TOPK.LIST top-k WITHCOUNT           -> ["b", 9, "a", 5]
    TDIGEST.QUANTILE t-digest 0 0.5 1   -> ["1", "3", "5"]
    VEMB q8 a                           -> ["3", "0"]
    VSIM q8 ELE b FILTER .n==1          -> ["a"]
    VEMB floats b                       -> ["0", "2"]
    VLINKS floats a                     -> [["b"]]
    VEMB bits a                         -> ["1", "-1"]
    VSIM bits ELE b                     -> ["b", "a"]
    VSIM reduced VALUES 3 1 2 3         -> ["a"]
    VDIM reduced                        -> 2
    ARMGET array 0 1 2 18446744073709551614 -> ["new", "1", "2.5", "last"]
    ARNEXT array                        -> 1
"#;

const SEARCH_0_2_0: &str = r#"
    FT.SEARCH everyone "@tags:{b} @age:[30 40] sprinting" NOCONTENT  -> [1, "p:1"]
    FT.SEARCH people "@home:[2 48 1 km]" NOCONTENT                   -> [1, "p:1"]
    FT.SEARCH people @added:{x} NOCONTENT                            -> [1, "p:1"]
    FT.SEARCH docs "*=>[KNN 1 @v $v]" PARAMS 2 v ab NOCONTENT DIALECT 2 -> [1, "d:2"]
    FT.DICTDUMP names                                                -> ["ada"]
    FT.SUGGET hints he WITHPAYLOADS                                  -> ["hello", "greeting"]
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

#[test]
fn the_new_types_of_0_2_0_open() {
    open("0.2.0", "dbfilename types.rdb", TYPES_0_2_0);
    let contents = format!("{TYPES_0_2_0} GET appended -> \"yes\"");
    open("0.2.0", "appendonly yes\nappenddirname types", &contents);
}

#[test]
fn the_search_indexes_of_0_2_0_open() {
    open("0.2.0", "dbfilename search.rdb", SEARCH_0_2_0);
    open("0.2.0", "appendonly yes\nappenddirname search", SEARCH_0_2_0);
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
