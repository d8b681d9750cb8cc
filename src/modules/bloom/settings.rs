//! The directives that say what a filter is like if BF.ADD makes it.

use super::filter::Parameters;
use crate::config::DirectiveOf;
use crate::number::parse_double;

type Directive = DirectiveOf<Parameters>;

pub fn directives() -> Vec<Directive> {
    vec![
        Directive::words("bf-error-rate", "0.01", error_rate)
            .sets(|defaults, value| {
                defaults.error_rate = parse_double(&value.text).expect("it is canonical");
            })
            .help(
                "The rate of false positives in a bloom filter that is made without one. At most \
                 0.25.",
            ),
        Directive::integer("bf-initial-size", "100", Parameters::CAPACITIES)
            .sets(|defaults, value| defaults.capacity = value.number as u64)
            .help("How many items such a filter holds before it first grows."),
        Directive::integer("bf-expansion-factor", "2", Parameters::EXPANSIONS)
            .sets(|defaults, value| defaults.expansion = value.number as u32)
            .help(
                "How many times larger each new layer of a filter is than the last. 0: it does \
                 not grow.",
            ),
    ]
}

fn error_rate(words: &[&str], _current: &str) -> Result<String, String> {
    let rate = parse_double(words.join(" ").as_bytes()).and_then(Parameters::usable_rate);
    rate.map(|rate| rate.to_string()).ok_or("argument must be a number above 0 and below 1".into())
}
