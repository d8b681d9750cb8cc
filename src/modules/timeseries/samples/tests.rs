use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::prelude::*;

use super::*;
use crate::testing::seeded;

#[derive(Clone, Debug)]
enum Step {
    /// So long after the last.
    Push(i64, f64),
    ReplaceLast(f64),
    Upsert(Timestamp, f64),
    Delete(Timestamp, i64),
    Defragment,
}

fn value() -> impl Strategy<Value = f64> {
    prop_oneof![
        (-300..300, 0..9).prop_map(|(units, places)| f64::from(units) / 10f64.powi(places)),
        any::<u64>().prop_map(f64::from_bits).prop_filter("one NaN is kept", |it| !it.is_nan()),
        prop::sample::select(vec![0.0, -0.0, f64::NAN, f64::INFINITY, f64::MIN, 9.3e18, -9.3e18]),
    ]
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        12 => (1..20i64, value()).prop_map(|(interval, value)| Step::Push(interval, value)),
        2 => value().prop_map(Step::ReplaceLast),
        6 => (0..900i64, value()).prop_map(|(time, value)| Step::Upsert(time, value)),
        1 => (0..900i64, -20..300i64).prop_map(|(from, length)| Step::Delete(from, length)),
        1 => Just(Step::Defragment),
    ]
}

fn exactly(samples: impl Iterator<Item = Sample>) -> Vec<(Timestamp, u64)> {
    samples.map(|sample| (sample.time, sample.value.to_bits())).collect()
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn samples_behave_as_a_sorted_map(
        steps in vec(step(), 0..200),
        encoding in prop::sample::select(vec![Encoding::Compressed, Encoding::Uncompressed]),
        (from, to) in (0..900i64, 0..1500i64),
    ) {
        let (mut samples, mut model) = (Samples::new(encoding, 48), BTreeMap::new());
        for step in steps {
            let last = samples.last().map_or(0, |last| last.time);
            let mut upsert = |time, value: f64| {
                samples.upsert(time, 48, |old| {
                    assert_eq!(old.map(f64::to_bits), model.insert(time, value.to_bits()));
                    Some(value)
                });
            };
            match step {
                Step::ReplaceLast(value) => upsert(last, value),
                Step::Upsert(time, value) => upsert(time, value),
                Step::Push(interval, value) => {
                    samples.push(Sample { time: last + interval, value }, 48);
                    model.insert(last + interval, value.to_bits());
                }
                Step::Delete(from, length) => {
                    let period = from..=from + length;
                    let deleted = model.extract_if(.., |time, _| period.contains(time)).count();
                    prop_assert_eq!(samples.delete(&period), deleted);
                }
                Step::Defragment => _ = samples.defragment(0, &mut Compactor::moving_everything()),
            }
            prop_assert_eq!(samples.len(), model.len());
            prop_assert_eq!(samples.last().map(|it| it.time), model.keys().next_back().copied());
        }
        prop_assert_eq!(exactly(samples.chunks().flat_map(Chunk::iter)), Vec::from_iter(model.clone()));
        prop_assert!(samples.chunks().all(|chunk| chunk.stored_bytes() <= chunk.capacity()));
        prop_assert_eq!(samples.count_before(from), model.range(..from).count());
        let mut part = Vec::from_iter(model.into_iter().filter(|it| (from..=to).contains(&it.0)));
        prop_assert_eq!(&exactly(samples.walk(from..=to, Direction::Forward)), &part);
        part.reverse();
        prop_assert_eq!(exactly(samples.walk(from..=to, Direction::Backward)), part);
    }

    #[test]
    fn times_may_lie_any_distance_apart(times in vec((0..=i64::MAX, 0..63u32), 0..40)) {
        let times = BTreeMap::from_iter(times.into_iter().map(|(time, shift)| (time >> shift, 0)));
        let samples = Vec::from_iter(times.keys().map(|&time| Sample { time, value: 0.0 }));
        let chunk = Chunk::holding(Encoding::Compressed, 0, &samples);
        prop_assert_eq!(exactly(chunk.iter()), Vec::from_iter(times));
    }
}

#[test]
fn a_gauge_that_moves_by_tenths_takes_little_more_than_a_byte_a_sample() {
    let (mut samples, mut rng) =
        (Samples::new(Encoding::Compressed, 4096), fastrand::Rng::with_seed(1));
    let mut tenths = 200;
    for second in 0..86_400 {
        tenths += rng.i32(-2..=2);
        samples.push(Sample { time: second * 1000, value: f64::from(tenths) / 10.0 }, 4096);
    }
    assert!(samples.heap_bytes() < samples.len() * 5 / 4, "{}", samples.heap_bytes());
}
