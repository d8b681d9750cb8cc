//! Keyspace notifications.

use super::context::{Context, Outgoing};
use super::{Kind, Transaction};
use crate::config::EventClasses;
use crate::pubsub::Message;

/// What happened to a key, in the words of `notify-keyspace-events`.
#[derive(Clone, Copy)]
pub struct Event {
    class: EventClasses,
    name: &'static str,
}

impl Event {
    pub const DEL: Self = Self::generic("del");
    pub const EXPIRE: Self = Self::generic("expire");
    pub const PERSIST: Self = Self::generic("persist");
    pub(super) const EXPIRED: Self = Self { class: EventClasses::EXPIRED, name: "expired" };
    pub(super) const EVICTED: Self = Self { class: EventClasses::EVICTED, name: "evicted" };
    pub(super) const MISS: Self = Self { class: EventClasses::MISS, name: "keymiss" };
    pub(super) const NEW: Self = Self { class: EventClasses::NEW, name: "new" };
    pub(super) const OVERWRITTEN: Self =
        Self { class: EventClasses::OVERWRITTEN, name: "overwritten" };
    const TYPE_CHANGED: Self = Self { class: EventClasses::TYPE_CHANGED, name: "type_changed" };

    pub const fn generic(name: &'static str) -> Self {
        Self { class: EventClasses::GENERIC, name }
    }

    pub const fn string(name: &'static str) -> Self {
        Self { class: EventClasses::STRING, name }
    }

    pub const fn list(name: &'static str) -> Self {
        Self { class: EventClasses::LIST, name }
    }

    pub const fn set(name: &'static str) -> Self {
        Self { class: EventClasses::SET, name }
    }

    pub const fn hash(name: &'static str) -> Self {
        Self { class: EventClasses::HASH, name }
    }

    pub const fn stream(name: &'static str) -> Self {
        Self { class: EventClasses::STREAM, name }
    }

    pub const fn array(name: &'static str) -> Self {
        Self { class: EventClasses::ARRAY, name }
    }

    pub const fn module(name: &'static str) -> Self {
        Self { class: EventClasses::MODULE, name }
    }

    pub const fn sorted_set(name: &'static str) -> Self {
        Self { class: EventClasses::SORTED_SET, name }
    }
}

impl Transaction<'_> {
    /// Announces an event apart from its change, for a command whose events come in another order
    /// than its writes.
    pub fn notify(&mut self, event: Event, key: &[u8]) {
        self.context.notify(event, key);
    }

    pub fn notify_overwritten(&mut self, key: &[u8], old: Kind, new: Kind) {
        self.context.notify_overwritten(key, old, new);
    }
}

impl Context<'_> {
    #[inline]
    pub fn notify(&mut self, event: Event, key: &[u8]) {
        if self.config.notified_events.intersects(event.class) {
            self.announce(event, key);
        }
    }

    #[inline]
    pub fn notify_overwritten(&mut self, key: &[u8], old: Kind, new: Kind) {
        self.notify(Event::OVERWRITTEN, key);
        if old != new {
            self.notify(Event::TYPE_CHANGED, key);
        }
    }

    /// Tells the subkey channels which fields an event was about.
    #[inline]
    pub fn notify_fields(
        &mut self,
        event: Event,
        key: &[u8],
        fields: impl Iterator<Item: AsRef<[u8]>>,
    ) {
        if self.config.notified_events.intersects(event.class) {
            let fields: Vec<_> = fields.collect();
            self.announce_fields(event, key, &Vec::from_iter(fields.iter().map(AsRef::as_ref)));
        }
    }

    #[cold]
    fn announce(&mut self, event: Event, key: &[u8]) {
        let name = event.name.as_bytes();
        self.send(EventClasses::ON_KEYSPACE, "keyspace", &[key], &[name]);
        self.send(EventClasses::ON_KEYEVENT, "keyevent", &[name], &[key]);
    }

    #[cold]
    fn announce_fields(&mut self, event: Event, key: &[u8], fields: &[&[u8]]) {
        let name = event.name.as_bytes();
        let counted = |text: &[u8]| [format!("{}:", text.len()).as_bytes(), text].concat();
        let list = &Vec::from_iter(fields.iter().map(|field| counted(field))).join(&b',');
        self.send(EventClasses::ON_SUBKEYSPACE, "subkeyspace", &[key], &[name, b"|", list]);
        self.send(
            EventClasses::ON_SUBKEYEVENT,
            "subkeyevent",
            &[name],
            &[&counted(key), b"|", list],
        );
        // A newline parts the key from the field there, so a key that holds one would be misread.
        for field in fields.iter().filter(|_| !key.contains(&b'\n')) {
            self.send(
                EventClasses::ON_SUBKEYSPACE_ITEM,
                "subkeyspaceitem",
                &[key, b"\n", field],
                &[name],
            );
        }
        self.send(
            EventClasses::ON_SUBKEYSPACE_EVENT,
            "subkeyspaceevent",
            &[name, b"|", key],
            &[list],
        );
    }

    /// Publishes on `__family@database__:subject`, if that family of channels is switched on.
    fn send(&mut self, switch: EventClasses, family: &str, subject: &[&[u8]], payload: &[&[u8]]) {
        if self.config.notified_events.contains(switch) {
            let mut channel = format!("__{family}@{}__:", self.database).into_bytes();
            subject.iter().for_each(|part| channel.extend_from_slice(part));
            let message = Message { channel, payload: payload.concat(), is_sharded: false };
            self.outbox.push(Outgoing::Message(message));
        }
    }
}
