//! The samples of one series, in order of time, as a row of [chunks](Chunk).
//!
//! The last chunk is open, and takes new samples. The others are shared and never changed, only
//! replaced, so a clone costs one chunk however long the series is.

mod bits;
mod chunk;
mod gorilla;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::sync::Arc;

pub use bits::Bits;
pub use chunk::Chunk;
use chunk::Mark;
pub use gorilla::Gorilla;

use super::Named;
use crate::collections::{Compactor, allocated_bytes, size_class};

/// Milliseconds. That of a sample is never negative.
pub type Timestamp = i64;
pub type Period = RangeInclusive<Timestamp>;

#[derive(Clone, Copy, Debug, Default)]
pub struct Sample {
    pub time: Timestamp,
    pub value: f64,
}

/// The form of the samples in a file, by which a chunk's size is reckoned.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Encoding {
    Uncompressed,
    #[default]
    Compressed,
}

impl Named for Encoding {
    const ALL: &[(Self, &str)] =
        &[(Self::Uncompressed, "uncompressed"), (Self::Compressed, "compressed")];
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Backward,
}

impl Direction {
    pub fn opposite(self) -> Self {
        self.order(Self::Forward, Self::Backward).1
    }

    /// The two in the order in which a walk in this direction meets them.
    pub fn order<T>(self, earlier: T, later: T) -> (T, T) {
        if self == Self::Forward { (earlier, later) } else { (later, earlier) }
    }
}

#[derive(Clone)]
pub struct Samples {
    /// None is empty.
    closed: Arc<VecDeque<Arc<Chunk>>>,
    /// It is empty only if there are no others.
    open: Chunk,
    /// The open chunk without its last sample, if that is known. A counter changes that sample
    /// many times in a millisecond.
    before_last: Option<Mark>,
    closed_len: usize,
    closed_bytes: usize,
}

impl Samples {
    pub fn new(encoding: Encoding, chunk_size: u32) -> Self {
        let open = Chunk::new(encoding, chunk_size);
        Self { closed: Arc::default(), open, before_last: None, closed_len: 0, closed_bytes: 0 }
    }

    pub fn len(&self) -> usize {
        self.closed_len + self.open.len()
    }

    pub fn last(&self) -> Option<Sample> {
        (self.open.len() > 0).then(|| self.open.last())
    }

    pub fn encoding(&self) -> Encoding {
        self.open.encoding()
    }

    pub fn heap_bytes(&self) -> usize {
        shared_bytes::<VecDeque<Arc<Chunk>>>()
            + allocated_bytes(self.closed.capacity() * size_of::<Arc<Chunk>>())
            + self.closed_bytes
            + self.open.heap_bytes()
    }

    pub fn chunks(&self) -> impl DoubleEndedIterator<Item = &Chunk> + ExactSizeIterator {
        (0..self.closed.len() + 1).map(|index| self.chunk(index))
    }

    fn chunk(&self, index: usize) -> &Chunk {
        self.closed.get(index).map_or(&self.open, |chunk| chunk)
    }

    /// The indexes of the chunks that may have samples in a period.
    fn chunks_in(&self, period: &Period) -> std::ops::Range<usize> {
        let start = self.closed.partition_point(|chunk| chunk.last().time < *period.start());
        let end = self.closed.partition_point(|chunk| chunk.first().time <= *period.end());
        let open =
            self.open.first().time <= *period.end() && self.open.last().time >= *period.start();
        start..end + usize::from(open)
    }

    pub fn walk(
        &self,
        period: Period,
        direction: Direction,
    ) -> Box<dyn Iterator<Item = Sample> + '_> {
        let (indexes, (from, to)) = (self.chunks_in(&period), period.into_inner());
        let part = move |index| {
            let samples = self.chunk(index).iter().skip_while(move |sample| sample.time < from);
            samples.take_while(move |sample| sample.time <= to)
        };
        match direction {
            Direction::Forward => Box::new(indexes.flat_map(part)),
            Direction::Backward => Box::new(
                indexes.rev().flat_map(move |it| Vec::from_iter(part(it)).into_iter().rev()),
            ),
        }
    }

    pub fn count_before(&self, time: Timestamp) -> usize {
        let count = |chunk: &Chunk| match chunk.last().time < time {
            true => chunk.len(),
            false => chunk.iter().take_while(|sample| sample.time < time).count(),
        };
        self.chunks().take_while(|chunk| chunk.first().time < time).map(count).sum()
    }

    /// Adds a sample that is later than all others, and says whether it began a new chunk.
    #[inline]
    pub fn push(&mut self, sample: Sample, chunk_size: u32) -> bool {
        let mark = self.open.mark();
        self.open.push(sample);
        self.before_last = Some(mark);
        let is_full = self.open.stored_bytes() > self.open.capacity();
        if is_full {
            self.open.rewind(mark);
            self.push_chunk(Chunk::holding(self.encoding(), chunk_size, &[sample]));
        }
        is_full
    }

    /// Adds samples that are later than all others.
    pub fn push_chunk(&mut self, chunk: Chunk) {
        let full = std::mem::replace(&mut self.open, chunk);
        self.before_last = None;
        if full.len() > 0 {
            self.close(self.closed.len(), full);
        }
    }

    /// Puts a sample at any time. `value` is given the one that is there, and if it returns none,
    /// nothing changes. Returns the new value.
    pub fn upsert(
        &mut self,
        time: Timestamp,
        chunk_size: u32,
        value: impl FnOnce(Option<f64>) -> Option<f64>,
    ) -> Option<f64> {
        let (index, sample);
        if let Some(mark) = self.before_last.filter(|_| self.open.last().time == time) {
            (index, sample) =
                (self.closed.len(), Sample { time, value: value(Some(self.open.last().value))? });
            self.open.rewind(mark);
            self.open.push(sample);
            self.open.stretch();
        } else {
            index = self.chunks_in(&(0..=time)).end.saturating_sub(1);
            let mut samples = Vec::from_iter(self.chunk(index).iter());
            let place = samples.partition_point(|sample| sample.time < time);
            let old = samples.get(place).filter(|old| old.time == time).map(|old| old.value);
            sample = Sample { time, value: value(old)? };
            samples.splice(place..place + usize::from(old.is_some()), [sample]);
            self.replace(index, self.chunk(index).capacity(), &samples);
        }
        if self.chunk(index).stored_bytes() > chunk_size + chunk_size / 5 {
            self.split(index);
        }
        Some(sample.value)
    }

    fn split(&mut self, index: usize) {
        let samples = Vec::from_iter(self.chunk(index).iter());
        let (earlier, later) = samples.split_at(samples.len() / 2);
        self.replace(index, 0, later);
        self.close(index, Chunk::holding(self.encoding(), 0, earlier));
    }

    /// Returns how many samples there were in the period.
    pub fn delete(&mut self, period: &Period) -> usize {
        let (before, indexes) = (self.len(), self.chunks_in(period));
        if indexes.len() > 2 {
            self.remove_closed(indexes.start + 1..indexes.end - 1);
        }
        for index in (indexes.start..indexes.end.min(indexes.start + 2)).rev() {
            let chunk = self.chunk(index);
            let kept = Vec::from_iter(chunk.iter().filter(|it| !period.contains(&it.time)));
            if kept.len() < chunk.len() {
                self.replace(index, chunk.capacity(), &kept);
            }
        }
        before - self.len()
    }

    /// Drops the closed chunks that end before a time.
    pub fn trim(&mut self, time: Timestamp) {
        self.remove_closed(0..self.closed.partition_point(|chunk| chunk.last().time < time));
    }

    /// Gives a chunk other samples, or removes it if they are none.
    fn replace(&mut self, index: usize, capacity: u32, samples: &[Sample]) {
        let chunk = Chunk::holding(self.encoding(), capacity, samples);
        if index < self.closed.len() {
            if !samples.is_empty() {
                self.close(index + 1, chunk);
            }
            return self.remove_closed(index..index + 1);
        }
        (self.open, self.before_last) = (chunk, None);
        if let Some(previous) = self.closed.back().filter(|_| samples.is_empty()) {
            self.open = Chunk::clone(previous);
            self.remove_closed(index - 1..index);
        }
    }

    fn close(&mut self, index: usize, mut chunk: Chunk) {
        chunk.shrink_to_fit();
        self.closed_len += chunk.len();
        self.closed_bytes += shared_bytes::<Chunk>() + chunk.heap_bytes();
        Arc::make_mut(&mut self.closed).insert(index, Arc::new(chunk));
    }

    fn remove_closed(&mut self, indexes: std::ops::Range<usize>) {
        let closed = Arc::make_mut(&mut self.closed);
        for chunk in closed.drain(indexes) {
            self.closed_len -= chunk.len();
            self.closed_bytes -= shared_bytes::<Chunk>() + chunk.heap_bytes();
        }
        if closed.len() < closed.capacity() / 4 {
            closed.shrink_to_fit();
        }
    }

    /// Chunks that a query or a copy shares stay where they are.
    pub fn defragment(&mut self, cursor: u64, compactor: &mut Compactor) -> Option<u64> {
        const STEP: usize = 64;
        if cursor == 0 {
            self.open.defragment(compactor);
        }
        let (closed, start) = (Arc::get_mut(&mut self.closed)?, cursor as usize);
        let chunks = closed.iter_mut().skip(start).take(STEP).filter_map(Arc::get_mut);
        chunks.for_each(|chunk| chunk.defragment(compactor));
        (start + STEP < closed.len()).then_some(cursor + STEP as u64)
    }
}

/// What an `Arc` of a `T` takes.
fn shared_bytes<T>() -> usize {
    size_class(2 * size_of::<usize>() + size_of::<T>())
}

/// The samples that are not past a series' retention. Older ones stay until their chunk goes.
#[derive(Clone, Copy)]
pub struct Retained<'a> {
    pub samples: &'a Samples,
    pub since: Timestamp,
}

impl<'a> Retained<'a> {
    pub fn walk(self, period: Period, direction: Direction) -> impl Iterator<Item = Sample> + 'a {
        self.samples.walk(self.since.max(*period.start())..=*period.end(), direction)
    }

    /// The samples that are not NaN, from beyond a time on.
    pub fn numbers_beyond(
        self,
        time: Timestamp,
        direction: Direction,
    ) -> impl Iterator<Item = Sample> + 'a {
        let period = direction.order(time..=Timestamp::MAX, 0..=time).0;
        self.walk(period, direction).filter(move |it| it.time != time && !it.value.is_nan())
    }
}
