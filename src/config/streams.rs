//! The directives of streams.

use super::directive::DirectiveOf;
use super::syntax::MAX;

#[derive(Clone, Copy, Default)]
pub struct StreamSettings {
    /// 0 means any number, for both.
    pub block_bytes: usize,
    pub block_entries: usize,
    pub idempotence_seconds: u64,
    pub most_idempotent_ids: usize,
}

type Directive = DirectiveOf<StreamSettings>;

pub fn directives() -> Vec<Directive> {
    vec![
        Directive::memory("stream-node-max-bytes", "4096", 0..=MAX)
            .sets(|streams, value| streams.block_bytes = value.size())
            .help("The size of a stream's blocks. 0: any."),
        Directive::integer("stream-node-max-entries", "100", 0..=MAX)
            .sets(|streams, value| streams.block_entries = value.size())
            .help("The most entries in one of those blocks. 0: any number."),
        Directive::integer("stream-idmp-duration", "100", 1..=86400)
            .sets(|streams, value| streams.idempotence_seconds = value.number as u64)
            .help("Seconds for which XADD remembers an idempotent id."),
        Directive::integer("stream-idmp-maxsize", "100", 1..=10000)
            .sets(|streams, value| streams.most_idempotent_ids = value.size())
            .help("How many of those ids it remembers for each producer."),
    ]
}
