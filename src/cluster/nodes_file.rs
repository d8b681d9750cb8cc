//! nodes.conf on disk. It stays locked, since two servers with one id would vote twice.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::state::{Layout, Save};

pub struct NodesFile {
    path: PathBuf,
    locked: File,
}

impl NodesFile {
    pub fn open(path: &Path) -> Result<Self, String> {
        let about = |error| format!("{}: {error}", path.display());
        let opened = File::options().append(true).create(true).open(path);
        let locked = opened.map_err(about)?;
        match locked.try_lock() {
            Ok(()) => Ok(Self { path: path.canonicalize().map_err(about)?, locked }),
            Err(TryLockError::Error(error)) => Err(about(error)),
            Err(TryLockError::WouldBlock) => Err(format!(
                "{} is in use by another node; give each its own 'dir' or 'cluster-config-file'",
                path.display()
            )),
        }
    }

    /// Replaces it in one step. The new file is locked before it has the name.
    pub fn save(&mut self, layout: &Layout, save: Save) -> io::Result<()> {
        let directory = self.path.parent().unwrap_or(&self.path);
        let mut replacement = tempfile::NamedTempFile::new_in(directory)?;
        replacement.write_all(layout.to_string().as_bytes())?;
        replacement.as_file().set_permissions(self.locked.metadata()?.permissions())?;
        replacement.as_file().try_lock()?;
        replacement.as_file().sync_data()?;
        self.locked = replacement.persist(&self.path)?;
        if save == Save::Sync { File::open(directory)?.sync_all() } else { Ok(()) }
    }
}

/// `None` if the file is missing or empty.
pub fn read_layout(path: &Path) -> Result<Option<Layout>, String> {
    match fs::read(path) {
        Ok(bytes) if bytes.is_empty() => Ok(None),
        Ok(bytes) => Layout::parse(&String::from_utf8_lossy(&bytes))
            .map(Some)
            .map_err(|problem| format!("{} is damaged, at {problem}", path.display())),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(format!("{}: {error}", path.display())),
    }
}
