//! FT.CONFIG, which has other names for the directives of search.

use std::sync::Arc;

use super::results::write_name;
use crate::config::Config;
use crate::engine::prelude::*;
use crate::modules::search::arguments::named;
use crate::modules::search::settings::OPTIONS;

pub fn commands() -> Vec<Command> {
    let subcommands = vec![
        Command::new("ft.config|get", 3, READONLY | ACL_ADMIN, get)
            .since("1.0.0")
            .syntax("option")
            .summary("Returns an option of search, or with * all of them."),
        // The token keeps two changes from undoing one another.
        Command::new("ft.config|set", 4, ADMIN | NOSCRIPT | LOCKS_ON_DEMAND, set)
            .since("1.0.0")
            .syntax("option value")
            .summary("Changes an option of search."),
        Command::help("ft.config|help", "1.0.0"),
    ];
    vec![
        Command::container("ft.config", subcommands)
            .since("1.0.0")
            .summary("Reads and changes the options of search."),
    ]
}

fn get(call: &mut Call) -> Result {
    let (wanted, config) = (call.args.bytes()?, call.instance.config());
    let options = Vec::from_iter(
        OPTIONS
            .iter()
            .filter(|(name, _)| wanted == b"*" || wanted.eq_ignore_ascii_case(name.as_bytes())),
    );
    if call.reply.is_resp3() {
        call.reply.map(options.len())
    } else {
        call.reply.array(options.len())
    }
    for (name, directive) in options {
        if !call.reply.is_resp3() {
            call.reply.array(2);
        }
        call.reply.simple(name);
        write_name(
            call.reply,
            config.get(config.directives.named(directive.as_bytes()).expect("it is one")),
        );
    }
    Ok(())
}

fn set(call: &mut Call) -> Result {
    let name = named(call.args.bytes()?, OPTIONS).ok_or(Error::new("Invalid option"))?;
    let mut config = Config::clone(&call.instance.config());
    let directive = config.directives.named(name.as_bytes()).expect("it is one");
    config
        .set(directive, call.args.bytes()?)
        .map_err(|problem| format!("Invalid value was given: {problem}"))?;
    config.log_inert([directive]);
    let config = Arc::new(config);
    call.instance.settings.send_replace(config.clone());
    call.txn.set_config(config);
    call.reply.ok();
    Ok(())
}
