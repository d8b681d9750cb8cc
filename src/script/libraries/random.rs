//! `math.random` on POSIX's `lrand48`, so that a seed gives the numbers that it gives in Redis.

use crate::script::stack::{Result, Stack};

pub fn push(stack: &mut Stack) -> Result {
    stack
        .push_library(&[("random", random), ("randomseed", randomseed)], fastrand::u64(..))
        .map(drop)
}

fn randomseed(stack: &mut Stack) -> Result {
    stack.state().set(u64::from(stack.integer(1)? as u32) << 16 | 0x330e);
    Ok(())
}

fn random(stack: &mut Stack) -> Result {
    let state = stack.state::<u64>();
    state.update(|last| last.wrapping_mul(0x5_deec_e66d).wrapping_add(0xb) % (1 << 48));
    let fraction = ((state.get() >> 17) % i32::MAX as u64) as f64 / f64::from(i32::MAX);
    stack.push_number(scale(fraction, stack)?)
}

fn scale(fraction: f64, bounds: &Stack) -> Result<f64> {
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
