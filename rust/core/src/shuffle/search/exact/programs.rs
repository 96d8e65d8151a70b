//! Every program that has only a few instructions besides those of its results.
//!
//! Programs are enumerated forwards, and their last two instructions looked up backwards. There
//! are too many masks to try, so a select made on the way holds both its operands at once. That
//! can only make more wants possible, so a failure is still a proof.

use super::step::{Repertoire, one_step};
use super::tree::{Breadth, Tactics, Tree};
use crate::shuffle::search::model::*;

pub struct Programs<'a, 't> {
    pool: &'a mut Pool<'t>,
    repertoire: Repertoire,
    pad: Sketchpad,
    steps: i64,
    /// A program that was met, if it needs no mask guessed and makes all the task's results.
    found: Option<Draft>,
}

/// An error if no program exists. Otherwise there may be one, and it is given if known.
type Verdict = Result<Option<Draft>, ()>;

/// Of the programs that make the wants from a pool of the inputs with at most `spare` other
/// instructions. No two wants may agree.
pub fn may_exist(pool: &mut Pool, wants: &[&Want], spare: usize, steps: i64) -> Verdict {
    let (repertoire, pad) = (Repertoire::full(pool), Sketchpad::default());
    let mut programs = Programs { pool, repertoire, pad, steps, found: None };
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
        while missing.len() > 1
            && let Some((index, instr)) = self.ready_to_make(&missing)
        {
            missing.remove(index);
            self.add(instr);
        }
        let may_exist = match missing[..] {
            _ if self.steps < 0 || self.pool.task.meter.is_stopped() => true,
            [] => true,
            [want] if spare < 2 => self.finish(want, spare),
            _ if spare < 2 => {
                // The next instruction is the first of a short program for some want.
                let listed = missing.iter().flat_map(|want| self.look_up(want, spare, true).1);
                let firsts: Vec<Want> = listed.collect();
                !firsts.is_empty() && self.try_all(&missing, spare, from, &firsts)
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

    fn ready_to_make(&self, wants: &[&Want]) -> Option<(usize, Instr)> {
        let step =
            |want: &Want| one_step(self.pool, want.view(), &self.repertoire, Moves::default());
        let mut full = wants.iter().enumerate().filter(|(_, want)| want.lanes == u64::MAX);
        full.find_map(|(index, want)| Some((index, step(want)?)))
    }

    /// A program with up to one spare instruction, or if it `lists`, what all such begin with.
    fn look_up(&mut self, want: &Want, spare: usize, lists: bool) -> (Option<Recipe>, Vec<Want>) {
        let (prices, length) = (Prices::INSTRUCTIONS_ONLY, spare + 1);
        let tactics = Tactics::new(self.repertoire, prices, i64::MAX);
        let tactics = Tactics { breadth: Breadth::Exhaustive, ..tactics };
        let mut tree = Tree::new(self.pool, &mut self.pad, tactics);
        let mut best = Best::new(prices, Moves::default(), prices.of(length, 0) + 1);
        tree.first_steps = lists.then(Vec::new);
        tree.solve(want, length..=length, &mut best);
        self.steps -= i64::MAX - tree.steps;
        (best.recipe, tree.first_steps.unwrap_or_default())
    }

    /// Whether the last want can be made.
    fn finish(&mut self, want: &Want, spare: usize) -> bool {
        let Some(last) = self.look_up(want, spare, false).0 else { return false };
        self.pad.build(last, self.pool);
        self.pool.index();
        let pool = &*self.pool;
        let made =
            |it: &Want| if it.lanes == 0 { Some(None) } else { pool.find(it.view()).map(Some) };
        let results: Option<Vec<_>> = pool.task.results.iter().map(made).collect();
        self.found = results.filter(|_| pool.is_definite()).map(|results| pool.draft(&results));
        true
    }

    /// Every instruction on the pool. A larger pool only adds to the end.
    fn instructions(&self) -> Vec<Instr> {
        let (task, repertoire) = (self.pool.task, self.repertoire);
        let registers = task.wanted_inputs().chain(task.inputs.len()..self.pool.len());
        let registers: Vec<Id> = registers.map(|id| id as Id).collect();
        let mut instrs = Vec::with_capacity(256 * registers.len());
        let joins = repertoire.moves.iter().filter(|&one| self.pool.tables.rhs_lanes(one) != 0);
        for (count, &id) in registers.iter().enumerate() {
            instrs.extend(repertoire.moves.iter().map(|one| Kind::Move(one).on(id, id)));
            for &other in &registers[..count] {
                let both_ways = |kind: Kind| [kind.on(id, other), kind.on(other, id)];
                instrs.extend(joins.clone().map(Kind::Move).flat_map(both_ways));
                instrs.extend(repertoire.select.then_some(Kind::Either.on(id, other)));
            }
            for bytes in repertoire.broadcast_widths(1) {
                instrs.extend(
                    bits(lane_starts(bytes)).map(|at| Kind::broadcast(bytes, at).on(id, id)),
                );
            }
            // A splat is a broadcast of an input, unless that is too wide or not allowed.
            let base = id as Address * REGISTER_BYTES as Address;
            if let Some(input) = task.inputs.get(id as usize)
                && repertoire.splat
                && repertoire.widest_broadcast < task.elem_bytes
                && !task.is_scalar(base)
            {
                let lanes = bits(touched_lanes(input.wanted, task.elem_bytes));
                instrs.extend(lanes.map(|at| Kind::Splat(base + at as Address).on(0, 0)));
            }
        }
        instrs
    }
}
