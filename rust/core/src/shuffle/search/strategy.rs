//! Which searches run on a gather, and in which order.
//!
//! Those that know a structure go first. What they find bounds the general ones, which then
//! mostly stop at once.

use super::exact::bound::Bounds;
use super::exact::tree::Breadth;
use super::improve::polish::polish;
use super::improve::retry::Retries;
use super::limits::Budget;
use super::model::draft::Draft;
use super::model::frontier::Frontier;
use super::model::instr::{Partial, common_grain};
use super::model::recipe::Prices;
use super::model::task::Task;
use super::model::want::Want;
use super::register::benes::Columns;
use super::register::{Tactics, count_distances};
use super::whole::assembly::Assembly;
use super::whole::stream::find_streams;
use super::whole::{bitperm, seeds};
use crate::shuffle::{Effort, Op, Options};

struct Schedule<'t> {
    task: &'t Task,
    budget: Budget,
    frontier: Frontier,
    /// How many registers must be made.
    count: usize,
}

/// The plans worth keeping, and a lower bound.
pub fn run(task: &Task) -> (Vec<Draft>, usize) {
    let (bounds, budget) = (Bounds::new(task), Budget::of(task.options));
    let count = task.needs_own_register.iter().filter(|&&own| own).count().max(1);
    let mut schedule =
        Schedule { task, budget, frontier: Frontier::new(bounds.by_counting()), count };
    if task.options.effort == Effort::Max {
        // A wider search can be unluckier, so the default's plans are kept as well.
        schedule.budget = Budget::of(Options { effort: Effort::Default, ..task.options });
        schedule.search();
        schedule.budget = budget;
        schedule.try_every_first_move();
    }
    schedule.search();
    let Frontier { drafts, mut lower_bound } = schedule.frontier;
    if let Some(shortest) = drafts.first().filter(|shortest| shortest.cost > lower_bound) {
        lower_bound = lower_bound.max(bounds.by_search(shortest.cost, budget.proof_depth));
    }
    (drafts, lower_bound)
}

impl Schedule<'_> {
    fn search(&mut self) {
        let task = self.task;
        let (partials, groups) = bitperm::plan(task, self.budget.path_steps);
        let is_complete = |partial: &Partial| {
            partial
                .results
                .iter()
                .zip(&task.results)
                .all(|(id, want)| id.is_some() || want.lanes == 0)
        };
        let (is_regular, is_one_group) = (partials.first().is_some_and(is_complete), groups == 1);
        let mut regular_part = None;
        for partial in partials {
            if is_regular {
                self.frontier.offer(Draft::new(task, &partial.instrs, &partial.results));
            } else {
                regular_part = regular_part.or(partial.unless_empty(task));
            }
        }
        if self.frontier.least_cost() == 0 {
            return;
        }
        let mut assembly = Assembly::new(task, task.grain);
        if !is_regular {
            self.try_whole_networks(&mut assembly);
        }
        self.try_in_turn(&mut assembly, is_regular);
        if self.frontier.least_total() == self.frontier.lower_bound {
            return;
        }
        self.try_seed(regular_part);
        if !is_regular && self.frontier.least_cost() > 3 * self.count {
            self.try_rearranged_sources(&mut assembly);
        }
        if self.count == 1 {
            self.try_all_short_programs();
        }
        self.polish_best();
        // Without poison, no tree of modes has been seen to beat the shortest path for several
        // registers.
        let is_settled = is_regular
            && self.count > 1
            && is_one_group
            && task.results.iter().all(|want| want.lanes == u64::MAX)
            && !self.budget.thorough;
        if !is_settled {
            self.try_fewer_constants(&mut assembly);
        }
        if task.grain > task.elem_bytes {
            assembly = Assembly::new(task, task.elem_bytes);
        }
        let tactics = self.tactics(&assembly);
        Retries::new(task, self.budget, &mut self.frontier, assembly, tactics).run(is_settled);
    }

    fn tactics(&self, assembly: &Assembly) -> Tactics {
        Tactics {
            repertoire: assembly.repertoire(),
            prices: Prices::INSTRUCTIONS,
            depth: 3,
            depth_for_copies: self.budget.depth(),
            breadth: if self.task.allows(Op::Select) {
                Breadth::Modes
            } else {
                Breadth::ModesAndSplats
            },
            tree_steps: self.budget.tree_steps,
            variant: 0,
            beam: self.budget.beam.div_ceil(self.count).max(2),
            splits: self.budget.splits,
        }
    }

    /// For parts of a plan whose structure is given.
    fn lighter_tactics(&self, assembly: &Assembly) -> Tactics {
        Tactics { depth: self.budget.depth(), splits: 0, ..self.tactics(assembly) }
    }

    fn bound(&self) -> u32 {
        self.frontier.bound(Prices::INSTRUCTIONS)
    }

    fn try_whole_networks(&mut self, assembly: &mut Assembly) {
        let tactics = self.lighter_tactics(assembly);
        if let Some(streams) = find_streams(&assembly.wants, self.task.grain) {
            self.frontier.offer_any(assembly.by_streams(&streams, Tactics { beam: 2, ..tactics }));
        }
        let is_scattered = |want: &&Want| {
            2 * count_distances(want) > want.len() && want.registers().count_ones() > 1
        };
        if self.frontier.least_cost() > 8 * self.count
            && self.count > 1
            && self.task.allows(Op::Select)
            && 2 * assembly.wants.iter().filter(is_scattered).count() > self.count
            && let Some(columns) = Columns::new(&assembly.wants)
        {
            self.frontier.offer_any(assembly.by_columns(&columns, tactics));
        }
    }

    fn try_in_turn(&mut self, assembly: &mut Assembly, is_regular: bool) {
        if self.frontier.is_shortest() {
            return;
        }
        let has_good_plan = self.frontier.least_cost() <= 8 * self.count
            && self.count > if is_regular { 1 } else { 4 };
        let tactics = match has_good_plan && !self.budget.thorough {
            true => Tactics { beam: 1, ..self.lighter_tactics(assembly) },
            false => self.tactics(assembly),
        };
        self.frontier.offer_any(assembly.in_turn(None, tactics, self.bound()));
        // When each lane has a source of its own, trees of zips share more than chains do.
        if self.count > 16 && self.frontier.least_cost() > 12 * self.count {
            let repertoire = tactics.repertoire.only_modes();
            let zips = Tactics { repertoire, splits: 0, ..tactics };
            self.frontier.offer_any(assembly.in_turn(None, zips, u32::MAX));
        }
    }

    fn try_seed(&mut self, seed: Option<Partial>) {
        let Some(seed) = seed else { return };
        let mut assembly = Assembly::new(self.task, common_grain(self.task, &seed.instrs));
        let tactics = self.lighter_tactics(&assembly);
        self.frontier.offer_any(assembly.in_turn(Some(&seed), tactics, self.bound()));
    }

    fn try_rearranged_sources(&mut self, assembly: &mut Assembly) {
        self.try_seed(seeds::unzipped(self.task));
        self.try_seed(seeds::merged(self.task));
        self.try_seed(seeds::reversed(self.task, &assembly.wants, self.budget.path_steps));
        if self.task.allows(Op::Select)
            && self.count > 1
            && self.frontier.least_cost() > 6 * self.count
        {
            self.frontier
                .offer_any(assembly.by_sources(self.lighter_tactics(assembly), self.bound()));
        }
    }

    /// One more register to draw on changes every choice of a chain, so this samples many.
    fn try_every_first_move(&mut self) {
        if self.count > 4
            || !self.task.allows(Op::Select)
            || self.frontier.least_cost() <= self.frontier.lower_bound + 2
        {
            return;
        }
        let mut assembly = Assembly::new(self.task, self.task.grain);
        let tactics =
            Tactics { beam: 16, depth: 2, depth_for_copies: 2, ..self.lighter_tactics(&assembly) };
        for seed in seeds::first_moves(self.task, tactics.repertoire.moves) {
            let near = Prices::INSTRUCTIONS.of(self.frontier.least_cost() + 3, 0);
            if let Some(draft) = assembly.in_turn(Some(&seed), tactics, near) {
                self.frontier.offer_any(polish(
                    self.task,
                    &draft,
                    Prices::INSTRUCTIONS,
                    2,
                    &mut 4000,
                ));
                self.frontier.offer(draft);
            }
        }
    }

    /// Finds any plan as short as the lower bound can rule out.
    fn try_all_short_programs(&mut self) {
        let (task, scalars) = (self.task, self.task.scalar_count());
        if self.frontier.is_shortest() {
            return;
        }
        let mut assembly = Assembly::new(task, 1);
        let tactics = Tactics {
            depth: 2,
            beam: 0,
            breadth: Breadth::Exhaustive,
            tree_steps: i64::MAX,
            splits: 0,
            ..self.tactics(&assembly)
        };
        let bound = |frontier: &Frontier| {
            Prices::INSTRUCTIONS.of(frontier.least_cost().min(scalars + 4), 0)
        };
        self.frontier.offer_any(assembly.in_turn(None, tactics, bound(&self.frontier)));
        if self.budget.proof_depth > 2 {
            for instr in assembly.first_instructions() {
                if self.frontier.least_cost() > scalars + 3 {
                    let mut seed = Partial::empty(task);
                    seed.push(instr);
                    self.frontier.offer_any(assembly.in_turn(
                        Some(&seed),
                        tactics,
                        bound(&self.frontier),
                    ));
                }
            }
        }
    }

    fn try_fewer_constants(&mut self, assembly: &mut Assembly) {
        if self.frontier.may_save_constants() {
            let tactics =
                Tactics { prices: Prices::TOTAL, beam: 0, splits: 0, ..self.tactics(assembly) };
            self.frontier.offer_any(assembly.in_turn(
                None,
                tactics,
                self.frontier.bound(Prices::TOTAL),
            ));
        }
    }

    fn polish_best(&mut self) {
        let Some(shortest) = self.frontier.drafts.first() else { return };
        if !self.frontier.is_shortest() || shortest.constants() > 2 {
            let mut steps = self.budget.polish_steps;
            let polished =
                polish(self.task, shortest, Prices::INSTRUCTIONS, self.budget.depth(), &mut steps);
            self.frontier.offer_any(polished);
        }
    }
}
