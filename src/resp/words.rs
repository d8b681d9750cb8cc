//! Words separated by spaces, with quotes: the syntax of inline commands and of redis.conf.
//!
//! Between double quotes `\n`, `\r`, `\t`, `\b`, `\a` and `\xFF` are escapes, and a backslash
//! before anything else keeps that character. Between single quotes only `\'` is an escape.

/// A quote was left open, or something other than a space follows a closing one.
#[derive(Debug, PartialEq, Eq)]
pub struct UnbalancedQuotes;

/// The words of a line, without their quotes.
pub fn split(line: &[u8]) -> Result<Vec<Vec<u8>>, UnbalancedQuotes> {
    let mut words = Vec::new();
    let mut rest = line.trim_ascii_start();
    while !rest.is_empty() {
        let ends_bare_part = |byte: &u8| byte.is_ascii_whitespace() || b"\"'".contains(byte);
        let (bare, after) =
            rest.split_at(rest.iter().position(ends_bare_part).unwrap_or(rest.len()));
        let mut word = bare.to_vec();
        rest = match after {
            [quote @ (b'"' | b'\''), quoted @ ..] => unquote(quoted, *quote, &mut word)?,
            _ => after,
        }
        .trim_ascii_start();
        words.push(word);
    }
    Ok(words)
}

/// Appends the quoted text to `word`, and returns what follows the closing quote.
fn unquote<'a>(
    mut text: &'a [u8],
    quote: u8,
    word: &mut Vec<u8>,
) -> Result<&'a [u8], UnbalancedQuotes> {
    let hex = |digit: &u8| char::from(*digit).to_digit(16).map(|value| value as u8);
    loop {
        let (byte, rest) = match (quote, text) {
            (b'"', [b'\\', b'x', high, low, rest @ ..])
                if let (Some(high), Some(low)) = (hex(high), hex(low)) =>
            {
                (high << 4 | low, rest)
            }
            (b'"', [b'\\', escaped, rest @ ..]) => (unescape(*escaped), rest),
            (b'\'', [b'\\', b'\'', rest @ ..]) => (b'\'', rest),
            (_, [byte, rest @ ..]) if *byte != quote => (*byte, rest),
            (_, [_, rest @ ..]) if rest.first().is_none_or(u8::is_ascii_whitespace) => {
                return Ok(rest);
            }
            _ => return Err(UnbalancedQuotes),
        };
        word.push(byte);
        text = rest;
    }
}

fn unescape(letter: u8) -> u8 {
    match letter {
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'b' => 0x08,
        b'a' => 0x07,
        other => other,
    }
}

/// One word as it is if it is plain, and otherwise [quoted](quote).
pub fn quote_if_needed(word: &[u8]) -> Vec<u8> {
    let is_plain = |byte: &u8| byte.is_ascii_graphic() && !b"\"'\\".contains(byte);
    if !word.is_empty() && word.iter().all(is_plain) { word.into() } else { quote(word).into() }
}

/// One word in double quotes, all printable ASCII, that [`split`] reads back unchanged.
pub fn quote(word: &[u8]) -> String {
    format!("\"{}\"", word.escape_ascii())
}
