//! What a server is made of: its commands, its modules and its services.

use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use tokio::sync::watch;

use super::listener::OpenSockets;
use super::shutdown;
use crate::cluster::Cluster;
use crate::commands::{self, IdleTargets, Listeners};
use crate::config::{self, Config, DirectiveTable};
use crate::engine::table::{Group, Release};
use crate::engine::{CommandTable, Instance, Parts};
use crate::modules::{self, Module};
use crate::persistence::Persistence;
use crate::replication::{self, Replication};
use crate::tls;
use crate::type_map::TypeMap;
use crate::values::ModuleType;

static MODULES: &[&Module] = &[
    &modules::bloom::MODULE,
    &modules::cuckoo::MODULE,
    &modules::count_min::MODULE,
    &modules::top_k::MODULE,
    &modules::t_digest::MODULE,
    &modules::json::MODULE,
    &modules::timeseries::MODULE,
    &modules::vector_set::MODULE,
    &modules::search::MODULE,
];

/// The server's own, and its modules'.
pub fn directives() -> DirectiveTable {
    static TABLE: LazyLock<DirectiveTable> = LazyLock::new(|| {
        let directives = MODULES.iter().flat_map(|module| (module.directives)()).collect();
        config::directive_table(directives, MODULES.iter().map(|module| module.library).collect())
    });
    *TABLE
}

pub fn command_table() -> &'static CommandTable {
    static TABLE: LazyLock<CommandTable> = LazyLock::new(|| {
        let mut families = commands::families();
        for module in MODULES {
            let release = Release { name: module.name, version: module.version };
            let group =
                Group { name: "module", category: module.acl_category, module: Some(release) };
            families.push((group, (module.commands)()));
        }
        CommandTable::new(families)
    });
    &TABLE
}

/// The types of value that the modules add.
pub fn module_types() -> Vec<&'static ModuleType> {
    MODULES.iter().flat_map(|module| module.types).copied().collect()
}

pub fn instance(settings: watch::Sender<Arc<Config>>) -> Result<Arc<Instance>, String> {
    let config = settings.borrow().clone();
    config.check_files()?;
    let mut services = TypeMap::default();
    services.insert(Persistence::new(replication::FULL_COPIES));
    services.insert(Replication::default());
    services.insert(tls::CurrentAcceptor(Mutex::new(tls::acceptor(&config)?)));
    services.insert(OpenSockets::default());
    services.insert(Listeners::default());
    services.insert(IdleTargets::default());
    services.insert(shutdown::SERVICE);
    let cluster = config.has_slots().then(|| Cluster::open(&config)).transpose()?;
    let routing = cluster.as_ref().map(Cluster::routing);
    services.insert(cluster);
    Instance::new(
        settings,
        Parts { commands: command_table(), module_types: module_types(), routing, services },
    )
    .inspect(modules::search::attach)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::table::{Prefetched, syntax};

    #[test]
    fn what_a_command_prefetches_is_a_member_or_a_field() {
        let prefetching = command_table().all().filter_map(|it| Some((it, it.prefetched?)));
        let prefetching = Vec::from_iter(prefetching);
        assert!(!prefetching.is_empty());
        for (command, prefetched) in prefetching {
            let (index, names): (_, &[_]) = match prefetched {
                Prefetched::Member(index) => (index, &["member", "field", "member1"]),
                Prefetched::Element(index) => (index, &["index"]),
                Prefetched::Start => (1, &["key"]),
            };
            let syntax = syntax::plain(command.syntax).replace(['(', ')', '.'], "");
            let mut required = syntax.split(['[', ']']).step_by(2).flat_map(str::split_whitespace);
            let argument = required.nth(index - 1).unwrap();
            assert!(names.contains(&argument), "{}: {argument}", command.name);
        }
    }
}
