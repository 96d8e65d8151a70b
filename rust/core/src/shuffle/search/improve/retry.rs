//! Trees of modes and splats, tried in several ways.
//!
//! They need no masks, so they save constants. Which of several equal trees a result takes decides
//! what the later ones can share, and only trying tells; so where one try comes close to the best
//! plan, more follow with other orders and other ways to break ties.

use super::polish::polish;
use crate::shuffle::search::exact::tree::Breadth;
use crate::shuffle::search::limits::Budget;
use crate::shuffle::search::model::draft::Draft;
use crate::shuffle::search::model::frontier::Frontier;
use crate::shuffle::search::model::instr::{Instr, Partial};
use crate::shuffle::search::model::moves::Moves;
use crate::shuffle::search::model::recipe::Prices;
use crate::shuffle::search::model::task::Task;
use crate::shuffle::search::register::Tactics;
use crate::shuffle::search::whole::assembly::Assembly;
use crate::shuffle::search::whole::seeds;

pub struct Retries<'a> {
    task: &'a Task,
    budget: Budget,
    frontier: &'a mut Frontier,
    assembly: Assembly<'a>,
    tactics: Tactics,
    steps: i64,
    polished: Vec<Vec<Instr>>,
}

impl<'a> Retries<'a> {
    pub fn new(
        task: &'a Task,
        budget: Budget,
        frontier: &'a mut Frontier,
        assembly: Assembly<'a>,
        tactics: Tactics,
    ) -> Self {
        let tactics = Tactics {
            repertoire: tactics.repertoire.only_modes(),
            prices: Prices::SHARING,
            breadth: Breadth::ModesAndSplats,
            depth_for_copies: 3,
            tree_steps: budget.retry_steps / 2,
            beam: 0,
            splits: 0,
            ..tactics
        };
        Retries {
            task,
            budget,
            frontier,
            assembly,
            tactics,
            steps: budget.retry_steps,
            polished: Vec::new(),
        }
    }

    /// With `is_settled`, only plans on a single transpose are sought, for callers who have its
    /// modes loaded already.
    pub fn run(mut self, is_settled: bool) {
        let transposes: Vec<Moves> = self.tactics.repertoire.moves.transposes().collect();
        let close: Vec<Moves> =
            transposes.into_iter().filter(|&modes| self.try_transpose(modes, is_settled)).collect();
        if is_settled {
            return;
        }
        for variant in 0..self.budget.variants / 3 {
            for &modes in &close {
                let depth = if variant == 0 { 4 } else { 3 };
                let bound = Prices::INSTRUCTIONS.of(self.frontier.least_total() - 1, 0);
                self.attempt(
                    None,
                    Tactics { depth, variant, prices: tie_break(variant), ..self.only(modes) },
                    bound,
                );
            }
        }
        for one in close.iter().flat_map(|modes| modes.iter()) {
            let bound = Prices::INSTRUCTIONS.of(self.frontier.least_total() - 1, 0);
            self.attempt(None, self.only(Moves::of(one)), bound);
        }
        if let Some(seed) = seeds::splats(self.task, &self.assembly.wants) {
            let modes = self.tactics.repertoire.moves;
            for modes in modes.transposes().chain(modes.iter().map(Moves::of)) {
                // Some of the splats will stay unused, and be dropped.
                let splats = seed.instrs.len() - self.task.inputs.len();
                let bound =
                    Prices::INSTRUCTIONS.of(self.frontier.least_total() - 1 + splats / 2, 0);
                self.attempt(Some(&seed), self.only(modes), bound);
            }
        }
        if self.comes_close() {
            self.try_variants();
        }
    }

    fn only(&self, modes: Moves) -> Tactics {
        Tactics { repertoire: self.tactics.repertoire.with_only(modes), ..self.tactics }
    }

    /// How far above a score a plan may be for other choices to have a chance of beating it.
    fn slack(&self, cost: usize) -> usize {
        if self.task.results.len() == 1 { 2 } else { cost / 4 + 2 }
    }

    /// Whether these two modes alone come close to the least total.
    fn try_transpose(&mut self, modes: Moves, is_settled: bool) -> bool {
        let total = self.frontier.least_total();
        let limit = total + if is_settled { 1 } else { self.slack(total) - 1 };
        let draft =
            self.assembly.in_turn(None, self.only(modes), Prices::INSTRUCTIONS.of(limit, 0));
        draft.map(|draft| self.frontier.offer(draft)).is_some()
    }

    fn comes_close(&mut self) -> bool {
        let cost = self.frontier.least_cost().max(self.frontier.least_total().saturating_sub(3));
        let bound = Prices::INSTRUCTIONS.of(cost + self.slack(cost), 0);
        let backwards = Tactics { variant: 2, ..self.tactics };
        self.attempt(None, self.tactics, bound)
            || (self.task.results.len() > 1 && self.attempt(None, backwards, bound))
    }

    fn try_variants(&mut self) {
        for variant in 1..self.budget.variants {
            let prices = if variant % 3 == 1 || self.frontier.is_shortest() {
                Prices::TOTAL
            } else {
                tie_break(variant)
            };
            let cost = self.frontier.least_cost();
            let bound = match prices {
                Prices::TOTAL => self.frontier.bound(prices).saturating_add(1),
                _ => prices.of(cost + self.slack(cost), 0),
            };
            self.attempt(None, Tactics { variant, prices, ..self.tactics }, bound);
        }
        if self.budget.thorough {
            self.steps = self.budget.retry_steps;
            for seed in seeds::first_moves(self.task, self.tactics.repertoire.moves) {
                self.attempt(
                    Some(&seed),
                    self.tactics,
                    Prices::INSTRUCTIONS.of(self.frontier.least_cost() + 1, 0),
                );
            }
        }
    }

    /// Whether a plan below the bound was found.
    fn attempt(&mut self, seed: Option<&Partial>, tactics: Tactics, bound: u32) -> bool {
        if self.steps < 0 || (self.frontier.is_shortest() && !self.frontier.may_save_constants()) {
            return false;
        }
        let before = self.assembly.steps_taken();
        let draft = self.assembly.in_turn(seed, tactics, bound);
        self.steps -= self.assembly.steps_taken() - before;
        draft.map(|draft| self.offer_polished(draft)).is_some()
    }

    fn offer_polished(&mut self, draft: Draft) {
        let is_near = |prices: &Prices| {
            draft.score(*prices) <= self.frontier.bound(*prices).saturating_add(prices.of(2, 0))
        };
        let is_known = self.polished.contains(&draft.instrs);
        if let Some(prices) =
            [Prices::TOTAL, Prices::INSTRUCTIONS].into_iter().find(is_near).filter(|_| !is_known)
        {
            self.polished.push(draft.instrs.clone());
            let granted = self.steps.min(self.budget.polish_steps / 2);
            let mut left = granted;
            self.frontier.offer_any(polish(
                self.task,
                &draft,
                prices,
                self.budget.depth(),
                &mut left,
            ));
            self.steps -= granted - left;
        }
        self.frontier.offer(draft);
    }
}

fn tie_break(variant: u64) -> Prices {
    [Prices::SHARING, Prices::INSTRUCTIONS, Prices::INSTRUCTIONS_ONLY]
        [(variant / 3 + variant) as usize % 3]
}
