//! MEMORY: where it has gone.

use crate::commands::prelude::*;

pub fn command() -> Command {
    let report = |name, handler| {
        Command::new(name, 2, ALL_SHARDS, handler)
            .tips("nondeterministic_output request_policy:all_shards response_policy:special")
    };
    let subcommands = vec![
        Command::new("memory|usage", -3, READONLY, usage).key(2, RO).docs(
            "4.0.0",
            "key [SAMPLES count:int]",
            "Returns the bytes that a key and its value take.",
        ),
        report("memory|stats", stats).docs(
            "4.0.0",
            "",
            "Returns the memory in use, by what it is for.",
        ),
        report("memory|doctor", doctor).docs(
            "4.0.0",
            "",
            "Compares the memory in use with what the process holds.",
        ),
        report("memory|malloc-stats", malloc_stats).docs(
            "4.0.0",
            "",
            "Says that the allocator's own statistics are not available.",
        ),
        Command::new("memory|purge", 2, Flags::empty(), purge)
            .tips("request_policy:all_shards response_policy:all_succeeded")
            .docs("4.0.0", "", "Returns this thread's free pages to the system."),
        Command::help("memory|help", "4.0.0"),
    ];
    Command::container("memory", subcommands).docs("4.0.0", "", "Tells how memory is used.")
}

/// The size is kept as the value changes, so it is exact, and SAMPLES makes no difference.
fn usage(call: &mut Call) -> Result {
    let key = call.args.key()?;
    while call.args.eat("SAMPLES") {
        if call.args.integer()? < 0 {
            return Err(Error::SYNTAX);
        }
    }
    call.args.end()?;
    match call.db.find(key) {
        Some(entry) => call.reply.count(size_of_val(entry) + entry.heap_bytes()),
        None => call.reply.null(),
    }
    Ok(())
}

fn stats(call: &mut Call) -> Result {
    call.db.report_growth();
    let (memory, keys) =
        (&call.instance.keyspace.memory, call.db.census().values().map(|census| census.keys).sum());
    let figures = [
        ("peak.allocated", call.instance.peak_memory()),
        ("total.allocated", memory.used()),
        ("clients.normal", memory.clients()),
        ("script.VMs", call.instance.scripting.used_memory().iter().sum()),
        ("keys.count", keys),
        ("keys.bytes-per-key", memory.data().checked_div(keys).unwrap_or(0)),
        ("dataset.bytes", memory.data()),
    ];
    call.reply.map(figures.len());
    for (name, figure) in figures {
        call.reply.bulk(name);
        call.reply.count(figure);
    }
    Ok(())
}

fn doctor(call: &mut Call) -> Result {
    let (memory, resident) = (
        &call.instance.keyspace.memory,
        memory_stats::memory_stats().map_or(0, |process| process.physical_mem),
    );
    let [data, clients, peak, resident] =
        [memory.data(), memory.clients(), call.instance.peak_memory(), resident]
            .map(|bytes| bytes >> 20);
    call.reply.verbatim(format!("Data takes {data} MB and clients {clients} MB, after a peak of {peak} MB. The process holds {resident} MB.\n"));
    Ok(())
}

fn malloc_stats(call: &mut Call) -> Result {
    call.reply.verbatim("Stats not supported for the current allocator");
    Ok(())
}

fn purge(call: &mut Call) -> Result {
    mimalloc::collect(true);
    call.reply.ok();
    Ok(())
}
