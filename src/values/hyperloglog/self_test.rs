//! The check behind PFSELFTEST.

use super::{Corrupt, HyperLogLog, REGISTERS, Registers, dense, empty};

const ELEMENTS: u64 = 100_000;
const LONGEST_SPARSE: usize = 3000;
/// Six standard errors, of 1.04 / √16,384 each.
const TOLERANCE: f64 = 0.05;

/// Says what is wrong, if anything is.
pub fn self_test() -> Result<(), &'static str> {
    let mut rng = fastrand::Rng::with_seed(REGISTERS as u64);
    if !(0..16).all(|_| packing_loses_nothing(&mut rng)) {
        return Err("dense registers do not read back");
    }
    match encodings_agree_and_count_well() {
        Ok(true) => Ok(()),
        _ => Err("the encodings disagree, or a count is too far off"),
    }
}

fn packing_loses_nothing(rng: &mut fastrand::Rng) -> bool {
    let (mut registers, mut unpacked) = (Registers::default(), Registers::default());
    registers.fill_with(|| rng.u8(..64));
    let mut body = vec![0; dense::BYTES];
    dense::pack(&registers, &mut body);
    dense::merge_into(&body, &mut unpacked);
    registers == unpacked
}

fn encodings_agree_and_count_well() -> Result<bool, Corrupt> {
    let mut strings = [empty(), empty()];
    let [mut sparse, mut dense] = strings.each_mut().map(HyperLogLog);
    dense.make_dense()?;
    for added in 1..=ELEMENTS {
        sparse.add(&added.to_le_bytes(), LONGEST_SPARSE)?;
        dense.add(&added.to_le_bytes(), LONGEST_SPARSE)?;
        if added.is_power_of_two() {
            let registers = sparse.registers()?;
            let error = registers.count().abs_diff(added as i64) as f64;
            if registers != dense.registers()? || error > (added as f64 * TOLERANCE).ceil() {
                return Ok(false);
            }
        }
    }
    Ok(true)
}
