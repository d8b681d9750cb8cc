//! Stopping: let replicas catch up, make the data safe, and acknowledge nothing after that.

use std::io;
use std::pin::pin;
use std::sync::Arc;

use super::prelude::*;
use super::{Instance, persistence};
use crate::clock::UnixMillis;
use crate::config::ShutdownOptions;
use crate::keyspace::{Pauser, Transaction};

const FAILED: Error = Error::new("ERR Errors trying to SHUTDOWN. Check logs.");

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
    if call.txn.has_token() && !instance.waits_for_replicas(options) {
        call.txn.lock_all_with_token();
        instance.stop(Some(call.txn), options)?;
        call.session.is_closing = true;
        return Ok(());
    }
    let (instance, client) = (instance.shared(), call.session.client.clone());
    call.defer(async move {
        instance.clone().shut_down(options).await?;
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
    call.instance.replication.progress.notify_waiters();
    call.reply.ok();
    Ok(())
}

impl Instance {
    /// What SHUTDOWN and the signals do. If it fails, the server goes on.
    pub async fn shut_down(self: Arc<Self>, options: ShutdownOptions) -> Result {
        let Self { keyspace, scripting, .. } = &*self;
        let is_saving = || self.saves_on_shutdown(options);
        let mut token = tokio::select! {
            biased;
            token = keyspace.token() => token,
            () = scripting.running.until_busy(), if !is_saving() => return self.stop(None, options),
        };
        if self.waits_for_replicas(options) {
            let txn = self.exclusive(token);
            keyspace.pause.extend(Pauser::Shutdown, UnixMillis::MAX, false);
            drop(txn);
            self.let_replicas_catch_up().await?;
            token = keyspace.token().await;
        }
        self.stop(Some(&self.exclusive(token)), options)
    }

    fn saves_on_shutdown(&self, options: ShutdownOptions) -> bool {
        let config = self.config();
        options.saves.unwrap_or(persistence::saves_by_itself(&config))
            && config.persistence.uses_files
            && self.has_whole_data()
    }

    fn waits_for_replicas(&self, options: ShutdownOptions) -> bool {
        let end = self.keyspace.journal.end().replication;
        !options.is_now
            && !self.config().persistence.shutdown_patience.is_zero()
            && self.replication.has_replica_behind(end)
    }

    async fn let_replicas_catch_up(&self) -> Result {
        tracing::info!("Waiting for replicas before shutting down.");
        let Self { keyspace, replication, .. } = self;
        let end = keyspace.journal.end().replication;
        let mut patience = pin!(tokio::time::sleep(self.config().persistence.shutdown_patience));
        replication.ask_for_acks(keyspace, end);
        loop {
            let progress = replication.progress.notified();
            if !keyspace.pause.is_held_by(Pauser::Shutdown, keyspace.clock.now()) {
                return Err(FAILED);
            }
            if !replication.has_replica_behind(end) {
                return Ok(());
            }
            tokio::select! {
                () = progress => {}
                () = &mut patience => break,
            }
        }
        tracing::warn!("Shutting down although a replica is still behind.");
        Ok(())
    }

    /// `txn` holds all locks. There is none while a script is busy, and then nothing is saved.
    fn stop(&self, txn: Option<&Transaction>, options: ShutdownOptions) -> Result {
        let Self { keyspace, persistence, .. } = self;
        let mut problems = Vec::new();
        let lacks_base = self.config().persistence.aof.is_on
            && self.has_whole_data()
            && !persistence.aof.status().is_whole();
        let flushed = match txn {
            _ if !lacks_base => persistence.aof.flush(keyspace),
            Some(txn) => self.write_base_now(txn).map(drop),
            None => Err(io::Error::other("the append-only file has no base yet")),
        };
        problems.extend(flushed.err().map(|error| error.to_string()));
        if let Some(txn) = txn.filter(|_| self.saves_on_shutdown(options)) {
            tracing::info!("Saving the final RDB snapshot before exiting.");
            problems.extend(self.save_now(txn).err().map(|error| error.to_string()));
        }
        if !problems.is_empty() && !options.is_forced {
            tracing::warn!("Not shutting down, since data would be lost: {}", problems.join("; "));
            self.unpause(Pauser::Shutdown);
            return Err(FAILED);
        }
        keyspace.pause.extend(Pauser::Shutdown, UnixMillis::MAX, true);
        persistence.cancel_any();
        self.shutdown.notify_one();
        Ok(())
    }
}
