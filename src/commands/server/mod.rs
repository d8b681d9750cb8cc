//! Commands about the server as a whole.

mod acl;
mod command;
mod config;
mod debug;
mod diagnostics;
mod digest;
mod hot_keys;
mod info;
mod memory;

pub use config::{Listeners, Relisten};
pub use digest::Digest;

use super::common::modules::write_modules;
use crate::REDIS_VERSION;
use crate::engine::Origin;
use crate::engine::prelude::*;

pub fn commands() -> Vec<Command> {
    let (wipes, on_all_shards) = (
        WRITE | ALL_SHARDS | ACL_KEYSPACE | ACL_DANGEROUS,
        "request_policy:all_shards response_policy:all_succeeded",
    );
    vec![
        Command::new(
            "dbsize",
            1,
            READONLY | FAST | ALL_SHARDS | LOCKS_LESS_ALONE | ACL_KEYSPACE,
            dbsize,
        )
        .tips("request_policy:all_shards response_policy:agg_sum")
        .since("1.0.0")
        .summary("Counts the keys of this database."),
        Command::new("flushdb", -1, wipes, |call| flush(call, Some(call.session.database)))
            .tips(on_all_shards)
            .since("1.0.0")
            .syntax("[ASYNC|SYNC]")
            .summary("Deletes every key of this database."),
        Command::new("flushall", -1, wipes, |call| flush(call, None))
            .tips(on_all_shards)
            .since("1.0.0")
            .syntax("[ASYNC|SYNC]")
            .summary("Deletes every key of every database."),
        Command::new("swapdb", 3, wipes | FAST, swapdb)
            .since("4.0.0")
            .syntax("index1:int index2:int")
            .summary("Exchanges the contents of two databases."),
        Command::new("time", 1, LOADING | STALE | FAST, time)
            .tips("nondeterministic_output")
            .since("2.6.0")
            .summary("Returns the Unix time, in seconds and microseconds."),
        Command::new("lolwut", -1, READONLY | FAST, lolwut)
            .since("5.0.0")
            .syntax("[VERSION version:int]")
            .summary("Draws a maze, and gives the version."),
        Command::container(
            "module",
            vec![
                Command::new("module|list", 2, ADMIN | NOSCRIPT, module_list)
                    .tips("nondeterministic_output_order")
                    .since("4.0.0")
                    .summary("Lists the modules that are built in."),
                Command::help("module|help", "5.0.0"),
            ],
        )
        .since("4.0.0")
        .summary("Tells of modules."),
        acl::command(),
        memory::command(),
        command::command(),
        config::command(),
        debug::command(),
        hot_keys::command(),
        info::command(),
    ]
    .into_iter()
    .chain(diagnostics::commands())
    .collect()
}

fn dbsize(call: &mut Call) -> Result {
    call.reply.count(call.txn.key_count());
    Ok(())
}

/// The keys are gone at once either way, and their memory is freed in the background either way.
fn flush(call: &mut Call, only: Option<crate::keyspace::Database>) -> Result {
    let _ = call.args.eat("ASYNC") || call.args.eat("SYNC");
    call.args.end()?;
    call.txn.flush(only);
    crate::commands::cluster::after_flush(call.instance);
    if only.is_none() {
        crate::commands::persistence::after_flushall(call);
    }
    call.reply.ok();
    Ok(())
}

fn swapdb(call: &mut Call) -> Result {
    crate::commands::cluster::forbid(call)?;
    let mut index = |error: &'static str| {
        call.args.integer_in(i32::MIN.into()..=i32::MAX.into()).map_err(|_| Error::new(error))
    };
    let (first, second) =
        (index("ERR invalid first DB index")?, index("ERR invalid second DB index")?);
    call.txn.swap(call.database_numbered(first)?, call.database_numbered(second)?);
    call.reply.ok();
    Ok(())
}

fn time(call: &mut Call) -> Result {
    let is_standing_still = call.origin != Origin::Connection;
    let micros = if is_standing_still {
        call.txn.now() * 1000
    } else {
        call.instance.keyspace.clock.now_micros()
    };
    call.reply.bulks([micros / 1_000_000, micros % 1_000_000].map(|part| part.to_string()));
    Ok(())
}

fn lolwut(call: &mut Call) -> Result {
    if call.args.len() >= 2 && call.args.eat("VERSION") {
        call.args.integer()?;
    }
    let wall = |_| if fastrand::bool() { '╱' } else { '╲' };
    let maze: String = (0..12).flat_map(|_| (0..48).map(wall).chain(['\n'])).collect();
    call.reply.verbatim(format!(
        "{maze}Ruddle {}, as Redis ver. {REDIS_VERSION}\n",
        env!("CARGO_PKG_VERSION")
    ));
    Ok(())
}

fn module_list(call: &mut Call) -> Result {
    write_modules(call.reply, call.instance.table);
    Ok(())
}
