//! Assembler text.

#![no_main]

#[allow(dead_code)]
#[path = "../../core/tests/txn_laws/mod.rs"]
mod txn_laws;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    txn_laws::assembly(bytes);
});
