//! The x87 80-bit floats in which INCRBYFLOAT and its relatives count, so that 0.1 + 0.2 is 0.3.

use std::fmt;
use std::ops::{Add, Sub};

use rustc_apfloat::ieee::{Double, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert, Round, Status};

/// Redis refuses longer text as a float. The largest finite value has 4,933 digits.
const LONGEST_TEXT: usize = 5 * 1024 - 1;

/// C's `long double` on x86-64, computed in software so that every machine gives the same digits.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Extended(X87DoubleExtended);

impl Extended {
    pub const ZERO: Self = Self(X87DoubleExtended::ZERO);

    pub fn largest() -> Self {
        Self(X87DoubleExtended::largest())
    }

    pub fn parse(text: &[u8]) -> Option<Self> {
        parse_c_float(text).map(Self)
    }

    pub fn is_finite(self) -> bool {
        self.0.is_finite()
    }

    /// Seconds as milliseconds, rounded up; `None` if that overflows.
    pub fn to_millis(self) -> Option<i64> {
        let millis = (self.0 * X87DoubleExtended::from_u128(1000).value).value;
        let rounded = millis.to_i128_r(64, Round::TowardPositive, &mut false);
        (!rounded.status.contains(Status::INVALID_OP)).then_some(rounded.value as i64)
    }

    /// Its whole part; `None` if it lies beyond the integers.
    pub fn truncated(self) -> Option<i64> {
        let is_within = (Self::from(i64::MIN)..=Self::from(i64::MAX)).contains(&self);
        is_within.then(|| self.0.to_i128(64).value as i64)
    }

    /// C's `%.17Lg`.
    pub fn with_17_digits(self) -> String {
        const DIGITS: usize = 17;
        let sign = if self.0.is_negative() { "-" } else { "" };
        match self.0 {
            float if float.is_nan() => return "nan".into(),
            float if float.is_infinite() => return format!("{sign}inf"),
            float if float.is_zero() => return format!("{sign}0"),
            _ => {}
        }
        // apfloat rounds twice, so it is asked for more digits than can matter.
        let text = format!("{:.100}", self.0.abs());
        let (mantissa, exponent) = text.split_once('E').unwrap_or((&text, "0"));
        let all = mantissa.replace('.', "");
        let significant = all.trim_start_matches('0');
        let whole_digits = mantissa.find('.').unwrap_or(mantissa.len());
        let (kept, dropped) = significant.split_at(significant.len().min(DIGITS));
        let (number, dropped) =
            (kept.parse::<u64>().expect("they are digits"), dropped.trim_end_matches('0'));
        let rounds_up = dropped > "5" || (dropped == "5" && number % 2 == 1);
        let rounded = (number + u64::from(rounds_up)).to_string();
        let exponent = exponent.parse::<isize>().expect("it is an integer")
            + (whole_digits + significant.len() + rounded.len()) as isize
            - (all.len() + kept.len() + 1) as isize;

        let digits = rounded.trim_end_matches('0');
        let with_point = |whole: usize| match digits.split_at_checked(whole) {
            Some((whole, fraction)) if !fraction.is_empty() => format!("{sign}{whole}.{fraction}"),
            _ => format!("{sign}{digits:0<whole$}"),
        };
        match exponent {
            -4..0 => format!("{sign}0.{}{digits}", "0".repeat(exponent.unsigned_abs() - 1)),
            0..17 => with_point(exponent as usize + 1),
            _ => format!("{}e{exponent:+03}", with_point(1)),
        }
    }
}

impl From<i64> for Extended {
    fn from(integer: i64) -> Self {
        Self(X87DoubleExtended::from_i128(integer.into()).value)
    }
}

impl From<f64> for Extended {
    fn from(double: f64) -> Self {
        Self(Double::from_bits(double.to_bits().into()).convert(&mut false).value)
    }
}

impl Add for Extended {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self((self.0 + other.0).value)
    }
}

impl Sub for Extended {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self((self.0 - other.0).value)
    }
}

/// A finite value rounded to 17 decimals, with no exponent and no trailing zeros.
impl fmt::Display for Extended {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        const SCALE: u128 = 10u128.pow(17);
        const BIAS: i32 = 16383 + 63;
        let bits = self.0.to_bits();
        // The magnitude is `mantissa / 2^shift`.
        let mantissa = u128::from(bits as u64);
        let shift = BIAS - ((bits >> 64) as i32 & 0x7fff);
        if shift <= 0 {
            return write!(out, "{:LONGEST_TEXT$.LONGEST_TEXT$}", self.0);
        }
        let shift = shift.min(127);
        let exact = mantissa * SCALE;
        let odd = (exact >> shift) & 1;
        let rounded_to_even = (exact + (1 << (shift - 1)) - 1 + odd) >> shift;
        let sign = if self.0.is_negative() && rounded_to_even > 0 { "-" } else { "" };
        let text = format!("{sign}{}.{:017}", rounded_to_even / SCALE, rounded_to_even % SCALE);
        out.write_str(text.trim_end_matches('0').trim_end_matches('.'))
    }
}

/// Reads a decimal or hexadecimal float as C does. NaN and out-of-range values are refused.
pub(super) fn parse_c_float<F: Float>(text: &[u8]) -> Option<F> {
    if text.len() > LONGEST_TEXT {
        return None;
    }
    let mut text = str::from_utf8(text).ok()?.to_ascii_lowercase();
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(&text);
    if matches!(unsigned, "inf" | "infinity") {
        return Some(if text.starts_with('-') { -F::INFINITY } else { F::INFINITY });
    }
    // apfloat's grammar differs from C's: it demands a binary exponent, and allows a bare `e`.
    if unsigned.starts_with("0x") {
        if !unsigned.contains('p') {
            text.push_str("p0");
        }
    } else if text.parse::<f64>().ok()?.is_nan() {
        return None;
    }
    let parsed = F::from_str_r(&text, Round::NearestTiesToEven).ok()?;
    let vanished = parsed.value.is_zero() && parsed.status.contains(Status::INEXACT);
    (parsed.value.is_finite() && !vanished).then_some(parsed.value)
}

#[cfg(test)]
mod tests {
    use super::Extended;

    #[test]
    fn sums_have_the_digits_of_x87() {
        for (left, right, sum) in [
            ("0.1", "0.2", "0.3"),
            ("2500", "0.7", "2500.69999999999999996"),
            ("0", "1e20", "100000000000000000000"),
            ("0", "-1e30", "-1000000000000000000024696061952"),
            ("0", "2.5e-7", "0.00000025"),
            ("0", "-1e-30", "0"),
            ("0x10", "-20", "-4"),
        ] {
            let [left, right] = [left, right].map(|text| Extended::parse(text.as_bytes()).unwrap());
            assert_eq!((left + right).to_string(), sum);
        }
    }
}
