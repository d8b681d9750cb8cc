use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::sample::Index;

use super::*;
use crate::testing::seeded;

type Fields = Vec<(Vec<u8>, Vec<u8>)>;

const LIMITS: BlockLimits = BlockLimits { bytes: 400, entries: 5 };
const CONSUMERS: [&[u8]; 3] = [b"ann", b"bob", b"cy"];

#[derive(Clone, Debug)]
enum Edit {
    Push { millis_later: u64, fields: Fields },
    Delete(Index),
    Trim { kept: usize, by_id: bool, is_approximate: bool },
    TrimEven,
}

fn edit() -> impl Strategy<Value = Edit> {
    let string = prop_oneof![4 => 0..2usize, 1 => 126..130usize].prop_map(|len| vec![b'x'; len]);
    let fields = prop::collection::vec((string.clone(), string), 1..3);
    prop_oneof![
        12 => (prop_oneof![0..2u64, 0..1u64 << 55], fields)
            .prop_map(|(millis_later, fields)| Edit::Push { millis_later, fields }),
        3 => any::<Index>().prop_map(Edit::Delete),
        1 => (0..20usize, any::<bool>(), any::<bool>())
            .prop_map(|(kept, by_id, is_approximate)| Edit::Trim { kept, by_id, is_approximate }),
        1 => Just(Edit::TrimEven),
    ]
}

fn apply(edit: Edit, log: &mut Log, model: &mut Vec<(Id, Fields)>) {
    let trim =
        |threshold, is_approximate| Trim { threshold, is_approximate, most_entries: usize::MAX };
    match edit {
        Edit::Push { millis_later, fields } => {
            let next = log.metadata().last_id.next().unwrap();
            let id = Id { millis: next.millis + millis_later, ..next };
            log.push(id, fields.iter().map(|(name, value)| (&name[..], &value[..])), LIMITS);
            model.push((id, fields));
        }
        Edit::Delete(_) if model.is_empty() => assert!(!log.delete(Id::MAX)),
        Edit::Delete(index) => {
            let (id, _) = model.remove(index.index(model.len()));
            assert!(log.delete(id) && !log.delete(id));
        }
        Edit::Trim { kept, by_id, is_approximate } => {
            let excess = model.len().saturating_sub(kept);
            let lowest = model.get(excess).map_or(Id::MAX, |(id, _)| *id);
            let threshold =
                if by_id { Threshold::LowestId(lowest) } else { Threshold::Length(kept) };
            let Trimmed { count, through } = log.trim(trim(threshold, is_approximate));
            assert!(excess - count <= if is_approximate { LIMITS.entries } else { 0 });
            assert_eq!(model.partition_point(|(id, _)| *id <= through), count);
            model.drain(..count);
        }
        Edit::TrimEven => {
            log.trim_each(trim(Threshold::Length(0), false), |id| id.millis % 2 == 0);
            model.retain(|(id, _)| id.millis % 2 == 1);
        }
    }
}

fn owned(entry: StreamEntry) -> (Id, Fields) {
    (entry.id, entry.fields.map(|(name, value)| (name.to_vec(), value.to_vec())).collect())
}

fn id(millis: u64) -> Id {
    Id { millis, sequence: 0 }
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn a_log_behaves_as_a_vector(edits in prop::collection::vec((edit(), any::<[Index; 2]>()), 0..80)) {
        let (mut log, mut model) = (Log::default(), Vec::new());
        for (edit, bounds) in edits {
            apply(edit, &mut log, &mut model);
            prop_assert_eq!(log.len(), model.len());
            prop_assert_eq!(log.last().map(owned), model.last().cloned());
            let [start, end] = bounds.map(|index| {
                model.get(index.index(model.len() + 1)).map_or(Id::MAX, |(id, _)| *id)
            });
            let within = model.iter().filter(|(id, _)| (start..=end).contains(id)).cloned();
            prop_assert!(log.range(start..=end).map(owned).eq(within.clone()));
            prop_assert!(log.range_backwards(start..=end).map(owned).eq(within.rev()));
        }
        let mut copy = log.clone();
        prop_assert!(copy.after(Id::ZERO).map(owned).eq(model.clone()));
        apply(Edit::Trim { kept: 0, by_id: false, is_approximate: false }, &mut copy, &mut model);
        prop_assert!(copy.block_count() == 0 && copy.heap_bytes() < 200);
    }

    #[test]
    fn a_group_keeps_its_indexes_in_step(
        edits in prop::collection::vec((0..10u8, 1..12u64, 0..CONSUMERS.len(), 0..4i64), 0..80)
    ) {
        let mut group = Group::new(GroupPosition { last_delivered: Id::ZERO, entries_read: None });
        // In the order of delivery: the id, and unless it is released the time and the owner.
        let mut model = Vec::<(Id, Option<(i64, &[u8])>)>::new();
        for (step, (action, millis, consumer, time)) in edits.into_iter().enumerate() {
            let (id, consumer) = (id(millis), CONSUMERS[consumer]);
            group.add_consumer(consumer, 0);
            let removed = model.extract_if(.., |(other, owner)| match action {
                0 => owner.is_some_and(|(_, owner)| owner == consumer),
                _ => *other == id,
            }).count();
            match action {
                0 => prop_assert_eq!(group.remove_consumer(consumer), Some(removed)),
                1 | 2 => prop_assert_eq!(group.acknowledge(id), removed == 1),
                3 => {
                    group.release(id, 1);
                    model.push((id, None));
                }
                _ => {
                    group.assign(id, consumer, Delivery { time, count: 1 });
                    model.push((id, Some((time, consumer))));
                }
            }
            let owners = BTreeMap::from_iter(model.iter().map(|(id, owner)| (*id, owner.map(|(_, name)| name))));
            let all = group.pending_in(Id::ZERO..=Id::MAX).map(|(id, pending)| (id, pending.owner.as_deref()));
            prop_assert!(all.eq(owners.clone()));
            let own = owners.iter().filter(|(_, owner)| **owner == Some(consumer)).map(|(id, _)| *id);
            prop_assert!(group.pending_for(consumer, Id::ZERO..=Id::MAX).map(|(id, _)| id).eq(own));
            prop_assert_eq!(group.released_count(), owners.values().filter(|owner| owner.is_none()).count());
            if step > 20 {
                model.sort_by_key(|(_, owner)| owner.map(|(time, _)| time));
                prop_assert!(group.pending_by_age().map(|(id, _)| id).eq(model.iter().map(|(id, _)| *id)));
            }
        }
    }

    #[test]
    fn producers_remember_what_is_in_the_window(
        sends in prop::collection::vec((0..CONSUMERS.len(), 0..6u8, 0..900u64), 0..60)
    ) {
        let window = Window { seconds: 3, messages: 3 };
        let (mut producers, mut model, mut now) = (Producers::default(), Vec::<(usize, u8, Id)>::new(), 0);
        for (producer, message, pause) in sends {
            now += pause;
            producers.sweep(window, now as i64);
            model.retain(|(.., id)| id.millis + 3000 > now);
            let known = model.iter().find(|sent| (sent.0, sent.1) == (producer, message)).map(|sent| sent.2);
            prop_assert_eq!(producers.find(CONSUMERS[producer], &[message]), known);
            if known.is_none() {
                producers.record(CONSUMERS[producer], &[message], id(now), window, now as i64);
                model.push((producer, message, id(now)));
                if let Some(evicted) = (0..model.len()).rev().filter(|&at| model[at].0 == producer).nth(3) {
                    model.remove(evicted);
                }
            }
            prop_assert_eq!(producers.message_count(), model.len());
        }
        producers.sweep(window, now as i64 + 3000);
        prop_assert_eq!((producers.count(), producers.heap_bytes(), producers.next_sweep()), (0, 0, None));
    }
}

#[test]
fn an_entry_with_the_usual_names_costs_little_more_than_its_values() {
    let mut log = Log::default();
    for millis in 1..=10_000 {
        let fields = [(&b"temperature"[..], &b"21.5"[..]), (b"humidity", b"40")];
        log.push(id(millis), fields.into_iter(), BlockLimits { bytes: 4096, entries: 100 });
    }
    assert!(log.heap_bytes() < 14 * log.len(), "{}", log.heap_bytes());
}
