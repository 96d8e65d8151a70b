//! Asks Linux for huge pages behind long streams, as NumPy does for its arrays.

use std::ops::Range;

const PAGE_BYTES: usize = 4096;

#[allow(unsafe_code)]
pub fn advise(addresses: Range<usize>) {
    let page = addresses.start - addresses.start % PAGE_BYTES;
    let start = std::ptr::without_provenance_mut(page);
    // SAFETY: this advice changes no content and no mapping, and a refusal is harmless.
    unsafe { libc::madvise(start, addresses.end - page, libc::MADV_HUGEPAGE) };
}
