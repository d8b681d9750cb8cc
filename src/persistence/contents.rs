//! What goes into a snapshot's file, as RDB records or as commands, and writing it all at once.

use std::fs::File;
use std::io::{self, Write};
use std::sync::Arc;

use super::records::{Encoder, recreate};
use crate::clock::UnixMillis;
use crate::config::Config;
use crate::journal::{write_select, write_timestamp};
use crate::keyspace::{Database, Entry, Transaction};
use crate::rdb;
use crate::resp::Reply;
use crate::values::stepwise::Transfer;

/// The file is written in pieces of about this size.
pub(super) const WRITE_BYTES: usize = 256 * 1024;

/// What a file is to hold besides the keys, and in which form.
pub struct Contents {
    /// `None` for the base of an append-only file that is written as commands.
    encoder: Option<Encoder>,
    now: UnixMillis,
    preamble: Vec<u8>,
    pub(super) key_count: usize,
}

impl Contents {
    /// All locks must be held.
    pub fn rdb(
        txn: &Transaction,
        config: &Config,
        fields: &[(&str, String)],
        libraries: &[Vec<u8>],
    ) -> Self {
        let (encoder, mut preamble) = (Encoder::new(config.clone().into()), Vec::new());
        let common = [
            ("redis-ver", crate::REDIS_VERSION.to_string()),
            ("redis-bits", usize::BITS.to_string()),
            ("ctime", (txn.now() / 1000).to_string()),
        ];
        for (name, value) in common.iter().chain(fields) {
            encoder.aux(name, value.as_bytes(), &mut preamble);
        }
        libraries.iter().for_each(|code| encoder.function(code, &mut preamble));
        txn.indexer().into_iter().for_each(|it| encoder.record(&mut preamble, |out| it.save(out)));
        let mut key_count = 0;
        for (database, count) in txn.key_counts() {
            encoder.select(database.into(), &mut preamble);
            encoder.resize(count.keys as usize, count.with_deadline as usize, &mut preamble);
            key_count += count.keys as usize;
        }
        Self { encoder: Some(encoder), now: txn.now(), preamble, key_count }
    }

    pub fn commands(txn: &Transaction, libraries: &[Vec<u8>]) -> Self {
        let mut preamble = Reply::default();
        if txn.config().persistence.aof.has_timestamps {
            write_timestamp(txn.now() / 1000, preamble.buffer());
        }
        libraries.iter().for_each(|code| preamble.bulks([b"FUNCTION", &b"LOAD"[..], code]));
        txn.indexer().into_iter().for_each(|indexer| indexer.recreate(&mut preamble));
        let key_count = txn.key_counts().map(|(_, count)| count.keys as usize).sum();
        Self {
            encoder: None,
            now: txn.now(),
            preamble: std::mem::take(preamble.buffer()),
            key_count,
        }
    }

    pub fn is_rdb(&self) -> bool {
        self.encoder.is_some()
    }

    /// Writes these keys, and nothing else changes meanwhile.
    pub fn write<'a>(
        &self,
        entries: impl Iterator<Item = (Database, &'a Entry)>,
        file: &File,
    ) -> io::Result<()> {
        let (mut output, mut chunk) = (Destination::begin(self, file)?, Chunk::default());
        for (database, entry) in entries {
            self.select(database, &mut chunk);
            match &self.encoder {
                Some(encoder) => {
                    let mut outcome = Ok(());
                    let mut drain = |bytes: &mut Vec<u8>| {
                        if outcome.is_ok() {
                            outcome = output.write_bytes(bytes);
                        }
                        bytes.clear();
                    };
                    encoder.entry(entry, self.now, &mut chunk.bytes, Some(&mut drain));
                    outcome?;
                }
                None => recreate(entry, &mut chunk.bytes),
            }
            if chunk.bytes.len() >= WRITE_BYTES {
                output.write(&mut chunk)?;
            }
        }
        output.write(&mut chunk)?;
        output.finish()
    }

    /// The start of a huge collection's record, and the transfer that gives the rest. `None` for an
    /// entry that is to be [encoded](Self::encode) in one piece.
    pub(super) fn begin_transfer(
        &self,
        database: Database,
        entry: &mut Entry,
    ) -> Option<(Chunk, Arc<dyn Transfer>)> {
        let (encoder, mut head) =
            (self.encoder.as_ref().filter(|_| entry.is_huge())?, Chunk::default());
        self.select(database, &mut head);
        let transfer = encoder.begin_entry(entry, self.now, &mut head.bytes);
        Some((head, transfer))
    }

    pub(super) fn select(&self, database: Database, chunk: &mut Chunk) {
        if chunk.database.replace(database) != Some(database) {
            match &self.encoder {
                Some(encoder) => encoder.select(database.into(), &mut chunk.bytes),
                None => write_select(database, &mut chunk.bytes),
            }
        }
    }

    pub(super) fn encode(&self, entry: &Entry, out: &mut Vec<u8>) {
        match &self.encoder {
            Some(encoder) => encoder.entry(entry, self.now, out, None),
            None => recreate(entry, out),
        }
    }
}

/// Some keys. It begins by selecting their database, so chunks can be written in any order.
#[derive(Default)]
pub(super) struct Chunk {
    pub bytes: Vec<u8>,
    database: Option<Database>,
}

pub(super) enum Destination<'a> {
    Rdb(rdb::Writer<&'a File>, &'a Encoder),
    Commands(&'a File),
}

impl<'a> Destination<'a> {
    pub fn begin(contents: &'a Contents, file: &'a File) -> io::Result<Self> {
        let mut output = match &contents.encoder {
            Some(encoder) => Self::Rdb(rdb::Writer::new(file)?, encoder),
            None => Self::Commands(file),
        };
        output.write(&mut Chunk { bytes: contents.preamble.clone(), database: None })?;
        Ok(output)
    }

    pub fn write(&mut self, chunk: &mut Chunk) -> io::Result<()> {
        self.write_bytes(&chunk.bytes)?;
        chunk.bytes.clear();
        chunk.database = None;
        Ok(())
    }

    pub fn write_bytes(&mut self, bytes: &[u8]) -> io::Result<()> {
        match self {
            Self::Rdb(writer, _) => writer.write(bytes),
            Self::Commands(file) => file.write_all(bytes),
        }
    }

    pub fn finish(self) -> io::Result<()> {
        match self {
            Self::Rdb(writer, encoder) => encoder.finish(writer).map(drop),
            Self::Commands(_) => Ok(()),
        }
    }
}
