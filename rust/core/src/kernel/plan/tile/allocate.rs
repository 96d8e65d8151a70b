//! Gives a program's values registers.
//!
//! Loads come as late as they can and stores as early. When the registers run out, the value that
//! is needed last gives way: one that came from memory is loaded again, and any other is spilled.

use itertools::Itertools;

use super::order::Graph;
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

struct Allocator<'a> {
    graph: &'a Graph<'a>,
    /// For each value, the places in the order that still need it in a register, last first.
    uses: Vec<Vec<usize>>,
    registers: [Option<Id>; VECTOR_REGISTERS],
    /// What each register's worth of scratch holds, and which sides of it.
    slots: Vec<(Id, [bool; 2])>,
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
            Value::Patch { kept, side, from } => {
                let (reg, offset) = (self.fetch(kept), self.in_scratch(from));
                self.pass_use(kept);
                self.registers[reg] = Some(id);
                self.steps.push(Step::Load(half(reg, side, Buffer::Scratch, offset)));
                reg
            }
            Value::Load(_) | Value::Quarters(_) | Value::Rejoin(_) => self.fetch(id),
        };
        self.store_outputs(id, reg);
        let reloaders = &self.graph.reloaders[id];
        self.spill(id, reg, [0, 1].map(|side| reloaders.iter().any(|&(_, read)| read == side)));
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

    fn in_scratch(&self, (id, side): (Id, usize)) -> i32 {
        let slot = self.slots.iter().position(|&(held, sides)| held == id && sides[side]);
        slot.expect("it was stored before it left its register") as i32 * REGISTER
            + side as i32 * HALF
    }

    fn claim(&mut self, id: Id) -> usize {
        let next_use = |reg: &usize| self.registers[*reg].and_then(|held| self.uses[held].last());
        let reg =
            (0..VECTOR_REGISTERS).rev().max_by_key(|reg| *next_use(reg).unwrap_or(&usize::MAX));
        let reg = reg.expect("there are registers");
        if let Some(evicted) = self.registers[reg].replace(id) {
            self.has_evicted = true;
            if self.graph.is_computed(evicted) {
                self.spill(evicted, reg, [true; 2]);
            }
        }
        reg
    }

    /// Stores those of these sides that scratch does not hold yet.
    fn spill(&mut self, id: Id, reg: usize, sides: [bool; 2]) {
        if sides == [false; 2] {
            return;
        }
        let held = self.reserve(id, sides);
        let offset =
            |side: usize| (sides[side] && !held[side]).then(|| self.in_scratch((id, side)));
        let stores = accesses(reg, Buffer::Scratch, [0, 1].map(offset), true);
        self.steps.extend(stores.map(Step::Store));
    }

    /// Puts a value together in scratch, unless it is there already.
    fn gather(&mut self, id: Id, reg: usize, quarters: [Option<i32>; 4]) {
        if self.reserve(id, [true; 2]) == [true; 2] {
            return;
        }
        let quarter = |buffer, at| Access { bytes: QUARTER_BYTES, ..half(reg, 0, buffer, at) };
        for (from, to) in
            quarters.into_iter().zip((self.in_scratch((id, 0))..).step_by(QUARTER_BYTES))
        {
            self.steps.extend(from.map(|from| Step::Load(quarter(Buffer::In, from))));
            self.steps.extend(from.map(|_| Step::Store(quarter(Buffer::Scratch, to))));
        }
    }

    /// Gives these sides of a value room in scratch, and says which had it before.
    fn reserve(&mut self, id: Id, sides: [bool; 2]) -> [bool; 2] {
        let is_dead = |&(held, _): &(Id, _)| {
            let reloaders = self.graph.reloaders[held].iter().map(|&(reloader, _)| reloader);
            reloaders.chain([held]).all(|user| self.uses[user].is_empty())
        };
        let own = self.slots.iter().position(|&(held, _)| held == id);
        let slot = own.or_else(|| self.slots.iter().position(is_dead)).unwrap_or(self.slots.len());
        let held = own.map_or([false; 2], |slot| self.slots[slot].1);
        self.slots.resize(self.slots.len().max(slot + 1), (id, held));
        self.slots[slot] = (id, [0, 1].map(|side| held[side] || sides[side]));
        held
    }

    fn fetch(&mut self, id: Id) -> usize {
        if let Some(reg) = self.register_of(id) {
            return reg;
        }
        let (reg, program) = (self.claim(id), self.graph.program);
        if let Value::Quarters(quarters) = program.values[id] {
            self.gather(id, reg, quarters);
        }
        let from_scratch = |halves: [Option<(Id, usize)>; 2]| {
            let offsets = halves.map(|half| half.map(|half| self.in_scratch(half)));
            accesses(reg, Buffer::Scratch, offsets, true)
        };
        let loads = match program.values[id] {
            Value::Load(offsets) => accesses(reg, Buffer::In, offsets, program.tile.whole_loads),
            Value::Rejoin(halves) => from_scratch(halves),
            Value::Quarters(_) | Value::Patch { .. } | Value::Move(_) => {
                from_scratch([Some((id, 0)), Some((id, 1))])
            }
        };
        for mut load in loads {
            if (load.address.buffer, Some(load.address.offset))
                == (Buffer::In, program.tile.short_half)
            {
                load.bytes = QUARTER_BYTES;
            }
            self.steps.push(Step::Load(load));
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
            Step::Store(Access { bytes, ..half(reg, side, Buffer::Out, offset) })
        }));
    }
}

fn half(reg: usize, side: usize, buffer: Buffer, offset: i32) -> Access {
    Access { reg, bytes: HALF_BYTES, at: side * HALF_BYTES, address: address(buffer, offset) }
}

/// For a register's halves at these offsets: one access if that can be.
fn accesses(
    reg: usize,
    buffer: Buffer,
    offsets: [Option<i32>; 2],
    may_be_whole: bool,
) -> impl Iterator<Item = Access> {
    let accesses = match offsets {
        [Some(low), Some(high)] if may_be_whole && is_register(low, high) => {
            [Some(Access { bytes: REGISTER_BYTES, ..half(reg, 0, buffer, low) }), None]
        }
        _ => [0, 1].map(|side| offsets[side].map(|offset| half(reg, side, buffer, offset))),
    };
    accesses.into_iter().flatten()
}

fn is_register(low: i32, high: i32) -> bool {
    low % REGISTER == 0 && high == low + HALF
}
