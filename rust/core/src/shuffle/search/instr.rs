//! Instructions as the searches hold them.

use super::moves::{Move, Moves};
use super::want::Address;

/// The index of an instruction. The inputs come first, in order.
pub type Id = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Input,
    /// The element of a vector input that starts at this address, in every lane.
    Splat(Address),
    Move(Move),
    /// The set positions take `rhs`. All bytes of a lane are set.
    Select(u64),
    Broadcast {
        bytes: u8,
        from: u8,
    },
}

impl Kind {
    pub fn has_operands(self) -> bool {
        !matches!(self, Kind::Input | Kind::Splat(_))
    }

    pub fn moves(self) -> Moves {
        match self {
            Kind::Move(one) => Moves::of(one),
            _ => Moves::default(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Instr {
    pub kind: Kind,
    pub lhs: Id,
    pub rhs: Id,
}

impl Instr {
    pub const INPUT: Instr = Instr { kind: Kind::Input, lhs: 0, rhs: 0 };

    pub fn operands(self) -> impl Iterator<Item = Id> {
        [self.lhs, self.rhs].into_iter().take(if self.kind.has_operands() { 2 } else { 0 })
    }

    pub fn renumbered(self, mut number: impl FnMut(Id) -> Id) -> Instr {
        match self.kind.has_operands() {
            true => Instr { lhs: number(self.lhs), rhs: number(self.rhs), ..self },
            false => self,
        }
    }
}
