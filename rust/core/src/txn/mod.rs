//! TXN streams, the instructions that an NPU's firmware executes (`insts.bin`).
//!
//! Decoding keeps every bit, so encoding what was decoded gives the same bytes. Nothing here has
//! run on an NPU: the layouts are those of mlir-aie's and aie-codegen's encoders.

pub mod analysis;
pub mod buffers;
pub mod build;
pub mod error;
pub mod format;

pub use analysis::{diff, lint, pattern, pending, replay, summary, transfer};
pub use build::pool::BdPool;
pub use build::{patch, transfers as schedule};
pub use format::decode::{Decoded, Ops, Stream};
pub use format::encode::{Builder, folded};
pub use format::op::{DeviceInfo, Flow, Op, Version};
pub use format::{bulk, container, fields, hex, op, packet, text};

/// The largest file that is read, and the largest stream that is built.
pub const MAX_BYTES: usize = 1 << 30;
const HEADER_WORDS: usize = 4;

// Words are handed out as bytes without a copy.
const _: () = assert!(cfg!(target_endian = "little"));
