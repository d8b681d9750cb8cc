//! Reads a stream, in any of its layouts.

use std::collections::BTreeMap;
use std::io::BufRead;

use crate::clock::UnixMillis;
use crate::collections::Member;
use crate::rdb::format::{entry_flag, layout};
use crate::rdb::packs::{Item, Pack};
use crate::rdb::{Problem, Result, require};
use crate::values::stream::{
    BlockLimits, Delivery, Group, GroupPosition, Id, Log, Metadata, Window,
};
use crate::values::{Decoder, Stream};

const BAD_NODE: Problem = Problem::Damaged("a stream's node is damaged");
const BAD_PENDING: &str = "a group's pending entries do not match its consumers'";
const REPEATED: &str = "a stream has a group, consumer or message twice";
/// Far enough in the future for any clock, and no sum of such times overflows.
const LATEST_TIME: UnixMillis = 1 << 60;
/// Names that a node's entries share count against a payload's allowance beyond this size.
const FREE_NAME_BYTES: usize = 256;

impl Stream {
    pub fn decode(decoder: &mut Decoder<impl BufRead>, layout: u8) -> Result<Self> {
        decoder.stream(layout)
    }
}

impl<R: BufRead> Decoder<'_, R> {
    fn stream(&mut self, layout: u8) -> Result<Stream> {
        let mut stream = Stream::new(Window::of_new_stream(self.config));
        for _ in 0..self.input.length()? {
            self.node(&mut stream.log)?;
        }
        self.metadata(&mut stream.log, layout)?;
        for _ in 0..self.input.length()? {
            let (name, position) = (self.input.string()?, self.position(&stream.log, layout)?);
            require(stream.add_group(&name, position), REPEATED)?;
            stream.change_group(&name, |group, _| self.fill_group(group, layout)).transpose()?;
        }
        if layout >= layout::STREAM_WITH_PRODUCERS {
            self.producers(&mut stream)?;
        }
        Ok(stream)
    }

    fn node(&mut self, log: &mut Log) -> Result {
        let base = self.input.string_in(&mut self.buffer)?.try_into().map_err(|_| BAD_NODE)?;
        let items = Pack::Listpack.items(self.input.string_in(&mut self.buffer)?)?;
        let mut node = Node::open(Id::from_be_bytes(base), &items).ok_or(BAD_NODE)?;
        let name_bytes: usize = node.names.iter().map(|name| name.text().len()).sum();
        let repeated_bytes = name_bytes.saturating_sub(FREE_NAME_BYTES).saturating_mul(node.live);
        self.input.spend(repeated_bytes as u64)?;

        // A node begins a block, so that approximate trimming stops where it did before.
        let (mut limits, mut texts) = (BlockLimits { bytes: 0, entries: 1 }, Vec::new());
        while let Some(id) = node.next_entry(&mut texts).ok_or(BAD_NODE)? {
            require(id > log.metadata().last_id, "a stream's ids are out of order")?;
            log.push(id, texts.iter().map(|[name, value]| (&**name, &**value)), limits);
            limits = BlockLimits::new(self.config);
        }
        Ok(())
    }

    fn metadata(&mut self, log: &mut Log, layout: u8) -> Result {
        let (len, last_id) = (self.input.length()?, self.id()?);
        let mut metadata = Metadata { last_id, last_deleted_id: Id::ZERO, entries_added: len };
        if layout >= layout::STREAM_WITH_HISTORY {
            let _first_id = self.id()?;
            (metadata.last_deleted_id, metadata.entries_added) = (self.id()?, self.input.length()?);
        }
        let is_sound = len == log.len() as u64
            && last_id >= log.metadata().last_id
            && metadata.entries_added >= len;
        require(is_sound, "a stream's totals do not match its entries")?;
        metadata.entries_added = metadata.entries_added.min(i64::MAX as u64);
        metadata.last_deleted_id = metadata.last_deleted_id.min(last_id);
        log.rewrite_metadata(metadata);
        Ok(())
    }

    fn position(&mut self, log: &Log, layout: u8) -> Result<GroupPosition> {
        let last_delivered = self.id()?;
        if layout < layout::STREAM_WITH_HISTORY {
            return Ok(GroupPosition::estimated(last_delivered, log));
        }
        let entries_read = Some(self.input.length()?).filter(|&read| read <= i64::MAX as u64);
        Ok(GroupPosition { last_delivered, entries_read })
    }

    fn fill_group(&mut self, group: &mut Group, layout: u8) -> Result {
        let mut unowned = BTreeMap::new();
        for _ in 0..self.input.length()? {
            let (id, time, count) = (self.raw_id()?, self.time()?, self.input.length()?);
            let count = count.try_into().unwrap_or(i64::MAX);
            let delivery = Delivery { time: time.unwrap_or(0), count };
            require(id != Id::ZERO && unowned.insert(id, delivery).is_none(), BAD_PENDING)?;
        }
        let mut claim = |id| unowned.remove(&id).ok_or(Problem::Damaged(BAD_PENDING));

        let (mut names, mut owned) = (Vec::new(), Vec::new());
        for _ in 0..self.input.length()? {
            let name = self.consumer(group, layout)?;
            for _ in 0..self.input.length()? {
                let id = self.raw_id()?;
                owned.push((id, names.len(), claim(id)?));
            }
            names.push(name);
        }
        // The order of deliveries within one millisecond is not stored, and this is the likeliest.
        owned.sort_unstable_by_key(|&(id, ..)| id);
        for (id, owner, delivery) in owned {
            group.assign(id, &names[owner], delivery);
        }

        if layout >= layout::STREAM_WITH_RELEASES {
            for _ in 0..self.input.length()? {
                let id = self.raw_id()?;
                group.release(id, claim(id)?.count);
            }
        }
        require(unowned.is_empty(), BAD_PENDING)
    }

    /// Adds a consumer to the group, and returns its name.
    fn consumer(&mut self, group: &mut Group, layout: u8) -> Result<Vec<u8>> {
        let (name, seen_at) = (self.input.string()?, self.time()?.unwrap_or(0));
        let has_activity = layout >= layout::STREAM_WITH_ACTIVITY;
        let active_at = if has_activity { self.time()? } else { Some(seen_at) };
        require(group.add_consumer(&name, seen_at), REPEATED)?;
        group.consumer_mut(&name).expect("it was just added").active_at = active_at;
        Ok(name)
    }

    fn producers(&mut self, stream: &mut Stream) -> Result {
        let window = Window::checked(self.input.length()?, self.input.length()?)
            .ok_or(Problem::Damaged("a stream's idempotence settings are out of range"))?;
        stream.set_window(window);
        for _ in 0..self.input.length()? {
            let name = self.input.string()?;
            for _ in 0..self.input.length()? {
                let (message, id) = (self.input.string()?, self.id()?);
                let producers = stream.producers_mut();
                require(producers.find(&name, &message).is_none(), REPEATED)?;
                let is_named = !name.is_empty() && !message.is_empty() && id != Id::ZERO;
                require(is_named, "an idempotent message lacks a name or an id")?;
                producers.record(&name, &message, id, window, self.now);
            }
        }
        let mut total = || self.input.length().map(|total| total.min(i64::MAX as u64) as usize);
        let totals = (total()?, total()?);
        if totals != (0, 0) {
            let producers = stream.producers_mut();
            (producers.recorded, producers.duplicates) = totals;
        }
        Ok(())
    }

    fn id(&mut self) -> Result<Id> {
        Ok(Id { millis: self.input.length()?, sequence: self.input.length()? })
    }

    fn raw_id(&mut self) -> Result<Id> {
        self.input.array().map(Id::from_be_bytes)
    }

    /// `None` for never.
    fn time(&mut self) -> Result<Option<UnixMillis>> {
        match self.input.millis()? {
            -1 => Ok(None),
            time @ 0..=LATEST_TIME => Ok(Some(time)),
            _ => Err(Problem::Damaged("a time in a stream's group is out of range")),
        }
    }
}

/// The items of a node that are yet to be read. Its methods return `None` for any damage.
struct Node<'a> {
    items: &'a [Item<'a>],
    base: Id,
    names: &'a [Item<'a>],
    /// How many of each are yet to come.
    live: usize,
    deleted: usize,
}

impl<'a> Node<'a> {
    fn open(base: Id, items: &'a [Item<'a>]) -> Option<Self> {
        let mut node = Self { items, base, names: &[], live: 0, deleted: 0 };
        (node.live, node.deleted) = (node.count()?, node.count()?);
        let name_count = node.count()?;
        node.names = node.items.split_off(..name_count)?;
        (node.integer()? == 0).then_some(node)
    }

    /// The id of the next entry that is not deleted, if there is one. `texts` gets its fields.
    fn next_entry(&mut self, texts: &mut Vec<[Member<'a>; 2]>) -> Option<Option<Id>> {
        while !self.items.is_empty() {
            let (unread, flags) = (self.items.len(), self.integer()?);
            let millis = self.base.millis.wrapping_add_signed(self.integer()?);
            let sequence = self.base.sequence.wrapping_add_signed(self.integer()?);
            texts.clear();
            if flags & entry_flag::HAS_NAMES_OF_NODE != 0 {
                let fields = self.names.iter().zip(self.items.split_off(..self.names.len())?);
                texts.extend(fields.map(|(name, value)| [name.text(), value.text()]));
            } else {
                let item_count = self.count()?.checked_mul(2)?;
                let (fields, _) = self.items.split_off(..item_count)?.as_chunks();
                texts.extend(fields.iter().map(|field| field.map(Item::text)));
            }
            if unread - self.items.len() != self.count()? || texts.is_empty() {
                return None;
            }
            if flags & entry_flag::DELETED == 0 {
                self.live = self.live.checked_sub(1)?;
                return Some(Some(Id { millis, sequence }));
            }
            self.deleted = self.deleted.checked_sub(1)?;
        }
        (self.live == 0 && self.deleted == 0).then_some(None)
    }

    fn integer(&mut self) -> Option<i64> {
        self.items.split_off_first()?.integer()
    }

    fn count(&mut self) -> Option<usize> {
        self.integer()?.try_into().ok()
    }
}
