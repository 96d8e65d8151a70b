//! The vector unit's `vshuffle` modes.
//!
//! Numbers and names are those of Peano's `aiev2_enums.h` and `aie2p_enums.h` (Xilinx/llvm-aie).
//! What a mode does follows from its name, as in mlir-aie's aievec dialect: `tW_RxC` transposes
//! each R x C matrix of W-bit elements, and `_lo` and `_hi` are the halves of a two-register one.
//!
//! The build script compiles this file too, so it depends on nothing.

/// Bytes in a vector register.
pub const REGISTER_BYTES: usize = 64;

/// A generation of the AI Engine core.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Target {
    Aie2,
    #[default]
    Aie2p,
}

impl Target {
    pub const ALL: [Target; 2] = [Target::Aie2, Target::Aie2p];

    pub fn name(self) -> &'static str {
        match self {
            Target::Aie2 => "aie2",
            Target::Aie2p => "aie2p",
        }
    }

    pub fn modes(self) -> impl Iterator<Item = Mode> + Clone {
        (0..self.mode_count()).map(Mode)
    }

    pub fn has_mode(self, mode: Mode) -> bool {
        mode.0 < self.mode_count()
    }

    /// The widest lane that `vextbcst` copies. Peano's 64-bit intrinsic for aie2 is faulty.
    pub fn widest_broadcast_bytes(self) -> usize {
        match self {
            Target::Aie2 => 4,
            Target::Aie2p => 16,
        }
    }

    fn mode_count(self) -> u8 {
        match self {
            Target::Aie2 => 48,
            Target::Aie2p => 56,
        }
    }
}

/// The widest lane of `vsel`.
pub const WIDEST_SELECT_BYTES: usize = 4;

/// A `vshuffle` mode. Both targets give a mode the same number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Mode(u8);

#[rustfmt::skip]
const NAMES: [&str; 56] = [
    "t8_64x2_lo", "t8_64x2_hi", "t16_32x2_lo", "t16_32x2_hi", "t32_16x2_lo", "t32_16x2_hi",
    "t64_8x2_lo", "t64_8x2_hi", "t128_4x2_lo", "t128_4x2_hi", "t256_2x2_lo", "t256_2x2_hi",
    "t128_2x4_lo", "t128_2x4_hi", "t64_2x8_lo", "t64_2x8_hi", "t32_2x16_lo", "t32_2x16_hi",
    "t16_2x32_lo", "t16_2x32_hi", "t8_2x64_lo", "t8_2x64_hi", "t512_1x2_lo", "t512_1x2_hi",
    "t16_16x4_lo", "t16_16x4_hi", "t16_4x16_lo", "t16_4x16_hi", "t16_8x4", "t16_4x8",
    "t32_8x4_lo", "t32_8x4_hi", "t32_4x8_lo", "t32_4x8_hi", "t32_4x4", "t8_8x8",
    "t8_16x4", "t8_4x16", "t16_1x2_flip", "t16_4x4", "t16_4x2", "t16_2x4",
    "t16_8x2", "t16_2x8", "t16_16x2", "t16_2x16", "t8_8x4", "t8_4x8",
    "t32_8x2", "t32_2x8", "t64_4x2", "t64_2x4", "t16_8x8_lo", "t16_8x8_hi",
    "t32_1x16_flip", "t8_1x4_flip",
];

struct Facts {
    elem_bytes: usize,
    two_inputs: bool,
    bytes: [u8; REGISTER_BYTES],
}

static FACTS: [Facts; NAMES.len()] = {
    let mut facts = [const { read_name(NAMES[0]) }; NAMES.len()];
    let mut number = 0;
    while number < NAMES.len() {
        facts[number] = read_name(NAMES[number]);
        number += 1;
    }
    facts
};

/// The number that follows the separator at `separator`, and where it ends.
const fn number_after(name: &[u8], separator: usize) -> (usize, usize) {
    let (mut value, mut at) = (0, separator + 1);
    while at < name.len() && name[at].is_ascii_digit() {
        value = value * 10 + (name[at] - b'0') as usize;
        at += 1;
    }
    (value, at)
}

const fn read_name(name: &str) -> Facts {
    let name = name.as_bytes();
    let (elem_bits, at) = number_after(name, 0);
    let (rows, at) = number_after(name, at);
    let (cols, at) = number_after(name, at);
    let suffix = name.split_at(at).1;
    let (elem_bytes, size) = (elem_bits / 8, rows * cols);
    let first = if matches!(suffix, b"_hi") { REGISTER_BYTES } else { 0 };
    let mut bytes = [0; REGISTER_BYTES];
    let mut byte = 0;
    while byte < REGISTER_BYTES {
        let elem = (first + byte) / elem_bytes;
        let index = elem % size;
        let from = match suffix {
            b"_flip" => size - 1 - index,
            _ => index % rows * cols + index / rows,
        };
        bytes[byte] = ((elem - index + from) * elem_bytes + byte % elem_bytes) as u8;
        byte += 1;
    }
    Facts { elem_bytes, two_inputs: size * elem_bytes > REGISTER_BYTES, bytes }
}

impl Mode {
    pub fn from_name(name: &str) -> Option<Mode> {
        NAMES.iter().position(|known| *known == name).map(|number| Mode(number as u8))
    }

    pub fn number(self) -> u8 {
        self.0
    }

    /// The name in the aievec dialect. Peano's has a capital T.
    pub fn name(self) -> &'static str {
        NAMES[self.0 as usize]
    }

    pub fn elem_bytes(self) -> usize {
        FACTS[self.0 as usize].elem_bytes
    }

    pub fn has_two_inputs(self) -> bool {
        FACTS[self.0 as usize].two_inputs
    }

    /// For each result byte, the byte of `lhs:rhs` that it takes.
    pub fn bytes(self) -> &'static [u8; REGISTER_BYTES] {
        &FACTS[self.0 as usize].bytes
    }

    /// Whether it only copies an operand.
    pub fn is_copy(self) -> bool {
        self.elem_bytes() == REGISTER_BYTES
    }

    /// The mode that gives the other half of a two-register transpose.
    pub fn other_half(self) -> Option<Mode> {
        self.has_two_inputs().then_some(Mode(self.0 ^ 1))
    }
}
