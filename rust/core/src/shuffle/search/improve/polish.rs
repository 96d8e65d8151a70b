//! Improving a finished plan: each instruction, with those that only it uses, is sought again
//! among all the registers that the rest of the plan makes anyway.

use crate::shuffle::search::control::Search;
use crate::shuffle::search::exact::step::{Repertoire, one_step};
use crate::shuffle::search::exact::tree::Tree;
use crate::shuffle::search::limits::*;
use crate::shuffle::search::model::*;

pub fn polish_best(search: &mut Search) {
    let Some(best) =
        search.frontier.best().filter(|best| !search.is_proved() || best.constants() > 2)
    else {
        return;
    };
    let limits = search.limits;
    search.offer(polish(
        search.task,
        best,
        Prices::INSTRUCTIONS,
        limits.polish_depth,
        limits.polish_steps,
    ));
}

/// A better plan at these prices, if one is found within `steps` look-ups.
pub fn polish(
    task: &Task,
    draft: &Draft,
    prices: Prices,
    depth: usize,
    granted: i64,
) -> Option<Draft> {
    let mut steps = granted;
    let mut best: Option<Draft> = None;
    // Resuming where the last change was made spares the instructions already looked at.
    let mut next = usize::MAX;
    let mut changed = false;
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
    task.meter.charge(granted, steps);
    best.map(|best| Draft { origin: draft.origin, is_polished: true, ..best })
}

struct Polisher<'a> {
    task: &'a Task<'a>,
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
        let demands =
            draft.demands(task).into_iter().map(|bytes| touched_lanes(bytes, grain)).collect();
        let (repertoire, uses) = (Repertoire::full(&pool), draft.uses());
        Polisher { task, draft, repertoire, pool, demands, uses, prices, depth, steps }
    }

    fn improve(&mut self, next: &mut usize) -> Option<Draft> {
        for id in (self.task.inputs.len()..self.draft.instrs.len().min(*next)).rev() {
            *next = id;
            if self.steps < 0 {
                break;
            }
            if let Some(better) = self.rebuild(id).or_else(|| self.merge(id)) {
                return Some(better);
            }
        }
        None
    }

    fn want_of(&self, id: usize) -> Want {
        let mut want = Want::NOTHING;
        bits(self.demands[id])
            .for_each(|position| _ = want.put(position, self.pool.content(id as Id)[position]));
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
            let selects = window
                .iter()
                .filter(|&&other| matches!(instrs[other].kind, Kind::Select(_)))
                .count();
            let bound =
                self.prices.of(window.len(), self.draft.moves.without(loaded).len() + selects);
            let mut pad = Sketchpad::default();
            let mut tree =
                Tree::new(&self.pool, &mut pad, self.repertoire, self.prices, self.steps - 1);
            let found = tree.solve(&want, depth.min(self.depth), loaded, bound);
            self.steps = tree.steps;
            if let Some(recipe) = found {
                let root = pad.build(recipe, &mut self.pool);
                if let Some(better) = self.replaced(&[id], root) {
                    return Some(better);
                }
            }
            let size = window.len();
            for inner in outermost..size {
                for operand in instrs[window[inner]].operands() {
                    let reads = window.iter().flat_map(|&inner| instrs[inner].operands());
                    let is_private = reads.filter(|&read| read == operand).count()
                        == self.uses[operand as usize];
                    if is_private
                        && instrs[operand as usize].kind != Kind::Input
                        && !window.contains(&(operand as usize))
                    {
                        window.push(operand as usize);
                        self.pool.hidden[operand as usize] = true;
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
        for other in self.task.inputs.len()..id {
            if self.demands[id] & self.demands[other] != 0
                || self.demands[other] == 0
                || self.steps < 0
            {
                continue;
            }
            let mut want = self.want_of(id);
            bits(self.demands[other]).for_each(|position| {
                _ = want.put(position, self.pool.content(other as Id)[position])
            });
            self.hide_dependents(&[other, id]);
            self.steps -= 2;
            if let Some(instr) =
                one_step(&self.pool, want.view(), &self.repertoire, self.draft.moves)
            {
                let root = self.pool.add(instr);
                if let Some(better) = self.replaced(&[other, id], root) {
                    return Some(better);
                }
            }
        }
        None
    }

    /// The plan with `root` in place of these instructions, if that is better.
    fn replaced(&mut self, ids: &[usize], root: Id) -> Option<Draft> {
        let number = |id: Id| if ids.contains(&(id as usize)) { root } else { id };
        let instrs: Vec<Instr> =
            self.pool.instrs.iter().map(|instr| instr.renumbered(number)).collect();
        let results: Vec<_> = self.draft.results.iter().map(|result| result.map(number)).collect();
        self.pool.truncate(self.draft.instrs.len());
        self.steps -= instrs.len() as i64;
        Some(Draft::new(self.task, &instrs, &results))
            .filter(|draft| draft.score(self.prices) < self.draft.score(self.prices))
    }
}
