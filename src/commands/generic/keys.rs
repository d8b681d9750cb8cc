//! Finding, counting and deleting keys.

use crate::commands::common::scan::{self, ScanOptions};
use crate::engine::Origin;
use crate::engine::prelude::*;
use crate::glob;

pub fn commands() -> Vec<Command> {
    let summed = "request_policy:multi_shard response_policy:agg_sum";
    vec![
        Command::new("del", -2, WRITE, del)
            .keys(1, -1, 1, RM | DELETE)
            .tips(summed)
            .since("1.0.0")
            .syntax("key...")
            .summary("Deletes keys, and counts those that existed."),
        Command::new("unlink", -2, WRITE | FAST, del)
            .keys(1, -1, 1, RM | DELETE)
            .tips(summed)
            .since("4.0.0")
            .syntax("key...")
            .summary("The same as DEL, which also frees large values in the background."),
        Command::new("exists", -2, READONLY | FAST, exists)
            .keys(1, -1, 1, RO)
            .tips(summed)
            .since("1.0.0")
            .syntax("key...")
            .summary("Counts the keys that exist."),
        Command::new("touch", -2, READONLY | FAST, touch)
            .keys(1, -1, 1, RO)
            .tips(summed)
            .since("3.2.1")
            .syntax("key...")
            .summary("Marks keys as just used, and counts those that exist."),
        Command::new("type", 2, READONLY | FAST, type_of)
            .key(1, RO)
            .since("1.0.0")
            .syntax("key")
            .summary("Names the type of a key's value."),
        Command::new("keys", 2, READONLY | ALL_SHARDS | ACL_DANGEROUS, keys)
            .tips("request_policy:all_shards nondeterministic_output_order")
            .since("1.0.0")
            .syntax("pattern:pattern")
            .summary("Lists the keys that match, while every other client waits."),
        Command::new("scan", -2, READONLY | LOCKS_ON_DEMAND | LOCKS_LESS_ALONE, scan)
            .tips("nondeterministic_output request_policy:special response_policy:special")
            .since("2.8.0")
            .syntax("cursor:int [MATCH pattern:pattern] [COUNT count:int] [TYPE type]")
            .summary("Lists the keys, a page at a time."),
        Command::new("randomkey", 1, READONLY | LOCKS_ON_DEMAND | LOCKS_LESS_ALONE, randomkey)
            .tips("request_policy:all_shards response_policy:special nondeterministic_output")
            .since("1.0.0")
            .summary("Returns any key."),
    ]
}

fn del(call: &mut Call) -> Result {
    call.reply.count(
        call.args.rest().filter(|key| call.txn.write(key, |handle| handle.delete())).count(),
    );
    Ok(())
}

fn exists(call: &mut Call) -> Result {
    call.reply.count(
        call.args.rest().filter(|key| call.txn.look_up(key, Access::Metadata).is_some()).count(),
    );
    Ok(())
}

fn touch(call: &mut Call) -> Result {
    // TOUCH touches even under CLIENT NO-TOUCH.
    call.txn.begin_command(call.session.client.id, call.session.database, true);
    call.reply.count(call.args.rest().filter(|key| call.txn.read_entry(key).is_some()).count());
    Ok(())
}

fn type_of(call: &mut Call) -> Result {
    let key = call.args.key()?;
    call.reply.simple(
        call.txn.look_up(key, Access::Metadata).map_or("none", |entry| entry.kind().name()),
    );
    Ok(())
}

fn keys(call: &mut Call) -> Result {
    let pattern = call.args.bytes()?;
    let keys = call
        .txn
        .entries()
        .map(|entry| entry.key())
        .filter(|key| pattern == b"*" || glob::matches(pattern, key));
    call.reply.counted(Reply::array, |reply| keys.map(|key| reply.bulk(key)).count());
    Ok(())
}

fn scan(call: &mut Call) -> Result {
    let cursor = scan::cursor(&mut call.args)?;
    let options = ScanOptions::parse(&mut call.args, call.command)?;
    scan::reply_with_page(call.reply, |page| {
        let mut found = 0;
        let next =
            call.txn.scan(cursor, options.count, call.origin != Origin::Connection, |entry| {
                let is_of_type = options
                    .type_name
                    .is_none_or(|name| name.eq_ignore_ascii_case(entry.kind().name().as_bytes()));
                if is_of_type && options.matches(entry.key()) {
                    page.bulk(entry.key());
                    found += 1;
                }
            });
        // If it has failed, the command starts again and this reply is dropped.
        (next.unwrap_or(0), found)
    });
    Ok(())
}

fn randomkey(call: &mut Call) -> Result {
    call.reply.bulk_or_null(call.txn.random_key(call.origin != Origin::Connection).unwrap_or(None));
    Ok(())
}
