//! Vectors that lie in clusters, as a model's embeddings do, and how a search of them is judged.

use std::time::Instant;

use fastrand::Rng;

use crate::data::expect_successes;
use crate::support::process::Process;

pub const DIMENSIONS: usize = 384;
const CLUSTERS: u64 = 100;
pub const NEAREST: usize = 10;
const RECALL: f64 = 0.95;
const LARGEST_EF: usize = 1280;
/// Recall is judged on the first few of the queries.
pub const QUERIES: usize = 2000;
pub const JUDGED_QUERIES: usize = 200;

pub type Vector = [f32; DIMENSIONS];

/// The least effort at which a search reaches [`RECALL`].
pub fn least_ef(
    truth: &[Vec<usize>],
    mut search: impl FnMut(usize) -> Vec<Vec<usize>>,
) -> Option<usize> {
    let mut is_enough = |ef| recall(truth, &search(ef)) >= RECALL;
    let doubling = std::iter::successors(Some(NEAREST), |ef| Some(2 * ef));
    let enough = doubling.take_while(|&ef| ef <= LARGEST_EF).find(|&ef| is_enough(ef))?;
    let below = Vec::from_iter(NEAREST.max(enough / 2 + 1)..enough);
    Some(below.get(below.partition_point(|&ef| !is_enough(ef))).map_or(enough, |&ef| ef))
}

/// The share of each query's true neighbours that were found.
pub fn recall(truth: &[Vec<usize>], found: &[Vec<usize>]) -> f64 {
    let hits = truth
        .iter()
        .zip(found)
        .flat_map(|(truth, found)| truth.iter().filter(|it| found.contains(it)));
    hits.count() as f64 / (truth.len() * NEAREST) as f64
}

/// Returns how many it took a second.
pub fn fill(server: &Process, vectors: &[Vector], add: fn(usize, &Vector) -> Vec<u8>) -> f64 {
    const BATCH: usize = 100;
    let requests = Vec::from_iter(vectors.iter().enumerate().map(|(name, it)| add(name, it)));
    let (mut client, started) = (server.client(), Instant::now());
    for batch in requests.chunks(BATCH) {
        client.send_bytes(&batch.concat());
        expect_successes(&mut client, batch.len());
    }
    vectors.len() as f64 / started.elapsed().as_secs_f64()
}

pub fn blob(vector: &Vector) -> Vec<u8> {
    vector.iter().flat_map(|part| part.to_le_bytes()).collect()
}

/// Of length 1. It lies as far from its cluster's centre as that does from the origin.
pub fn vector(item: usize) -> Vector {
    let mut noise = Rng::with_seed(CLUSTERS + item as u64);
    let mut centre = Rng::with_seed(noise.u64(..CLUSTERS));
    let vector = std::array::from_fn(|_| centre.f32() + noise.f32() - 1.0);
    let length = dot(&vector, &vector).sqrt();
    vector.map(|part| part / length)
}

/// By an exact scan of the vectors whose number passes.
pub fn nearest(query: &Vector, vectors: &[Vector], passes: impl Fn(usize) -> bool) -> Vec<usize> {
    let passing = (0..vectors.len()).filter(|&name| passes(name));
    let mut scored = Vec::from_iter(passing.map(|name| (dot(query, &vectors[name]), name)));
    scored.select_nth_unstable_by(NEAREST - 1, |a, b| b.0.total_cmp(&a.0));
    scored[..NEAREST].iter().map(|&(_, name)| name).collect()
}

/// In several sums, which the compiler can keep in vector registers.
fn dot(a: &Vector, b: &Vector) -> f32 {
    let mut sums = [0.0; 16];
    for (a, b) in a.as_chunks::<16>().0.iter().zip(b.as_chunks::<16>().0) {
        (0..16).for_each(|lane| sums[lane] += a[lane] * b[lane]);
    }
    sums.iter().sum()
}
