//! INFO. It gives only figures that Ruddle keeps, under Redis's names for them.

mod clients;
mod memory;
mod process;
mod stats;

use std::fmt::{Display, Write};
use std::path::Path;

use crate::commands::prelude::*;
use crate::commands::{persistence, replication};
use crate::config::{Config, Directive};

type Section = fn(&Call, &mut Report);

/// Each section, and whether a plain INFO includes it.
const SECTIONS: [(&str, Section, bool); 13] = [
    ("Server", process::server, true),
    ("Clients", clients::report, true),
    ("Memory", memory::report, true),
    ("Persistence", persistence::report, true),
    ("Stats", stats::totals, true),
    ("Replication", replication::report, true),
    ("CPU", process::cpu, true),
    ("Modules", |_, _| (), true),
    ("Commandstats", stats::commandstats, false),
    ("Errorstats", stats::errorstats, true),
    ("Latencystats", stats::latencystats, false),
    ("Cluster", cluster, true),
    ("Keyspace", keyspace, true),
];

pub fn command() -> Command {
    Command::new("info", -1, LOADING | STALE | ALL_SHARDS | ACL_DANGEROUS, info)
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
    let mut report = Report(String::new());
    for (name, write, is_usual) in SECTIONS {
        if wants_all || (wants_usual && is_usual) || is_asked(name) {
            report.begin_section(name);
            write(call, &mut report);
        }
    }
    call.reply.verbatim(report.0);
    Ok(())
}

pub struct Report(String);

impl Report {
    pub fn field(&mut self, name: impl Display, value: impl Display) {
        let _ = write!(self.0, "{name}:{value}\r\n");
    }

    pub fn flag(&mut self, name: &str, is_set: bool) {
        self.field(name, u8::from(is_set));
    }

    /// Figures of Redis's that are always 0 in Ruddle.
    pub fn zeros(&mut self, names: &[&str]) {
        names.iter().for_each(|name| self.field(name, 0));
    }

    fn begin_section(&mut self, name: &str) {
        let gap = if self.0.is_empty() { "" } else { "\r\n" };
        let _ = write!(self.0, "{gap}# {name}\r\n");
    }

    fn path(&mut self, name: &str, path: Option<&Path>) {
        self.text(name, &path.unwrap_or(Path::new("")).to_string_lossy());
    }

    /// A line break in the text would begin another field.
    fn text(&mut self, name: impl Display, text: &str) {
        self.field(name, text.replace(['\r', '\n'], " "));
    }

    fn setting(&mut self, name: &str, config: &Config, directive: &str) {
        let directive = Directive::named(directive.as_bytes()).expect("it is in the table");
        self.field(name, config.get(directive).escape_ascii());
    }

    /// A size, and the same again for people.
    fn size(&mut self, name: &str, bytes: usize) {
        self.field(name, bytes);
        let power = bytes.max(1).ilog(1024).min(4);
        let scaled = bytes as f64 / 1024f64.powi(power as i32);
        let (unit, decimals) =
            (["B", "K", "M", "G", "T"][power as usize], if power == 0 { 0 } else { 2 });
        self.field(format_args!("{name}_human"), format_args!("{scaled:.decimals$}{unit}"));
    }
}

fn cluster(call: &Call, report: &mut Report) {
    report.flag("cluster_enabled", call.txn.config().extras.cluster.is_enabled);
}

fn keyspace(call: &Call, report: &mut Report) {
    for (database, census) in call.txn.census() {
        let (keys, expires, subexpiry) =
            (census.keys, census.with_deadline, census.with_field_deadlines);
        let mean_deadline = census.deadline_sum / i128::from(expires.max(1));
        let mean_ttl = (mean_deadline - i128::from(call.txn.now())).max(0);
        report.field(
            format_args!("db{database}"),
            format_args!("keys={keys},expires={expires},avg_ttl={mean_ttl},subexpiry={subexpiry}"),
        );
    }
}
