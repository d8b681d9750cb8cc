//! How far the [transfer](crate::values::stepwise) of a sorted set has got.
//!
//! It goes down from the highest rank, since Redis and Ruddle both load that order fastest.

use super::Scored;
use crate::rdb::Output;
use crate::values::stepwise::ChangedMembers;

pub struct RankProgress {
    /// The members at the ranks below this are yet to be visited.
    pub unvisited: usize,
    /// Those among them that have got there since the transfer began.
    newcomers: ChangedMembers,
}

impl RankProgress {
    pub fn new(len: usize) -> Self {
        Self { unvisited: len, newcomers: ChangedMembers::default() }
    }

    /// A member leaves its rank, because it is visited or removed, or is to get another score.
    pub fn leave(&mut self, rank: usize, member: Scored, out: &mut Output) {
        if rank < self.unvisited {
            self.unvisited -= 1;
            if !self.newcomers.contains(&member.0) {
                write_member(member, out);
            }
        }
    }

    pub fn arrive(&mut self, rank: usize, member: &[u8]) {
        if rank < self.unvisited {
            self.unvisited += 1;
            self.newcomers.insert(member);
        }
    }
}

#[inline]
pub fn write_member((member, score): Scored, out: &mut Output) {
    out.string(&member);
    out.double(score);
}
