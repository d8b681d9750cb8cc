use std::collections::VecDeque;

use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::{Block, BlockLimit, End, List};
use crate::testing::seeded;
use crate::values::Value;
use crate::values::value::move_everything;

#[derive(Clone, Debug)]
enum Edit {
    Push(End, Vec<u8>),
    Discard(End, usize),
    Insert(Index, Vec<u8>),
    Set(Index, Vec<u8>),
    RemoveCopies(End, Vec<u8>, usize),
    Defragment,
}

fn edit() -> impl Strategy<Value = Edit> {
    let end = || select(&[End::Left, End::Right]);
    let length = || select(&[0, 1, 1, 1, 1, 2, 254, 255, 1500, 9000]);
    let text = move || (254..=255u8, length()).prop_map(|(byte, len)| vec![byte; len]);
    let integer = || select(&["7", "-300", "1234567", "-9223372036854775808"]).prop_map(Vec::from);
    let item = move || prop_oneof![2 => text(), 1 => integer()];
    prop_oneof![
        1 => Just(Edit::Defragment),
        8 => (end(), item()).prop_map(|(end, item)| Edit::Push(end, item)),
        2 => (end(), 0..5usize).prop_map(|(end, count)| Edit::Discard(end, count)),
        2 => (any::<Index>(), item()).prop_map(|(index, item)| Edit::Insert(index, item)),
        2 => (any::<Index>(), item()).prop_map(|(index, item)| Edit::Set(index, item)),
        2 => (end(), item(), 1..5usize)
            .prop_map(|(end, item, most)| Edit::RemoveCopies(end, item, most)),
    ]
}

fn apply(edit: Edit, list: &mut List, model: &mut VecDeque<Vec<u8>>, limit: BlockLimit) {
    match edit {
        Edit::Defragment => move_everything(list),
        Edit::Push(end, item) => {
            list.push(end, &item, limit);
            model.insert(if end == End::Left { 0 } else { model.len() }, item);
        }
        Edit::Discard(end, count) => {
            list.discard(end, count, limit);
            let kept = model.len().saturating_sub(count);
            model.drain(if end == End::Left { 0..model.len() - kept } else { kept..model.len() });
        }
        Edit::Insert(index, item) => {
            let index = index.index(model.len() + 1);
            list.insert(index, &item, limit);
            model.insert(index, item);
        }
        Edit::Set(_, _) if model.is_empty() => {}
        Edit::Set(index, item) => {
            let index = index.index(model.len());
            list.set(index, &item, limit);
            model[index] = item;
        }
        Edit::RemoveCopies(end, item, most) => {
            let removed = (0..most).map_while(|_| match end {
                End::Left => model.remove(model.iter().position(|other| *other == item)?),
                End::Right => model.remove(model.iter().rposition(|other| *other == item)?),
            });
            assert_eq!(removed.count(), list.remove_copies(end, &item, most, limit));
        }
    }
}

fn blocks(list: &List) -> Vec<Block> {
    let mut copy = list.clone();
    let blocks = &copy.as_long().blocks;
    (0..blocks.count()).map(|index| blocks.get(index).clone()).collect()
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn behaves_as_a_deque(
        setting in select(&[-2i64, -1, 0, 3, 10]),
        edits in prop::collection::vec((edit(), any::<Index>()), 0..100),
    ) {
        let (mut list, mut model) = (List::default(), VecDeque::new());
        let limit = BlockLimit::new(setting);
        for (edit, start) in edits {
            apply(edit, &mut list, &mut model, limit);
            let tail = start.index(model.len() + 1)..model.len();
            prop_assert_eq!(list.len(), model.len());
            prop_assert!(list.items(End::Right).map(|item| item.to_vec()).eq(model.iter().rev().cloned()));
            prop_assert!(list.range(tail.clone()).map(|item| item.to_vec()).eq(model.range(tail).cloned()));
            prop_assert_eq!(list.peek(End::Left), model.front().map(|item| item[..].into()));
            for block in blocks(&list) {
                prop_assert!(block.len() > 0 || model.is_empty());
                prop_assert!(block.len() == 1 || limit.in_chain().admits(block.len(), block.used_bytes()));
            }
        }
        list.discard(End::Left, usize::MAX, limit);
        prop_assert_eq!(list.heap_bytes(), 0);
    }
}

#[test]
fn a_long_list_spends_little_more_than_a_byte_an_item() {
    const ITEMS: usize = 100_000;
    for end in [End::Left, End::Right] {
        let mut list = List::default();
        (0..ITEMS).for_each(|_| list.push(end, &[0; 16], BlockLimit::new(-2)));
        assert!((17.0..17.3).contains(&(list.heap_bytes() as f64 / ITEMS as f64)));
    }
}

#[test]
fn a_list_is_a_listpack_for_about_as_long_as_in_redis() {
    for (item, most) in [(&b"7"[..], 4096), (b"1234567", 1638), (&[b'x'; 16], 455)] {
        let mut list = List::default();
        (0..most - 10).for_each(|_| list.push(End::Right, item, BlockLimit::new(-2)));
        assert_eq!(list.encoding(), "listpack");
        (0..11).for_each(|_| list.push(End::Right, item, BlockLimit::new(-2)));
        assert_eq!(list.encoding(), "quicklist");
    }
}

#[test]
fn the_largest_blocks_hold_the_smallest_items() {
    let (mut list, limit) = (List::default(), BlockLimit::new(-5));
    (0..200_000).for_each(|_| list.push(End::Left, b"7", limit));
    list.insert(100_000, b"8", limit);
    assert_eq!(list.items(End::Left).count(), 200_001);
    assert_eq!(blocks(&list).iter().map(Block::len).sum::<usize>(), 200_001);
}

#[test]
fn inserting_at_one_place_and_thinning_leave_few_blocks() {
    let (mut list, limit) = (List::default(), BlockLimit::new(10));
    (0..100).for_each(|_| list.push(End::Right, b"kept", limit));
    (50..150).for_each(|index| list.insert(index, b"gone", limit));
    assert!(blocks(&list).len() <= 21);
    assert_eq!(list.remove_copies(End::Right, b"gone", usize::MAX, limit), 100);
    assert!(blocks(&list).len() <= 11);
}

#[test]
fn an_id_of_seven_digits_takes_four_bytes() {
    let mut list = List::default();
    (0..100).for_each(|_| list.push(End::Right, b"1234567", BlockLimit::new(-2)));
    assert_eq!(list.blob().unwrap().len(), 2 + 100 * 4);
}
