//! An item of a packed collection. Text that is an integer in its canonical form is kept as a number.
//!
//! | First byte | The item | What follows |
//! |---|---|---|
//! | 0 to 127 | that integer | nothing |
//! | 128 to 159 | an integer of 13 bits, of which these are the top five | its low byte |
//! | 160 to 166 | an integer of 2 to 8 bytes | those bytes |
//! | 167 to 169 | text | its length in 1, 2 or 8 bytes, then the text |
//! | 170 to 255 | text of 0 to 85 bytes | the text |
//!
//! Two more forms can be read backwards too. Both have the *inside* of an item: what follows its first
//! byte, with a long text's length again at the end.
//!
//! - Items that are stored *apart* have their first bytes in one sequence, and their insides in another.
//! - A *linked* item has its first byte in place, but XORed with that of the item before, which is
//!   the *link*. So whoever knows either of the two first bytes learns the other.

use super::Member;
use crate::number::parse_integer;

const NARROW_INTEGER: u8 = 128;
const WIDE_INTEGER: u8 = 160;
const LONG_TEXT: u8 = 167;
const SHORT_TEXT: u8 = 170;

/// A narrow integer is stored with this added, which makes it positive.
const NARROW_BIAS: i64 = 1 << 12;
const LEAST_WIDE_BYTES: usize = 2;
const LENGTH_BYTES: [usize; 3] = [1, 2, 8];

/// The size of an item by its first byte, or 0 for long text. A table, since the widths of integers
/// would be mispredicted branches.
const SIZES: [u8; 256] = {
    let (mut sizes, mut index) = ([0; 256], 0);
    while index < sizes.len() {
        sizes[index] = match index as u8 {
            ..NARROW_INTEGER => 1,
            NARROW_INTEGER..WIDE_INTEGER => 2,
            first @ WIDE_INTEGER..LONG_TEXT => 1 + LEAST_WIDE_BYTES as u8 + (first - WIDE_INTEGER),
            LONG_TEXT..SHORT_TEXT => 0,
            first @ SHORT_TEXT.. => 1 + (first - SHORT_TEXT),
        };
        index += 1;
    }
    sizes
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Atom<'a> {
    Text(&'a [u8]),
    Integer(i64),
}

/// What a search looks for. The first and last bytes of its stored form rule out most other items.
#[derive(Clone, Copy)]
pub struct Needle<'a> {
    pub atom: Atom<'a>,
    first: u8,
    last: u8,
}

impl<'a> Needle<'a> {
    #[inline(always)]
    pub fn of(text: &'a [u8]) -> Self {
        let atom = Atom::of(text);
        let Head { first, number, width } = atom.head();
        let last = atom
            .body()
            .last()
            .copied()
            .or_else(|| Some(number.to_le_bytes()[width.checked_sub(1)?]));
        Self { atom, first, last: last.unwrap_or(first) }
    }

    /// Whether this is what [`Atom::take_stored`] gave.
    #[inline(always)]
    pub fn is(self, mut stored: &[u8]) -> bool {
        (stored.first() == Some(&self.first)) & (stored.last() == Some(&self.last))
            && Atom::take(&mut stored) == Some(self.atom)
    }
}

/// The first byte of an item, and the number that follows it in `width` bytes.
struct Head {
    first: u8,
    number: u64,
    width: usize,
}

impl<'a> Atom<'a> {
    /// Two texts are equal exactly if their atoms are.
    #[inline(always)]
    pub fn of(text: &'a [u8]) -> Self {
        parse_integer(text).map_or(Self::Text(text), Self::Integer)
    }

    #[inline(always)]
    pub fn text(self) -> Member<'a> {
        match self {
            Self::Text(text) => Member::Borrowed(text),
            Self::Integer(integer) => Member::from_integer(integer),
        }
    }

    /// `==`, for a search. Names often share their length and their start, so the last byte spares
    /// most comparisons.
    #[inline(always)]
    pub fn matches(self, other: Atom) -> bool {
        match (self, other) {
            (Self::Text(a), Atom::Text(b)) => a.len() == b.len() && a.last() == b.last() && a == b,
            _ => self == other,
        }
    }

    #[inline(always)]
    pub fn size(self) -> usize {
        1 + self.head().width + self.body().len()
    }

    /// Writes it at the start of `out`, and returns the rest.
    #[inline(always)]
    pub fn write(self, out: &mut [u8]) -> &mut [u8] {
        let (Head { first, number, width }, body) = (self.head(), self.body());
        out[0] = first;
        let (written, rest) = write_number(number, width, &mut out[1..]).split_at_mut(body.len());
        written.copy_from_slice(body);
        rest
    }

    /// Takes the first item off some bytes, without reading it.
    #[inline(always)]
    pub fn take_stored(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
        let (all, size) = (*bytes, SIZES[usize::from(*bytes.first()?)]);
        if size == 0 {
            std::hint::cold_path();
            Self::take(bytes);
            return Some(&all[..all.len() - bytes.len()]);
        }
        bytes.split_off(..usize::from(size))
    }

    /// Takes the first item off some bytes.
    #[inline(always)]
    pub fn take(bytes: &mut &'a [u8]) -> Option<Self> {
        let &first = bytes.split_off_first()?;
        Some(Self::take_after(first, bytes))
    }

    #[inline(always)]
    fn take_after(first: u8, bytes: &mut &'a [u8]) -> Self {
        let rest = *bytes;
        let (atom, size) = if first >= SHORT_TEXT {
            let len = usize::from(first - SHORT_TEXT);
            (Self::Text(&rest[..len]), len)
        } else if first < NARROW_INTEGER {
            (Self::Integer(first.into()), 0)
        } else if first < WIDE_INTEGER {
            let biased = i64::from(first - NARROW_INTEGER) << 8 | i64::from(rest[0]);
            (Self::Integer(biased - NARROW_BIAS), 1)
        } else if first < LONG_TEXT {
            let width = usize::from(first - WIDE_INTEGER) + LEAST_WIDE_BYTES;
            (Self::Integer(read_signed(rest, width)), width)
        } else {
            let width = LENGTH_BYTES[usize::from(first - LONG_TEXT)];
            let len = read_unsigned(&rest[..width]) as usize;
            (Self::Text(&rest[width..][..len]), width + len)
        };
        *bytes = &rest[size..];
        atom
    }

    #[inline(always)]
    pub fn linked_size(self) -> usize {
        1 + self.inside_size()
    }

    /// Fills `out`, which has the [linked size](Self::linked_size), and returns the next item's link.
    #[inline(always)]
    pub fn write_linked(self, link: u8, out: &mut [u8]) -> u8 {
        let first = self.write_inside(&mut out[1..]);
        out[0] = first ^ link;
        first
    }

    /// Takes the first of some linked items, and moves the link from before it to after it.
    #[inline(always)]
    pub fn take_linked(link: &mut u8, bytes: &mut &'a [u8]) -> Option<Self> {
        *link ^= bytes.split_off_first()?;
        Some(Self::take_inside(*link, bytes))
    }

    /// Takes the last of some linked items, and moves the link from after it to before it.
    #[inline(always)]
    pub fn take_last_linked(link: &mut u8, bytes: &mut &'a [u8]) -> Option<Self> {
        let atom = (!bytes.is_empty()).then(|| Self::take_last_inside(*link, bytes))?;
        *link ^= bytes.split_off_last()?;
        Some(atom)
    }

    #[inline(always)]
    pub fn inside_size(self) -> usize {
        self.size() - 1 + repeated_length_bytes(self.head().first)
    }

    /// Fills `out`, which has the [size of the inside](Self::inside_size), and returns the first byte.
    #[inline(always)]
    pub fn write_inside(self, out: &mut [u8]) -> u8 {
        let (Head { first, number, width }, body) = (self.head(), self.body());
        let (written, length) = write_number(number, width, out).split_at_mut(body.len());
        written.copy_from_slice(body);
        write_number(number, length.len(), length);
        first
    }

    /// Takes the first of some insides, given its first byte.
    #[inline(always)]
    pub fn take_inside(first: u8, insides: &mut &'a [u8]) -> Self {
        let atom = Self::take_after(first, insides);
        *insides = &insides[repeated_length_bytes(first)..];
        atom
    }

    /// The room that the first few insides take, given their first bytes.
    #[inline(always)]
    pub fn size_of_insides(firsts: &[u8], insides: &[u8]) -> usize {
        const LONG: u16 = u16::MAX;
        static INSIDES: [u16; 256] = {
            let (mut insides, mut index) = ([LONG; 256], 0);
            while index < insides.len() {
                insides[index] = (SIZES[index] as u16).wrapping_sub(1);
                index += 1;
            }
            insides
        };
        // Usually none is long, and then the sum needs no branch.
        let sum = firsts.iter().map(|&first| usize::from(INSIDES[usize::from(first)])).sum();
        if sum < usize::from(LONG) {
            return sum;
        }
        firsts.iter().fold(0, |size, &first| match SIZES[usize::from(first)] {
            0 => {
                let mut rest = &insides[size..];
                Atom::take_inside(first, &mut rest);
                insides.len() - rest.len()
            }
            whole => size + usize::from(whole) - 1,
        })
    }

    /// Takes the last of some insides, given its first byte.
    #[inline(always)]
    pub fn take_last_inside(first: u8, insides: &mut &'a [u8]) -> Self {
        let size = match first {
            SHORT_TEXT.. => usize::from(first - SHORT_TEXT),
            ..NARROW_INTEGER => 0,
            NARROW_INTEGER..WIDE_INTEGER => 1,
            WIDE_INTEGER..LONG_TEXT => usize::from(first - WIDE_INTEGER) + LEAST_WIDE_BYTES,
            LONG_TEXT..SHORT_TEXT => {
                let width = LENGTH_BYTES[usize::from(first - LONG_TEXT)];
                2 * width + read_unsigned(&insides[insides.len() - width..]) as usize
            }
        };
        let mut last;
        (*insides, last) = insides.split_at(insides.len() - size);
        Self::take_after(first, &mut last)
    }

    #[inline(always)]
    fn head(self) -> Head {
        let head = |first, number, width| Head { first, number, width };
        match self {
            Self::Text(text) if text.len() <= usize::from(u8::MAX - SHORT_TEXT) => {
                head(SHORT_TEXT + text.len() as u8, 0, 0)
            }
            Self::Text(text) => {
                let form = u8::from(text.len() > 0xff) + u8::from(text.len() > 0xffff);
                head(LONG_TEXT + form, text.len() as u64, LENGTH_BYTES[usize::from(form)])
            }
            Self::Integer(small @ 0..128) => head(small as u8, 0, 0),
            Self::Integer(narrow) if (-NARROW_BIAS..NARROW_BIAS).contains(&narrow) => {
                let biased = (narrow + NARROW_BIAS) as u64;
                head(NARROW_INTEGER + (biased >> 8) as u8, biased, 1)
            }
            Self::Integer(wide) => {
                let width = signed_width(wide);
                head(WIDE_INTEGER + (width - LEAST_WIDE_BYTES) as u8, wide as u64, width)
            }
        }
    }

    #[inline(always)]
    fn body(self) -> &'a [u8] {
        if let Self::Text(text) = self { text } else { &[] }
    }
}

#[inline(always)]
fn repeated_length_bytes(first: u8) -> usize {
    match first {
        LONG_TEXT..SHORT_TEXT => LENGTH_BYTES[usize::from(first - LONG_TEXT)],
        _ => 0,
    }
}

/// The fewest bytes that hold an integer with its sign.
#[inline]
pub fn signed_width(integer: i64) -> usize {
    let magnitude = integer ^ (integer >> 63);
    (i64::BITS - magnitude.leading_zeros()) as usize / 8 + 1
}

/// The little-endian integer in the first `width` bytes.
#[inline(always)]
pub fn read_signed(bytes: &[u8], width: usize) -> i64 {
    // One load of a whole word is quicker than a loop, where there is a word to load.
    let word = match bytes.first_chunk() {
        Some(word) => u64::from_le_bytes(*word),
        None => read_unsigned(bytes),
    };
    let unused_bits = 64 - 8 * width;
    (word << unused_bits) as i64 >> unused_bits
}

#[inline(always)]
pub fn read_unsigned(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

#[inline(always)]
fn write_number(number: u64, width: usize, out: &mut [u8]) -> &mut [u8] {
    if width == 0 {
        return out;
    }
    let (written, rest) = out.split_at_mut(width);
    written.iter_mut().zip(number.to_le_bytes()).for_each(|(place, byte)| *place = byte);
    rest
}

#[cfg(test)]
mod tests {
    use super::{Atom, Needle};

    #[test]
    fn every_form_reads_back_from_either_end() {
        let edges = (0..63).flat_map(|bit| [1i64 << bit, (1 << bit) - 1]).chain([i64::MAX]);
        let integers = edges.flat_map(|edge| [edge, !edge]).map(|edge| edge.to_string().into());
        let lengths = [0, 1, 85, 86, 255, 256, 65_535, 65_536];
        let odd = ["-0", "007", "+1", "9223372036854775808"].map(Vec::from);
        for text in integers.chain(lengths.map(|len| vec![b'x'; len])).chain(odd) {
            let atom = Atom::of(&text);
            let mut plain = vec![0; atom.size()];
            assert!(atom.write(&mut plain).is_empty());
            assert_eq!(
                Atom::take_stored(&mut &[&plain[..], b"more"].concat()[..]),
                Some(&plain[..])
            );
            assert!(Needle::of(&text).is(&plain) && !Needle::of(b"other").is(&plain));
            let mut plain = &plain[..];
            assert_eq!(*Atom::take(&mut plain).unwrap().text(), text);
            assert!(plain.is_empty());

            let (mut linked, before) = (vec![0; atom.linked_size()], 0b1010_0110);
            let after = atom.write_linked(before, &mut linked);
            let (mut link, [mut forwards, mut backwards]) = (before, [&linked[..]; 2]);
            assert_eq!((Atom::take_linked(&mut link, &mut forwards), link), (Some(atom), after));
            assert_eq!(
                (Atom::take_last_linked(&mut link, &mut backwards), link),
                (Some(atom), before)
            );
            assert!(forwards.is_empty() && backwards.is_empty());

            let mut inside = vec![0; atom.inside_size()];
            let first = atom.write_inside(&mut inside);
            let [mut forwards, mut backwards] = [&inside[..]; 2];
            assert_eq!(Atom::take_inside(first, &mut forwards), atom);
            assert_eq!(Atom::take_last_inside(first, &mut backwards), atom);
            assert!(forwards.is_empty() && backwards.is_empty());
        }
    }

    #[test]
    fn an_integer_takes_the_bytes_that_it_needs() {
        let sizes = [127, 128, -4096, 4096, 8_000_000, i64::MIN].map(|n| Atom::Integer(n).size());
        assert_eq!(sizes, [1, 2, 2, 3, 4, 9]);
    }
}
