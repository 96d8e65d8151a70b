//! Binary and hex streams and control packets, and every view of what decodes.

#![no_main]

#[allow(dead_code)]
#[path = "../../core/tests/txn_laws/mod.rs"]
mod txn_laws;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    txn_laws::file(bytes);
    txn_laws::ops(bytes);
});
