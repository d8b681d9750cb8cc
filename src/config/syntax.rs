//! The kinds of value that directives take. Error texts are Redis's.

use std::ffi::OsStr;
use std::ops::RangeInclusive;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::event_classes::EventClasses;
use crate::number::parse_integer;

pub const INT_MAX: i64 = i32::MAX as i64;
pub const MAX: i64 = i64::MAX;

/// Checks a list of words, given the directive's current text, and returns its new text.
pub type Canonicalize = fn(words: &[&str], current: &str) -> Result<String, String>;

pub enum Syntax {
    /// `yes` or `no`.
    Switch,
    Integer(RangeInclusive<i64>),
    /// Bytes, with an optional unit.
    Memory(RangeInclusive<i64>),
    /// Bytes, or a share of `maxmemory` such as `10%`.
    MemoryOrPercent,
    /// Permission bits, in octal.
    FileMode,
    Choice(&'static str),
    Text,
    /// A directory that exists.
    Directory,
    /// A name without a directory.
    FileName,
    Events,
    /// The only kind that takes more than one argument.
    Words(Canonicalize),
}

/// A checked value.
pub struct Setting {
    pub text: Vec<u8>,
    /// The value of a numeric kind. For a switch, 1 or 0.
    pub number: i64,
}

/// Who may use a dangerous feature.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Permission {
    #[default]
    Nobody,
    LocalClients,
    Everybody,
}

impl Permission {
    pub fn admits(self, is_local: bool) -> bool {
        self == Self::Everybody || (self == Self::LocalClients && is_local)
    }
}

impl Syntax {
    pub fn parse(&self, text: &[u8], current: &[u8]) -> Result<Setting, String> {
        let readable = String::from_utf8_lossy(text);
        match self {
            Self::Switch => match &*readable.to_ascii_lowercase() {
                "yes" => Ok(Setting { text: "yes".into(), number: 1 }),
                "no" => Ok(Setting::text("no")),
                _ => Err("argument must be 'yes' or 'no'".into()),
            },
            Self::Integer(range) => Setting::within(
                range,
                parse_integer(text).ok_or("argument couldn't be parsed into an integer")?,
            ),
            Self::Memory(range) => Setting::within(
                range,
                parse_memory(&readable).ok_or("argument must be a memory value")?,
            ),
            Self::MemoryOrPercent => match text.strip_suffix(b"%").and_then(parse_integer) {
                Some(percent @ 0..=100) => Ok(Setting { text: text.into(), number: -percent }),
                Some(101..) => Err("percentage argument must be less or equal to 100".into()),
                _ => Setting::within(
                    &(0..=MAX),
                    parse_memory(&readable).ok_or("argument must be a memory or percent value")?,
                ),
            },
            Self::FileMode if text.is_empty() => Ok(Setting::text("0")),
            Self::FileMode => match i64::from_str_radix(&readable, 8) {
                Ok(number @ 0..=0o777) => {
                    Ok(Setting { text: format!("{number:o}").into(), number })
                }
                _ => Err("argument must be an octal number between 0 and 777".into()),
            },
            Self::Choice(choices) => {
                let choice =
                    choices.split(' ').find(|choice| choice.eq_ignore_ascii_case(&readable));
                let problem = || {
                    format!(
                        "argument(s) must be one of the following: {}",
                        choices.replace(' ', ", ")
                    )
                };
                choice.map(Setting::text).ok_or_else(problem)
            }
            Self::Text => Ok(Setting::text(text)),
            Self::Directory if text == b"." => {
                // The default must not fail, even in a directory that has been deleted.
                Ok(Setting::text(
                    std::env::current_dir().unwrap_or_default().into_os_string().into_vec(),
                ))
            }
            Self::Directory => match Path::new(OsStr::from_bytes(text)).join("").canonicalize() {
                Ok(path) => Ok(Setting::text(path.into_os_string().into_vec())),
                Err(error) => Err(error.to_string()),
            },
            Self::FileName if text.iter().any(|byte| b"/\\".contains(byte)) => {
                Err("it can't be a path, just a filename".into())
            }
            Self::FileName => Ok(Setting::text(text)),
            Self::Events => {
                let classes = EventClasses::parse(text)?;
                Ok(Setting { text: classes.letters().into(), number: classes.bits().into() })
            }
            Self::Words(canonicalize) => {
                let words: Vec<_> = readable.split_ascii_whitespace().collect();
                canonicalize(&words, &String::from_utf8_lossy(current)).map(Setting::text)
            }
        }
    }
}

impl Setting {
    fn text(text: impl Into<Vec<u8>>) -> Self {
        Self { text: text.into(), number: 0 }
    }

    fn within(range: &RangeInclusive<i64>, number: i64) -> Result<Self, String> {
        if !range.contains(&number) {
            return Err(format!(
                "argument must be between {} and {} inclusive",
                range.start(),
                range.end()
            ));
        }
        Ok(Self { text: number.to_string().into(), number })
    }

    pub fn is_on(&self) -> bool {
        self.number != 0
    }

    pub fn size(&self) -> usize {
        self.number as usize
    }

    /// Zero turns the feature off.
    pub fn seconds(&self) -> Option<Duration> {
        self.is_on().then(|| Duration::from_secs(self.number as u64))
    }

    /// An empty path turns the feature off.
    pub fn path(&self) -> Option<PathBuf> {
        (!self.text.is_empty()).then(|| OsStr::from_bytes(&self.text).into())
    }

    pub fn words(&self) -> Vec<String> {
        String::from_utf8_lossy(&self.text).split_ascii_whitespace().map(String::from).collect()
    }

    pub fn permission(&self) -> Permission {
        match &*self.text {
            b"yes" => Permission::Everybody,
            b"local" => Permission::LocalClients,
            _ => Permission::Nobody,
        }
    }
}

/// Reads `100`, `1k` (1000), `1kb` (1024) and so on up to `gb`, in any case. As in Redis, no digits
/// mean 0, which is what a template leaves of an unset variable.
pub fn parse_memory(text: &str) -> Option<i64> {
    let (digits, unit) =
        text.split_at(text.find(|c: char| c.is_ascii_alphabetic()).unwrap_or(text.len()));
    let unit = match &*unit.to_ascii_lowercase() {
        "" | "b" => 1,
        "k" => 1000,
        "kb" => 1 << 10,
        "m" => 1_000_000,
        "mb" => 1 << 20,
        "g" => 1_000_000_000,
        "gb" => 1 << 30,
        _ => return None,
    };
    if digits.is_empty() {
        return Some(0);
    }
    i64::try_from(digits.parse::<u64>().ok()?).ok()?.checked_mul(unit)
}

pub fn any_words(words: &[&str], _current: &str) -> Result<String, String> {
    // A list is split again when a file is read, so a quote in it would not survive CONFIG REWRITE.
    match words.join(" ") {
        text if text.contains(['"', '\'', '\0']) => {
            Err("argument can't hold a quote or NUL".into())
        }
        text => Ok(text),
    }
}
