//! Whether the commands that a script calls keep it within its declared keys.

use super::table::flags::*;
use super::table::{Command, CommandIndex, Extent, KeySpec, Start};
use crate::resp::RequestBuilder;
use crate::script::{Argument, CallSite};

/// A command with any of these needs more than the shards of its keys.
pub const BEYOND_KEYS: Flags = LOCKS_ON_DEMAND.union(ALL_SHARDS).union(CHANNELS).union(RUNS_QUEUE);

/// Whether the call is of a known command, and has a declared key wherever that takes a key.
pub fn is_confined(site: &CallSite, commands: &CommandIndex) -> bool {
    command_of(site, commands).is_some_and(|command| {
        !command.flags.intersects(BEYOND_KEYS)
            && command.keys.iter().all(|spec| has_declared_keys(site, spec))
    })
}

fn command_of(site: &CallSite, commands: &CommandIndex) -> Option<&'static Command> {
    let mut literals = RequestBuilder::default();
    for argument in &site.arguments {
        let Argument::Literal(word) = argument else { break };
        literals.push(word);
    }
    let has_name = matches!(site.arguments.first(), Some(Argument::Literal(_)));
    let command = has_name.then(|| commands.resolve(literals.request()))??;
    // Which subcommand it is must be known too.
    command.subcommands.is_empty().then_some(command)
}

fn has_declared_keys(site: &CallSite, spec: &KeySpec) -> bool {
    let Start::Index(first) = spec.start else { return false };
    let end = match spec.extent {
        Extent::Further(count) => first + count + 1,
        Extent::AllBut(count) if !site.has_more => site.arguments.len().saturating_sub(count),
        _ => return false,
    };
    (first..end).step_by(spec.step).all(|index| site.arguments.get(index) == Some(&Argument::Key))
}
