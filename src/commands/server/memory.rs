//! MEMORY: where it has gone.

use crate::engine::Instance;
use crate::engine::prelude::*;
use crate::keyspace::Keyspace;
use crate::persistence::Persistence;

pub fn command() -> Command {
    let report = |name, handler| {
        Command::new(name, 2, ALL_SHARDS, handler)
            .tips("nondeterministic_output request_policy:all_shards response_policy:special")
    };
    let subcommands = vec![
        Command::new("memory|usage", -3, READONLY, usage)
            .key(2, RO)
            .since("4.0.0")
            .syntax("key [SAMPLES count:int]")
            .summary("Returns the bytes that a key and its value take."),
        report("memory|stats", stats)
            .since("4.0.0")
            .summary("Returns the memory in use, by what it is for."),
        report("memory|doctor", doctor)
            .since("4.0.0")
            .summary("Compares the memory in use with what the process holds."),
        report("memory|malloc-stats", malloc_stats)
            .since("4.0.0")
            .summary("Says that the allocator's own statistics are not available."),
        Command::new("memory|purge", 2, Flags::empty(), purge)
            .tips("request_policy:all_shards response_policy:all_succeeded")
            .since("4.0.0")
            .summary("Returns this thread's free pages to the system."),
        Command::help("memory|help", "4.0.0"),
    ];
    Command::container("memory", subcommands).since("4.0.0").summary("Tells how memory is used.")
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
    match call.txn.look_up(key, Access::Check) {
        Some(entry) => call.reply.count(size_of_val(entry) + entry.heap_bytes()),
        None => call.reply.null(),
    }
    Ok(())
}

fn stats(call: &mut Call) -> Result {
    let lua = call.instance.scripting.figures();
    call.txn.report_growth();
    let (memory, keys) = (
        Breakdown::of(call.instance),
        call.txn.key_counts().map(|(_, count)| count.keys as usize).sum(),
    );
    let counts = [
        ("peak.allocated", memory.peak),
        ("total.allocated", memory.used),
        ("startup.allocated", Breakdown::AT_STARTUP),
        ("replication.backlog", memory.backlog),
        ("clients.slaves", memory.replicas),
        ("clients.normal", memory.normal_clients),
        ("aof.buffer", memory.aof_buffer),
        ("script.VMs", lua.script_bytes + lua.function_bytes),
        ("overhead.total", memory.overhead()),
        ("keys.count", keys),
        ("keys.bytes-per-key", memory.data.checked_div(keys).unwrap_or(0)),
        ("dataset.bytes", memory.data),
    ];
    let percentages = [
        ("dataset.percentage", memory.percent_data()),
        ("peak.percentage", memory.percent_of_peak()),
    ];
    let (fragmentation, reply) = (memory.fragmentation(), &mut *call.reply);
    reply.map(counts.len() + percentages.len() + fragmentation.map_or(0, |_| 2));
    for (name, count) in counts {
        reply.bulk(name);
        reply.count(count);
    }
    for (name, percentage) in percentages {
        reply.bulk(name);
        reply.double(percentage);
    }
    if let Some((ratio, bytes)) = fragmentation {
        reply.bulk("fragmentation");
        reply.double(ratio);
        reply.bulk("fragmentation.bytes");
        reply.integer(bytes);
    }
    Ok(())
}

fn doctor(call: &mut Call) -> Result {
    let memory = Breakdown::of(call.instance);
    let [data, clients, peak, resident] = [
        memory.data,
        memory.normal_clients + memory.replicas,
        memory.peak,
        memory.resident.unwrap_or(0),
    ]
    .map(|bytes| bytes >> 20);
    call.reply.verbatim(format!(
        "Data takes {data} MB and clients {clients} MB, after a peak of {peak} MB. \
         The process holds {resident} MB.\n"
    ));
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

/// The figures that MEMORY and INFO share, in bytes.
pub struct Breakdown {
    pub used: usize,
    /// The part of that which `maxmemory` is not held against.
    pub in_transit: usize,
    pub peak: usize,
    pub data: usize,
    pub normal_clients: usize,
    pub replicas: usize,
    pub backlog: usize,
    pub aof_buffer: usize,
    /// Of the whole process. `None` where `/proc` cannot be read.
    pub resident: Option<usize>,
}

impl Breakdown {
    /// `used` leaves out the program itself, so a server starts from nothing.
    pub const AT_STARTUP: usize = 0;

    pub fn of(instance: &Instance) -> Self {
        let Keyspace { memory, journal, .. } = &instance.keyspace;
        let mut replicas = 0;
        instance.clients.for_each_activity(|activity| {
            replicas += if activity.is_replica { activity.heap_bytes() } else { 0 };
        });
        instance.count_lua_memory();
        let (used, aof) = (instance.keyspace.used_memory(), &instance.service::<Persistence>().aof);
        let written = aof.is_on().then(|| aof.status().written.file);
        Self {
            used,
            in_transit: instance.keyspace.memory_in_transit(),
            peak: instance.samples.lock().peak_memory(&instance.keyspace).max(used),
            data: memory.data(),
            normal_clients: memory.clients().saturating_sub(replicas),
            replicas,
            backlog: journal.replication_log(|log| log.heap_bytes()),
            aof_buffer: written.map_or(0, |written| journal.file_offset() - written) as usize,
            resident: crate::sys::resident_bytes(),
        }
    }

    /// The part of `used` that is not data.
    pub fn overhead(&self) -> usize {
        self.used.saturating_sub(self.data)
    }

    pub fn percent_data(&self) -> f64 {
        self.data as f64 * 100.0 / self.used.max(1) as f64
    }

    pub fn percent_of_peak(&self) -> f64 {
        self.used as f64 * 100.0 / self.peak.max(1) as f64
    }

    /// The resident memory against `used`, as a ratio and as a difference. As in Redis, this takes
    /// in the program and its stacks, and not only the allocator's holes.
    pub fn fragmentation(&self) -> Option<(f64, i64)> {
        let resident = self.resident.filter(|_| self.used > 0)?;
        Some((resident as f64 / self.used as f64, resident as i64 - self.used as i64))
    }
}
