//! Moves bytes between a connection's buffers and its socket, without ever waiting.

use std::io;
use std::mem::replace;
use std::pin::{Pin, pin};
use std::task::{Context, Poll};

use smallvec::SmallVec;
use tokio::io::{AsyncReadExt, AsyncWrite};

use super::{Connection, READ_BYTES};
use crate::replication::primary;
use crate::stats::Stat;

/// The most pieces of output that one write takes.
const PIECES_PER_WRITE: usize = 64;

impl Connection {
    /// Writes what the socket will take. Says whether that calls for another [review](Self::review).
    pub(super) fn send(&mut self, cx: &mut Context) -> io::Result<bool> {
        let was_unsent = self.output.unsent();
        while self.output.unsent() > 0
            && let Poll::Ready(written) = self.write(cx)?
        {
            self.output.advance(written);
            self.is_stalled = false;
            self.total_sent += written;
            let counters = self.instance.keyspace.stats.local();
            counters.add(Stat::Writes, 1);
            counters.add(Stat::BytesWritten, written as i64);
        }
        if !self.is_flushed || self.output.unsent() != was_unsent {
            self.is_flushed = Pin::new(&mut self.stream).poll_flush(cx)?.is_ready();
        }
        self.output.compact();
        let unsent = self.output.unsent();
        if replace(&mut self.session.traffic.unsent, unsent) != unsent {
            self.publish_activity();
        } else if unsent == was_unsent {
            return Ok(false);
        }
        // The usual reply goes out whole, in the round of its request, and changes nothing more.
        let is_unusual = unsent > 0 || self.over_soft_limit_since.is_some();
        self.is_active |= is_unusual && unsent < was_unsent;
        Ok(is_unusual)
    }

    #[inline]
    fn write(&mut self, cx: &mut Context) -> Poll<io::Result<usize>> {
        let stream = Pin::new(&mut self.stream);
        match self.output.as_one_piece() {
            Some(bytes) => stream.poll_write(cx, bytes),
            None => {
                let pieces = self.output.pieces().take(PIECES_PER_WRITE);
                stream.poll_write_vectored(cx, &SmallVec::<[_; 8]>::from_iter(pieces))
            }
        }
    }

    /// Reads even while replies are stuck: some clients write a whole pipeline before they read.
    pub(super) fn receive(&mut self, cx: &mut Context) -> Poll<io::Result<()>> {
        if self.has_input_ended || self.session.is_closing {
            return Poll::Pending;
        }
        let input = self.pipeline.requests.input_with_room(READ_BYTES);
        let received = std::task::ready!(pin!(self.stream.read_buf(input)).poll(cx))?;
        (self.is_active, self.has_input_ended) = (true, received == 0);
        self.session.traffic.received += received;
        if self.session.is_replica {
            primary::note_sign_of_life(&self.session);
        }
        let counters = self.instance.keyspace.stats.local();
        counters.add(Stat::Reads, 1);
        counters.add(Stat::BytesRead, received as i64);
        Poll::Ready(Ok(()))
    }
}
