//! Lower bounds on the instructions of any plan. docs/architecture.md has the arguments.

use super::step::{Repertoire, first_instructions};
use super::tree::{Breadth, Tree};
use crate::hw::modes::REGISTER_BYTES;
use crate::shuffle::search::model::moves::{MOVE_COUNT, Moves};
use crate::shuffle::search::model::pool::Pool;
use crate::shuffle::search::model::recipe::{Prices, Sketchpad};
use crate::shuffle::search::model::task::Task;
use crate::shuffle::search::model::want::{Address, Want, bits, position_of, register_of};
use crate::shuffle::{MAX_REGISTERS, Op};

/// With more results than this, a proof of depth 3 is too slow for the one instruction it gains.
const MOST_DEEP_PROOFS: usize = 4;

pub struct Bounds<'t> {
    task: &'t Task,
    /// Results that no input holds and that cannot share a register.
    distinct: Vec<&'t Want>,
    scalars: usize,
}

impl<'t> Bounds<'t> {
    pub fn new(task: &'t Task) -> Bounds<'t> {
        let distinct = task
            .results
            .iter()
            .zip(&task.needs_own_register)
            .filter(|&(_, &own)| own)
            .map(|(want, _)| want)
            .collect();
        Bounds { task, distinct, scalars: task.scalar_count() }
    }

    /// The bound that takes no search.
    pub fn by_counting(&self) -> usize {
        let fan_in = |want: &&Want| (want.registers().count_ones() as usize - 1).max(1);
        let (least, most) =
            (self.distinct.iter().map(fan_in).min(), self.distinct.iter().map(fan_in).max());
        let first_result = least.map_or(0, |least| least + self.distinct.len() - 1);
        self.scalars + first_result.max(most.unwrap_or(0)).max(self.by_entropy())
    }

    /// A result's bytes pass through a binary tree of instructions, so on average through at
    /// least the entropy of their source registers; and an instruction carries 64 bytes.
    fn by_entropy(&self) -> usize {
        let mut counted = [0u64; MAX_REGISTERS];
        let mut passes = 0.0;
        for want in &self.distinct {
            let (mut from, mut registers) = ([0u8; MAX_REGISTERS], 0u64);
            for (_, address) in want.entries() {
                let (register, position) = (register_of(address), 1 << position_of(address));
                from[register] += u8::from(counted[register] & position == 0);
                counted[register] |= position;
                registers |= 1 << register;
            }
            let weight = |count: u8| {
                if count < 2 { 0.0 } else { f64::from(count) * f64::from(count).log2() }
            };
            passes += weight(from.iter().sum())
                - bits(registers).map(|register| weight(from[register])).sum::<f64>();
        }
        // The margin is far above any rounding, so every machine gets the same integer.
        (passes / REGISTER_BYTES as f64 - 1e-6).ceil().max(0.0) as usize
    }

    /// Raises the bound towards `cost` by trying all programs of up to `depth` instructions.
    pub fn by_search(&self, cost: usize, depth: usize) -> usize {
        let mut pool = Pool::new(self.task, 1);
        let by_volume =
            self.scalars + self.distinct.len() + self.registers_in_between(&pool).unwrap_or(0);
        // The first result to be made needs a program of its own, and each other an instruction.
        let others = self.scalars + self.distinct.len().saturating_sub(1);
        let depth = if self.distinct.len() > MOST_DEEP_PROOFS { depth.min(2) } else { depth };
        let mut first = cost.saturating_sub(others).min(depth + 1);
        for want in &self.distinct {
            if others + first <= by_volume {
                break;
            }
            first =
                (1..first).find(|&length| is_possible(&mut pool, want, length)).unwrap_or(first);
        }
        by_volume.max(others + first)
    }

    /// When full results have no byte in common, none is of use to another. So each takes its
    /// bytes from the inputs, at most one operand's worth, or from registers that are no result.
    fn registers_in_between(&self, pool: &Pool) -> Option<usize> {
        let (mut seen, mut bytes) = ([0u64; MAX_REGISTERS], 0);
        for want in &self.distinct {
            let mut own = [0u64; MAX_REGISTERS];
            want.entries()
                .for_each(|(_, address)| own[register_of(address)] |= 1 << position_of(address));
            let is_plain = own.iter().map(|positions| positions.count_ones()).sum::<u32>() as usize
                == REGISTER_BYTES;
            if !is_plain
                || own.iter().zip(&seen).any(|(own, seen)| own & seen != 0)
                || self.scalars > 0
            {
                return None;
            }
            seen.iter_mut().zip(own).for_each(|(seen, own)| *seen |= own);
            if !is_possible_in(pool, want, 1) {
                bytes += REGISTER_BYTES - most_from_one_operand(pool, want);
            }
        }
        Some(bytes.div_ceil(REGISTER_BYTES))
    }
}

/// The most bytes of the want that one operand of its last instruction supplies, if an input.
fn most_from_one_operand(pool: &Pool, want: &Want) -> usize {
    let moves = pool.task.moves(1).or(Moves::IN_PLACE);
    let from = |register: usize| {
        let mut votes = [[0u8; MOVE_COUNT]; 2];
        for (position, address) in
            want.entries().filter(|&(_, address)| register_of(address) == register)
        {
            for one in pool.tables.between(position, 1 << position_of(address)).and(moves).iter() {
                votes[(pool.tables.rhs_lanes(one) >> position & 1) as usize][one.index()] += 1;
            }
        }
        votes.as_flattened().iter().copied().max().unwrap_or(0)
    };
    bits(want.registers()).map(from).max().unwrap_or(0).into()
}

/// False only if no program of `length` instructions, up to 3, makes the want from the inputs.
fn is_possible(pool: &mut Pool, want: &Want, length: usize) -> bool {
    let registers = want.registers();
    if registers.count_ones() as usize > length + 1 {
        return false;
    }
    if length <= 2 {
        return is_possible_in(pool, want, length);
    }
    let pairs =
        || bits(registers).flat_map(|kept| bits(registers).map(move |dropped| (kept, dropped)));
    let after_select = |(kept, dropped): (usize, usize)| {
        let mut task = pool.task.clone();
        task.inputs[kept].wanted |= task.inputs[dropped].wanted;
        is_possible_in(&Pool::new(&task, 1), &as_if_one_input(&task, want, kept, dropped), 2)
    };
    if pool.task.allows(Op::Select)
        && pairs().filter(|(kept, dropped)| kept != dropped).any(after_select)
    {
        return true;
    }
    first_instructions(pool).into_iter().any(|instr| {
        pool.add(instr);
        let is_possible = is_possible_in(pool, want, 2);
        pool.truncate(pool.task.inputs.len());
        is_possible
    })
}

/// A program that starts by selecting between two inputs makes this want without that select.
fn as_if_one_input(task: &Task, want: &Want, kept: usize, dropped: usize) -> Want {
    let has_scalar = task.scalars & (1 << kept | 1 << dropped) != 0;
    let mut relaxed = Want::NOTHING;
    for (position, address) in want.entries() {
        if register_of(address) != dropped {
            relaxed.put(position, address);
        } else if !has_scalar {
            relaxed.put(position, (kept * REGISTER_BYTES + position_of(address)) as Address);
        }
    }
    relaxed
}

/// Whether `length` instructions, up to 2, make the want from the pool.
fn is_possible_in(pool: &Pool, want: &Want, length: usize) -> bool {
    let prices = Prices::INSTRUCTIONS_ONLY;
    let (pad, repertoire) = (&mut Sketchpad::default(), Repertoire::full(pool));
    let mut tree = Tree {
        pool,
        pad,
        repertoire,
        breadth: Breadth::Exhaustive,
        prices,
        steps: i64::MAX,
        variant: 0,
    };
    tree.solve(want, length, Moves::default(), prices.of(length, 0) + 1).is_some()
}
