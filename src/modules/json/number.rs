//! Numbers. Integers and floats stay apart, so `1` and `1.0` each come back as they were given.

use std::cmp::Ordering;

use half::{bf16, f16};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Integer(i64),
    /// An integer above `i64::MAX`. Comparisons take it as a float.
    Unsigned(u64),
    /// It is finite.
    Float(f64),
}

impl Number {
    pub fn float(float: f64) -> Option<Self> {
        float.is_finite().then_some(Self::Float(float))
    }

    pub fn as_f64(self) -> f64 {
        match self {
            Self::Integer(integer) => integer as f64,
            Self::Unsigned(integer) => integer as f64,
            Self::Float(float) => float,
        }
    }

    pub fn compare(self, other: Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Integer(left), Self::Integer(right)) => Some(left.cmp(&right)),
            _ => self.as_f64().partial_cmp(&other.as_f64()),
        }
    }

    #[inline]
    pub fn write(self, out: &mut Vec<u8>) {
        match self {
            Self::Integer(integer) => out.extend(itoa::Buffer::new().format(integer).as_bytes()),
            Self::Unsigned(integer) => out.extend(itoa::Buffer::new().format(integer).as_bytes()),
            Self::Float(float) => match Decimal::of(float) {
                Some(decimal) => decimal.write(out),
                None => out.extend(ryu::Buffer::new().format_finite(float).as_bytes()),
            },
        }
    }
}

impl From<u64> for Number {
    fn from(integer: u64) -> Self {
        integer.try_into().map_or(Self::Unsigned(integer), Self::Integer)
    }
}

/// A float of few digits, as most that people write are. It is smaller than a double, and much
/// quicker to print.
#[derive(Clone, Copy)]
pub struct Decimal {
    pub digits: i32,
    /// How many of them follow the point: from 1 to 15.
    pub places: u8,
}

impl Decimal {
    /// Each is exact, so dividing by it rounds as parsing the text would.
    const SCALES: [f64; 16] =
        [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];
    /// Anything smaller is printed with an exponent.
    const SMALLEST: f64 = 1e-5;

    /// The shortest that is this very float.
    #[inline]
    pub fn of(float: f64) -> Option<Self> {
        if float.abs() < Self::SMALLEST && float.to_bits() != 0 {
            return None;
        }
        let candidates = (1..Self::SCALES.len()).map_while(|places| {
            let rounded = (float * Self::SCALES[places] + 0.5_f64.copysign(float)) as i64;
            Some(Self { digits: rounded.try_into().ok()?, places: places as u8 })
        });
        { candidates }.find(|decimal| decimal.to_f64() == float)
    }

    #[inline]
    pub fn to_f64(self) -> f64 {
        f64::from(self.digits) / Self::SCALES[usize::from(self.places)]
    }

    fn write(self, out: &mut Vec<u8>) {
        let (mut text, mut rest) = ([b'.'; 20], self.digits.unsigned_abs());
        let (point, mut start) = (text.len() - 1 - usize::from(self.places), text.len());
        while rest > 0 || start >= point {
            start -= 1;
            if start != point {
                (text[start], rest) = (b'0' + (rest % 10) as u8, rest / 10);
            }
        }
        if self.digits < 0 {
            out.push(b'-');
        }
        out.extend(&text[start..]);
    }
}

/// A type of float that FPHA rounds to, under the name that errors give it.
#[derive(Clone, Copy, Debug)]
pub enum Precision {
    F16,
    BF16,
    F32,
    F64,
}

impl Precision {
    /// The shortest decimal that stands for the nearest float of this type, if that is finite. It
    /// is what Redis shows, and unlike the float itself it survives being stored as text.
    pub fn round(self, float: f64) -> Option<Number> {
        let nearest = self.nearest(float);
        Number::float(match self {
            Self::F32 => ryu::Buffer::new().format(nearest as f32).parse().ok()?,
            Self::F16 | Self::BF16 if nearest.fract() != 0.0 => (1..=5)
                .map(|digits| round_to_digits(nearest, digits))
                .find(|&short| self.nearest(short) == nearest)
                .unwrap_or(nearest),
            _ => nearest,
        })
    }

    /// A float of this type from Redis's file. Redis also narrows arrays unasked, where that loses
    /// nothing, so a float that is short as it stands may well be what the user wrote.
    pub fn restore(self, float: f64) -> Option<Number> {
        if round_to_digits(float, 6) == float { Number::float(float) } else { self.round(float) }
    }

    fn nearest(self, float: f64) -> f64 {
        match self {
            Self::F16 => f16::from_f64(float).into(),
            Self::BF16 => bf16::from_f64(float).into(),
            Self::F32 => (float as f32).into(),
            Self::F64 => float,
        }
    }
}

fn round_to_digits(float: f64, digits: i32) -> f64 {
    let scale = 10_f64.powf(f64::from(digits - 1) - float.abs().log10().floor());
    (float * scale).round() / scale
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded(4096))]

        #[test]
        fn a_short_float_is_printed_as_any_other(digits: i32, shift in 0..32, exponent in -18..4) {
            let float = format!("{}e{exponent}", digits >> shift).parse().unwrap();
            let mut text = Vec::new();
            Number::Float(float).write(&mut text);
            let mut expected = ryu::Buffer::new();
            prop_assert_eq!(str::from_utf8(&text).unwrap(), expected.format(float));
        }
    }
}
