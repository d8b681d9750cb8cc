//! Secrets that came from files of their own.

/// What `_FILE` variables have given, which CONFIG REWRITE must not copy.
#[derive(Clone, Default)]
pub struct FileSecrets {
    /// Each directive's name, and its value.
    pub(super) values: Vec<(&'static str, Vec<u8>)>,
    pub(super) users: Vec<Vec<u8>>,
}

impl FileSecrets {
    /// Whether this value of the directive came from such a file, and not from CONFIG SET.
    pub(super) fn covers(&self, directive: &str, value: &[u8]) -> bool {
        self.values.iter().any(|(name, secret)| *name == directive && secret == value)
    }

    /// Whether `requirepass` got this password from such a file.
    pub(super) fn holds(&self, password: &[u8]) -> bool {
        self.passwords().any(|secret| secret == password)
    }

    /// The passwords that `requirepass` got from such files.
    pub fn passwords(&self) -> impl Iterator<Item = &[u8]> {
        self.values.iter().filter(|(name, _)| *name == "requirepass").map(|(_, value)| &value[..])
    }

    pub fn declares(&self, user: &[u8]) -> bool {
        self.users.iter().any(|name| name == user)
    }
}
