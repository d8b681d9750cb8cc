//! The snapshot with which a replica begins, unless it can resume.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use super::replica::{Filter, Phase, Replica};
use super::state::Replication;
use crate::config::Config;
use crate::engine::Instance;
use crate::journal::LogPosition;
use crate::keyspace::Transaction;
use crate::persistence::contents::Contents;
use crate::persistence::snapshot::Snapshot;
use crate::persistence::{FullCopies, Persistence, Target};

pub const FULL_COPIES: FullCopies = FullCopies {
    are_wanted: |instance| instance.service::<Replication>().has_waiting_replica(),
    prepare,
};

/// Takes the waiting replicas that read the same dialect as the first.
fn prepare(instance: &Instance, txn: &Transaction) -> io::Result<(Contents, Box<dyn Target>)> {
    let mut replicas = instance.service::<Replication>().replicas();
    replicas.retain(|replica| replica.is_waiting());
    let dialect = replicas.first().map(|first| first.introduction.dialect()).unwrap_or_default();
    replicas.retain(|replica| replica.introduction.dialect() == dialect);
    let (copy, position) = FullCopy::begin(instance, replicas);
    let mut config = Config::clone(txn.config());
    config.persistence.dialect = dialect;
    let contents = Contents::rdb(txn, &config, &position.fields(), &instance.scripting.libraries());
    Ok((contents, Box::new(copy)))
}

/// For `redis-cli --functions-rdb`, and for `redis-cli --replica`, which wants only the stream.
pub fn send_without_keys(
    instance: &Instance,
    txn: &Transaction,
    replica: &Arc<Replica>,
    filter: Filter,
) -> io::Result<()> {
    let (copy, _) = FullCopy::begin(instance, vec![replica.clone()]);
    let libraries = match filter {
        Filter::Nothing => Vec::new(),
        Filter::Functions => instance.scripting.libraries(),
    };
    let file = instance.service::<Persistence>().scratch.create(&txn.config().dir)?;
    Contents::rdb(txn, txn.config(), &[], &libraries).write(std::iter::empty(), &file)?;
    copy.deliver(file)
}

/// The replicas that share one snapshot. If it is dropped undelivered, they are disconnected.
struct FullCopy {
    instance: Arc<Instance>,
    replicas: Vec<Arc<Replica>>,
}

impl FullCopy {
    /// Also returns where the stream goes on after the snapshot. All locks must be held.
    fn begin(instance: &Instance, replicas: Vec<Arc<Replica>>) -> (Self, LogPosition) {
        let position = instance.keyspace.journal.replication_log(|log| {
            log.prepare_for_snapshot();
            for replica in &replicas {
                if !replica.introduction.wants_only_snapshot && !replica.client.is_killed() {
                    log.add_reader(replica.client.clone(), log.offset());
                }
            }
            log.position()
        });
        for replica in &replicas {
            let mut status = replica.status.lock();
            status.phase = Phase::Saving;
            if replica.uses_psync {
                let LogPosition { id, offset, .. } = &position;
                status.preface.extend(format!("+FULLRESYNC {id} {offset}\r\n").as_bytes());
            }
            replica.client.wake();
        }
        (Self { instance: instance.shared(), replicas }, position)
    }

    fn deliver(mut self, file: File) -> io::Result<()> {
        let (length, file) = (file.metadata()?.len(), Arc::new(file));
        for replica in self.replicas.drain(..) {
            let mut status = replica.status.lock();
            status.preface.extend(format!("${length}\r\n").as_bytes());
            (status.phase, status.last_heard) =
                (Phase::Sending { file: file.clone(), unsent: 0..length }, Instant::now());
            replica.client.wake();
        }
        Ok(())
    }
}

impl Target for FullCopy {
    fn temp_path(&self) -> Option<PathBuf> {
        None
    }

    fn write(self: Box<Self>, instance: &Instance, snapshot: &mut Snapshot) -> io::Result<()> {
        let scratch = &instance.service::<Persistence>().scratch;
        let file = scratch.create(&instance.config().dir)?;
        snapshot
            .write(&instance.keyspace, &file)
            .inspect_err(|error| scratch.note_failure(error))?;
        self.deliver(file)
    }
}

impl Drop for FullCopy {
    fn drop(&mut self) {
        self.replicas.iter().for_each(|replica| self.instance.kill(&replica.client));
    }
}
