//! Why a file or a payload cannot be read.

use std::io;

/// A problem, and where in the file it showed.
#[derive(Debug, thiserror::Error)]
#[error("at offset {offset}{}: {problem}", in_key(.key))]
pub struct Error {
    pub offset: u64,
    pub key: Option<Vec<u8>>,
    pub problem: Problem,
}

fn in_key(key: &Option<Vec<u8>>) -> String {
    const MOST_SHOWN: usize = 256;
    let shown = key.as_ref().map(|key| key[..key.len().min(MOST_SHOWN)].escape_ascii());
    shown.map(|key| format!(", in the key '{key}'")).unwrap_or_default()
}

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("the data ends too soon")]
    Truncated,
    #[error("this is not an RDB file")]
    NotRdb,
    #[error("Ruddle does not know RDB version {0}")]
    UnknownVersion(u16),
    #[error("the checksum is wrong")]
    WrongChecksum,
    #[error("{0}")]
    Damaged(&'static str),
    #[error("Ruddle does not support {0}")]
    Unsupported(String),
    #[error("there is data for database {0}, but 'databases' allows only {1}")]
    NoSuchDatabase(u64, usize),
}

impl Problem {
    pub fn unknown_layout(layout: u8) -> Self {
        Self::Unsupported(format!("the type numbered {layout}"))
    }
}

pub type Result<T = ()> = std::result::Result<T, Problem>;

#[inline]
pub fn require(is_sound: bool, otherwise: &'static str) -> Result {
    if is_sound { Ok(()) } else { Err(Problem::Damaged(otherwise)) }
}
