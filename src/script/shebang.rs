//! A script's first line, as in `#!lua flags=no-writes`, and the flags that it can declare.

use crate::resp::{Error, Result, words};

bitflags::bitflags! {
    #[derive(Clone, Copy, Default)]
    pub struct ScriptFlags: u8 {
        const NO_WRITES = 1;
        const ALLOW_OOM = 1 << 1;
        const ALLOW_STALE = 1 << 2;
        const NO_CLUSTER = 1 << 3;
        const ALLOW_CROSS_SLOT_KEYS = 1 << 4;
    }
}

impl ScriptFlags {
    /// `flags` is `None` for a script without a shebang.
    pub fn may_write(flags: Option<Self>) -> bool {
        flags.is_none_or(|flags| !flags.contains(Self::NO_WRITES))
    }

    pub fn names(self) -> impl Iterator<Item = String> {
        self.iter_names().map(|(name, _)| name.to_lowercase().replace('_', "-"))
    }

    pub fn named(name: &[u8]) -> Option<Self> {
        Self::all().iter().find(|flag| flag.names().any(|known| known.as_bytes() == name))
    }

    /// What an EVAL script declares, if it has a shebang, and its code.
    pub fn of_script(source: &[u8]) -> Result<(Option<Self>, &[u8])> {
        if !source.starts_with(b"#!") {
            return Ok((None, source));
        }
        let (words, code) =
            split(source, "ERR Invalid script shebang", "ERR Invalid engine in script shebang")?;
        if words[0] != b"#!lua" {
            return Err(Error::quoting("ERR Unexpected engine in script shebang: ", &words[0], ""));
        }
        let mut flags = Self::empty();
        for option in &words[1..] {
            let names = option
                .strip_prefix(b"flags=")
                .ok_or_else(|| Error::quoting("ERR Unknown lua shebang option: ", option, ""))?;
            for name in names.split(|&byte| byte == b',').filter(|_| !names.is_empty()) {
                flags |= Self::named(name).ok_or_else(|| {
                    Error::quoting("ERR Unexpected flag in script shebang: ", name, "")
                })?;
            }
        }
        Ok((Some(flags), code))
    }
}

/// A library's name, and its code.
pub fn of_library(source: &[u8]) -> Result<(Vec<u8>, &[u8])> {
    const INVALID: &str = "ERR Invalid library metadata";
    if !source.starts_with(b"#!") {
        return Err(Error::new("ERR Missing library metadata"));
    }
    let (words, code) = split(source, INVALID, INVALID)?;
    let mut name = None;
    for word in &words[1..] {
        let (_, given) = word
            .split_at_checked(5)
            .filter(|(key, _)| key.eq_ignore_ascii_case(b"name="))
            .ok_or_else(|| Error::quoting("ERR Invalid metadata value given: ", word, ""))?;
        if name.replace(given.to_vec()).is_some() {
            return Err(Error::new(
                "ERR Invalid metadata value, name argument was given multiple times",
            ));
        }
    }
    let name = name.ok_or(Error::new("ERR Library name was not given"))?;
    check_name(&name)?;
    match &words[0][2..] {
        engine if engine.eq_ignore_ascii_case(b"lua") => Ok((name, code)),
        engine => Err(Error::quoting("ERR Engine '", engine, "' not found")),
    }
}

/// Of a library or of a function.
pub fn check_name(name: &[u8]) -> Result {
    let is_valid =
        !name.is_empty() && name.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
    let error = Error::new(
        "ERR Library names can only contain letters, numbers, or underscores(_) and must be at \
         least one character long",
    );
    if is_valid { Ok(()) } else { Err(error) }
}

/// The first line's words, and the rest from its newline on, so that line numbers stay right.
fn split<'a>(
    source: &'a [u8],
    without_end: &'static str,
    unbalanced: &'static str,
) -> Result<(Vec<Vec<u8>>, &'a [u8])> {
    let (line, code) =
        source.split_at(memchr::memchr(b'\n', source).ok_or(Error::new(without_end))?);
    Ok((words::split(line).map_err(|_| Error::new(unbalanced))?, code))
}
