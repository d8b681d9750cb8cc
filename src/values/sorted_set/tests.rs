use std::ops::Range;

use fastrand::Rng;
use proptest::prelude::*;
use proptest::sample::select;

use super::{Cut, Order, SortedSet};
use crate::collections::PackLimits;
use crate::testing::seeded;
use crate::values::Value;
use crate::values::value::move_everything;

const LIMITS: PackLimits = PackLimits { most_items: 16, longest_item: 64 };

/// Scores that all tie, that often tie, that an `f32` cannot tell apart, and of every size.
const SCORE_KINDS: &[fn(&mut Rng) -> f64] = &[
    |_| 0.0,
    |rng| rng.i8(-5..5).into(),
    |rng| 1.8e12 + rng.f64(),
    |rng| {
        rng.choice([f64::NEG_INFINITY, f64::MIN, -1e-300, 0.1, 1e39, f64::MAX, f64::INFINITY])
            .unwrap()
    },
];

/// A sorted set, and a sorted vector to hold it against.
#[derive(Default)]
struct Pair {
    set: SortedSet,
    model: Vec<(f64, Vec<u8>)>,
}

impl Pair {
    /// Takes a member out of the model, having checked that the set agrees on where it is.
    fn take_from_model(&mut self, member: &[u8]) -> Option<f64> {
        let rank = self.model.iter().position(|(_, other)| other == member);
        let found = rank.map(|rank| (rank, self.model.remove(rank).0));
        assert_eq!(self.set.rank_and_score(member), found);
        found.map(|(_, score)| score)
    }

    fn put(&mut self, member: Vec<u8>, score: f64) {
        let old = self.take_from_model(&member);
        self.set.update(&member, LIMITS, |seen| {
            assert_eq!(seen, old);
            Some(score)
        });
        let entry = (score, member);
        self.model.insert(self.model.partition_point(|other| *other < entry), entry);
    }

    fn remove(&mut self, member: &[u8]) {
        assert_eq!(self.take_from_model(member).is_some(), self.set.remove(member));
    }

    fn remove_ranks(&mut self, ranks: Range<usize>) {
        self.set.remove_ranks(ranks.clone());
        self.model.drain(ranks);
    }

    fn some_ranks(&self, longest: usize, rng: &mut Rng) -> Range<usize> {
        let start = rng.usize(..=self.model.len());
        start..self.model.len().min(start + rng.usize(..=longest))
    }

    fn check_range(&self, ranks: Range<usize>) {
        let expected =
            self.model[ranks.clone()].iter().map(|(score, member)| (member[..].into(), *score));
        assert_eq!(self.set.len(), self.model.len());
        assert!(self.set.range(ranks.clone(), Order::Ascending).eq(expected.clone()));
        assert!(self.set.range(ranks, Order::Descending).eq(expected.rev()));
    }

    fn check_ranks_of(&self, score: f64) {
        let start = self.model.partition_point(|other| other.0 < score);
        let end = self.model.partition_point(|other| other.0 <= score);
        assert_eq!(
            self.set.ranks_between(Cut::BelowScore(score), Cut::AboveScore(score)),
            start..end
        );
    }
}

fn member(number: usize) -> Vec<u8> {
    format!("member:{number:06}").into_bytes()
}

proptest! {
    #![proptest_config(seeded(24))]

    /// The largest size takes three levels.
    #[test]
    fn behaves_as_a_sorted_vector(
        names in select(&[12usize, 300, 2500]),
        score in select(SCORE_KINDS),
        seed in any::<u64>(),
    ) {
        let (mut pair, rng) = (Pair::default(), &mut Rng::with_seed(seed));
        for _ in 0..names * 2 {
            match rng.u8(..20) {
                0 => pair.remove(&member(rng.usize(..names))),
                1 => pair.check_range(pair.some_ranks(100, rng)),
                2 => pair.check_ranks_of(score(rng)),
                _ => pair.put(member(rng.usize(..names)), score(rng)),
            }
        }
        pair.set = pair.set.clone();
        move_everything(&mut pair.set);
        while !pair.model.is_empty() {
            pair.check_range(0..pair.model.len());
            pair.remove_ranks(pair.some_ranks(pair.model.len() / 2 + 2, rng));
            pair.check_ranks_of(score(rng));
            if pair.model.len() > 2 {
                pair.put(member(rng.usize(..names)), score(rng));
                pair.remove(&pair.model[0].1.clone());
            }
        }
        if let SortedSet::Indexed(indexed) = &pair.set {
            prop_assert_eq!(indexed.heap_bytes(), size_of_val(&**indexed));
        }
    }
}

#[test]
fn a_set_made_at_once_can_be_edited_whatever_its_last_blocks_hold() {
    for count in [17, 51, 52, 1275, 1276, 31_876] {
        let model = Vec::from_iter((0..count).map(|number| ((number / 3) as f64, member(number))));
        let members = model.iter().map(|(score, member)| (member[..].into(), *score));
        let mut pair = Pair { set: SortedSet::from_sorted(members, LIMITS), model };
        pair.check_range(0..count);
        pair.remove(&member(count - 1));
        (0..40).for_each(|number| pair.put(member(count + number), (number * count / 100) as f64));
        pair.check_ranks_of((count / 4) as f64);
        pair.check_range(0..pair.model.len());
    }
}

#[test]
fn integers_of_one_score_sort_as_text() {
    let mut pair = Pair::default();
    for (member, score) in [("10", 1.0), ("9", 1.0), ("-5", 1.0), ("a", 1.0), ("100000", 0.5)] {
        pair.put(member.into(), score);
    }
    pair.check_range(0..5);
}

#[test]
fn cuts_by_name_bound_members_of_one_score() {
    for count in [10, 3000] {
        let members = Vec::from_iter((0..count).map(member));
        let set =
            SortedSet::from_sorted(members.iter().map(|member| (member[..].into(), 0.0)), LIMITS);
        for (rank, member) in members.iter().enumerate() {
            assert_eq!(set.ranks_between(Cut::Start, Cut::BeforeMember(member)), 0..rank);
            assert_eq!(set.ranks_between(Cut::AfterMember(member), Cut::End), rank + 1..count);
        }
    }
}

#[test]
fn a_short_member_takes_under_sixty_bytes_in_any_order_of_arrival() {
    const MEMBERS: usize = 20_000;
    let scores: [fn(usize) -> usize; 2] = [|number| number, |number| number * number % 1_000_003];
    for score in scores {
        let mut set = SortedSet::default();
        (0..MEMBERS)
            .for_each(|number| set.update(&member(number), LIMITS, |_| Some(score(number) as f64)));
        assert!(set.heap_bytes() < MEMBERS * 60, "{} bytes", set.heap_bytes());
    }
}
