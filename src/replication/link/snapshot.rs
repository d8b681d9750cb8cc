//! A full synchronization. The snapshot is stored and read through once before it replaces
//! anything, so one that is cut short, damaged or of an unknown type leaves the old data in place.

use std::fs::File;
use std::io::{self, Seek, Write};

use super::{Break, SECOND, Wire, check_generation, patiently};
use crate::engine::{Instance, serve_waiters};
use crate::keyspace::Gate;
use crate::persistence::{
    ExpiredKeys, Loader, Persistence, check_snapshot, finish_loading, stop_aof,
};
use crate::replication::state::{LinkPhase, drop_replicas};
use crate::stats::Stat;

const MARK_BYTES: usize = 40;

pub async fn take_over(wire: &mut Wire, id: String, offset: u64) -> Result<(), Break> {
    let file = download(wire).await?;
    let (instance, generation) = (wire.instance.clone(), wire.generation);
    let mut loading =
        tokio::task::spawn_blocking(move || load(&instance, generation, &file, id, offset));
    loop {
        match tokio::time::timeout(SECOND, &mut loading).await {
            Ok(outcome) => return outcome.map_err(io::Error::from)?,
            // If the primary is gone, that shows after the load, which cannot be called off.
            Err(_) => drop(wire.send_bytes(b"\n").await),
        }
    }
}

/// It comes with its length first, or else between two copies of a random mark.
async fn download(wire: &mut Wire) -> io::Result<File> {
    let instance = wire.instance.clone();
    let mut file = instance.service::<Persistence>().scratch.create(&instance.config().dir)?;
    wire.show(LinkPhase::Syncing { received_bytes: 0 });
    let header = wire.line().await?;
    let mark =
        header.strip_prefix("$EOF:").map(str::as_bytes).filter(|mark| mark.len() == MARK_BYTES);
    let length = header
        .strip_prefix('$')
        .and_then(|length| length.parse().ok())
        .or(mark.map(|_| usize::MAX));
    let length = length
        .ok_or_else(|| io::Error::other(format!("it sent '{header}' in place of a snapshot")))?;

    let (mut received, mut tail) = (0, Vec::new());
    while received < length && mark != Some(&tail) {
        let storing = wire.receive(length - received, |bytes| {
            tail.extend_from_slice(&bytes[bytes.len().saturating_sub(MARK_BYTES)..]);
            tail.drain(..tail.len().saturating_sub(MARK_BYTES));
            file.write_all(bytes).map(|()| bytes.len())
        });
        let stored = patiently(&instance, storing).await?;
        received += stored
            .inspect_err(|error| instance.service::<Persistence>().scratch.note_failure(error))?;
        wire.show(LinkPhase::Syncing { received_bytes: received as u64 });
    }
    file.set_len((received - mark.map_or(0, <[u8]>::len)) as u64)?;
    Ok(file)
}

fn load(
    instance: &Instance,
    generation: u64,
    mut file: &File,
    id: String,
    offset: u64,
) -> Result<(), Break> {
    let keyspace = &instance.keyspace;
    file.rewind()?;
    check_snapshot(instance, file)
        .map_err(|error| Break::Refused(format!("its snapshot is refused: {error}")))?;
    file.rewind()?;

    let mut txn = instance.exclusive(keyspace.blocking_token());
    check_generation(instance, generation)?;
    keyspace.gates.set(Gate::LOADING, true);
    instance.service::<Persistence>().cancel_any();
    stop_aof(instance);
    drop_replicas(instance);
    keyspace.journal.replication_log(|log| log.forget());

    let mut loader = Loader::sharing_locks(instance, &mut txn);
    loader.discard_everything();
    keyspace.gates.set(Gate::TORN, false);
    let loaded =
        loader.load_snapshot(file, ExpiredKeys::Keep).inspect_err(|_| loader.discard_everything());
    if let Ok(position) = &loaded {
        keyspace.journal.replication_log(|log| log.restart(id, offset, position.database));
    }
    let keys: usize = txn.key_counts().map(|(_, count)| count.keys as usize).sum();
    txn.counters().add(Stat::Changes, keys as i64);
    finish_loading(instance, &mut txn);
    txn.ready_everything();
    serve_waiters(instance, &mut txn);
    txn.finish();
    Ok(loaded.map(drop)?)
}
