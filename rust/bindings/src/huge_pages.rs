//! Asks Linux for huge pages behind large buffers, as NumPy does. Without them, faulting in the
//! pages of a long stream takes several times as long as encoding or decoding it.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};

const LARGE_BYTES: usize = 4 << 20;
const PAGE_BYTES: usize = 4096;

struct Advising;

#[global_allocator]
static ALLOCATOR: Advising = Advising;

#[inline]
fn advised(start: *mut u8, bytes: usize) -> *mut u8 {
    if bytes >= LARGE_BYTES && !start.is_null() {
        let before = start.addr() % PAGE_BYTES;
        let page = start.wrapping_sub(before).cast();
        // SAFETY: this advice changes no content and no mapping, and a refusal is harmless.
        unsafe { libc::madvise(page, before + bytes, libc::MADV_HUGEPAGE) };
    }
    start
}

// SAFETY: every call goes to the system's allocator as it came, and its result comes back as it is.
unsafe impl GlobalAlloc for Advising {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        advised(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        advised(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, start: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        advised(unsafe { System.realloc(start, layout, bytes) }, bytes)
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        unsafe { System.dealloc(start, layout) }
    }
}
