//! The directives of defragmentation.

use super::directive::DirectiveOf;
use super::syntax::MAX;

#[derive(Clone, Copy, Default)]
pub struct DefragSettings {
    pub is_on: bool,
    pub ignored_bytes: usize,
    pub ignored_percent: usize,
    pub most_busy_percent: u32,
}

type Directive = DirectiveOf<DefragSettings>;

pub fn directives() -> Vec<Directive> {
    vec![
        Directive::switch("activedefrag", "yes")
            .sets(|defrag, value| defrag.is_on = value.number != 0)
            .help("Move data off half-empty pages, so that they can go back to the system."),
        Directive::memory("active-defrag-ignore-bytes", "16777216", 1..=MAX)
            .sets(|defrag, value| defrag.ignored_bytes = value.size())
            .help("Do that only when at least this much memory is wasted."),
        Directive::integer("active-defrag-threshold-lower", "10", 0..=1000)
            .sets(|defrag, value| defrag.ignored_percent = value.size())
            .help("And only when the waste is at least this percentage of the memory in use."),
        Directive::integer("active-defrag-cycle-max", "25", 1..=99)
            .sets(|defrag, value| defrag.most_busy_percent = value.number as u32)
            .help("The percentage of one thread that it may take, until the process outgrows maxmemory."),
    ]
}
