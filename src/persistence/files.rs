//! What all the files of data have in common: their permissions, and how they are made to last.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

/// Two servers that share one snapshot's name each keep the other's file, at every save. So that
/// this cannot fill the disk, the last name is used again.
const MOST_KEPT: usize = 16;

/// How a file of data is created. Only its owner may write to it, whatever the umask.
pub fn creating() -> OpenOptions {
    let mut options = File::options();
    options.read(true).write(true).create(true).mode(0o644);
    options
}

/// A place for something that must not be overwritten: `path` if it is free, else `path.2` and so on.
pub fn free_name(path: &Path) -> PathBuf {
    let numbered = |number: usize| path.with_added_extension(number.to_string());
    let mut names = std::iter::once(path.to_owned()).chain((2..MOST_KEPT).map(numbered));
    names.find(|name| name.symlink_metadata().is_err()).unwrap_or_else(|| numbered(MOST_KEPT))
}

pub fn sync_directory_of(path: &Path) -> io::Result<()> {
    File::open(directory_of(path))?.sync_all()
}

/// The system's errors do not say which file they are about.
pub fn naming(path: &Path, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

pub fn directory_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}
