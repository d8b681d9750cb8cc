//! FCALL and FUNCTION.

use super::{flush_mode, keys, kill, runner};
use crate::commands::generic::BAD_PAYLOAD;
use crate::engine::prelude::*;
use crate::engine::run_script;
use crate::glob;
use crate::persistence::records::payload::{self, Payload};
use crate::script::{Functions, Library};

pub fn commands() -> Vec<Command> {
    let syntax = "function numkeys:int [key...] [arg...]";
    let (reads, on_all_shards) =
        (NOSCRIPT | LOCKS_ON_DEMAND, "request_policy:all_shards response_policy:all_succeeded");
    let (changes, interrupts) = (reads | WRITE, reads | ALLOW_BUSY | INTERRUPTS);
    let subcommands = vec![
        Command::new("function|load", -3, changes | DENYOOM, load)
            .tips(on_all_shards)
            .since("7.0.0")
            .syntax("[REPLACE] function-code")
            .summary("Loads a library of Lua functions."),
        Command::new("function|delete", 3, changes, delete)
            .tips(on_all_shards)
            .since("7.0.0")
            .syntax("library-name")
            .summary("Removes a library."),
        Command::new("function|flush", -2, changes, flush)
            .tips(on_all_shards)
            .since("7.0.0")
            .syntax("[ASYNC|SYNC]")
            .summary("Removes every library."),
        Command::new("function|dump", 2, reads, dump)
            .since("7.0.0")
            .summary("Returns all libraries in the form that FUNCTION RESTORE takes."),
        Command::new("function|restore", -3, changes | DENYOOM, restore)
            .tips(on_all_shards)
            .since("7.0.0")
            .syntax("serialized-value [FLUSH|APPEND|REPLACE]")
            .summary("Loads the libraries from FUNCTION DUMP."),
        Command::new("function|list", -2, reads, list)
            .tips("nondeterministic_output_order")
            .since("7.0.0")
            .syntax("[LIBRARYNAME library-name-pattern] [WITHCODE]")
            .summary("Describes the libraries."),
        Command::new("function|stats", 2, interrupts, stats)
            .tips("nondeterministic_output request_policy:all_shards response_policy:special")
            .since("7.0.0")
            .summary("Describes the busy function, and counts the libraries."),
        Command::new("function|kill", 2, interrupts, kill)
            .tips("request_policy:all_shards response_policy:one_succeeded")
            .since("7.0.0")
            .summary("Ends a busy function that has not written."),
        Command::help("function|help", "7.0.0"),
    ];
    vec![
        runner("fcall", fcall)
            .since("7.0.0")
            .syntax(syntax)
            .summary("Runs a library's function as one command."),
        runner("fcall_ro", fcall)
            .since("7.0.0")
            .syntax(syntax)
            .summary("Runs a function that may only read."),
        Command::container("function", subcommands)
            .since("7.0.0")
            .summary("Manages libraries of Lua functions."),
    ]
}

fn fcall(call: &mut Call) -> Result {
    call.announce();
    let functions = call.instance.scripting.functions.lock();
    let function = functions.find(call.args.bytes()?)?;
    let keys = keys(&mut call.args, Error::new("ERR Bad number of keys provided"))?;
    run_script(call, Some(function.flags), keys, |invocation| functions.run(function, invocation))
}

fn load(call: &mut Call) -> Result {
    let mut replaces = false;
    while call.args.len() > 1 {
        let option = call.args.keyword()?;
        if &*option != b"REPLACE" {
            return Err(Error::quoting("ERR Unknown option given: ", option.original, ""));
        }
        replaces = true;
    }
    let (source, memory_limit) = (call.args.bytes()?, call.txn.config().lua_memory_limit);
    let name = change(call, |functions| functions.load(source, replaces, memory_limit))?;
    call.reply.bulk(name);
    Ok(())
}

fn delete(call: &mut Call) -> Result {
    let name = call.args.bytes()?;
    change(call, |functions| {
        functions.delete(name).then_some(()).ok_or(Error::new("ERR Library not found"))
    })?;
    call.reply.ok();
    Ok(())
}

fn flush(call: &mut Call) -> Result {
    if call.args.len() > 1 {
        return Err(call.unknown_subcommand());
    }
    flush_mode(&mut call.args, "ERR FUNCTION FLUSH only supports SYNC|ASYNC option")?;
    change(call, |functions| Ok(std::mem::take(functions)))?;
    call.reply.ok();
    Ok(())
}

fn dump(call: &mut Call) -> Result {
    let functions = call.instance.scripting.functions.lock();
    call.reply.bulk(payload::of_functions(functions.sources(), call.txn.config()));
    Ok(())
}

fn restore(call: &mut Call) -> Result {
    if call.args.len() > 2 {
        return Err(call.unknown_subcommand());
    }
    let (bytes, config) = (call.args.bytes()?, call.txn.config());
    let (flushes, replaces) = match call.args.option().as_deref() {
        None | Some(b"APPEND") => (false, false),
        Some(b"REPLACE") => (false, true),
        Some(b"FLUSH") => (true, false),
        _ => {
            return Err(Error::new(
                "ERR Wrong restore policy given, value should be either FLUSH, APPEND or REPLACE.",
            ));
        }
    };
    let payload = Payload::verify(bytes).ok_or(BAD_PAYLOAD)?;
    let sources = payload.functions(config).map_err(|problem| format!("ERR {problem}"))?;
    let memory_limit = config.lua_memory_limit;
    change(call, |functions| {
        if !flushes {
            return functions.load_all(&sources, replaces, memory_limit);
        }
        let mut fresh = Functions::default();
        fresh.load_all(&sources, false, memory_limit).map(|()| *functions = fresh)
    })?;
    call.reply.ok();
    Ok(())
}

/// Libraries are data: a change to them is journaled.
fn change<R>(call: &mut Call, work: impl FnOnce(&mut Functions) -> Result<R>) -> Result<R> {
    let (result, request) = (call.instance.scripting.change_functions(work)?, call.args.request());
    call.txn.journal(|effect| effect.word("FUNCTION").words(request.iter().skip(1)));
    Ok(result)
}

fn list(call: &mut Call) -> Result {
    let (mut pattern, mut with_code) = (None, false);
    while let Some(option) = call.args.option() {
        match &*option {
            b"WITHCODE" if !with_code => with_code = true,
            b"LIBRARYNAME" if pattern.is_none() => {
                pattern = Some(
                    call.args
                        .next()
                        .ok_or(Error::new("ERR library name argument was not given"))?
                        .to_ascii_lowercase(),
                )
            }
            _ => return Err(Error::quoting("ERR Unknown argument ", option.original, "")),
        }
    }
    let functions = call.instance.scripting.functions.lock();
    let chosen = functions.libraries.iter().filter(|(name, _)| {
        pattern.as_ref().is_none_or(|pattern| glob::matches(pattern, &name.to_ascii_lowercase()))
    });
    call.reply.counted(Reply::array, |reply| {
        chosen.map(|(name, library)| describe(reply, name, library, with_code)).count()
    });
    Ok(())
}

fn describe(reply: &mut Reply, name: &[u8], library: &Library, with_code: bool) {
    reply.map(3 + usize::from(with_code));
    [b"library_name", name, b"engine", b"LUA", b"functions"]
        .iter()
        .for_each(|word| reply.bulk(word));
    reply.array(library.functions.len());
    for function in library.functions.values() {
        reply.map(3);
        [b"name", &function.name[..], b"description"].iter().for_each(|word| reply.bulk(word));
        reply.bulk_or_null(function.description.as_ref());
        reply.bulk("flags");
        reply.counted(Reply::set, |reply| {
            function.flags.names().map(|flag| reply.simple(&flag)).count()
        });
    }
    if with_code {
        reply.bulk("library_code");
        reply.bulk(&library.source);
    }
}

fn stats(call: &mut Call) -> Result {
    let (running, reply) = (&call.instance.scripting.running, &mut *call.reply);
    reply.map(2);
    reply.bulk("running_script");
    match &*running.busy.lock() {
        None => reply.null(),
        Some(busy) if !busy.is_function => return Err(busy.error()),
        Some(busy) => {
            reply.map(3);
            reply.bulk("name");
            reply.bulk_or_null(busy.request.borrow().get(1));
            reply.bulk("command");
            reply.bulks(busy.request.borrow().iter());
            reply.bulk("duration_ms");
            reply.count(busy.started.elapsed().as_millis() as usize);
        }
    }
    reply.bulk("engines");
    reply.map(1);
    reply.bulk("LUA");
    reply.map(2);
    for (name, count) in
        ["libraries_count", "functions_count"].into_iter().zip(*running.library_counts.lock())
    {
        reply.bulk(name);
        reply.count(count);
    }
    Ok(())
}
