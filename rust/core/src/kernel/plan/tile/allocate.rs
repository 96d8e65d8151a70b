//! Puts a program in order and gives it registers.
//!
//! Loads come as late as they can and stores as early. When the registers run out, the value that
//! is needed last gives way: one that came from memory is loaded again, and any other is spilled.

use itertools::Itertools;

use super::program::{Id, Output, Program, Value, with_operands};
use super::{HALF, REGISTER, Recipe};
use crate::hw::modes::{REGISTER_BYTES, Target};
use crate::hw::slots::{HALF_BYTES, QUARTER_BYTES, VECTOR_REGISTERS, WORD_BYTES};
use crate::kernel::plan::pass::Pass;
use crate::kernel::{Access, Address, Buffer, MAX_INSTRUCTIONS, Step, Usage};

/// None if it takes too much code or scratch.
pub fn allocate(program: &Program, pass: &Pass, target: Target) -> Option<Recipe> {
    if program.values.len() > MAX_INSTRUCTIONS {
        return None;
    }
    let graph = Graph::new(program);
    let mut best = Allocator::run(&graph, &graph.depth_first());
    if best.has_evicted {
        let other = Allocator::run(&graph, &graph.as_written());
        best = std::cmp::min_by_key(best, other, |allocator| allocator.steps.len());
    }
    let Allocator { mut steps, slots, .. } = best;
    steps.extend(scalar_copies(&program.tile.scalars));
    let instructions = steps.iter().map(Step::instructions).sum();
    let scratch_bytes = slots.len() * REGISTER_BYTES;
    let usage = Usage::with_banks(&steps, target, |role| pass.bank(role));
    (instructions <= MAX_INSTRUCTIONS && scratch_bytes <= pass.spare.len()).then_some(Recipe {
        steps,
        instructions,
        usage,
        scratch_bytes,
    })
}

fn address(buffer: Buffer, offset: i32) -> Address {
    Address { buffer, offset, strides: Vec::new() }
}

fn scalar_copies(mut scalars: &[(i32, i32)]) -> impl Iterator<Item = Step> {
    std::iter::from_fn(move || {
        let &(from, to) = scalars.first()?;
        let fits = |&bytes: &usize| {
            ((from | to) as usize).is_multiple_of(bytes)
                && scalars.iter().copied().take(bytes).eq((from..).zip(to..).take(bytes))
        };
        let bytes = [WORD_BYTES, 2].into_iter().find(fits).unwrap_or(1);
        scalars = &scalars[bytes..];
        Some(Step::Copy { bytes, from: address(Buffer::In, from), to: address(Buffer::Out, to) })
    })
}

struct Graph<'a> {
    program: &'a Program<'a>,
    /// The moves that read each value from a register.
    readers: Vec<Vec<Id>>,
    /// The values that read it back from scratch.
    rejoins: Vec<Vec<Id>>,
    outputs: Vec<Vec<Output>>,
}

impl<'a> Graph<'a> {
    fn new(program: &'a Program) -> Graph<'a> {
        let count = program.values.len();
        let (readers, rejoins) = (vec![Vec::new(); count], vec![Vec::new(); count]);
        let mut graph = Graph { program, readers, rejoins, outputs: vec![Vec::new(); count] };
        program.outputs.iter().for_each(|output| graph.outputs[output.value].push(*output));
        for id in (0..count).rev() {
            if graph.is_stored(id) || !graph.readers[id].is_empty() {
                graph.operands(id).for_each(|operand| graph.readers[operand].push(id));
                graph.parents(id).for_each(|parent| graph.rejoins[parent].push(id));
            }
        }
        graph
    }

    fn operands(&self, id: Id) -> impl Iterator<Item = Id> + use<> {
        let operands = match self.program.values[id] {
            Value::Move(node) => node.operands(),
            _ => None,
        };
        operands.into_iter().flatten().dedup()
    }

    fn parents(&self, id: Id) -> impl Iterator<Item = Id> + use<> {
        let halves = match self.program.values[id] {
            Value::Rejoin(halves) => halves,
            _ => [None; 2],
        };
        halves.into_iter().flatten().map(|(parent, _)| parent).dedup()
    }

    fn is_move(&self, id: Id) -> bool {
        matches!(self.program.values[id], Value::Move(_))
    }

    fn is_stored(&self, id: Id) -> bool {
        !self.outputs[id].is_empty() || !self.rejoins[id].is_empty()
    }

    /// An order lists the moves, and the other values that are stored.
    fn as_written(&self) -> Vec<Id> {
        let is_listed =
            |&id: &Id| self.is_stored(id) || self.is_move(id) && !self.readers[id].is_empty();
        (0..self.program.values.len()).filter(is_listed).collect()
    }

    /// Finishes one stored value after another, those nearest to the source first, so that a trip
    /// through scratch leaves nothing in the registers.
    fn depth_first(&self) -> Vec<Id> {
        let count = self.program.values.len();
        let mut trips = vec![0; count];
        for id in 0..count {
            let inherited = self.operands(id).map(|operand| trips[operand]);
            let reloaded = self.parents(id).map(|parent| trips[parent] + 1);
            trips[id] = inherited.chain(reloaded).max().unwrap_or(0);
        }
        let (mut order, mut is_made) = (Vec::new(), vec![false; count]);
        for id in (0..count).filter(|&id| self.is_stored(id)).sorted_by_key(|&id| trips[id]) {
            self.visit(id, &mut order, &mut is_made);
        }
        order
    }

    fn visit(&self, id: Id, order: &mut Vec<Id>, is_made: &mut [bool]) {
        for operand in self.operands(id) {
            if !is_made[operand] {
                self.visit(operand, order, is_made);
            }
        }
        if std::mem::replace(&mut is_made[id], true) || !(self.is_move(id) || self.is_stored(id)) {
            return;
        }
        order.push(id);
        // A move that needs no further register is best made at once.
        for &next in self.operands(id).chain([id]).flat_map(|near| &self.readers[near]) {
            let is_last = |of: Id| self.readers[of].iter().all(|&one| one == next || is_made[one]);
            if !is_made[next]
                && self.operands(next).all(|operand| is_made[operand])
                && (self.readers[next].is_empty() || self.operands(next).any(is_last))
            {
                self.visit(next, order, is_made);
            }
        }
    }
}

struct Allocator<'a> {
    graph: &'a Graph<'a>,
    /// For each value, the places in the order that still need it in a register, last first.
    uses: Vec<Vec<usize>>,
    registers: [Option<Id>; VECTOR_REGISTERS],
    /// What each register's worth of scratch holds.
    slots: Vec<Option<Id>>,
    steps: Vec<Step>,
    has_evicted: bool,
}

impl<'a> Allocator<'a> {
    fn run(graph: &'a Graph, order: &[Id]) -> Allocator<'a> {
        let mut uses = vec![Vec::new(); graph.program.values.len()];
        for (place, &id) in order.iter().enumerate().rev() {
            graph.operands(id).chain([id]).for_each(|value| uses[value].push(place));
        }
        let (registers, slots, steps) = ([None; VECTOR_REGISTERS], Vec::new(), Vec::new());
        let mut allocator = Allocator { graph, uses, registers, slots, steps, has_evicted: false };
        order.iter().for_each(|&id| allocator.make(id));
        allocator
    }

    fn make(&mut self, id: Id) {
        let reg = match self.graph.program.values[id] {
            Value::Move(node) => {
                let operands = node.operands().expect("a move has operands");
                let node = with_operands(node, operands.map(|operand| self.fetch(operand)));
                self.graph.operands(id).for_each(|operand| self.pass_use(operand));
                let reg = self.claim(id);
                self.steps.push(Step::Move { reg, node });
                reg
            }
            _ => self.fetch(id),
        };
        self.store_outputs(id, reg);
        if !self.graph.rejoins[id].is_empty() {
            self.spill(id, reg);
        }
        self.pass_use(id);
    }

    fn pass_use(&mut self, id: Id) {
        self.uses[id].pop();
        if let Some(reg) = self.register_of(id).filter(|_| self.uses[id].is_empty()) {
            self.registers[reg] = None;
        }
    }

    fn register_of(&self, id: Id) -> Option<usize> {
        self.registers.iter().position(|&held| held == Some(id))
    }

    fn slot_of(&self, id: Id) -> Option<i32> {
        self.slots.iter().position(|&held| held == Some(id)).map(|slot| slot as i32 * REGISTER)
    }

    fn claim(&mut self, id: Id) -> usize {
        let next_use = |reg: &usize| self.registers[*reg].and_then(|held| self.uses[held].last());
        let reg =
            (0..VECTOR_REGISTERS).rev().max_by_key(|reg| *next_use(reg).unwrap_or(&usize::MAX));
        let reg = reg.expect("there are registers");
        if let Some(evicted) = self.registers[reg].replace(id) {
            self.has_evicted = true;
            if self.graph.is_move(evicted) {
                self.spill(evicted, reg);
            }
        }
        reg
    }

    fn spill(&mut self, id: Id, reg: usize) {
        if self.slot_of(id).is_some() {
            return;
        }
        let is_dead = |held: Id| {
            self.graph.rejoins[held].iter().chain([&held]).all(|&user| self.uses[user].is_empty())
        };
        let free = self.slots.iter().position(|held| held.is_none_or(is_dead));
        let slot = free.unwrap_or(self.slots.len());
        self.slots.resize(self.slots.len().max(slot + 1), None);
        self.slots[slot] = Some(id);
        let address = address(Buffer::Scratch, slot as i32 * REGISTER);
        self.steps.push(Step::Store(Access { reg, bytes: REGISTER_BYTES, at: 0, address }));
    }

    fn fetch(&mut self, id: Id) -> usize {
        if let Some(reg) = self.register_of(id) {
            return reg;
        }
        let (reg, tile) = (self.claim(id), self.graph.program.tile);
        let in_scratch = |(of, side): (Id, usize)| {
            self.slot_of(of).expect("it was stored when it left its register") + side as i32 * HALF
        };
        let (buffer, halves, may_be_whole) = match self.graph.program.values[id] {
            Value::Load(halves) => (Buffer::In, halves, tile.whole_loads),
            Value::Rejoin(halves) => {
                (Buffer::Scratch, halves.map(|half| half.map(in_scratch)), true)
            }
            Value::Move(_) => {
                (Buffer::Scratch, [0, 1].map(|side| Some(in_scratch((id, side)))), true)
            }
        };
        let mut load = |bytes, at, offset| {
            self.steps.push(Step::Load(Access {
                reg,
                bytes,
                at,
                address: address(buffer, offset),
            }));
        };
        match halves {
            [Some(low), Some(high)] if may_be_whole && is_register(low, high) => {
                load(REGISTER_BYTES, 0, low);
            }
            _ => {
                for (at, offset) in [0, HALF_BYTES].into_iter().zip(halves) {
                    let is_short = buffer == Buffer::In && offset == tile.short_half;
                    let bytes = if is_short { QUARTER_BYTES } else { HALF_BYTES };
                    offset.into_iter().for_each(|offset| load(bytes, at, offset));
                }
            }
        }
        reg
    }

    fn store_outputs(&mut self, id: Id, reg: usize) {
        let outputs = self.graph.outputs[id].iter().copied().sorted_by_key(|output| output.offset);
        let outputs = outputs.coalesce(|low, high| {
            let is_whole = self.graph.program.tile.whole_stores
                && (low.side, high.side, low.bytes, high.bytes) == (0, 1, HALF_BYTES, HALF_BYTES)
                && is_register(low.offset, high.offset);
            if is_whole { Ok(Output { bytes: REGISTER_BYTES, ..low }) } else { Err((low, high)) }
        });
        self.steps.extend(outputs.map(|Output { side, bytes, offset, .. }| {
            let address = address(Buffer::Out, offset);
            Step::Store(Access { reg, bytes, at: side * HALF_BYTES, address })
        }));
    }
}

fn is_register(low: i32, high: i32) -> bool {
    low % REGISTER == 0 && high == low + HALF
}
