use proptest::collection::vec;
use proptest::prelude::*;

use super::digest::{Centroid, Digest};
use super::distribution::Distribution;
use super::stored::TYPE;
use crate::testing::seeded;
use crate::values::testing::{damaged, read, written};

fn add(digest: &mut Digest, values: &[f64]) {
    values.iter().for_each(|&mean| digest.add(Centroid { mean, weight: 1 }));
}

fn awkward_values() -> impl Strategy<Value = Vec<f64>> {
    let extreme = prop::sample::select(vec![f64::MAX, f64::MIN, -0.0]);
    vec(prop_oneof![(0..9).prop_map(f64::from), -1e3..1e3, extreme], 0..150)
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn quantiles_and_ranks_are_near_those_of_the_sorted_values(mut values in vec(-1e6..1e6, 1..3000)) {
        let mut digest = Digest::new(100).unwrap();
        add(&mut digest, &values);
        values.sort_by(f64::total_cmp);
        let (distribution, count) = (Distribution::of(&digest).unwrap(), values.len() as f64);
        prop_assert_eq!(distribution.quantile(0.0), values[0]);
        prop_assert_eq!(distribution.quantile(1.0), values[values.len() - 1]);
        for share in [0.001, 0.1, 0.5, 0.75, 0.99] {
            let (tolerance, value) = (0.02 + 1.5 / count, distribution.quantile(share));
            let true_share = values.partition_point(|&it| it < value) as f64 / count;
            prop_assert!((true_share - share).abs() < tolerance);
            prop_assert!((distribution.share_below(value) - share).abs() < tolerance);
        }
    }

    #[test]
    fn a_digest_that_was_loaded_goes_on_as_the_one_that_was_saved(
        (compression, before, after) in (1..12u64, awkward_values(), awkward_values()),
        seed: u64,
    ) {
        let mut saved = Digest::new(compression).unwrap();
        add(&mut saved, &before);
        let mut loaded: Digest = read(&TYPE, &written(&saved)).unwrap();
        prop_assert_eq!(loaded.merged_centroids(), saved.merged_centroids());
        add(&mut saved, &after);
        add(&mut loaded, &after);
        prop_assert_eq!(written(&loaded), written(&saved));

        for mut forged in damaged::<Digest>(&TYPE, &written(&saved), seed) {
            if forged.check_room(after.len() as u64).is_ok() {
                add(&mut forged, &after);
            }
            prop_assert!(Distribution::of(&forged).is_none_or(|it| it.quantile(0.5).is_finite()));
            prop_assert!(read::<Digest>(&TYPE, &written(&forged)).is_ok());
        }
    }
}
