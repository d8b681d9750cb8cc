//! Ctrl-C, for a tool that has steps which must not be left halfway.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::{Mutex, MutexGuard};
use tokio::signal::unix::{SignalKind, signal};

/// As a shell reports SIGINT.
const EXIT_CODE: i32 = 130;

/// At SIGINT, SIGTERM or SIGHUP, prints the current advice and exits.
#[derive(Default)]
pub struct Interruption {
    advice: Mutex<String>,
    is_pending: AtomicBool,
}

impl Interruption {
    pub fn watch() -> io::Result<Arc<Self>> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
        let (mut interrupt, mut terminate, mut hangup) = {
            let _entered = runtime.enter();
            let interrupt = signal(SignalKind::interrupt())?;
            (interrupt, signal(SignalKind::terminate())?, signal(SignalKind::hangup())?)
        };
        let shared = Arc::new(Self::default());
        let this = shared.clone();
        std::thread::Builder::new().spawn(move || {
            runtime.block_on(async {
                tokio::select! {
                    _ = interrupt.recv() => {}
                    _ = terminate.recv() => {}
                    _ = hangup.recv() => {}
                }
            });
            this.is_pending.store(true, Ordering::Relaxed);
            let advice = this.advice();
            let _ = writeln!(io::stderr(), "\nruddle: interrupted. {advice}");
            std::process::exit(EXIT_CODE);
        })?;
        Ok(shared)
    }

    /// What the user should know if the tool stopped now. The exit waits while this is held.
    pub fn advice(&self) -> MutexGuard<'_, String> {
        self.advice.lock()
    }

    pub fn is_pending(&self) -> bool {
        self.is_pending.load(Ordering::Relaxed)
    }
}
