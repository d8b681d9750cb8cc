//! A request: a list of byte strings, the command's name first.

use std::ops::Range;

/// Where one argument lies among its request's bytes.
pub(super) type Span = Range<usize>;

/// A request that borrows its bytes, usually from the connection's read buffer. Never empty.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) spans: &'a [Span],
}

impl<'a> Request<'a> {
    /// The number of arguments, the name included.
    #[inline]
    pub fn len(self) -> usize {
        self.spans.len()
    }

    #[inline]
    pub fn name(self) -> &'a [u8] {
        self.get(0).unwrap_or_default()
    }

    #[inline]
    pub fn get(self, index: usize) -> Option<&'a [u8]> {
        self.spans.get(index).map(|span| &self.bytes[span.clone()])
    }

    pub fn iter(self) -> impl ExactSizeIterator<Item = &'a [u8]> + Clone {
        self.spans.iter().map(move |span| &self.bytes[span.clone()])
    }

    /// Its length as an array of bulk strings.
    pub fn wire_bytes(self) -> usize {
        let header = |number: usize| "$\r\n".len() + itoa::Buffer::new().format(number).len();
        let bulks = self.spans.iter().map(|span| header(span.len()) + span.len() + "\r\n".len());
        header(self.len()) + bulks.sum::<usize>()
    }

    /// The request that remains without the first few arguments.
    pub fn skip(self, count: usize) -> Self {
        Self { spans: &self.spans[count..], ..self }
    }

    pub fn to_owned(self) -> OwnedRequest {
        OwnedRequest { bytes: self.bytes.into(), spans: self.spans.into() }
    }
}

/// A request that outlives the read buffer: one queued by MULTI, or a blocked one.
pub struct OwnedRequest {
    bytes: Box<[u8]>,
    spans: Box<[Span]>,
}

impl OwnedRequest {
    pub fn borrow(&self) -> Request<'_> {
        Request { bytes: &self.bytes, spans: &self.spans }
    }

    pub fn heap_bytes(&self) -> usize {
        self.bytes.len() + size_of_val(&*self.spans)
    }
}

/// A request that the server puts together itself, word by word.
#[derive(Default)]
pub struct RequestBuilder {
    bytes: Vec<u8>,
    spans: Vec<Span>,
}

impl RequestBuilder {
    /// For a usual request.
    pub fn with_room() -> Self {
        Self { bytes: Vec::with_capacity(256), spans: Vec::with_capacity(16) }
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.spans.clear();
    }

    pub fn push(&mut self, word: &[u8]) {
        self.spans.push(self.bytes.len()..self.bytes.len() + word.len());
        self.bytes.extend_from_slice(word);
    }

    pub fn request(&self) -> Request<'_> {
        Request { bytes: &self.bytes, spans: &self.spans }
    }
}
