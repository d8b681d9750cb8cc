//! Lists.

mod edit;
mod moving;
mod pop;
mod push;
mod read;

use crate::engine::prelude::*;
use crate::values::list::{BlockLimit, End};

pub fn commands() -> Vec<Command> {
    [push::commands(), pop::commands(), moving::commands(), read::commands(), edit::commands()]
        .into_iter()
        .flatten()
        .collect()
}

#[inline]
fn block_limit(call: &Call) -> BlockLimit {
    BlockLimit::new(call.txn.config().list_block_size)
}

fn parse_end(args: &mut Args) -> Result<End> {
    match &*args.keyword()? {
        b"LEFT" => Ok(End::Left),
        b"RIGHT" => Ok(End::Right),
        _ => Err(Error::SYNTAX),
    }
}

/// Reads a number whose sign chooses the end to count from.
fn parse_directed_count(args: &mut Args) -> Result<(End, usize)> {
    let count = args.integer_in(-i64::MAX..=i64::MAX)?;
    Ok((if count < 0 { End::Right } else { End::Left }, count.unsigned_abs() as usize))
}
