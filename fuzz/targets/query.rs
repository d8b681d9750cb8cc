//! No text makes the parsers of search queries and of expressions panic.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &[u8]| ruddle::fuzzing::search::parse_for_fuzzing(text));
