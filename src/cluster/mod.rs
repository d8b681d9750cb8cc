//! A node of a Redis Cluster.
//!
//! ```text
//!   bus <---> state ---> nodes.conf
//!               |
//!               | reconcile, under all locks
//!               v
//!   routes, the role in replication, the holding of writes, the keys of lost slots
//! ```
//!
//! The [`State`] decides everything, and never waits for a shard. Commands never ask it where a key
//! belongs: they read the [`Routes`], which change only under all locks, and so stand still for as
//! long as a command runs.

mod bus;
mod driver;
pub mod message;
pub mod migration;
mod nodes_file;
mod reconcile;
mod routes;
mod routing;
mod slot_set;
pub mod state;
mod trimming;
mod viewpoint;
pub mod wire;

use std::sync::Arc;

pub use bus::{accept_forever, tick_forever};
pub use driver::{BUS_PORT_OFFSET, Locked, bus_port};
pub use nodes_file::read_layout;
use parking_lot::Mutex;
pub use reconcile::reconcile_forever;
pub use slot_set::SlotSet;
pub use state::State;
use tokio::sync::Notify;
pub use trimming::{delete_slots, trim_forever};
pub use viewpoint::Viewpoint;

use crate::config::Config;
use crate::engine::{Instance, Routing};
use routes::Routes;

/// The service is an `Option` of this.
pub struct Cluster {
    driver: Mutex<driver::Driver>,
    routes: Arc<Routes>,
    /// Signalled when the state has something to reconcile.
    changed: Notify,
    /// Signalled when it has links to dial.
    has_dials: Notify,
    trimming: trimming::Trimming,
    pub migrations: migration::Migrations,
}

impl Cluster {
    /// Reads and locks nodes.conf, or makes one.
    pub fn open(config: &Arc<Config>) -> Result<Self, String> {
        Ok(Self {
            driver: Mutex::new(driver::Driver::open(config)?),
            routes: Arc::default(),
            changed: Notify::new(),
            has_dials: Notify::new(),
            trimming: trimming::Trimming::default(),
            migrations: migration::Migrations::default(),
        })
    }

    pub fn of(instance: &Instance) -> Option<&Self> {
        instance.service::<Option<Self>>().as_ref()
    }

    /// Whether commands find the cluster up.
    pub fn is_serving(&self) -> bool {
        self.routes.table().is_up
    }

    /// This node's, or its primary's.
    pub fn shard_slots(&self) -> SlotSet {
        self.routes.table().shard_slots.clone()
    }

    pub fn routing(&self) -> Box<dyn Routing> {
        Box::new(routing::Router(self.routes.clone()))
    }
}
