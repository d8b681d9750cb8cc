//! Nameless files, which hold a full copy on its way from a primary to a replica.
//!
//! Replication must also work where nothing is saved, such as in a container whose file system is
//! read-only. So if `dir` does not take the copy, it goes to a [`sys::spare_file`], which on
//! Linux is held in memory.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::sys;

#[derive(Default)]
pub struct Scratch {
    /// Whether the last file did not fit on the disk.
    was_disk_full: AtomicBool,
}

impl Scratch {
    pub fn create(&self, directory: &Path) -> io::Result<File> {
        let on_disk = match self.was_disk_full.swap(false, Ordering::Relaxed) {
            true => Err(ErrorKind::StorageFull.into()),
            false => tempfile::tempfile_in(directory),
        };
        on_disk.or_else(|error| {
            let (directory, cause) = (directory.display(), error.kind());
            let place = sys::SPARE_FILE_PLACE;
            tracing::info!("Holding the full copy in {place}, since {directory} cannot: {cause}");
            sys::spare_file()
        })
    }

    /// If a file could not be written for lack of room, the next attempt uses a spare file.
    pub fn note_failure(&self, error: &io::Error) {
        if matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded) {
            self.was_disk_full.store(true, Ordering::Relaxed);
        }
    }
}
