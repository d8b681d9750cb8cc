//! A request that is nearly all one huge argument. It is read into a buffer of just its size, which
//! a string can then keep, so that the value is never copied.

use bytes::{Bytes, BytesMut};

/// Half of a shorter argument would come with the first read, and have to be copied anyway.
const SHORTEST_ARGUMENT: usize = 32 * 1024;
/// What comes with the first read must be copied. So after one large request, the read that may
/// bring the next takes only this much.
pub const HEAD_BYTES: usize = 1024;
/// Room for what may follow the argument, such as `EX 3600`.
const TAIL_BYTES: usize = 64;
/// A length that is only announced must cost little, so the buffer grows by this factor at most.
const GROWTH: usize = 8;
const LEAST_STEP_BYTES: usize = 256 * 1024;

#[derive(Clone)]
pub struct LargeRequest {
    pub(super) bytes: Bytes,
    /// Of its buffer.
    pub capacity: usize,
}

impl LargeRequest {
    /// A share of the buffer, if `argument` lies in it and is nearly all of it.
    pub fn share(&self, argument: &[u8]) -> Option<Bytes> {
        let is_inside = self.bytes.as_ptr_range().contains(&argument.as_ptr());
        (is_inside && fills(argument.len(), self.capacity)).then(|| self.bytes.slice_ref(argument))
    }
}

/// Such a request, while its argument is arriving.
#[derive(Clone, Copy)]
pub(super) struct Arrival {
    /// Where the argument ends, counted from the request's start.
    pub end: usize,
    /// Of the buffer that was made for it, or 0.
    pub capacity: usize,
}

impl Arrival {
    /// `None` if the argument is too short, or too small a part of the request.
    pub fn of(length: usize, end: usize) -> Option<Self> {
        (length >= SHORTEST_ARGUMENT && fills(length, end)).then_some(Self { end, capacity: 0 })
    }

    /// `input` holds the request so far, and nothing else.
    pub fn make_room(&mut self, input: &mut BytesMut) {
        if input.len() < self.capacity {
            return;
        }
        self.capacity = self.end + TAIL_BYTES;
        while self.capacity > (GROWTH * input.len()).max(LEAST_STEP_BYTES) {
            self.capacity = self.capacity.div_ceil(GROWTH);
        }
        let earlier = std::mem::replace(input, BytesMut::with_capacity(self.capacity));
        input.extend_from_slice(&earlier);
    }
}

fn fills(part: usize, whole: usize) -> bool {
    part >= whole - whole / 32
}
