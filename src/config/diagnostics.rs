//! The directives of the slow log, of LATENCY, and of the shape of the log's lines.

use super::directive::DirectiveOf;
use super::syntax::{INT_MAX, MAX};

#[derive(Clone, Default)]
pub struct Diagnostics {
    pub slow_micros: Option<u64>,
    pub slow_log_len: usize,
    pub most_logged_arguments: usize,
    pub longest_logged_argument: usize,
    pub spike_millis: Option<u64>,
    pub tracks_latency: bool,
    pub hides_user_data: bool,
    pub percentiles: Vec<f64>,
    pub log_format: LogFormat,
    /// For `strftime`.
    pub log_timestamp_pattern: &'static str,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum LogFormat {
    #[default]
    Legacy,
    Logfmt,
    Json,
}

impl LogFormat {
    pub fn is_logfmt(self) -> bool {
        self == Self::Logfmt
    }

    pub fn is_json(self) -> bool {
        self == Self::Json
    }
}

type Directive = DirectiveOf<Diagnostics>;

pub fn directives() -> Vec<Directive> {
    vec![
        Directive::integer(
            "slowlog-log-slower-than commandlog-execution-slower-than",
            "10000",
            -1..=MAX,
        )
        .sets(|settings, value| settings.slow_micros = value.number.try_into().ok())
        .help("Microseconds from which a command enters the slow log. -1: none does."),
        Directive::integer("slowlog-max-len commandlog-slow-execution-max-len", "128", 0..=MAX)
            .sets(|settings, value| settings.slow_log_len = value.size())
            .help("How many commands the slow log keeps."),
        Directive::integer("slowlog-entry-max-argc", "32", 2..=INT_MAX)
            .sets(|settings, value| settings.most_logged_arguments = value.size())
            .help("How many arguments it keeps of each."),
        Directive::integer("slowlog-entry-max-string-len", "128", 1..=MAX)
            .sets(|settings, value| settings.longest_logged_argument = value.size())
            .help("How many bytes it keeps of each argument."),
        Directive::integer("latency-monitor-threshold", "0", 0..=MAX)
            .sets(|settings, value| {
                settings.spike_millis = Some(value.number as u64).filter(|&millis| millis > 0)
            })
            .help("Milliseconds from which LATENCY records a spike. 0: it records none."),
        Directive::switch("latency-tracking", "yes")
            .sets(|settings, value| settings.tracks_latency = value.is_on())
            .help("Keep a histogram of each command's times."),
        Directive::words("latency-tracking-info-percentiles", "50 99 99.9", percentiles)
            .sets(|settings, value| {
                settings.percentiles = value.words().iter().flat_map(|word| word.parse()).collect()
            })
            .help("The percentiles that INFO latencystats gives."),
        Directive::choice("log-format", "legacy", "legacy logfmt json")
            .sets(|settings, value| {
                settings.log_format = match &*value.text {
                    b"logfmt" => LogFormat::Logfmt,
                    b"json" => LogFormat::Json,
                    _ => LogFormat::Legacy,
                }
            })
            .help("The shape of each line of the log. legacy is Redis's."),
        Directive::choice("log-timestamp-format", "legacy", "legacy iso8601 milliseconds")
            .sets(|settings, value| {
                settings.log_timestamp_pattern = match &*value.text {
                    b"iso8601" => "%Y-%m-%dT%H:%M:%S%.3f%:z",
                    b"milliseconds" => "%s%3f",
                    _ => "%d %b %Y %H:%M:%S%.3f",
                }
            })
            .help("How the log writes the time."),
        Directive::switch("hide-user-data-from-log", "no")
            .sets(|settings, value| settings.hides_user_data = value.is_on())
            .help(
                "Keep keys and arguments out of the log's messages about loading and replication.",
            ),
    ]
}

fn percentiles(words: &[&str], _: &str) -> Result<String, String> {
    let canonical = |word: &&str| match word.parse::<f64>() {
        Ok(percentile @ 0.0..=100.0) => Ok(percentile.to_string()),
        Ok(_) => Err("latency-tracking-info-percentiles parameters should sit between [0.0,100.0]"),
        Err(_) => Err("Invalid latency-tracking-info-percentiles parameters"),
    };
    Ok(words.iter().map(canonical).collect::<Result<Vec<_>, _>>()?.join(" "))
}
