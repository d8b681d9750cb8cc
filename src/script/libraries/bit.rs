//! `bit`: operations on numbers as signed 32-bit integers.

use mlua::{Lua, Table};

use super::{Arguments, Result, define};

pub fn library(lua: &Lua) -> mlua::Result<Table> {
    let library = lua.create_table()?;
    let unary = |name, apply: fn(i32) -> i32| {
        define(lua, &library, name, move |arguments| bits(arguments, 1).map(apply))
    };
    let fold = |name, combine: fn(i32, i32) -> i32| {
        define(lua, &library, name, move |arguments| {
            // From the last, so that of several bad arguments the same one is blamed as in Redis.
            let mut others = (2..=arguments.count()).rev();
            others.try_fold(bits(arguments, 1)?, |sum, place| {
                Ok(combine(sum, bits(arguments, place)?))
            })
        })
    };
    let shift = |name, apply: fn(i32, u32) -> i32| {
        define(lua, &library, name, move |arguments| {
            Ok(apply(bits(arguments, 1)?, bits(arguments, 2)? as u32 % i32::BITS))
        })
    };
    unary("tobit", |bits| bits)?;
    unary("bnot", |bits| !bits)?;
    unary("bswap", i32::swap_bytes)?;
    fold("band", |left, right| left & right)?;
    fold("bor", |left, right| left | right)?;
    fold("bxor", |left, right| left ^ right)?;
    shift("lshift", |bits, places| bits << places)?;
    shift("rshift", |bits, places| (bits as u32 >> places) as i32)?;
    shift("arshift", |bits, places| bits >> places)?;
    shift("rol", i32::rotate_left)?;
    shift("ror", i32::rotate_right)?;
    define(lua, &library, "tohex", tohex)?;
    Ok(library)
}

/// The last digits in hexadecimal. A negative count asks for capitals.
fn tohex(arguments: &Arguments) -> Result<String> {
    let value = bits(arguments, 1)?;
    let count = if arguments.count() < 2 { 8 } else { bits(arguments, 2)? };
    let mut digits = if count < 0 { format!("{value:08X}") } else { format!("{value:08x}") };
    Ok(digits.split_off(digits.len().saturating_sub(count.unsigned_abs() as usize)))
}

/// The number, rounded to even, modulo 2³².
fn bits(arguments: &Arguments, place: usize) -> Result<i32> {
    /// Adding this moves the units to the last bit of the mantissa.
    const ALIGNER: f64 = (3u64 << 51) as f64;
    Ok((arguments.number(place)? + ALIGNER).to_bits() as i32)
}
