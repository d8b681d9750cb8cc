use proptest::prelude::*;
use proptest::sample::select;

use super::*;
use crate::testing::seeded;

/// Registers close together with few ranks, so that runs split and join.
fn raises() -> impl Strategy<Value = Vec<(usize, u8)>> {
    let index = prop_oneof![0..40usize, REGISTERS - 200..REGISTERS, 0..REGISTERS];
    prop::collection::vec((index, prop_oneof![200 => 1..4u8, 1 => 30..52u8]), 0..150)
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn behaves_as_an_array_in_both_encodings(raises in raises(), longest in select(&[0, 100, 3000][..])) {
        let (mut string, mut model) = (empty(), Registers::default());
        let mut sketch = HyperLogLog(&mut string);
        for (index, rank) in raises {
            prop_assert_eq!(sketch.raise(index, rank, longest), Ok(model[index] < rank));
            model[index] = rank.max(model[index]);
        }
        prop_assert!(sketch.registers().unwrap() == model);

        let mut copy = empty();
        HyperLogLog(&mut copy).assign(&model, longest).unwrap();
        prop_assert!(HyperLogLog::new(&copy).unwrap().registers().unwrap() == model);
    }

    #[test]
    fn runs_that_do_not_add_up_are_refused(body in prop::collection::vec(any::<u8>(), 0..12), element: u8) {
        let mut string = [&empty()[..HEADER_BYTES], &body].concat();
        let mut sketch = HyperLogLog::new(&mut string).unwrap();
        let covered: usize = sketch.runs().unwrap().map(|run| run.len).sum();
        prop_assume!(covered != REGISTERS);
        let added = sketch.add(&[element], 3000);
        prop_assert!(added.is_ok() || covered < REGISTERS);
        prop_assert_eq!(sketch.make_dense(), Err(Corrupt));
    }
}

#[test]
fn any_ranks_give_a_count() {
    for rank in 0..64 {
        let mut registers = Registers::default();
        registers[1..].fill(rank);
        assert_eq!(registers.count() > 0, rank > 0);
    }
}

#[test]
fn the_standard_error_is_about_0_81_percent() {
    // The error nears its full size only at several elements a register.
    const ELEMENTS: usize = 6 * REGISTERS;
    const SKETCHES: u32 = 40;
    let mut rng = fastrand::Rng::with_seed(1);
    let squared_errors = (0..SKETCHES).map(|_| {
        let mut string = empty();
        let mut sketch = HyperLogLog(&mut string);
        for _ in 0..ELEMENTS {
            sketch.add(&rng.u64(..).to_le_bytes(), 0).unwrap();
        }
        (sketch.registers().unwrap().count() as f64 / ELEMENTS as f64 - 1.0).powi(2)
    });
    let error = (squared_errors.sum::<f64>() / f64::from(SKETCHES)).sqrt();
    // Forty samples measure it to within about 11%, and this allows a little over twice that.
    assert!((0.0060..0.0102).contains(&error), "the standard error is {error}");
}
