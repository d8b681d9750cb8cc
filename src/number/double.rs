//! Doubles: sorted-set scores, and whatever else is replied as one.

use std::ops::Deref;

use rustc_apfloat::{Float, ieee};
use smallvec::SmallVec;

use super::extended::parse_c_float;
use super::grisu::{self, Decimal};

/// Reads a double as C's `strtod` does, but refuses NaN, stray bytes, overflow and underflow.
pub fn parse_double(text: &[u8]) -> Option<f64> {
    match str::from_utf8(text).ok()?.parse::<f64>() {
        Ok(number) if number.is_normal() || text == b"0" => Some(number),
        // Hexadecimal, or a result that may have been out of range.
        _ => {
            parse_c_float::<ieee::Double>(text).map(|float| f64::from_bits(float.to_bits() as u64))
        }
    }
}

/// A double as Redis writes it: with just enough digits to read back as the same number.
pub struct DoubleText(SmallVec<[u8; 32]>);

impl DoubleText {
    pub fn new(number: f64) -> Self {
        const LARGEST_PLAIN_INTEGER: f64 = (1u64 << 62) as f64;
        let mut text = Self(SmallVec::new());
        if number.is_nan() {
            text.push(b"nan");
            return text;
        }
        if number.is_sign_negative() {
            text.push(b"-");
        }
        let magnitude = number.abs();
        if magnitude.is_infinite() {
            text.push(b"inf");
        } else if magnitude <= LARGEST_PLAIN_INTEGER && magnitude == magnitude as i64 as f64 {
            text.push(itoa::Buffer::new().format(magnitude as i64).as_bytes());
        } else {
            text.push_digits(magnitude);
        }
        text
    }

    fn push_digits(&mut self, magnitude: f64) {
        let Decimal { digits, last_place } = grisu::decimal(magnitude);
        let mut buffer = itoa::Buffer::new();
        let digits = buffer.format(digits).as_bytes();
        let count = digits.len() as i32;
        let first_place = last_place + count - 1;
        let is_plain_fraction = (-6..0).contains(&last_place) || (-3..4).contains(&first_place);
        if (0..8).contains(&last_place) {
            self.push(digits);
            self.push_zeros(last_place);
        } else if is_plain_fraction && first_place < 0 {
            self.push(b"0.");
            self.push_zeros(-first_place - 1);
            self.push(digits);
        } else if is_plain_fraction {
            self.push_with_point(digits, first_place as usize + 1);
        } else {
            self.push_with_point(digits, 1);
            self.push(if first_place < 0 { b"e" } else { b"e+" });
            self.push(itoa::Buffer::new().format(first_place).as_bytes());
        }
    }

    fn push_with_point(&mut self, digits: &[u8], whole_digits: usize) {
        let (whole, fraction) = digits.split_at(whole_digits);
        self.push(whole);
        if !fraction.is_empty() {
            self.push(b".");
            self.push(fraction);
        }
    }

    fn push_zeros(&mut self, count: i32) {
        self.0.extend((0..count).map(|_| b'0'));
    }

    fn push(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }
}

impl Deref for DoubleText {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formatted_as_by_redis() {
        for text in [
            "0",
            "-0",
            "1.5",
            "-0.25",
            "inf",
            "-inf",
            "1e-7",
            "1.5e-7",
            "1.234e-6",
            "0.00001",
            "1.234e-5",
            "0.0001",
            "1.23456789e-4",
            "1234567.125",
            "100000000000000000",
            "9e+18",
            "4611686018427387904",
            "1e+21",
            "1.5e+300",
            "5e-324",
            "0.30000000000000004",
        ] {
            let number = parse_double(text.as_bytes()).unwrap();
            assert_eq!(str::from_utf8(&DoubleText::new(number)).unwrap(), text);
        }
    }

    #[test]
    fn read_as_by_redis() {
        for (text, number) in [("0x10", 16.0), ("+1", 1.0), (".5", 0.5), ("5.", 5.0), ("0.0", 0.0)]
        {
            assert_eq!(parse_double(text.as_bytes()), Some(number), "{text}");
        }
        assert_eq!(parse_double(b"-Infinity"), Some(f64::NEG_INFINITY));
        for text in ["", " 1", "1 ", "1e", "1e999", "1e-999", "nan", ".", "0x", "--1", "e5"] {
            assert_eq!(parse_double(text.as_bytes()), None, "{text}");
        }
    }
}
