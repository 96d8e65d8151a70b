//! A whole plan in the searches' terms, and its translation into a [`Plan`].

use super::instr::{Id, Instr, Kind, moves_in};
use super::masks::{Mask, share_masks};
use super::moves::{Moves, TABLES};
use super::recipe::Prices;
use super::task::Task;
use super::want::{bits, position_of, register_of};
use crate::hw::modes::REGISTER_BYTES;
use crate::hw::slots::{VECTOR_REGISTERS, word_mask_registers};
use crate::shuffle::{Node, Plan};

/// The inputs, then only instructions that a result depends on.
#[derive(Clone)]
pub struct Draft {
    pub instrs: Vec<Instr>,
    pub results: Vec<Option<Id>>,
    pub cost: usize,
    pub moves: Moves,
    /// For each select in turn, its mask.
    pub masks: Vec<Mask>,
    pub mask_count: usize,
    /// The strategy that found it.
    pub origin: &'static str,
    pub is_polished: bool,
}

impl Draft {
    /// Keeps what the results need of `instrs`, ordered so that each value is used soon after it
    /// is made. Operands need not come first in `instrs`.
    pub fn new(task: &Task, instrs: &[Instr], results: &[Option<Id>]) -> Draft {
        let inputs = task.inputs.len();
        let mut kept = Vec::with_capacity(instrs.len());
        kept.resize(inputs, Instr::INPUT);
        let mut numbers: Vec<Option<Id>> =
            (0..instrs.len()).map(|id| (id < inputs).then_some(id as Id)).collect();
        let results: Vec<_> = results
            .iter()
            .map(|result| Some(keep((*result)?, instrs, &mut numbers, &mut kept)))
            .collect();
        let mut draft = Draft {
            cost: kept.len() - inputs + task.scalar_count(),
            moves: moves_in(&kept),
            instrs: kept,
            results,
            masks: Vec::new(),
            mask_count: 0,
            origin: "",
            is_polished: false,
        };
        if draft.instrs.iter().any(|instr| matches!(instr.kind, Kind::Select(_))) {
            (draft.masks, draft.mask_count) = share_masks(&draft.instrs, &draft.demands(task));
        }
        draft
    }

    pub fn constants(&self) -> usize {
        self.moves.len() + self.mask_count
    }

    pub fn total(&self) -> usize {
        self.cost + self.constants()
    }

    pub fn score(&self, prices: Prices) -> u32 {
        prices.of(self.cost, self.constants())
    }

    /// Whether it is too small to run out of registers in any order.
    pub fn surely_fits(&self, task: &Task) -> bool {
        self.instrs.len() <= VECTOR_REGISTERS
            && self.mask_count <= word_mask_registers(task.options.target)
    }

    /// How often each instruction is an operand or a result.
    pub fn uses(&self) -> Vec<usize> {
        let mut uses = vec![0; self.instrs.len()];
        let operands = self.instrs.iter().flat_map(|instr| instr.operands());
        operands
            .chain(self.results.iter().flatten().copied())
            .for_each(|id| uses[id as usize] += 1);
        uses
    }

    /// For each instruction, the bytes of it that reach a wanted byte of a result.
    pub fn demands(&self, task: &Task) -> Vec<u64> {
        let mut demands = vec![0u64; self.instrs.len()];
        for (result, want) in self.results.iter().zip(&task.results) {
            if let Some(id) = *result {
                demands[id as usize] |= want.lanes;
            }
        }
        for (id, instr) in self.instrs.iter().enumerate().rev() {
            let demand = demands[id];
            let [lhs, rhs] = match instr.kind {
                Kind::Input | Kind::Splat(_) | Kind::Either => continue,
                Kind::Select(mask) => [demand & !mask, demand & mask],
                Kind::Move(one) if one.mode().is_none() => {
                    let both = u128::from(demand) << one.shift_bytes();
                    [both as u64, (both >> REGISTER_BYTES) as u64]
                }
                Kind::Move(one) => {
                    let (map, right) = (TABLES.map(one), TABLES.rhs_lanes(one));
                    [demand & !right, demand & right]
                        .map(|lanes| bits(lanes).fold(0, |set, at| set | 1 << position_of(map[at])))
                }
                Kind::Broadcast { bytes, from } => [
                    bits(demand).fold(0, |set, at| {
                        set | 1 << (from as usize + (at & (bytes as usize - 1)))
                    }),
                    0,
                ],
            };
            demands[instr.lhs as usize] |= lhs;
            demands[instr.rhs as usize] |= rhs;
        }
        demands
    }

    pub fn to_plan(&self, task: &Task) -> Plan {
        let uses = self.uses();
        let mut numbers = vec![0; self.instrs.len()];
        let mut nodes = Vec::with_capacity(self.instrs.len());
        let mut masks = self.masks.iter();
        for (id, instr) in self.instrs.iter().enumerate().filter(|&(id, _)| uses[id] > 0) {
            let (lhs, rhs) = (numbers[instr.lhs as usize], numbers[instr.rhs as usize]);
            numbers[id] = nodes.len();
            nodes.push(match instr.kind {
                Kind::Input => task.inputs[id].node,
                Kind::Either => unreachable!("no plan leaves a mask open"),
                Kind::Splat(address) => Node::Splat {
                    label: task.inputs[register_of(address)].first_label
                        + position_of(address) / task.elem_bytes,
                },
                Kind::Move(one) => match one.mode() {
                    Some(mode) => Node::Shuffle { mode, lhs, rhs },
                    None => Node::Shift { lhs, rhs, bytes: one.shift_bytes() },
                },
                Kind::Select(_) => masks.next().expect("one mask a select").to_node(lhs, rhs),
                Kind::Broadcast { bytes, from } => Node::Broadcast {
                    lhs,
                    bits: usize::from(bytes) * 8,
                    index: usize::from(from / bytes),
                },
            });
        }
        Plan {
            nodes,
            results: self
                .results
                .iter()
                .map(|result| result.map(|id| numbers[id as usize]))
                .collect(),
        }
    }
}

fn keep(id: Id, instrs: &[Instr], numbers: &mut [Option<Id>], kept: &mut Vec<Instr>) -> Id {
    if let Some(number) = numbers[id as usize] {
        return number;
    }
    let instr = instrs[id as usize].renumbered(|operand| keep(operand, instrs, numbers, kept));
    kept.push(instr);
    *numbers[id as usize].insert(kept.len() as Id - 1)
}
