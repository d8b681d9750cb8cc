//! The part of the append-only file that is being written.

use std::fs::File;
use std::io;
use std::sync::OnceLock;

use parking_lot::Mutex;

use super::manifest::Part;

/// When Linux fails to write a file's pages, it drops them, tells one fsync, and lets every later
/// one succeed. So only one fsync runs at a time, and a failure is remembered for good.
pub struct Increment {
    pub part: Part,
    pub file: File,
    syncing: Mutex<()>,
    sync_error: OnceLock<String>,
}

impl Increment {
    pub fn new(part: Part, file: File) -> Self {
        Self { part, file, syncing: Mutex::new(()), sync_error: OnceLock::new() }
    }

    pub fn sync(&self) -> io::Result<()> {
        let _alone = self.syncing.lock();
        if let Some(error) = self.sync_error() {
            return Err(io::Error::other(error));
        }
        self.file.sync_data().inspect_err(|error| _ = self.sync_error.set(error.to_string()))
    }

    /// Why the disk may lack some of what was written.
    pub fn sync_error(&self) -> Option<String> {
        self.sync_error.get().cloned()
    }
}
