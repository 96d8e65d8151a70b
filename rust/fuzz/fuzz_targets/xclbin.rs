//! xclbin files. Real ones make good seeds.

#![no_main]

#[allow(dead_code)]
#[path = "../../core/tests/container_laws/mod.rs"]
mod laws;

use aiekit_core::containers::Kind;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if Kind::of(bytes) == Some(Kind::Xclbin) {
        laws::file(bytes);
    }
});
