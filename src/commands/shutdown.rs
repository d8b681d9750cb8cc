//! SHUTDOWN.

use std::pin::Pin;
use std::sync::Arc;

use crate::config::ShutdownOptions;
use crate::engine::Instance;
use crate::engine::prelude::*;
use crate::keyspace::{Pauser, Transaction};
use crate::replication::Replication;

/// The service that stops the server. If it fails, the server goes on.
pub struct Shutdown {
    /// For a caller that has the token. `None` if there are replicas to wait for.
    pub at_once: fn(&Instance, &mut Transaction, ShutdownOptions) -> Option<Result>,
    pub in_time: fn(Arc<Instance>, ShutdownOptions) -> Stopping,
}

type Stopping = Pin<Box<dyn Future<Output = Result> + Send>>;

pub fn command() -> Command {
    let flags =
        ADMIN | NOSCRIPT | LOADING | STALE | NO_MULTI | ALLOW_BUSY | ALL_SHARDS | INTERRUPTS;
    Command::new("shutdown", -1, flags, shutdown)
        .since("1.0.0")
        .syntax("[NOSAVE|SAVE] [NOW] [FORCE] [ABORT]")
        .summary("Saves if there are save points, and stops the server.")
}

fn shutdown(call: &mut Call) -> Result {
    let (mut options, mut aborts) = (ShutdownOptions::default(), false);
    while let Some(option) = call.args.option() {
        match &*option {
            b"SAVE" if options.saves != Some(false) => options.saves = Some(true),
            b"NOSAVE" if options.saves != Some(true) => options.saves = Some(false),
            b"FORCE" => options.is_forced = true,
            b"NOW" => options.is_now = true,
            b"ABORT" => aborts = true,
            _ => return Err(Error::SYNTAX),
        }
    }
    if aborts {
        return if options == ShutdownOptions::default() {
            abort(call)
        } else {
            Err(Error::SYNTAX)
        };
    }
    let instance = call.instance;
    if options.saves != Some(false) {
        instance.scripting.running.check_not_busy()?;
    }
    tracing::warn!("User requested shutdown...");
    let &Shutdown { at_once, in_time } = instance.service();
    if call.txn.has_token()
        && let Some(outcome) = at_once(instance, call.txn, options)
    {
        outcome?;
        call.session.is_closing = true;
        return Ok(());
    }
    let (instance, client) = (instance.shared(), call.session.client.clone());
    call.defer(async move {
        in_time(instance.clone(), options).await?;
        instance.kill(&client);
        Ok(Reply::default())
    })
}

fn abort(call: &mut Call) -> Result {
    if !call.instance.keyspace.pause.is_held_by(Pauser::Shutdown, call.txn.now()) {
        return Err(Error::new("ERR No shutdown in progress."));
    }
    tracing::info!("Shutdown manually aborted.");
    call.instance.unpause(Pauser::Shutdown);
    call.instance.service::<Replication>().progress.notify_waiters();
    call.reply.ok();
    Ok(())
}
