//! Time series, with the commands and the error texts of the RedisTimeSeries module.

mod add;
mod create;
mod filter;
mod links;
mod many;
mod range;
mod read;
mod replies;
mod rules;
mod words;

use super::series::Series;
use crate::engine::prelude::*;
use crate::keyspace::{Entry, Transaction};

const NO_KEY: Error = Error::new("ERR TSDB: the key does not exist");
const WRONG_TYPE: Error =
    Error::new("ERR WRONGTYPE Operation against a key holding the wrong kind of value");

pub fn commands() -> Vec<Command> {
    [create::commands(), add::commands(), rules::commands(), read::commands(), many::commands()]
        .into_iter()
        .flatten()
        .collect()
}

fn existing<'t>(txn: &'t mut Transaction, key: &[u8], access: Access) -> Result<&'t Series> {
    txn.look_up(key, access).ok_or(NO_KEY)?.downcast().ok_or(WRONG_TYPE)
}

/// Another look at a key that this command has looked up.
fn peek<'t>(txn: &'t Transaction, key: &[u8]) -> Option<&'t Series> {
    txn.peek(key).and_then(Entry::downcast)
}

/// Changes a series that this command has found. The caller announces that.
fn change<R>(txn: &mut Transaction, key: &[u8], change: impl FnOnce(&mut Series) -> R) -> R {
    txn.write(key, |handle| {
        handle.changed(Change::Unannounced);
        change(handle.get().ok().flatten().expect("it was looked up under the same lock"))
    })
}
