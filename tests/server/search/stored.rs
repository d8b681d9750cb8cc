//! Definitions last through every kind of file, and reach replicas.

use crate::support::eventually;
use crate::support::process::Process;
use crate::support::wire::{Client, Value};

const SETUP: &[&str] = &[
    "HSET p:1 name 'Jon Lee' city Oslo;Rome age 38 at 10.75,59.91 v ab",
    "FT.CREATE people PREFIX 2 p: q: FILTER '@age > 1' LANGUAGE french SCORE 0.5 SCORE_FIELD s \
     STOPWORDS 1 lee NOFREQS SCHEMA name TEXT WEIGHT 2.5 PHONETIC dm:fr NOSTEM SORTABLE UNF \
     city AS town TAG SEPARATOR ; CASESENSITIVE INDEXMISSING age NUMERIC at GEO \
     v VECTOR HNSW 8 TYPE FLOAT16 DIM 1 DISTANCE_METRIC IP M 5",
    "FT.ALTER people SCHEMA ADD sortable TAG NOINDEX",
    "FT.CREATE docs ON JSON TEMPORARY 9999 SCHEMA $.tags[*] AS tags TAG $.w AS w VECTOR FLAT 6 TYPE FLOAT64 DIM 2 DISTANCE_METRIC COSINE",
    "FT.CREATE dropped PREFIX 1 gone SCHEMA n NUMERIC",
    "HSET gone n 1",
    "FT.DROPINDEX dropped DD",
    "FT.ALIASADD folk people",
    "FT.SYNUPDATE people g jon jonathan",
    "FT.DICTADD words one two",
    r#"JSON.SET d:1 $ '{"tags":["x,y"],"w":[1,0]}'"#,
];

fn set_up(client: &mut Client) -> Vec<Value> {
    SETUP.iter().for_each(|line| assert!(!client.ask(line).is_error(), "{line}"));
    client.expect("FT.SEARCH folk 'jonathan @town:{Rome}' NOCONTENT", r#"[1, "p:1"]"#);
    facts(client)
}

fn facts(client: &mut Client) -> Vec<Value> {
    let questions = [
        "FT._LIST",
        "DBSIZE",
        "FT.SYNDUMP folk",
        "FT.DICTDUMP words",
        "FT.SEARCH folk 'jonathan john @town:{Rome} @at:[10.7 59.9 9 km]' WITHSCORES",
        r"FT.SEARCH docs '@tags:{x\,y}'",
    ];
    let mut facts = Vec::from_iter(questions.map(|line| client.ask(line)));
    for info in ["people", "docs"].map(|index| client.call(&["FT.INFO", index])) {
        let parts =
            ["index_options", "index_definition", "attributes", "stopwords_list", "num_docs"];
        facts.extend(parts.into_iter().filter_map(|part| info.field(part).cloned()));
    }
    facts
}

#[test]
fn they_come_back_from_a_snapshot_and_from_each_kind_of_append_only_file() {
    for flags in ["", "--appendonly yes", "--appendonly yes --aof-use-rdb-preamble no"] {
        let mut server = Process::ruddle(flags);
        let before = set_up(&mut server.client());
        server.client().expect("SAVE", "OK");
        for _ in 0..2 {
            server.kill();
            server.restart();
            let mut client = server.client();
            assert_eq!(facts(&mut client), before, "with the flags '{flags}'");
            client.ask("BGREWRITEAOF");
            client.await_info("aof_rewrites", "1");
            client.await_info("aof_rewrite_in_progress", "0");
        }
    }
}

#[test]
fn they_reach_a_replica_in_the_stream_and_in_a_full_copy() {
    let primary = Process::ruddle("--repl-diskless-sync-delay 0");
    let follow = |replica: &Process| {
        let mut client = replica.client();
        client.expect("FT.CREATE own SCHEMA n NUMERIC", "OK");
        client.expect(&format!("REPLICAOF 127.0.0.1 {}", primary.address.port()), "OK");
        client.await_info("master_link_status", "up");
        client
    };
    let (early, late) = (Process::ruddle(""), Process::ruddle(""));
    let mut early_client = follow(&early);
    let wanted = set_up(&mut primary.client());
    eventually("the stream arrives", || facts(&mut early_client) == wanted);
    assert_eq!(facts(&mut follow(&late)), wanted);
}

#[test]
fn what_another_module_keeps_beside_the_keys_is_refused_by_name() {
    let mut server = Process::ruddle("");
    server.kill();
    let record = b"REDIS0014\xf7\x81\x45\xe2\x52\x38\xdf\x91\x2c\x03\x02\x02\x05\x01x\x00";
    std::fs::write(server.path("dump.rdb"), record).unwrap();
    let refusal = server.refusal_to_restart();
    let reason =
        "at offset 9: Ruddle does not support what the module type 'ReJSON-RL' (version 3) keeps";
    assert!(refusal.contains(reason), "{refusal}");
}
