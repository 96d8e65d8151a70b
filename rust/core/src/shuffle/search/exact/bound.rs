//! Lower bounds on the instructions of any plan. docs/internals/shuffles.md has the arguments.

use super::passes::Passes;
use super::programs::may_exist;
use crate::shuffle::search::model::*;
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
        let fan_in = |want: &Want| (want.registers().count_ones() as usize - 1).max(1);
        let by_fan_in = |want| Alone { want, at_least: fan_in(want), is_final: false };
        let mut bounds = Bounds {
            task,
            value: task.scalar_count(),
            argument: Argument::Counting,
            alone: task.distinct_results().map(by_fan_in).collect(),
            passes: Passes::new(task),
            pool: None,
            tried: None,
        };
        bounds.note(bounds.by_order().max(bounds.by_joining()), Argument::Counting);
        bounds.note(bounds.passes.instructions(), Argument::Entropy);
        bounds
    }

    /// `instructions` are those besides the splats of scalars.
    fn note(&mut self, instructions: usize, argument: Argument) {
        if self.task.scalar_count() + instructions > self.value {
            (self.value, self.argument) = (self.task.scalar_count() + instructions, argument);
        }
    }

    /// The sources of a result end up connected, and an instruction connects two parts at most.
    fn by_joining(&self) -> usize {
        let mut parts: Vec<u64> = Vec::new();
        for registers in self.alone.iter().map(|one| one.want.registers()) {
            let met = parts.extract_if(.., |part| *part & registers != 0);
            let joined = met.fold(registers, |all, part| all | part);
            parts.push(joined);
        }
        parts.iter().map(|part| part.count_ones() as usize - 1).sum()
    }

    /// Of the results that need `length` or more, one is made first, and the others after it.
    fn by_order(&self) -> usize {
        let count = |length| self.alone.iter().filter(|one| one.at_least >= length).count();
        self.alone.iter().map(|one| one.at_least + count(one.at_least) - 1).max().unwrap_or(0)
    }

    /// Raises the bound towards the cost of `best`, or finds a shorter plan.
    pub fn raise(&mut self, best: &Draft, limits: Limits) -> Option<Draft> {
        let now = (best.cost, limits);
        if best.cost <= self.value || self.tried.replace(now) == Some(now) {
            return None;
        }
        let cost = best.cost - self.task.scalar_count();
        if self.alone.len() > 1 && (limits.is_exhaustive || self.passes.could_prove(best)) {
            self.passes.raise(cost, limits);
            self.note(self.passes.instructions(), Argument::Passes);
        }
        let lengths = if limits.is_exhaustive && self.alone.len() <= SOME_RESULTS { 3 } else { 2 };
        (1..=lengths)
            .find_map(|length| self.try_alone(length, best.cost, limits))
            .or_else(|| self.try_together(cost, limits))
            .filter(|shorter| shorter.cost < best.cost)
    }

    /// Tries all programs of this length for each result, while that could still raise the bound.
    fn try_alone(&mut self, length: usize, cost: usize, limits: Limits) -> Option<Draft> {
        let (task, mut found) = (self.task, None);
        for index in 0..self.alone.len() {
            let longer = self.alone.iter().filter(|one| one.at_least > length || !one.is_final);
            let can_rise = self.value < cost.min(task.scalar_count() + length + longer.count());
            let one = &mut self.alone[index];
            if can_rise && !one.is_final && one.at_least <= length {
                let pool = self.pool.get_or_insert_with(|| Pool::new(task, 1));
                match may_exist(pool, &[one.want], length - 1, limits.program_steps) {
                    Ok(draft) => (one.is_final, found) = (true, found.or(draft)),
                    Err(()) => one.at_least = length + 1,
                }
            }
        }
        self.note(self.by_order(), Argument::ShortPrograms);
        found
    }

    /// Tries all programs for all results that are shorter than `cost`, if they are few enough.
    fn try_together(&mut self, cost: usize, limits: Limits) -> Option<Draft> {
        let (task, wants) = (self.task, Vec::from_iter(self.alone.iter().map(|one| one.want)));
        let spare = cost.checked_sub(wants.len() + 1)?;
        // The last spare instruction is looked up, and the others are enumerated.
        let sources = task.wanted_inputs().count();
        let choices = |registers: usize| MOVE_COUNT * registers * (registers + 1);
        let mut counts = (1..spare).map(|more| choices(sources + more - 1));
        counts
            .try_fold(1, |all, count| Some(all * count).filter(|&all| all <= limits.beginnings))?;
        if self.value >= task.scalar_count() + cost || sources > MOST_PROOF_SOURCES {
            return None;
        }
        let pool = self.pool.get_or_insert_with(|| Pool::new(task, 1));
        let verdict = may_exist(pool, &wants, spare, limits.program_steps);
        if verdict.is_err() {
            self.note(cost, Argument::ShortPrograms);
        }
        verdict.ok()?
    }
}
