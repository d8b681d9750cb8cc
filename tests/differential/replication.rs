//! Ruddle as the primary and as the replica of each peer, and under the tools built for them.

use std::fs;
use std::process::{Command, Stdio};

use crate::Family;
use crate::contents::{Detail, contents, first_difference};
use crate::generator::{Generator, Step};
use crate::rig::Rig;
use crate::support::eventually;
use crate::support::process::{Process, RUDDLE, free_address, peer_program};
use crate::support::wire::Client;

const ROUNDS: u64 = 4;
const SEQUENCES_PER_ROUND: u64 = 4;
const COMMON_GROUPS: &[&str] =
    &["string", "bitmap", "list", "set", "sorted-set", "hash", "hyperloglog"];

fn start(name: &str) -> Process {
    let mut command = Command::new(if name == "ruddle" {
        RUDDLE.into()
    } else {
        peer_program(name, "redis-server")
    });
    Process::start(command.args(["--repl-diskless-sync-delay", "0", "--logfile", "log"]))
}

fn follow(replica: &Process, primary: &Process) {
    replica.client().expect(&format!("REPLICAOF 127.0.0.1 {}", primary.address.port()), "OK");
}

#[track_caller]
fn await_catching_up(replica: &Process, primary: &Process) {
    let position = |server: &Process| {
        ["master_replid", "master_repl_offset"].map(|field| server.client().info(field))
    };
    eventually("the replica has caught up", || {
        assert_eq!(replica.client().info("master_link_error"), "");
        replica.client().info("master_link_status") == "up"
            && position(replica) == position(primary)
    });
}

/// The settings that the steps change are not replicated, so those steps are left out.
fn random_steps(groups: &[&'static str], seeds: std::ops::Range<u64>, rig: &mut Rig) -> Vec<Step> {
    let mut steps = Vec::new();
    for &group in groups {
        let family = Family::of(group);
        let generator = Generator::new(&family, rig);
        steps.extend(seeds.clone().flat_map(|seed| generator.sequence(seed)));
    }
    steps.retain(|step| step[0][0] != "CONFIG");
    fastrand::Rng::with_seed(seeds.start).shuffle(&mut steps);
    steps
}

/// Random writes, while the link is cut, the replica is killed, and at last the roles are swapped.
fn replicate(primary: &str, replica: &str) {
    let has_valkey = [primary, replica].contains(&"valkey");
    let groups = [COMMON_GROUPS, if has_valkey { &[] } else { &["stream", "geo"] }].concat();
    let (mut primary, mut replica, mut rig) = (start(primary), start(replica), Rig::new());
    follow(&replica, &primary);
    for round in 0..ROUNDS {
        let steps = random_steps(
            &groups,
            round * SEQUENCES_PER_ROUND..(round + 1) * SEQUENCES_PER_ROUND,
            &mut rig,
        );
        let mut writer = primary.client();
        for (index, batch) in steps.chunks(steps.len() / 8).enumerate() {
            batch.iter().flatten().for_each(|request| drop(writer.call(request)));
            match (round, index) {
                (1, 2) => drop(writer.ask("CLIENT KILL TYPE replica")),
                (2, 2) => {
                    replica.restart();
                    follow(&replica, &primary);
                }
                _ => {
                    await_catching_up(&replica, &primary);
                    // Only Redis and Ruddle describe a stream alike.
                    if has_valkey {
                        writer.ask("EVAL \"for db = 0, 15 do redis.call('SELECT', db) for _, key in ipairs(redis.call('KEYS', '*')) do if redis.call('TYPE', key).ok == 'stream' then redis.call('DEL', key) end end end\" 0");
                        await_catching_up(&replica, &primary);
                    }
                    let log = fs::read_to_string(replica.path("log")).unwrap();
                    assert_eq!(log.lines().find(|line| line.contains("CRITICAL")), None);
                    let [ours, theirs] = [&primary, &replica]
                        .map(|server| contents(&mut server.client(), Detail::Journaled));
                    assert_eq!(
                        first_difference(&ours, &theirs),
                        None,
                        "round {round}, batch {index}"
                    );
                }
            }
        }
        if round == 2 {
            let full_syncs = replica.client().info("sync_full");
            primary.client().expect("FAILOVER", "OK");
            std::mem::swap(&mut primary, &mut replica);
            await_catching_up(&replica, &primary);
            assert_eq!(
                primary.client().info("sync_full"),
                full_syncs,
                "the swap needed a full copy"
            );
            assert_eq!(replica.client().info("sync_full"), "2", "the cut link needed a full copy");
        }
    }
}

#[test]
fn ruddle_follows_ruddle() {
    replicate("ruddle", "ruddle");
}

#[test]
fn ruddle_follows_redis() {
    replicate("redis", "ruddle");
}

#[test]
fn redis_follows_ruddle() {
    replicate("ruddle", "redis");
}

#[test]
fn ruddle_follows_valkey() {
    replicate("valkey", "ruddle");
}

#[test]
fn valkey_follows_ruddle() {
    replicate("ruddle", "valkey");
}

#[test]
fn field_deadlines_and_consumer_groups_reach_valkey_and_come_from_it() {
    for (primary, replica) in [("ruddle", "valkey"), ("valkey", "ruddle")] {
        let (primary, replica) = (start(primary), start(replica));
        // The first of each goes by snapshot, and the second by the stream.
        for name in ["copied", "streamed"] {
            for line in [
                "HSET h:* f v",
                "HPEXPIREAT h:* 4000000000000 FIELDS 1 f",
                "XADD s:* 1-1 f v",
                "XGROUP CREATE s:* g 0",
                "XREADGROUP GROUP g c STREAMS s:* >",
            ] {
                assert!(!primary.client().ask(&line.replace('*', name)).is_error());
            }
            if name == "copied" {
                follow(&replica, &primary);
            }
            await_catching_up(&replica, &primary);
            replica
                .client()
                .expect(&format!("HPEXPIRETIME h:{name} FIELDS 1 f"), "[4000000000000]");
            replica
                .client()
                .expect(&format!("XPENDING s:{name} g"), r#"[1, "1-1", "1-1", [["c", "1"]]]"#);
        }
    }
}

#[test]
fn valkey_gets_effects_that_it_knows_or_else_a_full_copy() {
    let (primary, replica) = (start("ruddle"), start("valkey"));
    follow(&replica, &primary);
    await_catching_up(&replica, &primary);
    let mut writer = primary.client();
    (1..=9).for_each(|id| drop(writer.ask(&format!("XADD s {id}-0 f v"))));
    writer.expect("XGROUP CREATE s g 0", "OK");
    writer.ask("XREADGROUP GROUP g c STREAMS s >");
    for (line, full_copies) in [
        ("XDELEX s DELREF IDS 1 1-0", "1"),
        ("XACKDEL s g ACKED IDS 2 2-0 3-0", "1"),
        ("XADD s MAXLEN 6 10-0 f v", "1"),
        ("XTRIM s MAXLEN 4 DELREF", "2"),
    ] {
        assert!(!writer.ask(line).is_error());
        writer.expect("WAIT 1 0", "1");
        for question in ["XRANGE s - +", "XPENDING s g"] {
            assert_eq!(replica.client().ask(question), writer.ask(question), "after {line}");
        }
        assert_eq!(writer.info("sync_full"), full_copies, "after {line}");
    }
}

#[test]
fn a_restarted_replica_resumes_from_the_other_servers_snapshot() {
    for (first, second) in [("redis", "ruddle"), ("ruddle", "redis")] {
        let (primary, replica, mut successor) = (start("redis"), start(first), start(second));
        follow(&replica, &primary);
        await_catching_up(&replica, &primary);
        primary.client().expect("RPUSH list a", "1");
        await_catching_up(&replica, &primary);
        replica.client().expect("SAVE", "OK");
        primary.client().expect("RPUSH list b", "2");
        fs::copy(replica.path("dump.rdb"), successor.path("dump.rdb")).unwrap();
        successor.add_flags(&format!("--replicaof 127.0.0.1 {}", primary.address.port()));
        successor.restart();
        await_catching_up(&successor, &primary);
        successor.client().expect("LRANGE list 0 -1", r#"["a", "b"]"#);
        assert_eq!(primary.client().info("sync_full"), "1");
    }
}

#[test]
fn a_script_that_redis_cli_means_to_debug_is_not_run() {
    let server = start("ruddle");
    fs::write(server.path("script.lua"), "return redis.call('SET', 'k', 'v')").unwrap();
    let mut cli = Command::new(peer_program("redis", "redis-cli"));
    cli.args(["-p", &server.address.port().to_string(), "--ldb", "--eval"]);
    let output = cli.arg(server.path("script.lua")).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("the script was not run"));
    server.client().expect("EXISTS k", "0");
}

#[test]
fn redis_cli_downloads_a_snapshot() {
    let (server, mut copy) = (start("ruddle"), start("redis"));
    server.client().expect("SET k v", "OK");
    for (flag, keys) in [("--functions-rdb", "0"), ("--rdb", "1")] {
        let mut cli = Command::new(peer_program("redis", "redis-cli"));
        cli.args(["-p", &server.address.port().to_string(), flag]).arg(copy.path("dump.rdb"));
        assert!(cli.output().unwrap().status.success());
        copy.restart();
        copy.client().expect("DBSIZE", keys);
    }
}

#[test]
fn twemproxy_shards_over_two_servers() {
    let (shards, address) = ([start("ruddle"), start("ruddle")], free_address());
    let servers =
        Vec::from_iter(shards.iter().map(|shard| format!("   - {}:1\n", shard.address))).concat();
    let directory = tempfile::tempdir().unwrap();
    let settings = directory.path().join("nutcracker.yml");
    fs::write(
        &settings,
        format!("pool:\n  listen: {address}\n  redis: true\n  hash: murmur\n  servers:\n{servers}"),
    )
    .unwrap();
    let mut command = Command::new(peer_program("debian", "nutcracker"));
    command.arg("-o").arg(directory.path().join("nutcracker.log")).arg("-c").arg(settings).args([
        "-a",
        "127.0.0.1",
        "-s",
        &free_address().port().to_string(),
    ]);
    let child = command.stderr(Stdio::null()).spawn().unwrap();
    let _proxy = Process { child, address, directory, command };
    eventually("the proxy listens", || Client::connect(address).is_ok());

    let mut client = Client::connect(address).unwrap();
    let keys = Vec::from_iter((0..100).map(|number| format!("key:{number}")));
    keys.iter().for_each(|key| client.expect(&format!("SET {key} {key}"), "OK"));
    assert_eq!(
        Vec::from_iter(
            client
                .ask(&format!("MGET {}", keys.join(" ")))
                .items()
                .iter()
                .map(|value| value.text())
        ),
        keys
    );
    let sizes = shards.each_ref().map(|shard| shard.client().ask("DBSIZE").integer());
    assert!(sizes[0] > 0 && sizes[1] > 0 && sizes[0] + sizes[1] == 100);
}
