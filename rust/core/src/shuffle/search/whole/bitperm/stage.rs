//! What a mode does to the six bits of a byte's position. The build script compiles this too.

use crate::hw::modes::{Mode, REGISTER_BYTES, Target};

/// A slot is one bit of the position in a register.
pub const SLOTS: usize = REGISTER_BYTES.ilog2() as usize;

/// In the distance table a slot holds a bit of the source position, 0 to 5, or this.
pub const FOREIGN: u8 = SLOTS as u8;
pub const PLACE_VALUE: [usize; SLOTS] = [1, 7, 49, 343, 2401, 16807];
#[allow(dead_code, reason = "the build script uses it")]
pub const CODES: usize = 7 * PLACE_VALUE[SLOTS - 1];

/// Seen from result to operands, a two-input mode trades one bit for another.
#[derive(Clone, Copy)]
pub struct Swap {
    /// The result's slot that chooses the operand.
    pub leaving: usize,
    /// The operands' slot that chooses between `_lo` and `_hi`.
    pub entering: usize,
}

#[derive(Clone, Copy)]
pub struct Stage {
    /// The `_lo` mode of a pair. None is a rotation by half a register, which is a shift.
    pub mode: Option<Mode>,
    /// For each slot of the result, the slot of the operand; `SLOTS` for the one that leaves.
    pub operand_slot: [usize; SLOTS],
    /// The operand's slots that are inverted on the way.
    pub inverts: u8,
    pub swap: Option<Swap>,
}

impl Stage {
    pub fn all(target: Target) -> Vec<Stage> {
        let is_high = |mode: &Mode| mode.other_half().is_some_and(|other| other < *mode);
        let modes = target.modes().filter(|mode| !mode.is_copy() && !is_high(mode));
        let rotation = Stage {
            mode: None,
            operand_slot: std::array::from_fn(|slot| slot),
            inverts: 1 << (SLOTS - 1),
            swap: None,
        };
        modes.map(Stage::of).chain([rotation]).collect()
    }

    fn of(mode: Mode) -> Stage {
        let bytes = mode.bytes();
        let operand_slot: [usize; SLOTS] =
            std::array::from_fn(|slot| (bytes[1 << slot] ^ bytes[0]).ilog2() as usize);
        let swap = mode.other_half().map(|high| Swap {
            leaving: operand_slot.iter().position(|&from| from == SLOTS).expect("it reads rhs"),
            entering: high.bytes()[0].ilog2() as usize,
        });
        Stage { mode: Some(mode), operand_slot, inverts: bytes[0], swap }
    }
}
