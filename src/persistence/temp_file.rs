//! A file that takes its place only once it is whole, so that a crash leaves the old one or the new.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::Path;

use tempfile::NamedTempFile;

use super::files::{creating, directory_of, naming, sync_directory_of};

/// Deleted if it is dropped. It is locked while it is open, which tells it from one that a killed
/// server has left behind.
pub struct TempFile(NamedTempFile);

impl TempFile {
    pub fn create(path: &Path) -> io::Result<Self> {
        let (name, directory) = (path.file_name().unwrap_or_default(), directory_of(path));
        let file = tempfile::Builder::new().prefix(name).rand_bytes(0).make_in(directory, |path| {
            let file = creating().open(path)?;
            if is_in_use(&file) {
                return Err(io::Error::other("another server is writing it"));
            }
            file.set_len(0).map(|()| file)
        });
        file.map(Self).map_err(|error| naming(path, error))
    }

    pub fn file(&self) -> &File {
        self.0.as_file()
    }

    /// Renames the temporary file, which must have been synced, and makes the new name last.
    pub fn publish(self, path: &Path) -> io::Result<()> {
        self.0.persist(path).map_err(|failure| naming(path, failure.error))?;
        sync_directory_of(path)
    }
}

/// Removes a temporary file, unless a running server is writing it.
pub fn remove_if_abandoned(path: &Path) {
    if File::open(path).is_ok_and(|file| !is_in_use(&file)) && fs::remove_file(path).is_ok() {
        tracing::info!("Removed {}, which an interrupted save left behind", path.display());
    }
}

/// Takes the file's lock if it can. Some network file systems have no locks, and that is no error.
fn is_in_use(file: &File) -> bool {
    matches!(file.try_lock(), Err(TryLockError::WouldBlock))
}
