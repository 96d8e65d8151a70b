//! Plans of modes and splats alone. They need no masks, and their registers hold so many lanes
//! that later results can use them.
//!
//! Which of several equal trees a result takes decides what the later ones can share, and only
//! trying tells.

use super::polish::polish;
use crate::shuffle::search::control::Search;
use crate::shuffle::search::exact::step::Repertoire;
use crate::shuffle::search::exact::tree::{Breadth, Tactics, Ties};
use crate::shuffle::search::model::*;
use crate::shuffle::search::whole::{assembly::Assembly, seeds};

struct Trees<'s, 't> {
    search: &'s mut Search<'t>,
    /// At the width of an element, which splats need, if the search's lanes are wider.
    finer: Option<Assembly<'t>>,
    tactics: Tactics,
    /// For all attempts together.
    steps: i64,
    polished: Vec<Vec<Instr>>,
}

/// Plans on the two modes of one transpose, which a caller may have loaded already.
pub fn on_one_transpose(search: &mut Search) {
    let transposes = search.task.moves(search.task.elem_bytes).transposes();
    let transposes: Vec<Moves> = transposes.filter(|&modes| may_reach(search, modes)).collect();
    if !transposes.is_empty() {
        let mut trees = Trees::new(search);
        transposes.iter().for_each(|&modes| trees.on_only(modes));
    }
}

/// Whether a tree of these modes could make the first result from the inputs and splats.
fn may_reach(search: &Search, modes: Moves) -> bool {
    let task = search.task;
    let Some(want) = task.distinct_results().next() else { return false };
    let (reach, mut splats) = (TABLES.reach_of_transpose(modes), [ANY; 1 << TREE_DEPTH]);
    // Each splat takes a mode to join it as well.
    let most = splats.len().min(search.frontier.least_total() / 2) * usize::from(task.can_splat);
    want.view().only(want.lanes & lane_starts(task.elem_bytes)).entries().all(|(at, address)| {
        let mut places = splats[..most].iter_mut().filter(|it| [ANY, address].contains(it));
        reach[at] >> position_of(address) & 1 == 1
            || task.is_scalar(address)
            || places.next().map(|place| *place = address).is_some()
    })
}

/// Trees that waste the fewest lanes, from the first result on and from the last.
pub fn shared(search: &mut Search) {
    let mut trees = Trees::new(search);
    for backwards in [false, true] {
        let (cost, total) = (trees.search.cost(), trees.search.frontier.least_total());
        let limit = (cost + 1).max(total.saturating_sub(TREE_DEPTH));
        trees.attempt(&[], trees.in_order(backwards), below(limit));
    }
    // Where such trees beat all else, other ties may share more still.
    let has_won = trees.search.frontier.least_kept.is_some();
    for number in SHARING_TIES.into_iter().filter(|_| has_won) {
        trees.attempt(&[], varied(trees.tactics, number), below(trees.search.cost()));
    }
}

/// Trees with ties broken in many ways, and after every first instruction.
pub fn retry(search: &mut Search) {
    let (task, retries, mut trees) = (search.task, search.limits.retries, Trees::new(search));
    let (modes, has_several) = (trees.tactics.repertoire.moves, task.results.len() > 1);
    let near =
        |cost: usize| cost + POLISH_REACH + if has_several { SHARING_GAIN.of(cost) } else { 0 };
    for pair in modes.transposes() {
        if trees.attempt(&[], trees.only(pair), below(near(trees.cost_to_beat()))) {
            for number in 0..retries / 3 {
                let depth = TREE_DEPTH + usize::from(number == 0);
                let how = Tactics { depth, ..varied(trees.only(pair), number) };
                trees.attempt(&[], how, below(trees.cost_to_beat()));
            }
            pair.iter().for_each(|one| trees.on_only(Moves::of(one)));
        }
    }
    let cost = trees.search.cost().max((trees.cost_to_beat() + 1).saturating_sub(TREE_DEPTH));
    let mut comes_close =
        |backwards| trees.attempt(&[], trees.in_order(backwards), below(near(cost)));
    if !(comes_close(false) || has_several && comes_close(true)) {
        return;
    }
    for number in 1..retries {
        let how = varied(trees.tactics, number);
        if number % 3 == 1 || trees.search.is_proved() {
            let bound = trees.search.frontier.bound(Prices::TOTAL).saturating_add(1);
            trees.attempt(&[], Tactics { prices: Prices::TOTAL, ..how }, bound);
        } else {
            trees.attempt(&[], how, below(near(trees.search.cost())));
        }
    }
    trees.steps = trees.search.limits.sharing_steps;
    for seed in seeds::first_moves(task, modes) {
        trees.attempt(&seed, trees.tactics, below(trees.search.cost() + 1));
    }
}

fn varied(how: Tactics, number: u64) -> Tactics {
    let prices = [Prices::SHARING, Prices::INSTRUCTIONS, Prices::INSTRUCTIONS_ONLY];
    Tactics { ties: Ties::nth(number), prices: prices[(number / 3 + number) as usize % 3], ..how }
}

impl<'s, 't> Trees<'s, 't> {
    fn new(search: &'s mut Search<'t>) -> Self {
        let (task, steps) = (search.task, search.limits.sharing_steps);
        let finer = (task.grain > task.elem_bytes).then(|| Assembly::new(task, task.elem_bytes));
        let repertoire = Repertoire::full(&finer.as_ref().unwrap_or(&search.assembly).pool);
        let tactics = Tactics::new(repertoire.only_modes(), Prices::SHARING, steps / 2);
        let tactics = Tactics { breadth: Breadth::ModesAndSplats, ..tactics };
        Trees { search, finer, tactics, steps, polished: Vec::new() }
    }

    fn only(&self, modes: Moves) -> Tactics {
        Tactics { repertoire: self.tactics.repertoire.with_only(modes), ..self.tactics }
    }

    fn in_order(&self, backwards: bool) -> Tactics {
        Tactics { ties: Ties { backwards, ..Ties::default() }, ..self.tactics }
    }

    /// A plan with a constant must be shorter than this to be the best in all.
    fn cost_to_beat(&self) -> usize {
        self.search.frontier.least_total() - 1
    }

    fn on_only(&mut self, modes: Moves) {
        self.attempt(&[], self.only(modes), below(self.cost_to_beat()));
    }

    /// Whether a plan below the bound was found.
    fn attempt(&mut self, seed: &[Instr], how: Tactics, bound: u32) -> bool {
        if self.steps < 0 || !self.search.may_improve() {
            return false;
        }
        let before = self.search.task.meter.steps();
        let assembly = self.finer.as_mut().unwrap_or(&mut self.search.assembly);
        let draft = assembly.restart(seed).in_turn(how, bound).inspect(|draft| self.polish(draft));
        self.steps -= (self.search.task.meter.steps() - before) as i64;
        draft.map(|draft| self.search.frontier.offer(draft)).is_some()
    }

    fn polish(&mut self, draft: &Draft) {
        let Search { task, limits, ref mut frontier, .. } = *self.search;
        let reach = |prices| frontier.bound(prices).saturating_add(below(POLISH_REACH));
        let is_near = |&prices: &Prices| draft.score(prices) <= reach(prices);
        if let Some(prices) = [Prices::TOTAL, Prices::INSTRUCTIONS].into_iter().find(is_near)
            && !self.polished.contains(&draft.instrs)
        {
            self.polished.push(draft.instrs.clone());
            let steps = self.steps.min(limits.polish_steps / 2);
            frontier.offer(polish(task, draft, prices, (limits.polish_depth, steps)));
        }
    }
}
