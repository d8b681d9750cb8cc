//! OBJECT: how a value is kept.

use crate::config::Victims;
use crate::engine::prelude::*;
use crate::keyspace::Entry;

pub fn commands() -> Vec<Command> {
    let define = |name, handler| {
        Command::new(name, 3, READONLY, handler).key(2, RO).tips("nondeterministic_output")
    };
    let subcommands = vec![
        define("object|encoding", encoding)
            .since("2.2.3")
            .syntax("key")
            .summary("Names the form in which a value is kept, in Redis's words."),
        define("object|idletime", idletime)
            .since("2.2.3")
            .syntax("key")
            .summary("Returns the seconds since a key was last used."),
        define("object|freq", freq)
            .since("4.0.0")
            .syntax("key")
            .summary("Returns how often a key is used, under an LFU policy."),
        define("object|refcount", refcount)
            .since("2.2.3")
            .syntax("key")
            .summary("Returns 1: keys never share a value."),
        Command::help("object|help", "6.2.0"),
    ];
    vec![
        Command::container("object", subcommands)
            .since("2.2.3")
            .summary("Tells how a key's value is kept."),
    ]
}

fn encoding(call: &mut Call) -> Result {
    let key = call.args.key()?;
    call.reply.bulk_or_null(call.txn.look_up(key, Access::Introspection).map(Entry::encoding));
    Ok(())
}

const SWITCHING: &str = "Please note that when switching between policies at runtime LRU and LFU \
                         data will take some time to adjust.";

fn idletime(call: &mut Call) -> Result {
    let (now, victims) = (call.txn.now(), call.txn.config().eviction.victims);
    reply_with_number(call, |entry| match victims {
        Some(Victims::LeastFrequentlyUsed) => Err(format!(
            "ERR An LFU maxmemory policy is selected, idle time not tracked. {SWITCHING}"
        )
        .into()),
        _ => Ok(entry.usage().idle_seconds(now)),
    })
}

fn freq(call: &mut Call) -> Result {
    let (now, policy) = (call.txn.now(), call.txn.config().eviction);
    reply_with_number(call, |entry| match policy.victims {
        Some(Victims::LeastFrequentlyUsed) => Ok(entry.usage().frequency(now, &policy).into()),
        _ => Err(format!(
            "ERR An LFU maxmemory policy is not selected, access frequency not tracked. {SWITCHING}"
        )
        .into()),
    })
}

fn refcount(call: &mut Call) -> Result {
    reply_with_number(call, |_| Ok(1))
}

fn reply_with_number(call: &mut Call, number: impl FnOnce(&Entry) -> Result<u32>) -> Result {
    let key = call.args.key()?;
    match call.txn.look_up(key, Access::Introspection) {
        Some(entry) => call.reply.integer(number(entry)?),
        None => call.reply.null(),
    }
    Ok(())
}
