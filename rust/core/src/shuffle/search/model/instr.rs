//! Instructions as the searches hold them.

use super::moves::{Move, Moves};
use super::task::Task;
use super::want::{Address, POSITION_BITS, lane_starts};
use crate::hw::modes::{Mode, REGISTER_BYTES};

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
    pub fn has_operands(self) -> bool {
        !matches!(self, Kind::Input | Kind::Splat(_))
    }

    /// The widest lanes that it keeps whole.
    fn grain(self, elem_bytes: usize) -> usize {
        match self {
            Kind::Input | Kind::Either => REGISTER_BYTES,
            Kind::Splat(_) => elem_bytes,
            Kind::Move(one) => one.mode().map_or_else(
                || 1 << (one.shift_bytes() | REGISTER_BYTES).trailing_zeros(),
                Mode::elem_bytes,
            ),
            Kind::Select(mask) => {
                let splits = |grain: &usize| (mask ^ mask >> grain) & lane_starts(2 * grain) != 0;
                (0..POSITION_BITS).map(|bit| 1 << bit).find(splits).unwrap_or(REGISTER_BYTES)
            }
            Kind::Broadcast { bytes, .. } => bytes.into(),
        }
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

/// The start of a plan: the inputs, some instructions, and the results that they make.
pub struct Partial {
    pub instrs: Vec<Instr>,
    pub results: Vec<Option<Id>>,
}

impl Partial {
    pub fn empty(task: &Task) -> Partial {
        Partial {
            instrs: vec![Instr::INPUT; task.inputs.len()],
            results: vec![None; task.results.len()],
        }
    }

    pub fn push(&mut self, instr: Instr) -> Id {
        self.instrs.push(instr);
        self.instrs.len() as Id - 1
    }
}

/// The moves that these instructions use.
pub fn moves_in<'a>(instrs: impl IntoIterator<Item = &'a Instr>) -> Moves {
    instrs.into_iter().fold(Moves::default(), |moves, instr| moves.or(instr.kind.moves()))
}

/// The widest lanes that the task and all these instructions keep whole.
pub fn common_grain(task: &Task, instrs: &[Instr]) -> usize {
    instrs.iter().map(|instr| instr.kind.grain(task.elem_bytes)).fold(task.grain, usize::min)
}
