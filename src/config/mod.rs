//! Settings. One [table of directives](Directive::all) drives redis.conf, the command line,
//! CONFIG GET, SET and REWRITE, and `redis.conf.example`.

mod diagnostics;
mod directive;
mod directives;
mod environment;
mod event_classes;
mod eviction;
#[cfg(test)]
mod example;
mod extras;
mod features;
mod flags;
mod inert;
mod output_limits;
mod persistence;
mod reader;
mod refused;
mod replication;
mod rewrite;
mod syntax;
#[cfg(test)]
mod tests;
mod tls;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

pub use directive::{Directive, Mutability};
pub use environment::{Environment, FileSecrets};
pub use event_classes::EventClasses;
pub use eviction::{Eviction, Victims};
pub use extras::EndpointType;
pub use features::{AclSettings, PasswordRank, StreamSettings};
pub use output_limits::OutputLimits;
pub use persistence::{Dialect, Fsync, PersistenceSettings, ShutdownOptions};
pub use reader::{Reader, lines};
pub use replication::{Address, Deletion, ErrorBehavior};
pub use rewrite::{replace_file, rewrite};
pub use tls::{CertificateField, TlsIdentity};

use crate::collections::PackLimits;
use crate::values::bloom;
use crate::values::set::SetLimits;

/// Every setting's value. The fields are the ones that Ruddle acts on; [`Directive::all`] says what
/// each means.
#[derive(Clone, Default)]
pub struct Config {
    pub bind: Vec<String>,
    pub port: u16,
    pub tcp_backlog: i32,
    pub tcp_keepalive: Option<Duration>,
    pub unix_socket: Option<PathBuf>,
    pub unix_socket_mode: u32,
    pub unix_socket_group: Option<OsString>,
    /// 0 means none.
    pub socket_mark: u32,
    pub protected_mode: bool,
    pub password: Vec<u8>,
    pub debug_command: Permission,
    pub protected_configs: Permission,

    pub max_clients: usize,
    pub idle_timeout: Option<Duration>,
    pub query_buffer_limit: usize,
    pub output_limits: OutputLimits,
    pub longest_bulk: usize,

    pub worker_threads: usize,
    pub daemonize: bool,
    /// Those that `supervised` allows.
    pub possible_supervisors: &'static [Supervisor],
    /// The one of them that has started the process. No directive sets it.
    pub supervisor: Option<Supervisor>,
    pub dir: PathBuf,
    pub pid_file: Option<PathBuf>,
    pub log_file: Option<PathBuf>,
    pub log_level: Option<tracing::Level>,

    pub databases: usize,
    pub notified_events: EventClasses,

    pub hash_packing: PackLimits,
    pub set_packing: PackLimits,
    pub most_intset_members: usize,
    pub sorted_set_packing: PackLimits,
    /// Positive: items in a block. -1 to -5: a block of 4, 8, 16, 32 or 64 KB.
    pub list_block_size: i64,
    pub longest_sparse_hll: usize,
    pub bloom_defaults: bloom::Parameters,

    pub persistence: PersistenceSettings,
    pub replication: replication::ReplicationSettings,
    pub eviction: Eviction,
    pub most_tracked_keys: usize,
    pub busy_after_millis: u64,
    pub lua_memory_limit: usize,
    pub streams: StreamSettings,
    pub acl: AclSettings,
    pub tls: tls::TlsSettings,
    pub diagnostics: diagnostics::Diagnostics,
    pub extras: extras::Extras,

    /// The file that the settings came from, for CONFIG REWRITE.
    pub file: Option<PathBuf>,
    pub file_secrets: FileSecrets,
    /// Whether a flag holds a password, which `ps` would show.
    pub has_secret_flag: bool,
    /// From `rename-command`: the old name and the new, which is empty to remove the command.
    pub renamed_commands: Vec<(Vec<u8>, Vec<u8>)>,
    /// What CONFIG GET answers, in the order of [`Directive::all`].
    texts: Vec<Vec<u8>>,
}

/// Who may use a dangerous feature.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Permission {
    #[default]
    Nobody,
    LocalClients,
    Everybody,
}

impl Permission {
    pub fn admits(self, is_local: bool) -> bool {
        self == Self::Everybody || (self == Self::LocalClients && is_local)
    }
}

/// A service manager.
#[derive(Clone, Copy)]
pub enum Supervisor {
    Upstart,
    Systemd,
}

impl Supervisor {
    /// As `supervised` and INFO spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Upstart => "upstart",
            Self::Systemd => "systemd",
        }
    }
}

impl Config {
    /// Every directive at its default.
    pub fn standard() -> Self {
        let mut config =
            Self { texts: vec![Vec::new(); Directive::all().len()], ..Self::default() };
        for directive in Directive::all() {
            config.set(directive, directive.default.as_bytes()).expect("a default is valid");
        }
        config.persistence.uses_files = true;
        config
    }

    /// How many threads run commands.
    pub fn workers(&self) -> usize {
        match self.worker_threads {
            0 => std::thread::available_parallelism().map_or(1, usize::from),
            chosen => chosen,
        }
    }

    pub fn set_limits(&self) -> SetLimits {
        SetLimits { most_integers: self.most_intset_members, packing: self.set_packing }
    }

    /// The snapshot's path. An empty `dbfilename` names no file, so nothing is loaded from one.
    pub fn snapshot_file(&self) -> Option<PathBuf> {
        let name = &self.persistence.file_name;
        (!name.as_os_str().is_empty()).then(|| self.dir.join(name))
    }

    /// Where a save puts the snapshot. With an empty `dbfilename` that fails.
    pub fn dump_path(&self) -> PathBuf {
        self.dir.join(&self.persistence.file_name)
    }

    pub fn check_files(&self) -> Result<(), &'static str> {
        let aof = &self.persistence.aof;
        if aof.is_on && !self.persistence.uses_files {
            Err("an embedded server uses no files, so 'appendonly' must be no")
        } else if aof.file_name.as_os_str().is_empty() {
            Err("appendfilename can't be empty")
        } else if aof.directory_name.as_os_str().is_empty() {
            Err("appenddirname can't be empty")
        } else {
            Ok(())
        }
    }

    /// A directive's value, in its canonical spelling.
    pub fn get(&self, directive: &Directive) -> &[u8] {
        &self.texts[directive.index]
    }

    /// The same, by the name of a directive that exists.
    pub fn text_of(&self, name: &str) -> &[u8] {
        self.get(Directive::named(name.as_bytes()).expect("it is in the table"))
    }

    /// Changes a directive's value, or says what is wrong with the new one.
    pub fn set(&mut self, directive: &Directive, text: &[u8]) -> Result<(), String> {
        let value = directive.syntax.parse(text, self.get(directive))?;
        if let Some(why) = directive.refusal.filter(|_| value.text != directive.default.as_bytes())
        {
            return Err(why.into());
        }
        if let Some(apply) = directive.apply {
            apply(self, &value);
        }
        self.texts[directive.index] = value.text;
        Ok(())
    }

    /// Says in the log which of these directives ask for something that Ruddle does not do.
    pub fn log_inert<'a>(&self, directives: impl IntoIterator<Item = &'a Directive>) {
        for directive in directives {
            let name = directive.name();
            if directive.is_inert() && self.get(directive) != directive.default.as_bytes() {
                tracing::warn!("'{name}' is accepted, but has no effect in Ruddle");
            } else if name == "tls-protocols" {
                for protocol in self.tls.obsolete_protocols() {
                    tracing::warn!("'{name}' names {protocol}, which Ruddle never speaks");
                }
            }
        }
    }
}
