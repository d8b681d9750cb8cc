//! The command line, apart from its directives: `--help`, `--version`, and what `ps` shows.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::Path;

use crate::REDIS_VERSION;

/// The release of Valkey whose directives and files Ruddle takes.
const VALKEY_VERSION: &str = "9.1.0";

const USAGE: &str = "\
ruddle [FILE | -] [--DIRECTIVE VALUE...]...
       ruddle healthcheck [FILE] [--DIRECTIVE VALUE...]...";
const HELP: &str = "\
The arguments are redis-server's. FILE is a redis.conf, and - reads one from standard input.
Every directive is also a variable, such as RUDDLE_MAXMEMORY, which overrides the file, and a flag,
which overrides both.

healthcheck exits with 0 if the server has loaded its data and answers. It needs no arguments unless
several servers are running.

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

/// Blanks all but the program's name. Every user of the machine can read a command line, and Redis
/// hides a password there by putting a title in its place.
pub fn hide_arguments() -> io::Result<()> {
    /// The place of `arg_start` and `arg_end` after the name in /proc/self/stat. See proc(5).
    const FIELDS_BEFORE: usize = 45;
    let status = fs::read("/proc/self/stat")?;
    let status = String::from_utf8_lossy(&status);
    let fields = status.rsplit(')').next().unwrap_or_default().split_ascii_whitespace();
    let bounds = Vec::from_iter(fields.skip(FIELDS_BEFORE).take(2).flat_map(str::parse::<u64>));
    let [start, end] = bounds[..] else { return Err(ErrorKind::Unsupported.into()) };
    let start = start + std::env::args_os().next().unwrap_or_default().len() as u64;
    let blanks = vec![0; end.checked_sub(start).ok_or(ErrorKind::Unsupported)? as usize];
    File::options().write(true).open("/proc/self/mem")?.write_all_at(&blanks, start)
}
