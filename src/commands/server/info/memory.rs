//! The Memory section of INFO.

use std::sync::LazyLock;

use crate::commands::server::memory::Breakdown;
use crate::engine::prelude::*;
use crate::stats::Report;

pub fn report(call: &Call, report: &mut Report) {
    static SYSTEM_BYTES: LazyLock<usize> = LazyLock::new(crate::sys::total_memory_bytes);
    let (memory, config) = (Breakdown::of(call.instance), call.txn.config());
    report.size("used_memory", memory.used);
    if let Some(resident) = memory.resident {
        report.size("used_memory_rss", resident);
    }
    report.size("used_memory_peak", memory.peak);
    report.field("used_memory_peak_perc", format_args!("{:.2}%", memory.percent_of_peak()));
    report.field("used_memory_overhead", memory.overhead());
    report.field("used_memory_startup", Breakdown::AT_STARTUP);
    report.field("used_memory_dataset", memory.data);
    report.field("used_memory_dataset_perc", format_args!("{:.2}%", memory.percent_data()));
    report.size("total_system_memory", *SYSTEM_BYTES);
    lua(call, report);
    report.size("maxmemory", config.eviction.limit);
    report.field("maxmemory_policy", config.text_of("maxmemory-policy").escape_ascii());
    if let Some((ratio, bytes)) = memory.fragmentation() {
        report.field("mem_fragmentation_ratio", format_args!("{ratio:.2}"));
        report.field("mem_fragmentation_bytes", bytes);
    }
    report.field("mem_not_counted_for_evict", memory.in_transit);
    report.field("mem_replication_backlog", memory.backlog);
    // All replicas read from the backlog.
    report.field("mem_total_replication_buffers", memory.backlog);
    report.field("mem_clients_slaves", memory.replicas);
    report.field("mem_clients_normal", memory.normal_clients);
    report.field("mem_aof_buffer", memory.aof_buffer);
    // An embedded server has its host's.
    if !config.extras.is_embedded {
        report.field("mem_allocator", "mimalloc");
    }
    let unsent = crate::commands::cluster::figure(call.instance, |bus| bus.all_unsent_bytes());
    report.field("mem_cluster_links", unsent);
    // No table is ever kept in two sizes.
    report.zeros(&["mem_overhead_db_hashtable_rehashing"]);
    let is_defragmenting = call.instance.keyspace.memory.defragmenting_since.lock().is_some();
    let busy_percent = if is_defragmenting { config.defrag.most_busy_percent } else { 0 };
    report.field("active_defrag_running", busy_percent);
    report.field("lazyfree_pending_objects", crate::keyspace::pending_frees());
}

fn lua(call: &Call, report: &mut Report) {
    let scripting = &call.instance.scripting;
    let (figures, [libraries, functions]) =
        (scripting.figures(), *scripting.running.library_counts.lock());
    report.size("used_memory_lua", figures.script_bytes);
    report.field("used_memory_vm_eval", figures.script_bytes);
    report.field("number_of_cached_scripts", figures.cached_scripts);
    report.field("number_of_functions", functions);
    report.field("number_of_libraries", libraries);
    report.field("used_memory_vm_functions", figures.function_bytes);
    report.size("used_memory_vm_total", figures.script_bytes + figures.function_bytes);
}
