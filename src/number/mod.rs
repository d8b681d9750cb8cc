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
    let magnitude = match digits.len() {
        4..=8 => four_to_eight_digits(digits)?,
        _ => digits.iter().try_fold(0u64, |sum, digit| {
            digit.is_ascii_digit().then(|| sum * 10 + u64::from(digit - b'0'))
        })?,
    };
    if negative { 0i64.checked_sub_unsigned(magnitude) } else { magnitude.try_into().ok() }
}

/// Most ids and indexes. They are read as one word, since a loop's end would be mispredicted.
#[inline]
fn four_to_eight_digits(digits: &[u8]) -> Option<u64> {
    const EACH_BYTE: u64 = u64::MAX / 0xff;
    let half =
        |bytes: &[u8; 4]| u64::from(u32::from_le_bytes(*bytes) ^ u32::from_le_bytes(*b"0000"));
    // A digit a byte, with zeros in front. Where the halves overlap, they agree.
    let word =
        half(digits.first_chunk()?) << (64 - 8 * digits.len()) | half(digits.last_chunk()?) << 32;
    if (word | word.wrapping_add(6 * EACH_BYTE)) & (0xf0 * EACH_BYTE) != 0 {
        return None;
    }
    let pairs = (word * 10 + (word >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    Some((fours & 0xffff) * 10_000 + (fours >> 32))
}

/// C's `%g`, with so many significant digits.
pub fn with_digits(number: f64, digits: usize) -> String {
    let mut buffer = ryu::Buffer::new();
    // A short decimal survives the trip through a double, and is much quicker to find.
    if digits <= f64::DIGITS as usize
        && (1e-4..1e15).contains(&number.abs())
        && let shortest = buffer.format_finite(number).trim_end_matches(".0")
        && shortest.len() <= digits
    {
        return shortest.into();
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
    fn any_byte_in_any_place_is_read_as_the_library_reads_it() {
        for (length, byte) in (1..=10).flat_map(|length| (0..=255).map(move |it| (length, it))) {
            for place in 0..length {
                let mut text = b"9182736450"[..length].to_vec();
                text[place] = byte;
                let number = str::from_utf8(&text).ok().and_then(|text| text.parse::<i64>().ok());
                let canonical = number.filter(|number| number.to_string().as_bytes() == text);
                assert_eq!(parse_integer(&text), canonical, "{}", text.escape_ascii());
            }
        }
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
