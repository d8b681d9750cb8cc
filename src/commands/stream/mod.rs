//! Streams.

mod acknowledge;
mod add;
mod claim;
mod delete;
mod delivery;
mod groups;
mod idempotence;
mod ids;
mod info;
mod pending;
mod range;
mod read;
mod read_group;
mod read_options;
mod trim;

use crate::engine::prelude::*;
use crate::keyspace::KeyHandle;
use crate::values::Stream;
use crate::values::stream::{References, StreamEntry, Window};

pub fn commands() -> Vec<Command> {
    [
        add::commands(),
        idempotence::commands(),
        range::commands(),
        read::commands(),
        trim::commands(),
        delete::commands(),
        groups::commands(),
        read_group::commands(),
        acknowledge::commands(),
        claim::commands(),
        pending::commands(),
        info::commands(),
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// The window that a new stream begins with.
fn default_window(call: &Call) -> Window {
    Window::of_new_stream(call.txn.config())
}

fn existing_stream<'s>(handle: &'s mut KeyHandle) -> Result<&'s mut Stream> {
    handle.get::<Stream>()?.ok_or(Error::NO_SUCH_KEY)
}

/// For a write command that looks for its group before it reads its other arguments.
fn has_group(call: &mut Call, key: &[u8], group: &[u8], access: Access) -> Result<bool> {
    let Some(entry) = call.txn.look_up(key, access) else { return Ok(false) };
    Ok(entry.downcast::<Stream>().ok_or(Error::WRONG_TYPE)?.group(group).is_some())
}

fn no_such_key_or_group(key: &[u8], group: &[u8]) -> Error {
    Error::quoting("NOGROUP No such key '", &[key, b"' or consumer group '", group].concat(), "'")
}

fn no_such_group(key: &[u8], group: &[u8]) -> Error {
    let names = [group, b"' for key name '", key].concat();
    Error::quoting("NOGROUP No such consumer group '", &names, "'")
}

/// A COUNT for which zero and less are no limit.
fn count_or_all(count: i64) -> usize {
    usize::try_from(count).ok().filter(|&count| count > 0).unwrap_or(usize::MAX)
}

const REFERENCE_KEYWORDS: [(&str, References); 3] =
    [("KEEPREF", References::Keep), ("DELREF", References::Delete), ("ACKED", References::Respect)];

/// Reads KEEPREF, DELREF or ACKED, if one comes next and none has come before.
fn eat_references(args: &mut Args, chosen: &mut Option<References>) -> bool {
    if chosen.is_some() {
        return false;
    }
    *chosen =
        REFERENCE_KEYWORDS.into_iter().find(|(word, _)| args.eat(word)).map(|(_, choice)| choice);
    chosen.is_some()
}

#[inline]
fn reply_with_entry(reply: &mut Reply, entry: StreamEntry) {
    reply.array(2);
    reply_with_id_and_fields(reply, entry);
}

#[inline]
fn reply_with_id_and_fields(reply: &mut Reply, StreamEntry { id, fields }: StreamEntry) {
    reply.bulk(id.text());
    reply.array(2 * fields.clone().count());
    for (name, value) in fields {
        reply.bulk(name);
        reply.bulk(value);
    }
}

/// Returns their number.
fn reply_with_entries<'a>(
    reply: &mut Reply,
    entries: impl Iterator<Item = StreamEntry<'a>>,
) -> usize {
    let mut count = 0;
    reply_with_each(reply, entries.inspect(|_| count += 1), reply_with_entry);
    count
}

/// An array of items whose number is not known beforehand.
fn reply_with_each<T>(
    reply: &mut Reply,
    items: impl Iterator<Item = T>,
    mut write: impl FnMut(&mut Reply, T),
) {
    reply.counted(Reply::array, |reply| items.map(|item| write(reply, item)).count());
}
