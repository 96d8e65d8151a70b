//! A core's registers, issue slots and latencies, as far as moving data needs them.
//!
//! From the register files, instruction classes and schedules of Peano (Xilinx/llvm-aie,
//! `llvm/lib/Target/AIE`). They are the compiler's model of the core; none was measured.

use super::modes::{REGISTER_BYTES, Target};

/// `x0` to `x11`.
pub const VECTOR_REGISTERS: usize = 12;
/// Either half of a register can be loaded or stored by itself.
pub const HALF_BYTES: usize = REGISTER_BYTES / 2;
/// The narrowest vector access. It reaches only the lowest bytes of a register.
pub const QUARTER_BYTES: usize = REGISTER_BYTES / 4;
/// The widest scalar access.
pub const WORD_BYTES: usize = 4;
/// `r16` to `r31` can hold the masks of `vsel`. A mask of bytes takes two of them.
pub const MASK_REGISTERS: usize = 16;
/// A stream carries a word a cycle.
pub const STREAM_CYCLES_PER_REGISTER: usize = REGISTER_BYTES / WORD_BYTES;

/// Where an instruction issues.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unit {
    Load,
    /// `vshuffle`, `vshift`, `vsel` and `vextbcst`.
    Move,
    Store,
}

impl Unit {
    /// How many of its instructions a bundle holds.
    pub const fn per_cycle(self) -> usize {
        match self {
            Unit::Load => 2,
            Unit::Move | Unit::Store => 1,
        }
    }

    /// The cycles from the issue of one of its instructions to that of a reader of the result.
    /// A store has no result.
    pub const fn latency_to(self, reader: Unit) -> usize {
        match (self, reader) {
            (Unit::Load, _) => 7,
            (Unit::Move, Unit::Move) => 1, // through the bypass
            (Unit::Move, _) => 2,
            (Unit::Store, _) => 0,
        }
    }
}

/// The most that one instruction loads or stores. No access needs a greater alignment.
pub const fn widest_access_bytes(target: Target) -> usize {
    match target {
        Target::Aie2 => HALF_BYTES,
        Target::Aie2p => REGISTER_BYTES,
    }
}

/// How many of the mask registers can hold a mask of 16 or 32-bit lanes.
pub const fn word_mask_registers(target: Target) -> usize {
    match target {
        Target::Aie2 => 8,
        Target::Aie2p => MASK_REGISTERS,
    }
}

/// How many scalar registers can hold half a mask of bytes. They include all those for wider lanes.
pub const fn byte_mask_registers(target: Target) -> usize {
    match target {
        Target::Aie2 => MASK_REGISTERS,
        Target::Aie2p => 32,
    }
}
