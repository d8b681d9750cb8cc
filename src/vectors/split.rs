//! Single-precision floats in two planes: the upper 16 bits of each, and then the lower 16.
//!
//! A walk through a graph spends its time waiting for vectors to come from memory. The upper plane is
//! half of one, and with eight bits of precision it is enough to steer by.

use super::lanes::{LANES, term, total};

/// Beyond this share of the squared lengths, a squared distance is off by a few percent at most.
const NEAR: f32 = 1.0 / 64.0;

/// Of little-endian floats.
pub fn from_floats(floats: &[u8]) -> Vec<u8> {
    let floats = floats.as_chunks::<4>().0;
    let (upper, lower) =
        (floats.iter().map(|it| [it[2], it[3]]), floats.iter().map(|it| [it[0], it[1]]));
    Vec::from_iter(upper.chain(lower)).into_flattened()
}

/// Exactly the [sum](super::kernels::sum) that the floats themselves give.
#[inline(always)]
pub fn sum<const SQUARES: bool>(a: &[u8], b: &[u8]) -> f32 {
    let (a, b) = (a.split_at(a.len() / 2), b.split_at(b.len() / 2));
    let [a_upper, a_lower, b_upper, b_lower] =
        [a.0, a.1, b.0, b.1].map(|plane| plane.as_chunks::<2>().0.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a_upper.0.iter().zip(a_lower.0).zip(b_upper.0.iter().zip(b_lower.0)) {
        for (lane, sum) in sums.iter_mut().enumerate() {
            *sum += term::<SQUARES, _>(float(a.0[lane], a.1[lane]), float(b.0[lane], b.1[lane]));
        }
    }
    let rest = a_upper.1.iter().zip(a_lower.1).zip(b_upper.1.iter().zip(b_lower.1));
    rest.fold(total(sums), |sum, (a, b)| {
        sum + term::<SQUARES, _>(float(*a.0, *a.1), float(*b.0, *b.1))
    })
}

/// The sums of the products and of the squared differences, from the upper planes alone. `None` if the
/// vectors are so near each other, for their lengths, that the lower planes matter.
#[inline(always)]
pub fn rough_sums(a: &[u8], b: &[u8]) -> Option<(f32, f32)> {
    let (products, squares) = upper_sums::<true>(a, b);
    (squares > NEAR * (squares + 2.0 * products)).then_some((products, squares))
}

/// The same for vectors of length one, whose products alone tell how near they are.
#[inline(always)]
pub fn rough_cosine(a: &[u8], b: &[u8]) -> Option<f32> {
    /// Dropping the lower planes shrinks a product by about this share.
    const SHRINKAGE: f32 = 1.0 / 128.0;
    Some(upper_sums::<false>(a, b).0).filter(|&cosine| cosine < 1.0 - NEAR - SHRINKAGE)
}

/// Of the products, and if they are wanted, of the squared differences.
#[inline(always)]
fn upper_sums<const WANTS_SQUARES: bool>(a: &[u8], b: &[u8]) -> (f32, f32) {
    const PAIRS: usize = LANES / 2;
    let (a, a_rest) = a[..a.len() / 2].as_chunks::<{ 4 * PAIRS }>();
    let (b, b_rest) = b[..b.len() / 2].as_chunks::<{ 4 * PAIRS }>();
    let (mut products, mut squares) = ([0.0; PAIRS], [0.0; PAIRS]);
    for (a, b) in a.iter().zip(b) {
        for lane in 0..PAIRS {
            let (a, b) = (pair(a.as_chunks().0[lane]), pair(b.as_chunks().0[lane]));
            products[lane] += a.0 * b.0 + a.1 * b.1;
            squares[lane] += term::<true, _>(a.0, b.0) + term::<true, _>(a.1, b.1);
        }
    }
    let totals = (total(products), if WANTS_SQUARES { total(squares) } else { 0.0 });
    let rest = a_rest.as_chunks().0.iter().zip(b_rest.as_chunks().0);
    rest.fold(totals, |(products, squares), (&a, &b)| {
        let (a, b) = (float(a, [0; 2]), float(b, [0; 2]));
        (products + a * b, squares + term::<true, _>(a, b))
    })
}

#[inline(always)]
fn float(upper: [u8; 2], lower: [u8; 2]) -> f32 {
    let [upper, lower] = [upper, lower].map(|half| u32::from(u16::from_le_bytes(half)));
    f32::from_bits(upper << 16 | lower)
}

/// Two upper halves, which are taken apart with no shuffle.
#[inline(always)]
fn pair(bytes: [u8; 4]) -> (f32, f32) {
    let bits = u32::from_le_bytes(bytes);
    (f32::from_bits(bits << 16), f32::from_bits(bits & 0xffff_0000))
}
