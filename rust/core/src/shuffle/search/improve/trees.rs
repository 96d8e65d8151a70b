//! Plans of modes and splats alone. They need no masks, and their registers hold so many lanes
//! that later results can use them.
//!
//! Which of several equal trees a result takes decides what the later ones can share, and only
//! trying tells.

use super::polish::polish;
use crate::shuffle::search::control::Search;
use crate::shuffle::search::exact::tree::{Breadth, Ties};
use crate::shuffle::search::limits::*;
use crate::shuffle::search::model::*;
use crate::shuffle::search::register::Tactics;
use crate::shuffle::search::whole::assembly::Assembly;
use crate::shuffle::search::whole::seeds;

struct Trees<'s, 't> {
    search: &'s mut Search<'t>,
    /// At the width of an element, which splats need, if the search's lanes are wider.
    finer: Option<Assembly<'t>>,
    tactics: Tactics,
    /// For all attempts together.
    steps: i64,
    polished: Vec<Vec<Instr>>,
}

/// The trees with the fewest instructions and constants together. Those on two modes are left to
/// [`on_one_transpose`], so there is room only if the best plan has more constants than that.
pub fn with_fewer_constants(search: &mut Search) {
    if search.frontier.least_total() > search.cost() + TREE_DEPTH || search.limits.retries > 0 {
        let tactics = search.tactics().only_trees();
        let repertoire = tactics.repertoire.only_modes();
        search.in_turn(
            Tactics { repertoire, prices: Prices::TOTAL, ..tactics },
            search.frontier.bound(Prices::TOTAL),
        );
    }
}

/// Plans on the two modes of one transpose, which a caller may have loaded already.
pub fn on_one_transpose(search: &mut Search) {
    let task = search.task;
    let transposes: Vec<Moves> = task
        .moves(task.elem_bytes)
        .transposes()
        .filter(|&modes| may_reach(search, modes))
        .collect();
    if transposes.is_empty() {
        return;
    }
    let mut trees = Trees::new(search);
    for modes in transposes {
        let total = trees.search.frontier.least_total();
        trees.attempt(&[], trees.only(modes), Prices::INSTRUCTIONS.of(total - 1, 0));
    }
}

/// Whether a tree of these modes could make the first result from the inputs and splats.
fn may_reach(search: &Search, modes: Moves) -> bool {
    let task = search.task;
    let Some(want) = task.distinct_results().next() else { return false };
    let reach = TABLES.reach_of_transpose(modes);
    let (mut splats, mut count) = ([ANY; 1 << TREE_DEPTH], 0);
    for (position, address) in want.view().only(want.lanes & lane_starts(task.elem_bytes)).entries()
    {
        if reach[position] >> position_of(address) & 1 == 0
            && !task.is_scalar(address)
            && !splats.contains(&address)
        {
            // Each splat takes a mode to join it as well.
            if !task.can_splat
                || count == splats.len()
                || 2 * (count + 1) > search.frontier.least_total()
            {
                return false;
            }
            (splats[count], count) = (address, count + 1);
        }
    }
    true
}

/// Trees that waste the fewest lanes, from the first result on and from the last.
pub fn shared(search: &mut Search) {
    let mut trees = Trees::new(search);
    for backwards in [false, true] {
        let tactics = Tactics { ties: Ties { backwards, ..Ties::default() }, ..trees.tactics };
        let (cost, total) = (trees.search.cost(), trees.search.frontier.least_total());
        trees.attempt(
            &[],
            tactics,
            Prices::INSTRUCTIONS.of((cost + 1).max(total.saturating_sub(TREE_DEPTH)), 0),
        );
    }
}

/// Trees with ties broken in many ways, and after every first instruction.
pub fn retry(search: &mut Search) {
    let (task, retries) = (search.task, search.limits.retries);
    let mut trees = Trees::new(search);
    let modes = trees.tactics.repertoire.moves;
    let near = |cost: usize| {
        Prices::INSTRUCTIONS
            .of(cost + POLISH_REACH + if task.results.len() > 1 { cost / 4 } else { 0 }, 0)
    };
    let below_total = |trees: &Trees, spare: usize| {
        Prices::INSTRUCTIONS.of(trees.search.frontier.least_total() - 1 + spare, 0)
    };
    for pair in modes.transposes() {
        if trees.attempt(&[], trees.only(pair), near(trees.search.frontier.least_total() - 1)) {
            for number in 0..retries / 3 {
                let depth = TREE_DEPTH + usize::from(number == 0);
                trees.attempt(
                    &[],
                    Tactics { depth, ..varied(trees.only(pair), number) },
                    below_total(&trees, 0),
                );
            }
            pair.iter().for_each(|one| {
                _ = trees.attempt(&[], trees.only(Moves::of(one)), below_total(&trees, 0))
            });
        }
    }
    if let Some(seed) = seeds::splats(task, &trees.assembly().wants) {
        // Some of the splats will stay unused, and be dropped.
        let spare = (seed.instrs.len() - task.inputs.len()) / 2;
        for few in modes.transposes().chain(modes.iter().map(Moves::of)) {
            trees.attempt(&seed.instrs, trees.only(few), below_total(&trees, spare));
        }
    }
    let cost =
        trees.search.cost().max(trees.search.frontier.least_total().saturating_sub(TREE_DEPTH));
    let backwards = Tactics { ties: Ties { backwards: true, ..Ties::default() }, ..trees.tactics };
    let comes_close = trees.attempt(&[], trees.tactics, near(cost))
        || task.results.len() > 1 && trees.attempt(&[], backwards, near(cost));
    if !comes_close {
        return;
    }
    for number in 1..retries {
        let tactics = varied(trees.tactics, number);
        if number % 3 == 1 || trees.search.is_proved() {
            let bound = trees.search.frontier.bound(Prices::TOTAL).saturating_add(1);
            trees.attempt(&[], Tactics { prices: Prices::TOTAL, ..tactics }, bound);
        } else {
            trees.attempt(&[], tactics, near(trees.search.cost()));
        }
    }
    trees.steps = trees.search.limits.sharing_steps;
    for seed in seeds::first_moves(task, modes) {
        trees.attempt(
            &seed.instrs,
            trees.tactics,
            Prices::INSTRUCTIONS.of(trees.search.cost() + 1, 0),
        );
    }
}

fn varied(tactics: Tactics, number: u64) -> Tactics {
    let prices = [Prices::SHARING, Prices::INSTRUCTIONS, Prices::INSTRUCTIONS_ONLY];
    Tactics {
        ties: Ties::nth(number),
        prices: prices[(number / 3 + number) as usize % 3],
        ..tactics
    }
}

impl<'s, 't> Trees<'s, 't> {
    fn new(search: &'s mut Search<'t>) -> Self {
        let (task, steps) = (search.task, search.limits.sharing_steps);
        let finer = (task.grain > task.elem_bytes).then(|| Assembly::new(task, task.elem_bytes));
        let tactics = Tactics {
            repertoire: finer.as_ref().unwrap_or(&search.assembly).repertoire().only_modes(),
            prices: Prices::SHARING,
            breadth: Breadth::ModesAndSplats,
            depth_for_copies: TREE_DEPTH,
            tree_steps: steps / 2,
            ..search.tactics().only_trees()
        };
        Trees { search, finer, tactics, steps, polished: Vec::new() }
    }

    fn assembly(&mut self) -> &mut Assembly<'t> {
        self.finer.as_mut().unwrap_or(&mut self.search.assembly)
    }

    fn only(&self, modes: Moves) -> Tactics {
        Tactics { repertoire: self.tactics.repertoire.with_only(modes), ..self.tactics }
    }

    /// Whether a plan below the bound was found.
    fn attempt(&mut self, seed: &[Instr], tactics: Tactics, bound: u32) -> bool {
        if self.steps < 0 || !self.search.may_improve() {
            return false;
        }
        let before = self.search.task.meter.steps();
        let draft = self.assembly().in_turn(seed, tactics, bound);
        if let Some(draft) = &draft {
            self.polish(draft);
        }
        self.steps -= (self.search.task.meter.steps() - before) as i64;
        self.search.offer(draft)
    }

    fn polish(&mut self, draft: &Draft) {
        let (frontier, limits) = (&self.search.frontier, self.search.limits);
        let is_near = |prices: &Prices| {
            draft.score(*prices)
                <= frontier.bound(*prices).saturating_add(prices.of(POLISH_REACH, 0))
        };
        if let Some(prices) = [Prices::TOTAL, Prices::INSTRUCTIONS].into_iter().find(is_near)
            && !self.polished.contains(&draft.instrs)
        {
            self.polished.push(draft.instrs.clone());
            let steps = self.steps.min(limits.polish_steps / 2);
            self.search.offer(polish(self.search.task, draft, prices, limits.polish_depth, steps));
        }
    }
}
