//! ACL: managing users.

use std::path::PathBuf;

use crate::acl::{DEFAULT_USER, Selector};
use crate::engine::access;
use crate::engine::prelude::*;

pub fn command() -> Command {
    let (open, on_all_nodes) =
        (NOSCRIPT | LOADING | STALE, "request_policy:all_nodes response_policy:all_succeeded");
    // With every lock, no command is between its check and its end when the rules change.
    let (admin, changes) = (open | ADMIN, open | ADMIN | ALL_SHARDS);
    let subcommands = vec![
        Command::new("acl|whoami", 2, open, whoami)
            .since("6.0.0")
            .summary("Names this connection's user."),
        Command::new("acl|cat", -2, open, cat)
            .since("6.0.0")
            .syntax("[category]")
            .summary("Lists the categories, or the commands in one."),
        Command::new("acl|genpass", -2, open, genpass)
            .since("6.0.0")
            .syntax("[bits:int]")
            .summary("Makes up a password."),
        Command::new("acl|users", 2, admin, users)
            .since("6.0.0")
            .summary("Lists the users' names."),
        Command::new("acl|list", 2, admin, list)
            .since("6.0.0")
            .summary("Lists the users, as lines of an ACL file."),
        Command::new("acl|getuser", 3, admin, getuser)
            .secrets(|_, _, index| index >= 2)
            .since("6.0.0")
            .syntax("username")
            .summary("Describes a user."),
        Command::new("acl|setuser", -3, changes, setuser)
            .tips(on_all_nodes)
            .secrets(|_, _, index| index >= 2)
            .since("6.0.0")
            .syntax("username [rule...]")
            .summary("Makes or changes a user."),
        Command::new("acl|deluser", -3, changes, deluser)
            .tips(on_all_nodes)
            .secrets(|_, _, index| index >= 2)
            .since("6.0.0")
            .syntax("username...")
            .summary("Removes users, and closes their connections."),
        Command::new("acl|dryrun", -4, admin, dryrun)
            .since("7.0.0")
            .syntax("username command [arg...]")
            .summary("Says whether a user may run a command."),
        Command::new("acl|log", -2, admin, log)
            .since("6.0.0")
            .syntax("[count:int|RESET]")
            .summary("Lists the latest refusals, or forgets them."),
        Command::new("acl|load", 2, changes, load)
            .since("6.0.0")
            .summary("Replaces the users by those of the ACL file."),
        Command::new("acl|save", 2, admin | LOCKS_ON_DEMAND, save)
            .tips(on_all_nodes)
            .since("6.0.0")
            .summary("Writes the users to the ACL file."),
        Command::help("acl|help", "6.0.0"),
    ];
    Command::container("acl", subcommands)
        .since("6.0.0")
        .summary("Manages users and what they may do.")
}

fn whoami(call: &mut Call) -> Result {
    call.reply.bulk(&call.session.account.name);
    Ok(())
}

fn cat(call: &mut Call) -> Result {
    let (catalog, category) = (&call.instance.acl.catalog, call.args.next());
    call.args.end().map_err(|_| call.unknown_subcommand())?;
    let Some(category) = category else {
        call.reply.bulks(catalog.categories());
        return Ok(());
    };
    let ids = catalog.in_category(&String::from_utf8_lossy(category).to_lowercase());
    let ids = ids.ok_or_else(|| {
        Error::quoting("ERR Unknown category '", &category[..category.len().min(128)], "'")
    })?;
    call.reply.bulks(ids.iter().map(|&id| catalog.0[id].name));
    Ok(())
}

fn genpass(call: &mut Call) -> Result {
    let bits = if call.args.is_empty() { 256 } else { call.args.integer()? };
    call.args.end().map_err(|_| call.unknown_subcommand())?;
    if !(1..=4096).contains(&bits) {
        return Err(Error::new(
            "ERR ACL GENPASS argument must be the number of bits for the output password, a \
             positive number up to 4096",
        ));
    }
    let mut digits = vec![0; (bits as usize).div_ceil(4)];
    getrandom::fill(&mut digits).map_err(|error| format!("ERR {error}"))?;
    call.reply.bulk(Vec::from_iter(
        digits.iter().map(|random| b"0123456789abcdef"[usize::from(random % 16)]),
    ));
    Ok(())
}

fn users(call: &mut Call) -> Result {
    call.reply.bulks(call.instance.acl.all().iter().map(|account| &account.name));
    Ok(())
}

fn list(call: &mut Call) -> Result {
    call.reply.bulks(call.instance.acl.lines());
    Ok(())
}

fn getuser(call: &mut Call) -> Result {
    let Some(account) = call.instance.acl.get(call.args.bytes()?) else {
        call.reply.null();
        return Ok(());
    };
    let (user, reply) = (account.user(), &mut *call.reply);
    reply.map(6);
    reply.bulk("flags");
    reply.counted(Reply::set, |reply| user.flags().iter().map(|flag| reply.bulk(flag)).count());
    reply.bulk("passwords");
    reply.bulks(&user.password_hashes);
    write_selector(reply, &user.selectors[0]);
    reply.bulk("selectors");
    reply.array(user.selectors.len() - 1);
    for selector in &user.selectors[1..] {
        reply.map(3);
        write_selector(reply, selector);
    }
    Ok(())
}

fn write_selector(reply: &mut Reply, selector: &Selector) {
    let (keys, channels) = (selector.key_rules().join(&b' '), selector.channel_rules().join(&b' '));
    [b"commands", selector.describe_commands().as_bytes(), b"keys", &keys, b"channels", &channels]
        .iter()
        .for_each(|word| reply.bulk(word));
}

fn setuser(call: &mut Call) -> Result {
    let (name, rules) = (call.args.bytes()?, Vec::from_iter(call.args.rest()));
    call.instance
        .acl
        .set_user(name, &rules, &call.txn.config().acl)
        .map_err(|problem| format!("ERR {problem}"))?;
    access::enforce_changes(call);
    call.reply.ok();
    Ok(())
}

fn deluser(call: &mut Call) -> Result {
    if call.args.clone().any(|name| name == DEFAULT_USER) {
        return Err(Error::new("ERR The 'default' user cannot be removed"));
    }
    call.reply.count(call.args.rest().filter(|name| call.instance.acl.remove(name)).count());
    access::enforce_changes(call);
    Ok(())
}

fn dryrun(call: &mut Call) -> Result {
    let (name, request) = (call.args.bytes()?, call.args.request().skip(3));
    let account = call
        .instance
        .acl
        .get(name)
        .ok_or_else(|| Error::quoting("ERR User '", name, "' not found"))?;
    let command = call
        .instance
        .commands
        .resolve(request)
        .ok_or_else(|| Error::quoting("ERR Command '", request.name(), "' not found"))?;
    if !command.accepts_count(request.len()) {
        return Err(command.wrong_arity());
    }
    match access::check_with_renamings(call.instance, &account, command, request) {
        Ok(()) => call.reply.ok(),
        Err(refusal) => call.reply.bulk(refusal.in_full()),
    }
    Ok(())
}

fn log(call: &mut Call) -> Result {
    if call.args.len() > 1 {
        return Err(call.unknown_subcommand());
    }
    let (entries, reply) = (&mut call.instance.acl.log.lock().entries, &mut *call.reply);
    if call.args.eat("RESET") {
        entries.clear();
        reply.ok();
        return Ok(());
    }
    let count = if call.args.is_empty() { 10 } else { call.args.integer()?.max(0) as usize };
    reply.array(count.min(entries.len()));
    for entry in entries.iter().take(count) {
        let incident = &entry.incident;
        reply.map(10);
        reply.bulk("count");
        reply.count(entry.count);
        ["reason", incident.reason.name(), "context", incident.context, "object"]
            .iter()
            .for_each(|word| reply.bulk(word));
        [&incident.object[..], b"username", &incident.user, b"age-seconds"]
            .iter()
            .for_each(|word| reply.bulk(word));
        reply.double((call.txn.now() - entry.updated) as f64 / 1000.0);
        ["client-info", entry.client.trim_end()].iter().for_each(|word| reply.bulk(word));
        for (name, number) in [
            ("entry-id", entry.id as i64),
            ("timestamp-created", entry.created),
            ("timestamp-last-updated", entry.updated),
        ] {
            reply.bulk(name);
            reply.integer(number);
        }
    }
    Ok(())
}

fn load(call: &mut Call) -> Result {
    let advice =
        "WARNING: ACL errors detected, no change to the previously active ACL rules was performed";
    call.instance
        .acl
        .load(&file(call)?, call.txn.config())
        .map_err(|problem| format!("ERR {problem}. {advice}"))?;
    access::enforce_changes(call);
    call.reply.ok();
    Ok(())
}

fn save(call: &mut Call) -> Result {
    call.instance
        .acl
        .save(&file(call)?)
        .map_err(|error| format!("ERR There was an error trying to save the ACLs: {error}"))?;
    call.reply.ok();
    Ok(())
}

fn file(call: &Call) -> Result<PathBuf> {
    let config = call.txn.config();
    config.acl.file.as_ref().map(|file| config.dir.join(file)).ok_or(Error::new(
        "ERR This Redis instance is not configured to use an ACL file. You may want to specify \
         users via the ACL SETUSER command and then issue a CONFIG REWRITE (assuming you have a \
         Redis configuration file set) in order to store users in the Redis configuration.",
    ))
}
