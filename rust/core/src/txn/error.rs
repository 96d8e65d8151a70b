//! What can go wrong, with the position and the values.

use thiserror::Error;

use super::MAX_BYTES;

/// Bytes that are no valid stream, and the offset where that shows.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[error("byte {offset} ({offset:#x}): {fault}")]
pub struct DecodeError {
    pub offset: usize,
    /// The index of the op that was being read.
    pub op: Option<u32>,
    pub fault: Fault,
}

#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    #[error("the file ends before the 16-byte header does")]
    NoHeader,
    #[error("the file is larger than the limit of {} GiB", MAX_BYTES >> 30)]
    TooLarge,
    #[error(
        "this is an IPU sequence, the pre-2024 format that TXN replaced in June 2024; \
         rebuild the design with a newer mlir-aie"
    )]
    IpuSequence,
    #[error("the version is {major}.{minor}, not 0.1 or 1.0, so this is no TXN stream")]
    Version { major: u8, minor: u8 },
    #[error("the stream is truncated: its header gives a size of {declared} bytes")]
    Truncated { declared: u32 },
    #[error("{extra} trailing bytes follow the size that the header gives")]
    Trailing { extra: usize },
    #[error(
        "the header gives a size of {declared} bytes, but must give whole words and 16 or more"
    )]
    StreamSize { declared: u32 },
    #[error("the header's op count is {declared}, but the stream ends after {found} ops")]
    TooFewOps { declared: u32, found: u32 },
    #[error("the header's op count is {declared}, but more ops follow")]
    TooManyOps { declared: u32 },
    #[error("opcode {opcode} has no known layout, so the ops after it cannot be found")]
    Opcode { opcode: u8 },
    #[error("the op's size is {size} bytes, but must be a multiple of 4 and at least {least}")]
    OpSize { size: u32, least: u64 },
    #[error("the op is truncated: it needs {size} bytes, and {left} are left")]
    OpTruncated { size: usize, left: usize },
    #[error("a control packet's header has even parity or a reserved bit set")]
    PacketHeader,
    #[error("the file ends inside a control packet")]
    PacketTruncated,
    #[error("the padding after a control packet is not zero")]
    PacketPadding,
}

impl Fault {
    pub(super) fn at(self, offset: usize) -> DecodeError {
        DecodeError { offset, op: None, fault: self }
    }
}

/// A call that a builder refuses. The builder is left as it was.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[non_exhaustive]
pub enum EncodeError {
    #[error("{field} is {value}, outside its range of {min} to {max}")]
    Range { field: &'static str, value: i128, min: u64, max: u64 },
    #[error("{field} is {value}, which is not a multiple of {unit}: the DMA moves 32-bit words")]
    Unaligned { field: &'static str, value: u64, unit: u64 },
    #[error("arg_plus is {value}, outside its range of 0 to {max} once 0x80000000 is folded in")]
    Fold { value: u64, max: u64 },
    #[error("the version is {major}.{minor}, but only 0.1 and 1.0 exist")]
    Version { major: u8, minor: u8 },
    #[error("the stream would be larger than the limit of {} GiB", MAX_BYTES >> 30)]
    TooLarge,
    #[error("op_size is {size}, but this op needs {needs}")]
    Size { size: u32, needs: String },
    #[error("padding in word {word} lies outside the op or overlaps one of its fields")]
    Padding { word: u32 },
    #[error("opcode {opcode} is not that of an unknown custom op (133 to 255)")]
    NotCustom { opcode: u8 },
    #[error("read_regs takes two data words for each 64-bit address")]
    OddAddresses,
    #[error("a control packet that {does}, but this one has {words}")]
    PacketData { does: &'static str, words: usize },
    #[error("the BD pool is empty: every id from {lo} up to {hi} is in use or reserved")]
    PoolEmpty { lo: u8, hi: u8 },
    #[error("BD id {id} cannot be pushed: the pool of ids {lo} up to {hi} has not handed it out")]
    NotHeld { id: u8, lo: u8, hi: u8 },
}

/// `value`, if it lies in `min..=max`.
#[inline]
pub fn in_range(
    field: &'static str,
    value: impl Into<i128>,
    min: u64,
    max: u64,
) -> Result<u64, EncodeError> {
    let value = value.into();
    if (i128::from(min)..=i128::from(max)).contains(&value) {
        Ok(value as u64)
    } else {
        Err(EncodeError::Range { field, value, min, max })
    }
}

/// Hex or assembler text that cannot be read. Lines count from 1.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[error("line {line}: {reason}")]
pub struct TextError {
    pub line: usize,
    pub reason: String,
}
