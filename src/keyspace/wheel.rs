//! The hierarchical timing wheel that says when to look at a key again.
//!
//! A timer is four bytes: the key's position in its table. The deadline in the entry is the truth,
//! so a timer is never cancelled, and one that finds nothing due is simply set again.
//!
//! A timer is filed under its due time, rounded down to the largest power of 64 milliseconds that
//! fits in the wait. It fires early, is set again more finely, and so reaches its millisecond in a
//! step for each level, while the wheel has no more than about 64 slots in use on each.

use std::collections::BTreeMap;

use crate::clock::UnixMillis;
use crate::collections::table::Position;

const BITS_PER_LEVEL: u32 = 6;

#[derive(Default)]
pub struct Wheel {
    slots: BTreeMap<UnixMillis, Vec<Position>>,
    len: usize,
    /// After a wheel full of stale timers was dropped: how far the table has been gone through again.
    pub refill_from: Option<Position>,
}

impl Wheel {
    pub fn len(&self) -> usize {
        self.len
    }

    /// Sets a timer, and returns when it fires. `phase` shifts the slots, so that wheels with
    /// different phases do not all cascade at the same moment.
    pub fn set(
        &mut self,
        position: Position,
        due: UnixMillis,
        now: UnixMillis,
        phase: u32,
    ) -> UnixMillis {
        let level = due.saturating_sub(now).max(1).ilog2() / BITS_PER_LEVEL;
        let slot_mask = (1 << (level * BITS_PER_LEVEL)) - 1;
        let fires = due - (due.wrapping_add(phase.into()) & slot_mask);
        self.slots.entry(fires).or_default().push(position);
        self.len += 1;
        fires
    }

    /// When there is next something to do.
    pub fn next_work(&self) -> Option<UnixMillis> {
        self.refill_from.map(|_| UnixMillis::MIN).or(self.slots.keys().next().copied())
    }

    /// Every timer, beginning with one chosen at random.
    pub fn timers_from_any(&self) -> impl Iterator<Item = Position> {
        let (timers, first) =
            (self.slots.values().flatten().copied(), fastrand::usize(..self.len.max(1)));
        timers.clone().skip(first).chain(timers.take(first))
    }

    /// Takes a timer that has fired.
    pub fn pop(&mut self, now: UnixMillis) -> Option<Position> {
        let mut slot = self.slots.first_entry().filter(|slot| *slot.key() <= now)?;
        let position = slot.get_mut().pop();
        if slot.get().is_empty() {
            slot.remove();
        }
        self.len -= 1;
        position
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded(100))]

        #[test]
        fn each_timer_arrives_on_its_millisecond_in_few_steps(
            waits in prop::collection::vec((0..62u32, any::<u64>()), 1..200),
            phase: u32,
        ) {
            let start = 1_800_000_000_000;
            let dues = Vec::from_iter(waits.iter().map(|(bits, random)| start + 1 + (random % (1 << bits)) as i64));
            let mut wheel = Wheel::default();
            for (position, &due) in dues.iter().enumerate() {
                wheel.set(position as Position, due, start, phase);
            }
            let mut arrivals = vec![None; dues.len()];
            let mut steps = 0;
            while let Some(now) = wheel.next_work() {
                assert_eq!(wheel.pop(now - 1), None);
                let position = wheel.pop(now).unwrap();
                match dues[position as usize] {
                    due if due > now => assert!(wheel.set(position, due, now, phase) > now),
                    _ => assert_eq!(arrivals[position as usize].replace(now), None),
                }
                steps += 1;
            }
            assert_eq!(arrivals, Vec::from_iter(dues.iter().copied().map(Some)));
            assert!(steps <= dues.len() * 11 && wheel.len() == 0);
        }
    }
}
