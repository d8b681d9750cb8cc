use std::collections::BTreeMap;

use fastrand::Rng;

use super::*;
use crate::values::value::move_everything;

fn element(random: &mut Rng) -> Vec<u8> {
    match random.u8(..40) {
        0 => vec![random.u8(..); random.usize(..3000)],
        1..20 => (random.i64(..) >> random.u32(..64)).to_string().into(),
        _ => vec![random.u8(..); random.usize(..12)],
    }
}

#[test]
fn it_acts_as_a_sorted_map() {
    for seed in 0..8 {
        let (random, mut array, mut model) =
            (&mut Rng::with_seed(seed), Array::default(), BTreeMap::new());
        let index = |random: &mut Rng| match seed % 4 {
            0 => random.u64(..50),
            1 => random.u64(..20_000),
            2 => LAST_INDEX - random.u64(..500),
            _ => random.u64(ALL_INDEXES) >> random.u32(..64),
        };
        for step in 0..if cfg!(miri) { 100 } else { 12_000 } {
            let (at, text) = (index(random), element(random));
            let near = at..=at.saturating_add(random.u64(..150)).min(LAST_INDEX);
            if random.u16(..300) == 0 {
                let removed = model.extract_if(near.clone(), |_, _| true).count();
                assert_eq!(array.remove(near.clone()), removed);
            } else if random.u8(..5) == 0 {
                assert_eq!(array.remove(at..=at), model.remove(&at).into_iter().count());
            } else {
                assert_eq!(array.set(at, Atom::of(&text)), model.insert(at, text).is_none());
            }
            let other = index(random);
            assert_eq!(array.get(other), model.get(&other).map(|text| Atom::of(text)));
            assert_eq!(array.count(), model.len());
            assert_eq!(array.len(), model.last_key_value().map_or(0, |(last, _)| last + 1));
            if step % 500 == 0 {
                move_everything(&mut array);
                for range in [near, ALL_INDEXES] {
                    let expected =
                        model.range(range.clone()).map(|(at, text)| (*at, Atom::of(text)));
                    assert!(array.items(range.clone()).eq(expected.clone()));
                    assert!(array.items(range).rev().eq(expected.rev()));
                }
            }
        }
        assert_eq!(array.remove(ALL_INDEXES), model.len());
        assert!(array.heap_bytes() <= 128);
    }
}

#[test]
fn a_dense_array_is_as_small_in_whatever_order_it_was_filled() {
    let mut indexes = Vec::from_iter(0..if cfg!(miri) { 128 } else { 1 << 15 });
    for order in 0..3 {
        match order {
            1 => indexes.reverse(),
            2 => Rng::with_seed(1).shuffle(&mut indexes),
            _ => {}
        }
        let mut array = Array::default();
        indexes.iter().for_each(|&index| _ = array.set(index, Atom::Integer(1_000_000)));
        let [dense, sparse] = array.tally_slices();
        assert_eq!((dense.slices * SLICE_SIZE, sparse.slices), (indexes.len(), 0));
        assert!(array.heap_bytes() < 6 * indexes.len());
    }
}
