#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| protovox_fuzz::open(&[b"NDims = ", bytes].concat()));
