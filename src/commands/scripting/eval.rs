//! EVAL and SCRIPT.

use super::{flush_mode, keys, kill, runner};
use crate::engine::prelude::*;
use crate::engine::{is_confined, run_script};
use crate::script::{LocalScript, Scripts, Sha};
use crate::stats::Stat;

pub fn commands() -> Vec<Command> {
    let (by_source, by_sha) =
        ("script numkeys:int [key...] [arg...]", "sha1 numkeys:int [key...] [arg...]");
    let (manages, on_all_nodes) =
        (NOSCRIPT | LOCKS_ON_DEMAND, "request_policy:all_nodes response_policy:all_succeeded");
    let subcommands = vec![
        Command::new("script|load", 3, manages | STALE, load)
            .tips(on_all_nodes)
            .since("2.6.0")
            .syntax("script")
            .summary("Compiles a script for EVALSHA, and returns its SHA-1."),
        Command::new("script|exists", -3, manages, exists)
            .tips("request_policy:all_shards response_policy:agg_logical_and")
            .since("2.6.0")
            .syntax("sha1...")
            .summary("Says which scripts are known."),
        Command::new("script|flush", -2, manages, flush)
            .tips(on_all_nodes)
            .since("2.6.0")
            .syntax("[ASYNC|SYNC]")
            .summary("Forgets every script."),
        Command::new("script|kill", 2, manages | ALLOW_BUSY | INTERRUPTS, kill)
            .tips("request_policy:all_shards response_policy:one_succeeded")
            .since("2.6.0")
            .summary("Ends a busy script that has not written."),
        Command::new("script|debug", 3, NOSCRIPT, debug)
            .since("3.2.0")
            .syntax("(YES|SYNC|NO)")
            .summary("Accepts only NO: Ruddle has no Lua debugger."),
        Command::help("script|help", "5.0.0"),
    ];
    vec![
        runner("eval", eval)
            .since("2.6.0")
            .syntax(by_source)
            .summary("Runs a Lua script as one command."),
        runner("eval_ro", eval)
            .since("7.0.0")
            .syntax(by_source)
            .summary("Runs a Lua script that may only read."),
        runner("evalsha", evalsha).since("2.6.0").syntax(by_sha).summary("Runs a known script."),
        runner("evalsha_ro", evalsha)
            .since("7.0.0")
            .syntax(by_sha)
            .summary("Runs a known script that may only read."),
        Command::container("script", subcommands)
            .since("2.6.0")
            .summary("Manages the known scripts."),
    ]
}

fn eval(call: &mut Call) -> Result {
    call.announce();
    let (source, keys) = (call.args.bytes()?, keys(&mut call.args, Error::NOT_INTEGER)?);
    match call.session.local_script.take() {
        Some(script) => run_in_parallel(call, &script, keys),
        None => run(call, &add(call, source, false)?, keys),
    }
}

fn evalsha(call: &mut Call) -> Result {
    call.announce();
    let sha = call.args.bytes()?;
    if sha.len() != size_of::<Sha>() {
        call.instance.scripting.scripts.lock().find(sha)?;
    }
    let keys = keys(&mut call.args, Error::NOT_INTEGER)?;
    match call.session.local_script.take() {
        Some(script) => run_in_parallel(call, &script, keys),
        None => run(call, sha, keys),
    }
}

fn run<'a>(call: &mut Call<'a, '_>, sha: &[u8], keys: Args<'a>) -> Result {
    refuse_debugging(call)?;
    let scripts = &mut call.instance.scripting.scripts.lock();
    let (sha, flags) = scripts.find(sha)?;
    run_script(call, flags, keys, |invocation| scripts.run(sha, invocation))
}

fn run_in_parallel<'a>(call: &mut Call<'a, '_>, script: &LocalScript, keys: Args<'a>) -> Result {
    refuse_debugging(call)?;
    let scripts = &call.instance.scripting.parallel;
    call.txn.counters().add(Stat::ParallelScripts, 1);
    run_script(call, script.flags, keys, |invocation| scripts.run(script, invocation))
}

fn refuse_debugging(call: &Call) -> Result {
    if call.session.wants_debugger {
        return Err(Error::new(
            "ERR Ruddle has no Lua debugger, so the script was not run. Send SCRIPT DEBUG NO to \
             run scripts for real",
        ));
    }
    Ok(())
}

fn add(call: &Call, source: &[u8], is_kept: bool) -> Result<Sha> {
    let (instance, memory_limit) = (call.instance, call.txn.config().lua_memory_limit);
    let (sha, has_evicted) = instance.scripting.change_scripts(|scripts| {
        scripts.add(source, is_kept, memory_limit, |site| is_confined(site, &instance.commands))
    })?;
    call.txn.counters().add(Stat::EvictedScripts, has_evicted.into());
    Ok(sha)
}

fn load(call: &mut Call) -> Result {
    let source = call.args.bytes()?;
    call.reply.bulk(add(call, source, true)?);
    Ok(())
}

fn exists(call: &mut Call) -> Result {
    let scripts = call.instance.scripting.scripts.lock();
    call.reply.array(call.args.len());
    call.args.rest().for_each(|sha| call.reply.integer(scripts.find(sha).is_ok()));
    Ok(())
}

fn flush(call: &mut Call) -> Result {
    flush_mode(&mut call.args, "ERR SCRIPT FLUSH only support SYNC|ASYNC option")?;
    call.instance.scripting.change_scripts(Scripts::flush);
    call.reply.ok();
    Ok(())
}

/// `redis-cli --ldb` ignores the refusal and sends its script, whose writes it expects to be rolled
/// back. So the connection's scripts are refused too, until it takes back its request.
fn debug(call: &mut Call) -> Result {
    call.session.wants_debugger = match &*call.args.keyword()? {
        b"NO" => false,
        b"YES" | b"SYNC" => true,
        _ => return Err(Error::new("ERR Use SCRIPT DEBUG YES/SYNC/NO")),
    };
    if call.session.wants_debugger {
        return Err(Error::new("ERR Ruddle has no Lua debugger"));
    }
    call.reply.ok();
    Ok(())
}
