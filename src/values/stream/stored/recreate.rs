//! A stream as the commands that would make it again.

use std::collections::BTreeSet;

use crate::journal::Recreation;
use crate::values::Stream;
use crate::values::stream::{Group, GroupPosition, Id, Metadata, Pending, Producers, Window};

/// Only an entry that exists can be made pending or be tied to a message, yet either may outlive
/// its entry. So they are made first, on stand-ins that are then trimmed away.
pub fn stream(stream: &Stream, commands: &mut Recreation) {
    for id in stand_ins(stream) {
        commands.command("XADD", |command| command.word(&*id.text()).words(["", ""]));
    }
    for (name, each) in stream.groups() {
        group(name, each, commands);
    }
    producers(stream, commands);
    commands.command("XTRIM", |command| command.words(["MAXLEN", "0"]));
    commands.command("XSETID", |command| command.word("0-0"));

    for entry in stream.log.range(Id::ALL) {
        let fields = entry.fields.flat_map(|(name, value)| [name, value]);
        commands.command("XADD", |command| command.word(&*entry.id.text()).words(fields));
    }
    let Metadata { last_id, last_deleted_id, entries_added } = *stream.log.metadata();
    commands.command("XSETID", |command| {
        let command = command.word(&*last_id.text()).word("ENTRIESADDED").number(entries_added);
        command.word("MAXDELETEDID").word(&*last_deleted_id.text())
    });
    // These come last, since a group cannot have read more than was added.
    for (name, group) in stream.groups() {
        let GroupPosition { last_delivered, entries_read } = group.position;
        commands.command("XGROUP SETID", |command| {
            let command = command.words([name, &last_delivered.text(), b"ENTRIESREAD"]);
            command.number(entries_read.map_or(-1, i128::from))
        });
    }
}

fn group(name: &[u8], group: &Group, commands: &mut Recreation) {
    commands.command("XGROUP CREATE", |command| command.word(name).word("0"));
    for (consumer, _) in group.consumers() {
        commands.command("XGROUP CREATECONSUMER", |command| command.word(name).word(consumer));
    }
    for (id, Pending { owner, delivery, .. }) in group.pending_in(Id::ALL) {
        let Some(owner) = owner else { continue };
        commands.command("XCLAIM", |command| {
            let command = command.words([name, owner, b"0", &id.text()]);
            let command = command.word("TIME").number(delivery.time);
            command.word("RETRYCOUNT").number(delivery.count).words(["JUSTID", "FORCE"])
        });
    }
    for (id, pending) in group.released() {
        commands.command("XNACK", |command| {
            let command = command.words([name, b"FAIL", b"IDS", b"1", &id.text()]);
            command.word("RETRYCOUNT").number(pending.delivery.count).word("FORCE")
        });
    }
}

fn producers(stream: &Stream, commands: &mut Recreation) {
    let window = stream.window();
    if window != Window::STANDARD {
        commands.command("XCFGSET", |command| {
            let command = command.word("IDMP-DURATION").number(window.seconds);
            command.word("IDMP-MAXSIZE").number(window.messages)
        });
    }
    for (producer, messages) in stream.producers().into_iter().flat_map(Producers::iter) {
        for (message, id) in messages {
            commands
                .command("XIDMPRECORD", |command| command.words([producer, message, &id.text()]));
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
