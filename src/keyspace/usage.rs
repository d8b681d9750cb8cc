//! The 24 bits in which an entry remembers how it has been used.
//!
//! Under an LFU policy they are the minute of the last use and a logarithmic counter of 8 bits.
//! Otherwise they are the second of the last use, or under an LRM policy of the last change.

use crate::clock::UnixMillis;
use crate::config::{Eviction, Victims};

/// A new key's counter, so that it is not the first to go.
const FIRST_COUNT: u8 = 5;
/// Half of what the bits can hold, so that a restored key does not soon wrap around to "just used".
const LONGEST_IDLE_SECONDS: u64 = 1 << 23;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Usage(pub(super) u32);

/// What a snapshot or RESTORE says of a key's use.
#[derive(Clone, Copy, Default)]
pub struct PastUse {
    pub idle_seconds: Option<u64>,
    pub frequency: Option<u8>,
}

impl Usage {
    pub(super) const BITS: u32 = 24;

    /// Of a key that has just been made.
    #[inline]
    pub fn fresh(now: UnixMillis, policy: &Eviction) -> Self {
        if policy.victims == Some(Victims::LeastFrequentlyUsed) {
            Self::counted(FIRST_COUNT, now)
        } else {
            Self::at(now)
        }
    }

    /// Of a key from elsewhere, as far as the policy has a use for its past.
    #[inline]
    pub fn restored(past: PastUse, now: UnixMillis, policy: &Eviction) -> Self {
        if policy.victims == Some(Victims::LeastFrequentlyUsed) {
            Self::counted(past.frequency.unwrap_or(FIRST_COUNT), now)
        } else {
            Self::at(now - past.idle_seconds.unwrap_or(0).min(LONGEST_IDLE_SECONDS) as i64 * 1000)
        }
    }

    /// After one more use.
    #[inline]
    pub fn renewed(self, now: UnixMillis, policy: &Eviction, is_change: bool) -> Self {
        match policy.victims {
            Some(Victims::LeastRecentlyModified) if !is_change => self,
            Some(Victims::LeastFrequentlyUsed) => {
                let count = self.frequency(now, policy);
                let odds =
                    u64::from(count.saturating_sub(FIRST_COUNT)) * u64::from(policy.lfu_log_factor);
                Self::counted(count.saturating_add((fastrand::u64(..=odds) == 0).into()), now)
            }
            _ => Self::at(now),
        }
    }

    pub fn bits(self) -> u32 {
        self.0
    }

    /// It wraps after 194 days.
    pub fn idle_seconds(self, now: UnixMillis) -> u32 {
        Self::at(now).0.wrapping_sub(self.0) % (1 << Self::BITS)
    }

    pub fn frequency(self, now: UnixMillis, policy: &Eviction) -> u8 {
        let [count, minute @ .., _] = self.0.to_le_bytes();
        let idle_minutes = minute_of(now).wrapping_sub(u16::from_le_bytes(minute));
        let decay = u32::from(idle_minutes).checked_div(policy.lfu_decay_minutes).unwrap_or(0);
        count.saturating_sub(decay.try_into().unwrap_or(u8::MAX))
    }

    #[inline]
    fn at(now: UnixMillis) -> Self {
        Self((now / 1000) as u32 % (1 << Self::BITS))
    }

    fn counted(count: u8, now: UnixMillis) -> Self {
        Self(u32::from(minute_of(now)) << u8::BITS | u32::from(count))
    }
}

fn minute_of(now: UnixMillis) -> u16 {
    (now / 60_000) as u16
}
