//! POSIX's extended regular expressions, over bytes, with the escapes that Redis adds.
//!
//! They are rewritten in the syntax of `regex-automata`, whose matching never backtracks.

use regex_automata::meta::Regex;
use regex_automata::util::syntax;

use crate::resp::{Error, Result};

/// Of the compiled form, and again of its cache. At worst, each byte of text meets all of it.
const LARGEST_PROGRAM: usize = 512 << 10;
const MOST_REPEATS: u32 = 255;
const CLASSES: [&str; 12] = [
    "alnum", "alpha", "blank", "cntrl", "digit", "graph", "lower", "print", "punct", "space",
    "upper", "xdigit",
];

pub fn compile(pattern: &[u8], ignores_case: bool) -> Result<Regex> {
    if pattern.is_empty() {
        return Err(Error::new("ERR regular expression is empty"));
    }
    let syntax = syntax::Config::new().unicode(false).utf8(false).dot_matches_new_line(true);
    let limits = Regex::config()
        .nfa_size_limit(Some(LARGEST_PROGRAM))
        .hybrid_cache_capacity(LARGEST_PROGRAM);
    Regex::builder()
        .syntax(syntax.case_insensitive(ignores_case))
        .configure(limits.utf8_empty(false))
        .build(&rewrite(pattern)?)
        .map_err(|error| {
            invalid(if error.size_limit().is_some() { "Out of memory" } else { "Invalid regexp" })
        })
}

fn invalid(reason: &str) -> Error {
    format!("ERR invalid regular expression: {reason}").into()
}

fn literal(byte: u8) -> String {
    format!(r"\x{byte:02x}")
}

fn eat(rest: &mut &[u8], start: &[u8]) -> bool {
    rest.strip_prefix(start).map(|after| *rest = after).is_some()
}

/// Takes what comes before `end`, and that too.
fn take_until<'a>(rest: &mut &'a [u8], end: &[u8]) -> Option<&'a [u8]> {
    let (taken, after) = rest.split_at(memchr::memmem::find(rest, end)?);
    *rest = &after[end.len()..];
    Some(taken)
}

fn rewrite(mut pattern: &[u8]) -> Result<String> {
    let (rest, mut out, mut depth, mut has_operand) = (&mut pattern, String::new(), 0, false);
    while let Some(&byte) = rest.split_off_first() {
        let piece = match byte {
            b'*' | b'+' | b'?' | b'{' => {
                let repeat = if byte == b'{' { bounds(rest)? } else { char::from(byte).into() };
                // Whether it is lazy makes no difference to whether there is a match.
                if !eat(rest, b"?") && matches!(rest.first(), Some(b'*' | b'+')) {
                    return Err(invalid("Invalid use of repetition operators"));
                }
                if has_operand { repeat } else { String::new() }
            }
            b'(' if eat(rest, b"?i)") => "(?i)".into(),
            b'(' if eat(rest, b"?-i)") => "(?-i)".into(),
            b'(' => {
                depth += 1;
                let flags = ["?:", "?i:", "?-i:"].into_iter().find(|it| eat(rest, it.as_bytes()));
                if flags.is_none() && rest.starts_with(b"?") {
                    return Err(invalid("Invalid regexp"));
                }
                format!("({}", flags.unwrap_or("?:"))
            }
            b')' if depth > 0 => {
                depth -= 1;
                ")".into()
            }
            b'|' | b'.' | b'^' | b'$' => char::from(byte).into(),
            b'[' => bracket(rest)?,
            b'\\' => escape(rest, out.matches("(?:").count())?,
            _ => literal(byte),
        };
        if !piece.is_empty() {
            has_operand = !piece.starts_with(['(', '|']);
        }
        out += &piece;
    }
    if depth == 0 { Ok(out) } else { Err(invalid("Missing ')'")) }
}

/// What follows `{`.
fn bounds(rest: &mut &[u8]) -> Result<String> {
    let malformed = || invalid("Invalid contents of {}");
    let text =
        String::from_utf8_lossy(take_until(rest, b"}").ok_or_else(|| invalid("Missing '}'"))?);
    let count = |digits: &str| match digits.parse::<u32>() {
        _ if digits.is_empty() => Ok(None),
        _ if !digits.bytes().all(|byte| byte.is_ascii_digit()) => Err(malformed()),
        Ok(count @ ..=MOST_REPEATS) => Ok(Some(count)),
        _ => Err(invalid(&format!("Maximum repetition in {{}} larger than {MOST_REPEATS}"))),
    };
    let (least, most) = text.split_once(',').unwrap_or((&text, &text));
    match (count(least)?.unwrap_or(0), count(most)?) {
        (least, Some(most)) if least <= most => Ok(format!("{{{least},{most}}}")),
        (least, None) if !text.is_empty() => Ok(format!("{{{least},}}")),
        _ => Err(malformed()),
    }
}

/// What follows `[`. A backslash means nothing there.
fn bracket(rest: &mut &[u8]) -> Result<String> {
    let (is_negated, mut members) = (eat(rest, b"^"), String::new());
    while members.is_empty() || !eat(rest, b"]") {
        match **rest {
            [] => return Err(invalid("Missing ']'")),
            [low, b'-', high, ..] if high != b']' => {
                if low > high {
                    return Err(invalid("Invalid character range"));
                }
                members += &format!("{}-{}", literal(low), literal(high));
                *rest = &rest[3..];
            }
            [b'[', b'.' | b'=', ..] => return Err(invalid("Unknown collating element")),
            [b'[', b':', ..] => {
                let name = take_until(rest, b":]").and_then(|taken| taken.get(2..));
                let class = CLASSES.iter().find(|class| Some(class.as_bytes()) == name);
                members += &format!(
                    "[:{}:]",
                    class.ok_or_else(|| invalid("Unknown character class name"))?
                );
            }
            [byte, ..] => {
                members += &literal(byte);
                *rest = &rest[1..];
            }
        }
    }
    Ok(format!("[{}{members}]", if is_negated { "^" } else { "" }))
}

/// What follows a backslash that comes after so many groups.
fn escape(rest: &mut &[u8], groups: usize) -> Result<String> {
    Ok(match *rest.split_off_first().ok_or_else(|| invalid("Trailing backslash"))? {
        digit @ b'1'..=b'9' if usize::from(digit - b'0') > groups => {
            return Err(invalid("Invalid back reference"));
        }
        b'0'..=b'9' => {
            return Err(Error::new("ERR regular expression backreferences are not supported"));
        }
        known if b"dDsSwWbB<>afnrt".contains(&known) => format!(r"\{}", char::from(known)),
        b'e' => literal(0x1b),
        b'Q' => {
            let quoted = take_until(rest, br"\E").unwrap_or_else(|| std::mem::take(rest));
            quoted.iter().copied().map(literal).collect()
        }
        b'x' => {
            let digits = if eat(rest, b"{") {
                take_until(rest, b"}")
            } else {
                let count = rest.iter().take(2).take_while(|byte| byte.is_ascii_hexdigit()).count();
                rest.split_off(..count)
            };
            let byte = digits.and_then(|it| u8::from_str_radix(str::from_utf8(it).ok()?, 16).ok());
            literal(byte.ok_or_else(|| invalid("Invalid regexp"))?)
        }
        byte => literal(byte),
    })
}
