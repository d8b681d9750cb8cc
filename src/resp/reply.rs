//! The reply writer. Handlers say what a reply is; this knows how each protocol version writes it.

use std::collections::VecDeque;

use bytes::Bytes;

use super::Error;
use crate::number::DoubleText;

const LEAST_GROWTH: usize = 64;

/// The protocol version that a connection chose with HELLO.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Protocol {
    #[default]
    Resp2 = 2,
    Resp3 = 3,
}

/// Encoded replies, appended one value at a time. An aggregate is its header, then its items.
pub struct Reply {
    pub(super) bytes: Vec<u8>,
    pub protocol: Protocol,
    /// Large values that are [shared](Self::shared_bulk) with the keyspace instead of copied, each
    /// with the place in `bytes` where it belongs.
    pub(super) shared: VecDeque<(usize, Bytes)>,
    pub(super) shared_bytes: usize,
    /// Only a connection's output can be sent in pieces. Anyone else reads [`Self::bytes`].
    pub(super) may_share: bool,
    limit: usize,
    /// The place of the first byte that was left out because of the limit, counted from 1.
    overflowed_at: Option<usize>,
}

impl Default for Reply {
    fn default() -> Self {
        Self::new(Protocol::default())
    }
}

impl Reply {
    /// A shorter value is copied faster than it is shared.
    pub const SHORTEST_SHARED: usize = 16 * 1024;

    pub fn new(protocol: Protocol) -> Self {
        Self {
            bytes: Vec::new(),
            protocol,
            shared: VecDeque::new(),
            shared_bytes: 0,
            may_share: false,
            limit: usize::MAX,
            overflowed_at: None,
        }
    }

    /// One short request can ask for gigabytes, so a limit has to hold while the reply is built.
    /// Past this many bytes, values are left out and the reply [is unusable](Self::has_overflowed).
    #[inline]
    pub fn limit_to(&mut self, bytes: usize) {
        self.limit = bytes;
    }

    #[inline]
    pub fn has_overflowed(&self) -> bool {
        self.overflowed_at.is_some()
    }

    #[inline]
    pub fn is_resp3(&self) -> bool {
        self.protocol == Protocol::Resp3
    }

    #[inline]
    pub fn ok(&mut self) {
        self.raw(b"+OK\r\n");
    }

    /// A status line. Its text is the server's own, never a client's.
    pub fn simple(&mut self, text: &str) {
        self.line(b'+', text.as_bytes());
    }

    pub fn error(&mut self, error: &Error) {
        self.line_of_text(b'-', error.text());
    }

    /// A line that holds a client's text. Line breaks become spaces, so that it stays one reply.
    pub fn line_of_text(&mut self, kind: u8, text: &[u8]) {
        self.bytes.push(kind);
        self.bytes.extend(text.iter().map(on_one_line));
        self.raw(b"\r\n");
    }

    pub fn big_number(&mut self, digits: &[u8]) {
        if self.is_resp3() {
            self.line_of_text(b'(', digits)
        } else {
            self.bulk(Vec::from_iter(digits.iter().map(on_one_line)))
        }
    }

    #[inline]
    pub fn integer(&mut self, number: impl Into<i64>) {
        match number.into() {
            small @ 0..100 => self.header(b':', small as usize),
            number => self.line(b':', itoa::Buffer::new().format(number).as_bytes()),
        }
    }

    /// A length or a number of items, as an integer.
    #[inline]
    pub fn count(&mut self, count: usize) {
        self.header(b':', count);
    }

    #[inline]
    pub fn bulk(&mut self, bytes: impl AsRef<[u8]>) {
        let bytes = bytes.as_ref();
        match bytes.len() {
            length @ 0..10 => self.framed([b'$', digit(length), b'\r', b'\n'], bytes),
            length @ 10..100 => {
                self.framed([b'$', digit(length / 10), digit(length % 10), b'\r', b'\n'], bytes)
            }
            length => {
                self.header(b'$', length);
                self.framed([], bytes);
            }
        }
    }

    /// As [`Self::bulk`], but a connection's output keeps a reference to the value, and no copy.
    pub fn shared_bulk(&mut self, value: Bytes) {
        if !self.may_share {
            return self.bulk(value);
        }
        self.header(b'$', value.len());
        if self.admit(value.len()) {
            self.shared_bytes += value.len();
            self.shared.push_back((self.len(), value));
            self.raw(b"\r\n");
        }
    }

    #[inline]
    pub fn bulk_or_null(&mut self, bytes: Option<impl AsRef<[u8]>>) {
        match bytes {
            Some(bytes) => self.bulk(bytes),
            None => self.null(),
        }
    }

    /// A missing value.
    #[inline]
    pub fn null(&mut self) {
        self.raw(if self.is_resp3() { b"_\r\n" } else { b"$-1\r\n" });
    }

    /// A missing aggregate. Some RESP2 clients tell it from [`Self::null`].
    pub fn null_array(&mut self) {
        self.raw(if self.is_resp3() { b"_\r\n" } else { b"*-1\r\n" });
    }

    pub fn double(&mut self, number: f64) {
        self.double_text(&DoubleText::new(number));
    }

    /// A number with a fraction, already as text.
    pub fn double_text(&mut self, text: &[u8]) {
        if self.is_resp3() { self.line(b',', text) } else { self.bulk(text) }
    }

    pub fn boolean(&mut self, truth: bool) {
        if self.is_resp3() {
            self.line(b'#', if truth { b"t" } else { b"f" })
        } else {
            self.integer(truth)
        }
    }

    /// Text for people, which redis-cli prints without quoting.
    pub fn verbatim(&mut self, text: impl AsRef<[u8]>) {
        self.verbatim_in(*b"txt", text.as_ref());
    }

    pub fn verbatim_in(&mut self, format: [u8; 3], text: &[u8]) {
        if !self.is_resp3() {
            return self.bulk(text);
        }
        self.header(b'=', text.len() + 4);
        [&format[..], b":", text, b"\r\n"].iter().for_each(|part| self.raw(part));
    }

    #[inline]
    pub fn array(&mut self, items: usize) {
        self.header(b'*', items);
    }

    pub fn map(&mut self, pairs: usize) {
        if self.is_resp3() { self.header(b'%', pairs) } else { self.array(pairs * 2) }
    }

    pub fn set(&mut self, items: usize) {
        self.header(if self.is_resp3() { b'~' } else { b'*' }, items);
    }

    /// Data that the client did not ask for just now, such as a published message.
    pub fn push(&mut self, items: usize) {
        self.header(if self.is_resp3() { b'>' } else { b'*' }, items);
    }

    /// An array of bulk strings.
    pub fn bulks(
        &mut self,
        items: impl IntoIterator<Item: AsRef<[u8]>, IntoIter: ExactSizeIterator>,
    ) {
        let items = items.into_iter();
        self.array(items.len());
        items.for_each(|item| self.bulk(item));
    }

    /// An aggregate whose length is known only once `items` has written it and returned it.
    /// `header` is [`Self::array`], [`Self::map`] or [`Self::set`].
    pub fn counted(
        &mut self,
        header: fn(&mut Self, usize),
        items: impl FnOnce(&mut Self) -> usize,
    ) {
        let start = self.len();
        let length = items(self);
        self.insert_header(start, header, length);
    }

    /// Puts a header before the items that were written since [`Self::len`] returned `start`.
    #[inline]
    pub fn insert_header(&mut self, start: usize, header: fn(&mut Self, usize), length: usize) {
        let end = self.len();
        header(self, length);
        let header_bytes = self.len() - end;
        self.bytes[start..].rotate_right(header_bytes);
        let moved = self.shared.iter_mut().rev().take_while(|(place, _)| *place > start);
        moved.for_each(|(place, _)| *place += header_bytes);
    }

    /// Bytes that are already encoded.
    #[inline]
    pub fn raw(&mut self, encoded: &[u8]) {
        self.bytes.extend_from_slice(encoded);
    }

    /// The number of bytes written, apart from shared values.
    #[inline]
    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    /// How much was written since [`Self::len`] returned `length`, shared values included.
    pub fn bytes_since(&self, length: usize) -> usize {
        let shared = self.shared.iter().rev().take_while(|(place, _)| *place > length);
        self.len().saturating_sub(length) + shared.map(|(_, value)| value.len()).sum::<usize>()
    }

    /// Takes back what was written since [`Self::len`] returned `length`.
    pub fn truncate(&mut self, length: usize) {
        self.bytes.truncate(length);
        self.overflowed_at.take_if(|place| *place > length);
        while let Some((_, value)) = self.shared.pop_back_if(|(place, _)| *place > length) {
            self.shared_bytes -= value.len();
        }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The buffer itself, for whoever sends its contents.
    pub fn buffer(&mut self) -> &mut Vec<u8> {
        &mut self.bytes
    }

    #[inline(always)]
    fn header(&mut self, kind: u8, number: usize) {
        match number {
            0..10 => self.raw(&[kind, digit(number), b'\r', b'\n']),
            10..100 => self.raw(&[kind, digit(number / 10), digit(number % 10), b'\r', b'\n']),
            _ => self.line(kind, itoa::Buffer::new().format(number).as_bytes()),
        }
    }

    fn line(&mut self, kind: u8, text: &[u8]) {
        self.framed([kind], text);
    }

    /// Makes room for this many more bytes, and says whether the limit allowed it.
    #[cold]
    fn grow(&mut self, bytes: usize) -> bool {
        let is_admitted = self.admit(bytes);
        if is_admitted {
            // Doubling, but not past the limit, or the next check would come too late.
            let allowed = self.limit - self.shared_bytes - self.len();
            self.bytes.reserve_exact(self.len().max(LEAST_GROWTH).min(allowed).max(bytes));
        }
        is_admitted
    }

    fn admit(&mut self, bytes: usize) -> bool {
        if self.len() + self.shared_bytes + bytes > self.limit {
            self.overflowed_at.get_or_insert(self.bytes.len() + 1);
        }
        !self.has_overflowed()
    }

    /// A head, a text and a line break, with one check for room.
    #[inline(always)]
    fn framed<const HEAD: usize>(&mut self, head: [u8; HEAD], text: &[u8]) {
        let (start, length) = (self.bytes.len(), HEAD + text.len() + 2);
        if self.bytes.capacity() - start < length && !self.grow(length) {
            return;
        }
        // SAFETY: there is room for the three parts, which fill it without a gap.
        unsafe {
            let room = self.bytes.as_mut_ptr().add(start);
            room.cast::<[u8; HEAD]>().write(head);
            room.add(length - 2).cast::<[u8; 2]>().write(*b"\r\n");
            room.add(HEAD).copy_from_nonoverlapping(text.as_ptr(), text.len());
            self.bytes.set_len(start + length);
        }
    }
}

#[inline(always)]
fn digit(value: usize) -> u8 {
    b'0' + value as u8
}

fn on_one_line(byte: &u8) -> u8 {
    if matches!(byte, b'\r' | b'\n') { b' ' } else { *byte }
}
