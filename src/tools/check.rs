//! `ruddle check`: reads a file with the code that start-up uses, but listens nowhere and writes
//! nothing.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{panic, thread};

use clap::{Arg, Command, value_parser};
use tokio::sync::watch;

use super::text::say;
use super::{Result, options};
use crate::config::{Config, Environment, Reader};
use crate::engine::Instance;
use crate::persistence::aof::Manifest;
use crate::persistence::{ExpiredKeys, Loader};
use crate::server::{self, directives};
use crate::workers::STACK_BYTES;

const HELP: &str = "\
It exits with 0 if the file is sound, and otherwise says where it is not. It changes nothing. Data is
loaded as at start-up, so it takes as much memory as a server would. Variables are not read.

Examples:
  ruddle check /etc/redis/redis.conf
  ruddle check dump.rdb --databases 64
  ruddle check appendonlydir";

/// A server would skip a command that fails, and cut off a torn end.
const STRICTNESS: [(&str, &str); 3] = [
    ("propagation-error-behavior", "panic"),
    ("aof-load-truncated", "no"),
    ("aof-load-corrupt-tail-max-size", "0"),
];

enum Data {
    Snapshot,
    Aof(Vec<PathBuf>),
}

pub fn run(arguments: &[OsString], _: &Environment) -> Result {
    let command = Command::new("ruddle check")
        .about("Validates a config, RDB or AOF file without serving")
        .override_usage("ruddle check FILE [--DIRECTIVE VALUE...]...")
        .after_help(HELP)
        .arg(
            Arg::new("FILE")
                .required(true)
                .value_parser(value_parser!(PathBuf))
                .help("A config, a snapshot, an append-only file, or its manifest or folder"),
        );
    let (own, flags) = arguments.split_at(arguments.len().min(1));
    let question = arguments.iter().position(|it| it == "--help");
    let options = options::read(command, question.map_or(own, |at| &arguments[at..=at]));
    let path: &PathBuf = options.get_one("FILE").expect("it is required");
    let data = recognize(path).map_err(|error| format!("{}: {error}", path.display()))?;
    let mut reader = Reader::new(directives());
    reader.read_flags(if data.is_some() { flags } else { arguments }, &Environment::default())?;
    let verdict = match data {
        None => check_config(reader.finish())?,
        Some(data) => check_data(path, &data, reader.finish())?,
    };
    say(format!("{}: {verdict}", path.display()));
    Ok(())
}

/// `None` for a config.
fn recognize(path: &Path) -> Result<Option<Data>> {
    let has_extension = |path: &Path, wanted| path.extension().is_some_and(|it| it == wanted);
    if path.is_dir() {
        let files = fs::read_dir(path)?.map(|entry| Ok(entry?.path()));
        let mut files = files.collect::<io::Result<Vec<_>>>()?;
        files.retain(|file| has_extension(file, "manifest"));
        let [manifest] = &files[..] else { return Err("it must hold exactly one manifest".into()) };
        return recognize(manifest);
    } else if has_extension(path, "manifest") {
        let manifest = Manifest::parse(&fs::read(path)?)?;
        let parts = manifest.parts().map(|part| path.with_file_name(&part.name));
        return Ok(Some(Data::Aof(parts.collect())));
    }
    let mut start = Vec::new();
    File::open(path)?.take(8).read_to_end(&mut start)?;
    let begins_with = |marks: [&str; 2]| marks.iter().any(|it| start.starts_with(it.as_bytes()));
    Ok(if has_extension(path, "aof") || begins_with(["*", "#TS:"]) {
        Some(Data::Aof(vec![path.into()]))
    } else {
        (has_extension(path, "rdb") || begins_with(["REDIS0", "VALKEY0"])).then_some(Data::Snapshot)
    })
}

fn check_config(config: Config) -> Result<String> {
    config.check_cluster()?;
    for directive in config.directives.all().iter().filter(|it| config.ignores(it)) {
        say(format!("Warning: '{}' is accepted, but has no effect in Ruddle", directive.name()));
    }
    // That reads the users and the certificates.
    assemble(config)?;
    Ok("a valid config".into())
}

fn check_data(path: &Path, data: &Data, mut config: Config) -> Result<String> {
    STRICTNESS.iter().for_each(|(name, value)| config.assign(name, value));
    let instance = assemble(config)?;
    let load = || {
        let mut txn = instance.exclusive(instance.keyspace.blocking_token());
        let mut loader = Loader::keeping_locks(&instance, &mut txn);
        let kind = match data {
            Data::Snapshot => loader.load_dump(path, ExpiredKeys::Keep).map(|_| "snapshot"),
            Data::Aof(parts) => loader.load_aof(parts).map(|()| "append-only file"),
        };
        io::Result::Ok((kind?, txn.key_counts().map(|(_, count)| count.keys).sum::<i64>()))
    };
    let (kind, keys) = thread::scope(|scope| {
        let loader = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, load)?;
        loader.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
    })?;
    // Freeing the data would only delay the exit.
    std::mem::forget(instance);
    Ok(format!("a valid {kind}, keys: {keys}"))
}

fn assemble(mut config: Config) -> Result<Arc<Instance>> {
    // A node would lock and write its own file.
    config.assign("cluster-enabled", "no");
    Ok(server::assemble(watch::Sender::new(Arc::new(config)))?)
}
