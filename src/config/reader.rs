//! Reads redis.conf.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::libraries;
use super::settings::{Config, Directive, DirectiveTable};
use super::syntax::Syntax;
use crate::glob;
use crate::resp::words;

/// Deeper than any real nesting, so reaching it means that files include each other.
const DEEPEST_INCLUDE: usize = 16;

/// Names that Redis still accepts in a file, although they no longer mean anything.
const RETIRED: [&str; 5] = [
    "list-max-ziplist-entries",
    "list-max-ziplist-value",
    "lua-replicate-commands",
    "io-threads-do-reads",
    "events-per-io-thread",
];

/// The directives that are not in the table, since each line of theirs adds something.
pub(super) const LINE_DIRECTIVES: [&str; 3] = ["include", "rename-command", "user"];

/// Why the settings could not be read, and where.
#[derive(Debug, thiserror::Error)]
#[error("{place}: {problem}")]
pub struct ConfigError {
    pub(super) place: String,
    pub(super) problem: String,
}

/// Builds the settings from files and [flags](Self::read_flags). Later lines override earlier ones.
#[derive(Clone)]
pub struct Reader {
    pub(super) config: Config,
    depth: usize,
    pub(super) has_read_save: bool,
    /// How many of the users come from a source that the current one overrides.
    overridable_users: usize,
}

impl Reader {
    /// Starts from the defaults of these directives.
    pub fn new(directives: DirectiveTable) -> Self {
        let config = Config::new(directives);
        Self { config, depth: 0, has_read_save: false, overridable_users: 0 }
    }

    /// The settings, as all that was read leaves them.
    pub fn finish(mut self) -> Config {
        if self.config.has_slots() {
            self.config.assign("databases", "1");
        }
        self.config
    }

    /// Reads a file's contents. `source` names the file in errors.
    pub fn read_text(&mut self, source: &str, text: &[u8]) -> Result<(), ConfigError> {
        if text.contains(&0) {
            let problem = "it holds NUL bytes, as UTF-16 does; save it as UTF-8".into();
            return Err(ConfigError { place: source.into(), problem });
        }
        for (index, line) in lines(text).enumerate() {
            let place = || format!("{source}, line {}", index + 1);
            let words =
                split_line(line).map_err(|problem| ConfigError { place: place(), problem })?;
            if let [name, arguments @ ..] = &words[..] {
                self.read_directive(name, arguments)
                    .map_err(|problem| ConfigError { place: place(), problem })?;
            }
        }
        Ok(())
    }

    /// A user may be declared only once in a source, but the next one may declare it anew.
    pub(super) fn begin_overriding(&mut self) {
        self.overridable_users = self.config.acl.users.len();
    }

    /// Whether the current source has a `user` line for this name.
    pub(super) fn has_just_declared(&self, name: &[u8]) -> bool {
        self.config.acl.users[self.overridable_users..].iter().any(|user| user[0] == name)
    }

    pub(super) fn read_file(&mut self, path: &Path) -> Result<(), ConfigError> {
        let source = path.display().to_string();
        match std::fs::read(path) {
            Ok(text) => self.read_text(&source, &text),
            Err(error) => Err(ConfigError { place: source, problem: error.to_string() }),
        }
    }

    pub(super) fn read_directive(
        &mut self,
        name: &[u8],
        arguments: &[Vec<u8>],
    ) -> Result<(), String> {
        let name = String::from_utf8_lossy(name).to_ascii_lowercase();
        let outcome = match (&*name, arguments) {
            ("include", [path]) => self.include(Path::new(OsStr::from_bytes(path))),
            ("rename-command", [old, new]) => {
                self.config.renamed_commands.push((old.clone(), new.clone()));
                Ok(())
            }
            ("user", [name, ..]) => {
                let users = &mut self.config.acl.users;
                let earlier =
                    users[..self.overridable_users].iter().position(|user| user[0] == *name);
                if let Some(index) = earlier {
                    users.remove(index);
                    self.overridable_users -= 1;
                }
                users.push(arguments.to_vec());
                Ok(())
            }
            ("loadmodule", [file, settings @ ..]) => self.take_module(file, settings),
            ("include" | "rename-command" | "user" | "loadmodule", _) => {
                Err(wrong_count(arguments))
            }
            ("sentinel", _) => Err("Ruddle is not a Sentinel".into()),
            (retired, _) if RETIRED.contains(&retired) => Ok(()),
            _ => {
                let directives = self.config.directives;
                let directive = directives.named(name.as_bytes());
                self.set(directive.ok_or_else(|| unknown(&name, directives))?, arguments)
            }
        };
        outcome.map_err(|problem| format!("'{name}': {problem}"))
    }

    fn set(&mut self, directive: &Directive, arguments: &[Vec<u8>]) -> Result<(), String> {
        let mut text = match (&directive.syntax, arguments) {
            // One argument may hold the whole list, with quotes of its own: `--save '""'`.
            (Syntax::Words(_), [list]) => {
                words::split(list).map_err(|_| "unbalanced quotes")?.join(&b' ')
            }
            (_, [only]) => only.clone(),
            (Syntax::Words(_), [_, ..]) => arguments.join(&b' '),
            _ => return Err(wrong_count(arguments)),
        };
        // The first `save` line replaces the default, each later one adds points, and an empty one
        // removes them all.
        if directive.name() == "save"
            && std::mem::replace(&mut self.has_read_save, true)
            && !text.is_empty()
        {
            text = [self.config.get(directive), &text].join(&b' ');
        }
        self.config.set(directive, &text)
    }

    fn take_module(&mut self, file: &[u8], settings: &[Vec<u8>]) -> Result<(), String> {
        let directives = libraries::directives(self.config.directives.libraries, file, settings)?;
        directives.into_iter().try_for_each(|(name, value)| {
            self.read_directive(name.as_bytes(), std::slice::from_ref(value))
        })
    }

    /// Reads a file, or in order of name every file that a pattern such as `conf.d/*.conf` matches.
    fn include(&mut self, path: &Path) -> Result<(), String> {
        if self.depth == DEEPEST_INCLUDE {
            return Err("files include each other without end".into());
        }
        let path = self.config.dir.join(path);
        let pattern = path.file_name().unwrap_or_default().as_bytes();
        let mut files = Vec::new();
        if pattern.iter().any(|byte| b"*?[".contains(byte)) {
            let entries = path.parent().into_iter().flat_map(Path::read_dir).flatten().flatten();
            let matching =
                entries.filter(|entry| glob::matches(pattern, entry.file_name().as_bytes()));
            files.extend(matching.map(|entry| entry.path()));
            files.sort();
        } else {
            files.push(path);
        }
        self.depth += 1;
        let outcome = files.iter().try_for_each(|file| self.read_file(file));
        self.depth -= 1;
        outcome.map_err(|error| error.to_string())
    }
}

/// A file's lines, without a byte-order mark or line ends of any kind.
pub fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    text.split_inclusive(|&byte| byte == b'\n')
        .flat_map(|line| line.trim_ascii_end().split(|&byte| byte == b'\r'))
}

/// A line's words. A comment has none.
pub(super) fn split_line(line: &[u8]) -> Result<Vec<Vec<u8>>, String> {
    match line.trim_ascii() {
        [b'#', ..] => Ok(Vec::new()),
        line => words::split(line).map_err(|_| "unbalanced quotes".into()),
    }
}

fn wrong_count(arguments: &[Vec<u8>]) -> String {
    match arguments {
        [] => "it needs a value".into(),
        _ if arguments.iter().any(|word| word.starts_with(b"#")) => {
            "wrong number of arguments; a comment needs a line of its own".into()
        }
        _ => "wrong number of arguments".into(),
    }
}

fn unknown(name: &str, directives: DirectiveTable) -> String {
    let name: String = name.chars().take(80).collect();
    let known = directives.all().iter().flat_map(Directive::names).chain(LINE_DIRECTIVES);
    let nearest =
        known.min_by_key(|known| strsim::damerau_levenshtein(&name, known)).unwrap_or_default();
    format!("unknown directive '{}'; the nearest is '{nearest}'", name.escape_default())
}
