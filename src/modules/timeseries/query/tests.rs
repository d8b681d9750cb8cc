use std::collections::BTreeMap;

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;

use super::*;
use crate::modules::timeseries::Named;
use crate::modules::timeseries::rule::{Edit, Rule};
use crate::modules::timeseries::samples::Encoding;
use crate::modules::timeseries::series::{DuplicatePolicy, Options};
use crate::testing::seeded;

fn empty_series() -> Series {
    Series::new(Options { chunk_size: 48, ..Options::default() }, Encoding::Compressed, Vec::new())
}

fn series_of(samples: &BTreeMap<Timestamp, f64>) -> Series {
    let mut series = empty_series();
    for (&time, &value) in samples {
        series.insert(Sample { time, value }, DuplicatePolicy::Block).unwrap();
    }
    series
}

fn query(aggregator: Aggregator, grid: Grid, reports_empty: bool) -> Query {
    let aggregation = Aggregation { aggregators: vec![aggregator], grid, reports_empty, offset: 0 };
    Query {
        period: 0..=Timestamp::MAX,
        direction: Direction::Forward,
        wants_latest: false,
        times: None,
        values: None,
        aggregation: Some(aggregation),
        most_rows: usize::MAX,
    }
}

/// Rounded, since sums in another order differ in their last digits.
fn rows(query: &Query, series: &Series, latest: Option<Sample>) -> Vec<(Timestamp, String)> {
    let mut rows = Vec::new();
    let mut keep = |time, values: &[f64]| rows.push((time, rounded(values[0])));
    query.run(&Excerpt::new(series, latest), &mut 1000, &mut keep).unwrap();
    rows
}

fn rounded(value: f64) -> String {
    format!("{:.5}", value + 1e-7 * std::f64::consts::PI)
}

/// By the textbook. `None` if there is nothing that the aggregator takes.
fn plainly(aggregator: Aggregator, values: &[f64]) -> Option<f64> {
    use Aggregator::*;
    let numbers = Vec::from_iter(values.iter().copied().filter(|value| !value.is_nan()));
    let (count, sum) = (numbers.len() as f64, numbers.iter().sum::<f64>());
    let squares: f64 = numbers.iter().map(|value| (value - sum / count).powi(2)).sum();
    let (min, max) =
        (numbers.iter().copied().reduce(f64::min), numbers.iter().copied().reduce(f64::max));
    match aggregator {
        CountAll => Some(values.len() as f64),
        CountNan => Some(values.len() as f64 - count).filter(|&nans| nans > 0.0),
        _ if numbers.is_empty() => None,
        Min => min,
        Max => max,
        Range => Some(max? - min?),
        Sum => Some(sum),
        Avg => Some(sum / count),
        Count => Some(count),
        First => numbers.first().copied(),
        Last => numbers.last().copied(),
        VarP => Some(squares / count),
        VarS => Some(squares / (count - 1.0).max(1.0)),
        StdP => Some(plainly(VarP, values)?.sqrt()),
        StdS => Some(plainly(VarS, values)?.sqrt()),
        Twa => unreachable!(),
    }
}

fn unweighted() -> impl Strategy<Value = Aggregator> {
    prop::sample::select(Aggregator::ALL)
        .prop_map(|it| it.0)
        .prop_filter("", |&it| it != Aggregator::Twa)
}

fn grid() -> impl Strategy<Value = Grid> {
    (1..60i64, 0..100i64).prop_map(|(duration, alignment)| Grid { duration, alignment })
}

fn number() -> impl Strategy<Value = f64> {
    (-40..40).prop_map(|quarters| f64::from(quarters) / 4.0)
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn buckets_hold_what_a_plain_grouping_gives(
        samples in btree_map(0..400i64, prop_oneof![4 => number(), 1 => Just(f64::NAN)], 0..80),
        (aggregator, grid) in (unweighted(), grid()),
        (from, to) in (0..200i64, 100..400i64),
    ) {
        let mut buckets = BTreeMap::<Timestamp, Vec<f64>>::new();
        for (&time, &value) in samples.iter().filter(|(time, _)| (from..=to).contains(time)) {
            let start = (-60..=time).rfind(|start| (start - grid.alignment) % grid.duration == 0);
            buckets.entry(start.unwrap().max(0)).or_default().push(value);
        }
        let expected = buckets.iter().filter_map(|(&time, values)| {
            Some((time, rounded(plainly(aggregator, values)?)))
        });
        let query = Query { period: from..=to, ..query(aggregator, grid, false) };
        prop_assert_eq!(rows(&query, &series_of(&samples), None), Vec::from_iter(expected));
    }

    #[test]
    fn the_weighted_average_of_a_line_is_its_middle_in_either_direction(
        times in btree_map(1..400i64, Just(()), 0..20),
        grid in grid(),
        (from, to) in (60..200i64, 200..340i64),
    ) {
        let line = |time: Timestamp| 3.0 + time as f64 / 2.0;
        let series = series_of(&times.into_keys().chain([0, 400]).map(|it| (it, line(it))).collect());
        let mut buckets = Vec::from_iter((from..=to).map(|time| grid.bucket_of(time)));
        buckets.dedup();
        let mut expected = Vec::from_iter(buckets.iter().map(|it| {
            (it.time(), rounded((line(it.start.max(from)) + line(it.end().min(to))) / 2.0))
        }));
        let forward = Query { period: from..=to, ..query(Aggregator::Twa, grid, true) };
        prop_assert_eq!(&rows(&forward, &series, None), &expected);
        expected.reverse();
        let backward = Query { direction: Direction::Backward, ..forward };
        prop_assert_eq!(rows(&backward, &series, None), expected);
    }

    #[test]
    fn a_target_holds_what_a_query_of_its_source_gives(
        steps in vec((0..400i64, number(), prop::option::weighted(0.1, 0..150i64)), 0..60),
        (aggregator, grid) in (unweighted(), grid()),
    ) {
        let (mut source, mut target) = (empty_series(), empty_series());
        source.relink(|_, rules| rules.push(Rule::new(b"target"[..].into(), aggregator, grid)));
        prop_assume!(aggregator != Aggregator::CountNan);
        for (time, value, deleted) in steps {
            let edits = if let Some(length) = deleted {
                let (period, newest) = (time..=time + length, source.newest.time);
                source.delete(&period);
                source.edit_targets(|rule, samples| rule.delete(samples, &period, newest))
            } else {
                let placement = source.insert(Sample { time, value }, DuplicatePolicy::Last).unwrap();
                source.compact(Sample { time, value }, placement)
            };
            for (key, edit) in edits {
                match edit {
                    Edit::Add(sample) => _ = target.insert(sample, DuplicatePolicy::Last),
                    Edit::Revise(sample) => target.revise(sample),
                    Edit::Delete(period) => _ = target.delete(&period),
                    Edit::GiveBack(time) => source.reopen(&key, target.delete_last_before(time)),
                }
            }
        }
        let summed = query(aggregator, grid, false);
        let raw = Query { aggregation: None, ..summed.clone() };
        prop_assert_eq!(rows(&raw, &target, source.rules()[0].latest()), rows(&summed, &source, None));
    }
}
