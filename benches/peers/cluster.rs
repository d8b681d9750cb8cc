//! What being a node of a cluster costs, and how quickly a cluster does its own work.

use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use crate::data::{self, DataSet, MILLION, VALUE, key};
use crate::load::{Load, Request};
use crate::report::{Table, Unit, median, median_ratio, medians};
use crate::servers::{self, interleave};
use crate::settings::Settings;
use crate::support::cluster::{ask, await_agreement, await_copy, form, id_of, order, start_node};
use crate::support::eventually;
use crate::support::process::{Process, peer_program};
use crate::system::{Cores, cpu_time, resident_bytes};

const SECTION: &str = "Cluster";
const DEPTH: usize = 64;
const MOVED_SLOTS: usize = 1000;

pub fn run(settings: &Settings) {
    beside_standalone(settings);
    beside_redis(settings);
    let caption = "From starting the program to every slot being served.";
    let mut table = Table::new(settings, SECTION, caption, &["What", "Time"]);
    if table.wants("ruddle cluster") {
        let times = Vec::from_iter((0..settings.rounds).map(|_| start_up_time(settings)));
        table.row("ruddle cluster", [Unit::Seconds.show(median(&times, |&time| time))]);
    }
}

fn beside_standalone(settings: &Settings) {
    let caption = "Ruddle as a node that has every slot, with 1M keys.";
    let mut table =
        Table::new(settings, SECTION, caption, &["What", "Node", "Standalone", "Ratio"]);
    let strings = DataSet::scaled(settings, MILLION, data::string);
    let requests: [(_, Request); 2] = [
        ("GET on a node, depth 64", |_, draw| data::get(draw.item())),
        ("SET on a node, depth 64", |_, draw| data::string(draw.item())),
    ];
    for (name, request) in requests {
        if table.wants(name) {
            let (pair, load) = (start_pair(settings), Load::prepare(request, strings.items, DEPTH));
            pair.iter().for_each(|server| strings.fill(server));
            let rounds = interleave(settings.rounds, pair.each_ref(), |server| {
                load.run_for(server, settings.round).flawless().per_second
            });
            let rates = medians(&rounds, |&rate| rate).map(|rate| Unit::PerSecond.show(rate));
            let ratio = median_ratio(&rounds[0], &rounds[1], |&rate| rate);
            table.row(name, rates.into_iter().chain([Unit::Factor.show(ratio)]));
        }
    }
    let tagged =
        DataSet::scaled(settings, MILLION, |item| format!("SET {{a}}{} {VALUE}", &key(item)[3..]));
    for (name, data) in [("Memory a key", strings), ("Memory a key, under one hash tag", tagged)] {
        if table.wants(name) {
            let [node, alone] = start_pair(settings).map(|server| {
                let before = resident_bytes(&server);
                data.fill(&server);
                settings.let_settle();
                (resident_bytes(&server) - before) / data.items as f64
            });
            table.row(
                name,
                [Unit::Bytes.show(node), Unit::Bytes.show(alone), Unit::Factor.show(node / alone)],
            );
        }
    }
}

fn start_pair(settings: &Settings) -> [Process; 2] {
    Cores::Server.enter();
    let node = start_node(&settings.ruddle, "");
    form(&[node.address], 1);
    [node, servers::start_ruddle_on(Cores::Server, settings, "")]
}

fn beside_redis(settings: &Settings) {
    type Measure = fn(&Settings, &Path) -> f64;
    let caption = "All nodes share both cores. The time-out for failover is 2 seconds.";
    let mut table = Table::new(settings, SECTION, caption, &["What", "Ruddle", "Redis", "Ratio"]);
    let rows: [(_, _, Measure); 4] = [
        ("From a primary's kill to its replica's first write", Unit::Seconds, failover_time),
        ("Idle CPU of six nodes", Unit::Fraction, idle_share),
        ("Moving 1,000 slots with 1M keys, by redis-cli", Unit::Seconds, |settings, program| {
            moving_time(settings, program, reshard)
        }),
        (
            "Moving 1,000 slots with 1M keys, by CLUSTER MIGRATION",
            Unit::Seconds,
            |settings, program| moving_time(settings, program, import),
        ),
    ];
    for (name, unit, measure) in rows {
        if table.wants(name) {
            Cores::Both.enter();
            let programs = [settings.ruddle.clone(), peer_program("redis", "redis-server")];
            let rounds =
                interleave(settings.rounds, programs, |program| measure(settings, program));
            let [ours, redis] = medians(&rounds, |&figure| figure);
            table.row(name, [unit.show(ours), unit.show(redis), Unit::Factor.show(ours / redis)]);
        }
    }
}

fn start_six(program: &Path, flags: &str) -> ([Process; 6], [SocketAddr; 6]) {
    let nodes = [(); 6].map(|()| start_node(program, flags));
    let addresses = nodes.each_ref().map(|node| node.address);
    form(&addresses, 3);
    (nodes, addresses)
}

fn failover_time(_: &Settings, program: &Path) -> f64 {
    let (mut nodes, addresses) = start_six(program, "--cluster-node-timeout 2000");
    order(addresses[0], "SET b 1");
    await_copy(addresses[0], addresses[3]);
    let (mut replica, started) = (nodes[3].client(), Instant::now());
    nodes[0].kill();
    eventually("the replica takes a write", || !replica.ask("SET b 2").is_error());
    started.elapsed().as_secs_f64()
}

fn idle_share(settings: &Settings, program: &Path) -> f64 {
    let (nodes, _) = start_six(program, "--repl-ping-replica-period 10");
    let used = || nodes.iter().map(cpu_time).sum::<std::time::Duration>();
    settings.let_settle();
    let (before, started) = (used(), Instant::now());
    settings.let_settle();
    (used() - before).div_duration_f64(started.elapsed())
}

/// Until the target has the slots, and the source has deleted its keys.
fn moving_time(settings: &Settings, program: &Path, move_slots: fn(SocketAddr, SocketAddr)) -> f64 {
    let nodes = [(); 2].map(|()| start_node(program, ""));
    let addresses @ [source, target] = nodes.each_ref().map(|node| node.address);
    form(&addresses, 2);
    let (mut client, mut tags) = (nodes[0].client(), std::collections::BTreeMap::new());
    for tag in 0..1 << 18 {
        let slot = redis_protocol::redis_keyslot(tag.to_string().as_bytes());
        tags.extend((usize::from(slot) < MOVED_SLOTS).then_some((slot, tag)));
    }
    let each = settings.scaled(MILLION).div_ceil(MOVED_SLOTS);
    tags.values()
        .for_each(|tag| client.expect(&format!("DEBUG POPULATE {each} {{{tag}}} 16"), "OK"));
    let (keys, started) = (client.ask("DBSIZE"), Instant::now());
    move_slots(source, target);
    eventually("the source is empty", || client.ask("DBSIZE").integer() == 0);
    let elapsed = started.elapsed().as_secs_f64();
    await_agreement(&addresses);
    assert_eq!(ask(target, "DBSIZE"), keys);
    elapsed
}

fn reshard(source: SocketAddr, target: SocketAddr) {
    let (from, to) = (id_of(source), id_of(target));
    let arguments = format!(
        "--cluster reshard {source} --cluster-from {from} --cluster-to {to} \
         --cluster-slots {MOVED_SLOTS} --cluster-yes"
    );
    let mut cli = Command::new(peer_program("redis", "redis-cli"));
    assert!(cli.args(arguments.split(' ')).stdout(Stdio::null()).status().unwrap().success());
}

fn import(_: SocketAddr, target: SocketAddr) {
    crate::support::cluster::import(target, &format!("0 {}", MOVED_SLOTS - 1));
}

fn start_up_time(settings: &Settings) -> f64 {
    Cores::Both.enter();
    let (mut command, started) = (Command::new(&settings.ruddle), Instant::now());
    command.args(["cluster", "--bind", "127.0.0.1", "--port", "0"]).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map_while(Result::ok);
    let is_ready = lines.any(|line| line.starts_with("Ready"));
    let elapsed = started.elapsed().as_secs_f64();
    let _ = (child.kill(), child.wait());
    assert!(is_ready);
    elapsed
}
