//! The sections of INFO about the process: Server and CPU.

use std::ffi::CStr;
use std::path::PathBuf;
use std::sync::LazyLock;

use crate::REDIS_VERSION;
use crate::config::{Config, Supervisor};
use crate::engine::prelude::*;
use crate::stats::{Report, SAMPLES_PER_SECOND};
use crate::sys::{self, CpuTime};

pub fn server(call: &Call, report: &mut Report) {
    static EXECUTABLE: LazyLock<Option<PathBuf>> = LazyLock::new(|| std::env::current_exe().ok());
    static SYSTEM: LazyLock<String> = LazyLock::new(|| {
        let system = rustix::system::uname();
        [system.sysname(), system.release(), system.machine()].map(CStr::to_string_lossy).join(" ")
    });
    let (config, uptime) = (call.txn.config(), call.instance.started.elapsed().as_secs());
    report.field("redis_version", REDIS_VERSION);
    report.field("server_name", "ruddle");
    report.field("ruddle_version", env!("CARGO_PKG_VERSION"));
    report.field("redis_mode", crate::commands::cluster::mode(config));
    report.field("os", &*SYSTEM);
    report.field("arch_bits", usize::BITS);
    report.field("multiplexing_api", sys::POLLER);
    report.field("process_id", std::process::id());
    report.field("process_supervised", config.supervisor.map_or("no", Supervisor::name));
    report.field("run_id", &call.instance.run_id);
    report.field("tcp_port", config.port);
    let clock = &call.instance.keyspace.clock;
    report.field("server_time_usec", clock.now_micros());
    if clock.is_frozen() || clock.lead_micros() != 0 {
        report.flag("clock_frozen", clock.is_frozen());
        report.field("clock_offset_ms", clock.lead_micros() / 1000);
    }
    report.field("uptime_in_seconds", uptime);
    report.field("uptime_in_days", uptime / 86_400);
    report.field("hz", SAMPLES_PER_SECOND);
    report.field("configured_hz", config.text_of("hz").escape_ascii());
    report.field("lru_clock", call.txn.now() / 1000 % (1 << 24));
    report.path("executable", EXECUTABLE.as_deref());
    report.path("config_file", config.file.as_deref());
    report.field("worker_threads", call.instance.workers);
    report.field("worker_threads_active", crate::workers::limit().unwrap_or(call.instance.workers));
    // Each worker does its own I/O.
    report.field("io_threads_active", 0);
    listeners(config, report);
}

fn listeners(config: &Config, report: &mut Report) {
    let hosts = String::from_iter(config.bind.iter().map(|host| format!(",bind={host}")));
    let on_port = |name, port| (port != 0).then(|| format!("name={name}{hosts},port={port}"));
    let unix = config.unix_socket.as_ref().map(|path| format!("name=unix,bind={}", path.display()));
    let kinds = [on_port("tcp", config.port), unix, on_port("tls", config.tls.port)];
    // As in Redis, each kind has its own number, whichever others are in use.
    for (index, listener) in kinds.iter().enumerate() {
        if let Some(listener) = listener {
            report.text(format_args!("listener{index}"), listener);
        }
    }
}

pub fn cpu(_: &Call, report: &mut Report) {
    for (times, suffix) in [(CpuTime::of_process(), ""), (CpuTime::of_children(), "_children")] {
        for (mode, time) in [("sys", times.system), ("user", times.user)] {
            report.field(
                format_args!("used_cpu_{mode}{suffix}"),
                format_args!("{}.{:06}", time.as_secs(), time.subsec_micros()),
            );
        }
    }
}
