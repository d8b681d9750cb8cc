//! Users as lines of text: `user NAME RULE...`, in redis.conf or in the ACL file.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

use super::{Acl, DEFAULT_USER, User, user};
use crate::config::{self, AclSettings, Config, PasswordRank};

type Users = BTreeMap<Vec<u8>, User>;

impl Acl {
    /// Sets up the users that the settings give at start-up.
    pub fn configure(&self, config: &Config) -> Result<(), String> {
        self.require_password(&config.password);
        let mut users = Users::new();
        for line in &config.acl.users {
            self.declare(&mut users, line, &config.acl)
                .map_err(|problem| format!("user '{}': {problem}", line[0].escape_ascii()))?;
        }
        match &config.acl.file {
            Some(_) if !users.is_empty() => {
                return Err(
                    "users are given both by 'user' lines and by 'aclfile'; choose one".into()
                );
            }
            Some(file) => users = self.read(&config.dir.join(file), &config.acl)?,
            None => {}
        }
        impose_password(&mut users, config);
        self.replace_all(users);
        Ok(())
    }

    /// Replaces all users by those of the file, or changes nothing. If the file has no default user,
    /// that one may again do everything, with the password of `requirepass`.
    pub fn load(&self, path: &Path, config: &Config) -> Result<(), String> {
        let mut users = self.read(path, &config.acl)?;
        users.entry(DEFAULT_USER.into()).or_insert_with(|| self.default_user(&config.password));
        impose_password(&mut users, config);
        self.replace_all(users);
        Ok(())
    }

    pub fn save(&self, path: &Path) -> io::Result<()> {
        config::replace_file(
            path,
            &self.lines().iter().flat_map(|line| [line, &b"\n"[..]]).collect::<Vec<_>>().concat(),
        )
    }

    /// What ACL LIST answers.
    pub fn lines(&self) -> Vec<Vec<u8>> {
        self.all().iter().map(|account| line(&account.name, &account.user())).collect()
    }

    /// What CONFIG REWRITE writes. That leaves out a default user that is just as `requirepass`
    /// makes it, and the users and passwords that `_FILE` variables have given.
    pub fn lines_for_config_file(&self, config: &Config) -> Vec<Vec<u8>> {
        let (implied, secrets) = (self.default_user(&config.password), &config.file_secrets);
        let mut lines = Vec::new();
        for account in self.all().iter().filter(|account| !secrets.declares(&account.name)) {
            let mut user = account.user().clone();
            if account.name == DEFAULT_USER {
                if user.describe() == implied.describe() {
                    continue;
                }
                secrets.passwords().for_each(|password| user.forget_password(password));
            }
            lines.push(line(&account.name, &user));
        }
        lines
    }

    fn default_user(&self, password: &[u8]) -> User {
        let mut default = User::unrestricted(&self.catalog);
        default.set_only_password(password);
        default
    }

    fn read(&self, path: &Path, settings: &AclSettings) -> Result<Users, String> {
        let text = fs::read(path).map_err(|error| {
            format!("Error loading ACLs, opening file '{}': {error}", path.display())
        })?;
        let mut users = Users::new();
        for (index, line) in config::lines(&text).enumerate() {
            let words =
                Vec::from_iter(line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()));
            let outcome = match &words[..] {
                [] | [[b'#', ..], ..] => Ok(()),
                [b"user", declaration @ ..] if !declaration.is_empty() => {
                    self.declare(&mut users, declaration, settings)
                }
                _ => Err("the line should start with user keyword followed by the username".into()),
            };
            outcome.map_err(|problem| {
                let hint = invisible_character(line).map_or(String::new(), |character| {
                    format!(
                        " (the line holds the invisible character {})",
                        character.escape_unicode()
                    )
                });
                format!("{}:{}: {problem}{hint}", path.display(), index + 1)
            })?;
        }
        Ok(users)
    }

    /// `declaration` is a name, then its rules.
    fn declare(
        &self,
        users: &mut Users,
        declaration: &[impl AsRef<[u8]>],
        settings: &AclSettings,
    ) -> Result<(), String> {
        let (name, mut user) = (declaration[0].as_ref(), User::new(settings));
        user::check_name(name)?;
        user.apply_all(&declaration[1..], &self.catalog, settings)?;
        users
            .insert(name.into(), user)
            .map_or(Ok(()), |_| Err(format!("Duplicate user '{}' found", name.escape_ascii())))
    }
}

/// Gives a declared default user the password of `requirepass`, where that ranks higher.
fn impose_password(users: &mut Users, config: &Config) {
    let Some(default) = users.get_mut(DEFAULT_USER) else { return };
    let wins = match config.acl.password_rank {
        PasswordRank::BelowDeclaration => false,
        PasswordRank::AboveNopass => default.password_hashes.is_empty(),
        PasswordRank::AboveDeclaration => true,
    };
    if wins && !config.password.is_empty() {
        default.set_only_password(&config.password);
    }
}

/// Such as a no-break space, which a line that was pasted from a web page may have for a space.
fn invisible_character(line: &[u8]) -> Option<char> {
    let is_invisible = |c: &char| (c.is_control() || c.is_whitespace()) && !c.is_ascii_whitespace();
    String::from_utf8_lossy(line).chars().find(is_invisible)
}

fn line(name: &[u8], user: &User) -> Vec<u8> {
    [b"user ", name, b" ", &user.describe()].concat()
}
