//! The directives of scripting, streams and ACL.

use std::path::PathBuf;

use super::directive::{Directive, choice, integer, memory, text};
use super::syntax::MAX;
use crate::values::stream::{BlockLimits, Window};

#[derive(Clone, Copy, Default)]
pub struct StreamSettings {
    /// 0 means any number, for both.
    pub block_bytes: usize,
    pub block_entries: usize,
    pub idempotence_seconds: u64,
    pub most_idempotent_ids: usize,
}

impl StreamSettings {
    pub fn block_limits(&self) -> BlockLimits {
        /// A block is saved as one listpack, whose size must fit 32 bits.
        const MOST_BYTES: usize = 1 << 30;
        let bytes =
            if self.block_bytes == 0 { MOST_BYTES } else { self.block_bytes.min(MOST_BYTES) };
        BlockLimits { bytes, entries: self.block_entries }
    }

    /// Of a new stream.
    pub fn window(&self) -> Window {
        Window {
            seconds: self.idempotence_seconds as u32,
            messages: self.most_idempotent_ids as u32,
        }
    }
}

#[derive(Clone, Default)]
pub struct AclSettings {
    pub file: Option<PathBuf>,
    pub log_len: usize,
    pub grants_all_channels: bool,
    /// From `user` lines: a name, then its rules.
    pub users: Vec<Vec<Vec<u8>>>,
    pub password_rank: PasswordRank,
}

/// Which wins where `requirepass` is set, and a `user` line or the ACL file declares the default
/// user too. It follows from where each was given.
#[derive(Clone, Copy, Default)]
pub enum PasswordRank {
    /// The declaration does, as in Redis.
    #[default]
    BelowDeclaration,
    /// `requirepass` does, unless the declaration has a password of its own.
    AboveNopass,
    /// `requirepass` is the user's only password.
    AboveDeclaration,
}

pub fn directives() -> Vec<Directive> {
    [scripting(), streams(), acl()].into_iter().flatten().collect()
}

fn scripting() -> Vec<Directive> {
    vec![
        integer("busy-reply-threshold lua-time-limit", "5000", 0..=MAX)
            .sets(|config, value| config.busy_after_millis = value.number as u64)
            .help("Milliseconds of one script after which other clients get BUSY. 0: they wait."),
        memory("lua-memory-limit", "1073741824", 4 << 20..=MAX)
            .sets(|config, value| config.lua_memory_limit = value.size())
            .help(
                "The most memory for Lua, and for one script's reply. Redis has no such directive.",
            ),
    ]
}

fn streams() -> Vec<Directive> {
    vec![
        memory("stream-node-max-bytes", "4096", 0..=MAX)
            .sets(|config, value| config.streams.block_bytes = value.size())
            .help("The size of a stream's blocks. 0: any."),
        integer("stream-node-max-entries", "100", 0..=MAX)
            .sets(|config, value| config.streams.block_entries = value.size())
            .help("The most entries in one of those blocks. 0: any number."),
        integer("stream-idmp-duration", "100", 1..=86400)
            .sets(|config, value| config.streams.idempotence_seconds = value.number as u64)
            .help("Seconds for which XADD remembers an idempotent id."),
        integer("stream-idmp-maxsize", "100", 1..=10000)
            .sets(|config, value| config.streams.most_idempotent_ids = value.size())
            .help("How many of those ids it remembers for each producer."),
    ]
}

fn acl() -> Vec<Directive> {
    vec![
        text("aclfile", "")
            .immutable()
            .sets(|config, value| config.acl.file = value.path())
            .help("A file of user lines, for ACL LOAD and ACL SAVE."),
        choice("acl-pubsub-default", "resetchannels", "allchannels resetchannels")
            .sets(|config, value| config.acl.grants_all_channels = value.text == b"allchannels")
            .help("The channels that a new user starts with."),
        integer("acllog-max-len", "128", 0..=MAX)
            .sets(|config, value| config.acl.log_len = value.size())
            .help("How many refusals ACL LOG keeps."),
    ]
}
