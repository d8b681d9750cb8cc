//! The persistence section of INFO.

use std::sync::atomic::Ordering;
use std::time::Duration;

use super::state::{Persistence, Purpose};
use crate::config::Fsync;
use crate::engine::Instance;
use crate::stats::{Report, Stat};

pub fn report(instance: &Instance, report: &mut Report) {
    let (persistence, keyspace) = (instance.service::<Persistence>(), &instance.keyspace);
    let (is_aof_wanted, aof) = (instance.config().persistence.aof.is_on, persistence.aof.status());
    let state = persistence.state.lock();
    let running_for = |is_rewrite: bool| {
        let job = state.job.as_ref().filter(|job| (job.purpose == Purpose::Rewrite) == is_rewrite);
        job.map(|job| job.started.elapsed())
    };
    let seconds = |time: Option<Duration>| time.map_or(-1, |time| time.as_secs() as i64);
    let verdict = |has_failed: bool| if has_failed { "err" } else { "ok" };
    let [saved_keys, keys] = state.job.as_ref().map_or([0; 2], |job| job.spool.progress());

    report.flag("loading", instance.is_loading());
    report.field("async_loading", 0);
    let percent_saved = saved_keys as f64 * 100.0 / keys.max(1) as f64;
    report.field("current_fork_perc", format_args!("{percent_saved:.2}"));
    report.field("current_save_keys_processed", saved_keys);
    report.field("current_save_keys_total", keys);
    report.field(
        "rdb_changes_since_last_save",
        keyspace.stats.total(Stat::Changes) - state.saved_changes,
    );
    report.flag("rdb_bgsave_in_progress", running_for(false).is_some());
    report.field("rdb_last_save_time", state.last_save / 1000);
    report.field("rdb_last_bgsave_status", verdict(state.saves.failures_in_a_row > 0));
    report.field("rdb_last_bgsave_time_sec", seconds(state.saves.last_duration));
    report.field("rdb_current_bgsave_time_sec", seconds(running_for(false)));
    report.field("rdb_saves", state.saves.count);
    report.field("rdb_saves_consecutive_failures", state.saves.failures_in_a_row);
    report.field("rdb_last_load_keys_expired", state.last_load.expired);
    report.field("rdb_last_load_keys_loaded", state.last_load.loaded);
    report.flag("aof_enabled", is_aof_wanted);
    report.flag("aof_rewrite_in_progress", running_for(true).is_some());
    report.flag(
        "aof_rewrite_scheduled",
        state.rewrites.is_scheduled || (is_aof_wanted && !persistence.aof.is_on()),
    );
    report.field("aof_last_rewrite_time_sec", seconds(state.rewrites.last_duration));
    report.field("aof_current_rewrite_time_sec", seconds(running_for(true)));
    report.field("aof_last_bgrewrite_status", verdict(state.rewrites.failures_in_a_row > 0));
    report.field("aof_rewrites", state.rewrites.count);
    report.field("aof_rewrites_consecutive_failures", state.rewrites.failures_in_a_row);
    report.field("aof_last_write_status", verdict(aof.error().is_some()));
    // Ruddle never forks, so the system never copies a page for it.
    report.zeros(&[
        "current_cow_peak",
        "current_cow_size",
        "current_cow_size_age",
        "rdb_last_cow_size",
        "aof_last_cow_size",
        "module_fork_in_progress",
        "module_fork_last_cow_size",
    ]);
    if persistence.aof.is_on() {
        report.field("aof_current_size", aof.bytes);
        report.field("aof_base_size", aof.base_bytes);
        report.flag("aof_pending_rewrite", state.rewrites.is_scheduled);
        report.field("aof_buffer_length", keyspace.journal.file_offset() - aof.written.file);
        let syncs = instance.config().persistence.aof.fsync != Fsync::Never;
        report.flag("aof_pending_bio_fsync", syncs && aof.synced.file < aof.written.file);
        // Redis counts the writes that it held back for an fsync that was still running.
        report.field("aof_delayed_fsync", 0);
    }
    if let Some(loading) = &state.loading {
        let loaded = persistence.loaded_bytes.load(Ordering::Relaxed);
        let share = loaded.max(1) as f64 / loading.total_bytes.max(1) as f64;
        report.field("loading_start_time", loading.started_at / 1000);
        report.field("loading_total_bytes", loading.total_bytes);
        report.field("loading_loaded_bytes", loaded);
        report.field("loading_loaded_perc", format_args!("{:.2}", share * 100.0));
        report.field(
            "loading_eta_seconds",
            (loading.started.elapsed().as_secs_f64() * (1.0 / share - 1.0)) as u64,
        );
    }
}
