//! `math.random` on POSIX's `lrand48`, so that a seed gives the numbers that it gives in Redis.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use mlua::{Lua, Table};

use super::{Arguments, Result, define};

pub fn replace_random(lua: &Lua, math: &Table) -> mlua::Result<()> {
    let state = Arc::new(AtomicU64::new(fastrand::u64(..)));
    let seeded = state.clone();
    define(lua, math, "randomseed", move |arguments| {
        let seed = arguments.integer(1)? as u32;
        seeded.store(u64::from(seed) << 16 | 0x330e, Ordering::Relaxed);
        Ok(())
    })?;
    define(lua, math, "random", move |arguments| {
        let next =
            state.load(Ordering::Relaxed).wrapping_mul(0x5_deec_e66d).wrapping_add(0xb) % (1 << 48);
        state.store(next, Ordering::Relaxed);
        scale(((next >> 17) % i32::MAX as u64) as f64 / f64::from(i32::MAX), arguments)
    })
}

fn scale(fraction: f64, bounds: &Arguments) -> Result<f64> {
    let bound = |place| bounds.integer(place).map(|bound| f64::from(bound as i32));
    let (least, most) = match bounds.count() {
        0 => return Ok(fraction),
        1 => (1.0, bound(1)?),
        2 => (bound(1)?, bound(2)?),
        _ => return Err("wrong number of arguments".into()),
    };
    if least > most {
        return Err(bounds.bad(bounds.count(), "interval is empty"));
    }
    Ok((fraction * (most - least + 1.0)).floor() + least)
}
