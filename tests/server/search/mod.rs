//! Search: what its commands answer, and that an index agrees with its keys whatever happens to them.

mod access;
mod aggregating;
mod concurrency;
mod following;
mod limits;
mod model;
mod options;
mod queries;
mod stored;
mod words;

use crate::support::wire::Value;

/// The keys in the reply to FT.SEARCH with NOCONTENT, sorted.
fn keys(reply: &Value) -> Vec<String> {
    assert!(!reply.is_error(), "{reply}");
    let mut keys = Vec::from_iter(reply.items()[1..].iter().map(Value::text));
    keys.sort();
    keys
}
