//! Lower bounds on the instructions of any plan. docs/architecture.md has the arguments.

use super::passes::Passes;
use super::programs::{Verdict, shortest_program};
use crate::shuffle::search::limits::{FEW_RESULTS, Limits};
use crate::shuffle::search::model::draft::Draft;
use crate::shuffle::search::model::instr::Partial;
use crate::shuffle::search::model::pool::Pool;
use crate::shuffle::search::model::task::Task;
use crate::shuffle::search::model::want::Want;
use crate::shuffle::search::report::Argument;

/// What is known of the shortest program for one result alone.
struct Alone<'t> {
    want: &'t Want,
    at_least: usize,
    /// Whether a program of that length was found, or could not be ruled out.
    is_final: bool,
}

pub struct Bounds<'t> {
    task: &'t Task<'t>,
    pub value: usize,
    pub argument: Argument,
    alone: Vec<Alone<'t>>,
    passes: Passes<'t>,
    /// The inputs byte by byte, once a search needs them.
    pool: Option<Pool<'t>>,
    /// The cost and limits of the last try.
    tried: Option<(usize, Limits)>,
}

impl<'t> Bounds<'t> {
    /// Starts with the bounds that take no search.
    pub fn new(task: &'t Task) -> Bounds<'t> {
        let by_fan_in = |want: &'t Want| Alone {
            want,
            at_least: (want.registers().count_ones() as usize - 1).max(1),
            is_final: false,
        };
        let mut bounds = Bounds {
            task,
            value: task.scalar_count(),
            argument: Argument::Counting,
            alone: task.distinct_results().map(by_fan_in).collect(),
            passes: Passes::new(task),
            pool: None,
            tried: None,
        };
        bounds.note(bounds.by_order(), Argument::Counting);
        bounds.note(bounds.passes.instructions(), Argument::Entropy);
        bounds
    }

    /// `instructions` are those besides the splats of scalars.
    fn note(&mut self, instructions: usize, argument: Argument) {
        if self.task.scalar_count() + instructions > self.value {
            (self.value, self.argument) = (self.task.scalar_count() + instructions, argument);
        }
    }

    /// Of the results that need `length` or more, one is made first, and the others after it.
    fn by_order(&self) -> usize {
        let from = |length: usize| {
            length + self.alone.iter().filter(|one| one.at_least >= length).count() - 1
        };
        self.alone.iter().map(|one| from(one.at_least)).max().unwrap_or(0)
    }

    /// Raises the bound towards the cost of `best`, or finds a shorter plan.
    pub fn raise(&mut self, best: &Draft, limits: Limits) -> Option<Draft> {
        if best.cost <= self.value
            || self.tried.replace((best.cost, limits)) == Some((best.cost, limits))
        {
            return None;
        }
        let cost = best.cost - self.task.scalar_count();
        if self.alone.len() > 1 && (limits.raises_loose_bounds || self.passes.could_prove(best)) {
            self.passes.raise(cost, limits.pass_steps);
            self.note(self.passes.instructions(), Argument::Passes);
        }
        for length in 1..=limits.proof_depth {
            let could_prove = length + self.alone.len() >= cost;
            if length <= 2
                || self.alone.len() <= FEW_RESULTS && (could_prove || limits.raises_loose_bounds)
            {
                let shorter = self.rule_out(length, best.cost);
                self.note(self.by_order(), Argument::ShortPrograms);
                if shorter.is_some() {
                    return shorter;
                }
            }
        }
        None
    }

    /// Tries all programs of this length, while that could still raise the bound.
    fn rule_out(&mut self, length: usize, cost: usize) -> Option<Draft> {
        let task = self.task;
        for index in 0..self.alone.len() {
            let longer =
                self.alone.iter().filter(|one| one.at_least > length || !one.is_final).count();
            if self.value >= cost.min(task.scalar_count() + length + longer) {
                break;
            }
            let one = &mut self.alone[index];
            if one.is_final || one.at_least > length {
                continue;
            }
            let pool = self.pool.get_or_insert_with(|| Pool::new(task, 1));
            match shortest_program(pool, one.want, length) {
                Verdict::Impossible => one.at_least = length + 1,
                Verdict::Unknown => one.is_final = true,
                Verdict::Found(instrs, id) => {
                    one.is_final = true;
                    let mut plan = Partial { instrs, ..Partial::empty(task) };
                    if let [result] = &mut plan.results[..] {
                        *result = Some(id);
                        return Some(Draft::new(task, &plan.instrs, &plan.results))
                            .filter(|draft| draft.cost < cost);
                    }
                }
            }
        }
        None
    }
}
