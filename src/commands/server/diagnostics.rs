//! MONITOR, SLOWLOG and LATENCY.

use crate::engine::Origin;
use crate::engine::observers::Spikes;
use crate::engine::prelude::*;

pub fn commands() -> Vec<Command> {
    let (slowlog, latency) = (ADMIN | LOADING | STALE, ADMIN | NOSCRIPT | LOADING | STALE);
    let report = |name, arity, handler| {
        Command::new(name, arity, latency, handler)
            .tips("nondeterministic_output request_policy:all_nodes response_policy:special")
    };
    vec![
        Command::new("monitor", 1, latency, monitor)
            .since("1.0.0")
            .summary("Shows every command as it runs."),
        Command::container(
            "slowlog",
            vec![
                Command::new("slowlog|get", -2, slowlog, slowlog_get)
                    .tips("request_policy:all_nodes nondeterministic_output")
                    .since("2.2.12")
                    .syntax("[count:int]")
                    .summary("Returns the latest slow commands."),
                Command::new("slowlog|len", 2, slowlog, slowlog_len)
                    .tips(
                        "request_policy:all_nodes response_policy:agg_sum nondeterministic_output",
                    )
                    .since("2.2.12")
                    .summary("Counts them."),
                Command::new("slowlog|reset", 2, slowlog, slowlog_reset)
                    .tips("request_policy:all_nodes response_policy:all_succeeded")
                    .since("2.2.12")
                    .summary("Forgets them."),
                Command::help("slowlog|help", "6.2.0"),
            ],
        )
        .since("2.2.12")
        .summary("Tells which commands were slow."),
        Command::container(
            "latency",
            vec![
                report("latency|latest", 2, latest)
                    .since("2.8.13")
                    .summary("Returns the latest and the worst spike of each event."),
                report("latency|history", 3, samples)
                    .since("2.8.13")
                    .syntax("event")
                    .summary("Returns an event's recent spikes."),
                report("latency|graph", 3, graph)
                    .since("2.8.13")
                    .syntax("event")
                    .summary("Draws them."),
                report("latency|doctor", 2, doctor)
                    .since("2.8.13")
                    .summary("Sums the spikes up in words."),
                report("latency|histogram", -2, histogram)
                    .since("7.0.0")
                    .syntax("[command...]")
                    .summary("Returns how long each command's calls took."),
                Command::new("latency|reset", -2, latency, reset)
                    .tips("request_policy:all_nodes response_policy:agg_sum")
                    .since("2.8.13")
                    .syntax("[event...]")
                    .summary("Forgets the spikes of these events, or of all."),
                Command::help("latency|help", "2.8.13"),
            ],
        )
        .since("2.8.13")
        .summary("Tells where time has gone."),
    ]
}

fn monitor(call: &mut Call) -> Result {
    if call.origin != Origin::Connection {
        return Err(Error::new("ERR MONITOR isn't allowed for DENY BLOCKING client"));
    }
    if !std::mem::replace(&mut call.session.is_monitor, true) {
        call.instance.observers.set_monitor(&call.session.client, true);
        call.reply.ok();
    }
    Ok(())
}

fn slowlog_get(call: &mut Call) -> Result {
    const TOO_LOW: Error = Error::new("ERR count should be greater than or equal to -1");
    let count = match call.args.len() {
        0 => 10,
        1 if call.args.eat("-1") => usize::MAX,
        1 => call.args.count_or(0, TOO_LOW)?,
        _ => return Err(call.unknown_subcommand()),
    };
    let (entries, reply) = (&call.instance.observers.slow_log.lock().entries, &mut *call.reply);
    reply.array(count.min(entries.len()));
    for entry in entries.iter().take(count) {
        reply.array(6);
        [entry.id as i64, entry.unix_seconds, entry.micros as i64]
            .into_iter()
            .for_each(|number| reply.integer(number));
        reply.bulks(&entry.words);
        reply.bulk(&entry.address);
        reply.bulk(&entry.client_name);
    }
    Ok(())
}

fn slowlog_len(call: &mut Call) -> Result {
    call.reply.count(call.instance.observers.slow_log.lock().entries.len());
    Ok(())
}

fn slowlog_reset(call: &mut Call) -> Result {
    call.instance.observers.slow_log.lock().entries.clear();
    call.reply.ok();
    Ok(())
}

fn latest(call: &mut Call) -> Result {
    let events = call.instance.observers.spikes.lock();
    call.reply.array(events.len());
    for (event, spikes) in events.iter() {
        let (second, millis) = spikes.recent.back().copied().unwrap_or_default();
        call.reply.array(4);
        call.reply.bulk(event);
        [second, millis as i64, spikes.worst_millis as i64]
            .into_iter()
            .for_each(|number| call.reply.integer(number));
    }
    Ok(())
}

/// The next argument, and that event's spikes.
fn named_spikes(call: &mut Call) -> Result<(String, Spikes)> {
    let event = String::from_utf8_lossy(call.args.bytes()?).into_owned();
    let spikes = call.instance.observers.spikes.lock().get(&*event).cloned().unwrap_or_default();
    Ok((event, spikes))
}

fn samples(call: &mut Call) -> Result {
    let (_, Spikes { recent, .. }) = named_spikes(call)?;
    call.reply.array(recent.len());
    for (second, millis) in recent {
        call.reply.array(2);
        call.reply.integer(second);
        call.reply.integer(millis as i64);
    }
    Ok(())
}

fn graph(call: &mut Call) -> Result {
    let (event, Spikes { recent, worst_millis: worst }) = named_spikes(call)?;
    let durations = recent.iter().map(|&(_, millis)| millis);
    let (high, low) = durations
        .clone()
        .max()
        .zip(durations.min())
        .ok_or_else(|| format!("ERR No samples available for event '{event}'"))?;
    let now = call.txn.now() / 1000;
    let bars = recent.iter().map(|(second, millis)| {
        format!(
            "{:>6}s ago {millis:>6} ms {}\n",
            now - second,
            "#".repeat((millis * 50).div_ceil(high) as usize)
        )
    });
    call.reply.verbatim(format!(
        "{event} - high {high} ms, low {low} ms (all time high {worst} ms)\n{}",
        String::from_iter(bars)
    ));
    Ok(())
}

fn doctor(call: &mut Call) -> Result {
    let events = call.instance.observers.spikes.lock();
    let findings = events.iter().map(|(event, spikes)| {
        format!(
            "{event}: {} recent spikes, the worst ever {} ms. SLOWLOG GET names the commands.\n",
            spikes.recent.len(),
            spikes.worst_millis
        )
    });
    call.reply.verbatim(match call.txn.config().diagnostics.spike_millis {
        _ if !events.is_empty() => findings.collect(),
        Some(threshold) => format!("No command has taken {threshold} ms or more.\n"),
        None => "Spikes are not being recorded. Use CONFIG SET latency-monitor-threshold \
                 <milliseconds>.\n"
            .into(),
    });
    Ok(())
}

fn reset(call: &mut Call) -> Result {
    let mut events = call.instance.observers.spikes.lock();
    let before = events.len();
    events.retain(|event, _| {
        !call.args.is_empty() && call.args.clone().all(|named| named != event.as_bytes())
    });
    call.reply.count(before - events.len());
    Ok(())
}

fn histogram(call: &mut Call) -> Result {
    let is_named = |command: &&Command| {
        let container = command.name.split('|').next().unwrap_or_default();
        call.args.is_empty()
            || call.args.clone().any(|name| {
                [command.name, container]
                    .iter()
                    .any(|known| name.eq_ignore_ascii_case(known.as_bytes()))
            })
    };
    let histograms =
        Vec::from_iter(call.instance.table.all().filter(is_named).filter_map(|command| {
            Some((command.name, call.instance.keyspace.stats.histogram(command.id)?))
        }));
    let reply = &mut *call.reply;
    reply.map(histograms.len());
    for (name, histogram) in histograms {
        let by_power_of_two = histogram.by_power_of_two_micros();
        reply.bulk(name);
        reply.map(2);
        reply.bulk("calls");
        reply.integer(histogram.calls());
        reply.bulk("histogram_usec");
        reply.map(by_power_of_two.len());
        by_power_of_two
            .into_iter()
            .flat_map(|(micros, calls)| [micros as i64, calls])
            .for_each(|number| reply.integer(number));
    }
    Ok(())
}
