//! Moves the journal's stream into the last increment, and begins a new one at each seal.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::sync::Arc;

use super::folder::Folder;
use super::manifest::Part;
use crate::journal::{Journal, Mark, Unwritten};
use crate::persist::draft::Draft;

pub struct Writer {
    folder: Folder,
    increment: Option<(Part, Arc<File>)>,
    /// Whether the parts before the increment hold all earlier data. Until they do, the manifest
    /// must not name it.
    is_complete: bool,
    /// What a failed write has left over.
    unwritten: Option<Unwritten>,
}

impl Writer {
    pub fn beginning(folder: Folder) -> Self {
        Self { folder, increment: None, is_complete: false, unwritten: None }
    }

    pub fn resuming(folder: Folder) -> io::Result<Self> {
        let increment = folder.open_last_increment()?.map(|(part, file)| (part, Arc::new(file)));
        let mut writer = Self { folder, increment, is_complete: true, unwritten: None };
        if writer.increment.is_none() {
            writer.begin_increment()?;
        }
        Ok(writer)
    }

    pub fn file(&self) -> Option<Arc<File>> {
        self.increment.as_ref().map(|(_, file)| file.clone())
    }

    /// Returns how far the journal is written.
    pub fn write(&mut self, journal: &Journal) -> io::Result<Mark> {
        loop {
            let is_retry = self.unwritten.is_some();
            let mut piece = self.unwritten.take().unwrap_or_else(|| journal.take());
            if let Err(error) = self.write_piece(&mut piece) {
                self.unwritten = Some(piece);
                return Err(error);
            }
            if !piece.ends_file && !is_retry {
                return Ok(piece.end);
            }
        }
    }

    /// Returns the new [sizes](Folder::sizes).
    pub fn rebase(&mut self, base: Draft, is_rdb: bool) -> io::Result<[u64; 2]> {
        self.folder.rebase(base, is_rdb, self.increment.as_ref().map(|(part, _)| part.clone()))?;
        self.is_complete = true;
        Ok(self.folder.sizes())
    }

    /// Leaves in `piece` what is still to do. Half a command in the file is made whole by the next
    /// attempt, or cut off by the next start.
    fn write_piece(&mut self, piece: &mut Unwritten) -> io::Result<()> {
        while let (Some((_, file)), [_, ..]) = (&self.increment, &piece.bytes[..]) {
            match (&**file).write(&piece.bytes) {
                Ok(0) => return Err(ErrorKind::WriteZero.into()),
                Ok(written) => drop(piece.bytes.drain(..written)),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        if piece.ends_file { self.begin_increment() } else { Ok(()) }
    }

    fn begin_increment(&mut self) -> io::Result<()> {
        // Only the last part may have a torn end.
        self.increment.iter().try_for_each(|(_, file)| file.sync_data())?;
        let (part, file) = self.folder.create_increment()?;
        if self.is_complete {
            self.folder.add_increment(part.clone())?;
        }
        self.increment = Some((part, Arc::new(file)));
        Ok(())
    }
}
