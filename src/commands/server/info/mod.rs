//! INFO. It gives only figures that Ruddle keeps, under Redis's names for them.

mod clients;
mod memory;
mod process;
mod stats;

use crate::engine::prelude::*;
use crate::engine::table::Release;
use crate::stats::Report;
use crate::{persistence, replication};

type Section = fn(&Call, &mut Report);

/// Each section, and whether a plain INFO includes it.
const SECTIONS: [(&str, Section, bool); 14] = [
    ("Server", process::server, true),
    ("Clients", clients::report, true),
    ("Memory", memory::report, true),
    ("Persistence", |call, report| persistence::report(call.instance, report), true),
    ("Stats", stats::totals, true),
    ("Replication", |call, report| replication::report(call.instance, report), true),
    ("CPU", process::cpu, true),
    ("Hotkeys", super::hot_keys::report, true),
    ("Modules", modules, true),
    ("Commandstats", stats::commandstats, false),
    ("Errorstats", stats::errorstats, true),
    ("Latencystats", stats::latencystats, false),
    ("Cluster", cluster, true),
    ("Keyspace", keyspace, true),
];

pub fn command() -> Command {
    Command::new("info", -1, LOADING | STALE | ALL_SHARDS | LOCKS_LESS_ALONE | ACL_DANGEROUS, info)
        .tips("nondeterministic_output request_policy:all_shards response_policy:special")
        .since("1.0.0")
        .syntax("[section...]")
        .summary("Returns the server's state and statistics.")
}

fn info(call: &mut Call) -> Result {
    let asked = call.args.rest();
    let is_asked =
        |name: &str| asked.clone().any(|asked| asked.eq_ignore_ascii_case(name.as_bytes()));
    let (wants_all, wants_usual) =
        (is_asked("all") || is_asked("everything"), asked.is_empty() || is_asked("default"));
    call.session.publish_activity();
    call.txn.report_growth();
    let mut report = Report::default();
    for (name, write, is_usual) in SECTIONS {
        if wants_all || (wants_usual && is_usual) || is_asked(name) {
            report.begin_section(name);
            write(call, &mut report);
        }
    }
    call.reply.verbatim(report.0);
    Ok(())
}

fn modules(call: &Call, report: &mut Report) {
    for Release { name, version } in &call.instance.table.modules {
        let rest = "api=1,filters=0,usedby=[],using=[],options=[]";
        report.field("module", format_args!("name={name},ver={version},{rest}"));
    }
}

fn cluster(call: &Call, report: &mut Report) {
    report.flag("cluster_enabled", call.txn.config().has_slots());
}

fn keyspace(call: &Call, report: &mut Report) {
    let mean_deadlines = call.txn.mean_deadlines();
    for (database, count) in call.txn.key_counts() {
        // Another thread may have published only some of its counts so far.
        let keys = count.keys;
        let [expires, subexpiry] =
            [count.with_deadline, count.with_field_deadlines].map(|it| it.clamp(0, keys));
        let mean_ttl =
            mean_deadlines.get(&database).map_or(0, |mean| (mean - call.txn.now()).max(0));
        report.field(
            format_args!("db{database}"),
            format_args!("keys={keys},expires={expires},avg_ttl={mean_ttl},subexpiry={subexpiry}"),
        );
    }
}
