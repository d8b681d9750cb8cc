use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;

use super::{Hint, Table, position};
use crate::collections::Record;
use crate::testing::seeded;

type Numbers = Table<Record<u32>>;

fn set(table: &mut Numbers, number: u32, present: bool) -> bool {
    let key = number.to_le_bytes();
    let record = present.then(|| Record::new(number, &key, b""));
    table.update(&key, |item| std::mem::replace(item, record).is_some())
}

fn filled(count: u32) -> Numbers {
    let mut table = Table::default();
    (0..count).for_each(|number| assert!(!set(&mut table, number, true)));
    table
}

/// Runs of numbers to add or remove, long enough to split and merge segments.
fn runs() -> impl Strategy<Value = Vec<(u32, u32, bool)>> {
    prop::collection::vec((0..4000u32, 0..6000u32, any::<bool>()), 1..10)
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn behaves_as_a_set(runs in runs(), room in prop::option::of(0..10_000usize)) {
        let table = room.map_or_else(Numbers::default, Numbers::with_room);
        let (mut table, mut model) = (table, BTreeSet::new());
        for (start, length, present) in runs {
            for number in start..start + length {
                let was_present = if present { !model.insert(number) } else { model.remove(&number) };
                prop_assert_eq!(set(&mut table, number, present), was_present);
            }
            prop_assert_eq!(table.len(), model.len());
            prop_assert_eq!(&table.iter().map(|item| *item.header()).collect::<BTreeSet<_>>(), &model);
            prop_assert!(model.iter().all(|number| table.get(&number.to_le_bytes()).is_some()));
        }
    }

    #[test]
    fn a_scan_visits_each_stable_item_once_while_the_table_resizes(runs in runs()) {
        const STABLE: u32 = 300;
        let mut table = filled(STABLE);
        let (mut seen, mut cursor, mut runs) = (Vec::new(), Some(0), runs.into_iter());
        while let Some(from) = cursor {
            cursor = table.scan(from, |item| seen.push(*item.header()));
            if from % 8 == 0 && let Some((start, length, present)) = runs.next() {
                (start..start + length).for_each(|number| _ = set(&mut table, STABLE + number, present));
            }
        }
        seen.retain(|&number| number < STABLE);
        seen.sort_unstable();
        prop_assert_eq!(seen, (0..STABLE).collect::<Vec<_>>());
    }
}

#[test]
fn a_visit_to_some_positions_finds_just_their_items_and_ends_when_told() {
    let (table, mut random) = (filled(5000), fastrand::Rng::with_seed(1));
    for width in [0, 1 << 16, 1 << 24, 1 << 31, u32::MAX] {
        let first = position(&random.u32(..5000).to_le_bytes()).min(u32::MAX - width);
        let (positions, mut seen, mut count) = (first..=first + width, Vec::new(), 0);
        table.visit_until(positions.clone(), |item| {
            seen.push(*item.header());
            false
        });
        seen.sort_unstable();
        let is_inside = |number: &u32| positions.contains(&position(&number.to_le_bytes()));
        assert_eq!(seen, Vec::from_iter((0..5000).filter(is_inside)));
        table.visit_until(positions, |_| {
            count += 1;
            count == 3
        });
        assert_eq!(count, seen.len().min(3));
    }
}

#[test]
fn memory_per_item_stays_low_as_it_grows_and_as_it_empties_in_scan_order() {
    let mut table = Numbers::default();
    for number in 0..50_000 {
        set(&mut table, number, true);
        assert!(table.heap_bytes() <= 15 * table.len() + 1024, "at {number} items");
    }
    let mut numbers: Vec<u32> = (0..50_000).collect();
    numbers.sort_by_cached_key(|number| position(&number.to_le_bytes()));
    for number in numbers {
        assert!(set(&mut table, number, false));
        assert!(table.heap_bytes() <= 33 * table.len() + 4096, "at {} items", table.len());
    }
    assert_eq!(table.heap_bytes(), 0);
}

#[test]
fn sampling_is_fair_when_segments_are_uneven() {
    let mut table = filled(8000);
    let is_thinned = |number: &u32| position(&number.to_le_bytes()) < 3 << 30 && *number > 400;
    (0..8000).filter(is_thinned).for_each(|number| _ = set(&mut table, number, false));
    fastrand::seed(1);
    let singly = Vec::from_iter((0..table.len() * 100).map(|_| table.random().unwrap()));
    let by_fives = Vec::from_iter((0..table.len() * 20).flat_map(|_| table.random_several(5)));
    for items in [singly, by_fives] {
        let mut draws = BTreeMap::new();
        items.iter().for_each(|item| *draws.entry(*item.header()).or_insert(0) += 1);
        assert_eq!((draws.len(), items.len()), (table.len(), table.len() * 100));
        // Seven standard deviations either way.
        assert!(draws.values().all(|count| (30..=170).contains(count)));
    }
}

#[test]
fn a_hint_finds_its_item_and_a_wrong_one_changes_no_result() {
    let (table, mut random) = (filled(20_000), fastrand::Rng::with_seed(1));
    for number in 0..21_000u32 {
        let key = number.to_le_bytes();
        let found = |hint, position| {
            table.find_by(hint, position, &key).map(|place| *table.at(place).header())
        };
        let (position, expected) = (position(&key), (number < 20_000).then_some(number));
        for hint in [Hint::NONE, Hint(random.u32(..1 << 16))] {
            assert_eq!(found(hint, position), expected);
        }
        if let Some((item, hint)) = table.probe(position).unwrap().probable() {
            assert_eq!(found(hint, position), expected);
            // A search from another position would not find it.
            assert!(*item.header() != number || found(hint, !position) == expected);
        }
    }
}
