//! Instructions as the searches hold them.

use super::*;
use crate::hw::modes::Mode;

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
    /// A select whose mask is left open. Only proofs use it.
    Either,
    Broadcast {
        bytes: u8,
        from: u8,
    },
}

impl Kind {
    /// Repeats the lane of so many bytes that holds `position`.
    pub fn broadcast(bytes: usize, position: usize) -> Kind {
        Kind::Broadcast { bytes: bytes as u8, from: (position & !(bytes - 1)) as u8 }
    }

    /// What an instruction with operands does with them. An open mask takes `lhs`.
    #[inline]
    pub fn map(self) -> Map {
        match self {
            Kind::Move(one) => *TABLES.map(one),
            Kind::Select(mask) => IDENTITY.map(|at| at + (mask >> at & 1) as u8 * 64),
            Kind::Broadcast { bytes, from } => IDENTITY.map(|at| from + (at & (bytes - 1))),
            _ => IDENTITY,
        }
    }

    pub fn on(self, lhs: Id, rhs: Id) -> Instr {
        Instr { kind: self, lhs, rhs }
    }

    pub fn has_operands(self) -> bool {
        !matches!(self, Kind::Input | Kind::Splat(_))
    }

    /// The widest lanes that it keeps whole.
    fn grain(self, elem_bytes: usize) -> usize {
        match self {
            Kind::Input | Kind::Either => REGISTER_BYTES,
            Kind::Splat(_) => elem_bytes,
            Kind::Move(one) if one.mode().is_none() => 1 << first(one.index() as u64),
            Kind::Move(one) => one.mode().map_or(1, Mode::elem_bytes),
            Kind::Select(mask) => {
                let splits = |grain: &usize| (mask ^ mask >> grain) & lane_starts(2 * grain) != 0;
                (0..POSITION_BITS).map(|bit| 1 << bit).find(splits).unwrap_or(REGISTER_BYTES)
            }
            Kind::Broadcast { bytes, .. } => bytes.into(),
        }
    }

    pub fn moves(self) -> Moves {
        if let Kind::Move(one) = self { Moves::of(one) } else { Moves::default() }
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
        if self.kind.has_operands() {
            self.kind.on(number(self.lhs), number(self.rhs))
        } else {
            self
        }
    }
}

/// A register for each want; none for one that asks for nothing.
pub type Ids = Vec<Option<Id>>;

/// The moves that these instructions use.
pub fn moves_in<'a>(instrs: impl IntoIterator<Item = &'a Instr>) -> Moves {
    instrs.into_iter().fold(Moves::default(), |moves, instr| moves.or(instr.kind.moves()))
}

/// The widest lanes that the task and all these instructions keep whole.
pub fn common_grain(task: &Task, instrs: &[Instr]) -> usize {
    instrs.iter().map(|instr| instr.kind.grain(task.elem_bytes)).fold(task.grain, usize::min)
}
