//! The request parser. It is flat (a request is never nested), resumes where the input ran out,
//! and copies nothing: arguments are spans of the read buffer.

use std::ops::Range;

use bytes::{Buf, BytesMut};

use super::large::{Arrival, HEAD_BYTES, LargeRequest};
use super::request::{Request, Span};
use super::{Error, words};
use crate::number::parse_integer;

const LONGEST_LINE: usize = 64 * 1024;
const MOST_ARGUMENTS: i64 = i32::MAX as i64;
const MOST_ARGUMENTS_BEFORE_AUTH: i64 = 10;
const LONGEST_BULK_BEFORE_AUTH: usize = 16 * 1024;
const LONGEST_SMALL_BULK: usize = 999;

/// What the connection may send at the moment.
#[derive(Clone, Copy)]
pub struct Limits {
    pub longest_bulk: usize,
    pub authenticated: bool,
}

/// Input after which the connection cannot go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProtocolError {
    Malformed(&'static str),
    ExpectedBulk { found: u8 },
}
use ProtocolError::Malformed;

impl From<ProtocolError> for Error {
    fn from(error: ProtocolError) -> Self {
        match error {
            Malformed(problem) => format!("ERR Protocol error: {problem}").into(),
            ProtocolError::ExpectedBulk { found } => {
                Self::quoting("ERR Protocol error: expected '$', got '", &[found], "'")
            }
        }
    }
}

/// A connection's input, and the group of requests last parsed from it.
#[derive(Default)]
pub struct RequestBuffer {
    input: BytesMut,
    group: Vec<Frame>,
    /// The arguments of the group's requests, then those found so far of the unfinished one.
    spans: Vec<Span>,
    unfinished: Unfinished,
    /// The group's only request, if that has been taken out of `input`.
    large: Option<LargeRequest>,
    /// Whether nothing has been read since such a request.
    follows_large: bool,
    /// `input` forgets the part of its allocation that it has moved past.
    peak_capacity: usize,
    /// How many bytes have come and gone before those in `input`.
    discarded: u64,
}

/// A whole request, as ranges of `input` and of `spans`.
struct Frame {
    bytes: Range<usize>,
    spans: Range<usize>,
}

/// How far the request after the group has been parsed.
#[derive(Default)]
struct Unfinished {
    start: usize,
    first_span: usize,
    parsed_bytes: usize,
    missing_arguments: usize,
    arrival: Option<Arrival>,
}

impl RequestBuffer {
    /// The buffer to append new input to.
    pub fn input(&mut self) -> &mut BytesMut {
        &mut self.input
    }

    /// The same, with this much room, or with what a huge argument still needs.
    pub fn input_with_room(&mut self, bytes: usize) -> &mut BytesMut {
        match &mut self.unfinished.arrival {
            Some(arrival)
                if self.unfinished.start == 0
                    && self.input.len() < arrival.end.max(arrival.capacity) =>
            {
                arrival.make_room(&mut self.input);
            }
            arrival => {
                *arrival = None;
                let follows_large = std::mem::take(&mut self.follows_large);
                self.input.reserve(if follows_large { HEAD_BYTES } else { bytes });
            }
        }
        self.peak_capacity = self.peak_capacity.max(self.input.capacity());
        &mut self.input
    }

    /// The memory that input not yet executed takes.
    pub fn pending_bytes(&self) -> usize {
        let large = self.large.as_ref().map_or(0, |large| large.bytes.len());
        self.input.len() + large + size_of_val(&*self.spans)
    }

    /// The current group, if it is one request that has a buffer to itself.
    #[inline]
    pub fn large(&self) -> Option<&LargeRequest> {
        self.large.as_ref()
    }

    pub fn heap_bytes(&self) -> usize {
        self.large.as_ref().map_or(0, |large| large.capacity)
            + self.peak_capacity
            + self.spans.capacity() * size_of::<Span>()
    }

    /// A request of the current group.
    #[inline]
    pub fn request(&self, index: usize) -> Request<'_> {
        self.requests_from(index).next().expect("the group has it")
    }

    /// The requests of the current group, from this one on.
    #[inline]
    pub fn requests_from(&self, first: usize) -> impl Iterator<Item = Request<'_>> {
        let (input, all_spans) =
            (self.large.as_ref().map_or(&self.input[..], |large| &large.bytes), &self.spans[..]);
        self.group[first..].iter().map(move |Frame { bytes, spans }| Request {
            bytes: &input[bytes.clone()],
            spans: &all_spans[spans.clone()],
        })
    }

    /// Where a request of the current group lies in all the input there has been.
    pub fn offsets(&self, index: usize) -> Range<u64> {
        let bytes = &self.group[index].bytes;
        self.discarded + bytes.start as u64..self.discarded + bytes.end as u64
    }

    /// Where the input that is not yet parsed begins, by the same count.
    pub fn parsed_offset(&self) -> u64 {
        self.discarded + self.unfinished.start as u64
    }

    /// Drops the current group, parses up to `most` requests as the next, and returns their count.
    ///
    /// An error is reported only once every request before it has been handed out: one of those
    /// may be the AUTH that lifts the limit.
    pub fn next_group(&mut self, most: usize, limits: Limits) -> Result<usize, ProtocolError> {
        self.discard_group();
        let admits_small = limits.authenticated && limits.longest_bulk >= LONGEST_SMALL_BULK;
        loop {
            if admits_small && self.unfinished.parsed_bytes == 0 {
                self.take_small_requests(most);
            }
            if self.group.len() >= most {
                break;
            }
            match self.finish_request(limits) {
                Ok(Some(())) => match self.unfinished.arrival {
                    Some(Arrival { capacity: capacity @ 1.., .. }) => {
                        self.accept_large_request(capacity);
                        break;
                    }
                    _ => self.accept_request(),
                },
                Err(error) if self.group.is_empty() => return Err(error),
                Ok(None) | Err(_) => break,
            }
        }
        if self.group.is_empty() {
            self.discard_group();
        }
        Ok(self.group.len())
    }

    fn discard_group(&mut self) {
        self.group.clear();
        self.large = None;
        self.discarded += self.unfinished.start as u64;
        self.input.advance(std::mem::take(&mut self.unfinished.start));
        self.spans.drain(..std::mem::take(&mut self.unfinished.first_span));
    }

    #[inline]
    fn accept_request(&mut self) {
        let Unfinished { start, first_span, parsed_bytes, .. } = self.unfinished;
        let frame =
            Frame { bytes: start..start + parsed_bytes, spans: first_span..self.spans.len() };
        self.unfinished = Unfinished {
            start: frame.bytes.end,
            first_span: frame.spans.end,
            ..Default::default()
        };
        if !frame.spans.is_empty() {
            self.group.push(frame);
        }
    }

    /// It is the first of its group, since it began at the start of its buffer.
    #[cold]
    fn accept_large_request(&mut self, capacity: usize) {
        self.accept_request();
        let len = std::mem::take(&mut self.unfinished.start);
        let later = BytesMut::from(&self.input[len..]);
        let bytes = std::mem::replace(&mut self.input, later).split_to(len).freeze();
        (self.large, self.follows_large) = (Some(LargeRequest { bytes, capacity }), true);
        (self.discarded, self.peak_capacity) = (self.discarded + len as u64, self.input.capacity());
    }

    /// The usual requests, in one go: they are all there, with fewer than a hundred arguments of
    /// fewer than a thousand bytes. Anything else is left as it was.
    #[inline(always)]
    fn take_small_requests(&mut self, most: usize) {
        let Self { input, group, spans, unfinished: Unfinished { start, first_span, .. }, .. } =
            self;
        while group.len() < most {
            let Some(length) = small_request(&input[*start..], spans) else {
                return spans.truncate(*first_span);
            };
            group.push(Frame { bytes: *start..*start + length, spans: *first_span..spans.len() });
            (*start, *first_span) = (*start + length, spans.len());
        }
    }

    /// Parses on to the end of the unfinished request. `None` means that the input ends first.
    #[inline(never)]
    fn finish_request(&mut self, limits: Limits) -> Result<Option<()>, ProtocolError> {
        let progress = &mut self.unfinished;
        let bytes = &self.input[progress.start..];
        if progress.parsed_bytes == 0 {
            match bytes.first() {
                None => return Ok(None),
                Some(b'*') => {}
                Some(_) => return self.finish_inline_request(),
            }
            let Some((count, header)) = array_header(bytes, limits)? else { return Ok(None) };
            (progress.missing_arguments, progress.parsed_bytes) = (count, header);
        }
        while progress.missing_arguments > 0 {
            let rest = &bytes[progress.parsed_bytes..];
            let Some((length, header)) = bulk_header(rest, limits)? else { return Ok(None) };
            match rest.get(header + length..header + length + 2) {
                None => {
                    let end = progress.parsed_bytes + header + length + 2;
                    if progress.arrival.is_none_or(|arrival| arrival.end != end) {
                        progress.arrival = Arrival::of(length, end).or(progress.arrival);
                    }
                    return Ok(None);
                }
                Some(b"\r\n") => {}
                Some(_) => return Err(Malformed("bulk data is not followed by CRLF")),
            }
            let start = progress.parsed_bytes + header;
            self.spans.push(start..start + length);
            progress.parsed_bytes = start + length + 2;
            progress.missing_arguments -= 1;
        }
        Ok(Some(()))
    }

    #[cold]
    fn finish_inline_request(&mut self) -> Result<Option<()>, ProtocolError> {
        let bytes = &mut self.input[self.unfinished.start..];
        let Some(end) = line_end(bytes, b'\n', "too big inline request")? else { return Ok(None) };
        let words =
            words::split(&bytes[..end]).map_err(|_| Malformed("unbalanced quotes in request"))?;
        // A word is never longer than its quoted form, so the words fit where the line was.
        let mut start = 0;
        for word in words {
            let span = start..start + word.len();
            bytes[span.clone()].copy_from_slice(&word);
            start = span.end;
            self.spans.push(span);
        }
        self.unfinished.parsed_bytes = end + 1;
        Ok(Some(()))
    }
}

/// A header's number and its own length in bytes, unless the input ends inside it.
type Header<Number> = Result<Option<(Number, usize)>, ProtocolError>;

#[inline]
fn array_header(bytes: &[u8], limits: Limits) -> Header<usize> {
    let Some((count, header)) = header(bytes, "too big mbulk count string")? else {
        return Ok(None);
    };
    let count = count
        .filter(|&count| count <= MOST_ARGUMENTS)
        .ok_or(Malformed("invalid multibulk length"))?;
    if count > MOST_ARGUMENTS_BEFORE_AUTH && !limits.authenticated {
        return Err(Malformed("unauthenticated multibulk length"));
    }
    Ok(Some((count.max(0) as usize, header)))
}

#[inline]
fn bulk_header(bytes: &[u8], limits: Limits) -> Header<usize> {
    let Some((length, header)) = header(bytes, "too big bulk count string")? else {
        return Ok(None);
    };
    if bytes[0] != b'$' {
        return Err(ProtocolError::ExpectedBulk { found: bytes[0] });
    }
    let length = length
        .and_then(|length| usize::try_from(length).ok())
        .filter(|&length| length <= limits.longest_bulk)
        .ok_or(Malformed("invalid bulk length"))?;
    if length > LONGEST_BULK_BEFORE_AUTH && !limits.authenticated {
        return Err(Malformed("unauthenticated bulk length"));
    }
    Ok(Some((length, header)))
}

/// Reads a line such as `$12\r\n`. Its number is `None` if the line holds something else.
#[inline]
fn header(bytes: &[u8], too_long: &'static str) -> Header<Option<i64>> {
    Ok(match *bytes {
        [_, ones @ b'0'..=b'9', b'\r', b'\n', ..] => Some((Some(decimal([ones]) as i64), 4)),
        [_, tens @ b'1'..=b'9', ones @ b'0'..=b'9', b'\r', b'\n', ..] => {
            Some((Some(decimal([tens, ones]) as i64), 5))
        }
        _ => line_end(bytes, b'\r', too_long)?.filter(|end| end + 1 < bytes.len()).map(|end| {
            let digits = bytes.get(1..end).filter(|_| bytes[end + 1] == b'\n');
            (digits.and_then(parse_integer), end + 2)
        }),
    })
}

/// Adds the arguments of a small request to `spans`, and returns its length. If it is no such
/// request, some may have been added.
#[inline(always)]
fn small_request(bytes: &[u8], spans: &mut Vec<Span>) -> Option<usize> {
    let (count, mut end) = match *bytes.first_chunk()? {
        [b'*', ones @ b'1'..=b'9', b'\r'] => (decimal([ones]), 2),
        [b'*', tens @ b'1'..=b'9', ones @ b'0'..=b'9'] => (decimal([tens, ones]), 3),
        _ => return None,
    };
    for _ in 0..count {
        // From the line break before it, even an empty argument takes these eight bytes.
        let [b'\r', b'\n', b'$', line @ ..] = *bytes.get(end..end + 8)?.as_array::<8>()? else {
            return None;
        };
        let (length, digits) = match line {
            [ones @ b'0'..=b'9', b'\r', b'\n', ..] => (decimal([ones]), 1),
            [tens @ b'1'..=b'9', ones @ b'0'..=b'9', b'\r', b'\n', _] => (decimal([tens, ones]), 2),
            [hundreds @ b'1'..=b'9', tens @ b'0'..=b'9', ones @ b'0'..=b'9', b'\r', b'\n'] => {
                (decimal([hundreds, tens, ones]), 3)
            }
            _ => return None,
        };
        let start = end + "\r\n$\r\n".len() + digits;
        end = start + length;
        spans.push(start..end);
    }
    (bytes.get(end..end + 2)? == b"\r\n").then_some(end + 2)
}

#[inline(always)]
fn decimal<const DIGITS: usize>(digits: [u8; DIGITS]) -> usize {
    digits.iter().fold(0, |number, digit| number * 10 + usize::from(digit - b'0'))
}

fn line_end(
    bytes: &[u8],
    terminator: u8,
    too_long: &'static str,
) -> Result<Option<usize>, ProtocolError> {
    match memchr::memchr(terminator, &bytes[..bytes.len().min(LONGEST_LINE + 1)]) {
        None if bytes.len() > LONGEST_LINE => Err(Malformed(too_long)),
        end => Ok(end),
    }
}
