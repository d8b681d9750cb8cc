//! What a server is made of: its commands and its services.

use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use tokio::sync::watch;

use super::listener::OpenSockets;
use super::shutdown;
use crate::cluster::SingleNode;
use crate::commands::{self, IdleTargets, Listeners};
use crate::config::Config;
use crate::engine::{CommandTable, Instance, Parts, Routing};
use crate::persistence::Persistence;
use crate::replication::{self, Replication};
use crate::tls;
use crate::type_map::TypeMap;

pub fn command_table() -> &'static CommandTable {
    static TABLE: LazyLock<CommandTable> =
        LazyLock::new(|| CommandTable::new(commands::families()));
    &TABLE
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
    let routing =
        config.extras.cluster.is_enabled.then(|| Box::new(SingleNode) as Box<dyn Routing>);
    Instance::new(settings, Parts { commands: command_table(), routing, services })
}
