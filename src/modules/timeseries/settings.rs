//! The directives that say what a series is like if its command does not.

use super::Named;
use super::aggregate::{Aggregator, Grid};
use super::samples::Encoding;
use super::series::{DuplicatePolicy, Options};
use crate::config::DirectiveOf;
use crate::number::{parse_double, parse_integer};

type Directive = DirectiveOf<Settings>;

#[derive(Clone, Default)]
pub struct Settings {
    pub options: Options,
    pub compactions: Vec<Compaction>,
    /// Of the targets of those.
    pub encoding: Encoding,
}

/// A rule that every series gets if a sample makes it.
#[derive(Clone, Copy)]
pub struct Compaction {
    pub aggregator: Aggregator,
    pub grid: Grid,
    /// Of the target.
    pub retention: i64,
}

const UNITS: [(char, i64); 5] =
    [('d', 86_400_000), ('h', 3_600_000), ('M', 60_000), ('s', 1000), ('m', 1)];

pub fn directives() -> Vec<Directive> {
    vec![
        Directive::integer("ts-retention-policy", "0", 0..=i64::MAX)
            .sets(|settings, value| settings.options.retention = value.number)
            .help(
                "For a time series that is made without RETENTION: how many milliseconds before \
                 its newest sample\nit keeps. 0: all.",
            ),
        Directive::choice("ts-duplicate-policy", "block", "block last first min max sum")
            .sets(|settings, value| {
                settings.options.duplicate_policy = DuplicatePolicy::named(&value.text);
            })
            .help("What such a series does with a second sample for the same time."),
        Directive::words("ts-chunk-size-bytes", "4096", chunk_size)
            .sets(|settings, value| {
                settings.options.chunk_size = parse_integer(&value.text).expect("it is canonical") as u32;
            })
            .help("The size of its chunks: a multiple of 8, from 48 to 1048576."),
        Directive::integer("ts-ignore-max-time-diff", "0", 0..=i64::MAX)
            .sets(|settings, value| settings.options.ignored_time = value.number)
            .help("Under the policy last, it ignores a sample this many milliseconds after its newest..."),
        Directive::words("ts-ignore-max-val-diff", "0.000000", ignored_change)
            .sets(|settings, value| {
                settings.options.ignored_change = parse_double(&value.text).expect("it is canonical");
            })
            .help("...if their values differ by no more than this."),
        Directive::words("ts-compaction-policy", "", compaction_policy)
            .sets(|settings, value| {
                let policy = String::from_utf8_lossy(&value.text);
                settings.compactions = parse_policy(&policy).expect("it is canonical");
            })
            .help(
                "The rules of a series that TS.ADD, TS.INCRBY or TS.DECRBY makes, such as \
                 avg:1M:7d;max:1h:0.\nEach is aggregator:bucket:retention[:alignment], in the \
                 units m (milliseconds), s, M, h and d.",
            ),
        Directive::choice("ts-encoding", "compressed", "compressed uncompressed")
            .sets(|settings, value| settings.encoding = Encoding::named(&value.text).unwrap_or_default())
            .help("The ENCODING of the targets of those rules."),
        // These two are about queries across the nodes of a cluster.
        Directive::integer("ts-num-threads", "3", 1..=16),
        Directive::choice("ts-libmr-protocol", "INTERNAL", "INTERNAL GEARS").immutable(),
    ]
}

fn chunk_size(words: &[&str], _current: &str) -> Result<String, String> {
    let size = parse_integer(words.join(" ").as_bytes()).and_then(Options::usable_chunk_size);
    let problem = "argument must be a multiple of 8 between 48 and 1048576 inclusive";
    size.map(|size| size.to_string()).ok_or(problem.into())
}

/// With Redis's six decimals, unless they are too few.
fn ignored_change(words: &[&str], _current: &str) -> Result<String, String> {
    let change =
        parse_double(words.join(" ").as_bytes()).filter(|it| (0.0..=f64::MAX).contains(it));
    let change = change.ok_or("Invalid value for `ts-ignore-max-val-diff`")?;
    let text = format!("{change:.6}");
    Ok(if text.parse() == Ok(change) { text } else { change.to_string() })
}

fn compaction_policy(words: &[&str], _current: &str) -> Result<String, String> {
    let policy = words.join(" ");
    let compactions =
        parse_policy(&policy).ok_or(format!("Invalid compaction policy: {policy}"))?;
    let texts = compactions.iter().map(|Compaction { aggregator, grid, retention }| {
        let alignment = Some(grid.alignment).filter(|&alignment| alignment > 0);
        let durations = [grid.duration, *retention].into_iter().chain(alignment);
        durations.fold(aggregator.name().to_owned(), |text, millis| {
            let (unit, size) =
                UNITS.iter().find(|(_, size)| millis % size == 0).expect("1 divides all");
            format!("{text}:{}{unit}", millis / size)
        })
    });
    Ok(Vec::from_iter(texts).join(";"))
}

fn parse_policy(policy: &str) -> Option<Vec<Compaction>> {
    policy.split(';').filter(|rule| !rule.is_empty()).map(parse_compaction).collect()
}

fn parse_compaction(rule: &str) -> Option<Compaction> {
    let mut parts = rule.split(':').filter(|part| !part.is_empty());
    let aggregator = Aggregator::named(parts.next()?.as_bytes())?;
    let (duration, retention) = (parse_duration(parts.next()?)?, parse_duration(parts.next()?)?);
    let grid = Grid { duration, alignment: parts.next().map_or(Some(0), parse_duration)? };
    (duration > 0 && parts.next().is_none()).then_some(Compaction { aggregator, grid, retention })
}

/// Only zero needs no unit.
fn parse_duration(text: &str) -> Option<i64> {
    let with_unit = UNITS.iter().find_map(|&(unit, size)| Some((text.strip_suffix(unit)?, size)));
    let (digits, size) = with_unit.or((text == "0").then_some((text, 1)))?;
    let is_plain = digits.bytes().all(|digit| digit.is_ascii_digit());
    digits.parse::<i64>().ok().filter(|_| is_plain)?.checked_mul(size)
}
