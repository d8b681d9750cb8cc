//! Sets.

mod algebra;
mod edit;
mod read;

use crate::engine::prelude::*;
use crate::values::Set;
use crate::values::set::SetLimits;

pub fn commands() -> Vec<Command> {
    [edit::commands(), read::commands(), algebra::commands()].into_iter().flatten().collect()
}

#[inline]
fn limits(call: &Call) -> SetLimits {
    SetLimits::new(call.txn.config())
}

fn reply_with_members(reply: &mut Reply, set: &Set) {
    reply.set(set.len());
    set.iter().for_each(|member| reply.bulk(member));
}
