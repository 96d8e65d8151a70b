//! Every program of a few instructions for one register.

use super::step::{Repertoire, first_instructions};
use super::tree::{Breadth, Ties, Tree};
use crate::hw::modes::REGISTER_BYTES;
use crate::shuffle::Op;
use crate::shuffle::search::model::instr::{Id, Instr};
use crate::shuffle::search::model::moves::Moves;
use crate::shuffle::search::model::pool::Pool;
use crate::shuffle::search::model::recipe::{Prices, Sketchpad};
use crate::shuffle::search::model::task::Task;
use crate::shuffle::search::model::want::{Address, Want, bits, position_of, register_of};

pub enum Verdict {
    Impossible,
    /// The inputs and the program, and which instruction yields the want.
    Found(Vec<Instr>, Id),
    /// Only a program that starts with a select might do it.
    Unknown,
}

/// Whether `length` instructions or fewer, up to 3, make the want from a pool of the inputs.
pub fn shortest_program(pool: &mut Pool, want: &Want, length: usize) -> Verdict {
    if length <= 2 {
        return within_two(pool, want, length);
    }
    for instr in first_instructions(pool) {
        pool.add(instr);
        pool.index();
        let verdict = within_two(pool, want, 2);
        pool.truncate(pool.task.inputs.len());
        if matches!(verdict, Verdict::Found(..)) || pool.task.meter.is_stopped() {
            return verdict;
        }
    }
    let registers = want.registers();
    let mut pairs =
        bits(registers).flat_map(|kept| bits(registers).map(move |dropped| (kept, dropped)));
    let after_select = |(kept, dropped): (usize, usize)| {
        let mut task = pool.task.clone();
        task.inputs[kept].wanted |= task.inputs[dropped].wanted;
        let relaxed = as_if_one_input(&task, want, kept, dropped);
        kept != dropped
            && matches!(within_two(&mut Pool::new(&task, 1), &relaxed, 2), Verdict::Found(..))
    };
    if pool.task.allows(Op::Select) && pairs.any(after_select) {
        Verdict::Unknown
    } else {
        Verdict::Impossible
    }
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

fn within_two(pool: &mut Pool, want: &Want, length: usize) -> Verdict {
    let (prices, mut pad) = (Prices::INSTRUCTIONS_ONLY, Sketchpad::default());
    let repertoire = Repertoire::full(pool);
    let mut tree = Tree {
        pool,
        pad: &mut pad,
        repertoire,
        breadth: Breadth::Exhaustive,
        prices,
        steps: i64::MAX,
        ties: Ties::default(),
    };
    let Some(recipe) = tree.solve(want, length, Moves::default(), prices.of(length, 0) + 1) else {
        return Verdict::Impossible;
    };
    let given = pool.len();
    let id = pad.build(recipe, pool);
    let instrs = pool.instrs.clone();
    pool.truncate(given);
    Verdict::Found(instrs, id)
}
