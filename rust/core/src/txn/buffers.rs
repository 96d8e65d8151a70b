//! Allocates the words of streams. Faulting in the pages of a long one takes several times as long
//! as encoding or decoding it, so a host may hear of each large buffer and ask for huge pages.

use std::ops::Range;
use std::sync::OnceLock;

const LARGE_WORDS: usize = 1 << 20;

/// Is told the addresses of each large buffer before its first use.
pub static ON_LARGE: OnceLock<fn(Range<usize>)> = OnceLock::new();

fn announce(words: &Vec<u32>, new_words: usize) {
    if let Some(advise) = ON_LARGE.get().filter(|_| new_words >= LARGE_WORDS) {
        let start = words.as_ptr().addr();
        advise(start..start + 4 * words.capacity());
    }
}

/// Makes room for `more` words.
pub fn reserve(words: &mut Vec<u32>, more: usize) {
    words.reserve(more);
    announce(words, more);
}

pub fn zeroed(count: usize) -> Vec<u32> {
    let words = vec![0; count];
    announce(&words, count);
    words
}
