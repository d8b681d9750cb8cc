//! A file that takes its place only once it is whole, so that a crash leaves the old one or the new.

use std::fs::File;
use std::io;
use std::path::Path;

use tempfile::NamedTempFile;

/// Deleted if it is dropped.
pub struct Draft(NamedTempFile);

impl Draft {
    /// A fixed name, so that what one crash leaves behind is overwritten by the next attempt.
    pub fn create(path: &Path) -> io::Result<Self> {
        let (name, directory) = (path.file_name().unwrap_or_default(), directory_of(path));
        let mut builder = tempfile::Builder::new();
        let file = builder.prefix(name).rand_bytes(0).make_in(directory, |path| File::create(path));
        file.map(Self).map_err(|error| naming(path, error))
    }

    pub fn file(&self) -> &File {
        self.0.as_file()
    }

    /// Renames the draft, which must have been synced, and makes the new name last.
    pub fn publish(self, path: &Path) -> io::Result<()> {
        self.0.persist(path).map_err(|failure| naming(path, failure.error))?;
        sync_directory_of(path)
    }
}

pub fn sync_directory_of(path: &Path) -> io::Result<()> {
    File::open(directory_of(path))?.sync_all()
}

/// The system's errors do not say which file they are about.
pub fn naming(path: &Path, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

fn directory_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}
