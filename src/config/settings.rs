//! The value of every setting.

use std::any::{Any, type_name};
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use super::acl::AclSettings;
use super::cluster::{ClusterMode, ClusterSettings};
use super::defrag::DefragSettings;
use super::directive::DirectiveOf;
use super::event_classes::EventClasses;
use super::eviction::Eviction;
use super::file_secrets::FileSecrets;
use super::output_limits::OutputLimits;
use super::persistence::PersistenceSettings;
use super::streams::StreamSettings;
use super::syntax::Permission;
use super::table::TableOf;
use super::{diagnostics, extras, replication, tls};
use crate::collections::PackLimits;
use crate::type_map::TypeMap;

pub type Directive = DirectiveOf<Config>;
pub type DirectiveTable = TableOf<Config>;

/// Every setting's value. The fields are the ones that Ruddle acts on; the directive that
/// sets each says what it means.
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

    pub persistence: PersistenceSettings,
    pub replication: replication::ReplicationSettings,
    pub eviction: Eviction,
    pub most_tracked_keys: usize,
    pub busy_after_millis: u64,
    pub lua_memory_limit: usize,
    pub defrag: DefragSettings,
    pub streams: StreamSettings,
    pub acl: AclSettings,
    pub tls: tls::TlsSettings,
    pub diagnostics: diagnostics::Diagnostics,
    pub cluster: ClusterSettings,
    pub extras: extras::Extras,
    pub(super) modules: TypeMap,

    /// The file that the settings came from, for CONFIG REWRITE.
    pub file: Option<PathBuf>,
    pub file_secrets: FileSecrets,
    /// Whether a flag holds a password, which `ps` would show.
    pub has_secret_flag: bool,
    /// From `rename-command`: the old name and the new, which is empty to remove the command.
    pub renamed_commands: Vec<(Vec<u8>, Vec<u8>)>,
    pub directives: DirectiveTable,
    /// What CONFIG GET answers, in the order of the directives.
    pub(super) texts: Vec<Vec<u8>>,
}

/// A service manager.
#[derive(Clone, Copy)]
pub enum Supervisor {
    Upstart,
    Systemd,
}

impl Supervisor {
    /// As `supervised` and INFO name it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Upstart => "upstart",
            Self::Systemd => "systemd",
        }
    }
}

impl Config {
    /// Every directive at its default.
    pub fn new(directives: DirectiveTable) -> Self {
        let texts = vec![Vec::new(); directives.all().len()];
        let mut config = Self { directives, texts, ..Self::default() };
        for directive in directives.all() {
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

    /// The settings of a module, which are found by their type.
    ///
    /// # Panics
    /// If no module has [directives](super::of_module) for an `S`.
    pub fn of_module<S: Any>(&self) -> &S {
        self.modules.get().unwrap_or_else(|| panic!("no directive sets a {}", type_name::<S>()))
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

    /// Whether keys are divided into slots: on a node, and with `cluster-enabled single`.
    pub fn has_slots(&self) -> bool {
        self.cluster.mode != ClusterMode::Off
    }

    /// Whether this is a node of a real cluster, and so may hold only a part of the keys.
    pub fn is_cluster_node(&self) -> bool {
        self.cluster.mode == ClusterMode::Node
    }

    pub fn check_cluster(&self) -> Result<(), &'static str> {
        match self.cluster.mode {
            _ if self.replication.primary.is_none() => Ok(()),
            ClusterMode::Off => Ok(()),
            ClusterMode::Single => Err("'replicaof' is not allowed with 'cluster-enabled single'"),
            ClusterMode::Node => {
                Err("'replicaof' is not allowed in a cluster; use CLUSTER REPLICATE")
            }
        }
    }

    /// A directive's value, in its canonical form.
    pub fn get(&self, directive: &Directive) -> &[u8] {
        &self.texts[directive.index]
    }

    /// The same, by the name of a directive that exists.
    pub fn text_of(&self, name: &str) -> &[u8] {
        self.get(self.directives.named(name.as_bytes()).expect("it is in the table"))
    }

    /// Changes a directive that exists, by name, to a value that it takes.
    pub fn assign(&mut self, name: &str, text: impl AsRef<[u8]>) {
        let directive = self.directives.named(name.as_bytes()).expect("it is in the table");
        self.set(directive, text.as_ref()).expect("the value is valid");
    }

    /// Changes a directive's value, or says what is wrong with the new one.
    pub fn set(&mut self, directive: &Directive, text: &[u8]) -> Result<(), String> {
        let value = directive.syntax.parse(text, self.get(directive))?;
        if let Some(why) = directive.refusal.filter(|_| value.text != directive.default.as_bytes())
        {
            return Err(why.into());
        }
        if let Some(apply) = &directive.apply {
            apply(self, &value);
        }
        self.texts[directive.index] = value.text;
        Ok(())
    }

    /// Whether the directive asks for something that Ruddle does not do.
    pub fn ignores(&self, directive: &Directive) -> bool {
        directive.is_inert() && self.get(directive) != directive.default.as_bytes()
    }

    /// Says in the log which of these directives ask for something that Ruddle does not do.
    pub fn log_inert<'a>(&self, directives: impl IntoIterator<Item = &'a Directive>) {
        for directive in directives {
            let name = directive.name();
            if self.ignores(directive) {
                tracing::warn!("'{name}' is accepted, but has no effect in Ruddle");
            } else if name == "tls-protocols" {
                for protocol in self.tls.obsolete_protocols() {
                    tracing::warn!("'{name}' names {protocol}, which Ruddle never speaks");
                }
            }
        }
    }
}
