use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::Operator::*;
use super::*;
use crate::testing::seeded;

/// Long runs of equal bits, with noise between them.
fn string(longest_run: usize) -> impl Strategy<Value = Vec<u8>> {
    let run = (select(&[0, u8::MAX][..]), 0..longest_run).prop_map(|(byte, len)| vec![byte; len]);
    let part = prop_oneof![run, prop::collection::vec(any::<u8>(), 0..20)];
    prop::collection::vec(part, 0..4).prop_map(|parts| parts.concat())
}

fn model(operator: Operator, first: bool, set_in_others: usize, others: usize) -> bool {
    let set = set_in_others + usize::from(first);
    match operator {
        And => set == others + 1,
        Or => set > 0,
        Xor => set % 2 == 1,
        Not => !first,
        Diff => first && set_in_others == 0,
        Diff1 => !first && set_in_others > 0,
        AndOr => first && set_in_others > 0,
        One => set == 1,
    }
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn counting_and_searching_agree_with_reading_each_bit(bytes in string(400), ends: [Index; 2]) {
        let mut ends = ends.map(|end| end.index(8 * bytes.len() + 1));
        ends.sort();
        let bits = ends[0]..ends[1];
        prop_assert_eq!(count(&bytes, bits.clone()), bits.clone().filter(|&index| get(&bytes, index)).count());
        for wanted in [false, true] {
            let expected = bits.clone().find(|&index| get(&bytes, index) == wanted);
            prop_assert_eq!(position(&bytes, bits.clone(), wanted), expected);
        }
    }

    #[test]
    fn each_operator_follows_its_rule(
        operator in select(&[And, Or, Xor, Not, Diff, Diff1, AndOr, One][..]),
        sources in prop::collection::vec(string(5000), 1..5),
    ) {
        let result = operator.apply(&Vec::from_iter(sources.iter().map(Vec::as_slice)));
        prop_assert_eq!(Some(result.len()), sources.iter().map(Vec::len).max());
        for index in (0..8 * result.len()).step_by(7) {
            let set_in_others = sources[1..].iter().filter(|source| get(source, index)).count();
            let expected = model(operator, get(&sources[0], index), set_in_others, sources.len() - 1);
            prop_assert_eq!(get(&result, index), expected);
        }
    }

    #[test]
    fn an_integer_changes_only_its_own_bits(
        mut bytes in string(8), offset in 0..200usize, is_signed: bool, width in 1..64u32, number: i64,
    ) {
        let integer = IntegerType::new(is_signed, width + u32::from(is_signed)).unwrap();
        let (value, end) = (integer.fit(number.into(), Overflow::Wrap).unwrap(), offset + integer.width());
        grow(&mut bytes, end);
        let old = bytes.clone();
        integer.write(&mut bytes, offset, value);
        prop_assert_eq!(integer.read(&bytes, offset), value);
        for index in 0..8 * bytes.len() {
            let is_own = (offset..end).contains(&index);
            let expected = if is_own { number >> (end - 1 - index) & 1 == 1 } else { get(&old, index) };
            prop_assert_eq!(get(&bytes, index), expected);
        }
    }
}
