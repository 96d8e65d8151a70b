//! The registers that a plan needs, and the order of its instructions that needs the fewest.
//!
//! A source is loaded when it is first read, a result is stored as soon as it is made, and an
//! instruction may overwrite an operand that nothing reads later.

use std::cmp::Reverse;

use super::{Node, Plan};
use crate::hw::modes::Target;
use crate::hw::slots::{VECTOR_REGISTERS, byte_mask_registers, word_mask_registers};

/// What a plan keeps in registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pressure {
    /// The most vectors that are live at once, in the listed order.
    pub vectors: usize,
    /// Distinct masks of selects on 16 or 32-bit lanes, which take one scalar register each.
    pub word_masks: usize,
    /// Distinct masks of selects on bytes, which take a pair each.
    pub byte_masks: usize,
}

impl Pressure {
    pub fn vectors_fit(self) -> bool {
        self.vectors <= VECTOR_REGISTERS
    }

    pub fn masks_fit(self, target: Target) -> bool {
        self.word_masks <= word_mask_registers(target)
            && self.word_masks + 2 * self.byte_masks <= byte_mask_registers(target)
    }

    /// Whether a loop can run the plan with no spill and no mask loaded again.
    pub fn fits(self, target: Target) -> bool {
        self.vectors_fit() && self.masks_fit(target)
    }
}

fn is_source(node: Node) -> bool {
    matches!(node, Node::Source { .. })
}

fn distinct_operands(node: Node) -> impl Iterator<Item = usize> {
    let count = node.operands().map_or(0, |[lhs, rhs]| 1 + usize::from(lhs != rhs));
    node.operands().unwrap_or_default().into_iter().take(count)
}

/// The state of the register file while a plan's instructions run in some order.
#[derive(Clone)]
struct Liveness<'a> {
    nodes: &'a [Node],
    reads_left: Vec<u32>,
    /// Whether a node has been loaded or made.
    is_there: Vec<bool>,
    live: usize,
    most: usize,
}

impl<'a> Liveness<'a> {
    fn new(nodes: &'a [Node]) -> Self {
        let mut reads_left = vec![0; nodes.len()];
        for &node in nodes {
            distinct_operands(node).for_each(|operand| reads_left[operand] += 1);
        }
        Liveness { nodes, reads_left, is_there: vec![false; nodes.len()], live: 0, most: 0 }
    }

    /// How many more vectors would be live after this instruction.
    fn growth(&self, index: usize) -> i32 {
        let change = |operand: usize| {
            i32::from(!self.is_there[operand]) - i32::from(self.reads_left[operand] == 1)
        };
        i32::from(self.reads_left[index] > 0)
            + distinct_operands(self.nodes[index]).map(change).sum::<i32>()
    }

    fn run(&mut self, index: usize) {
        let mut freed = 0;
        for operand in distinct_operands(self.nodes[index]) {
            self.live += usize::from(!std::mem::replace(&mut self.is_there[operand], true));
            self.reads_left[operand] -= 1;
            freed += usize::from(self.reads_left[operand] == 0);
        }
        self.most = self.most.max(self.live + usize::from(freed == 0));
        self.live = self.live - freed + usize::from(self.reads_left[index] > 0);
        self.is_there[index] = true;
    }

    fn most_live(mut self, order: impl Iterator<Item = usize>) -> usize {
        order.for_each(|index| self.run(index));
        self.most
    }

    /// Always runs the instruction with the least growth, all growth from `cap` on counting as
    /// equal, and the first of `waiting` on a tie.
    fn schedule(mut self, waiting: &[usize], cap: i32) -> (usize, Vec<usize>) {
        // Each instruction is listed under an operand that it still waits for.
        let (mut first_reader, mut next_reader) =
            (vec![NONE; self.nodes.len()], vec![NONE; waiting.len()]);
        let mut ready: Vec<usize> = Vec::with_capacity(waiting.len());
        let mut order = Vec::with_capacity(waiting.len());
        let mut woken: Vec<usize> = (0..waiting.len()).collect();
        loop {
            for place in woken.drain(..) {
                match distinct_operands(self.nodes[waiting[place]])
                    .find(|&operand| !self.is_there[operand] && !is_source(self.nodes[operand]))
                {
                    Some(operand) => {
                        next_reader[place] = std::mem::replace(&mut first_reader[operand], place)
                    }
                    None => ready.push(place),
                }
            }
            let Some(best) = (0..ready.len())
                .min_by_key(|&at| (self.growth(waiting[ready[at]]).min(cap), ready[at]))
            else {
                break;
            };
            let index = waiting[ready.swap_remove(best)];
            self.run(index);
            order.push(index);
            let readers = std::iter::successors(Some(first_reader[index]), |&place| {
                next_reader.get(place).copied()
            });
            woken.extend(readers.take_while(|&place| place != NONE));
        }
        (self.most, order)
    }
}

const NONE: usize = usize::MAX;
/// No order needs fewer than the operands of one instruction.
const FEWEST_VECTORS: usize = 2;

impl Plan {
    fn instructions(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.nodes.len()).filter(|&index| !is_source(self.nodes[index]))
    }

    /// The plan must be well formed: see [`Plan::check_form`].
    pub fn pressure(&self) -> Pressure {
        let mut masks: Vec<(bool, u64)> = Vec::new();
        for node in &self.nodes {
            if let Node::Select { bits, mask, .. } = *node {
                masks.push((bits == 8, mask));
            }
        }
        masks.sort_unstable();
        masks.dedup();
        let word_masks = masks.partition_point(|&(on_bytes, _)| !on_bytes);
        let vectors = Liveness::new(&self.nodes).most_live(self.instructions());
        Pressure { vectors, word_masks, byte_masks: masks.len() - word_masks }
    }

    /// The same instructions in an order with few live vectors, and never with more than now.
    /// The plan must be well formed.
    ///
    /// The best order is hard to find in general, so this takes the better of two. One finishes
    /// result after result, and runs in between whatever adds no live vector. The other always
    /// adds the fewest, and so stays with the registers that are loaded already.
    pub fn reordered(&self) -> Plan {
        let start = Liveness::new(&self.nodes);
        let listed = start.clone().most_live(self.instructions());
        if listed <= FEWEST_VECTORS {
            return self.clone();
        }
        let by_results = self.result_after_result(&start.reads_left);
        let mut best = start.clone().schedule(&by_results, 1);
        if best.0 > FEWEST_VECTORS + 1 {
            best =
                std::cmp::min_by_key(best, start.schedule(&by_results, i32::MAX), |&(most, _)| {
                    most
                });
        }
        if best.0 < listed { self.in_order(best.1) } else { self.clone() }
    }

    /// Depth first, and of two operands first the one that takes more registers to make.
    fn result_after_result(&self, reads: &[u32]) -> Vec<usize> {
        let mut needs = vec![0usize; self.nodes.len()];
        for index in self.instructions() {
            let [lhs, rhs] = self.nodes[index].operands().unwrap_or([index; 2]);
            needs[index] = (needs[lhs].max(needs[rhs])
                + usize::from(lhs != rhs && needs[lhs] == needs[rhs]))
            .max(1);
        }
        let roots = self.instructions().rev().filter(|&index| reads[index] == 0);
        let mut stack: Vec<usize> = roots.collect();
        let mut is_placed: Vec<bool> = self.nodes.iter().map(|&node| is_source(node)).collect();
        let mut order = Vec::with_capacity(self.nodes.len());
        while let Some(&index) = stack.last() {
            let missing =
                distinct_operands(self.nodes[index]).filter(|&operand| !is_placed[operand]);
            match missing.min_by_key(|&operand| Reverse(needs[operand])) {
                Some(operand) => stack.push(operand),
                None => {
                    is_placed[index] = true;
                    order.extend(stack.pop());
                }
            }
        }
        order
    }

    fn in_order(&self, instructions: Vec<usize>) -> Plan {
        let sources = (0..self.nodes.len()).filter(|&index| is_source(self.nodes[index]));
        let mut numbers = vec![0; self.nodes.len()];
        let mut nodes = Vec::with_capacity(self.nodes.len());
        for index in sources.chain(instructions) {
            let mut node = self.nodes[index];
            match &mut node {
                Node::Source { .. } | Node::Splat { .. } => {}
                Node::Broadcast { lhs, .. } => *lhs = numbers[*lhs],
                Node::Shuffle { lhs, rhs, .. }
                | Node::Shift { lhs, rhs, .. }
                | Node::Select { lhs, rhs, .. } => {
                    (*lhs, *rhs) = (numbers[*lhs], numbers[*rhs]);
                }
            }
            numbers[index] = nodes.len();
            nodes.push(node);
        }
        let results = self.results.iter().map(|result| result.map(|node| numbers[node])).collect();
        Plan { nodes, results }
    }
}
