//! The directives of snapshots and of the append-only file.

use super::directive::{Directive, choice, switch};

#[derive(Clone, Default)]
pub struct PersistenceSettings {
    /// False in an embedded server, which reads no file when it starts and writes none when it stops.
    pub uses_files: bool,
    pub compresses: bool,
    pub checksums: bool,
    pub dialect: Dialect,
}

/// Whose format an RDB file has, where Redis's and Valkey's differ.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    #[default]
    Redis,
    Valkey,
}

pub fn directives() -> Vec<Directive> {
    vec![
        switch("rdbcompression", "yes")
            .sets(|config, value| config.persistence.compresses = value.is_on())
            .help("Compress long strings in snapshots."),
        switch("rdbchecksum", "yes")
            .immutable()
            .sets(|config, value| config.persistence.checksums = value.is_on())
            .help("End each snapshot with a checksum."),
        choice("rdb-dialect", "redis", "redis valkey")
            .sets(|config, value| {
                config.persistence.dialect = if value.text == b"valkey" { Dialect::Valkey } else { Dialect::Redis }
            })
            .help("Which of the two can open a snapshot that holds field TTLs. Redis has no such directive."),
    ]
}
