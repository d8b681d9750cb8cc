//! What the command lines of the tools share.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::error::{ContextKind, ContextValue};
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};

/// Answers `--help`, and exits at a mistake.
pub fn read(command: Command, arguments: &[OsString]) -> ArgMatches {
    command.no_binary_name(true).try_get_matches_from(arguments).unwrap_or_else(|mut error| {
        // A word in the wrong place may be a password, or a URL that holds one.
        for kind in [ContextKind::InvalidArg, ContextKind::InvalidValue] {
            if let Some(ContextValue::String(word)) = error.get(kind)
                && (word.contains('@') || !(word.is_empty() || word.starts_with('-')))
            {
                error.insert(kind, ContextValue::String("...".into()));
            }
        }
        error.exit()
    })
}

pub fn flag(name: &'static str, help: &'static str) -> Arg {
    Arg::new(name).long(name).action(ArgAction::SetTrue).help(help)
}

pub fn file(name: &'static str, help: &'static str) -> Arg {
    Arg::new(name).long(name).value_name("FILE").value_parser(value_parser!(PathBuf)).help(help)
}

pub fn number(name: &'static str, default: &'static str, most: u64, help: &'static str) -> Arg {
    let option = Arg::new(name).long(name).value_name("N").default_value(default).help(help);
    option.value_parser(value_parser!(u64).range(1..=most))
}

/// The value of an option that [`number`] made.
pub fn number_of(options: &ArgMatches, name: &str) -> u64 {
    *options.get_one(name).expect("it has a default")
}

/// They have redis-cli's names.
pub fn tls() -> [Arg; 4] {
    [
        file("cacert", "For rediss://, the authorities to trust [default: the system's]"),
        file("cert", "The certificate to show").requires("key"),
        file("key", "Its private key").requires("cert"),
        flag("any-name", "Accept a trusted certificate that does not name the host"),
    ]
}
