//! Lua: EVAL, FCALL, and the commands that manage their scripts.

mod eval;
mod function;

use crate::engine::prelude::*;

pub fn commands() -> Vec<Command> {
    eval::commands().into_iter().chain(function::commands()).collect()
}

/// The definition of a command that runs a script, whose name ends in `_ro` if the script may only read.
fn runner(name: &'static str, handler: fn(&mut Call) -> Result) -> Command {
    let flags = NOSCRIPT | STALE | SKIP_MONITOR | NO_MANDATORY_KEYS | LOCKS_ON_DEMAND | RUNS_SCRIPT;
    match name.ends_with("_ro") {
        true => Command::new(name, -3, flags | READONLY, handler).counted_keys(2, 1, RO | ACCESS),
        false => Command::new(name, -3, flags, handler).counted_keys(2, 1, RW | ACCESS | UPDATE),
    }
}

/// Reads `numkeys`, and splits off that many keys.
fn keys<'a>(args: &mut Args<'a>, not_a_number: Error) -> Result<Args<'a>> {
    let count = usize::try_from(args.integer_or(not_a_number)?)
        .map_err(|_| Error::new("ERR Number of keys can't be negative"))?;
    args.split_off(count)
        .ok_or(Error::new("ERR Number of keys can't be greater than number of args"))
}

/// Reads the optional ASYNC or SYNC of a flush, which make no difference.
fn flush_mode(args: &mut Args, error: &'static str) -> Result {
    let _ = args.eat("ASYNC") || args.eat("SYNC");
    args.end().map_err(|_| Error::new(error))
}

/// SCRIPT KILL and FUNCTION KILL.
fn kill(call: &mut Call) -> Result {
    let running = &call.instance.scripting.running;
    let busy = running.busy.lock();
    let busy = busy.as_ref().ok_or(Error::new("NOTBUSY No scripts in execution right now."))?;
    let is_right_command = busy.is_function == call.command.name.starts_with("function");
    if running.has_written() || (is_right_command && !running.kill()) {
        return Err(Error::new(
            "UNKILLABLE Sorry the script already executed write commands against the dataset. You \
             can either wait the script termination or kill the server in a hard way using the \
             SHUTDOWN NOSAVE command.",
        ));
    }
    if !is_right_command {
        return Err(busy.error());
    }
    call.reply.ok();
    Ok(())
}
