//! Numbers as Redis reads and writes them.

mod double;
mod extended;
mod grisu;

pub use double::{DoubleText, parse_double};
pub use extended::Extended;
pub use grisu::{Decimal, decimal};

/// Reads an integer in its one canonical form: no `+`, spaces or leading zeros, and no `-0`.
#[inline]
pub fn parse_integer(text: &[u8]) -> Option<i64> {
    let (negative, digits) = match text {
        b"0" => return Some(0),
        [b'-', digits @ ..] => (true, digits),
        digits => (false, digits),
    };
    // Nineteen digits cannot overflow a `u64`.
    if digits.len() > 19 || !matches!(digits.first(), Some(b'1'..=b'9')) {
        return None;
    }
    let magnitude = digits.iter().try_fold(0u64, |sum, digit| {
        digit.is_ascii_digit().then(|| sum * 10 + u64::from(digit - b'0'))
    })?;
    if negative { 0i64.checked_sub_unsigned(magnitude) } else { magnitude.try_into().ok() }
}

/// C's `%g`, with so many significant digits.
pub fn with_digits(number: f64, digits: usize) -> String {
    // A short decimal survives the trip through a double, and is much quicker to find.
    if digits <= f64::DIGITS as usize
        && (1e-4..1e15).contains(&number.abs())
        && let shortest = number.to_string()
        && shortest.len() <= digits
    {
        return shortest;
    }
    let trimmed = |decimal: &str| match decimal.split_once('.') {
        Some(_) => decimal.trim_end_matches('0').trim_end_matches('.').to_owned(),
        None => decimal.to_owned(),
    };
    let scientific = format!("{number:.*e}", digits - 1);
    let Some((mantissa, exponent)) = scientific.split_once('e') else { return scientific };
    let exponent: i32 = exponent.parse().expect("an exponent is an integer");
    match usize::try_from(digits as i32 - 1 - exponent) {
        Ok(decimals) if exponent >= -4 => trimmed(&format!("{number:.decimals$}")),
        _ => format!("{}e{exponent:+03}", trimmed(mantissa)),
    }
}

#[cfg(test)]
mod tests {
    use super::{parse_integer, with_digits};

    #[test]
    fn the_exponent_appears_where_c_prints_it() {
        let numbers = [0.0001, 0.00001234567, 100_000.0, 999_999.5, -1.5, f64::INFINITY];
        let texts = ["0.0001", "1.23457e-05", "100000", "1e+06", "-1.5", "inf"];
        assert_eq!(numbers.map(|number| with_digits(number, 6)), texts);
    }

    #[test]
    fn only_canonical_integers_parse() {
        for number in [0, 7, -7, i64::MAX, i64::MIN] {
            assert_eq!(parse_integer(number.to_string().as_bytes()), Some(number));
        }
        for text in ["", "-", "-0", "+1", "01", " 1", "1 ", "1.0", "9223372036854775808"] {
            assert_eq!(parse_integer(text.as_bytes()), None, "{text}");
        }
    }
}
