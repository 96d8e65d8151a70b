//! Every program that has only a few instructions besides those of its results.
//!
//! Programs are enumerated forwards, and their last two instructions looked up backwards. There
//! are too many masks to try, so a select made on the way holds both its operands at once. That
//! can only make more wants possible, so a failure is still a proof.

use super::step::{Repertoire, one_step};
use super::tree::{Breadth, Tree};
use crate::hw::modes::REGISTER_BYTES;
use crate::shuffle::search::limits::STEPS_PER_REGISTER;
use crate::shuffle::search::model::*;

pub struct Programs<'a, 't> {
    pool: &'a mut Pool<'t>,
    repertoire: Repertoire,
    pad: Sketchpad,
    steps: i64,
    /// A program that was met, if it needs no mask guessed and makes all the task's results.
    found: Option<Draft>,
}

/// Fails if no program makes the wants from a pool of the inputs with at most `spare` other
/// instructions. Otherwise there may be one, and it is given if known. No two wants may agree.
pub fn may_exist(
    pool: &mut Pool,
    wants: &[&Want],
    spare: usize,
    steps: i64,
) -> Result<Option<Draft>, ()> {
    let mut programs = Programs {
        repertoire: Repertoire::full(pool),
        pool,
        pad: Sketchpad::default(),
        steps,
        found: None,
    };
    let may_exist = programs.extend(wants, spare, 0);
    programs.pool.task.meter.charge(steps, programs.steps);
    if may_exist { Ok(programs.found) } else { Err(()) }
}

impl Programs<'_, '_> {
    /// Instructions that do not depend on each other are tried in one order only: those before
    /// number `from` have had their turn.
    fn extend(&mut self, wants: &[&Want], spare: usize, from: usize) -> bool {
        let given = self.pool.len();
        let mut missing = wants.to_vec();
        missing.retain(|want| self.pool.find(want.view()).is_none());
        // A want with no free lane is the same register however it is made, so sooner is better.
        while let Some((index, instr)) = missing.iter().enumerate().find_map(|(index, want)| {
            (want.lanes == u64::MAX && missing.len() > 1)
                .then(|| Some((index, self.one_step(want)?)))?
        }) {
            missing.remove(index);
            self.add(instr);
        }
        let may_exist = match missing[..] {
            _ if self.steps < 0 || self.pool.task.meter.is_stopped() => true,
            [] => true,
            [want] if spare < 2 => {
                self.look_up(want, spare + 1, &mut None).map(|recipe| self.finish(recipe)).is_some()
            }
            _ if spare < 2 => {
                // The next instruction is the first of a short program for some want.
                let mut firsts = Some(Vec::new());
                missing.iter().for_each(|want| _ = self.look_up(want, spare + 1, &mut firsts));
                firsts.is_some_and(|firsts| {
                    !firsts.is_empty() && self.try_all(&missing, spare, from, &firsts)
                })
            }
            _ => self.try_all(&missing, spare, from, &[Want::NOTHING]),
        };
        self.pool.truncate(given);
        may_exist
    }

    /// Goes on after each instruction that yields one of `firsts`.
    fn try_all(&mut self, missing: &[&Want], spare: usize, from: usize, firsts: &[Want]) -> bool {
        let given = self.pool.len();
        self.instructions().into_iter().enumerate().skip(from).any(|(number, instr)| {
            self.steps -= 1;
            if !self.pool.might_yield(instr, firsts) {
                return false;
            }
            let id = self.add(instr);
            let is_result = missing.iter().any(|want| self.pool.holds(id, want.view().entries()));
            let left = (spare + usize::from(is_result)).checked_sub(1);
            let may_exist = left.is_some_and(|left| self.extend(missing, left, number + 1));
            self.pool.truncate(given);
            may_exist
        })
    }

    fn add(&mut self, instr: Instr) -> Id {
        self.steps -= STEPS_PER_REGISTER;
        let id = self.pool.append(instr);
        self.pool.index();
        id
    }

    fn one_step(&self, want: &Want) -> Option<Instr> {
        one_step(self.pool, want.view(), &self.repertoire, Moves::default())
    }

    /// A program of up to two instructions.
    fn look_up(
        &mut self,
        want: &Want,
        length: usize,
        first_steps: &mut Option<Vec<Want>>,
    ) -> Option<Recipe> {
        let prices = Prices::INSTRUCTIONS_ONLY;
        let mut tree = Tree::new(self.pool, &mut self.pad, self.repertoire, prices, i64::MAX);
        (tree.breadth, tree.first_steps) = (Breadth::Exhaustive, first_steps.take());
        let recipe = tree.solve_at(want, length, Moves::default(), prices.of(length, 0) + 1);
        *first_steps = tree.first_steps;
        self.steps -= i64::MAX - tree.steps;
        recipe
    }

    fn finish(&mut self, last: Recipe) {
        self.pad.build(last, self.pool);
        self.pool.index();
        let (pool, task) = (&*self.pool, self.pool.task);
        let result = |want: &Want| {
            if want.lanes == 0 { Some(None) } else { pool.find(want.view()).map(Some) }
        };
        let results = task.results.iter().map(result).collect::<Option<Vec<_>>>();
        self.found = results
            .filter(|_| pool.is_definite())
            .map(|results| Draft::new(task, &pool.instrs, &results));
    }

    /// Every instruction on the pool. A larger pool only adds to the end.
    fn instructions(&self) -> Vec<Instr> {
        let (task, repertoire) = (self.pool.task, self.repertoire);
        let registers = task.wanted_inputs().chain(task.inputs.len()..self.pool.len());
        let registers: Vec<Id> = registers.map(|id| id as Id).collect();
        let mut instrs = Vec::with_capacity(256 * registers.len());
        for (count, &id) in registers.iter().enumerate() {
            let on_both = |kind| Instr { kind, lhs: id, rhs: id };
            instrs.extend(repertoire.moves.iter().map(Kind::Move).map(on_both));
            for &other in &registers[..count] {
                for kind in repertoire
                    .moves
                    .iter()
                    .filter(|&one| self.pool.tables.rhs_lanes(one) != 0)
                    .map(Kind::Move)
                {
                    instrs.extend([
                        Instr { kind, lhs: id, rhs: other },
                        Instr { kind, lhs: other, rhs: id },
                    ]);
                }
                instrs.extend(repertoire.select.then_some(Instr {
                    kind: Kind::Either,
                    lhs: id,
                    rhs: other,
                }));
            }
            for bytes in repertoire.broadcast_widths(1) {
                let lanes = (0..REGISTER_BYTES as u8).step_by(bytes);
                instrs.extend(
                    lanes.map(|from| on_both(Kind::Broadcast { bytes: bytes as u8, from })),
                );
            }
            let base = id as Address * REGISTER_BYTES as Address;
            // A splat is a broadcast of an input, unless that is too wide or not allowed.
            if let Some(input) = task.inputs.get(id as usize)
                && repertoire.splat
                && repertoire.widest_broadcast < task.elem_bytes
                && !task.is_scalar(base)
            {
                let lanes = bits(touched_lanes(input.wanted, task.elem_bytes));
                instrs.extend(
                    lanes.map(|at| Instr {
                        kind: Kind::Splat(base + at as Address),
                        ..Instr::INPUT
                    }),
                );
            }
        }
        instrs
    }
}
