//! ELF files. Real ones make good seeds.

#![no_main]

#[allow(dead_code)]
#[path = "../../core/tests/txn_laws/mod.rs"]
mod txn_laws;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if bytes.starts_with(&aiekit_core::txn::elf::MAGIC) {
        txn_laws::file(bytes);
    }
});
