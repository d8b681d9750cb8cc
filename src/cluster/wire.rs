//! The bytes of the bus. Integers are big-endian, and text is padded with zeros.
//!
//! ```text
//! header     "RCmb" length:4 version:2 port:2 type:2 gossip-count:2 current-epoch:8 config-epoch:8
//!            offset:8 sender:40 slots:2048 primary:40 ip:46 extension-count:2 zeros:30
//!            other-port:2 bus-port:2 flags:2 is-down:1 message-flags:1 zeros:2
//! gossip     id:40 ping-sent:4 pong-received:4 ip:46 port:2 bus-port:2 flags:2 other-port:2 zeros:2
//! extension  length:4 type:2 zeros:2 data, padded to a multiple of 8
//! ```
//!
//! Of a node's two ports for clients, the "other" is the one for TLS, unless the bus itself uses TLS.

use bytes::{Buf, BufMut};

use super::message::{
    Address, Beat, Body, Dialect, Gossip, Header, Message, Millis, News, NodeFlags, NodeId,
};
use super::slot_set::SlotSet;
use crate::config::is_plain_name;
use crate::slots::SLOTS;

/// The signature and the length.
pub const PREFIX_BYTES: usize = 8;
const SIGNATURE: &[u8] = b"RCmb";
const VERSION: u16 = 1;
const HEADER_BYTES: usize = 2256;
const ID_BYTES: usize = 40;
const IP_BYTES: usize = 46;
const BITMAP_BYTES: usize = SLOTS as usize / 8;
const LONGEST_NAME: usize = 256;

const PAUSED: u8 = 1;
const FORCED: u8 = 2;
const HAS_EXTENSIONS: u8 = 4;
/// Flags that only Valkey gives itself. They offer formats that Ruddle lacks, so it repeats none.
const VALKEY_FLAGS: u16 = 0x7800;

const HOSTNAME: u16 = 0;
const NODE_NAME: u16 = 1;
const FORGOTTEN: u16 = 2;
const SHARD: u16 = 3;
/// From Valkey, this is an address for clients.
const SECRET: u16 = 4;

/// The length of the message that begins so. `None` if none does, and the link is of no more use.
pub fn length(prefix: [u8; PREFIX_BYTES]) -> Option<usize> {
    let length = prefix.strip_prefix(SIGNATURE)?.get_u32() as usize;
    (length >= HEADER_BYTES).then_some(length)
}

pub fn encode(Message { header, body }: &Message, uses_tls: bool) -> Vec<u8> {
    let (mut content, mut counts) = (Vec::new(), [0; 2]);
    match body {
        Body::Heartbeat(_, news) => counts = put_news(&mut content, news, uses_tls),
        Body::Fail(id) => content.put_slice(id.as_bytes()),
        Body::Publish { channel, payload, .. } => {
            content.put_u32(channel.len() as u32);
            content.put_u32(payload.len() as u32);
            content.put_slice(channel);
            content.put_slice(payload);
        }
        Body::Update { owner, config_epoch, slots } => {
            content.put_u64(*config_epoch);
            content.put_slice(owner.as_bytes());
            put_slots(&mut content, slots);
        }
        Body::VoteRequest { .. } | Body::Vote | Body::StartFailover => {}
    }
    let ([gossip_count, extension_count], address) = (counts, &header.address);
    let mut out = Vec::with_capacity(HEADER_BYTES + content.len());
    out.put_slice(SIGNATURE);
    out.put_u32((HEADER_BYTES + content.len()) as u32);
    for number in [VERSION, address.client_port(uses_tls), body.type_number(), gossip_count] {
        out.put_u16(number);
    }
    for number in [header.current_epoch, header.config_epoch, header.offset] {
        out.put_u64(number);
    }
    out.put_slice(header.sender.as_bytes());
    put_slots(&mut out, &header.slots);
    out.put_slice(&header.primary.map_or([0; ID_BYTES], |primary| *primary.as_bytes()));
    put_ip(&mut out, &address.ip);
    out.put_u16(extension_count);
    out.put_bytes(0, 30);
    for number in [address.client_port(!uses_tls), address.bus_port, header.flags.bits()] {
        out.put_u16(number);
    }
    let is_forced = matches!(body, Body::VoteRequest { is_forced: true });
    let flags = HAS_EXTENSIONS | (PAUSED * u8::from(header.is_paused));
    out.put_slice(&[(!header.is_cluster_up).into(), flags | (FORCED * u8::from(is_forced)), 0, 0]);
    out.put_slice(&content);
    out
}

/// Returns how many entries of gossip and how many extensions it has written.
fn put_news(out: &mut Vec<u8>, news: &News, uses_tls: bool) -> [u16; 2] {
    for Gossip { id, address, flags, ping_sent, pong_received } in &news.gossip {
        out.put_slice(id.as_bytes());
        out.put_u32((ping_sent / 1000) as u32);
        out.put_u32((pong_received / 1000) as u32);
        put_ip(out, &address.ip);
        let (port, other_port) = (address.client_port(uses_tls), address.client_port(!uses_tls));
        for number in [port, address.bus_port, flags.bits(), other_port, 0] {
            out.put_u16(number);
        }
    }
    let mut extensions = 0;
    let mut extend = |kind, parts: &[&[u8]]| {
        let data = parts.concat();
        let padded = data.len().next_multiple_of(8);
        out.put_u32(8 + padded as u32);
        out.put_u16(kind);
        out.put_u16(0);
        out.put_slice(&data);
        out.put_bytes(0, padded - data.len());
        extensions += 1;
    };
    for (kind, name) in [(HOSTNAME, &news.hostname), (NODE_NAME, &news.node_name)] {
        if !name.is_empty() {
            extend(kind, &[name.as_bytes(), &[0]]);
        }
    }
    for (id, seconds) in &news.forgotten {
        extend(FORGOTTEN, &[id.as_bytes(), &seconds.to_be_bytes()]);
    }
    news.shard.iter().for_each(|shard| extend(SHARD, &[shard.as_bytes()]));
    news.secret.iter().for_each(|secret| extend(SECRET, &[secret]));
    [news.gossip.len() as u16, extensions]
}

fn put_ip(out: &mut Vec<u8>, ip: &str) {
    let kept = &ip.as_bytes()[..ip.len().min(IP_BYTES - 1)];
    out.put_slice(kept);
    out.put_bytes(0, IP_BYTES - kept.len());
}

fn put_slots(out: &mut Vec<u8>, slots: &SlotSet) {
    slots.words().iter().for_each(|&word| out.put_u64_le(word));
}

/// `None` for a message that is to be dropped: of another version or an unknown type, or with
/// contents that do not fit its length.
pub fn decode(bytes: &[u8], uses_tls: bool) -> Option<Message> {
    let input = &mut Input { rest: bytes, uses_tls };
    if length(input.array()?)? != bytes.len() || input.u16()? != VERSION {
        return None;
    }
    let (port, kind, gossip_count) = (input.u16()?, input.u16()?, input.u16()?);
    let (current_epoch, config_epoch, offset) = (input.epoch()?, input.epoch()?, input.u64()?);
    let (sender, slots) = (input.id()?, input.slots()?);
    let primary = match input.array::<ID_BYTES>()? {
        [0, ..] => None,
        id => Some(NodeId::parse(&id)?),
    };
    let (ip, extension_count) = (name(input.take(IP_BYTES)?)?, input.u16()?);
    input.take(30)?;
    let (other_port, bus_port, flags) = (input.u16()?, input.u16()?, input.u16()?);
    let [is_down, message_flags, ..] = input.array::<4>()?;
    let has_extensions = message_flags & HAS_EXTENSIONS != 0;
    let header = Header {
        sender,
        address: input.address(ip, port, other_port, bus_port),
        flags: NodeFlags::from_bits_truncate(flags),
        dialect: match has_extensions {
            _ if flags & VALKEY_FLAGS != 0 => Dialect::Valkey,
            true => Dialect::Redis,
            false => Dialect::Old,
        },
        primary,
        current_epoch,
        config_epoch,
        slots,
        offset,
        is_cluster_up: is_down == 0,
        is_paused: message_flags & PAUSED != 0,
    };
    let body = match kind {
        0..=2 => {
            let gossip = (0..gossip_count).map(|_| input.gossip()).collect::<Option<_>>()?;
            let mut news = News { gossip, ..News::default() };
            for _ in (0..extension_count).filter(|_| has_extensions) {
                input.extension(header.dialect, &mut news)?;
            }
            Body::Heartbeat([Beat::Ping, Beat::Pong, Beat::Meet][usize::from(kind)], news)
        }
        3 => Body::Fail(input.id()?),
        4 | 10 => {
            let (channel, payload) = (input.u32()? as usize, input.u32()? as usize);
            let (channel, payload) = (input.take(channel)?.into(), input.take(payload)?.into());
            Body::Publish { channel, payload, is_sharded: kind == 10 }
        }
        5 => Body::VoteRequest { is_forced: message_flags & FORCED != 0 },
        6 => Body::Vote,
        7 => {
            Body::Update { config_epoch: input.epoch()?, owner: input.id()?, slots: input.slots()? }
        }
        8 => Body::StartFailover,
        _ => return None,
    };
    input.rest.is_empty().then_some(Message { header, body })
}

/// The text before the first zero, unless it could break a line of nodes.conf or of a reply.
fn name(padded: &[u8]) -> Option<&str> {
    let text = padded.split(|&byte| byte == 0).next()?;
    str::from_utf8(text).ok().filter(|_| text.len() <= LONGEST_NAME && is_plain_name(text))
}

struct Input<'a> {
    rest: &'a [u8],
    uses_tls: bool,
}

impl<'a> Input<'a> {
    fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.rest.split_off(..count)
    }

    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.take(N)?.try_into().ok()
    }

    fn u16(&mut self) -> Option<u16> {
        self.array().map(u16::from_be_bytes)
    }

    fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_be_bytes)
    }

    fn u64(&mut self) -> Option<u64> {
        self.array().map(u64::from_be_bytes)
    }

    /// It must leave room for further ones.
    fn epoch(&mut self) -> Option<u64> {
        self.u64().filter(|&epoch| i64::try_from(epoch).is_ok())
    }

    fn id(&mut self) -> Option<NodeId> {
        NodeId::parse(self.take(ID_BYTES)?)
    }

    fn slots(&mut self) -> Option<SlotSet> {
        let (words, _) = self.take(BITMAP_BYTES)?.as_chunks();
        Some(SlotSet::from_words(words.iter().map(|&word| u64::from_le_bytes(word))))
    }

    fn address(&self, ip: &str, port: u16, other_port: u16, bus_port: u16) -> Address {
        let (port, tls_port) = if self.uses_tls { (other_port, port) } else { (port, other_port) };
        Address { ip: ip.into(), port, tls_port, bus_port }
    }

    fn gossip(&mut self) -> Option<Gossip> {
        let (id, ping_sent, pong_received) = (self.id()?, self.u32()?, self.u32()?);
        let (ip, port, bus_port) = (name(self.take(IP_BYTES)?)?, self.u16()?, self.u16()?);
        let (flags, other_port, _) = (self.u16()?, self.u16()?, self.u16()?);
        Some(Gossip {
            id,
            address: self.address(ip, port, other_port, bus_port),
            flags: NodeFlags::from_bits_truncate(flags),
            ping_sent: Millis::from(ping_sent) * 1000,
            pong_received: Millis::from(pong_received) * 1000,
        })
    }

    fn extension(&mut self, dialect: Dialect, news: &mut News) -> Option<()> {
        let (length, kind, _) = (self.u32()? as usize, self.u16()?, self.u16()?);
        let rest = self.take(length.checked_sub(8).filter(|length| length % 8 == 0)?)?;
        let mut data = Self { rest, ..*self };
        match kind {
            HOSTNAME => news.hostname = name(rest).unwrap_or_default().into(),
            NODE_NAME => news.node_name = name(rest).unwrap_or_default().into(),
            FORGOTTEN => news.forgotten.push((data.id()?, data.u64()?)),
            SHARD => news.shard = Some(data.id()?),
            SECRET if dialect == Dialect::Redis => news.secret = data.array(),
            _ => {}
        }
        Some(())
    }
}
