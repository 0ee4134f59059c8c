//! Fuzzes everything that reads a request's headers, query and body.

#![no_main]

#[path = "../tests/providers/arbitrary.rs"]
mod arbitrary;

libfuzzer_sys::fuzz_target!(|input: &[u8]| arbitrary::exercise(input));
