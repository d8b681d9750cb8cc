//! Merges a HyperLogLog's dense registers with x86's vector instructions. It is written by hand,
//! because the compiler turns the plain loop into three times as many shuffles.

use std::arch::x86_64::*;

/// Raises each of `registers` to its counterpart in `body`, which packs them in six bits each.
/// Returns how many it has done, a multiple of four. The caller does the last few.
pub fn merge_dense_registers(body: &[u8], registers: &mut [u8]) -> usize {
    let mut merged = 0;
    if is_x86_feature_detected!("avx512vbmi") && is_x86_feature_detected!("avx512bw") {
        // SAFETY: the CPU has these features.
        merged = unsafe { merge_with_avx512(body, registers) };
    }
    if is_x86_feature_detected!("avx2") {
        // SAFETY: the CPU has this feature.
        merged += unsafe { merge_with_avx2(&body[merged / 4 * 3..], &mut registers[merged..]) };
    }
    merged
}

#[target_feature(enable = "avx512vbmi,avx512bw")]
fn merge_with_avx512(body: &[u8], registers: &mut [u8]) -> usize {
    // Each word of eight bytes gets six bytes of the body. Then each of its bytes gets six bits of
    // those.
    let sources: [u8; 64] = std::array::from_fn(|byte| (byte / 8 * 6 + byte % 8) as u8);
    let first_bits = _mm512_set1_epi64(i64::from_le_bytes([0, 6, 12, 18, 24, 30, 36, 42]));
    // SAFETY: the array is as long as a vector.
    let sources = unsafe { _mm512_loadu_si512(sources.as_ptr().cast()) };
    let mut merged = 0;
    for (window, ranks) in body.windows(64).step_by(48).zip(registers.as_chunks_mut::<64>().0) {
        // SAFETY: `window` and `ranks` are each as long as a vector.
        unsafe {
            let words =
                _mm512_permutexvar_epi8(sources, _mm512_loadu_si512(window.as_ptr().cast()));
            let new = _mm512_multishift_epi64_epi8(first_bits, words);
            let new = _mm512_and_si512(new, _mm512_set1_epi8(0x3f));
            let old = _mm512_loadu_si512(ranks.as_ptr().cast());
            _mm512_storeu_si512(ranks.as_mut_ptr().cast(), _mm512_max_epu8(old, new));
        }
        merged += ranks.len();
    }
    merged
}

#[target_feature(enable = "avx2")]
fn merge_with_avx2(body: &[u8], registers: &mut [u8]) -> usize {
    let group_to_word = _mm_setr_epi8(0, 1, 2, -1, 3, 4, 5, -1, 6, 7, 8, -1, 9, 10, 11, -1);
    let keep = |words, mask| _mm256_and_si256(words, _mm256_set1_epi32(mask));
    let mut merged = 0;
    // Each half of a vector takes 12 bytes, and loads 16.
    for (window, ranks) in body.windows(28).step_by(24).zip(registers.as_chunks_mut::<32>().0) {
        // SAFETY: both halves lie within `window`, and `ranks` is as long as a vector.
        let (halves, old) = unsafe {
            let halves = _mm256_loadu2_m128i(window[12..].as_ptr().cast(), window.as_ptr().cast());
            (halves, _mm256_loadu_si256(ranks.as_ptr().cast()))
        };
        let words = _mm256_shuffle_epi8(halves, _mm256_broadcastsi128_si256(group_to_word));
        let pairs =
            _mm256_or_si256(keep(words, 0xfff), keep(_mm256_slli_epi32::<4>(words), 0x0fff_0000));
        let new = _mm256_or_si256(
            keep(pairs, 0x003f_003f),
            keep(_mm256_slli_epi32::<2>(pairs), 0x3f00_3f00),
        );
        // SAFETY: as above.
        unsafe { _mm256_storeu_si256(ranks.as_mut_ptr().cast(), _mm256_max_epu8(old, new)) };
        merged += ranks.len();
    }
    merged
}
