//! The table of all commands, and the index that finds one by name.

pub mod flags;
mod keys;
mod row;
pub mod syntax;

use std::sync::LazyLock;

use hashbrown::HashTable;

pub use keys::{Extent, KeySpec, Start};
pub use row::{Command, Group, help};

use crate::resp::Request;

/// Every command, without the subcommands.
fn rows() -> &'static [Command] {
    static ROWS: LazyLock<Vec<Command>> = LazyLock::new(|| {
        let mut ids = 0..;
        let mut rows = Vec::new();
        for (group, family) in super::families() {
            for mut row in family {
                let mut enrol = |row: &mut Command| {
                    (row.group, row.id) = (group, ids.next().unwrap_or_default())
                };
                enrol(&mut row);
                row.subcommands.iter_mut().for_each(enrol);
                rows.push(row);
            }
        }
        rows
    });
    &ROWS
}

/// Every command, each followed by its subcommands: the order of their ids.
pub fn all() -> impl Iterator<Item = &'static Command> {
    rows().iter().flat_map(|row| std::iter::once(row).chain(&row.subcommands))
}

/// The commands as if none were renamed.
pub fn usual_names() -> &'static CommandIndex {
    static INDEX: std::sync::LazyLock<CommandIndex> =
        std::sync::LazyLock::new(|| CommandIndex::new(&[]).expect("only a renaming can fail"));
    &INDEX
}

/// The commands under the names that one server gives them.
pub struct CommandIndex(HashTable<(Box<[u8]>, &'static Command)>);

impl CommandIndex {
    /// Applies each `rename-command` in turn.
    pub fn new(renamings: &[(Vec<u8>, Vec<u8>)]) -> Result<Self, String> {
        let mut index = Self(HashTable::with_capacity(rows().len() * 2));
        rows().iter().for_each(|row| index.insert(row.name.as_bytes(), row));
        for (old, new) in renamings {
            let Ok(entry) =
                index.0.find_entry(hash(old), |(name, _)| name.eq_ignore_ascii_case(old))
            else {
                // Configurations disable commands wholesale, also ones that this server lacks.
                tracing::warn!("rename-command: there is no command '{}'", old.escape_ascii());
                continue;
            };
            let ((_, row), _) = entry.remove();
            if index.get(new).is_some() {
                return Err(format!(
                    "rename-command: '{}' is a command already",
                    new.escape_ascii()
                ));
            }
            if !new.is_empty() {
                index.insert(new, row);
            }
        }
        Ok(index)
    }

    #[inline]
    pub fn get(&self, name: &[u8]) -> Option<&'static Command> {
        self.0.find(hash(name), |(known, _)| known.eq_ignore_ascii_case(name)).map(|&(_, row)| row)
    }

    /// The command or subcommand that a request names.
    #[inline]
    pub fn resolve(&self, request: Request) -> Option<&'static Command> {
        let command = self.get(request.name())?;
        if command.subcommands.is_empty() {
            return Some(command);
        }
        request.get(1).map_or(Some(command), |word| command.subcommand(word))
    }

    /// Each name with its command, in the order of the table.
    pub fn entries(&self) -> Vec<(&[u8], &'static Command)> {
        let mut entries = Vec::from_iter(self.0.iter().map(|(name, row)| (&name[..], *row)));
        entries.sort_by_key(|(_, row)| row.id);
        entries
    }

    fn insert(&mut self, name: &[u8], row: &'static Command) {
        self.0.insert_unique(hash(name), (name.into(), row), |(name, _)| hash(name));
    }
}

/// Blind to case. Clients cannot add names, so it need not resist collisions.
#[inline]
fn hash(name: &[u8]) -> u64 {
    let folded = name.iter().fold(0u64, |sum, byte| sum.rotate_left(5) ^ u64::from(byte | 0x20));
    folded.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(26)
}
