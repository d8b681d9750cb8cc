use proptest::prelude::*;
use proptest::sample::Index;

use super::*;
use crate::testing::seeded;

/// A filter that has been given the decimal numbers below `count`.
fn filled(error_rate: f64, capacity: u64, expansion: u32, count: u32) -> Bloom {
    let mut filter =
        Bloom::new(Parameters { error_rate, capacity, expansion, is_fixed: false }).unwrap();
    for number in 0..count {
        filter.add(number.to_string().as_bytes()).unwrap();
    }
    filter
}

#[test]
fn an_item_sets_the_bits_that_redisbloom_does() {
    let mut filter = filled(0.01, 100, 2, 0);
    assert_eq!(filter.add(b"foo"), Ok(true));
    let bytes = filter.chunk(0).unwrap();
    let set = (0..8 * bytes.len()).filter(|bit| bytes[bit / 8] >> (bit % 8) & 1 == 1);
    assert_eq!(Vec::from_iter(set), [21, 25, 145, 269, 475, 599, 723, 847]);
    assert_eq!(
        filter.layers[0].shape.bits_per_item.to_le_bytes(),
        *b"\xe9\x86\x2f\xb2\x35\x0e\x26\x40"
    );
}

#[test]
fn layers_grow_as_in_redisbloom() {
    let filter = filled(0.01, 10, 2, 100);
    let shapes = filter.layers.iter().map(|layer| (layer.shape.bytes, layer.shape.hashes));
    assert_eq!(Vec::from_iter(shapes), [(16, 8), (32, 9), (72, 10), (160, 11)]);
    assert_eq!(filter.items(), 99);

    let filter = filled(0.001, 100, 2, 4000);
    assert_eq!((filter.items(), filter.layers.len()), (3997, 6));
    assert_eq!((filter.layers[5].shape.bytes, filter.layers[5].items), (9216, 897));

    assert_eq!([1, 2, 4].map(|expansion| filled(0.01, 4, expansion, 100).layers.len()), [23, 5, 4]);
}

#[test]
fn a_full_filter_errs_no_more_often_than_asked() {
    const CAPACITY: u32 = 10_000;
    const STRANGERS: u32 = 100_000;
    for asked in [0.1, 0.01, 0.001] {
        let filter = filled(asked, CAPACITY.into(), 2, CAPACITY);
        let strangers = (CAPACITY..).take(STRANGERS as usize).map(|number| number.to_string());
        let false_positives = strangers.filter(|item| filter.contains(item.as_bytes())).count();
        let measured = false_positives as f64 / f64::from(STRANGERS);
        // Far fewer would mean that the filter is larger than it need be.
        assert!((asked / 4.0..=asked).contains(&measured), "{measured} for {asked}");
    }
}

#[test]
fn growth_ends_when_the_error_rate_runs_out() {
    let mut filter = filled(f64::from_bits(4), 1, 1, 2);
    assert_eq!(filter.add(b"third"), Err(Refusal::RateTooLow));
    assert_eq!(Bloom::from_header(&filter.header()).unwrap().header(), filter.header());
}

#[test]
fn a_header_cannot_claim_more_than_the_limit() {
    let mut header = filled(0.01, 10, 2, 0).header();
    let bytes = MOST_BYTES as u64 + 8;
    header[20..36].copy_from_slice([bytes, 8 * bytes].map(u64::to_le_bytes).as_flattened());
    assert_eq!(Bloom::from_header(&header).err(), Some(BadChunk::TooLarge));
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn a_copy_made_from_chunks_holds_every_item(capacity in 1..50u64, expansion in 1..4u32, count in 0..80u32) {
        let filter = filled(0.01, capacity, expansion, count);
        let (mut copy, mut offset) = (Bloom::from_header(&filter.header()).unwrap(), 0);
        while let Some(chunk) = filter.chunk(offset) {
            copy.load_chunk(offset, chunk).unwrap();
            offset += chunk.len();
        }
        prop_assert_eq!(copy.header(), filter.header());
        prop_assert!((0..count).all(|number| copy.contains(number.to_string().as_bytes())));
    }

    #[test]
    fn a_damaged_header_is_refused_or_gives_a_working_filter(place: Index, byte in prop_oneof![0..12u8, any::<u8>()]) {
        let mut header = filled(0.01, 2, 2, 6).header();
        *place.get_mut(&mut header) = byte;
        if let Ok(mut filter) = Bloom::from_header(&header) {
            prop_assert_eq!(filter.header(), header);
            let is_added = filter.add(b"item").is_ok();
            prop_assert_eq!(filter.contains(b"item"), is_added);
        }
    }
}
