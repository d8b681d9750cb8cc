//! What other connections can know of a running script, and do about it.

use std::pin::pin;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering};
use std::time::Instant;

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::resp::{Error, OwnedRequest, Result};

const CLEAN: u8 = 0;
const HAS_WRITTEN: u8 = 1;
const KILLED: u8 = 2;

#[derive(Default)]
pub struct Running {
    /// A script's first write and a kill race to change this from `CLEAN`, and only one wins.
    fate: AtomicU8,
    is_busy: AtomicBool,
    became_busy: Notify,
    pub busy: Mutex<Option<Busy>>,
    /// Of libraries and of functions, which FUNCTION STATS gives even while one is busy.
    pub library_counts: Mutex<[usize; 2]>,
}

/// A script that has run past `busy-reply-threshold`.
pub struct Busy {
    pub is_function: bool,
    pub request: OwnedRequest,
    pub started: Instant,
}

impl Busy {
    pub fn error(&self) -> Error {
        let kind = if self.is_function { "FUNCTION" } else { "SCRIPT" };
        format!(
            "BUSY Redis is busy running a script. You can only call {kind} KILL or SHUTDOWN NOSAVE."
        )
        .into()
    }
}

impl Running {
    #[inline]
    pub fn is_busy(&self) -> bool {
        self.is_busy.load(Ordering::Acquire)
    }

    pub fn check_not_busy(&self) -> Result {
        self.busy.lock().as_ref().map_or(Ok(()), |busy| Err(busy.error()))
    }

    /// Completes once a script is busy.
    pub async fn until_busy(&self) {
        let became_busy = pin!(self.became_busy.notified());
        if !self.is_busy() {
            became_busy.await;
        }
    }

    /// Ends the running script even if it has written, since its data is about to be dropped.
    pub fn abandon(&self) {
        self.fate.store(KILLED, Ordering::Relaxed);
    }

    pub fn begin(&self) {
        self.fate.store(CLEAN, Ordering::Relaxed);
    }

    pub fn declare(&self, busy: Option<Busy>) {
        let mut declared = self.busy.lock();
        self.is_busy.store(busy.is_some(), Ordering::Release);
        *declared = busy;
        if declared.is_some() {
            self.became_busy.notify_waiters();
        }
    }

    /// Makes the script unkillable, unless it has been killed already.
    pub fn claim_write(&self) -> bool {
        self.settle(HAS_WRITTEN)
    }

    pub fn has_written(&self) -> bool {
        self.fate.load(Ordering::Relaxed) == HAS_WRITTEN
    }

    pub fn is_killed(&self) -> bool {
        self.fate.load(Ordering::Relaxed) == KILLED
    }

    /// Ends the running script, unless it has written. Says whether it did.
    pub fn kill(&self) -> bool {
        self.settle(KILLED)
    }

    fn settle(&self, fate: u8) -> bool {
        self.fate
            .compare_exchange(CLEAN, fate, Ordering::Relaxed, Ordering::Relaxed)
            .err()
            .is_none_or(|settled| settled == fate)
    }
}
