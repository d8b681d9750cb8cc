use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::select;

use super::{Member, Set, SetLimits};
use crate::collections::PackLimits;
use crate::testing::seeded;
use crate::values::Value;
use crate::values::value::move_everything;

type Model = BTreeSet<Vec<u8>>;

const LIMITS: SetLimits =
    SetLimits { most_integers: 12, packing: PackLimits { most_items: 16, longest_item: 20 } };

fn member() -> impl Strategy<Value = Vec<u8>> {
    prop_oneof![
        30 => (-9..9i64).prop_map(|small| small.to_string()),
        6 => select(&[32_767, 32_768, -32_769, 1 << 31, i64::MIN, i64::MAX])
            .prop_map(|wide| wide.to_string()),
        2 => select(&["", "a", "b", "01", "-0", "longer than twenty bytes"]).prop_map(String::from),
        2 => (15..35usize).prop_map(|length| "a".repeat(length)),
        1 => Just("0123abcd-ef45-6789-0a1b-2c3d4e5f6f70".to_owned()),
        2 => (15..19usize).prop_map(|length| "\0".repeat(length)),
    ]
    .prop_map(String::into_bytes)
}

fn set_of(members: &Model) -> Set {
    let mut set = Set::default();
    assert!(members.iter().all(|member| set.insert(member, LIMITS)));
    set
}

fn contents(set: &Set) -> Model {
    let members = Model::from_iter(set.iter().map(|member| member.to_vec()));
    assert_eq!(members.len(), set.len());
    members
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn behaves_as_a_set(edits in prop::collection::vec((0..13, member()), 0..80)) {
        let (mut set, mut model) = (Set::default(), Model::new());
        for (choice, member) in edits {
            prop_assert_eq!(set.contains(&member), model.contains(&member));
            match choice {
                0 => {
                    let count = model.len().min(2);
                    let taken = set.take_random(count);
                    prop_assert_eq!(taken.len(), count);
                    prop_assert!(taken.iter().all(|member| model.remove(member)));
                }
                1 => move_everything(&mut set),
                2..5 => prop_assert_eq!(set.remove(&member), model.remove(&member)),
                _ => prop_assert_eq!(set.insert(&member, LIMITS), model.insert(member)),
            }
            prop_assert_eq!(&contents(&set), &model);
            prop_assert!(set.random().map_or(model.is_empty(), |member| model.contains(&*member)));
        }
    }

    #[test]
    fn a_set_made_at_once_is_as_one_grown_by_members(members in prop::collection::vec(member(), 0..40)) {
        let mut grown = Set::default();
        let different = Vec::from_iter(members.iter().filter(|member| grown.insert(member, LIMITS)));
        let made = Set::grown_from(different.iter().map(|member| Member::Borrowed(member)).collect(), LIMITS);
        prop_assert_eq!((made.encoding(), contents(&made)), (grown.encoding(), contents(&grown)));
        prop_assert!(made.encoding() == "hashtable" || made.iter().eq(grown.iter()));
    }

    #[test]
    fn algebra_agrees_with_the_model(
        models in prop::collection::vec(prop::collection::btree_set(member(), 0..20), 1..9)
    ) {
        let sets = Vec::from_iter(models.iter().map(set_of));
        let sets = Vec::from_iter(&sets);
        let folded = |combine: fn(&Model, &Model) -> Model| {
            models[1..].iter().fold(models[0].clone(), |sum, model| combine(&sum, model))
        };
        prop_assert_eq!(contents(&Set::union(&sets, LIMITS)), folded(|a, b| a | b));
        prop_assert_eq!(contents(&sets[0].difference(&sets[1..], LIMITS)), folded(|a, b| a - b));
        prop_assert_eq!(contents(&Set::intersection(sets, LIMITS)), folded(|a, b| a & b));
    }

    #[test]
    fn a_union_of_integers_leaves_their_array_at_the_limit(
        arrays in prop::collection::vec(prop::collection::btree_set(-9..9i64, 0..12), 1..4)
    ) {
        let as_text = |array: &BTreeSet<i64>| {
            Model::from_iter(array.iter().map(|integer| integer.to_string().into_bytes()))
        };
        let sets = Vec::from_iter(arrays.iter().map(|array| set_of(&as_text(array))));
        let grown = set_of(&arrays.iter().flat_map(as_text).collect());
        let union = Set::union(&Vec::from_iter(&sets), LIMITS);
        prop_assert_eq!((union.encoding(), contents(&union)), (grown.encoding(), contents(&grown)));
    }
}

#[test]
fn a_short_member_of_a_large_set_takes_under_twenty_six_bytes() {
    const MEMBERS: usize = 20_000;
    let set =
        set_of(&(0..MEMBERS).map(|number| format!("member:{number:06}").into_bytes()).collect());
    assert!((MEMBERS * 16..MEMBERS * 26).contains(&set.heap_bytes()), "{} bytes", set.heap_bytes());
}

fn short_and_long(short: usize, long: usize) -> Model {
    let short = (0..short).map(|number| format!("{number:016}"));
    short.chain((0..long).map(|number| format!("{number:z>17}"))).map(String::into_bytes).collect()
}

#[test]
fn a_scan_visits_short_and_long_members_once_each() {
    for (short, long) in [(3000, 2000), (0, 2000), (2000, 0), (1, 2000)] {
        let model = short_and_long(short, long);
        let (set, mut seen, mut cursor) = (set_of(&model), Vec::new(), None);
        while cursor != Some(0) {
            let visit = |member: &[u8]| seen.push(member.to_vec());
            cursor = Some(set.scan_page(cursor.unwrap_or(0), 10, visit));
        }
        seen.sort();
        assert_eq!(seen, Vec::from_iter(model));
    }
}

#[test]
fn integers_and_identifiers_lie_in_the_buckets_and_are_scanned_once_each() {
    const MEMBERS: usize = 20_000;
    let integer: fn(usize) -> String = |number| (number * 7919).to_string();
    let uuid: fn(usize) -> String = |number| format!("{number:08x}-0000-4000-8000-00000000beef");
    for (member, most_bytes) in [(integer, 13), (uuid, 26)] {
        let model = Model::from_iter((0..MEMBERS).map(|number| member(number).into_bytes()));
        let (set, mut seen, mut cursor) = (set_of(&model), Vec::new(), None);
        assert!(set.heap_bytes() < MEMBERS * most_bytes, "{} bytes", set.heap_bytes());
        assert!(model.iter().all(|member| set.contains(member)));
        while cursor != Some(0) {
            cursor =
                Some(set.scan_page(cursor.unwrap_or(0), 10, |member| seen.push(member.to_vec())));
        }
        seen.sort();
        assert_eq!(seen, Vec::from_iter(model));
    }
}

#[test]
fn short_and_long_members_are_drawn_alike() {
    let set = set_of(&short_and_long(900, 100));
    fastrand::seed(1);
    let long_draws = (0..10_000).filter(|_| set.random().unwrap().len() == 17).count();
    // Seven standard deviations either way.
    assert!((790..=1210).contains(&long_draws), "{long_draws}");
}
