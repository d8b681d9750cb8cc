//! Moves the journal's stream into the last increment, and begins a new one at each seal.

use std::io::{self, ErrorKind, Write};
use std::sync::Arc;

use super::folder::{Folder, Rebase};
use super::increment::Increment;
use crate::journal::{Journal, Mark, Unwritten};

pub struct Writer {
    folder: Folder,
    increment: Option<Arc<Increment>>,
    /// Whether the parts before the increment hold all earlier data. Until they do, the manifest
    /// must not name it.
    is_complete: bool,
    /// Why one of those parts could not be synced.
    earlier_sync_error: Option<String>,
    /// What a failed write has left over.
    unwritten: Option<Unwritten>,
}

impl Writer {
    pub fn beginning(folder: Folder) -> Self {
        Self {
            folder,
            increment: None,
            is_complete: false,
            earlier_sync_error: None,
            unwritten: None,
        }
    }

    pub fn resuming(folder: Folder) -> io::Result<Self> {
        let increment = folder.open_last_increment()?.map(Arc::new);
        let mut writer = Self { increment, is_complete: true, ..Self::beginning(folder) };
        if writer.increment.is_none() {
            writer.begin_increment()?;
        }
        Ok(writer)
    }

    pub fn increment(&self) -> Option<Arc<Increment>> {
        self.increment.clone()
    }

    /// Why a part that the data depends on may be damaged on the disk. Only a rewrite mends that.
    pub fn sync_error(&self) -> Option<String> {
        self.earlier_sync_error.clone().or_else(|| self.increment.as_ref()?.sync_error())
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
    pub fn rebase(&mut self, rebase: Rebase) -> io::Result<[u64; 2]> {
        self.folder.rebase(rebase, self.increment.as_ref().map(|last| last.part.clone()))?;
        (self.is_complete, self.earlier_sync_error) = (true, None);
        Ok(self.folder.sizes())
    }

    /// Leaves in `piece` what is still to do. Half a command in the file is made whole by the next
    /// attempt, or cut off by the next start.
    fn write_piece(&mut self, piece: &mut Unwritten) -> io::Result<()> {
        while let (Some(increment), [_, ..]) = (&self.increment, &piece.bytes[..]) {
            match (&increment.file).write(&piece.bytes) {
                Ok(0) => return Err(ErrorKind::WriteZero.into()),
                Ok(written) => drop(piece.bytes.drain(..written)),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        if piece.ends_file { self.begin_increment() } else { Ok(()) }
    }

    fn begin_increment(&mut self) -> io::Result<()> {
        // Only the last part may have a torn end. If this fails, the rewrite that is beginning is
        // the cure, so it goes on.
        if let Some(Err(error)) = self.increment.as_ref().map(|last| last.sync()) {
            self.earlier_sync_error = Some(error.to_string());
        }
        let increment = self.folder.create_increment()?;
        if self.is_complete {
            self.folder.add_increment(increment.part.clone())?;
        }
        self.increment = Some(Arc::new(increment));
        Ok(())
    }
}
