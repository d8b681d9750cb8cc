//! The files in the folder of an append-only file that are not loaded: temporary files, and parts that the
//! manifest does not name.
//!
//! A kill in the middle of a rewrite leaves some, and those are removed. Any that could hold data
//! which is nowhere else are moved into a subfolder, where no later rewrite overwrites them.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::{fs, io};

use super::folder::{Folder, create_directory, remove_in_background};
use super::manifest::Manifest;
use crate::persistence::files::{free_name, naming, sync_directory_of};
use crate::persistence::temp_file;

/// A file that is named like a part, but is not among the manifest's.
struct Stray {
    name: OsString,
    is_base: bool,
    is_empty: bool,
    /// Whether the manifest names a later part of the same kind.
    is_replaced: bool,
}

impl Folder {
    /// Parts whose manifest has been lost stop the start. A crash before the first manifest leaves
    /// only one kind of part.
    pub fn check_for_orphans(&self) -> io::Result<()> {
        let strays = self.strays();
        if strays.iter().any(|stray| stray.is_base) && strays.iter().any(|stray| !stray.is_base) {
            let problem = "it is missing, but its parts are there. Restore it, or move them away";
            return Err(naming(&self.manifest_path(), io::Error::other(problem)));
        }
        Ok(())
    }

    /// Clears up after the parts have been loaded. `keeps_replaced` is `aof-disable-auto-gc`.
    pub fn tidy(&mut self, keeps_replaced: bool) -> io::Result<()> {
        self.remove_abandoned_temp_files();
        let (replaced, later): (Vec<_>, Vec<_>) =
            self.strays().into_iter().partition(|stray| stray.is_replaced);
        // An interrupted rewrite leaves a later base alone, which only repeats the named parts.
        let is_repetition = !self.parts().is_empty() && later.iter().all(|stray| stray.is_base);
        let (mut useless, kept): (Vec<_>, Vec<_>) =
            later.into_iter().partition(|stray| stray.is_empty || is_repetition);
        if !keeps_replaced {
            useless.extend(replaced);
            self.manifest.replaced.clear();
        }
        for path in useless.into_iter().map(|stray| self.path.join(stray.name)) {
            tracing::info!("Removing {}, which the manifest does not name", path.display());
            remove_in_background(path);
        }
        self.move_aside(kept.into_iter().map(|stray| stray.name).collect())
    }

    pub fn remove_abandoned_temp_files(&self) {
        let prefix = [b"temp-", self.stem.as_bytes(), b"."].concat();
        for file in self.files() {
            let name = file.file_name();
            if let Some(b"base" | b"rewrite" | b"manifest") = name.as_bytes().strip_prefix(&*prefix)
            {
                temp_file::remove_if_abandoned(&file.path());
            }
        }
    }

    /// Makes way for a new append-only file, where there is one that this server has not loaded.
    pub fn set_aside(&mut self) -> io::Result<()> {
        let manifest = self.manifest_path().file_name().map(OsString::from);
        let names = manifest.into_iter().chain(self.manifest.parts().map(|part| part.name.clone()));
        let names = names.chain(self.strays().into_iter().map(|stray| stray.name));
        self.move_aside(names.filter(|name| self.path.join(name).exists()).collect())?;
        self.manifest = Manifest::default();
        Ok(())
    }

    fn move_aside(&self, names: Vec<OsString>) -> io::Result<()> {
        if names.is_empty() {
            return Ok(());
        }
        let aside = free_name(&self.path.join("not-loaded"));
        if !aside.is_dir() {
            create_directory(&aside).map_err(|error| naming(&aside, error))?;
        }
        for name in &names {
            let path = self.path.join(name);
            fs::rename(&path, aside.join(name)).map_err(|error| naming(&path, error))?;
            let (path, aside) = (path.display(), aside.display());
            tracing::warn!("{path} was never loaded by this server, so it is kept in {aside}");
        }
        sync_directory_of(&aside.join(&names[0]))?;
        sync_directory_of(&aside)
    }

    fn strays(&self) -> Vec<Stray> {
        let Manifest { base, increments, .. } = &self.manifest;
        let stray = |file: fs::DirEntry| {
            let name = file.file_name();
            let ending = name.as_bytes().strip_prefix(self.stem.as_bytes())?.strip_prefix(b".")?;
            let (sequence, kind) = str::from_utf8(ending).ok()?.split_once('.')?;
            let (sequence, is_base) = match (sequence.parse::<u64>().ok()?, kind) {
                (sequence, "base.rdb" | "base.aof") => (sequence, true),
                (sequence, "incr.aof") => (sequence, false),
                _ => return None,
            };
            let first_named = if is_base { base.as_ref() } else { increments.first() };
            let is_replaced = first_named.is_some_and(|named| sequence < named.sequence)
                || self.manifest.replaced.iter().any(|part| part.name == name);
            let is_empty = file.metadata().ok()?.len() == 0;
            let is_named = self.manifest.parts().any(|part| part.name == name);
            (!is_named).then_some(Stray { name, is_base, is_empty, is_replaced })
        };
        self.files().filter_map(stray).collect()
    }

    fn files(&self) -> impl Iterator<Item = fs::DirEntry> + use<> {
        fs::read_dir(&self.path).into_iter().flatten().flatten()
    }
}
