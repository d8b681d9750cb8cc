//! Writes a stream, in the oldest layout that holds it.

use crate::rdb::format::entry_flag;
use crate::rdb::packs::listpack::Listpack;
use crate::rdb::{Output, Version, layout};
use crate::values::Stream;
use crate::values::stream::{Group, Id, Log, StreamEntry, Window};

/// Returns the layout that it chose.
pub(super) fn stream(stream: &Stream, default_window: Window, out: &mut Output) -> u8 {
    let (layout, version) = oldest_layout(stream, default_window);
    out.require(version);
    put_log(&stream.log, out);
    out.count(stream.groups().len());
    for (name, group) in stream.groups() {
        out.string(name);
        put_group(group, layout, out);
    }
    if layout >= layout::STREAM_WITH_PRODUCERS {
        put_producers(stream, out);
    }
    layout
}

fn oldest_layout(stream: &Stream, default_window: Window) -> (u8, Version) {
    let groups = || stream.groups().map(|(_, group)| group);
    let mut consumers = groups().flat_map(Group::consumers);
    if groups().any(|group| group.released_count() > 0) {
        (layout::STREAM_WITH_RELEASES, Version::REDIS_8_8)
    } else if stream.producers().is_some() || stream.window() != default_window {
        (layout::STREAM_WITH_PRODUCERS, Version::REDIS_8_6)
    } else if consumers.any(|(_, consumer)| consumer.active_at != Some(consumer.seen_at)) {
        (layout::STREAM_WITH_ACTIVITY, Version::REDIS_7_2)
    } else {
        (layout::STREAM_WITH_HISTORY, Version::REDIS_7_0)
    }
}

fn put_log(log: &Log, out: &mut Output) {
    let (mut entries, mut node) = (Vec::new(), Vec::new());
    out.count(log.block_count());
    for block in log.blocks() {
        entries.clear();
        entries.extend(block);
        out.string(&entries[0].id.to_be_bytes());
        write_node(&entries, &mut node);
        out.string(&node);
    }
    let metadata = log.metadata();
    out.count(log.len());
    for id in [metadata.last_id, log.first_id(), metadata.last_deleted_id] {
        put_id(id, out);
    }
    out.length(metadata.entries_added);
}

fn put_group(group: &Group, layout: u8, out: &mut Output) {
    put_id(group.position.last_delivered, out);
    out.length(group.position.entries_read.unwrap_or(u64::MAX));
    out.count(group.pending_count());
    for (id, pending) in group.pending_in(Id::ALL) {
        out.array(id.to_be_bytes());
        out.millis(pending.delivery.time);
        out.length(pending.delivery.count as u64);
    }
    out.count(group.consumers().len());
    for (name, consumer) in group.consumers() {
        out.string(name);
        out.millis(consumer.seen_at);
        if layout >= layout::STREAM_WITH_ACTIVITY {
            out.millis(consumer.active_at.unwrap_or(-1));
        }
        out.count(consumer.pending_count());
        group.pending_for(name, Id::ALL).for_each(|(id, _)| out.array(id.to_be_bytes()));
    }
    if layout >= layout::STREAM_WITH_RELEASES {
        out.count(group.released_count());
        group.released().for_each(|(id, _)| out.array(id.to_be_bytes()));
    }
}

fn put_producers(stream: &Stream, out: &mut Output) {
    let none = Default::default();
    let (window, producers) = (stream.window(), stream.producers().unwrap_or(&none));
    out.length(window.seconds.into());
    out.length(window.messages.into());
    out.count(producers.count());
    for (name, messages) in producers.iter() {
        out.string(name);
        out.count(messages.len());
        for (message, id) in messages {
            out.string(message);
            put_id(id, out);
        }
    }
    out.count(producers.recorded);
    out.count(producers.duplicates);
}

fn write_node(entries: &[StreamEntry], node: &mut Vec<u8>) {
    let (base, names) = (entries[0].id, entries[0].fields.clone().map(|(name, _)| name));
    let mut pack = Listpack::new(node);
    pack.integers([entries.len() as i64, 0, names.clone().count() as i64]);
    names.clone().for_each(|name| pack.string(&name));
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
                pack.string(&name);
            }
            pack.string(&value);
        }
        pack.integers([(pack.len() - start) as i64]);
    }
    pack.finish();
}

fn put_id(id: Id, out: &mut Output) {
    out.length(id.millis);
    out.length(id.sequence);
}
