//! One user's rules.

use std::borrow::Cow;

use sha2::{Digest, Sha256};
use subtle::{Choice, ConstantTimeEq};

use super::selector::{self, Attempt, Denial};
use super::{Catalog, Selector};
use crate::config::AclSettings;

#[derive(Clone)]
pub struct User {
    pub is_enabled: bool,
    pub takes_any_password: bool,
    /// Kept only to be shown again: Ruddle checks every payload.
    skips_sanitizing: bool,
    /// SHA-256, in lower-case hexadecimal.
    pub password_hashes: Vec<String>,
    /// The first is the user's own, and the rest were given in parentheses.
    pub selectors: Vec<Selector>,
}

impl User {
    /// Disabled, and allowed nothing.
    pub fn new(settings: &AclSettings) -> Self {
        let selectors = vec![Selector::new(settings.grants_all_channels)];
        Self {
            is_enabled: false,
            takes_any_password: false,
            skips_sanitizing: false,
            password_hashes: Vec::new(),
            selectors,
        }
    }

    pub fn unrestricted(catalog: &Catalog) -> Self {
        let (mut user, settings) = (Self::new(&AclSettings::default()), AclSettings::default());
        user.apply_all(&["on", "nopass", "~*", "&*", "+@all"], catalog, &settings)
            .expect("the rules are valid");
        user
    }

    pub fn accepts(&self, password: &[u8]) -> bool {
        let hash = hash(password);
        let matches = self
            .password_hashes
            .iter()
            .fold(Choice::from(0), |any, known| any | known.as_bytes().ct_eq(hash.as_bytes()));
        self.is_enabled && (self.takes_any_password || matches.into())
    }

    /// If no selector allows it, reports the one that came closest.
    pub fn check(&self, attempt: &Attempt) -> Result<(), Denial> {
        let denials: Option<Vec<_>> =
            self.selectors.iter().map(|selector| selector.check(attempt).err()).collect();
        denials.into_iter().flatten().max().map_or(Ok(()), Err)
    }

    pub fn flags(&self) -> Vec<&'static str> {
        let sanitizing =
            if self.skips_sanitizing { "skip-sanitize-payload" } else { "sanitize-payload" };
        [
            Some(if self.is_enabled { "on" } else { "off" }),
            self.takes_any_password.then_some("nopass"),
            Some(sanitizing),
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    /// The rules that would make this user, separated by spaces.
    pub fn describe(&self) -> Vec<u8> {
        let mut rules = Vec::from_iter(self.flags().into_iter().map(Vec::from));
        rules.extend(self.password_hashes.iter().map(|hash| format!("#{hash}").into()));
        rules.push(self.selectors[0].describe());
        rules.extend(
            self.selectors[1..]
                .iter()
                .map(|selector| [b"(", &selector.describe()[..], b")"].concat()),
        );
        rules.join(&b' ')
    }

    pub fn set_only_password(&mut self, password: &[u8]) {
        self.takes_any_password = password.is_empty();
        self.password_hashes = Vec::from_iter((!password.is_empty()).then(|| hash(password)));
    }

    pub fn forget_password(&mut self, password: &[u8]) {
        let hash = hash(password);
        self.password_hashes.retain(|known| *known != hash);
    }

    pub fn apply_all(
        &mut self,
        rules: &[impl AsRef<[u8]>],
        catalog: &Catalog,
        settings: &AclSettings,
    ) -> Result<(), String> {
        for rule in join_selectors(rules)? {
            self.apply(&rule, catalog, settings).map_err(|problem| {
                format!("Error in ACL SETUSER modifier '{}': {problem}", shown(&rule))
            })?;
        }
        Ok(())
    }

    fn apply(
        &mut self,
        rule: &[u8],
        catalog: &Catalog,
        settings: &AclSettings,
    ) -> Result<(), &'static str> {
        match (&*rule.to_ascii_lowercase(), rule) {
            (b"", _) => {}
            (b"on", _) => self.is_enabled = true,
            (b"off", _) => self.is_enabled = false,
            (b"skip-sanitize-payload", _) => self.skips_sanitizing = true,
            (b"sanitize-payload", _) => self.skips_sanitizing = false,
            (b"nopass", _) => self.set_only_password(b""),
            (b"resetpass", _) => {
                (self.takes_any_password, self.password_hashes) = (false, Vec::new())
            }
            (b"clearselectors", _) => self.selectors.truncate(1),
            (b"reset", _) => *self = Self::new(settings),
            (_, [b'>', password @ ..]) => self.add_password(hash(password)),
            (_, [b'#', hash @ ..]) => self.add_password(checked_hash(hash)?),
            (_, [b'<', password @ ..]) => self.remove_password(&hash(password))?,
            (_, [b'!', hash @ ..]) => self.remove_password(&checked_hash(hash)?)?,
            (_, [b'(', rules @ .., b')']) => {
                let mut selector = Selector::new(settings.grants_all_channels);
                rules
                    .split(|&byte| byte == b' ')
                    .filter(|rule| !rule.is_empty())
                    .try_for_each(|rule| selector.apply(rule, catalog))?;
                self.selectors.push(selector);
            }
            _ => self.selectors[0].apply(rule, catalog)?,
        }
        Ok(())
    }

    fn add_password(&mut self, hash: String) {
        self.takes_any_password = false;
        if !self.password_hashes.contains(&hash) {
            self.password_hashes.push(hash);
        }
    }

    fn remove_password(&mut self, hash: &str) -> Result<(), &'static str> {
        let index = self.password_hashes.iter().position(|known| known == hash);
        self.password_hashes.remove(
            index.ok_or("The password you are trying to remove from the user does not exist")?,
        );
        Ok(())
    }
}

pub fn check_name(name: &[u8]) -> Result<(), &'static str> {
    selector::without_spaces(name)
        .map(drop)
        .map_err(|_| "Usernames can't contain spaces or null characters")
}

fn hash(password: &[u8]) -> String {
    Sha256::digest(password).iter().map(|byte| format!("{byte:02x}")).collect()
}

fn checked_hash(hash: &[u8]) -> Result<String, &'static str> {
    let is_valid =
        hash.len() == 64 && hash.iter().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'));
    let problem = "The password hash must be exactly 64 characters and contain only lowercase \
                   hexadecimal characters";
    if is_valid { Ok(String::from_utf8_lossy(hash).into()) } else { Err(problem) }
}

/// A selector may be spread over several arguments, from `(` to `)`. This makes it one again.
fn join_selectors(rules: &[impl AsRef<[u8]>]) -> Result<Vec<Vec<u8>>, String> {
    let is_open = |rule: &[u8]| rule.starts_with(b"(") && !rule.ends_with(b")");
    let mut joined: Vec<Vec<u8>> = Vec::new();
    for rule in rules.iter().map(AsRef::as_ref) {
        match joined.last_mut().filter(|last| is_open(last)) {
            Some(selector) => selector.extend([b" ", rule].concat()),
            None => joined.push(rule.into()),
        }
    }
    match joined
        .last()
        .filter(|last| is_open(last))
        .and_then(|last| last.split(|&byte| byte == b' ').next())
    {
        Some(start) => {
            Err(format!("Unmatched parenthesis in acl selector starting at '{}'.", shown(start)))
        }
        None => Ok(joined),
    }
}

/// A rule as an error quotes it. That may reach the log, where a password must not.
fn shown(rule: &[u8]) -> Cow<'_, str> {
    let mut words = rule.split(|byte| b" (".contains(byte));
    if words.any(|word| matches!(word.first(), Some(b'>' | b'<'))) {
        "(redacted)".into()
    } else {
        String::from_utf8_lossy(rule)
    }
}
