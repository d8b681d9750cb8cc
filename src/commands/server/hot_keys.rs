//! HOTKEYS, and its section of INFO.

use crate::clock::UnixMillis;
use crate::cluster::{Cluster, SlotSet};
use crate::engine::hot_keys::{Plan, Ranking, Tracking};
use crate::engine::prelude::*;
use crate::number::parse_integer;
use crate::slots::{SLOTS, slot_of};
use crate::stats::Report;
use crate::sys::CpuTime;

const IN_PROGRESS: Error = Error::new("ERR hotkey tracking session already in progress");

pub fn command() -> Command {
    let subcommand = |name, arity, handler| {
        Command::new(name, arity, ADMIN | NOSCRIPT, handler)
            .tips("request_policy:special")
            .since("8.6.0")
    };
    let subcommands = vec![
        subcommand("hotkeys|start", -2, start)
            .syntax(
                "METRICS (count:int [CPU] [NET]) [COUNT k:int] [DURATION seconds:int] \
                 [SAMPLE ratio:int] [SLOTS (count:int slot:int...)]",
            )
            .summary("Begins to track which keys take the most time or traffic."),
        subcommand("hotkeys|stop", 2, stop).summary("Ends the tracking, and keeps its results."),
        subcommand("hotkeys|get", 2, get)
            .tips("nondeterministic_output request_policy:special response_policy:special")
            .summary("Returns the hottest keys so far."),
        subcommand("hotkeys|reset", 2, reset)
            .summary("Forgets the results of a tracking that has ended."),
        Command::help("hotkeys|help", "8.6.1"),
    ];
    Command::container("hotkeys", subcommands).since("8.6.0").summary("Finds the busiest keys.")
}

pub fn report(call: &Call, report: &mut Report) {
    let hot_keys = &call.instance.observers.hot_keys;
    if let Some(tracking) = hot_keys.latest() {
        report.flag("hotkeys-tracking-active", call.txn.now() < tracking.ends);
        report.field("hotkeys-cmd-cpu-time", hot_keys.own_nanos() / 1_000_000);
    }
}

fn start(call: &mut Call) -> Result {
    let (hot_keys, now) = (&call.instance.observers.hot_keys, call.txn.now());
    if hot_keys.latest().is_some_and(|tracking| now < tracking.ends) {
        return Err(IN_PROGRESS);
    }
    let (args, is_cluster) = (&mut call.args, call.txn.config().has_slots());
    let (ranks_time, ranks_traffic) = parse_metrics(args)?;
    let mut plan = Plan {
        ranks_time,
        ranks_traffic,
        count: 10,
        sample_ratio: 1,
        slots: Vec::new(),
        slot_of,
        started: now,
        deadline: UnixMillis::MAX,
        cpu_millis: cpu_millis(),
    };
    while let Some(option) = args.option() {
        match &*option {
            _ if Args::is_empty(args) => return Err(Error::SYNTAX),
            b"COUNT" => plan.count = up_to(args, 64, "COUNT must be between 1 and 64")?,
            b"DURATION" => {
                let seconds = up_to(args, 1_000_000, "DURATION must be between 1 and 1000000")?;
                plan.deadline = now + 1000 * seconds as i64;
            }
            b"SAMPLE" => {
                plan.sample_ratio =
                    up_to(args, i32::MAX as usize, "SAMPLE ratio must be positive")? as u32;
            }
            b"SLOTS" if !is_cluster => {
                return Err(Error::new("ERR SLOTS parameter cannot be used in non-cluster mode"));
            }
            b"SLOTS" if plan.slots.is_empty() => plan.slots = parse_slots(args)?,
            b"SLOTS" => return Err(Error::new("ERR SLOTS parameter already specified")),
            _ => return Err(Error::SYNTAX),
        }
    }
    let served = served_slots(call);
    if let Some(slot) = plan.slots.iter().find(|&&slot| !served.contains(slot)) {
        return Err(format!("ERR slot {slot} not handled by this node").into());
    }
    hot_keys.restart(Some(plan), now).then(|| call.reply.ok()).ok_or(IN_PROGRESS)
}

fn served_slots(call: &Call) -> SlotSet {
    Cluster::of(call.instance).map_or_else(SlotSet::all, Cluster::shard_slots)
}

/// A number from 1 on.
fn up_to(args: &mut Args, most: usize, complaint: &str) -> Result<usize> {
    let number = args.next().and_then(parse_integer).and_then(|number| number.try_into().ok());
    number
        .filter(|number| (1..=most).contains(number))
        .ok_or_else(|| format!("ERR {complaint}").into())
}

/// Whether CPU is among them, and whether NET is.
fn parse_metrics(args: &mut Args) -> Result<(bool, bool)> {
    if args.len() < 2 || !args.eat("METRICS") {
        return Err(Error::new("ERR METRICS parameter is required"));
    }
    let count = up_to(args, 2, "METRICS count must be > 0 and <= 2")?;
    let names = args
        .split_off(count)
        .ok_or(Error::new("ERR METRICS count does not match number of metric types provided"))?;
    let has = |metric: &str| match names
        .clone()
        .filter(|it| it.eq_ignore_ascii_case(metric.as_bytes()))
        .count()
    {
        2.. => Err(Error::from(format!("ERR METRICS {metric} defined more than once!"))),
        times => Ok(times == 1),
    };
    match (has("CPU")?, has("NET")?) {
        (false, false) => {
            Err(Error::new("ERR METRICS no valid metrics passed. Supported: CPU|NET"))
        }
        metrics => Ok(metrics),
    }
}

fn parse_slots(args: &mut Args) -> Result<Vec<u16>> {
    let count = up_to(args, SLOTS.into(), "SLOTS count must be between 1 and 16384")?;
    let words = args.split_off(count).ok_or(Error::new("ERR not enough slot numbers provided"))?;
    let slot = |word| u16::try_from(parse_integer(word)?).ok().filter(|&slot| slot < SLOTS);
    let mut slots: Vec<_> = words
        .map(slot)
        .collect::<Option<_>>()
        .ok_or(Error::new("ERR Invalid or out of range slot"))?;
    slots.sort_unstable();
    slots.dedup();
    if slots.len() == count { Ok(slots) } else { Err(Error::new("ERR duplicate slot number")) }
}

fn cpu_millis() -> [u64; 2] {
    let times = CpuTime::of_process();
    [times.user, times.system].map(|time| time.as_millis() as u64)
}

fn stop(call: &mut Call) -> Result {
    if call.instance.observers.hot_keys.stop(call.txn.now()) {
        call.reply.ok()
    } else {
        call.reply.null()
    }
    Ok(())
}

fn reset(call: &mut Call) -> Result {
    let is_reset = call.instance.observers.hot_keys.restart(None, call.txn.now());
    is_reset
        .then(|| call.reply.ok())
        .ok_or(Error::new("ERR hotkey tracking session in progress, stop tracking first"))
}

fn get(call: &mut Call) -> Result {
    let (hot_keys, now) = (&call.instance.observers.hot_keys, call.txn.now());
    let Some(Tracking { plan, ends }) = hot_keys.latest() else {
        call.reply.null();
        return Ok(());
    };
    let (total, [user, system]) = (hot_keys.total(), cpu_millis());
    let has_slots = !plan.slots.is_empty();
    let slots = if has_slots { plan.slots.clone() } else { served_slots(call).iter().collect() };
    let has_sample = has_slots && plan.sample_ratio > 1;
    let figures = [
        (has_sample, "sampled-commands-selected-slots-us", total.sampled.nanos / 1000),
        (has_slots, "all-commands-selected-slots-us", total.selected.nanos / 1000),
        (true, "all-commands-all-slots-us", total.all.nanos / 1000),
        (has_sample, "net-bytes-sampled-commands-selected-slots", total.sampled.bytes),
        (has_slots, "net-bytes-all-commands-selected-slots", total.selected.bytes),
        (true, "net-bytes-all-commands-all-slots", total.all.bytes),
        (true, "collection-start-time-unix-ms", plan.started as u64),
        (true, "collection-duration-ms", (now.min(ends) - plan.started).max(0) as u64),
        (plan.ranks_time, "total-cpu-time-user-ms", user.saturating_sub(plan.cpu_millis[0])),
        (plan.ranks_time, "total-cpu-time-sys-ms", system.saturating_sub(plan.cpu_millis[1])),
        (plan.ranks_traffic, "total-net-bytes", total.sampled.bytes),
    ];
    let figures = figures.into_iter().filter(|&(is_shown, ..)| is_shown);
    let rankings = [
        (plan.ranks_time, "by-cpu-time-us", &total.by_nanos, 1000),
        (plan.ranks_traffic, "by-net-bytes", &total.by_bytes, 1),
    ];
    let rankings = rankings.into_iter().filter(|&(is_shown, ..)| is_shown);

    let reply = &mut *call.reply;
    reply.array(1);
    reply.map(3 + figures.clone().count() + rankings.clone().count());
    reply.bulk("tracking-active");
    reply.integer(now < ends);
    reply.bulk("sample-ratio");
    reply.integer(plan.sample_ratio);
    reply.bulk("selected-slots");
    write_slots(reply, &slots);
    for (_, name, figure) in figures {
        reply.bulk(name);
        reply.count(figure as usize);
    }
    for (_, name, ranking, unit) in rankings {
        reply.bulk(name);
        write_ranking(reply, ranking, plan.count, unit);
    }
    Ok(())
}

/// Each range as its two ends, or as its only slot.
fn write_slots(reply: &mut Reply, slots: &[u16]) {
    let ranges = slots.chunk_by(|slot, next| slot + 1 == *next);
    reply.array(ranges.clone().count());
    for range in ranges {
        let ends = &[range[0], range[range.len() - 1]][..range.len().min(2)];
        reply.array(ends.len());
        ends.iter().for_each(|&slot| reply.integer(slot));
    }
}

fn write_ranking(reply: &mut Reply, ranking: &Ranking, count: usize, unit: u64) {
    let keys = ranking.heaviest(count);
    reply.array(2 * keys.len());
    for (key, amount) in keys {
        reply.bulk(key);
        reply.count(amount.div_ceil(unit) as usize);
    }
}
