//! A whole plan in the searches' terms, and its translation into a [`Plan`].

use super::masks::{Mask, share_masks};
use super::*;
use crate::hw::slots::{VECTOR_REGISTERS, word_mask_registers};
use crate::shuffle::{Node, Plan};

/// The inputs, then only instructions that a result depends on.
#[derive(Clone, Default)]
pub struct Draft {
    pub instrs: Vec<Instr>,
    pub results: Ids,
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
        let (inputs, mut kept) = (task.inputs.len(), Vec::with_capacity(instrs.len()));
        kept.resize(inputs, Instr::INPUT);
        let mut numbers = vec![None; instrs.len()];
        (0..inputs).for_each(|id| numbers[id] = Some(id as Id));
        let keep = |result: &Option<Id>| Some(keep((*result)?, instrs, &mut numbers, &mut kept));
        let results = results.iter().map(keep).collect();
        let (cost, moves) = (kept.len() - inputs + task.scalar_count(), moves_in(&kept));
        let mut draft = Draft { instrs: kept, results, cost, moves, ..Draft::default() };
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
        let results = self.results.iter().flatten().copied();
        operands.chain(results).for_each(|id| uses[id as usize] += 1);
        uses
    }

    /// For each instruction, the bytes of it that reach a wanted byte of a result.
    pub fn demands(&self, task: &Task) -> Vec<u64> {
        let mut demands = vec![0u64; self.instrs.len()];
        for (result, want) in self.results.iter().zip(&task.results) {
            result.inspect(|&id| demands[id as usize] |= want.lanes);
        }
        for (id, instr) in self.instrs.iter().enumerate().rev() {
            let demand = demands[id];
            let [lhs, rhs] = match instr.kind {
                Kind::Input | Kind::Splat(_) | Kind::Either => continue,
                Kind::Select(mask) => [demand & !mask, demand & mask],
                kind => {
                    let (map, mut sides) = (kind.map(), [0; 2]);
                    bits(demand)
                        .for_each(|at| sides[usize::from(map[at] >= 64)] |= 1 << (map[at] % 64));
                    sides
                }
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
                Kind::Splat(address) => {
                    let label = task.inputs[register_of(address)].first_label;
                    Node::Splat { label: label + position_of(address) / task.elem_bytes }
                }
                Kind::Move(one) => match one.mode() {
                    Some(mode) => Node::Shuffle { mode, lhs, rhs },
                    None => Node::Shift { lhs, rhs, bytes: one.shift_bytes() },
                },
                Kind::Select(_) => masks.next().expect("one mask a select").to_node(lhs, rhs),
                Kind::Broadcast { bytes, from } => Node::Broadcast {
                    lhs,
                    bits: usize::from(bytes) * 8,
                    index: (from / bytes).into(),
                },
            });
        }
        let results = self.results.iter().map(|result| result.map(|id| numbers[id as usize]));
        Plan { nodes, results: results.collect() }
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
