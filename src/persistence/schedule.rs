//! What runs by itself: snapshots that fall due, and the writing of the append-only file.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{sleep, timeout_at};

use super::state::{Attempts, Persistence, Purpose, has_whole_data};
use super::{job, rewrite, save};
use crate::config::{Config, Fsync};
use crate::engine::Instance;
use crate::keyspace::{Gate, Pauser, Transaction};
use crate::stats::Stat;
use crate::workers;

const SECOND: Duration = Duration::from_secs(1);
/// How soon a write to a full disk is tried again.
const WRITE_RETRY: Duration = Duration::from_millis(100);
const SAVE_RETRY: Duration = Duration::from_secs(5);
/// Each failed rewrite leaves one more part, so the pause after one doubles up to this.
const LONGEST_REWRITE_RETRY: Duration = Duration::from_secs(3600);

pub async fn schedule_forever(instance: Arc<Instance>) {
    loop {
        let _ = timeout_at(
            workers::next_beat(SECOND),
            instance.service::<Persistence>().has_news.notified(),
        )
        .await;
        if due(&instance).is_some() {
            let mut txn = instance.exclusive(instance.keyspace.token().await);
            if let Some(purpose) = due(&instance) {
                let _ = start(&instance, &mut txn, purpose);
            }
        }
    }
}

/// Begins a background snapshot. All locks must be held, between two transactions, and no job be
/// running.
pub fn start(instance: &Instance, txn: &mut Transaction, purpose: Purpose) -> std::io::Result<()> {
    let prepare = match purpose {
        Purpose::Save => save::prepare,
        Purpose::Rewrite => rewrite::prepare,
        Purpose::Sync => instance.service::<Persistence>().full_copies.prepare,
    };
    job::start(instance, txn, purpose, prepare)
}

/// Switches the append-only file on or off, after CONFIG SET. Switching it on takes a snapshot, which
/// must wait if the command is a part of a transaction.
pub fn follow_aof_setting(instance: &Instance, txn: &mut Transaction, is_in_transaction: bool) {
    let (is_wanted, persistence) =
        (txn.config().persistence.aof.is_on, instance.service::<Persistence>());
    if instance.is_loading() || is_wanted == persistence.aof.is_on() {
        return;
    }
    if !is_wanted {
        rewrite::stop_aof(instance);
    } else if !is_in_transaction && persistence.running().is_none() && has_whole_data(instance) {
        txn.lock_all_with_token();
        let _ = start(instance, txn, Purpose::Rewrite);
    }
    persistence.wake();
}

fn due(instance: &Instance) -> Option<Purpose> {
    let (keyspace, persistence) = (&instance.keyspace, instance.service::<Persistence>());
    let (config, now) = (instance.config(), keyspace.clock.now());
    let (wants_rewrite, wants_sync) =
        (wants_rewrite(instance, &config), (persistence.full_copies.are_wanted)(instance));
    let mut state = persistence.state.lock();
    // The clock may have been set back.
    state.last_save = state.last_save.min(now);
    if state.job.is_some()
        || !has_whole_data(instance)
        || keyspace.pause.is_held_by(Pauser::Shutdown, now)
    {
        return None;
    }
    let changes = (keyspace.stats.total(Stat::Changes) - state.saved_changes) as u64;
    let seconds = ((now - state.last_save) / 1000).max(0) as u64;
    let has_reached_save_point = config
        .persistence
        .save_points
        .iter()
        .any(|point| changes >= point.changes && seconds >= point.seconds);
    // Writes are refused after a failure, so no save point would bring the next attempt.
    let wants_save = config.persistence.saves_by_itself()
        && (has_reached_save_point || keyspace.gates.has_any(Gate::SAVE_FAILED));
    let rewrite_retry =
        SECOND.saturating_mul(2u32.saturating_pow(state.rewrites.failures_in_a_row));

    if state.rewrites.is_due(wants_rewrite, rewrite_retry.min(LONGEST_REWRITE_RETRY)) {
        Some(Purpose::Rewrite)
    } else if wants_sync {
        Some(Purpose::Sync)
    } else {
        state.saves.is_due(wants_save, SAVE_RETRY).then_some(Purpose::Save)
    }
}

fn wants_rewrite(instance: &Instance, config: &Config) -> bool {
    let (settings, aof) = (&config.persistence.aof, &instance.service::<Persistence>().aof);
    let status = aof.status();
    let growth_percent =
        status.bytes.saturating_sub(status.base_bytes) * 100 / status.base_bytes.max(1);
    let has_grown = status.bytes > settings.least_rewritten_bytes
        && (1..=growth_percent).contains(&settings.rewrite_growth_percent);
    settings.is_on && (!aof.is_on() || has_grown || status.sync_error.is_some())
}

impl Attempts {
    fn is_due(&self, is_wanted: bool, pause_after_failure: Duration) -> bool {
        let is_resting = self.failures_in_a_row > 0
            && self.last_end.is_some_and(|end| end.elapsed() < pause_after_failure);
        self.is_scheduled || (is_wanted && !is_resting)
    }
}

/// Writes the journal to the append-only file, and lets out the replies that waited for that.
pub async fn write_forever(instance: Arc<Instance>) {
    loop {
        instance.keyspace.journal.until_unwritten().await;
        // The other connections that are ready go first, so that one write serves them all.
        tokio::task::yield_now().await;
        while write_once(&instance).await.is_err() {
            sleep(WRITE_RETRY).await;
        }
    }
}

async fn write_once(instance: &Arc<Instance>) -> std::io::Result<()> {
    let aof = &instance.service::<Persistence>().aof;
    let end = aof.write(&instance.keyspace)?;
    if fsync(instance) == Fsync::Always {
        sync(instance).await?;
    }
    aof.release(end);
    Ok(())
}

/// The fsync of `everysec`. It also catches up after a change of mode.
pub async fn sync_forever(instance: Arc<Instance>) {
    loop {
        let pause = sleep(SECOND);
        let status = instance.service::<Persistence>().aof.status();
        let is_owed = status.synced.file < status.written.file && fsync(&instance) != Fsync::Never;
        if is_owed {
            let _ = sync(&instance).await;
        }
        pause.await;
    }
}

async fn sync(instance: &Arc<Instance>) -> std::io::Result<()> {
    let instance = instance.clone();
    tokio::task::spawn_blocking(move || {
        instance.service::<Persistence>().aof.sync(&instance.keyspace)
    })
    .await?
}

fn fsync(instance: &Instance) -> Fsync {
    let settings = &instance.config().persistence.aof;
    let is_skipped =
        settings.skips_fsync_while_saving && instance.service::<Persistence>().running().is_some();
    if is_skipped { Fsync::Never } else { settings.fsync }
}
