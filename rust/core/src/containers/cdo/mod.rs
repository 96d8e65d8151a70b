//! CDO files: a header, then commands that write registers and memory.

mod read;
mod write;

use std::borrow::Cow;

pub(super) use read::{check_header, verify};
pub use write::{from_writes, join};

/// The header's length after its first word, and `CDO`.
pub const MAGIC: [u8; 8] = *b"\x04\0\0\0CDO\0";
pub(super) const HEADER_WORDS: usize = 5;
const VERSION: u32 = 0x200;
/// A length byte which says that the next word holds the length.
const LONG: usize = 255;

/// A CDO that has been walked to its end once, so reading it again cannot fail.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cdo<'a> {
    pub version: u32,
    body: Cow<'a, [u32]>,
    /// What follows the last command: a PDI's padding.
    tail: &'a [u8],
}

/// A command as it is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Command<'a> {
    pub code: u16,
    pub payload: &'a [u32],
    /// Whether the length has a word of its own.
    long: bool,
    reserved: u8,
}

/// The checksum that CDO and PDI headers end in.
pub(super) fn checksum(words: &[u32]) -> u32 {
    !words.iter().fold(0u32, |sum, &word| sum.wrapping_add(word))
}
