//! Picking the first few of many matches.

use std::cmp::Ordering;

use roaring::RoaringBitmap;

use super::Matcher;
use crate::modules::search::store::DocId;
use crate::resp::Result;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Ascending,
    Descending,
}

impl Order {
    pub fn apply(self, ascending: Ordering) -> Ordering {
        if self == Self::Ascending { ascending } else { ascending.reverse() }
    }

    /// Whatever has no key comes last, in either order.
    pub fn of_keys<K>(
        self,
        a: Option<K>,
        b: Option<K>,
        compare: impl FnOnce(K, K) -> Ordering,
    ) -> Ordering {
        match (a, b) {
            (Some(a), Some(b)) => self.apply(compare(a, b)),
            (a, b) => b.is_some().cmp(&a.is_some()),
        }
    }
}

impl Matcher<'_> {
    /// The best scores first, and of equal ones the document that was written first.
    pub fn best(
        self,
        scored: impl Iterator<Item = (DocId, f64)>,
        count: usize,
    ) -> Result<Vec<DocId>> {
        self.first(scored, count, Order::Ascending, |a, b| b.total_cmp(a))
    }

    /// The first `count` by a key. Equal ones are in the order of their writing, or its reverse.
    pub fn first_by<K>(
        self,
        docs: &RoaringBitmap,
        count: usize,
        order: Order,
        key: impl Fn(DocId) -> Option<K>,
        compare: impl Fn(&K, &K) -> Ordering,
    ) -> Result<Vec<DocId>> {
        let keyed = docs.iter().map(|doc| (doc, key(doc)));
        self.first(keyed, count, order, |a, b| order.of_keys(a.as_ref(), b.as_ref(), &compare))
    }

    fn first<K>(
        self,
        keyed: impl Iterator<Item = (DocId, K)>,
        count: usize,
        ties: Order,
        compare: impl Fn(&K, &K) -> Ordering,
    ) -> Result<Vec<DocId>> {
        let stamp = |doc| self.store.documents.stamp(doc);
        let compare = |a: &(DocId, K), b: &(DocId, K)| {
            compare(&a.1, &b.1).then_with(|| ties.apply(stamp(a.0).cmp(&stamp(b.0))))
        };
        let Some(last) = count.checked_sub(1) else { return Ok(Vec::new()) };
        // When there are twice as many as are wanted the worse half goes, and the last that stays
        // turns most later ones away at once.
        let (mut kept, mut has_bar) = (Vec::new(), false);
        for candidate in keyed {
            self.timer.spend(1)?;
            if !has_bar || compare(&candidate, &kept[last]).is_lt() {
                kept.push(candidate);
                if kept.len() > count.saturating_mul(2) {
                    kept.select_nth_unstable_by(last, compare);
                    kept.truncate(count);
                    has_bar = true;
                }
            }
        }
        kept.sort_unstable_by(compare);
        Ok(kept.into_iter().take(count).map(|(doc, _)| doc).collect())
    }
}
