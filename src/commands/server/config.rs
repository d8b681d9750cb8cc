//! CONFIG: the settings of a running server.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use crate::config::{self, Config, Directive, Mutability};
use crate::engine::Origin;
use crate::engine::prelude::*;
use crate::persistence::{Persistence, follow_aof_setting};
use crate::replication::count_good_replicas;
use crate::resp::Request;
use crate::{descriptors, glob};

/// The service through which CONFIG SET reaches the listeners, once they are open.
#[derive(Default)]
pub struct Listeners(pub OnceLock<Arc<dyn Relisten>>);

pub trait Relisten: Send + Sync {
    /// Listens as `new` says, or if that fails, as before.
    fn relisten(&self, old: &Config, new: &Config) -> std::io::Result<()>;
}

pub fn command() -> Command {
    let (admin, on_all_nodes) = (
        ADMIN | NOSCRIPT | LOADING | STALE,
        "request_policy:all_nodes response_policy:all_succeeded",
    );
    // The token keeps two changes, or two rewrites, from undoing one another.
    let subcommands = vec![
        Command::new("config|get", -3, admin, get)
            .since("2.0.0")
            .syntax("parameter...")
            .summary("Returns the settings whose names match."),
        Command::new("config|set", -4, admin | LOCKS_ON_DEMAND, set)
            .tips(on_all_nodes)
            .secrets(is_secret_value)
            .since("2.0.0")
            .syntax("(parameter value)...")
            .summary("Changes settings: all of them, or none."),
        Command::new("config|rewrite", 2, admin | LOCKS_ON_DEMAND, rewrite)
            .tips(on_all_nodes)
            .since("2.8.0")
            .summary("Writes the current settings to the configuration file."),
        Command::new("config|resetstat", 2, admin, resetstat)
            .tips(on_all_nodes)
            .since("2.0.0")
            .summary("Sets the counters of INFO to zero."),
        Command::help("config|help", "5.0.0"),
    ];
    Command::container("config", subcommands).since("2.0.0").summary("Reads and changes settings.")
}

fn get(call: &mut Call) -> Result {
    let (config, mut found) = (call.instance.config(), BTreeMap::new());
    for pattern in call.args.rest() {
        let lowercase = pattern.to_ascii_lowercase();
        if let Some((name, directive)) = config.directives.with_own_name(pattern) {
            // A name that was asked for as such comes back as the client wrote it.
            found.entry(name).or_insert((pattern, directive));
            continue;
        }
        for &(name, directive) in config.directives.by_name() {
            if glob::matches(&lowercase, name) {
                found.entry(name).or_insert((name, directive));
            }
        }
    }
    call.reply.map(found.len());
    for (name, directive) in found.into_values() {
        call.reply.bulk(name);
        call.reply.bulk(config.get(directive));
    }
    Ok(())
}

fn set(call: &mut Call) -> Result {
    let mut config = Config::clone(&call.instance.config());
    let may_change_protected =
        config.protected_configs.admits(call.session.client.endpoint.is_local);
    let failure = |name, problem: &str| {
        Error::quoting(
            "ERR CONFIG SET failed (possibly related to argument '",
            name,
            &format!("') - {problem}"),
        )
    };

    let mut changes: Vec<(&Directive, &[u8], &[u8])> = Vec::new();
    for (name, value) in call.args.pairs().ok_or(Error::SYNTAX)? {
        let directive = config.directives.named(name).ok_or_else(|| {
            Error::quoting(
                "ERR Unknown option or number of arguments for CONFIG SET - '",
                name,
                "'",
            )
        })?;
        match directive.mutability {
            // A tool that replays CONFIG GET cannot know which of our directives are immutable.
            Mutability::Immutable if value != config.get(directive) => {
                return Err(failure(name, "can't set immutable config"));
            }
            Mutability::Protected if !may_change_protected => {
                return Err(failure(name, "can't set protected config"));
            }
            _ if changes.iter().any(|(earlier, ..)| earlier.name() == directive.name()) => {
                return Err(failure(name, "duplicate parameter"));
            }
            _ => changes.push((directive, name, value)),
        }
    }
    for &(directive, name, value) in &changes {
        config.set(directive, value).map_err(|problem| failure(name, &problem))?;
    }

    let is_changed =
        |start: &str| changes.iter().find(|(directive, ..)| directive.name().starts_with(start));
    if let Some((_, name, _)) = is_changed("appendonly") {
        config.check_files().map_err(|problem| failure(name, problem))?;
    }
    if let Some((_, name, _)) = is_changed("dir")
        && call.instance.service::<Persistence>().aof.is_on()
        && config.dir != call.txn.config().dir
    {
        return Err(failure(
            name,
            "switch appendonly off first, since its files would stay behind",
        ));
    }
    // An embedded server has no files to protect, and the limit belongs to the program around it.
    if !config.extras.is_embedded {
        if let Some((_, name, _)) = is_changed("maxclients") {
            let room = descriptors::make_room_for_clients(&config);
            if room < config.max_clients {
                let problem = format!(
                    "The operating system is not able to handle the specified number of clients, \
                     try with {room}"
                );
                return Err(failure(name, &problem));
            }
        } else if let Some((_, name, _)) = is_changed("bind") {
            descriptors::fit_max_clients(&mut config).map_err(|problem| failure(name, &problem))?;
        }
    }
    let tls = is_changed("tls-")
        .map(|(_, name, _)| {
            crate::tls::acceptor(&config).map_err(|problem| failure(name, &problem))
        })
        .transpose()?;
    let (old, places) = (call.instance.config(), |config: &Config| {
        (config.bind.clone(), config.port, config.tls.port)
    });
    if let Some((_, name, _)) = is_changed("port").or(is_changed("tls-port")).or(is_changed("bind"))
        && let Some(listeners) =
            call.instance.service::<Listeners>().0.get().filter(|_| places(&old) != places(&config))
    {
        listeners
            .relisten(&old, &config)
            .map_err(|error| failure(name, &format!("Unable to listen on this port. {error}")))?;
    }
    if let Some(acceptor) = tls {
        *call.instance.service::<crate::tls::CurrentAcceptor>().0.lock() = acceptor;
    }
    if is_changed("requirepass").is_some() {
        call.instance.acl.require_password(&config.password);
    }
    if is_changed("maxmemory-policy").is_some() {
        call.instance.keyspace.memory.forget_candidates();
    }
    config.log_inert(changes.iter().map(|&(directive, ..)| directive));
    let config = Arc::new(config);
    call.instance.settings.send_replace(config.clone());
    call.txn.set_config(config);
    call.txn.trim_tracking();
    follow_aof_setting(call.instance, call.txn, call.origin != Origin::Connection);
    count_good_replicas(call.instance);
    let backlog_bytes = call.txn.config().replication.backlog_bytes;
    call.instance.keyspace.journal.replication_log(|log| log.kept_bytes = backlog_bytes);
    call.instance.clients.all().iter().for_each(|client| client.wake());
    call.reply.ok();
    Ok(())
}

fn rewrite(call: &mut Call) -> Result {
    let config = call.instance.config();
    let file = config
        .file
        .as_ref()
        .ok_or(Error::new("ERR The server is running without a config file"))?;
    let users = if config.acl.file.is_none() {
        call.instance.acl.lines_for_config_file(&config)
    } else {
        Vec::new()
    };
    config::rewrite(&config, &users, file)
        .map_err(|error| format!("ERR Rewriting config file: {error}"))?;
    tracing::info!("CONFIG REWRITE executed with success.");
    call.reply.ok();
    Ok(())
}

fn resetstat(call: &mut Call) -> Result {
    call.instance.keyspace.stats.reset();
    call.instance.acl.log.lock().totals = Default::default();
    *call.instance.samples.lock() = Default::default();
    call.reply.ok();
    Ok(())
}

fn is_secret_value(config: &Config, request: Request, index: usize) -> bool {
    index >= 3
        && request
            .get(index - 1)
            .and_then(|name| config.directives.named(name))
            .is_some_and(Directive::is_secret)
}
