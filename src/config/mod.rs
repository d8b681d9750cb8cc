//! Settings. One [table of directives](directive_table) drives redis.conf, the command line, the
//! environment, CONFIG GET, SET and REWRITE, and `redis.conf.example`.
//!
//! A subject such as TLS has one file, with its settings and the directives that set them.

mod acl;
mod cluster;
mod defrag;
mod diagnostics;
mod directive;
mod environment;
mod event_classes;
mod eviction;
#[cfg(test)]
mod example;
mod extras;
mod file_secrets;
mod flags;
mod general;
mod inert;
mod libraries;
mod output_limits;
mod persistence;
mod reader;
mod refused;
mod replication;
mod rewrite;
mod settings;
mod streams;
mod syntax;
mod table;
#[cfg(test)]
mod tests;
mod tls;

use std::any::Any;

pub use acl::{AclSettings, PasswordRank};
pub use cluster::{ClusterMode, ClusterSettings, EndpointType, LocalNode, is_plain_name};
pub use directive::{DirectiveOf, Mutability};
pub use environment::Environment;
pub use event_classes::EventClasses;
pub use eviction::{Eviction, Victims};
pub use libraries::Library;
pub use output_limits::OutputLimits;
pub use persistence::{Dialect, Fsync, ShutdownOptions};
pub use reader::{Reader, lines};
pub use replication::{Address, Deletion, ErrorBehavior};
pub use rewrite::{replace_file, rewrite};
pub use settings::{Config, Directive, DirectiveTable, Supervisor};
pub use tls::{CertificateField, TlsIdentity};

/// The server's own directives, and those of its modules.
pub fn directive_table(of_modules: Vec<Directive>, libraries: Vec<Library>) -> DirectiveTable {
    let subjects = [
        general::directives(),
        within(defrag::directives(), |config| &mut config.defrag),
        within(streams::directives(), |config| &mut config.streams),
        of_modules,
        within(persistence::directives(), |config| &mut config.persistence),
        within(replication::directives(), |config| &mut config.replication),
        within(eviction::directives(), |config| &mut config.eviction),
        within(acl::directives(), |config| &mut config.acl),
        within(tls::directives(), |config| &mut config.tls),
        within(diagnostics::directives(), |config| &mut config.diagnostics),
        within(cluster::directives(), |config| &mut config.cluster),
        within(extras::directives(), |config| &mut config.extras),
        refused::directives(),
        inert::directives(),
    ];
    DirectiveTable::new(subjects.into_iter().flatten().collect(), libraries)
}

/// A module's directives, which set the `S` that [`Config::of_module`] returns.
pub fn of_module<S>(directives: Vec<DirectiveOf<S>>) -> Vec<Directive>
where
    S: Any + Clone + Default + Send + Sync,
{
    within(directives, |config| config.modules.make_mut())
}

fn within<S: 'static>(
    directives: Vec<DirectiveOf<S>>,
    part: fn(&mut Config) -> &mut S,
) -> Vec<Directive> {
    directives.into_iter().map(|directive| directive.within(part)).collect()
}
