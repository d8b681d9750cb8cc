//! A connection's replies on their way to the socket.

use std::io::IoSlice;

use bytes::Buf;

use super::Reply;

pub struct Output {
    pub reply: Reply,
    /// How many of the reply's own bytes have been written. A shared value shrinks as it is written.
    sent: usize,
}

impl Default for Output {
    fn default() -> Self {
        let mut reply = Reply::default();
        reply.may_share = true;
        Self { reply, sent: 0 }
    }
}

impl Output {
    #[inline]
    pub fn unsent(&self) -> usize {
        self.reply.len() - self.sent + self.shared_bytes()
    }

    /// The part of [`Self::unsent`] that is shared with the keyspace, and takes no memory here.
    #[inline]
    pub fn shared_bytes(&self) -> usize {
        self.reply.shared_bytes
    }

    /// Sets the most that may wait to be sent. See [`Reply::limit_to`].
    #[inline]
    pub fn limit_to(&mut self, bytes: usize) {
        self.reply.limit_to(bytes.saturating_add(self.sent));
    }

    /// All that is unsent, unless it is in several pieces.
    #[inline]
    pub fn as_one_piece(&self) -> Option<&[u8]> {
        self.reply.shared.is_empty().then(|| &self.reply.bytes[self.sent..])
    }

    /// What is unsent, in order.
    pub fn pieces(&self) -> impl Iterator<Item = IoSlice<'_>> {
        let (Reply { bytes, shared, .. }, mut start) = (&self.reply, self.sent);
        let last = &bytes[shared.back().map_or(start, |&(place, _)| place)..];
        let pairs = shared.iter().flat_map(move |(place, value)| {
            [&bytes[std::mem::replace(&mut start, *place)..*place], &value[..]]
        });
        pairs.chain([last]).filter(|piece| !piece.is_empty()).map(IoSlice::new)
    }

    /// Notes that the next bytes have been written.
    #[inline]
    pub fn advance(&mut self, mut count: usize) {
        let Reply { shared, shared_bytes, .. } = &mut self.reply;
        while let Some((place, value)) = shared.front_mut()
            && let Some(into_value) = count.checked_sub(*place - self.sent)
        {
            let of_value = into_value.min(value.len());
            value.advance(of_value);
            *shared_bytes -= of_value;
            (self.sent, count) = (*place, into_value - of_value);
            if shared.pop_front_if(|(_, value)| value.is_empty()).is_none() {
                break;
            }
        }
        self.sent += count;
    }

    /// Moves the rest to the front, but only once half has gone, which keeps the cost linear.
    #[inline]
    pub fn compact(&mut self) {
        if self.sent >= self.reply.len() - self.sent {
            let sent = std::mem::take(&mut self.sent);
            self.reply.bytes.drain(..sent);
            self.reply.shared.iter_mut().for_each(|(place, _)| *place -= sent);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    /// Writes an array of values, and then takes it back if it is not to be kept.
    fn write(reply: &mut Reply, values: &[(Vec<u8>, bool)], is_kept: bool) {
        let start = reply.len();
        reply.counted(Reply::array, |reply| {
            for (value, is_shared) in values {
                if *is_shared { reply.shared_bulk(value.clone().into()) } else { reply.bulk(value) }
            }
            values.len()
        });
        if !is_kept {
            reply.truncate(start);
        }
    }

    proptest! {
        #![proptest_config(seeded(300))]

        #[test]
        fn shared_values_are_sent_as_if_they_were_copied(
            steps in any::<Vec<([(Vec<u8>, bool); 2], bool, u8)>>(),
        ) {
            let (mut output, mut copied, mut sent) = (Output::default(), Reply::default(), vec![]);
            let unsent = |output: &Output| Vec::from_iter(output.pieces().flat_map(|it| it.to_vec()));
            for (values, is_kept, written) in steps {
                write(&mut output.reply, &values, is_kept);
                write(&mut copied, &values, is_kept);
                let written = output.unsent().min(written.into());
                sent.extend_from_slice(&unsent(&output)[..written]);
                output.advance(written);
                output.compact();
                assert_eq!(sent.len() + output.unsent(), copied.len());
            }
            assert_eq!([sent, unsent(&output)].concat(), copied.bytes());
        }
    }

    #[test]
    fn a_reply_stops_growing_at_its_limit_and_recovers_if_it_is_taken_back() {
        let mut output = Output::default();
        output.limit_to(1000);
        output.reply.ok();
        (0..200).for_each(|_| output.reply.bulk([0; 50]));
        assert!(output.reply.has_overflowed() && output.reply.buffer().capacity() <= 1000);
        output.reply.truncate(5);
        assert!(!output.reply.has_overflowed());
        output.reply.shared_bulk(vec![0; 1000].into());
        assert!(output.reply.has_overflowed());
    }
}
