//! A string that is large, or that has been edited in place and may grow again.
//!
//! A reply that waits for its socket [borrows](RawString::lend) a large string instead of copying
//! it. If the string is changed or deleted meanwhile, the reply keeps the old bytes alive. A very
//! large string is not copied on its way in either: it [keeps](RawString::adopt) its request's buffer.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use bytes::Bytes;

use super::StoredForm;
use crate::collections::{Compactor, allocated_bytes};
use crate::config::Config;
use crate::journal::Recreation;
use crate::rdb::{Output, layout};
use crate::values::Value;

pub enum RawString {
    Own(Vec<u8>),
    Lent(Lender),
}

const _: () = assert!(size_of::<RawString>() == size_of::<Vec<u8>>());

/// The memory of the strings that only replies still hold.
pub type Abandoned = Arc<AtomicUsize>;

/// The keyspace's reference to a string that replies may hold too.
pub struct Lender(Arc<Loan>);

/// A reply's reference.
struct Borrower(Arc<Loan>);

struct Loan {
    bytes: Bytes,
    /// Of the allocation that they lie in.
    capacity: usize,
    abandoned: Abandoned,
}

impl RawString {
    #[inline]
    pub fn as_slice(&self) -> &[u8] {
        match self {
            Self::Own(bytes) => bytes,
            Self::Lent(Lender(loan)) => &loan.bytes,
        }
    }

    /// A string that is part of an allocation of `capacity` bytes, which others may still hold.
    pub fn adopt(bytes: Bytes, capacity: usize, abandoned: &Abandoned) -> Self {
        Self::Lent(Lender(Arc::new(Loan { bytes, capacity, abandoned: abandoned.clone() })))
    }

    /// It copies the bytes only if a reply still holds them.
    #[inline]
    pub fn edit(&mut self) -> &mut Vec<u8> {
        if let Self::Lent(Lender(loan)) = self {
            std::hint::cold_path();
            *self = Self::Own(match Arc::get_mut(loan) {
                Some(loan) => std::mem::take(&mut loan.bytes).into(),
                None => loan.bytes.to_vec(),
            });
        }
        let Self::Own(bytes) = self else { unreachable!("it has just been taken back") };
        bytes
    }

    pub fn lend(&mut self, abandoned: &Abandoned) -> Bytes {
        if let Self::Own(bytes) = self {
            let capacity = bytes.capacity();
            *self = Self::adopt(std::mem::take(bytes).into(), capacity, abandoned);
        }
        let Self::Lent(Lender(loan)) = self else { unreachable!("it has just been lent") };
        Bytes::from_owner(Borrower(loan.clone()))
    }
}

impl From<Vec<u8>> for RawString {
    fn from(bytes: Vec<u8>) -> Self {
        Self::Own(bytes)
    }
}

impl Clone for RawString {
    fn clone(&self) -> Self {
        Self::Own(self.as_slice().to_vec())
    }
}

impl StoredForm for [u8] {
    #[inline]
    fn encode(&self, out: &mut Output, _: &Config) {
        out.layout(layout::STRING);
        out.string(self);
    }

    fn recreate(&self, commands: &mut Recreation) {
        commands.command("SET", |command| command.word(self));
    }
}

impl StoredForm for RawString {
    fn encode(&self, out: &mut Output, config: &Config) {
        self.as_slice().encode(out, config)
    }

    fn recreate(&self, commands: &mut Recreation) {
        self.as_slice().recreate(commands);
    }
}

impl Value for RawString {
    fn is_exhausted(&self) -> bool {
        false
    }

    fn heap_bytes(&self) -> usize {
        allocated_bytes(match self {
            Self::Own(bytes) => bytes.capacity(),
            Self::Lent(Lender(loan)) => loan.capacity,
        })
    }

    fn encoding(&self) -> &'static str {
        "raw"
    }

    fn defragment(&mut self, _: u64, compactor: &mut Compactor) -> Option<u64> {
        match self {
            Self::Own(bytes) => compactor.vec(bytes),
            Self::Lent(Lender(loan))
                if compactor.should_move(loan.bytes.as_ptr(), loan.capacity) =>
            {
                // With the same capacity, which is what the keyspace has counted.
                let mut copy = Vec::with_capacity(loan.capacity);
                copy.extend_from_slice(&loan.bytes);
                compactor.note_moved(copy.as_ptr(), copy.capacity());
                *self = Self::Own(copy);
            }
            Self::Lent(_) => {}
        }
        None
    }
}

impl AsRef<[u8]> for Borrower {
    fn as_ref(&self) -> &[u8] {
        &self.0.bytes
    }
}

// A loan outlasts its lender, so the two always come in this order.
impl Drop for Lender {
    fn drop(&mut self) {
        self.0.abandoned.fetch_add(self.0.capacity, Ordering::Relaxed);
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.abandoned.fetch_sub(self.capacity, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_keeps_the_old_bytes_and_they_are_counted_until_it_is_sent() {
        let (mut string, abandoned) = (RawString::from(b"old".to_vec()), Abandoned::default());
        drop(string.lend(&abandoned));
        string.edit()[0] = b'O';
        let reply = string.lend(&abandoned);
        assert_eq!(abandoned.load(Ordering::Relaxed), 0);
        string.edit()[1] = b'L';
        assert_eq!((&reply[..], string.as_slice()), (&b"Old"[..], &b"OLd"[..]));
        assert_eq!(abandoned.load(Ordering::Relaxed), 3);
        drop(reply);
        assert_eq!(abandoned.load(Ordering::Relaxed), 0);
    }
}
