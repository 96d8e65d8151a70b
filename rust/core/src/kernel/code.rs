//! What a kernel consists of: loop nests of loads, moves and stores, between two DMA transfers.

use serde::{Deserialize, Serialize};

use crate::hw::modes::Target;
use crate::shuffle::Node;

/// At 16 bytes a bundle, this leaves more than half of a core's 16 KiB of program memory.
pub const MAX_INSTRUCTIONS: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Buffer {
    In,
    Out,
    Scratch,
}

impl Buffer {
    pub fn name(self) -> &'static str {
        ["in", "out", "scratch"][self as usize]
    }
}

/// Byte `offset`, plus each loop counter times its stride.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Address {
    pub buffer: Buffer,
    pub offset: i32,
    pub strides: Vec<i32>,
}

/// `bytes` of register `reg` from byte `at` on: all of it, a half, or the lowest quarter.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Access {
    pub reg: usize,
    pub bytes: usize,
    pub at: usize,
    #[serde(flatten)]
    pub address: Address,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "lowercase", remote = "Self")]
pub enum Step {
    /// Loading a quarter spoils the rest of that half.
    Load(Access),
    Store(Access),
    /// A scalar load and store of 1, 2 or 4 bytes, for what no aligned quarter can reach.
    Copy {
        bytes: usize,
        from: Address,
        to: Address,
    },
    /// A shuffle, shift, select or broadcast, whose operands are registers.
    #[serde(skip)]
    Move {
        reg: usize,
        node: Node,
    },
}

impl Step {
    pub fn instructions(&self) -> usize {
        if matches!(self, Step::Copy { .. }) { 2 } else { 1 }
    }

    pub(super) fn addresses_mut(&mut self) -> impl Iterator<Item = &mut Address> {
        let addresses = match self {
            Step::Load(access) | Step::Store(access) => [Some(&mut access.address), None],
            Step::Copy { from, to, .. } => [Some(from), Some(to)],
            Step::Move { .. } => [None, None],
        };
        addresses.into_iter().flatten()
    }
}

/// No value passes from one iteration to the next in a register.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Nest {
    /// Outermost first. With none, the body runs once.
    pub trips: Vec<usize>,
    pub body: Vec<Step>,
}

impl Nest {
    pub fn instructions(&self) -> usize {
        self.body.iter().map(Step::instructions).sum()
    }
}

/// A memory tile's access pattern: (size, stride) in 32-bit words, outermost first.
pub type Dims = Vec<(usize, usize)>;

/// A kernel that has not been checked.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Code {
    pub target: Target,
    pub scratch_bytes: usize,
    /// `in` holds the words that this reads, in that order.
    pub dma_in: Option<Dims>,
    /// Where each word of `out` goes.
    pub dma_out: Option<Dims>,
    /// With none, the words pass straight from one transfer to the other.
    pub nests: Vec<Nest>,
}

impl Code {
    pub fn instructions(&self) -> usize {
        self.nests.iter().map(Nest::instructions).sum()
    }
}
