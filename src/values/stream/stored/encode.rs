//! Writes a stream, in the oldest layout that holds it.

use crate::rdb::{Output, Version, layout};
use crate::values::Stream;
use crate::values::stream::{Group, Id, Window};

/// What comes before the nodes. Returns the layout that it chose.
pub(super) fn head(stream: &Stream, default_window: Window, out: &mut Output) -> u8 {
    let (layout, version) = oldest_layout(stream, default_window);
    out.require(version);
    out.layout(layout);
    out.count(stream.log.block_count());
    layout
}

/// What comes after them.
pub(super) fn trailer(stream: &Stream, layout: u8, out: &mut Output) {
    let (log, metadata) = (&stream.log, stream.log.metadata());
    out.count(log.len());
    for id in [metadata.last_id, log.first_id(), metadata.last_deleted_id] {
        put_id(id, out);
    }
    out.length(metadata.entries_added);
    out.count(stream.groups().len());
    for (name, group) in stream.groups() {
        out.string(name);
        put_group(group, layout, out);
    }
    if layout >= layout::STREAM_WITH_PRODUCERS {
        put_producers(stream, out);
    }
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

fn put_id(id: Id, out: &mut Output) {
    out.length(id.millis);
    out.length(id.sequence);
}
