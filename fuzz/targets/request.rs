//! However the input is cut into reads, the request parser finds the same requests in it.

#![no_main]

use ruddle::fuzzing::{Limits, RequestBuffer};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [choice, input @ ..] = data else { return };
    let limits = Limits { longest_bulk: 1 << 20, authenticated: choice & 1 == 1 };
    let in_pieces =
        parse(input, usize::from(choice >> 4) + 1, usize::from(choice >> 1 & 7) + 1, limits);
    assert_eq!(in_pieces, parse(input, usize::MAX, 32, limits));
});

/// Every request, and whether the input then turned out to be malformed.
fn parse(
    input: &[u8],
    piece_bytes: usize,
    group: usize,
    limits: Limits,
) -> (Vec<Vec<Vec<u8>>>, bool) {
    let (mut buffer, mut requests) = (RequestBuffer::default(), Vec::new());
    for piece in input.chunks(piece_bytes) {
        buffer.input().extend_from_slice(piece);
        loop {
            let Ok(count) = buffer.next_group(group, limits) else { return (requests, true) };
            if count == 0 {
                break;
            }
            requests.extend(
                (0..count).map(|index| buffer.request(index).iter().map(Vec::from).collect()),
            );
        }
    }
    (requests, false)
}
