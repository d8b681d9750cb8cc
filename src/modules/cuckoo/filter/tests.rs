use proptest::collection::vec;
use proptest::prelude::*;

use super::*;
use crate::testing::seeded;
use crate::values::ModuleValue;
use crate::values::testing::{damaged, read, written};

fn parameters() -> impl Strategy<Value = Parameters> {
    (1..5u16, 1..30u16, 0..3u16).prop_map(|(bucket_size, most_iterations, expansion)| Parameters {
        bucket_size,
        most_iterations,
        expansion,
    })
}

proptest! {
    #![proptest_config(seeded(100))]

    /// Among layers of different sizes, removing an item can take the slot of another.
    #[test]
    fn no_item_is_lost_to_moves_or_removals_and_a_refusal_changes_nothing(
        parameters in parameters(),
        steps in vec((any::<u8>(), prop::bool::weighted(0.75)), 0..200),
    ) {
        let (mut filter, mut counts) = (Cuckoo::new(16, parameters).unwrap(), [0; 256]);
        for (item, adds) in steps {
            let (before, count) = (written(&filter), &mut counts[usize::from(item)]);
            if adds {
                match filter.add(&[item], MOST_LAYERS) {
                    Ok(()) => *count += 1,
                    Err(refusal) => prop_assert_eq!((refusal, written(&filter)), (Refusal::Full, before)),
                }
            } else if *count > 0 && parameters.expansion < 2 {
                prop_assert!(filter.remove(&[item]));
                *count -= 1;
            }
        }
        filter.compact(true);
        prop_assert_eq!(filter.items as usize, counts.iter().sum::<usize>());
        prop_assert!((0..=255).zip(counts).all(|(item, count)| filter.count(&[item]) >= count));
    }

    #[test]
    fn a_damaged_filter_is_refused_or_usable(parameters in parameters(), seed: u64) {
        let mut filter = Cuckoo::new(8, parameters).unwrap();
        (0..20).for_each(|item| _ = filter.add(&[item], MOST_LAYERS));
        for mut forged in damaged::<Cuckoo>(filter.module_type(), &written(&filter), seed) {
            (0..9).for_each(|item| _ = (forged.remove(&[item]), forged.add(&[item, 1], 4)));
            prop_assert!(read::<Cuckoo>(filter.module_type(), &written(&forged)).is_ok());
        }
    }
}
