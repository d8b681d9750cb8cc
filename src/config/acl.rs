//! The directives of ACL.

use std::path::PathBuf;

use super::directive::DirectiveOf;
use super::syntax::MAX;

#[derive(Clone, Default)]
pub struct AclSettings {
    pub file: Option<PathBuf>,
    pub log_len: usize,
    pub grants_all_channels: bool,
    /// From `user` lines: a name, then its rules.
    pub users: Vec<Vec<Vec<u8>>>,
    pub password_rank: PasswordRank,
}

/// Which wins where `requirepass` is set, and a `user` line or the ACL file declares the default
/// user too. It follows from where each was given.
#[derive(Clone, Copy, Default)]
pub enum PasswordRank {
    /// The declaration does, as in Redis.
    #[default]
    BelowDeclaration,
    /// `requirepass` does, unless the declaration has a password of its own.
    AboveNopass,
    /// `requirepass` is the user's only password.
    AboveDeclaration,
}

type Directive = DirectiveOf<AclSettings>;

pub fn directives() -> Vec<Directive> {
    vec![
        Directive::text("aclfile", "")
            .immutable()
            .sets(|acl, value| acl.file = value.path())
            .help("A file of user lines, for ACL LOAD and ACL SAVE."),
        Directive::choice("acl-pubsub-default", "resetchannels", "allchannels resetchannels")
            .sets(|acl, value| acl.grants_all_channels = value.text == b"allchannels")
            .help("The channels that a new user starts with."),
        Directive::integer("acllog-max-len", "128", 0..=MAX)
            .sets(|acl, value| acl.log_len = value.size())
            .help("How many refusals ACL LOG keeps."),
    ]
}
