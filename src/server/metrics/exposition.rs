//! Prometheus's text. Most of it is made from INFO's, so that the two cannot disagree.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::time::UNIX_EPOCH;

use super::names::{COUNTERS, GAUGES, INSTANCE_LABELS, REPLICA_GAUGES};
use crate::stats::{CommandTimes, LatestSlow, Timings};

const GAUGE: &str = "gauge";
const COUNTER: &str = "counter";
const SUMMARY: &str = "summary";
const HISTOGRAM: &str = "histogram";

/// The buckets of latency end at 1, 2, 4 and so on up to 2^24 microseconds, which is 17 seconds.
const LAST_BUCKET_POWER: u32 = 24;

type InfoFields<'a> = BTreeMap<&'a str, &'a str>;

pub fn from_info(info: &str) -> String {
    let fields = InfoFields::from_iter(info.lines().filter_map(|line| line.split_once(':')));
    let labels = |names: &[&'static str]| {
        Vec::from_iter(names.iter().filter_map(|&name| Some((name, *fields.get(name)?))))
    };
    let mut metrics = Metrics::default();
    metrics.add(GAUGE, "up", &[], Some(1.0));
    metrics.add(GAUGE, "instance_info", &labels(INSTANCE_LABELS), Some(1.0));
    let primary = labels(&["master_host", "master_port"]);
    for (kind, names, labels) in
        [(GAUGE, GAUGES, &[][..]), (COUNTER, COUNTERS, &[]), (GAUGE, REPLICA_GAUGES, &primary)]
    {
        for (field, name) in names {
            metrics.add(kind, name, labels, figure(&fields, field));
        }
    }
    let fork_seconds = figure(&fields, "latest_fork_usec").map(|micros| micros / 1e6);
    metrics.add(GAUGE, "latest_fork_seconds", &[], fork_seconds);
    for (field, value) in &fields {
        metrics.add_labelled(field, &parts(value), &fields);
    }
    metrics.text()
}

/// The metrics that redis_exporter works out itself, or gets from SLOWLOG and LATENCY.
pub fn from_timings(timings: Timings) -> String {
    let mut metrics = Metrics::default();
    let started = timings.started_at.duration_since(UNIX_EPOCH).ok();
    metrics.add(GAUGE, "start_time_seconds", &[], started.map(|time| time.as_secs() as f64));
    // The exporter gives zeros for an empty slow log.
    let LatestSlow { id, micros } = timings.latest_slow.unwrap_or_default();
    metrics.add(GAUGE, "slowlog_length", &[], Some(timings.slow_log_len as f64));
    metrics.add(GAUGE, "slowlog_last_id", &[], Some(id as f64));
    metrics.add(GAUGE, "last_slow_execution_duration_seconds", &[], Some(micros as f64 / 1e6));
    for spike in timings.latest_spikes {
        let (labels, seconds) = (&[("event_name", spike.event)], spike.millis as f64 / 1e3);
        metrics.add(GAUGE, "latency_spike_last", labels, Some(spike.unix_seconds as f64));
        metrics.add(GAUGE, "latency_spike_duration_seconds", labels, Some(seconds));
    }
    timings.commands.iter().for_each(|command| metrics.add_buckets(command));
    metrics.text()
}

/// Of a value such as `keys=3,expires=1`.
fn parts(value: &str) -> InfoFields<'_> {
    value.split(',').filter_map(|part| part.split_once('=')).collect()
}

fn figure(fields: &InfoFields, name: &str) -> Option<f64> {
    match *fields.get(name)? {
        "ok" | "up" => Some(1.0),
        "err" | "down" => Some(0.0),
        number => number.parse().ok(),
    }
}

/// Each family's type and lines, by name: the format wants a family's lines together.
#[derive(Default)]
struct Metrics(BTreeMap<&'static str, (&'static str, String)>);

impl Metrics {
    /// Adds the metrics of a field that is about one command, error, database or replica.
    fn add_labelled(&mut self, field: &str, parts: &InfoFields, all: &InfoFields) {
        let part = |name| figure(parts, name);
        let numbered =
            |prefix| field.strip_prefix(prefix).is_some_and(|rest| rest.parse::<u32>().is_ok());
        if let Some(command) = field.strip_prefix("cmdstat_") {
            let (labels, seconds) = (&[("cmd", command)], part("usec").map(|micros| micros / 1e6));
            self.add(COUNTER, "commands_total", labels, part("calls"));
            self.add(COUNTER, "commands_duration_seconds_total", labels, seconds);
            self.add(COUNTER, "commands_rejected_calls_total", labels, part("rejected_calls"));
            self.add(COUNTER, "commands_failed_calls_total", labels, part("failed_calls"));
        } else if let Some(command) = field.strip_prefix("latency_percentiles_usec_") {
            self.add_latencies(command, parts, all);
        } else if let Some(code) = field.strip_prefix("errorstat_") {
            // A script can begin an error with anything, a key or a value included.
            if !code.is_empty() && code.bytes().all(|byte| byte.is_ascii_uppercase()) {
                self.add(COUNTER, "errors_total", &[("err", code)], part("count"));
            }
        } else if numbered("db") {
            let (labels, seconds) = (&[("db", field)], part("avg_ttl").map(|millis| millis / 1e3));
            self.add(GAUGE, "db_keys", labels, part("keys"));
            self.add(GAUGE, "db_keys_expiring", labels, part("expires"));
            self.add(GAUGE, "db_avg_ttl_seconds", labels, seconds);
        } else if numbered("slave") {
            let labels = &[("slave_ip", "ip"), ("slave_port", "port"), ("slave_state", "state")]
                .map(|(label, name)| (label, parts.get(name).copied().unwrap_or_default()));
            self.add(GAUGE, "connected_slave_offset_bytes", labels, part("offset"));
            self.add(GAUGE, "connected_slave_lag_seconds", labels, part("lag"));
        }
    }

    fn add_latencies(&mut self, command: &str, percentiles: &InfoFields, all: &InfoFields) {
        const FAMILY: &str = "latency_percentiles_usec";
        for name in percentiles.keys() {
            // redis_exporter's quantiles run from 0 to 100, and dashboards rely on that.
            let labels = [("cmd", command), ("quantile", name.trim_start_matches('p'))];
            self.add(SUMMARY, FAMILY, &labels, figure(percentiles, name));
        }
        let totals = parts(all.get(&*format!("cmdstat_{command}")).unwrap_or(&""));
        for (suffix, part) in [("_sum", "usec"), ("_count", "calls")] {
            self.add_line(SUMMARY, FAMILY, suffix, &[("cmd", command)], figure(&totals, part));
        }
    }

    /// Every command has every bucket, since a sum over commands is wrong where one lacks some.
    fn add_buckets(&mut self, command: &CommandTimes) {
        let mut add = |suffix, bound: Option<&str>, value| {
            let labels = [("cmd", command.name)].into_iter().chain(bound.map(|le| ("le", le)));
            let labels = Vec::from_iter(labels);
            self.add_line(HISTOGRAM, "commands_latencies_usec", suffix, &labels, Some(value));
        };
        let buckets = command.histogram.by_power_of_two_micros();
        for micros in (0..=LAST_BUCKET_POWER).map(|power| 1u64 << power) {
            let calls = buckets.range(..=micros).next_back().map_or(0, |(_, &calls)| calls);
            add("_bucket", Some(&micros.to_string()), calls as f64);
        }
        let calls = command.histogram.calls() as f64;
        add("_bucket", Some("+Inf"), calls);
        add("_sum", None, command.total_nanos as f64 / 1e3);
        add("_count", None, calls);
    }

    fn add(
        &mut self,
        kind: &'static str,
        name: &'static str,
        labels: &[(&str, &str)],
        value: Option<f64>,
    ) {
        self.add_line(kind, name, "", labels, value);
    }

    /// A figure that the server does not keep is left out.
    fn add_line(
        &mut self,
        kind: &'static str,
        family: &'static str,
        suffix: &str,
        labels: &[(&str, &str)],
        value: Option<f64>,
    ) {
        let Some(value) = value else { return };
        let to_text = |(name, text): &(&str, &str)| {
            format!("{name}=\"{}\"", text.replace('\\', r"\\").replace('"', "\\\""))
        };
        let labels = match labels {
            [] => String::new(),
            _ => format!("{{{}}}", Vec::from_iter(labels.iter().map(to_text)).join(",")),
        };
        let (_, lines) = self.0.entry(family).or_insert((kind, String::new()));
        let _ = writeln!(lines, "redis_{family}{suffix}{labels} {value}");
    }

    fn text(&self) -> String {
        self.0
            .iter()
            .map(|(name, (kind, lines))| format!("# TYPE redis_{name} {kind}\n{lines}"))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::from_info;

    #[test]
    fn replication_figures_are_labelled_and_labels_are_escaped() {
        let text = from_info(
            "master_host:a\"b\\\r\nmaster_port:1\r\nmaster_link_status:down\r\n\
             slave0:ip=::1,port=2,state=online,offset=30,lag=4\r\nrdb_last_bgsave_status:ok\r\n",
        );
        for line in [
            r#"redis_master_link_up{master_host="a\"b\\",master_port="1"} 0"#,
            r#"redis_connected_slave_offset_bytes{slave_ip="::1",slave_port="2",slave_state="online"} 30"#,
            "redis_rdb_last_bgsave_status 1",
        ] {
            assert!(text.lines().any(|actual| actual == line), "{line} is not in:\n{text}");
        }
    }
}
