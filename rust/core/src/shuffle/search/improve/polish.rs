//! Improving a finished plan: each instruction, with those that only it uses, is sought again
//! among all the registers that the rest of the plan makes anyway.

use crate::shuffle::search::control::Search;
use crate::shuffle::search::exact::step::{Repertoire, one_step};
use crate::shuffle::search::exact::tree::{Tactics, Tree};
use crate::shuffle::search::model::*;

pub fn polish_best(search: &mut Search) {
    let reach = (search.limits.polish_depth, search.limits.polish_steps);
    let best = search.frontier.best().filter(|best| !search.is_proved() || best.constants() > 2);
    let better = best.and_then(|best| polish(search.task, best, Prices::INSTRUCTIONS, reach));
    search.frontier.offer(better);
}

/// A better plan at these prices, if trees of this depth find one within these steps for all.
pub fn polish(task: &Task, draft: &Draft, prices: Prices, reach: (usize, i64)) -> Option<Draft> {
    let ((depth, mut steps), mut best) = (reach, None::<Draft>);
    // Resuming where the last change was made spares the instructions already looked at.
    let (mut next, mut changed) = (usize::MAX, false);
    while steps > 0 && !task.meter.is_stopped() {
        let current = best.as_ref().unwrap_or(draft);
        steps -= STEPS_PER_REGISTER * current.instrs.len() as i64;
        let mut polisher = Polisher::new(task, current, prices, depth, steps);
        let better = polisher.improve(&mut next);
        steps = polisher.steps;
        match better {
            Some(better) => (best, changed) = (Some(better), true),
            None if changed => (next, changed) = (usize::MAX, false),
            None => break,
        }
    }
    task.meter.charge(reach.1, steps);
    best.map(|best| Draft { origin: draft.origin, is_polished: true, ..best })
}

struct Polisher<'a> {
    draft: &'a Draft,
    pool: Pool<'a>,
    repertoire: Repertoire,
    /// The lanes of each instruction that matter.
    demands: Vec<u64>,
    uses: Vec<usize>,
    prices: Prices,
    depth: usize,
    steps: i64,
}

impl<'a> Polisher<'a> {
    fn new(task: &'a Task, draft: &'a Draft, prices: Prices, depth: usize, steps: i64) -> Self {
        let grain = common_grain(task, &draft.instrs);
        let mut pool = Pool::new(task, grain);
        draft.instrs[task.inputs.len()..].iter().for_each(|&instr| _ = pool.append(instr));
        pool.index();
        let demands = draft.demands(task).iter().map(|&it| touched_lanes(it, grain)).collect();
        let (repertoire, uses) = (Repertoire::full(&pool), draft.uses());
        Polisher { draft, repertoire, pool, demands, uses, prices, depth, steps }
    }

    fn improve(&mut self, next: &mut usize) -> Option<Draft> {
        (self.pool.given..self.draft.instrs.len().min(*next)).rev().find_map(|id| {
            *next = id;
            (self.steps >= 0).then(|| self.rebuild(id).or_else(|| self.merge(id)))?
        })
    }

    fn want_of(&self, id: usize) -> Want {
        let (mut want, content) = (Want::NOTHING, self.pool.content(id as Id));
        bits(self.demands[id]).for_each(|position| _ = want.put(position, content[position]));
        want
    }

    /// Hides these instructions and all that depend on them, which their replacement cannot use.
    fn hide_dependents(&mut self, ids: &[usize]) {
        let hidden = &mut self.pool.hidden;
        hidden.fill(false);
        ids.iter().for_each(|&id| hidden[id] = true);
        for (id, instr) in self.draft.instrs.iter().enumerate().skip(ids[0]) {
            hidden[id] |= instr.operands().any(|operand| hidden[operand as usize]);
        }
        self.steps -= hidden.len() as i64 / 16;
    }

    /// Seeks an instruction again, then with its private operands, then with theirs.
    fn rebuild(&mut self, id: usize) -> Option<Draft> {
        let (instrs, want) = (&self.draft.instrs, self.want_of(id));
        if want.lanes == 0 {
            return self.replaced(&[id], 0);
        }
        self.hide_dependents(&[id]);
        let (mut window, mut outermost) = (Vec::with_capacity(8), 0);
        window.push(id);
        for depth in 1..=self.depth + 1 {
            let kept = instrs.iter().enumerate().filter(|(other, _)| !window.contains(other));
            let loaded = moves_in(kept.map(|(_, instr)| instr));
            let is_select = |&&id: &&usize| matches!(instrs[id].kind, Kind::Select(_));
            let constants =
                self.draft.moves.without(loaded).len() + window.iter().filter(is_select).count();
            let mut best = Best::new(self.prices, loaded, self.prices.of(window.len(), constants));
            let how = Tactics::new(self.repertoire, self.prices, self.steps - 1);
            let mut pad = Sketchpad::default();
            let mut tree = Tree::new(&self.pool, &mut pad, how);
            tree.solve(&want, 1..=depth.min(self.depth), &mut best);
            self.steps = tree.steps;
            let root = best.recipe.map(|recipe| pad.build(recipe, &mut self.pool));
            if let Some(better) = root.and_then(|root| self.replaced(&[id], root)) {
                return Some(better);
            }
            let size = window.len();
            for inner in outermost..size {
                for id in instrs[window[inner]].operands().map(|operand| operand as usize) {
                    let reads = window.iter().flat_map(|&inner| instrs[inner].operands());
                    let is_private =
                        reads.filter(|&read| read as usize == id).count() == self.uses[id];
                    if is_private && id >= self.pool.given && !window.contains(&id) {
                        window.push(id);
                        self.pool.hidden[id] = true;
                    }
                }
            }
            if window.len() == size {
                break;
            }
            outermost = size;
        }
        None
    }

    /// One instruction in place of two whose wanted lanes do not clash.
    fn merge(&mut self, id: usize) -> Option<Draft> {
        (self.pool.given..id).find_map(|other| {
            let lanes = self.demands[other];
            if self.demands[id] & lanes != 0 || lanes == 0 || self.steps < 0 {
                return None;
            }
            let mut want = self.want_of(id);
            want.take_in(self.want_of(other).view());
            self.hide_dependents(&[other, id]);
            self.steps -= 2;
            let instr = one_step(&self.pool, want.view(), &self.repertoire, self.draft.moves)?;
            let root = self.pool.add(instr);
            self.replaced(&[other, id], root)
        })
    }

    /// The plan with `root` in place of these instructions, if that is better.
    fn replaced(&mut self, ids: &[usize], root: Id) -> Option<Draft> {
        let number = |id: Id| if ids.contains(&(id as usize)) { root } else { id };
        let instrs = Vec::from_iter(self.pool.instrs.iter().map(|it| it.renumbered(number)));
        let results: Vec<_> = self.draft.results.iter().map(|result| result.map(number)).collect();
        self.pool.truncate(self.draft.instrs.len());
        self.steps -= instrs.len() as i64;
        Some(Draft::new(self.pool.task, &instrs, &results))
            .filter(|draft| draft.score(self.prices) < self.draft.score(self.prices))
    }
}
