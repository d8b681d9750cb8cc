//! The compression of Pelkonen and others, "Gorilla" (2015), bit for bit as Redis's files have it.
//!
//! A time is the change in the interval between samples. A value is its XOR with the last:
//!
//! ```text
//! 0                                    no difference
//! 1 0 bits                             the difference lies in the window of the last
//! 1 1 leading zeros:5 width-1:6 bits   a new window
//! ```

use super::bits::{Code, Reader, Widths};
use super::{Sample, Timestamp};

const TIME_WIDTHS: Widths = [0, 5, 8, 11, 15, 32, 64];
const LEADING_BITS: u32 = 5;
const WIDTH_BITS: u32 = 6;

/// What the encoder and the decoder know of the samples so far.
#[derive(Clone, Copy)]
pub struct Gorilla {
    pub last: Sample,
    pub interval: i64,
    /// The zeros on either side of the window.
    pub leading: u32,
    pub trailing: u32,
}

impl Gorilla {
    /// The first sample is not encoded.
    pub fn after(first: Sample) -> Self {
        Self { last: first, interval: 0, leading: 32, trailing: 32 }
    }

    #[inline]
    pub fn encode_time(&mut self, time: Timestamp) -> Code {
        let interval = time - self.last.time;
        let change = interval - self.interval;
        (self.last.time, self.interval) = (time, interval);
        Code::signed(change, &TIME_WIDTHS)
    }

    #[inline]
    pub fn decode_time(&mut self, bits: &mut Reader) {
        self.interval = self.interval.wrapping_add(bits.signed(&TIME_WIDTHS));
        self.last.time = self.last.time.wrapping_add(self.interval);
    }

    #[inline]
    pub fn encode_value(&mut self, value: f64) -> Code {
        let difference = value.to_bits() ^ self.last.value.to_bits();
        self.last.value = value;
        if difference == 0 {
            return Code::unary(0, 2);
        }
        let leading = difference.leading_zeros().min((1 << LEADING_BITS) - 1);
        let trailing = difference.trailing_zeros();
        let keeps_window = leading >= self.leading
            && trailing >= self.trailing
            && self.width() < LEADING_BITS + WIDTH_BITS + (64 - leading - trailing);
        let head = if keeps_window {
            Code::unary(1, 2)
        } else {
            (self.leading, self.trailing) = (leading, trailing);
            Code::unary(2, 2)
                .then(Code::new(leading.into(), LEADING_BITS))
                .then(Code::new((self.width() - 1).into(), WIDTH_BITS))
        };
        head.then(Code::new(difference >> self.trailing, self.width()))
    }

    #[inline]
    pub fn decode_value(&mut self, bits: &mut Reader) {
        match bits.unary(2) {
            0 => return,
            1 => {}
            _ => {
                self.leading = bits.take(LEADING_BITS) as u32;
                let width = bits.take(WIDTH_BITS) as u32 + 1;
                self.trailing = 64u32.saturating_sub(self.leading + width);
            }
        }
        let difference = bits.take(self.width()) << self.trailing;
        self.last.value = f64::from_bits(self.last.value.to_bits() ^ difference);
    }

    fn width(&self) -> u32 {
        64 - self.leading - self.trailing
    }
}
