//! The fields of INFO.

use std::collections::BTreeSet;

use crate::rig::Rig;
use crate::support::wire::Client;

/// How the names begin of the fields that Ruddle has no true value for.
const LEFT_OUT: &str = "
    redis_git_ redis_build_id gcc_version atomicvar_api monotonic_clock
    active_clients io_thread_ io_threaded_total_prefetch_ total_client_processing_events
    eventloop_ instantaneous_eventloop_ avg_pipeline_length reply_buffer_
    allocator_ rss_overhead_ used_memory_peak_time used_memory_scripts used_memory_functions
    mem_clients_normal_ mem_cluster_slot_migration_ mem_replica_full_sync_buffer lazyfreed_objects
    instantaneous_input_repl_kbps instantaneous_output_repl_kbps expired_stale_perc
    total_eviction_exceeded_time current_eviction_exceeded_time dump_payload_sanitizations
    used_cpu_sys_main_thread used_cpu_user_main_thread db0_distrib_";

fn names(client: &mut Client) -> BTreeSet<String> {
    client.expect("CONFIG RESETSTAT", "OK");
    client.expect("SET k v", "OK");
    let text = client.ask("INFO everything").text();
    text.lines().filter_map(|line| Some(line.split_once(':')?.0.to_owned())).collect()
}

#[test]
fn every_field_of_redis_is_there_or_known_to_be_left_out() {
    let mut rig = Rig::new();
    let (ours, theirs) = (names(&mut rig.ruddle), names(&mut rig.redis));
    // A line named `module` describes one that is loaded.
    let missing = theirs.difference(&ours).filter(|&name| {
        name != "module" && !LEFT_OUT.split_whitespace().any(|start| name.starts_with(start))
    });
    assert_eq!(Vec::from_iter(missing), Vec::<&String>::new());
}
