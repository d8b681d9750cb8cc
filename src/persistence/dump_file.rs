//! The snapshot's file, `dump.rdb`.
//!
//! A save replaces it only if this server has loaded it or written it. Any other file under that
//! name is somebody's only copy, perhaps: a backup that was copied in to be restored, say. So it is
//! renamed first.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use rustix::process::{Pid, test_kill_process};
use xxhash_rust::xxh3::Xxh3;

use super::files::{free_name, naming};
use super::temp_file::{self, TempFile};

/// Tells one snapshot from another, wherever it is copied: a hash of its size, of its start, which
/// holds the time, and of its end, which holds the checksum.
pub type Fingerprint = u64;

/// The snapshots that this server has loaded or written last, by their paths.
#[derive(Default)]
pub struct OwnDumps(Mutex<BTreeMap<PathBuf, Fingerprint>>);

impl OwnDumps {
    pub fn get(&self, path: &Path) -> Option<Fingerprint> {
        self.0.lock().get(path).copied()
    }

    pub fn claim(&self, path: &Path, fingerprint: Fingerprint) {
        self.0.lock().insert(path.into(), fingerprint);
    }

    /// Whether there is a file with data at this path that this server knows nothing of.
    pub fn is_foreign(&self, path: &Path) -> bool {
        let found = || File::open(path).and_then(|file| fingerprint(&file)).ok();
        path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0)
            && self.get(path).is_none_or(|own| Some(own) != found())
    }

    /// Puts a new snapshot, which must have been synced, in place.
    pub fn publish(&self, temp_file: TempFile, path: &Path) -> io::Result<()> {
        if self.is_foreign(path) {
            let aside = free_name(&path.with_added_extension("not-loaded"));
            fs::rename(path, &aside).map_err(|error| naming(path, error))?;
            let (path, aside) = (path.display(), aside.display());
            tracing::warn!("{path} was never loaded by this server, so it is kept as {aside}");
        }
        let new = fingerprint(temp_file.file())?;
        temp_file.publish(path)?;
        self.claim(path, new);
        Ok(())
    }
}

pub fn fingerprint(file: &File) -> io::Result<Fingerprint> {
    const SAMPLE_BYTES: u64 = 4096;
    let length = file.metadata()?.len();
    let (mut hasher, mut sample) =
        (Xxh3::with_seed(length), vec![0; length.min(SAMPLE_BYTES) as usize]);
    for offset in [0, length.saturating_sub(SAMPLE_BYTES)] {
        file.read_exact_at(&mut sample, offset)?;
        hasher.update(&sample);
    }
    Ok(hasher.digest())
}

/// Where SAVE writes first. Redis uses the same name.
pub fn foreground_temp_path(directory: &Path) -> PathBuf {
    directory.join(format!("temp-{}.rdb", std::process::id()))
}

pub fn background_temp_path(directory: &Path) -> PathBuf {
    directory.join(format!("temp-bgsave-{}.rdb", std::process::id()))
}

/// Removes the temporary files of servers that were killed while they saved. `dump` is spared, whatever its
/// name.
pub fn remove_abandoned_temp_files(directory: &Path, dump: &Path) {
    let pid_in = |text: &str| Pid::from_raw(text.parse::<u32>().ok()?.try_into().ok()?);
    let is_gone = |pid: Pid| {
        pid == rustix::process::getpid() || test_kill_process(pid) == Err(rustix::io::Errno::SRCH)
    };
    for file in fs::read_dir(directory).into_iter().flatten().flatten() {
        let name = file.file_name();
        let middle =
            name.to_str().and_then(|name| name.strip_prefix("temp-")?.strip_suffix(".rdb"));
        let is_temp = middle.is_some_and(|middle| match middle.strip_prefix("bgsave-") {
            Some(pid) => pid_in(pid).is_some(),
            // A Redis in the same directory does not lock its temporary file.
            None => pid_in(middle).is_some_and(is_gone),
        });
        if is_temp && file.path() != dump {
            temp_file::remove_if_abandoned(&file.path());
        }
    }
}
