//! Select masks: as few distinct ones as the unused lanes allow, on the widest lanes.

use super::*;
use crate::hw::modes::WIDEST_SELECT_BYTES;
use crate::shuffle::Node;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Mask {
    lane_bytes: usize,
    value: u64,
    swaps_operands: bool,
}

impl Mask {
    pub fn to_node(self, lhs: usize, rhs: usize) -> Node {
        let (lhs, rhs) = if self.swaps_operands { (rhs, lhs) } else { (lhs, rhs) };
        Node::Select { lhs, rhs, bits: self.lane_bytes * 8, mask: self.value }
    }
}

/// The bytes that must come from each operand.
#[derive(Clone, Copy)]
struct Needs([u64; 2]);

impl Needs {
    fn join(self, other: Needs, swapped: bool) -> Option<Needs> {
        let [lhs, rhs] = [swapped, !swapped].map(|side| other.0[usize::from(side)]);
        Some(Needs([self.0[0] | lhs, self.0[1] | rhs])).filter(|both| both.0[0] & both.0[1] == 0)
    }

    /// A byte mask takes two scalar registers and has no aievec op, so wider lanes are better.
    fn widest_mask(self) -> (usize, u64) {
        let (mut sides, mut lane_bytes) = (self.0, 1);
        while lane_bytes < WIDEST_SELECT_BYTES {
            let wider = sides.map(|side| (side | side >> lane_bytes) & lane_starts(lane_bytes * 2));
            if wider[0] & wider[1] != 0 {
                break;
            }
            (sides, lane_bytes) = (wider, lane_bytes * 2);
        }
        (lane_bytes, bits(sides[1]).fold(0, |mask, byte| mask | 1 << (byte >> lane_bytes.ilog2())))
    }
}

/// A mask for each select in turn, and how many distinct ones there are.
pub fn share_masks(instrs: &[Instr], demands: &[u64]) -> (Vec<Mask>, usize) {
    let mut groups: Vec<Needs> = Vec::new();
    let mut members = Vec::new();
    for (instr, demand) in instrs.iter().zip(demands) {
        let Kind::Select(mask) = instr.kind else { continue };
        let needs = Needs([demand & !mask, demand & mask]);
        let mut ways = (0..groups.len()).flat_map(|group| [(group, false), (group, true)]);
        let shared =
            ways.find_map(|(group, swap)| Some((group, swap, groups[group].join(needs, swap)?)));
        let (group, swapped, joined) = shared.unwrap_or((groups.len(), false, needs));
        groups.resize(groups.len().max(group + 1), needs);
        groups[group] = joined;
        members.push((group, swapped));
    }
    let values: Vec<_> = groups.iter().map(|needs| needs.widest_mask()).collect();
    let mask = |(group, swaps_operands): (usize, bool)| {
        let (lane_bytes, value) = values[group];
        Mask { lane_bytes, value, swaps_operands }
    };
    (members.into_iter().map(mask).collect(), groups.len())
}
