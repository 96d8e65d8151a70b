//! Lets loads and stores stand in for the moves of a program that only pass halves on.

use super::Program;
use super::program::{Id, Value};
use crate::hw::modes::REGISTER_BYTES;
use crate::hw::slots::HALF_BYTES;
use crate::shuffle::Node;

impl<'a> Program<'a> {
    /// None if it has no such moves.
    pub fn with_shortcuts(&self) -> Option<Program<'a>> {
        let mut program = Program::new(self.tile);
        (program.values, program.outputs) = (self.values.clone(), self.outputs.clone());
        let mut is_shorter = false;
        for id in (0..self.values.len()).filter(|&id| matches!(self.values[id], Value::Move(_))) {
            let loaded = [0, 1].map(|side| {
                let (of, side) = self.origin((id, side));
                if let Value::Load(halves) = self.values[of] { halves[side] } else { None }
            });
            if loaded.iter().all(|&half| half.is_some() && half != self.tile.short_half) {
                (program.values[id], is_shorter) = (Value::Load(loaded), true);
            }
        }
        for output in program.outputs.iter_mut().filter(|output| output.bytes == HALF_BYTES) {
            let id = output.value;
            if (0..2).all(|side| self.origin((id, side)).0 != id) {
                (output.value, output.side) = self.origin((id, output.side));
                is_shorter = true;
            }
        }
        is_shorter.then_some(program)
    }

    /// The earliest half that equals this one.
    fn origin(&self, (id, side): (Id, usize)) -> (Id, usize) {
        let Value::Move(node) = self.values[id] else { return (id, side) };
        let from = |at: usize| match node {
            Node::Shuffle { mode, .. } => Some(usize::from(mode.bytes()[at])),
            Node::Shift { bytes, .. } => Some(at + bytes),
            Node::Select { bits, mask, .. } => {
                Some(at + REGISTER_BYTES * (mask >> (at * 8 / bits) & 1) as usize)
            }
            _ => None,
        };
        let is_half = |&first: &usize| {
            first.is_multiple_of(HALF_BYTES)
                && (0..HALF_BYTES).all(|at| from(side * HALF_BYTES + at) == Some(first + at))
        };
        match from(side * HALF_BYTES).filter(is_half).zip(node.operands()) {
            Some((first, operands)) => {
                self.origin((operands[first / REGISTER_BYTES], first / HALF_BYTES % 2))
            }
            None => (id, side),
        }
    }
}
