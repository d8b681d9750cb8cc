//! Makes a file of records.

use std::io::{self, Seek, SeekFrom, Write};

use crc_fast::{Digest, checksum, checksum_combine};

use super::format::{CHECKSUM, HEADER_BYTES, Version, opcode};

/// The header is written last, since only then is the version known.
pub struct Writer<W> {
    sink: W,
    start: u64,
    /// Of what follows the header.
    digest: Box<Digest>,
}

impl<W: Write + Seek> Writer<W> {
    pub fn new(mut sink: W) -> io::Result<Self> {
        let start = sink.stream_position()?;
        sink.write_all(&[0; HEADER_BYTES])?;
        Ok(Self { sink, start, digest: Digest::new(CHECKSUM).into() })
    }

    pub fn write(&mut self, records: &[u8]) -> io::Result<()> {
        self.digest.update(records);
        self.sink.write_all(records)
    }

    /// Returns the sink, flushed and positioned after the file's end.
    pub fn finish(mut self, version: Version, has_checksum: bool) -> io::Result<W> {
        self.write(&[opcode::EOF])?;
        let Self { mut sink, start, digest } = self;
        let header = version.header();
        let (head, rest) = (checksum(CHECKSUM, &header), digest.finalize());
        let sum = checksum_combine(CHECKSUM, head, rest, digest.get_amount());
        sink.write_all(&if has_checksum { sum } else { 0 }.to_le_bytes())?;

        let end = sink.stream_position()?;
        sink.seek(SeekFrom::Start(start))?;
        sink.write_all(&header)?;
        sink.seek(SeekFrom::Start(end))?;
        sink.flush()?;
        Ok(sink)
    }
}
