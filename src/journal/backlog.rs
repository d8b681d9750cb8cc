//! The recent bytes of the replication stream. All replicas read this one copy.

use std::collections::VecDeque;
use std::ops::Range;

/// In chunks, so that growing for a slow replica copies nothing.
const CHUNK_BYTES: usize = 64 * 1024;

pub struct Backlog {
    /// All but the last are full.
    chunks: VecDeque<Vec<u8>>,
    offsets: Range<u64>,
}

impl Backlog {
    pub fn starting_at(offset: u64) -> Self {
        Self { chunks: VecDeque::new(), offsets: offset..offset }
    }

    pub fn offsets(&self) -> Range<u64> {
        self.offsets.clone()
    }

    pub fn heap_bytes(&self) -> usize {
        self.chunks.len() * CHUNK_BYTES
    }

    /// Says whether that took more memory.
    pub fn push(&mut self, mut bytes: &[u8]) -> bool {
        let old_count = self.chunks.len();
        self.offsets.end += bytes.len() as u64;
        while !bytes.is_empty() {
            match self.chunks.back_mut().filter(|last| last.len() < CHUNK_BYTES) {
                Some(last) => {
                    let fitting;
                    (fitting, bytes) = bytes.split_at(bytes.len().min(CHUNK_BYTES - last.len()));
                    last.extend_from_slice(fitting);
                }
                None => self.chunks.push_back(Vec::with_capacity(CHUNK_BYTES)),
            }
        }
        self.chunks.len() > old_count
    }

    /// Frees the chunks that end before `offset`.
    pub fn forget_before(&mut self, offset: u64) {
        while self.offsets.start + CHUNK_BYTES as u64 <= offset.min(self.offsets.end) {
            self.chunks.pop_front();
            self.offsets.start += CHUNK_BYTES as u64;
        }
    }

    /// The bytes from `offset` to the end of their chunk. They must not have been forgotten.
    pub fn read(&self, offset: u64) -> &[u8] {
        let index = (offset - self.offsets.start) as usize;
        self.chunks.get(index / CHUNK_BYTES).map_or(&[], |chunk| &chunk[index % CHUNK_BYTES..])
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded(30))]

        #[test]
        fn what_is_kept_reads_as_it_was_pushed(
            steps in prop::collection::vec((0..3 * CHUNK_BYTES, 0..2 * CHUNK_BYTES), 1..8),
        ) {
            let (mut backlog, mut model) = (Backlog::starting_at(7), vec![0; 7]);
            for (length, kept) in steps {
                let bytes = Vec::from_iter((0..length).map(|index| (index % 251) as u8));
                backlog.push(&bytes);
                model.extend(bytes);
                let first = model.len().saturating_sub(kept).max(backlog.offsets().start as usize);
                backlog.forget_before(first as u64);
                assert!(first - (backlog.offsets().start as usize) < CHUNK_BYTES);

                let mut read = Vec::<u8>::new();
                while let part @ [_, ..] = backlog.read((first + read.len()) as u64) {
                    read.extend(part);
                }
                assert!(read == model[first..]);
            }
        }
    }
}
