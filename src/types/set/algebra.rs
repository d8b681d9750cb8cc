//! Intersections, unions and differences, in time linear in what they must look at.

use super::{Member, Set, SetLimits};
use crate::number::parse_integer;
use crate::types::packed::Packed;

impl Set {
    /// The members that all the sets have. It walks the smallest, and asks the next smallest first.
    pub fn common_members(mut sets: Vec<&Self>) -> impl Iterator<Item = Member<'_>> {
        sets.sort_by_key(|set| set.len());
        let smallest = sets.first().copied().into_iter().flat_map(Self::iter);
        smallest.filter(move |member| sets[1..].iter().all(|set| set.contains(member)))
    }

    pub fn intersection(sets: Vec<&Self>, limits: SetLimits) -> Self {
        let members = Vec::from_iter(Self::common_members(sets));
        let are_integers = members.iter().all(|member| parse_integer(member).is_some());
        // Starting as an array would sort the integers that come before the first other member.
        let empty = if are_integers { Self::default() } else { Self::Packed(Packed::default()) };
        empty.extended(members, limits)
    }

    pub fn union(sets: &[&Self], limits: SetLimits) -> Self {
        Self::default().extended(sets.iter().flat_map(|set| set.iter()), limits)
    }

    /// The members that none of the others have.
    pub fn difference(&self, others: &[&Self], limits: SetLimits) -> Self {
        if is_probing_cheaper(self.len(), others.iter().map(|other| other.len())) {
            let is_unique = |member: &Member| !others.iter().any(|other| other.contains(member));
            return Self::default().extended(self.iter().filter(is_unique), limits);
        }
        let mut rest = Self::union(&[self], limits);
        for member in others.iter().flat_map(|other| other.iter()) {
            rest.remove(&member);
        }
        rest
    }

    fn extended<'a>(
        mut self,
        members: impl IntoIterator<Item = Member<'a>>,
        limits: SetLimits,
    ) -> Self {
        for member in members {
            self.insert(&member, limits);
        }
        self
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
