//! The folder of an append-only file. At every step the manifest on disk names parts that exist
//! and that hold all that was acknowledged.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;

use super::manifest::{Manifest, Part};
use crate::config::Config;
use crate::persist::draft::{Draft, naming, sync_directory_of};

#[derive(Clone)]
pub struct Folder {
    path: PathBuf,
    stem: OsString,
    /// As on disk. It is empty if there is none.
    manifest: Manifest,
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

    pub fn open_last_increment(&self) -> io::Result<Option<(Part, File)>> {
        let Some(part) = self.manifest.increments.last() else { return Ok(None) };
        let path = self.path.join(&part.name);
        let file =
            File::options().append(true).open(&path).map_err(|error| naming(&path, error))?;
        Ok(Some((part.clone(), file)))
    }

    /// Makes the next increment, which the manifest does not name yet.
    pub fn create_increment(&self) -> io::Result<(Part, File)> {
        let last = self.manifest.increments.last();
        let part = self.part_after(last, "incr.aof");
        let path = self.create()?.join(&part.name);
        Ok((part, File::create(&path).map_err(|error| naming(&path, error))?))
    }

    pub fn add_increment(&mut self, increment: Part) -> io::Result<()> {
        let mut manifest = self.manifest.clone();
        manifest.increments.push(increment);
        self.save(manifest)
    }

    /// Each kind of draft has a name of its own.
    pub fn draft(&self, kind: &str) -> io::Result<Draft> {
        self.create().and_then(|_| Draft::create(&self.draft_path(kind)))
    }

    pub fn draft_path(&self, kind: &str) -> PathBuf {
        self.path.join(self.name("temp-", &format!(".{kind}")))
    }

    /// A new first base would overwrite parts whose manifest has been lost. A crash before the first
    /// manifest leaves only one kind of part.
    pub fn check_for_orphans(&self) -> io::Result<()> {
        let files = fs::read_dir(&self.path).into_iter().flatten().flatten();
        let names =
            Vec::from_iter(files.map(|file| file.file_name().to_string_lossy().into_owned()));
        let stem = self.stem.to_string_lossy();
        let has = |kind| names.iter().any(|name| name.starts_with(&*stem) && name.contains(kind));
        if has(".base.") && has(".incr.") {
            let problem = "it is missing, but its parts are there. Restore it, or move them away";
            return Err(naming(&self.manifest_path(), io::Error::other(problem)));
        }
        Ok(())
    }

    /// Replaces all parts with a base that has been synced, and the increment that follows it.
    pub fn rebase(
        &mut self,
        draft: Draft,
        is_rdb: bool,
        increment: Option<Part>,
    ) -> io::Result<()> {
        let base = self
            .part_after(self.manifest.base.as_ref(), if is_rdb { "base.rdb" } else { "base.aof" });
        draft.publish(&self.path.join(&base.name))?;
        let old = self.manifest.clone();
        self.save(Manifest {
            base: Some(base),
            increments: Vec::from_iter(increment),
            replaced: Vec::new(),
        })?;
        for part in old.parts().chain(&old.replaced) {
            if !self.manifest.parts().any(|kept| kept.name == part.name) {
                remove_in_background(self.path.join(&part.name));
            }
        }
        Ok(())
    }

    fn save(&mut self, manifest: Manifest) -> io::Result<()> {
        let draft = self.draft("manifest")?;
        draft.file().write_all(&manifest.text())?;
        draft.file().sync_all()?;
        draft.publish(&self.manifest_path())?;
        self.manifest = manifest;
        Ok(())
    }

    fn create(&self) -> io::Result<&PathBuf> {
        match fs::create_dir(&self.path) {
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

    fn manifest_path(&self) -> PathBuf {
        self.path.join(self.name("", ".manifest"))
    }

    fn name(&self, before: &str, after: &str) -> OsString {
        [before.as_ref(), &*self.stem, after.as_ref()].into_iter().collect()
    }
}

/// A large file's blocks are freed when it is last closed, which can take seconds.
fn remove_in_background(path: PathBuf) {
    let file = File::open(&path);
    if fs::remove_file(&path).is_ok() {
        let _ = std::thread::Builder::new().name("remover".into()).spawn(|| drop(file));
    }
}
