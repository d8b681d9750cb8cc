use proptest::prelude::*;

use super::*;
use crate::collections::PackLimits;
use crate::testing::seeded;
use crate::values::SortedSet;

fn point(latitudes: f64) -> impl Strategy<Value = Point> {
    (-180.0..180.0, -latitudes..latitudes)
        .prop_map(|(longitude, latitude)| Point { longitude, latitude })
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn a_score_keeps_a_point_to_within_half_a_meter(point in point(85.0)) {
        let kept = Point::from_score(point.score());
        prop_assert!(point.meters_to(kept) < 0.5);
        prop_assert_eq!(kept.score(), point.score());
    }

    #[test]
    fn a_search_finds_what_measuring_every_member_finds(
        center in point(70.0),
        magnitude in 0.0..6.0,
        height in prop::option::of(0.2..2.0),
        offsets in prop::collection::vec((-4.0..4.0f64, -1.5..1.5), 100),
    ) {
        let meters = f64::powf(10.0, magnitude);
        let (degrees, mut set) = ((meters / EARTH_METERS).to_degrees(), SortedSet::default());
        for (index, (east, north)) in offsets.into_iter().enumerate() {
            let longitude = (center.longitude + east * degrees + 180.0).rem_euclid(360.0) - 180.0;
            let score = Point { longitude, latitude: center.latitude + north * degrees }.score();
            set.update(&[index as u8], PackLimits::default(), |_| Some(score));
        }
        let shape = height.map_or(SearchShape::Circle { radius: meters }, |height| {
            SearchShape::Box { width: 2.0 * meters, height: height * meters }
        });
        let area = Area { center, shape };
        let within = set.iter().filter(|(_, score)| area.meters_to(Point::from_score(*score)).is_some());
        let mut expected = Vec::from_iter(within.map(|(member, _)| member));
        let mut found = Vec::from_iter(area.search(&set).map(|found| found.member));
        expected.sort();
        found.sort();
        prop_assert_eq!(found, expected);
    }
}
