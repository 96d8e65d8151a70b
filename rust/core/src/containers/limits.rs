//! What a file may hold. Each is far above any real file, and bounds the memory to read one.

pub use crate::txn::MAX_BYTES;

/// An xclbin's sections, the entries of one, and the kinds of relocation in an ELF.
pub const MAX_ENTRIES: usize = 1 << 16;
/// Larger counts need ELF's extended numbering, which XRT's symbols cannot refer to.
pub const MAX_ELF_SECTIONS: usize = 0xFEFF;
/// Symbols in a table, and members in all of an ELF's groups.
pub const MAX_SYMBOLS: usize = 1 << 18;
pub const MAX_RELOCATIONS: usize = 1 << 21;
pub const MAX_NAME_BYTES: usize = 1024;
/// A kernel's symbol has two letters for each of its buffers.
pub const MAX_SYMBOL_BYTES: usize = 2048;
/// Of all the names in a table, which may share their bytes.
pub const MAX_NAMES_BYTES: usize = 16 << 20;
