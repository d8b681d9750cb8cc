use std::collections::{BTreeMap, HashMap};

use proptest::prelude::*;

use super::*;
use crate::collections::table::position;
use crate::testing::seeded;
use crate::values::value::move_everything;

const ALWAYS_A_TABLE: PackLimits = PackLimits { most_items: 0, longest_item: 0 };

type Model = BTreeMap<Vec<u8>, (Vec<u8>, Option<UnixMillis>)>;

#[derive(Clone, Debug)]
enum Edit {
    Set(Vec<u8>, Vec<u8>, OldDeadline),
    Remove(Vec<u8>),
    SetDeadline(Vec<u8>, Option<UnixMillis>),
    AllowDeadlines,
    PopExpired(UnixMillis),
}

fn edit() -> impl Strategy<Value = Edit> {
    // Some of both are digits, and so integers.
    let name = || (0..60u8).prop_map(|number| vec![number; usize::from(number % 47)]);
    let value = (any::<u8>(), prop_oneof![20 => 0..20usize, 1 => 250..260usize]);
    let old = prop_oneof![Just(OldDeadline::Clear), Just(OldDeadline::Keep)];
    prop_oneof![
        8 => (name(), value, old).prop_map(|(name, (byte, len), old)| Edit::Set(name, vec![byte; len], old)),
        2 => name().prop_map(Edit::Remove),
        8 => (name(), prop::option::weighted(0.9, 0..20i64))
            .prop_map(|(name, deadline)| Edit::SetDeadline(name, deadline)),
        1 => Just(Edit::AllowDeadlines),
        1 => (0..20i64).prop_map(Edit::PopExpired),
    ]
}

fn earliest(model: &Model) -> Option<UnixMillis> {
    model.values().filter_map(|&(_, deadline)| deadline).min()
}

fn apply(edit: Edit, hash: &mut Hash, model: &mut Model, limits: PackLimits) {
    match edit {
        Edit::Set(name, value, old) => {
            assert_eq!(hash.set(&name, &value, old, limits), !model.contains_key(&name));
            let field = model.entry(name).or_default();
            *field = (value, field.1.filter(|_| old == OldDeadline::Keep));
        }
        Edit::Remove(name) => {
            hash.remove(&name);
            model.remove(&name);
        }
        Edit::SetDeadline(name, deadline) => {
            hash.set_deadline(&name, deadline);
            model.entry(name).and_modify(|field| field.1 = deadline);
        }
        Edit::AllowDeadlines => hash.allow_deadlines(),
        Edit::PopExpired(now) => {
            let expected = earliest(model).filter(|&deadline| deadline < now);
            let popped = hash.pop_expired(now).map(|name| model.remove(&name).unwrap().1.unwrap());
            assert_eq!(popped, expected);
        }
    }
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn behaves_as_a_map_in_every_encoding(
        edits in prop::collection::vec(edit(), 0..300),
        most_items in prop::sample::select(&[0, 8, 512][..]),
        longest_item in prop::sample::select(&[64, 1000][..]),
    ) {
        let (mut hash, mut model) = (Hash::default(), Model::new());
        for edit in edits {
            apply(edit, &mut hash, &mut model, PackLimits { most_items, longest_item });
            prop_assert_eq!((hash.len(), hash.next_deadline()), (model.len(), earliest(&model)));
        }
        move_everything(&mut hash);
        let expected = model.iter().map(|(name, &(ref value, deadline))| {
            Field { name: name[..].into(), value: value[..].into(), deadline }
        });
        let expected = Vec::from_iter(expected);
        let mut listed = Vec::from_iter(hash.iter());
        listed.sort();
        prop_assert_eq!(&listed, &expected);
        prop_assert!(expected.iter().all(|field| hash.get(&field.name) == Some(*field)));
        prop_assert!(hash.random().map_or(expected.is_empty(), |field| expected.contains(&field)));

        model.keys().for_each(|name| hash.remove(name));
        let empty_bytes = hash.blob().map_or(size_of::<FieldTable>(), Blob::heap_bytes);
        prop_assert!(hash.blob().is_none_or(|blob| blob.len() <= 2));
        prop_assert!(hash.is_exhausted() && hash.heap_bytes() == empty_bytes);
    }
}

#[test]
fn fields_that_share_a_position_and_a_deadline_both_expire() {
    let mut seen = HashMap::new();
    let collides = |name: [u8; 8]| seen.insert(position(&name), name).map(|other| [name, other]);
    let names = (0..u64::MAX).map(u64::to_le_bytes).find_map(collides).unwrap();

    let mut hash = Hash::default();
    hash.expect_fields(1000, ALWAYS_A_TABLE);
    for name in names {
        hash.set(&name, b"value", OldDeadline::Clear, ALWAYS_A_TABLE);
        hash.set_deadline(&name, Some(5));
    }
    assert_eq!(std::iter::from_fn(|| hash.pop_expired(6)).count(), 2);
}

#[test]
fn five_typical_fields_fit_in_128_bytes() {
    let (mut hash, limits) = (Hash::default(), PackLimits { most_items: 512, longest_item: 64 });
    for number in 0..5 {
        hash.set(&[number; 6], &[0; 16], OldDeadline::Clear, limits);
    }
    assert_eq!(hash.blob().unwrap().len(), 121);
}

#[test]
fn a_few_long_values_stay_packed_under_the_name_of_a_table() {
    let (mut hash, limits) = (Hash::default(), PackLimits { most_items: 512, longest_item: 64 });
    for number in 0..30 {
        hash.set(&[number], &[0; 65], OldDeadline::Clear, limits);
        assert_eq!((hash.encoding(), hash.blob().is_some()), ("hashtable", number <= 16));
    }
}
