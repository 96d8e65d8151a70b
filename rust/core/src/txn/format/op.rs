//! The header and the ops of a stream, apart from their wire form.

use crate::hw::device::{self, Device, Family};

use crate::txn::error::EncodeError;

/// The first byte of an op, as mlir-aie's `TxnEncoding.h` and aie-codegen number them.
pub mod opcode {
    macro_rules! opcodes {
        ($($name:ident = $code:literal),* $(,)?) => {
            $(pub const $name: u8 = $code;)*
            pub const ALL: &[(&str, u8)] = &[$((stringify!($name), $name)),*];
        };
    }
    opcodes! {
        WRITE = 0, BLOCKWRITE = 1, BLOCKSET = 2, MASKWRITE = 3, MASKPOLL = 4, NOOP = 5,
        PREEMPT = 6, MASKPOLL_BUSY = 7, LOADPDI = 8, LOAD_PM_START = 9, CREATE_SCRATCHPAD = 10,
        UPDATE_STATE_TABLE = 11, UPDATE_REG = 12, UPDATE_SCRATCH = 13, CONFIG_SHIMDMA_BD = 14,
        CONFIG_SHIMDMA_DMABUF_BD = 15, TCT = 128, DDR_PATCH = 129, READ_REGS = 130,
        RECORD_TIMER = 131, MERGE_SYNC = 132, CUSTOM_OP_BEGIN = 128, CUSTOM_OP_NEXT = 133,
        LOAD_PM_END_INTERNAL = 200, CUSTOM_OP_MAX = 255,
    }
}

/// Run from an xclbin, the firmware adds this to the address of the first
/// [`TRANSLATED_ARGS`] arguments only, so a patch of a later one must fold it in.
pub const DDR_OFFSET: u64 = 0x8000_0000;
pub const TRANSLATED_ARGS: u64 = 5;

/// How the host runs a stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// An xclbin with `insts.bin`: patches from the sixth argument on fold in [`DDR_OFFSET`].
    Xclbin,
    /// A full ELF: no patch does.
    Elf,
    /// An instruction ELF beside an xclbin: no patch does, and no PDI can be loaded.
    InstructionElf,
}

impl Flow {
    /// Whether the host applies the patches, as relocations.
    pub const fn relocates(self) -> bool {
        !matches!(self, Self::Xclbin)
    }

    /// The flow that a patch seems to be for. Only an offset of 2 GiB or more can mislead.
    pub const fn guess(arg_plus: u64) -> Self {
        if arg_plus >= DDR_OFFSET { Self::Xclbin } else { Self::Elf }
    }

    /// What a patch of argument `arg_idx` adds to its offset.
    #[inline]
    pub const fn fold(self, arg_idx: u64) -> u64 {
        match self {
            Self::Xclbin if arg_idx >= TRANSLATED_ARGS => DDR_OFFSET,
            _ => 0,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    V0_1,
    /// The compact form.
    V1_0,
}

impl Version {
    pub const fn new(major: u8, minor: u8) -> Result<Self, EncodeError> {
        match (major, minor) {
            (0, 1) => Ok(Self::V0_1),
            (1, 0) => Ok(Self::V1_0),
            _ => Err(EncodeError::Version { major, minor }),
        }
    }

    /// Major and minor.
    pub const fn numbers(self) -> (u8, u8) {
        match self {
            Self::V0_1 => (0, 1),
            Self::V1_0 => (1, 0),
        }
    }
}

/// What a header says apart from the op count and the size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DeviceInfo {
    pub version: Version,
    pub dev_gen: u8,
    pub rows: u8,
    pub cols: u8,
    pub memtile_rows: u8,
    /// Bytes 6 and 7, which mean nothing.
    pub padding: u16,
}

impl DeviceInfo {
    #[inline]
    pub const fn family(&self) -> Option<Family> {
        Family::from_generation(self.dev_gen)
    }
}

/// The reference encoder's defaults: npu1 with all five of its physical columns.
impl Default for DeviceInfo {
    fn default() -> Self {
        Device { family: Family::Npu1, cols: 5 }.into()
    }
}

impl From<Device> for DeviceInfo {
    fn from(device: Device) -> Self {
        Self {
            version: Version::V0_1,
            dev_gen: device.family.generation(),
            rows: device::ROWS,
            cols: device.cols,
            memtile_rows: device::MEM_TILE_ROWS,
            padding: 0,
        }
    }
}

/// What an op means. Bits that mean nothing are in its [`Padding`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Op<'a> {
    Write {
        addr: u64,
        val: u32,
    },
    /// The tile is the one in `addr`; `col` and `row` repeat it, or hold anything.
    BlockWrite {
        addr: u32,
        col: u8,
        row: u8,
        data: &'a [u32],
    },
    /// `reg = reg & !mask | val`: the value is not masked.
    MaskWrite {
        addr: u64,
        val: u32,
        mask: u32,
    },
    /// Waits until `reg & mask == val`.
    MaskPoll {
        addr: u64,
        val: u32,
        mask: u32,
        busy: bool,
    },
    Noop,
    Preempt {
        level: u8,
    },
    LoadPdi {
        id: u16,
        size: u32,
        addr: u64,
    },
    /// The next `count` ops load program memory.
    LoadPmStart {
        count: u32,
        id: u32,
    },
    CreateScratchpad {
        usage: u8,
        size: u32,
        host_offset: u64,
    },
    UpdateStateTable {
        entry: u8,
        function: u8,
        argument: u32,
    },
    /// Adds `function(table[entry], argument)` to the 48-bit value at `addr`.
    UpdateReg {
        entry: u8,
        function: u8,
        argument: u32,
        addr: u32,
    },
    UpdateScratch,
    /// Takes the oldest task-completion token of a channel, waiting for it if need be.
    Sync {
        col: u8,
        row: u8,
        direction: u8,
        channel: u8,
        ncol: u8,
        nrow: u8,
    },
    /// Sets a shim BD's address to that of host buffer `arg_idx`, plus `arg_plus`.
    Patch {
        addr: u64,
        arg_idx: u64,
        arg_plus: u64,
        action: u32,
    },
    /// `data` holds 64-bit addresses, low word first.
    ReadRegs {
        data: &'a [u32],
    },
    RecordTimer {
        id: u32,
    },
    MergeSync {
        tokens: u8,
        cols: u8,
    },
    Custom {
        opcode: u8,
        data: &'a [u32],
    },
}

impl Op<'_> {
    #[inline]
    pub const fn opcode(&self) -> u8 {
        match *self {
            Self::Write { .. } => opcode::WRITE,
            Self::BlockWrite { .. } => opcode::BLOCKWRITE,
            Self::MaskWrite { .. } => opcode::MASKWRITE,
            Self::MaskPoll { busy: false, .. } => opcode::MASKPOLL,
            Self::MaskPoll { busy: true, .. } => opcode::MASKPOLL_BUSY,
            Self::Noop => opcode::NOOP,
            Self::Preempt { .. } => opcode::PREEMPT,
            Self::LoadPdi { .. } => opcode::LOADPDI,
            Self::LoadPmStart { .. } => opcode::LOAD_PM_START,
            Self::CreateScratchpad { .. } => opcode::CREATE_SCRATCHPAD,
            Self::UpdateStateTable { .. } => opcode::UPDATE_STATE_TABLE,
            Self::UpdateReg { .. } => opcode::UPDATE_REG,
            Self::UpdateScratch => opcode::UPDATE_SCRATCH,
            Self::Sync { .. } => opcode::TCT,
            Self::Patch { .. } => opcode::DDR_PATCH,
            Self::ReadRegs { .. } => opcode::READ_REGS,
            Self::RecordTimer { .. } => opcode::RECORD_TIMER,
            Self::MergeSync { .. } => opcode::MERGE_SYNC,
            Self::Custom { opcode, .. } => opcode,
        }
    }

    /// The register that the op writes or reads; for a block, the first.
    #[inline]
    pub const fn address(&self) -> Option<u64> {
        match *self {
            Self::Write { addr, .. }
            | Self::MaskWrite { addr, .. }
            | Self::MaskPoll { addr, .. }
            | Self::Patch { addr, .. } => Some(addr),
            Self::BlockWrite { addr, .. } | Self::UpdateReg { addr, .. } => Some(addr as u64),
            _ => None,
        }
    }
}

/// How an op's bytes differ from those that the reference encoder would write for it. Vendor
/// streams hold uninitialised memory between the fields, and longer mask ops.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Padding {
    /// The op's size in bytes, if it is not the usual one.
    pub size: Option<u32>,
    /// The index of each word that has other bits set, and those bits.
    pub bits: Vec<(u32, u32)>,
}

impl Padding {
    /// Words past an op's usual end that `bits` may leave out for being zero. Listing the rest
    /// keeps a short line of text from asking for a huge op.
    pub const UNLISTED_WORDS: usize = 64;
}
