//! `ruddle cluster`: a whole cluster in this process, for development.

use std::error::Error;
use std::ffi::OsString;
use std::sync::Arc;
use std::{env, fs};

use clap::{Arg, ArgMatches, value_parser};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

use super::{health, logging};
use crate::config::{Config, Environment, Reader, ShutdownOptions};
use crate::server::shutdown::shut_down;
use crate::server::{LOCAL_CLUSTER_DEFAULTS, LocalCluster, directives};
use crate::{descriptors, sys};

const DEFAULTS: &str = "port 7000\nworker-threads 1\nloglevel warning\nsave \"\"\n";
const HELP: &str = "\
Any other flag is a directive for every node, as is a variable such as RUDDLE_MAXMEMORY.

It prints 'Ready to accept connections' once every slot is served, and from then on
'ruddle healthcheck' succeeds. SHUTDOWN stops one node, and a replica takes over.

Clients are redirected to the address at which they reached the cluster. Behind Docker's mapped
ports that is the container's own, so name the host with --cluster-announce-ip.

Examples:
  ruddle cluster
  ruddle cluster --primaries 5 --replicas 0 --port 30001
  ruddle cluster --dir data --requirepass secret";

pub fn run(arguments: &[OsString], environment: &Environment) -> Result<(), Box<dyn Error>> {
    let (options, flags) = read_options(arguments);
    let config = read_config(&options, flags, environment)?;
    logging::start(watch::Sender::new(Arc::new(config.clone())).subscribe())?;
    config.log_inert(config.directives.all());
    environment.log_strangers();
    descriptors::make_room_for_clients(&config);
    let count = |name| options.get_one::<usize>(name).copied().expect("it has a default");
    let (primaries, replicas) = (count("primaries"), count("replicas"));
    if config.has_secret_flag
        && let Err(error) = sys::hide_arguments()
    {
        tracing::warn!("Other users can read the password on the command line: {error}");
    }

    let cluster = LocalCluster::launch(primaries, replicas, &config)?;
    let first = cluster.running().next().expect("a cluster has a node");
    first.block_on(async {
        let (mut terminate, mut interrupt) =
            (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        health::start_answering(first.instance().shared());
        let ports = Vec::from_iter(cluster.addresses().iter().map(|it| it.port().to_string()));
        println!("Ready to accept connections: every slot is served, on ports {}", ports.join(" "));
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        std::io::Result::Ok(())
    })?;
    // The replicas are about to stop too, and are brought up to date at the next start.
    let options = ShutdownOptions { is_now: true, ..ShutdownOptions::default() };
    let stop =
        |node: &crate::server::Server| node.block_on(shut_down(node.instance().shared(), options));
    let failures = cluster.running().map(stop).filter(Result::is_err).count();
    if failures == 0 { Ok(()) } else { Err("a node could not save its data".into()) }
}

/// Separates the options that are described here from the other directives, and answers `--help`.
fn read_options(arguments: &[OsString]) -> (ArgMatches, Vec<OsString>) {
    let option = |name, value, help| Arg::new(name).long(name).value_name(value).help(help);
    let count = |name, default, help| {
        option(name, "COUNT", help).value_parser(value_parser!(usize)).default_value(default)
    };
    let command = clap::Command::new("ruddle cluster")
        .about("Starts a Redis Cluster in one process, for development")
        .override_usage("ruddle cluster [OPTIONS] [--DIRECTIVE VALUE...]...")
        .after_help(HELP)
        .no_binary_name(true)
        .args([
            count("primaries", "3", "How many primaries share the slots"),
            count("replicas", "1", "How many replicas each of them has"),
            option("port", "PORT", "The first of the nodes' consecutive ports [default: 7000]"),
            option("requirepass", "PASSWORD", "The password for clients"),
            option("dir", "DIRECTORY", "Keep the data there, over restarts [default: keep none]")
                .value_parser(value_parser!(OsString)),
        ]);
    let (mut own, mut flags, mut rest) = (Vec::new(), Vec::new(), arguments.iter().cloned());
    while let Some(argument) = rest.next() {
        let text = argument.to_string_lossy().into_owned();
        match text.split('=').next().unwrap_or_default() {
            "-h" | "--help" => own.push(argument),
            name @ ("--primaries" | "--replicas" | "--dir") => {
                own.push(argument);
                own.extend((name == text).then(|| rest.next()).flatten());
            }
            _ => flags.push(argument),
        }
    }
    (command.get_matches_from(own), flags)
}

fn read_config(
    options: &ArgMatches,
    mut flags: Vec<OsString>,
    environment: &Environment,
) -> Result<Config, Box<dyn Error>> {
    let directory = options.get_one::<OsString>("dir").cloned().or(env::var_os("RUDDLE_DIR"));
    let mut reader = Reader::new(directives());
    reader.read_text("the defaults", format!("{LOCAL_CLUSTER_DEFAULTS}{DEFAULTS}").as_bytes())?;
    if let Some(directory) = &directory {
        fs::create_dir_all(directory)
            .map_err(|error| format!("{}: {error}", directory.display()))?;
        reader.read_text("the defaults", b"appendonly yes")?;
        flags.extend(["--dir".into(), directory.clone()]);
    }
    reader.read_flags(&flags, environment)?;
    let mut config = reader.finish();
    config.persistence.uses_files = directory.is_some();
    if directory.is_none() && (config.persistence.aof.is_on || config.persistence.saves_by_itself())
    {
        return Err("'appendonly' and 'save' need --dir".into());
    }
    if config.daemonize || config.pid_file.is_some() || config.unix_socket.is_some() {
        return Err("'daemonize', 'pidfile' and 'unixsocket' cannot be set for a cluster".into());
    }
    Ok(config)
}
