//! COMMAND: the table of commands, as clients read it.

use crate::engine::prelude::*;
use crate::engine::table::syntax::{self, Argument};
use crate::engine::table::{Extent, KeySpec, Start};
use crate::glob;

pub fn command() -> Command {
    let flags = LOADING | STALE | ACL_CONNECTION;
    let listing = |name, arity, handler| {
        Command::new(name, arity, flags, handler).tips("nondeterministic_output_order")
    };
    let subcommands = vec![
        Command::new("command|count", 2, flags, count)
            .since("2.8.13")
            .summary("Counts the commands."),
        listing("command|list", -2, list)
            .since("7.0.0")
            .syntax("[FILTERBY (MODULE module-name|ACLCAT category|PATTERN pattern:pattern)]")
            .summary("Lists the names of commands."),
        listing("command|info", -2, info)
            .since("2.8.13")
            .syntax("[command-name...]")
            .summary("Returns the arity, flags and key positions of commands."),
        listing("command|docs", -2, docs)
            .since("7.0.0")
            .syntax("[command-name...]")
            .summary("Returns the summaries and arguments of commands."),
        Command::new("command|getkeys", -3, flags, |call| getkeys(call, false))
            .since("2.8.13")
            .syntax("command [arg...]")
            .summary("Picks the keys out of a request."),
        Command::new("command|getkeysandflags", -3, flags, |call| getkeys(call, true))
            .since("7.0.0")
            .syntax("command [arg...]")
            .summary("Picks the keys out of a request, with what it does to each."),
        Command::help("command|help", "5.0.0").also(ACL_CONNECTION),
    ];
    listing("command", -1, info)
        .subcommands(subcommands)
        .since("2.8.13")
        .summary("Describes the commands.")
}

fn count(call: &mut Call) -> Result {
    call.reply.count(call.instance.commands.commands().len());
    Ok(())
}

fn list(call: &mut Call) -> Result {
    let commands = call.instance.commands.commands().into_iter();
    let mut selected = Vec::from_iter(
        commands.flat_map(|command| std::iter::once(command).chain(&command.subcommands)),
    );
    if call.args.len() == 3 && call.args.eat("FILTERBY") {
        let (filter, operand) = (call.args.keyword()?, call.args.bytes()?.to_ascii_lowercase());
        match &*filter {
            b"MODULE" => selected.retain(|command| {
                command
                    .group
                    .module
                    .is_some_and(|module| module.name.as_bytes().eq_ignore_ascii_case(&operand))
            }),
            b"ACLCAT" => selected.retain(|command| {
                command.categories().any(|category| category.as_bytes() == operand)
            }),
            b"PATTERN" => selected
                .retain(|command| glob::matches(&operand, command.name.to_lowercase().as_bytes())),
            _ => return Err(Error::SYNTAX),
        }
    }
    call.args.end()?;
    call.reply.bulks(selected.iter().map(|command| command.name));
    Ok(())
}

/// The commands that the arguments name, such as `get` and `config|get`, or all if there are none.
fn named(call: &mut Call) -> Vec<Option<&'static Command>> {
    let commands = &call.instance.commands;
    if call.args.is_empty() {
        return commands.commands().into_iter().map(Some).collect();
    }
    let find = |name: &[u8]| {
        let mut words = name.split(|&byte| byte == b'|');
        let command = commands.get(words.next()?)?;
        words.try_fold(command, |command, word| command.subcommand(word))
    };
    call.args.rest().map(find).collect()
}

fn info(call: &mut Call) -> Result {
    let selected = named(call);
    call.reply.array(selected.len());
    for command in selected {
        match command {
            Some(command) => write_info(call.reply, command),
            None => call.reply.null(),
        }
    }
    Ok(())
}

fn write_info(reply: &mut Reply, command: &Command) {
    reply.array(10);
    reply.bulk(command.name);
    reply.integer(command.arity as i64);
    write_words(
        reply,
        (command.flags & Flags::REPORTED).iter_names().map(|(name, _)| name.to_lowercase()),
    );
    legacy_key_range(&command.keys).into_iter().for_each(|number| reply.integer(number as i64));
    write_words(reply, command.categories().map(|category| format!("@{category}")));
    reply.counted(Reply::set, |reply| {
        command.tips.split_whitespace().map(|tip| reply.bulk(tip)).count()
    });
    reply.set(command.keys.len());
    command.keys.iter().for_each(|spec| write_key_spec(reply, spec));
    if command.subcommands.is_empty() {
        reply.set(0)
    } else {
        reply.array(command.subcommands.len())
    }
    command.subcommands.iter().for_each(|subcommand| write_info(reply, subcommand));
}

/// The first key, the last and the step: all that clients before Redis 7 understand.
fn legacy_key_range(specs: &[KeySpec]) -> [isize; 3] {
    let mut range = [0; 3];
    for spec in specs {
        let (start, last) = match (spec.start, spec.extent) {
            (Start::Index(start) | Start::Replaceable(start, _), Extent::Further(count)) => {
                (start as isize, (start + count) as isize)
            }
            (Start::Index(start), Extent::AllBut(count)) => (start as isize, -1 - count as isize),
            _ => continue,
        };
        match range {
            [0, ..] => range = [start, last, spec.step as isize],
            [_, end, _] if end + 1 == start => range[1] = last,
            _ => {}
        }
    }
    range
}

fn write_key_spec(reply: &mut Reply, spec: &KeySpec) {
    let step = spec.step as isize;
    reply.map(3);
    reply.bulk("flags");
    write_key_flags(reply, spec.flags);
    match spec.start {
        Start::Index(index) | Start::Replaceable(index, _) => {
            write_search(reply, "begin_search", "index", None, &[("index", index as isize)])
        }
        Start::Keyword(keyword, from, _) => {
            write_search(reply, "begin_search", "keyword", Some(keyword), &[("startfrom", from)])
        }
        Start::Unknown(_) => {
            return ["begin_search", "find_keys"]
                .iter()
                .for_each(|stage| write_search(reply, stage, "unknown", None, &[]));
        }
    }
    let range = |last, limit| ("range", [("lastkey", last), ("keystep", step), ("limit", limit)]);
    let (method, parameters) = match spec.extent {
        Extent::Further(count) => range(count as isize, 0),
        Extent::AllBut(count) => range(-1 - count as isize, 0),
        Extent::FirstHalf => range(-1, 2),
        Extent::Counted => ("keynum", [("keynumidx", 0), ("firstkey", 1), ("keystep", step)]),
    };
    write_search(reply, "find_keys", method, None, &parameters);
}

fn write_search(
    reply: &mut Reply,
    stage: &str,
    method: &str,
    keyword: Option<&str>,
    parameters: &[(&str, isize)],
) {
    reply.bulk(stage);
    reply.map(2);
    ["type", method, "spec"].iter().for_each(|word| reply.bulk(word));
    reply.map(usize::from(keyword.is_some()) + parameters.len());
    keyword.into_iter().flat_map(|keyword| ["keyword", keyword]).for_each(|word| reply.bulk(word));
    for &(name, value) in parameters {
        reply.bulk(name);
        reply.integer(value as i64);
    }
}

fn write_key_flags(reply: &mut Reply, flags: KeyFlags) {
    let flag_name = |(name, flag): (&str, KeyFlags)| {
        if (RO | RW | OW | RM).contains(flag) { name.into() } else { name.to_lowercase() }
    };
    write_words(reply, flags.iter_names().map(flag_name));
}

fn write_words(reply: &mut Reply, words: impl Iterator<Item: AsRef<str>>) {
    reply.counted(Reply::set, |reply| words.map(|word| reply.simple(word.as_ref())).count());
}

fn docs(call: &mut Call) -> Result {
    let selected = Vec::from_iter(named(call).into_iter().flatten());
    write_docs(call.reply, &selected);
    Ok(())
}

fn write_docs(reply: &mut Reply, commands: &[&Command]) {
    reply.map(commands.len());
    for command in commands {
        let arguments = syntax::parse(command.syntax);
        reply.bulk(command.name);
        let has_parts = [
            command.group.module.is_some(),
            !arguments.is_empty(),
            !command.subcommands.is_empty(),
        ];
        reply.map(3 + has_parts.into_iter().map(usize::from).sum::<usize>());
        ["summary", command.summary, "since", command.since, "group", command.group.name]
            .iter()
            .for_each(|word| reply.bulk(word));
        if let Some(module) = command.group.module {
            ["module", module.name].iter().for_each(|word| reply.bulk(word));
        }
        if !arguments.is_empty() {
            let last_spec = command.keys.len().saturating_sub(1);
            write_arguments(reply, &arguments, &mut (0..).map(|index| last_spec.min(index)));
        }
        if !command.subcommands.is_empty() {
            reply.bulk("subcommands");
            write_docs(reply, &Vec::from_iter(&command.subcommands));
        }
    }
}

/// `key_specs` gives the key specification of each key argument in turn.
fn write_arguments(
    reply: &mut Reply,
    arguments: &[Argument],
    key_specs: &mut dyn Iterator<Item = usize>,
) {
    reply.bulk("arguments");
    reply.array(arguments.len());
    for argument in arguments {
        let flags = [
            ("optional", argument.is_optional),
            ("multiple", argument.is_multiple),
            ("multiple_token", argument.repeats_token),
        ];
        let flags =
            Vec::from_iter(flags.into_iter().filter_map(|(flag, applies)| applies.then_some(flag)));
        let (is_leaf, key_spec) = (
            argument.parts.is_empty(),
            (argument.kind == "key").then(|| key_specs.next()).flatten(),
        );
        let texts = [
            ("name", Some(&*argument.name)),
            ("type", Some(argument.kind)),
            ("display_text", is_leaf.then_some(&*argument.name)),
            ("token", argument.token),
        ];
        let texts =
            Vec::from_iter(texts.into_iter().filter_map(|(field, text)| Some([field, text?])));

        reply.map(
            texts.len()
                + usize::from(key_spec.is_some())
                + usize::from(!flags.is_empty())
                + usize::from(!is_leaf),
        );
        texts.as_flattened().iter().for_each(|word| reply.bulk(word));
        if let Some(index) = key_spec {
            reply.bulk("key_spec_index");
            reply.count(index);
        }
        if !flags.is_empty() {
            reply.bulk("flags");
            write_words(reply, flags.iter());
        }
        if !is_leaf {
            write_arguments(reply, &argument.parts, key_specs);
        }
    }
}

fn getkeys(call: &mut Call, with_flags: bool) -> Result {
    let request = call.args.request().skip(2);
    let command = call
        .instance
        .commands
        .resolve(request)
        .ok_or(Error::new("ERR Invalid command specified"))?;
    if command.keys.iter().all(|spec| spec.flags.contains(NOT_KEY)) {
        return Err(Error::new("ERR The command has no key arguments"));
    }
    if !command.accepts_count(request.len()) {
        return Err(Error::new("ERR Invalid number of arguments specified for command"));
    }
    let mut keys = Vec::new();
    command.for_each_key(request, |key, flags| keys.push((key, flags)));
    let is_malformed =
        keys.is_empty() || command.keys.iter().any(|spec| spec.find(request).is_none());
    if is_malformed && !command.flags.contains(NO_MANDATORY_KEYS) {
        return Err(Error::new("ERR Invalid arguments specified for command"));
    }
    call.reply.array(keys.len());
    for (key, flags) in keys {
        if with_flags {
            call.reply.array(2);
        }
        call.reply.bulk(key);
        if with_flags {
            write_key_flags(
                call.reply,
                command
                    .narrow_key_flags
                    .map_or(flags, |narrow| narrow(Call::arguments(command, request))),
            );
        }
    }
    Ok(())
}
