use fastrand::Rng;

use super::*;

const DIMENSIONS: usize = 8;
const SPACE: Space =
    Space { component: Component::Float32, metric: Metric::Squared, dimensions: DIMENSIONS };
const EFFORT: Effort = Effort { breadth: 20, steps: usize::MAX };

/// In one of twenty clusters. One in ten is the very centre, so there are many copies.
fn clustered(random: &mut Rng) -> Vec<u8> {
    let mut centre = Rng::with_seed(random.u64(..20));
    let spread = if random.u8(..10) == 0 { 0.0 } else { 0.2 };
    (0..DIMENSIONS).flat_map(|_| (centre.f32() + spread * random.f32()).to_le_bytes()).collect()
}

fn assert_sound(index: &Index) {
    let graph = index.graph().unwrap();
    assert_eq!(graph.entry().is_some(), index.len() > 0);
    for node in 0..index.len() as Slot {
        assert!(index.len() == 1 || !graph.links(node, 0).is_empty());
        for level in 0..=graph.top_level(node) {
            for &other in graph.links(node, level) {
                let back = graph.links(other, level).iter().filter(|&&link| link == node);
                assert!(other != node && back.count() == 1);
            }
        }
    }
}

/// By distance, since any of several copies will do.
fn recall(index: &Index, random: &mut Rng, accepts: fn(Slot) -> bool) -> f64 {
    let mut hits = 0;
    for query in (0..40).map(|_| clustered(random)) {
        let exact = index.scan(&query, 10, (0..index.len() as Slot).filter(|&slot| accepts(slot)));
        let found = index.nearest(&query, 10, EFFORT, accepts);
        assert!(found.is_sorted() && found.iter().all(|it| accepts(it.slot())));
        hits += found.iter().filter(|it| it.distance() <= exact[9].distance()).count();
    }
    hits as f64 / 400.0
}

#[test]
fn the_nearest_are_found_with_a_filter_and_after_every_vector_has_been_replaced() {
    let (mut index, mut random) = (Index::new(SPACE, Some(8)), Rng::with_seed(1));
    for step in 0..2400u32 {
        if step >= 800 {
            index.swap_remove(random.u32(..800));
        }
        index.push(&clustered(&mut random), &step.to_le_bytes(), 40);
        if step % 800 == 799 {
            assert_sound(&index);
            assert!(recall(&index, &mut random, |_| true) > 0.95);
            assert!(recall(&index, &mut random, |slot| slot % 7 == 0) > 0.95);
        }
    }
}

#[test]
fn a_graph_with_few_links_stays_sound_down_to_nothing() {
    for (links, seed) in (1..4).flat_map(|links| (0..10).map(move |seed| (links, seed))) {
        let (mut index, mut random) = (Index::new(SPACE, Some(links)), Rng::with_seed(seed));
        (0..40u8).for_each(|name| index.push(&clustered(&mut random), &[name], 4));
        while let Some(slot) = random.choice(0..index.len() as Slot) {
            assert_sound(&index);
            index.swap_remove(slot);
        }
        assert!(index.graph().unwrap().entry().is_none() && index.heap_bytes() < 512);
    }
}

#[test]
fn stored_links_of_any_kind_give_a_sound_graph() {
    let (mut index, mut random) = (Index::new(SPACE, Some(4)), Rng::with_seed(2));
    for _ in 0..60 {
        let mut links = |_| Vec::from_iter((0..random.u8(..20)).map(|_| random.u32(..70)));
        let levels = Vec::from_iter((0..1 + index.len() % 3).map(&mut links));
        index.push_stored(&clustered(&mut random), &levels);
    }
    index.mend(10, |link| (link < 60).then_some(link));
    assert_sound(&index);
}

#[test]
fn each_kind_of_component_gives_the_plain_sums() {
    let mut random = Rng::with_seed(3);
    for dimensions in [1, 31, 32, 100] {
        let [a, b] =
            [(); 2].map(|()| Vec::from_iter((0..dimensions).map(|_| random.i8(-100..100))));
        let encodings: [(_, fn(i8) -> _); 5] = [
            (Component::Float32, |x| f32::from(x).to_le_bytes().into()),
            (Component::Float64, |x| f64::from(x).to_le_bytes().into()),
            (Component::Float16, |x| half::f16::from(x).to_le_bytes().into()),
            (Component::BFloat16, |x| half::bf16::from(x).to_le_bytes().into()),
            (Component::Int8, |x| vec![x as u8]),
        ];
        let pairs = || a.iter().zip(&b).map(|(&a, &b)| (f32::from(a), f32::from(b)));
        for (component, encode) in encodings {
            let [a, b] = [&a, &b].map(|it| Vec::from_iter(it.iter().flat_map(|&x| encode(x))));
            let distance = |metric| Space { component, metric, dimensions }.distance(&a, &b);
            assert_eq!(distance(Metric::Dot), 1.0 - pairs().map(|(a, b)| a * b).sum::<f32>());
            assert_eq!(
                distance(Metric::Squared),
                pairs().map(|(a, b)| (a - b).powi(2)).sum::<f32>()
            );
        }
    }
}

#[test]
fn split_floats_give_exact_distances_and_find_neighbours_that_differ_only_in_their_low_bits() {
    let whole = Space { dimensions: 75, ..SPACE };
    let halves = Space { component: Component::SplitFloat32, ..whole };
    for offset in [0.0, 3.0, 1000.0] {
        let (mut index, mut random) = (Index::new(halves, Some(8)), Rng::with_seed(4));
        let floats = Vec::from_iter((0..300).map(|_| {
            let mut centre = Rng::with_seed(random.u64(..10));
            let parts = (0..75).map(|_| offset + centre.f32() + 0.5 * random.f32() - 0.75);
            Vec::from_iter(parts.flat_map(f32::to_le_bytes))
        }));
        let (queries, stored) = floats.split_at(20);
        stored.iter().for_each(|it| index.push(&split::from_floats(it), it, 40));
        let mut hits = 0;
        for query in queries {
            let exact =
                |slot: Slot| Neighbor::new(slot, whole.distance(query, &stored[slot as usize]));
            let mut truth = Vec::from_iter((0..stored.len() as Slot).map(exact));
            truth.sort();
            let found = index.nearest(&split::from_floats(query), 10, EFFORT, |_| true);
            assert!(found.is_sorted() && found.iter().all(|&it| it == exact(it.slot())));
            hits += found.iter().filter(|it| truth[..10].contains(it)).count();
        }
        assert!(hits >= 190, "{hits} at {offset}");
    }
}

#[test]
fn a_cosine_is_estimated_closely_and_is_exact_for_near_vectors() {
    let space =
        Space { component: Component::SplitFloat32, metric: Metric::UnitDot, dimensions: 75 };
    let mut random = Rng::with_seed(5);
    for spread in [0.0, 0.01, 0.1, 0.3, 1.0, 10.0] {
        let centre = [(); 75].map(|()| random.f32() - 0.5);
        let [a, b] = [(); 2].map(|()| {
            let parts = centre.map(|part| part + spread * (random.f32() - 0.5));
            let length = parts.iter().map(|part| part * part).sum::<f32>().sqrt();
            split::from_floats(parts.map(|part| (part / length).to_le_bytes()).as_flattened())
        });
        let (estimate, exact) = (space.estimate(&a, &b), space.distance(&a, &b));
        let tolerance = if exact < 0.015 { 0.0 } else { 0.01 };
        assert!((estimate - exact).abs() <= tolerance, "{estimate} for {exact}");
    }
}
