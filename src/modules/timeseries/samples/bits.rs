//! Strings of bits, lowest first.

use crate::collections::{Compactor, allocated_bytes};

/// The sizes in bits that a signed number may take. It is preceded by as many ones as there are
/// smaller sizes, and then, unless it has the last, by a zero.
pub type Widths = [u32; 7];

/// Up to 128 bits on their way into a string.
#[derive(Clone, Copy, Default)]
pub struct Code {
    bits: u128,
    pub len: u32,
}

impl Code {
    /// The lowest `len` bits of a word.
    pub fn new(bits: u64, len: u32) -> Self {
        Self { bits: lowest(bits, len).into(), len }
    }

    /// So many ones, and a zero unless they are the `most` that there can be.
    pub fn unary(ones: u32, most: u32) -> Self {
        Self::new((1 << ones) - 1, most.min(ones + 1))
    }

    #[inline]
    pub fn signed(number: i64, widths: &Widths) -> Self {
        let needed = if number == 0 { 0 } else { 65 - (number ^ number >> 63).leading_zeros() };
        let class = widths.iter().take_while(|&&width| width < needed).count();
        Self::unary(class as u32, 6).then(Self::new(number as u64, widths[class]))
    }

    pub fn then(self, next: Self) -> Self {
        Self { bits: self.bits | next.bits << self.len, len: self.len + next.len }
    }
}

#[derive(Clone, Default)]
pub struct Bits {
    /// Those past the end are zero.
    words: Vec<u64>,
    len: usize,
}

impl Bits {
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let word = |part: &[u8]| part.iter().rev().fold(0, |word, &it| word << 8 | u64::from(it));
        Self { words: bytes.chunks(8).map(word).collect(), len: bytes.len() * 8 }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.words.iter().flat_map(|word| word.to_le_bytes()).collect()
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn heap_bytes(&self) -> usize {
        allocated_bytes(self.words.capacity() * 8)
    }

    #[inline]
    pub fn push(&mut self, code: Code) {
        self.push_word(code.bits as u64, code.len.min(64));
        if code.len > 64 {
            self.push_word((code.bits >> 64) as u64, code.len - 64);
        }
    }

    #[inline]
    fn push_word(&mut self, word: u64, len: u32) {
        let used = (self.len % 64) as u32;
        let room = (64 - used) % 64;
        if let Some(last) = self.words.last_mut().filter(|_| room > 0) {
            *last |= word << used;
        }
        if len > room {
            // Doubling would waste a quarter of all memory where series are short.
            if self.words.len() == self.words.capacity() {
                self.words.reserve_exact(4 + self.words.len() / 4);
            }
            self.words.push(word >> room);
        }
        self.len += len as usize;
    }

    pub fn truncate(&mut self, len: usize) {
        self.words.truncate(len.div_ceil(64));
        if let Some(partial) = self.words.get_mut(len / 64) {
            *partial = lowest(*partial, (len % 64) as u32);
        }
        self.len = len;
    }

    /// Reallocating would keep the block if at least half of it is in use.
    pub fn shrink_to_fit(&mut self) {
        self.words = self.words.to_vec();
    }

    pub fn defragment(&mut self, compactor: &mut Compactor) {
        compactor.vec(&mut self.words);
    }

    pub fn reader(&self) -> Reader<'_> {
        Reader { words: &self.words, position: 0 }
    }
}

/// Past the end it reads zeros.
pub struct Reader<'a> {
    words: &'a [u64],
    pub position: usize,
}

impl Reader<'_> {
    #[inline]
    fn peek(&self) -> u64 {
        let word = |index| u128::from(self.words.get(index).copied().unwrap_or(0));
        let index = self.position / 64;
        ((word(index) | word(index + 1) << 64) >> (self.position % 64)) as u64
    }

    #[inline]
    pub fn take(&mut self, len: u32) -> u64 {
        let bits = lowest(self.peek(), len);
        self.position += len as usize;
        bits
    }

    #[inline]
    pub fn unary(&mut self, most: u32) -> u32 {
        let ones = self.peek().trailing_ones().min(most);
        self.position += most.min(ones + 1) as usize;
        ones
    }

    #[inline]
    pub fn signed(&mut self, widths: &Widths) -> i64 {
        match widths[self.unary(6) as usize] {
            0 => 0,
            width => (self.take(width) << (64 - width)) as i64 >> (64 - width),
        }
    }
}

fn lowest(word: u64, len: u32) -> u64 {
    word & u64::MAX.unbounded_shr(64 - len)
}
