//! One set of commands, keys and channels. A request must fit wholly within one of a user's.

use std::collections::BTreeSet;

use super::Catalog;
use super::catalog::is_within;
use crate::glob;

pub const SYNTAX: &str = "Syntax error";
const UNKNOWN: &str = "Unknown command or category name in ACL";
const NO_DATABASE_RULES: &str = "Ruddle cannot confine a user to some databases; confine it to \
                                 some keys, or give it a server of its own";

bitflags::bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct KeyAccess: u8 {
        const READ = 1;
        const WRITE = 2;
    }
}

/// What a request would touch.
#[derive(Default)]
pub struct Attempt<'a> {
    /// `None` for a command that everyone may run.
    pub command_id: Option<usize>,
    pub proviso: Option<Proviso>,
    pub first_argument: Option<&'a [u8]>,
    pub keys: Vec<(&'a [u8], KeyAccess)>,
    pub channels: Vec<&'a [u8]>,
    /// A pattern is allowed only by the very same pattern.
    pub are_channels_patterns: bool,
}

/// For a command that Redis lacks, which rules written for Redis would allow by oversight.
/// Being granted by name, as by `+delmatch`, always meets it.
#[derive(Clone, Copy)]
pub enum Proviso {
    /// The commands with these ids, which do as much harm, must be allowed too.
    AlongWith([usize; 2]),
    OnlyByName,
}

/// The part of an attempt that was refused. A later one got further.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Denial {
    Command,
    /// With its index in the attempt.
    Key(usize),
    Channel(usize),
}

#[derive(Clone, Default)]
pub struct Selector {
    starts_from_all_commands: bool,
    /// The rules since `+@all` or `-@all`, as in `+get` and `-@write`.
    command_rules: Vec<String>,
    /// The ids of the commands for which the rules reverse that start.
    exceptions: BTreeSet<usize>,
    /// The ids of the commands that are allowed by name, and not just by a category.
    granted_by_name: BTreeSet<usize>,
    /// Commands that are allowed with only this first argument, as by `+select|0`.
    first_arguments: Vec<(usize, String)>,
    has_all_keys: bool,
    keys: Vec<(Vec<u8>, KeyAccess)>,
    has_all_channels: bool,
    channels: Vec<Vec<u8>>,
}

impl Selector {
    pub fn new(has_all_channels: bool) -> Self {
        Self { has_all_channels, ..Self::default() }
    }

    pub fn is_unrestricted(&self) -> bool {
        self.starts_from_all_commands
            && self.exceptions.is_empty()
            && self.has_all_keys
            && self.has_all_channels
    }

    pub fn check(&self, attempt: &Attempt) -> Result<(), Denial> {
        let has_first_argument = |id| {
            let argument = attempt.first_argument.unwrap_or_default();
            self.first_arguments.iter().any(|(allowed_id, allowed)| {
                *allowed_id == id && allowed.as_bytes().eq_ignore_ascii_case(argument)
            })
        };
        let allows = |id| self.starts_from_all_commands != self.exceptions.contains(&id);
        let meets_proviso = |id| match attempt.proviso {
            None => true,
            Some(Proviso::AlongWith(others)) if others.into_iter().all(allows) => true,
            Some(_) => self.granted_by_name.contains(&id),
        };
        let may_run = |id| (allows(id) && meets_proviso(id)) || has_first_argument(id);
        if !attempt.command_id.is_none_or(may_run) {
            return Err(Denial::Command);
        }
        let allows_key = |&(key, access): &(&[u8], _)| {
            self.has_all_keys
                || self.keys.iter().any(|(pattern, granted)| {
                    granted.contains(access) && glob::matches(pattern, key)
                })
        };
        if let Some(index) = attempt.keys.iter().position(|key| !allows_key(key)) {
            return Err(Denial::Key(index));
        }
        let allows_channel = |channel: &[u8]| {
            let matches = |pattern: &Vec<u8>| {
                if attempt.are_channels_patterns {
                    pattern == channel
                } else {
                    glob::matches(pattern, channel)
                }
            };
            self.has_all_channels || self.channels.iter().any(matches)
        };
        attempt
            .channels
            .iter()
            .position(|channel| !allows_channel(channel))
            .map_or(Ok(()), |index| Err(Denial::Channel(index)))
    }

    /// A pattern that ends in a star, and that matches the prefix, matches whatever follows too.
    pub fn allows_prefix(&self, prefix: &[u8], access: KeyAccess) -> bool {
        self.has_all_keys
            || self.keys.iter().any(|(pattern, granted)| {
                let is_open = pattern.ends_with(b"*") && !pattern.ends_with(b"\\*");
                // Redis's star does not match an empty key.
                let matches = || pattern == b"*" || glob::matches(pattern, prefix);
                granted.contains(access) && is_open && matches()
            })
    }

    pub fn reads_all_keys(&self) -> bool {
        self.has_all_keys
            || self
                .keys
                .iter()
                .any(|(pattern, access)| pattern == b"*" && access.contains(KeyAccess::READ))
    }

    pub fn apply(&mut self, rule: &[u8], catalog: &Catalog) -> Result<(), &'static str> {
        let lowercase = String::from_utf8_lossy(rule).to_lowercase();
        match (&*lowercase, rule) {
            ("allkeys" | "~*" | "resetkeys", _) => {
                (self.has_all_keys, self.keys) = (lowercase != "resetkeys", Vec::new())
            }
            ("allchannels" | "&*" | "resetchannels", _) => {
                (self.has_all_channels, self.channels) = (lowercase != "resetchannels", Vec::new())
            }
            ("allcommands" | "+@all", _) => self.reset_commands(true),
            ("nocommands" | "-@all", _) => self.reset_commands(false),
            // Valkey writes the first into every user. The others would have to be enforced.
            ("alldbs", _) => {}
            ("resetdbs", _) => return Err(NO_DATABASE_RULES),
            (rule, _) if rule.starts_with("db=") => return Err(NO_DATABASE_RULES),
            (_, [b'~' | b'%', ..]) => self.add_key_pattern(rule)?,
            (_, [b'&', pattern @ ..]) => self.add_channel_pattern(pattern)?,
            (_, [b'+' | b'-', ..]) => self.add_command_rule(lowercase, catalog)?,
            _ => return Err(SYNTAX),
        }
        Ok(())
    }

    pub fn describe_commands(&self) -> String {
        let start = if self.starts_from_all_commands { "+@all" } else { "-@all" };
        self.command_rules.iter().fold(start.into(), |text, rule| text + " " + rule)
    }

    pub fn key_rules(&self) -> Vec<Vec<u8>> {
        let to_text = |(pattern, access): &(Vec<u8>, KeyAccess)| {
            let prefix = match *access {
                KeyAccess::READ => "%R~",
                KeyAccess::WRITE => "%W~",
                _ => "~",
            };
            [prefix.as_bytes(), pattern].concat()
        };
        if self.has_all_keys { vec!["~*".into()] } else { self.keys.iter().map(to_text).collect() }
    }

    pub fn channel_rules(&self) -> Vec<Vec<u8>> {
        if self.has_all_channels {
            vec!["&*".into()]
        } else {
            self.channels.iter().map(|pattern| [b"&", &pattern[..]].concat()).collect()
        }
    }

    /// The rules that would make this selector, separated by spaces.
    pub fn describe(&self) -> Vec<u8> {
        let reset = (!self.has_all_channels).then(|| "resetchannels".into());
        [
            self.key_rules(),
            Vec::from_iter(reset),
            self.channel_rules(),
            vec![self.describe_commands().into()],
        ]
        .concat()
        .join(&b' ')
    }

    fn reset_commands(&mut self, allows_all: bool) {
        self.starts_from_all_commands = allows_all;
        (self.command_rules, self.exceptions, self.first_arguments) = Default::default();
        self.granted_by_name.clear();
    }

    fn add_key_pattern(&mut self, rule: &[u8]) -> Result<(), &'static str> {
        if self.has_all_keys {
            return Err(
                "Adding a pattern after the * pattern (or the 'allkeys' flag) is not valid and \
                 does not have any effect. Try 'resetkeys' to start with an empty list of patterns",
            );
        }
        let tilde = memchr::memchr(b'~', rule).unwrap_or(rule.len());
        let access = match &*rule[..tilde].to_ascii_uppercase() {
            b"" | b"%RW" | b"%WR" => KeyAccess::all(),
            b"%R" => KeyAccess::READ,
            b"%W" => KeyAccess::WRITE,
            _ => return Err(SYNTAX),
        };
        let pattern = without_spaces(rule.get(tilde + 1..).unwrap_or_default())?;
        match self.keys.iter_mut().find(|(known, _)| known == pattern) {
            Some((_, granted)) => *granted |= access,
            None => self.keys.push((pattern.into(), access)),
        }
        Ok(())
    }

    fn add_channel_pattern(&mut self, pattern: &[u8]) -> Result<(), &'static str> {
        if self.has_all_channels {
            return Err(
                "Adding a pattern after the * pattern (or the 'allchannels' flag) is not valid \
                 and does not have any effect. Try 'resetchannels' to start with an empty list of \
                 channels",
            );
        }
        let pattern = without_spaces(pattern)?.to_vec();
        if !self.channels.contains(&pattern) {
            self.channels.push(pattern);
        }
        Ok(())
    }

    fn add_command_rule(&mut self, rule: String, catalog: &Catalog) -> Result<(), &'static str> {
        let (allows, name) = (rule.starts_with('+'), &rule[1..]);
        without_spaces(rule.as_bytes()).map_err(|_| UNKNOWN)?;
        match catalog.in_rule(name) {
            Some(ids) => {
                if !allows {
                    self.granted_by_name.retain(|id| !ids.contains(id));
                } else if !name.starts_with('@') {
                    self.granted_by_name.extend(&ids);
                }
                self.first_arguments.retain(|(id, _)| !ids.contains(id));
                if allows == self.starts_from_all_commands {
                    self.exceptions.retain(|id| !ids.contains(id))
                } else {
                    self.exceptions.extend(ids)
                }
            }
            None => {
                let (command, argument) =
                    name.rsplit_once('|').filter(|_| allows).ok_or(UNKNOWN)?;
                match catalog.named(command).as_deref() {
                    Some([_]) if command.contains('|') => {
                        return Err("Allowing first-arg of a subcommand is not supported");
                    }
                    Some([_]) if argument.is_empty() => return Err(SYNTAX),
                    Some(&[id]) => self.first_arguments.push((id, argument.into())),
                    _ => return Err(UNKNOWN),
                }
            }
        }
        self.command_rules.retain(|earlier| !is_within(&earlier[1..], name));
        self.command_rules.push(rule);
        Ok(())
    }
}

/// Rules are written to files with spaces between them, so none may hold one.
pub fn without_spaces(text: &[u8]) -> Result<&[u8], &'static str> {
    if text.iter().any(|&byte| byte.is_ascii_whitespace() || byte == 0 || byte == 0x0b) {
        Err(SYNTAX)
    } else {
        Ok(text)
    }
}
