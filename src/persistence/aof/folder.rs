//! The folder of an append-only file. At every step the manifest on disk names parts that exist
//! and that hold all that was acknowledged.

use std::ffi::OsString;
use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use super::increment::Increment;
use super::manifest::{Manifest, Part};
use crate::config::Config;
use crate::persistence::dump_file::Fingerprint;
use crate::persistence::files::{creating, naming, sync_directory_of};
use crate::persistence::temp_file::TempFile;

#[derive(Clone)]
pub struct Folder {
    pub(super) path: PathBuf,
    pub(super) stem: OsString,
    /// As on disk. It is empty if there is none.
    pub(super) manifest: Manifest,
}

/// A new base, and what becomes of the parts that it replaces.
pub struct Rebase {
    /// It has been synced.
    pub base: TempFile,
    pub is_rdb: bool,
    /// `aof-disable-auto-gc`.
    pub keeps_replaced: bool,
}

impl Folder {
    /// It only reads.
    pub fn open(config: &Config) -> io::Result<Self> {
        let settings = &config.persistence.aof;
        let (path, stem) = (config.dir.join(&settings.directory_name), settings.file_name.clone());
        let mut folder = Self { path, stem: stem.into(), manifest: Manifest::default() };
        let path = folder.manifest_path();
        match fs::read(&path).and_then(|text| Manifest::parse(&text).map_err(io::Error::other)) {
            Ok(manifest) => folder.manifest = manifest,
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => return Err(naming(&path, error)),
        }
        Ok(folder)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// In the order of loading.
    pub fn parts(&self) -> Vec<PathBuf> {
        self.manifest.parts().map(|part| self.path.join(&part.name)).collect()
    }

    /// The sizes of the base and of all parts together.
    pub fn sizes(&self) -> [u64; 2] {
        let size =
            |part: &Part| fs::metadata(self.path.join(&part.name)).map_or(0, |file| file.len());
        [self.manifest.base.iter().map(size).sum(), self.manifest.parts().map(size).sum()]
    }

    pub fn open_last_increment(&self) -> io::Result<Option<Increment>> {
        let Some(part) = self.manifest.increments.last() else { return Ok(None) };
        let path = self.path.join(&part.name);
        let file =
            File::options().append(true).open(&path).map_err(|error| naming(&path, error))?;
        Ok(Some(Increment::new(part.clone(), file)))
    }

    /// Makes the next increment, which the manifest does not name yet.
    pub fn create_increment(&self) -> io::Result<Increment> {
        let last = self.manifest.increments.last();
        let part = self.part_after(last, "incr.aof");
        let path = self.create()?.join(&part.name);
        let file = creating().truncate(true).open(&path).map_err(|error| naming(&path, error))?;
        Ok(Increment::new(part, file))
    }

    pub fn add_increment(&mut self, increment: Part) -> io::Result<()> {
        let mut manifest = self.manifest.clone();
        manifest.increments.push(increment);
        self.save(manifest)
    }

    /// Each kind of temporary file has a name of its own.
    pub fn temp_file(&self, kind: &str) -> io::Result<TempFile> {
        self.create().and_then(|_| TempFile::create(&self.temp_path(kind)))
    }

    pub fn temp_path(&self, kind: &str) -> PathBuf {
        self.path.join(self.name("temp-", &format!(".{kind}")))
    }

    /// The snapshot file that the server wrote last while this append-only file was on, if that is
    /// known. Such a snapshot holds nothing that the parts lack.
    pub fn own_dump(&self) -> Option<Fingerprint> {
        fs::read_to_string(self.own_dump_path()).ok()?.trim().parse().ok()
    }

    /// It is not synced: without it, a snapshot is only kept that need not be.
    pub fn record_own_dump(&self, dump: Fingerprint) -> io::Result<()> {
        writeln!(creating().truncate(true).open(self.own_dump_path())?, "{dump}")
    }

    /// Replaces all parts with a base, and the increment that follows it.
    pub fn rebase(&mut self, rebase: Rebase, increment: Option<Part>) -> io::Result<()> {
        let ending = if rebase.is_rdb { "base.rdb" } else { "base.aof" };
        let base = self.part_after(self.manifest.base.as_ref(), ending);
        rebase.base.publish(&self.path.join(&base.name))?;
        let mut new =
            Manifest { base: Some(base), increments: Vec::from_iter(increment), replaced: vec![] };
        let old = self.manifest.replaced.iter().chain(self.manifest.parts());
        let mut replaced = Vec::from_iter(old.cloned());
        replaced.retain(|part| new.parts().all(|kept| kept.name != part.name));
        if rebase.keeps_replaced {
            new.replaced = std::mem::take(&mut replaced);
        }
        self.save(new)?;
        replaced.into_iter().for_each(|part| remove_in_background(self.path.join(part.name)));
        Ok(())
    }

    fn save(&mut self, manifest: Manifest) -> io::Result<()> {
        let temp_file = self.temp_file("manifest")?;
        temp_file.file().write_all(&manifest.text())?;
        temp_file.file().sync_all()?;
        temp_file.publish(&self.manifest_path())?;
        self.manifest = manifest;
        Ok(())
    }

    fn create(&self) -> io::Result<&PathBuf> {
        match create_directory(&self.path) {
            Ok(()) => sync_directory_of(&self.path)?,
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            Err(error) => return Err(naming(&self.path, error)),
        }
        Ok(&self.path)
    }

    fn part_after(&self, last: Option<&Part>, ending: &str) -> Part {
        let sequence = last.map_or(0, |part| part.sequence) + 1;
        Part { name: self.name("", &format!(".{sequence}.{ending}")), sequence }
    }

    fn own_dump_path(&self) -> PathBuf {
        self.path.join(self.name("", ".last-dump"))
    }

    pub(super) fn manifest_path(&self) -> PathBuf {
        self.path.join(self.name("", ".manifest"))
    }

    fn name(&self, before: &str, after: &str) -> OsString {
        [before.as_ref(), &*self.stem, after.as_ref()].into_iter().collect()
    }
}

/// Only its owner may add or remove files, whatever the umask.
pub(super) fn create_directory(path: &Path) -> io::Result<()> {
    DirBuilder::new().mode(0o755).create(path)
}

/// A large file's blocks are freed when it is last closed, which can take seconds.
pub(super) fn remove_in_background(path: PathBuf) {
    let file = File::open(&path);
    if fs::remove_file(&path).is_ok() {
        let _ = std::thread::Builder::new().name("remover".into()).spawn(|| drop(file));
    }
}
