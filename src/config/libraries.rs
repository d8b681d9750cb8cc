//! `loadmodule` lines. Ruddle loads nothing, but takes a line that names a module it has built in.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// The shared library in which Redis ships a module.
#[derive(Clone, Copy)]
pub struct Library {
    /// Its file's name, up to the first dot.
    pub name: &'static str,
    /// Each setting that may follow the file on the line, and the directive that it stands for.
    pub settings: &'static [(&'static str, &'static str)],
}

/// The directives, with their values, that the words of a `loadmodule` line amount to.
pub(super) fn directives<'a>(
    libraries: &[Library],
    file: &[u8],
    settings: &'a [Vec<u8>],
) -> Result<Vec<(&'static str, &'a Vec<u8>)>, String> {
    let name = Path::new(OsStr::from_bytes(file)).file_prefix().unwrap_or_default();
    let parts = Vec::from_iter(libraries.iter().filter(|it| name.eq_ignore_ascii_case(it.name)));
    if parts.is_empty() {
        let name = name.as_bytes().escape_ascii();
        return Err(format!("Ruddle loads no modules, and does not have '{name}' built in"));
    }
    let directive = |setting: &'a [Vec<u8>]| {
        let mut known = parts.iter().flat_map(|part| part.settings);
        let found = known.find(|(word, _)| setting[0].eq_ignore_ascii_case(word.as_bytes()));
        match (found, setting.get(1)) {
            (Some(&(_, directive)), Some(value)) => Ok((directive, value)),
            (Some((word, _)), None) => Err(format!("'{word}' needs a value")),
            (None, _) => Err(format!("unknown setting '{}'", setting[0].escape_ascii())),
        }
    };
    settings.chunks(2).map(directive).collect()
}
