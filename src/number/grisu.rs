//! The decimal digits of a double, by Grisu2: Florian Loitsch, "Printing Floating-Point Numbers
//! Quickly and Accurately with Integers".
//!
//! They always read back as the same double. About once in a thousand they are not the fewest or
//! the nearest that would, so an exact algorithm such as Ryū does not give Redis's digits.

use std::sync::LazyLock;

use rustc_apfloat::Float;
use rustc_apfloat::ieee::X87DoubleExtended;

/// `digits` × 10^`last_place`.
pub struct Decimal {
    pub digits: u64,
    pub last_place: i32,
}

/// `significand` × 2^`exponent`.
#[derive(Clone, Copy)]
struct Binary {
    significand: u64,
    exponent: i32,
}

impl Binary {
    fn normalized(significand: u64, exponent: i32) -> Self {
        let shift = significand.leading_zeros();
        Self { significand: significand << shift, exponent: exponent - shift as i32 }
    }
}

/// Every eighth power of ten that a double may need, with its decimal exponent.
static POWERS: LazyLock<[(i32, Binary); 87]> = LazyLock::new(|| {
    std::array::from_fn(|index| {
        let place = 8 * index as i32 - 348;
        let power: X87DoubleExtended = format!("1e{place}").parse().expect("it is a number");
        (place, Binary { significand: power.to_bits() as u64, exponent: power.ilogb() - 63 })
    })
});

/// Scaling leaves at most this many bits of fraction, so that ten times it still fits.
const MOST_FRACTION_BITS: i32 = 60;

/// The number must be finite and above zero.
pub fn decimal(number: f64) -> Decimal {
    let (low, exact, Binary { significand: high, exponent }) = interval(number);
    let fraction_bits = |power: Binary| -(exponent + power.exponent + 64);
    let too_small = POWERS.partition_point(|&(_, power)| fraction_bits(power) > MOST_FRACTION_BITS);
    let (place, power) = POWERS[too_small];
    let scale =
        |bits: u64| ((u128::from(bits) * u128::from(power.significand) + (1 << 63)) >> 64) as u64;
    // Each product may be off by one, so the interval is narrowed by as much.
    let (low, exact, high) = (scale(low) + 1, scale(exact), scale(high) - 1);
    let Decimal { digits, last_place } = cut(high, high - low, high - exact, fraction_bits(power));
    Decimal { digits, last_place: last_place - place }
}

/// The number between the points halfway to its neighbours, all with the exponent of the highest.
fn interval(number: f64) -> (u64, u64, Binary) {
    const HIDDEN_BIT: u64 = 1 << 52;
    let (significand, exponent) = match (number.to_bits() % HIDDEN_BIT, number.to_bits() >> 52) {
        (fraction, 0) => (fraction, -1074),
        (fraction, biased) => (fraction + HIDDEN_BIT, biased as i32 - 1075),
    };
    // In quarters, because the neighbour below a power of two is twice as near.
    let (exact, gap_below) = (4 * significand, if significand == HIDDEN_BIT { 1 } else { 2 });
    let high = Binary::normalized(exact + 2, exponent - 2);
    let shift = exponent - 2 - high.exponent;
    ((exact - gap_below) << shift, exact << shift, high)
}

/// Takes digits of `high`, a fixed-point number, until the rest is within `width`. Then lowers the
/// last digit towards the exact value, which is `excess` below `high`.
fn cut(high: u64, mut width: u64, mut excess: u64, fraction_bits: i32) -> Decimal {
    let (mut digits, mut last_place) = (high >> fraction_bits, 0);
    let (mut unit, mut rest) = (1 << fraction_bits, high % (1 << fraction_bits));
    while digits >= 10 && rest + digits % 10 * unit <= width {
        (rest, unit) = (rest + digits % 10 * unit, unit * 10);
        (digits, last_place) = (digits / 10, last_place + 1);
    }
    while rest > width || (rest == width && last_place < 0) {
        (rest, width, excess) = (rest * 10, width * 10, excess * 10);
        (digits, last_place) = (digits * 10 + (rest >> fraction_bits), last_place - 1);
        rest %= unit;
    }
    while width - rest >= unit && excess.saturating_sub(rest) > unit / 2 {
        (digits, rest) = (digits - 1, rest + unit);
    }
    Decimal { digits, last_place }
}
