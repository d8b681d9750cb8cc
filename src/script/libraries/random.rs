//! `math.random` on POSIX's `lrand48`, so that a seed gives the numbers that it gives in Redis.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use mlua::{Lua, MultiValue, Table, Value};

use crate::script::native::{self, Failure};

pub fn replace_random(lua: &Lua, math: &Table) -> mlua::Result<()> {
    let state = Arc::new(AtomicU64::new(fastrand::u64(..)));
    let seeded = state.clone();
    let randomseed = move |lua: &Lua, seed: Value| {
        let seed = integer(lua, seed, 1, "randomseed")? as u32;
        seeded.store(u64::from(seed) << 16 | 0x330e, Ordering::Relaxed);
        Ok(())
    };
    let random = move |lua: &Lua, bounds: MultiValue| {
        let next =
            state.load(Ordering::Relaxed).wrapping_mul(0x5_deec_e66d).wrapping_add(0xb) % (1 << 48);
        state.store(next, Ordering::Relaxed);
        scale(lua, ((next >> 17) % i32::MAX as u64) as f64 / f64::from(i32::MAX), bounds)
    };
    math.raw_set("randomseed", native::function(lua, randomseed)?)?;
    math.raw_set("random", native::function(lua, random)?)
}

fn scale(lua: &Lua, fraction: f64, bounds: MultiValue) -> Result<f64, Failure> {
    let bounds = bounds
        .into_iter()
        .zip(1..)
        .map(|(bound, place)| integer(lua, bound, place, "random").map(f64::from));
    let (least, most, place) = match bounds.collect::<Result<Vec<_>, _>>()?[..] {
        [] => return Ok(fraction),
        [most] => (1.0, most, 1),
        [least, most] => (least, most, 2),
        _ => return Err("wrong number of arguments".into()),
    };
    if least > most {
        return Err(format!("bad argument #{place} to 'random' (interval is empty)").into());
    }
    Ok((fraction * (most - least + 1.0)).floor() + least)
}

fn integer(lua: &Lua, value: Value, place: usize, function: &str) -> Result<i32, Failure> {
    let number = lua
        .coerce_number(value)?
        .ok_or_else(|| format!("bad argument #{place} to '{function}' (number expected)"))?;
    Ok(number as i64 as i32)
}
