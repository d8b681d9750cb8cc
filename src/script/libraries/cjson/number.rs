//! Numbers as C's `printf("%g")` writes them and its `strtod` reads them.

use std::ffi::CString;

use crate::number::with_digits;
use crate::script::libraries::limits::StringBuilder;
use crate::script::stack::Result;

/// Writes a finite number, rounded to `precision` significant digits.
pub fn write(out: &mut StringBuilder, number: f64, precision: usize) -> Result {
    let integer = number as i64;
    let is_integer = (integer as f64).to_bits() == number.to_bits();
    if is_integer && integer.unsigned_abs() < 10u64.pow(precision as u32) {
        return out.push(itoa::Buffer::new().format(integer).as_bytes());
    }
    out.push(with_digits(number, precision).as_bytes())
}

/// Whether the text starts as a number that C reads but JSON forbids.
pub fn is_beyond_json(text: &[u8]) -> bool {
    let unsigned = text.strip_prefix(b"-").unwrap_or(text);
    matches!(unsigned, [b'+', ..] | [b'0', b'0'..=b'9' | b'x' | b'X', ..])
        || word_length(unsigned).is_some()
}

/// The longest number at the start of the text, and its length.
pub fn read(text: &[u8]) -> Option<(f64, usize)> {
    let unsigned = without_sign(text);
    let with_sign = |length| &text[..text.len() - unsigned.len() + length];
    if let Some(length) = word_length(unsigned).or_else(|| hexadecimal_length(unsigned)) {
        // These are rare, and Rust does not read them all.
        let numeral = CString::new(with_sign(length)).ok()?;
        // SAFETY: the text ends in a zero, and the second argument may be null.
        let number = unsafe { libc::strtod(numeral.as_ptr(), std::ptr::null_mut()) };
        return Some((number, numeral.count_bytes()));
    }
    let numeral = with_sign(digits_length(unsigned, u8::is_ascii_digit, b'e')?);
    Some((str::from_utf8(numeral).ok()?.parse().ok()?, numeral.len()))
}

/// Of `inf`, `infinity`, `nan` or `nan(payload)`.
fn word_length(text: &[u8]) -> Option<usize> {
    text.first().filter(|byte| byte.is_ascii_alphabetic())?;
    let starts_with = |word: &&str| {
        text.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word.as_bytes()))
    };
    let word = ["infinity", "inf", "nan(", "nan"].into_iter().find(starts_with)?;
    if word != "nan(" {
        return Some(word.len());
    }
    let end = word.len()
        + run_length(&text[word.len()..], |&byte| byte.is_ascii_alphanumeric() || byte == b'_');
    Some(if text.get(end) == Some(&b')') { end + 1 } else { "nan".len() })
}

fn hexadecimal_length(text: &[u8]) -> Option<usize> {
    let [b'0', b'x' | b'X', digits @ ..] = text else { return None };
    Some(2 + digits_length(digits, u8::is_ascii_hexdigit, b'p')?)
}

/// Of some digits, with a point and an exponent if they have them.
fn digits_length(text: &[u8], is_digit: fn(&u8) -> bool, exponent_mark: u8) -> Option<usize> {
    let whole = run_length(text, is_digit);
    let fraction = text[whole..].strip_prefix(b".").map(|rest| run_length(rest, is_digit));
    if whole + fraction.unwrap_or(0) == 0 {
        return None;
    }
    let mantissa = whole + fraction.map_or(0, |digits| 1 + digits);
    if let [mark, exponent @ ..] = &text[mantissa..]
        && mark.eq_ignore_ascii_case(&exponent_mark)
        && let digits @ 1.. = run_length(without_sign(exponent), u8::is_ascii_digit)
    {
        return Some(text.len() - without_sign(exponent).len() + digits);
    }
    Some(mantissa)
}

fn without_sign(text: &[u8]) -> &[u8] {
    if let [b'+' | b'-', rest @ ..] = text { rest } else { text }
}

fn run_length(text: &[u8], belongs: fn(&u8) -> bool) -> usize {
    text.iter().take_while(|byte| belongs(byte)).count()
}
