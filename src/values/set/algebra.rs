//! Intersections, unions and differences, in time linear in what they must look at.

use std::collections::HashSet;
use std::ptr;

use indexmap::IndexSet;

use super::{Hashed, Integers, Member, Set, SetLimits, pack};
use crate::collections::UnalignedBox;
use crate::number::parse_integer;

impl Set {
    /// The members that all the sets have. It walks the smallest, and asks the next smallest first.
    pub fn common_members(mut sets: Vec<&Self>) -> Box<dyn Iterator<Item = Member<'_>> + '_> {
        sets.sort_by_key(|set| set.len());
        match sets.first().copied() {
            None => Box::new(std::iter::empty()),
            // Only those that stay are turned into text.
            Some(Self::Integers(integers)) => {
                let is_common =
                    move |&integer: &i64| sets[1..].iter().all(|set| set.contains_integer(integer));
                Box::new(integers.iter().filter(is_common).map(Member::from_integer))
            }
            Some(smallest) => Box::new(
                smallest
                    .iter()
                    .filter(move |member| sets[1..].iter().all(|set| set.contains(member))),
            ),
        }
    }

    pub fn intersection(sets: Vec<&Self>, limits: SetLimits) -> Self {
        let members = Vec::from_iter(Self::common_members(sets));
        // Growing would sort the integers that come before the first other member, and Redis does not.
        if members.iter().all(|member| parse_integer(member).is_some()) {
            Self::grown_from(members, limits)
        } else {
            Self::packed_or_hashed(&members, limits)
        }
    }

    pub fn union(sets: &[&Self], limits: SetLimits) -> Self {
        let Some(&largest) = sets.iter().max_by_key(|set| set.len()) else {
            return Self::default();
        };
        if let Self::Hashed(hashed) = largest
            && hashed.len() > limits.most_integers.max(limits.packing.most_items)
        {
            let (mut union, others) =
                (hashed.clone(), sets.iter().filter(|&&set| !ptr::eq(set, largest)));
            others.flat_map(|set| set.iter()).for_each(|member| _ = union.insert(&member));
            return Self::Hashed(union);
        }
        if let Some(arrays) = Option::<Vec<_>>::from_iter(sets.iter().map(|set| set.integers())) {
            let different: HashSet<_, ahash::RandomState> = arrays.into_iter().flatten().collect();
            return Self::of_integers(different.into_iter().collect(), limits);
        }
        let mut members =
            IndexSet::with_capacity_and_hasher(largest.len(), ahash::RandomState::new());
        sets.iter().flat_map(|set| set.iter()).for_each(|member| _ = members.insert(member));
        Self::grown_from(members.into_iter().collect(), limits)
    }

    /// The members that none of the others have.
    pub fn difference(&self, others: &[&Self], limits: SetLimits) -> Self {
        if is_probing_cheaper(self.len(), others.iter().map(|other| other.len())) {
            if let Some(integers) = self.integers() {
                let is_unique = |&own: &i64| !others.iter().any(|set| set.contains_integer(own));
                return Self::of_integers(integers.filter(is_unique).collect(), limits);
            }
            let is_unique = |member: &Member| !others.iter().any(|other| other.contains(member));
            return Self::grown_from(self.iter().filter(is_unique).collect(), limits);
        }
        let mut rest = Self::grown_from(self.iter().collect(), limits);
        for member in others.iter().flat_map(|other| other.iter()) {
            rest.remove(&member);
        }
        rest
    }

    /// What inserting these different members one at a time would make of an empty set.
    pub(super) fn grown_from(mut members: Vec<Member>, limits: SetLimits) -> Self {
        let leading = members.iter().take(limits.most_integers.saturating_add(1));
        let leading = Vec::from_iter(leading.map_while(|member| parse_integer(member)));
        if leading.len() > limits.most_integers {
            return Self::Hashed(UnalignedBox::new(Hashed::of(&members)));
        }
        let integers = Integers::new(leading);
        if integers.len() == members.len() {
            return Self::Integers(integers);
        }
        // They were an array, and so in order, until the first other member came.
        members.splice(..integers.len(), integers.iter().map(Member::from_integer));
        Self::packed_or_hashed(&members, limits)
    }

    /// [`Self::grown_from`], without turning integers into text where that is not needed.
    fn of_integers(integers: Vec<i64>, limits: SetLimits) -> Self {
        if integers.len() <= limits.most_integers {
            return Self::Integers(Integers::new(integers));
        }
        Self::grown_from(integers.into_iter().map(Member::from_integer).collect(), limits)
    }

    fn packed_or_hashed(members: &[Member], limits: SetLimits) -> Self {
        if limits.packing.admit(members.len(), members.iter().map(AsRef::as_ref)) {
            Self::Packed(pack(members.iter()))
        } else {
            Self::Hashed(UnalignedBox::new(Hashed::of(members)))
        }
    }

    fn contains_integer(&self, integer: i64) -> bool {
        match self {
            Self::Integers(integers) => integers.contains(integer),
            _ => self.contains(&Member::from_integer(integer)),
        }
    }
}

/// Whether a difference is quicker found by looking for each member of the first collection in all
/// the others than by walking them all. A search stops at its first hit, so it counts for half.
pub fn is_probing_cheaper(
    first_len: usize,
    other_lens: impl ExactSizeIterator<Item = usize>,
) -> bool {
    first_len.saturating_mul(other_lens.len() + 1) / 2 <= first_len + other_lens.sum::<usize>()
}
