//! The TCP listeners, which CONFIG SET can move.

use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::task::AbortHandle;

use super::listener::Listener;
use crate::commands::Relisten;
use crate::config::Config;
use crate::engine::Instance;

pub struct Ports {
    instance: Weak<Instance>,
    open: Mutex<Vec<(Arc<Listener>, AbortHandle)>>,
}

impl Ports {
    pub fn new(instance: &Arc<Instance>) -> Self {
        Self { instance: Arc::downgrade(instance), open: Mutex::default() }
    }

    /// Call it within the runtime.
    pub fn open(&self, listeners: Vec<Listener>) {
        let Some(instance) = self.instance.upgrade() else { return };
        let start = |listener: Arc<Listener>| (listener.clone(), listener.start(instance.clone()));
        self.open.lock().extend(listeners.into_iter().map(Arc::new).map(start));
    }

    pub fn addresses(&self) -> Vec<SocketAddr> {
        self.open.lock().iter().filter_map(|(listener, _)| listener.address()).collect()
    }

    pub fn close(&self) {
        for (listener, task) in self.open.lock().drain(..) {
            task.abort();
            listener.stop_listening();
        }
    }
}

impl Relisten for Ports {
    /// The old ones close first, since a new address may overlap an old one.
    fn relisten(&self, old: &Config, new: &Config) -> io::Result<()> {
        self.close();
        let outcome = Listener::all_tcp(new).map(|listeners| self.open(listeners));
        if outcome.is_err() {
            self.open(Listener::all_tcp(old)?);
        }
        outcome
    }
}
