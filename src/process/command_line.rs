//! The command line, apart from its directives: `--help` and `--version`.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use crate::REDIS_VERSION;

/// The release of Valkey whose directives and files Ruddle takes.
const VALKEY_VERSION: &str = "9.1.0";

const USAGE: &str = "\
ruddle [FILE | -] [--DIRECTIVE VALUE...]...
       ruddle SUBCOMMAND ...";
const HELP: &str = "\
The arguments are redis-server's. FILE is a redis.conf, and - reads one from standard input.
Every directive is also a variable, such as RUDDLE_MAXMEMORY, which overrides the file, and a flag,
which overrides both.

Subcommands, each with its own --help:
  check        Validates a config, RDB or AOF file without serving
  cluster      Starts a Redis Cluster in one process, for development
  doctor       Shows where a server's memory and time go, and what puts its data at risk
  healthcheck  Exits with 0 if the server has loaded its data and answers
  migrate      Moves a live server's data to another

Examples:
  ruddle
  ruddle /etc/redis/redis.conf --loglevel verbose
  ruddle --port 6380 --requirepass secret";

/// Answers `--help` and `--version`, and returns any other arguments as they came.
pub fn arguments() -> Vec<OsString> {
    let mut arguments = std::env::args_os();
    let (program, arguments) = (arguments.next().unwrap_or_default(), Vec::from_iter(arguments));
    let is_question = |first: &OsString| {
        ["-h", "--help", "-v", "--version"].iter().any(|question| first == question)
    };
    if arguments.first().is_some_and(is_question) {
        let version = clap::Arg::new("version")
            .short('v')
            .long("version")
            .action(clap::ArgAction::Version)
            .help("Print version");
        let (name, version_text) = version_line(&program);
        clap::Command::new("ruddle")
            .display_name(name)
            .version(&*version_text.leak())
            .about(env!("CARGO_PKG_DESCRIPTION"))
            .override_usage(USAGE)
            .after_help(HELP)
            .disable_version_flag(true)
            .arg(version)
            .get_matches();
    }
    arguments
}

/// Test fixtures run `redis-server --version` and parse its line, so under that name it is Redis's.
fn version_line(program: &OsStr) -> (&'static str, String) {
    let details = |version| format!("v={version} sha=00000000:0 malloc=mimalloc bits=64 build=0");
    match Path::new(program).file_name().and_then(OsStr::to_str) {
        Some("redis-server") => ("Redis server", details(REDIS_VERSION)),
        Some("valkey-server") => ("Valkey server", details(VALKEY_VERSION)),
        _ => ("ruddle", env!("CARGO_PKG_VERSION").into()),
    }
}
