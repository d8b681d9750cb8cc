//! A connection holds buffers only while it has something in them. So an idle one costs little, and
//! the busy ones of a thread take turns with the same few, which stay in its cache.

use std::cell::RefCell;

use crate::engine::Pipeline;

/// What a thread keeps at most. Buffers that do not fit are freed.
const SPARE_BYTES: usize = 2 << 20;

#[derive(Default)]
pub struct Buffers {
    pub pipeline: Pipeline,
    pub output: Vec<u8>,
}

#[derive(Default)]
struct Spares {
    /// With their sizes. The last was used most recently.
    stack: Vec<(Buffers, usize)>,
    bytes: usize,
}

thread_local! {
    static SPARES: RefCell<Spares> = RefCell::default();
}

impl Buffers {
    pub fn borrow() -> Self {
        SPARES.with_borrow_mut(|spares| {
            let (buffers, bytes) = spares.stack.pop().unwrap_or_default();
            spares.bytes -= bytes;
            buffers
        })
    }

    /// They must be empty.
    pub fn hand_back(self) {
        let bytes = self.pipeline.heap_bytes() + self.output.capacity();
        SPARES.with_borrow_mut(|spares| {
            if spares.bytes + bytes <= SPARE_BYTES {
                spares.bytes += bytes;
                spares.stack.push((self, bytes));
            }
        });
    }
}
