use proptest::collection::vec;
use proptest::prelude::*;

use super::*;
use crate::modules::timeseries::aggregate::{Aggregator, Grid};
use crate::modules::timeseries::rule::Rule;
use crate::testing::seeded;
use crate::values::testing::{damaged, read, written};

fn series_with_every_rule(encoding: Encoding) -> Series {
    let options = Options { retention: 300, chunk_size: 48, ..Options::default() };
    let mut series = Series::new(options, encoding, Vec::new());
    let grid = Grid { duration: 70, alignment: 3 };
    let rule =
        |&(aggregator, name): &(_, &str)| Rule::new(name.as_bytes().into(), aggregator, grid);
    series.relink(|_, rules| rules.extend(Aggregator::ALL.iter().map(rule)));
    series
}

fn add(series: &mut Series, samples: &[(i64, i32)]) {
    for &(distance, tenths) in samples {
        let time = series.newest.time.saturating_add(distance).max(0);
        let sample = Sample { time, value: f64::from(tenths) / 10.0 };
        if let Ok(placement) = series.insert(sample, DuplicatePolicy::Sum) {
            series.compact(sample, placement);
        }
    }
}

fn samples() -> impl Strategy<Value = Vec<(i64, i32)>> {
    vec((prop_oneof![6 => 0..30i64, 1 => -200..0i64], -50..50), 0..80)
}

fn encoding() -> impl Strategy<Value = Encoding> {
    prop::sample::select(vec![Encoding::Compressed, Encoding::Uncompressed])
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn a_series_that_was_loaded_goes_on_as_the_one_that_was_saved(
        (encoding, before, after) in (encoding(), samples(), samples()),
    ) {
        let mut saved = series_with_every_rule(encoding);
        add(&mut saved, &before);
        let mut loaded: Series = read(&TYPE, &written(&saved)).unwrap();
        add(&mut saved, &after);
        add(&mut loaded, &after);
        prop_assert_eq!(written(&loaded), written(&saved));
    }

    #[test]
    fn a_damaged_series_is_refused_or_usable(
        (encoding, samples, seed) in (encoding(), samples(), any::<u64>()),
    ) {
        let mut series = series_with_every_rule(encoding);
        add(&mut series, &samples);
        for mut forged in damaged::<Series>(&TYPE, &written(&series), seed) {
            add(&mut forged, &samples[..samples.len().min(5)]);
            prop_assert!(read::<Series>(&TYPE, &written(&forged)).is_ok());
        }
    }
}
