//! TXN streams, the instructions that an NPU's firmware executes (`insts.bin`).
//!
//! Decoding keeps every bit, so encoding what was decoded gives the same bytes. Nothing here has
//! run on an NPU: the layouts are those of mlir-aie's and aie-codegen's encoders.

pub mod bulk;
pub mod container;
mod decode;
pub mod diff;
pub mod elf;
mod encode;
pub mod error;
pub mod fields;
pub mod hex;
pub mod lint;
pub mod op;
pub mod packet;
pub mod patch;
pub mod pattern;
pub mod pending;
mod pool;
pub mod replay;
pub mod schedule;
pub mod summary;
pub mod text;
pub mod transfer;

pub use decode::{Decoded, Ops, Stream};
pub use encode::{Builder, folded};
pub use op::{DeviceInfo, Flow, Op, Version};
pub use pool::BdPool;

/// The largest file that is read, and the largest stream that is built.
pub const MAX_BYTES: usize = 1 << 30;
const HEADER_WORDS: usize = 4;

// Words are handed out as bytes without a copy.
const _: () = assert!(cfg!(target_endian = "little"));
