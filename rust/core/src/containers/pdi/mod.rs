//! PDI files as NPUs take them: three headers around one CDO, plain or transformed.

mod read;
mod write;
mod zones;

use bytemuck::{Pod, Zeroable};

pub use write::{empty, from_cdos};

use super::cdo::Cdo;

pub const MAGIC: [u8; 16] = *b"\xDD\0\0\0\x44\x33\x22\x11\x88\x77\x66\x55\xCC\xBB\xAA\x99";

#[derive(Clone, Debug)]
pub struct Pdi<'a> {
    headers: Headers,
    body: Body<'a>,
}

#[derive(Clone, Debug)]
enum Body<'a> {
    Plain(Cdo<'a>),
    Transformed(zones::Zones<'a>),
}

/// Each ends in a checksum. Their offsets and lengths count words.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
struct Headers {
    preamble: [u8; 16],
    table: [u32; 32],
    image: [u32; 16],
    partition: [u32; 32],
}

const IMAGE_AT: u32 = std::mem::offset_of!(Headers, image) as u32 / 4;
const PARTITION_AT: u32 = std::mem::offset_of!(Headers, partition) as u32 / 4;
const DATA_AT: u32 = size_of::<Headers>() as u32 / 4;

/// The words of the image header table.
mod table {
    pub const IMAGES: usize = 1;
    pub const IMAGE_AT: usize = 2;
    pub const PARTITIONS: usize = 3;
    pub const PARTITION_AT: usize = 4;
}

/// The words of the partition header.
mod partition {
    pub const PADDED_WORDS: usize = 0;
    pub const CDO_WORDS: usize = 1;
    pub const TOTAL_WORDS: usize = 2;
    pub const DATA_AT: usize = 8;
    /// Three words that XRT's transform sets: 1, the command zone's bytes, and a check of those.
    pub const TRANSFORM: std::ops::Range<usize> = 28..31;
}
