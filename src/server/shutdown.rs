//! Stopping: let replicas catch up, make the data safe, and acknowledge nothing after that.

use std::io;
use std::pin::pin;
use std::sync::Arc;

use crate::clock::UnixMillis;
use crate::commands::Shutdown;
use crate::config::ShutdownOptions;
use crate::engine::Instance;
use crate::keyspace::{Pauser, Transaction};
use crate::persistence::{Persistence, has_whole_data, save_now, write_base_now};
use crate::replication::Replication;
use crate::resp::{Error, Result};

const FAILED: Error = Error::new("ERR Errors trying to SHUTDOWN. Check logs.");

/// How SHUTDOWN reaches this file.
pub const SERVICE: Shutdown = Shutdown {
    at_once: |instance, txn, options| {
        (!waits_for_replicas(instance, options)).then(|| {
            txn.lock_all_with_token();
            stop(instance, Some(txn), options)
        })
    },
    in_time: |instance, options| Box::pin(shut_down(instance, options)),
};

/// What SHUTDOWN and the signals do. If it fails, the server goes on.
pub async fn shut_down(instance: Arc<Instance>, options: ShutdownOptions) -> Result {
    let Instance { keyspace, scripting, .. } = &*instance;
    let is_saving = || saves_on_shutdown(&instance, options);
    let mut token = tokio::select! {
        biased;
        token = keyspace.token() => token,
        () = scripting.running.until_busy(), if !is_saving() => return stop(&instance, None, options),
    };
    if waits_for_replicas(&instance, options) {
        let txn = instance.exclusive(token);
        keyspace.pause.extend(Pauser::Shutdown, UnixMillis::MAX, false);
        drop(txn);
        let_replicas_catch_up(&instance).await?;
        token = keyspace.token().await;
    }
    stop(&instance, Some(&instance.exclusive(token)), options)
}

fn saves_on_shutdown(instance: &Instance, options: ShutdownOptions) -> bool {
    let config = instance.config();
    options.saves.unwrap_or(config.persistence.saves_by_itself())
        && config.persistence.uses_files
        && has_whole_data(instance)
}

fn waits_for_replicas(instance: &Instance, options: ShutdownOptions) -> bool {
    let end = instance.keyspace.journal.end().replication;
    !options.is_now
        && !instance.config().persistence.shutdown_patience.is_zero()
        && instance.service::<Replication>().has_replica_behind(end)
}

async fn let_replicas_catch_up(instance: &Instance) -> Result {
    tracing::info!("Waiting for replicas before shutting down.");
    let (keyspace, replication) = (&instance.keyspace, instance.service::<Replication>());
    let end = keyspace.journal.end().replication;
    let mut patience = pin!(tokio::time::sleep(instance.config().persistence.shutdown_patience));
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
fn stop(instance: &Instance, txn: Option<&Transaction>, options: ShutdownOptions) -> Result {
    let (keyspace, persistence) = (&instance.keyspace, instance.service::<Persistence>());
    let mut problems = Vec::new();
    let lacks_base = instance.config().persistence.aof.is_on
        && has_whole_data(instance)
        && !persistence.aof.status().is_whole();
    let flushed = match txn {
        _ if !lacks_base => persistence.aof.flush(keyspace),
        Some(txn) => write_base_now(instance, txn).map(drop),
        None => Err(io::Error::other("the append-only file has no base yet")),
    };
    problems.extend(flushed.err().map(|error| error.to_string()));
    if let Some(txn) = txn.filter(|_| saves_on_shutdown(instance, options)) {
        tracing::info!("Saving the final RDB snapshot before exiting.");
        problems.extend(save_now(instance, txn).err().map(|error| error.to_string()));
    }
    if !problems.is_empty() && !options.is_forced {
        tracing::warn!("Not shutting down, since data would be lost: {}", problems.join("; "));
        instance.unpause(Pauser::Shutdown);
        return Err(FAILED);
    }
    keyspace.pause.extend(Pauser::Shutdown, UnixMillis::MAX, true);
    persistence.cancel_any();
    instance.shutdown.notify_one();
    Ok(())
}
