//! Spells a stream. [Its decoder](super::super::decode) shows the layout.

use bytes::BufMut;

use super::{Encoder, put_count, put_length};
use crate::persistence::rdb::format::{Version, entry_flag, layout};
use crate::persistence::rdb::packs::listpack::Listpack;
use crate::values::Stream;
use crate::values::stream::{Group, Id, Log, StreamEntry};

impl Encoder {
    /// Returns the layout that it chose.
    pub(super) fn stream(&self, stream: &Stream, out: &mut Vec<u8>) -> u8 {
        let (layout, version) = self.oldest_layout(stream);
        self.require(version);
        self.log(&stream.log, out);
        put_count(stream.groups().len(), out);
        for (name, group) in stream.groups() {
            self.string(name, out);
            self.group(group, layout, out);
        }
        if layout >= layout::STREAM_WITH_PRODUCERS {
            self.producers(stream, out);
        }
        layout
    }

    fn oldest_layout(&self, stream: &Stream) -> (u8, Version) {
        let groups = || stream.groups().map(|(_, group)| group);
        let mut consumers = groups().flat_map(Group::consumers);
        if groups().any(|group| group.released_count() > 0) {
            (layout::STREAM_WITH_RELEASES, Version::REDIS_8_8)
        } else if stream.producers().is_some() || stream.window() != self.default_window {
            (layout::STREAM_WITH_PRODUCERS, Version::REDIS_8_6)
        } else if consumers.any(|(_, consumer)| consumer.active_at != Some(consumer.seen_at)) {
            (layout::STREAM_WITH_ACTIVITY, Version::REDIS_7_2)
        } else {
            (layout::STREAM_WITH_HISTORY, Version::REDIS_7_0)
        }
    }

    fn log(&self, log: &Log, out: &mut Vec<u8>) {
        let (mut entries, mut node) = (Vec::new(), Vec::new());
        put_count(log.block_count(), out);
        for block in log.blocks() {
            entries.clear();
            entries.extend(block);
            self.string(&entries[0].id.to_be_bytes(), out);
            write_node(&entries, &mut node);
            self.string(&node, out);
        }
        let metadata = log.metadata();
        put_count(log.len(), out);
        for id in [metadata.last_id, log.first_id(), metadata.last_deleted_id] {
            put_id(id, out);
        }
        put_length(metadata.entries_added, out);
    }

    fn group(&self, group: &Group, layout: u8, out: &mut Vec<u8>) {
        put_id(group.position.last_delivered, out);
        put_length(group.position.entries_read.unwrap_or(u64::MAX), out);
        put_count(group.pending_count(), out);
        for (id, pending) in group.pending_in(Id::ALL) {
            out.extend(id.to_be_bytes());
            out.put_i64_le(pending.delivery.time);
            put_length(pending.delivery.count as u64, out);
        }
        put_count(group.consumers().len(), out);
        for (name, consumer) in group.consumers() {
            self.string(name, out);
            out.put_i64_le(consumer.seen_at);
            if layout >= layout::STREAM_WITH_ACTIVITY {
                out.put_i64_le(consumer.active_at.unwrap_or(-1));
            }
            put_count(consumer.pending_count(), out);
            group.pending_for(name, Id::ALL).for_each(|(id, _)| out.extend(id.to_be_bytes()));
        }
        if layout >= layout::STREAM_WITH_RELEASES {
            put_count(group.released_count(), out);
            group.released().for_each(|(id, _)| out.extend(id.to_be_bytes()));
        }
    }

    fn producers(&self, stream: &Stream, out: &mut Vec<u8>) {
        let none = Default::default();
        let (window, producers) = (stream.window(), stream.producers().unwrap_or(&none));
        put_length(window.seconds.into(), out);
        put_length(window.messages.into(), out);
        put_count(producers.count(), out);
        for (name, messages) in producers.iter() {
            self.string(name, out);
            put_count(messages.len(), out);
            for (message, id) in messages {
                self.string(message, out);
                put_id(id, out);
            }
        }
        put_count(producers.recorded, out);
        put_count(producers.duplicates, out);
    }
}

fn write_node(entries: &[StreamEntry], node: &mut Vec<u8>) {
    let (base, names) = (entries[0].id, entries[0].fields.clone().map(|(name, _)| name));
    let mut pack = Listpack::new(node);
    pack.integers([entries.len() as i64, 0, names.clone().count() as i64]);
    names.clone().for_each(|name| pack.string(name));
    pack.integers([0]);

    for StreamEntry { id, fields } in entries {
        let start = pack.len();
        let has_names_of_node = fields.clone().map(|(name, _)| name).eq(names.clone());
        pack.integers([
            if has_names_of_node { entry_flag::HAS_NAMES_OF_NODE } else { 0 },
            id.millis.wrapping_sub(base.millis) as i64,
            id.sequence.wrapping_sub(base.sequence) as i64,
        ]);
        if !has_names_of_node {
            pack.integers([fields.clone().count() as i64]);
        }
        for (name, value) in fields.clone() {
            if !has_names_of_node {
                pack.string(name);
            }
            pack.string(value);
        }
        pack.integers([(pack.len() - start) as i64]);
    }
    pack.finish();
}

fn put_id(id: Id, out: &mut Vec<u8>) {
    put_length(id.millis, out);
    put_length(id.sequence, out);
}
