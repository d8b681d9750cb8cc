//! The commands of vector sets. Redis has their names in capitals, and marks each key as changed.

mod edit;
mod inspect;
mod similar;

use super::quantization::floats;
use crate::engine::Handler;
use crate::engine::prelude::*;
use crate::vectors::Space;

const BAD_VECTOR: Error = Error::new("ERR invalid vector specification");

pub fn commands() -> Vec<Command> {
    [edit::commands(), similar::commands(), inspect::commands()].into_iter().flatten().collect()
}

fn define(name: &'static str, arity: isize, flags: Flags, handler: Handler) -> Command {
    Command::new(name, arity, flags, handler).key(1, RW | ACCESS | UPDATE).since("8.0.0")
}

/// Reads `FP32 bytes` or `VALUES count number...`.
fn parse_vector(args: &mut Args) -> Result<Vec<f32>> {
    let vector: Vec<f32> = match args.option().as_deref() {
        Some(b"FP32") => {
            let bytes = args.next().filter(|bytes| bytes.len() % size_of::<f32>() == 0);
            floats(bytes.ok_or(BAD_VECTOR)?).take(Space::MOST_DIMENSIONS + 1).collect()
        }
        Some(b"VALUES") => {
            let count = args.count_or(1, BAD_VECTOR).map_err(|_| BAD_VECTOR)?;
            let mut parts = args.split_off(count).ok_or(BAD_VECTOR)?;
            (0..count).map(|_| Ok(parts.double_or(BAD_VECTOR)? as f32)).collect::<Result<_>>()?
        }
        _ => return Err(BAD_VECTOR),
    };
    (1..=Space::MOST_DIMENSIONS).contains(&vector.len()).then_some(vector).ok_or(BAD_VECTOR)
}

/// A vector with NaN or an infinity has no direction.
fn require_finite(vector: &[f32]) -> Result {
    vector.iter().all(|part| part.is_finite()).then_some(()).ok_or(BAD_VECTOR)
}

fn parse_breadth(args: &mut Args) -> Result<usize> {
    const BAD_EF: Error = Error::new("ERR invalid EF");
    Some(args.count_or(1, BAD_EF)?).filter(|&breadth| breadth <= 1_000_000).ok_or(BAD_EF)
}

fn dimension_mismatch(given: usize, own: usize) -> Error {
    format!("ERR Vector dimension mismatch - got {given} but set has {own}").into()
}

fn input_mismatch(given: usize, own: usize) -> Error {
    format!(
        "ERR Input dimension mismatch for projection - got {given} but projection expects {own}"
    )
    .into()
}

/// From 1 for the same direction to 0 for the opposite.
fn score(distance: f32) -> f64 {
    1.0 - f64::from(distance) / 2.0
}
