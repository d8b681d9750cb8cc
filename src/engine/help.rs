//! Commands that are only their subcommands, and the HELP that lists those.

use super::call::Call;
use super::table::flags::*;
use super::table::{Command, syntax};
use crate::resp::{Error, Result};

impl Command {
    /// A command that is only its subcommands.
    pub fn container(name: &'static str, subcommands: Vec<Self>) -> Self {
        Self::new(name, -2, Flags::empty(), |call| Err(call.wrong_arity())).subcommands(subcommands)
    }

    /// The HELP subcommand, which lists the others: `Command::help("config|help", "5.0.0")`.
    pub fn help(name: &'static str, since: &'static str) -> Self {
        Self::new(name, 2, LOADING | STALE, help).since(since).summary("Lists the subcommands.")
    }
}

pub fn help(call: &mut Call) -> Result {
    let container = call.instance.commands.get(call.args.request().name()).ok_or(Error::SYNTAX)?;
    call.reply.array(1 + 2 * container.subcommands.len());
    call.reply.simple(&format!(
        "{} <subcommand> [<arg> [value] [opt] ...]. Subcommands are:",
        container.name.to_uppercase()
    ));
    for subcommand in &container.subcommands {
        call.reply.simple(
            format!("{} {}", subcommand.word().to_uppercase(), syntax::plain(subcommand.syntax))
                .trim_end(),
        );
        call.reply.simple(&format!("    {}", subcommand.summary));
    }
    Ok(())
}
