//! `bit`: operations on numbers as signed 32-bit integers.

use crate::script::stack::{Functions, Result, Stack};

const FUNCTIONS: Functions = &[
    ("tobit", |stack| unary(stack, |bits| bits)),
    ("bnot", |stack| unary(stack, |bits| !bits)),
    ("bswap", |stack| unary(stack, i32::swap_bytes)),
    ("band", |stack| fold(stack, |left, right| left & right)),
    ("bor", |stack| fold(stack, |left, right| left | right)),
    ("bxor", |stack| fold(stack, |left, right| left ^ right)),
    ("lshift", |stack| shift(stack, |bits, places| bits << places)),
    ("rshift", |stack| shift(stack, |bits, places| (bits as u32 >> places) as i32)),
    ("arshift", |stack| shift(stack, |bits, places| bits >> places)),
    ("rol", |stack| shift(stack, i32::rotate_left)),
    ("ror", |stack| shift(stack, i32::rotate_right)),
    ("tohex", tohex),
];

pub fn push(stack: &mut Stack) -> Result {
    stack.push_library(FUNCTIONS, ()).map(drop)
}

fn unary(stack: &mut Stack, apply: impl Fn(i32) -> i32) -> Result {
    stack.push_number(apply(bits(stack, 1)?))
}

fn fold(stack: &mut Stack, combine: impl Fn(i32, i32) -> i32) -> Result {
    let mut sum = bits(stack, 1)?;
    // From the last, so that of several bad arguments the same one is blamed as in Redis.
    for place in (2..stack.count() + 1).rev() {
        sum = combine(sum, bits(stack, place)?);
    }
    stack.push_number(sum)
}

fn shift(stack: &mut Stack, apply: impl Fn(i32, u32) -> i32) -> Result {
    stack.push_number(apply(bits(stack, 1)?, bits(stack, 2)? as u32 % i32::BITS))
}

/// The last digits in hexadecimal. A negative count asks for capitals.
fn tohex(stack: &mut Stack) -> Result {
    let value = bits(stack, 1)?;
    let count = if stack.count() < 2 { 8 } else { bits(stack, 2)? };
    let digits = if count < 0 { format!("{value:08X}") } else { format!("{value:08x}") };
    stack.push_string(&digits[digits.len().saturating_sub(count.unsigned_abs() as usize)..])
}

/// The number, rounded to even, modulo 2³².
#[inline]
fn bits(stack: &Stack, place: usize) -> Result<i32> {
    /// Adding this moves the units to the last bit of the mantissa.
    const ALIGNER: f64 = (3u64 << 51) as f64;
    Ok((stack.number(place)? + ALIGNER).to_bits() as i32)
}
