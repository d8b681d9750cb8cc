//! The table of all commands, and the index that finds one by name.

mod command;
pub mod flags;
mod index;
mod keys;
pub mod syntax;

pub use command::{ChannelArguments, Command, Group, Prefetched, Release};
pub use index::CommandIndex;
pub use keys::{Extent, KeySpec, Start};

use crate::acl::Proviso;

/// A server makes one table, and keeps it for as long as the process runs.
pub struct CommandTable {
    commands: &'static [Command],
    /// The commands as if none were renamed.
    pub usual_names: CommandIndex,
    pub modules: Vec<Release>,
}

impl CommandTable {
    pub fn new(families: Vec<(Group, Vec<Command>)>) -> Self {
        let (mut ids, mut commands) = (0.., Vec::new());
        let mut modules = Vec::new();
        for (group, family) in families {
            modules.extend(group.module.filter(|module| !modules.contains(module)));
            for mut command in family {
                let mut enrol = |command: &mut Command| {
                    command.flags.set(flags::MODULE, group.module.is_some());
                    (command.group, command.id) = (group, ids.next().unwrap_or_default())
                };
                enrol(&mut command);
                command.subcommands.iter_mut().for_each(enrol);
                commands.push(command);
            }
        }
        for index in 0..commands.len() {
            let id = |name| commands.iter().find(|it| it.name == name).expect("it is a command").id;
            commands[index].proviso =
                commands[index].as_powerful_as.map(|names| Proviso::AlongWith(names.map(id)));
        }
        let commands = &*commands.leak();
        let usual_names = CommandIndex::new(commands, &[]).expect("only a renaming can fail");
        Self { commands, usual_names, modules }
    }

    /// Every command, each followed by its subcommands: the order of their ids.
    pub fn all(&self) -> impl Iterator<Item = &'static Command> + use<> {
        self.commands.iter().flat_map(|it| std::iter::once(it).chain(&it.subcommands))
    }

    /// The commands under the names that these lines of `rename-command` leave them.
    pub fn renamed(&self, renamings: &[(Vec<u8>, Vec<u8>)]) -> Result<CommandIndex, String> {
        CommandIndex::new(self.commands, renamings)
    }
}
