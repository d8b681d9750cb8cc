//! The table of all commands, and the index that finds one by name.

pub mod flags;
mod index;
mod keys;
mod row;
pub mod syntax;

use std::sync::LazyLock;

pub use index::{CommandIndex, usual_names};
pub use keys::{Extent, KeySpec, Start};
pub use row::{Command, Group, help};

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
