//! The directives that say what a filter is like if its command does not.

use super::filter::Parameters;
use crate::config::DirectiveOf;

type Directive = DirectiveOf<Settings>;

#[derive(Clone, Copy, Default)]
pub struct Settings {
    pub capacity: i64,
    pub parameters: Parameters,
    pub most_layers: usize,
}

pub const MOST_CAPACITY: i64 = 1 << 30;

pub fn directives() -> Vec<Directive> {
    vec![
        Directive::integer("cf-initial-size", "1024", 4..=MOST_CAPACITY)
            .sets(|settings, value| settings.capacity = value.number)
            .help("The capacity of a cuckoo filter that is made without one."),
        Directive::integer("cf-bucket-size", "2", Parameters::BUCKET_SIZES)
            .sets(|settings, value| settings.parameters.bucket_size = value.number as u16)
            .help("How many items each of its buckets holds. At most half of the capacity."),
        Directive::integer("cf-max-iterations", "20", Parameters::ITERATIONS)
            .sets(|settings, value| settings.parameters.most_iterations = value.number as u16)
            .help("How many items it moves to make room for one, before it grows."),
        Directive::integer("cf-expansion-factor", "1", Parameters::EXPANSIONS)
            .sets(|settings, value| settings.parameters.expansion = value.number as u16)
            .help("How many times larger each of its new layers is than the last. 0: it does not grow."),
        Directive::integer("cf-max-expansions", "32", 1..=65536)
            .sets(|settings, value| settings.most_layers = value.number as usize)
            .help("A cuckoo filter with this many layers takes no more items."),
    ]
}
