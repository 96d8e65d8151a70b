//! Runs the strategies that apply to a gather, until a plan is proved shortest or none is left.

use super::exact::bound::Bounds;
use super::exact::step::Repertoire;
use super::exact::tree::{Breadth, Tactics};
use super::model::*;
use super::report::{Attempt, Report, Stop};
use super::strategy::{Aim, STRATEGIES, Shape};
use super::whole::assembly::Assembly;
use crate::hw::modes::Target;
use crate::shuffle::{Answer, Effort, Options};

/// What the strategies share.
pub struct Search<'t> {
    pub task: &'t Task<'t>,
    pub limits: Limits,
    pub shape: Shape,
    pub frontier: Frontier<'t>,
    pub assembly: Assembly<'t>,
    bounds: Bounds<'t>,
    attempts: Vec<Attempt>,
    /// Whether this is the quick search for aie2, which needs no proofs and no other constants.
    pub is_aside: bool,
}

/// None if it was stopped.
pub fn run(task: &Task) -> Option<Answer> {
    if task.scalars != 0 && !task.allows(Op::Splat) {
        return Some(Answer { plans: Vec::new(), lower_bound: 0, report: Report::default() });
    }
    let mut search = Search::new(task);
    search.run_all();
    if task.options.target == Target::Aie2p && search.may_lose_to_aie2() {
        search.attempt("as for aie2", Search::plan_for_aie2);
        search.prove();
    }
    (!task.meter.is_stopped()).then(|| search.answer())
}

impl<'t> Search<'t> {
    fn new(task: &'t Task) -> Search<'t> {
        let assembly = Assembly::new(task, task.grain);
        Search {
            task,
            limits: Limits::of(Options { effort: Effort::Default, ..task.options }),
            shape: Shape::of(task, &assembly.wants),
            frontier: Frontier::new(task),
            assembly,
            bounds: Bounds::new(task),
            attempts: Vec::new(),
            is_aside: false,
        }
    }

    /// A wider search can be unluckier, so the default one always runs first.
    fn run_all(&mut self) {
        self.run_strategies();
        if self.task.options.effort == Effort::Max {
            self.limits = Limits::of(self.task.options);
            self.run_strategies();
        }
        self.prove();
    }

    /// Every plan for aie2 runs on aie2p, but a beam with more moves to choose from can drop the
    /// state that leads to it.
    fn may_lose_to_aie2(&self) -> bool {
        let is_cheap = !self.shape.is_regular() && self.shape.lanes <= FEW_LANES;
        !self.is_proved() && (self.limits.is_exhaustive || is_cheap)
    }

    fn plan_for_aie2(&mut self) {
        let options = Options { target: Target::Aie2, ..self.task.options };
        let task = Task { options, ..self.task.clone() };

        let mut older = Search { is_aside: !self.limits.is_exhaustive, ..Search::new(&task) };
        // The bound for aie2p holds for it too.
        older.bounds.value = self.bounds.value;
        older.run_all();
        for draft in older.frontier.drafts() {
            self.frontier.offer(Draft { origin: "", ..draft.clone() });
        }
    }

    fn run_strategies(&mut self) {
        for strategy in STRATEGIES {
            if !self.task.meter.is_stopped()
                && self.is_open(strategy.aim)
                && (strategy.applies)(self)
            {
                self.prove();
                if self.is_open(strategy.aim) {
                    self.attempt(strategy.name, strategy.run);
                }
            }
        }
    }

    fn is_open(&self, aim: Aim) -> bool {
        if aim == Aim::Constants { self.may_improve() } else { !self.is_proved() }
    }

    /// Only a plan with no constant, such as a splat, could beat a shortest one that has one.
    pub fn may_improve(&self) -> bool {
        !self.is_proved()
            || self.frontier.least_total() > self.cost() + usize::from(self.shape.lanes > 1)
    }

    fn attempt(&mut self, strategy: &'static str, run: impl FnOnce(&mut Self)) {
        let before = self.task.meter.steps();
        self.frontier.begin(strategy);
        run(self);
        let steps = self.task.meter.steps() - before;
        self.attempts.push(Attempt { strategy, cost: self.frontier.least_kept, steps });
    }

    /// Raises the bound. Trying all short programs may turn up a shorter plan instead.
    fn prove(&mut self) {
        while !self.is_aside
            && let Some(best) = self.frontier.best()
            && let Some(shorter) = self.bounds.raise(best, self.limits)
        {
            self.attempt("short programs", |search| search.frontier.offer(shorter));
        }
    }

    pub fn is_proved(&self) -> bool {
        self.cost() <= self.bounds.value
    }

    /// The instructions of the shortest plan so far.
    pub fn cost(&self) -> usize {
        self.frontier.least_cost()
    }

    /// Whether that is more than so many for each result.
    pub fn costs_over(&self, each: usize) -> bool {
        self.cost() > each * self.shape.results
    }

    /// The score that a plan must be below, before its last so many instructions, to come first.
    pub fn bound_before(&self, last: usize) -> u32 {
        self.frontier.bound(Prices::INSTRUCTIONS).saturating_sub(below(last))
    }

    /// Offers the plan that makes the results one after another, if it is below `bound`.
    pub fn in_turn(&mut self, how: Tactics, bound: u32) {
        self.frontier.offer(self.assembly.restart(&[]).in_turn(how, bound));
    }

    /// Every search for one register, at full strength.
    pub fn tactics(&self) -> Tactics {
        let (all, limits) = (Repertoire::full(&self.assembly.pool), self.limits);
        let shares = self.shape.results * self.shape.lanes.div_ceil(MANY_LANES).max(1);
        let (beam, splits) = (limits.beam.div_ceil(shares).max(NARROW_BEAM), limits.splits);
        let breadth = if all.select { Breadth::Modes } else { Breadth::ModesAndSplats };
        Tactics {
            breadth,
            beam,
            splits,
            ..Tactics::new(all, Prices::INSTRUCTIONS, limits.tree_steps)
        }
    }

    /// For parts of a plan whose structure is given.
    pub fn lighter_tactics(&self) -> Tactics {
        Tactics { depth: self.limits.inner_depth, splits: 0, ..self.tactics() }
    }

    fn answer(self) -> Answer {
        let stop = match (self.is_proved(), self.task.meter.ran_out()) {
            (true, _) => Stop::Proved,
            (false, true) => Stop::OutOfSteps,
            (false, false) => Stop::OutOfStrategies,
        };
        let (winner, polished) =
            self.frontier.best().map_or(("", false), |it| (it.origin, it.is_polished));
        let (argument, attempts) = (self.bounds.argument, self.attempts);
        let report = Report { winner, polished, stop, argument, attempts, wrong_plans: 0 };
        Answer { plans: self.frontier.into_plans(), lower_bound: self.bounds.value, report }
    }
}
