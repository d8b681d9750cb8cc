//! Commands that ask about a filter.

use super::NOT_FOUND;
use crate::engine::prelude::*;
use crate::keyspace::Entry;
use crate::modules::cuckoo::filter::{Cuckoo, Header, Parameters};

pub fn commands() -> Vec<Command> {
    let define = |name, arity, handler| {
        Command::new(name, arity, READONLY | FAST, handler).key(1, RO | ACCESS).since("1.0.0")
    };
    vec![
        define("cf.exists", 3, exists)
            .syntax("key item")
            .summary("Tells whether an item may be in a cuckoo filter."),
        define("cf.mexists", -3, mexists)
            .syntax("key item...")
            .summary("Tells which items may be in a cuckoo filter."),
        define("cf.count", 3, count)
            .syntax("key item")
            .summary("Returns how many times an item may be in a cuckoo filter."),
        define("cf.info", 2, info).syntax("key").summary("Describes a cuckoo filter."),
        define("cf.debug", 2, debug)
            .syntax("key")
            .summary("Describes a cuckoo filter in one line."),
    ]
}

/// To this command and to CF.COUNT, a key of another type is an empty filter.
fn exists(call: &mut Call) -> Result {
    let filter = call.txn.read_entry(call.args.key()?).and_then(Entry::downcast::<Cuckoo>);
    for item in call.args.rest() {
        call.reply.boolean(filter.is_some_and(|filter| filter.contains(item)));
    }
    Ok(())
}

fn mexists(call: &mut Call) -> Result {
    call.reply.array(call.args.len() - 1);
    exists(call)
}

fn count(call: &mut Call) -> Result {
    let (key, item) = (call.args.key()?, call.args.bytes()?);
    let filter = call.txn.read_entry(key).and_then(Entry::downcast::<Cuckoo>);
    call.reply.count(filter.map_or(0, |filter| filter.count(item)));
    Ok(())
}

fn info(call: &mut Call) -> Result {
    let filter = call.txn.read::<Cuckoo>(call.args.key()?)?.ok_or(NOT_FOUND)?;
    let Header { items, buckets, deletions, layers, parameters } = filter.header();
    let figures = [
        ("Size", filter.nominal_bytes() as u64),
        ("Number of buckets", buckets),
        ("Number of filters", layers),
        ("Number of items inserted", items),
        ("Number of items deleted", deletions),
        ("Bucket size", parameters.bucket_size.into()),
        ("Expansion rate", parameters.expansion.into()),
        ("Max iterations", parameters.most_iterations.into()),
    ];
    call.reply.map(figures.len());
    for (name, figure) in figures {
        call.reply.simple(name);
        call.reply.integer(figure as i64);
    }
    Ok(())
}

fn debug(call: &mut Call) -> Result {
    let filter = call.txn.read::<Cuckoo>(call.args.key()?)?.ok_or(NOT_FOUND)?;
    let Header { items, buckets, deletions, layers, parameters } = filter.header();
    let Parameters { bucket_size, most_iterations, expansion } = parameters;
    call.reply.bulk(format!(
        "bktsize:{bucket_size} buckets:{buckets} items:{items} deletes:{deletions} \
         filters:{layers} max_iterations:{most_iterations} expansion:{expansion}"
    ));
    Ok(())
}
