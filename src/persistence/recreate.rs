//! An entry as the commands that would make it again.

use std::collections::BTreeSet;

use crate::keyspace::{Entry, View};
use crate::number::DoubleText;
use crate::resp::Reply;
use crate::values::list::End;
use crate::values::stream::{Group, GroupPosition, Id, Metadata, Pending, Producers, Window};
use crate::values::{Bloom, Hash, Stream};

/// A command ends after this many items, or once it is this long, so that replaying it is brief
/// and it stays within the limits on requests.
const MOST_ITEMS: usize = 64;
const ENOUGH_BYTES: usize = 1 << 20;

/// Appends the commands, in the wire format. They expect that the key does not exist.
pub fn commands(entry: &Entry, out: &mut Vec<u8>) {
    let mut script = Script { key: entry.key(), out: Reply::default() };
    std::mem::swap(script.out.buffer(), out);
    match entry.view() {
        View::String(text) => script.command("SET", &[text]),
        View::List(list) => script.batches("RPUSH", list.items(End::Left), |out, item| {
            out.bulk(item);
            1
        }),
        View::Set(set) => script.batches("SADD", set.iter(), |out, member| {
            out.bulk(member);
            1
        }),
        View::SortedSet(set) => script.batches("ZADD", set.iter(), |out, (member, score)| {
            out.bulk(&*DoubleText::new(score));
            out.bulk(member);
            2
        }),
        View::Hash(hash) => script.hash(hash),
        View::Bloom(filter) => script.bloom(filter),
        View::Stream(stream) => script.stream(stream),
    }
    if let Some(deadline) = entry.deadline() {
        script.command("PEXPIREAT", &[&digits(deadline)]);
    }
    std::mem::swap(script.out.buffer(), out);
}

/// The commands for one key.
struct Script<'a> {
    key: &'a [u8],
    out: Reply,
}

impl Script<'_> {
    fn hash(&mut self, hash: &Hash) {
        self.batches("HSET", hash.iter(), |out, field| {
            out.bulk(field.name);
            out.bulk(field.value);
            2
        });
        // Backwards, since in a small hash a field goes before others with the same deadline.
        let expiring = hash.iter().filter_map(|field| Some((field.name, field.deadline?)));
        for (name, deadline) in Vec::from_iter(expiring).into_iter().rev() {
            self.command("HPEXPIREAT", &[&digits(deadline), b"FIELDS", b"1", name]);
        }
    }

    /// A chunk's cursor is one past the offset of its end.
    fn bloom(&mut self, filter: &Bloom) {
        self.command("BF.LOADCHUNK", &[b"1", &filter.header()]);
        let mut offset = 0;
        while let Some(chunk) = filter.chunk(offset) {
            offset += chunk.len();
            self.command("BF.LOADCHUNK", &[&digits(offset + 1), chunk]);
        }
    }

    /// Only an entry that exists can be made pending or be tied to a message, yet either may
    /// outlive its entry. So they are made first, on stand-ins that are then trimmed away.
    fn stream(&mut self, stream: &Stream) {
        for id in stand_ins(stream) {
            self.command("XADD", &[&id.text(), b"", b""]);
        }
        for (name, group) in stream.groups() {
            self.group(name, group);
        }
        self.producers(stream);
        self.command("XTRIM", &[b"MAXLEN", b"0"]);
        self.command("XSETID", &[b"0-0"]);

        for entry in stream.log.range(Id::ALL) {
            let id = entry.id.text();
            let fields = entry.fields.flat_map(|(name, value)| [name, value]);
            self.command("XADD", &Vec::from_iter([&*id].into_iter().chain(fields)));
        }
        let Metadata { last_id, last_deleted_id, entries_added } = *stream.log.metadata();
        let (last, added, deleted) =
            (last_id.text(), digits(entries_added), last_deleted_id.text());
        self.command("XSETID", &[&last, b"ENTRIESADDED", &added, b"MAXDELETEDID", &deleted]);
        // These come last, since a group cannot have read more than was added.
        for (name, group) in stream.groups() {
            let GroupPosition { last_delivered, entries_read } = group.position;
            let (last, read) = (last_delivered.text(), entries_read.map_or(digits(-1), digits));
            self.out.bulks([
                b"XGROUP",
                &b"SETID"[..],
                self.key,
                name,
                &last,
                b"ENTRIESREAD",
                &read,
            ]);
        }
    }

    fn group(&mut self, name: &[u8], group: &Group) {
        let key = self.key;
        self.out.bulks([b"XGROUP", &b"CREATE"[..], key, name, b"0"]);
        for (consumer, _) in group.consumers() {
            self.out.bulks([b"XGROUP", &b"CREATECONSUMER"[..], key, name, consumer]);
        }
        for (id, Pending { owner, delivery, .. }) in group.pending_in(Id::ALL) {
            let Some(owner) = owner else { continue };
            let (id, time, count) = (id.text(), digits(delivery.time), digits(delivery.count));
            self.command(
                "XCLAIM",
                &[
                    name,
                    owner,
                    b"0",
                    &id,
                    b"TIME",
                    &time,
                    b"RETRYCOUNT",
                    &count,
                    b"JUSTID",
                    b"FORCE",
                ],
            );
        }
        for (id, pending) in group.released() {
            let (id, count) = (id.text(), digits(pending.delivery.count));
            self.command(
                "XNACK",
                &[name, b"FAIL", b"IDS", b"1", &id, b"RETRYCOUNT", &count, b"FORCE"],
            );
        }
    }

    fn producers(&mut self, stream: &Stream) {
        let window = stream.window();
        if window != Window::STANDARD {
            let (seconds, messages) = (digits(window.seconds), digits(window.messages));
            self.command("XCFGSET", &[b"IDMP-DURATION", &seconds, b"IDMP-MAXSIZE", &messages]);
        }
        for (producer, messages) in stream.producers().into_iter().flat_map(Producers::iter) {
            for (message, id) in messages {
                self.command("XIDMPRECORD", &[producer, message, &id.text()]);
            }
        }
    }

    fn command(&mut self, name: &str, after_key: &[&[u8]]) {
        self.out.array(2 + after_key.len());
        [name.as_bytes(), self.key].iter().chain(after_key).for_each(|word| self.out.bulk(word));
    }

    /// As many commands as the items need. `spell` returns the number of words that it wrote.
    fn batches<T>(
        &mut self,
        name: &str,
        items: impl Iterator<Item = T>,
        write: impl Fn(&mut Reply, T) -> usize,
    ) {
        let mut items = items.peekable();
        while items.peek().is_some() {
            self.out.counted(Reply::array, |out| {
                let (start, mut words) = (out.len(), 2);
                out.bulk(name);
                out.bulk(self.key);
                for item in items.by_ref().take(MOST_ITEMS) {
                    words += write(out, item);
                    if out.len() - start >= ENOUGH_BYTES {
                        break;
                    }
                }
                words
            });
        }
    }
}

/// The ids that groups and producers refer to, and one so that there is a stream at all.
fn stand_ins(stream: &Stream) -> BTreeSet<Id> {
    let pending = stream.groups().flat_map(|(_, group)| group.pending_in(Id::ALL));
    let producers = stream.producers().into_iter().flat_map(Producers::iter);
    let messages = producers.flat_map(|(_, messages)| messages);
    let ids = pending.map(|(id, _)| id).chain(messages.map(|(_, id)| id));
    ids.chain(Id::ZERO.next()).collect()
}

fn digits(number: impl itoa::Integer) -> Vec<u8> {
    itoa::Buffer::new().format(number).into()
}
