//! The headers of control packets, from mlir-aie's `AIETargetNPU.cpp` and aiebu.

use super::dma::Field;

/// The stream header and the control header.
pub const HEADER_WORDS: usize = 2;
pub const MAX_DATA_WORDS: usize = BEATS.max() as usize + 1;
/// Makes the count of ones in each header odd.
pub const PARITY: u32 = 1 << 31;
/// In the order of their numbers.
pub const OPERATIONS: [&str; 4] = ["write", "read", "write and reply", "operation 3"];
pub const READ: u32 = 1;

const fn field(name: &'static str, word: usize, lsb: u32, bits: u32) -> Field {
    Field { name, word, lsb, bits }
}

pub const OPERATION: Field = field("operation", 1, 22, 2);
/// Stored minus 1.
pub const BEATS: Field = field("beats", 1, 20, 2);
/// What the switches route by.
pub const PACKET_ID: Field = field("packet_id", 0, 0, 5);

/// Word 0 is the stream header and word 1 the control header.
pub const FIELDS: [Field; 9] = [
    field("offset", 1, 0, 20),
    OPERATION,
    field("stream_id", 1, 24, 5),
    PACKET_ID,
    field("packet_type", 0, 12, 3),
    field("out_of_order_id", 0, 5, 6),
    field("source_row", 0, 16, 5),
    field("source_col", 0, 21, 7),
    BEATS,
];
