//! How a cluster has its say in whether a request may run on this node.

use super::args::Args;
use super::session::Session;
use super::table::Command;
use crate::config::Config;
use crate::keyspace::Transaction;
use crate::resp::{Error, Request, Result};
use crate::script::{ScriptFlags, Scripting};

pub trait Routing: Send + Sync {
    /// Looks at a connection's request, and for EXEC at the commands that it would run. While a slot
    /// is moving the answer depends on which keys are there, so `txn` holds their shards. It is `None`
    /// for a request that is about to be refused anyway.
    fn check_request(
        &self,
        scripting: &Scripting,
        config: &Config,
        session: &Session,
        txn: Option<&Transaction>,
        command: &Command,
        request: Request,
    ) -> Result;

    /// Whether an error is one of [`Self::check_request`]. Cluster clients act on those, so EXEC
    /// passes them on as they are.
    fn is_own_error(&self, error: &Error) -> bool;

    /// Looks at a script before it runs. `flags` is `None` if it has no shebang.
    fn begin_script(
        &self,
        flags: Option<ScriptFlags>,
        keys: Args,
    ) -> Result<Box<dyn ScriptRouting>>;
}

/// The same for each command of one run of a script.
pub trait ScriptRouting {
    fn check(
        &mut self,
        session: &Session,
        txn: &Transaction,
        command: &Command,
        request: Request,
    ) -> Result;
}
