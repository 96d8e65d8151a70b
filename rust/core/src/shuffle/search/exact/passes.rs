//! How many instructions the bytes must pass through, all counted together.
//!
//! Follow each wanted source byte along one path to one result. An instruction carries 64 bytes,
//! so a plan has at least one for every 64 passes. The paths into one result form a tree, and
//! this bounds the passes of any such tree by undoing its last instruction in every way.

use std::sync::LazyLock;

use crate::shuffle::search::model::*;

/// `n log n` for each number of bytes.
static WEIGHTS: LazyLock<[f64; REGISTER_BYTES + 1]> =
    LazyLock::new(|| std::array::from_fn(|count| count as f64 * (count.max(1) as f64).log2()));

pub struct Passes<'t> {
    task: &'t Task<'t>,
    moves: Moves,
    /// Each result without scalars and bytes that are counted already, and its fewest passes.
    results: Vec<(Want, usize)>,
    /// No bound is sought beyond this many passes a byte.
    depth: usize,
    steps: i64,
}

/// By Kraft's inequality, the paths of a binary tree are on average as long as this entropy.
fn entropy(sources: &[u64], lanes: u64) -> usize {
    let weights = &*WEIGHTS;
    let weight = |lanes: u64| weights[lanes.count_ones() as usize];
    let passes = weight(lanes) - sources.iter().map(|source| weight(source & lanes)).sum::<f64>();
    // The margin is far above any rounding, so every machine gets the same integer.
    (passes + (1.0 - 1e-6)) as usize
}

/// The bound that takes no search: 0 just if an input holds the view.
fn floor(view: View, sources: &[u64]) -> usize {
    let count = view.lanes.count_ones() as usize;
    let is_one_source = sources.iter().any(|source| view.lanes & !source == 0);
    if is_one_source && view.entries().all(|(position, address)| position == position_of(address)) {
        return 0;
    }
    if sources.len() <= 2 { count } else { count.max(entropy(sources, view.lanes)) }
}

impl<'t> Passes<'t> {
    pub fn new(task: &'t Task) -> Passes<'t> {
        let mut counted = [0u64; MAX_REGISTERS];
        bits(task.scalars).for_each(|scalar| counted[scalar] = u64::MAX);
        let result = |want: &Want| {
            let mut repeated = 0;
            for (position, address) in want.entries() {
                let counted = &mut counted[register_of(address) % MAX_REGISTERS];
                repeated |= (*counted >> position_of(address) & 1) << position;
                *counted |= 1 << position_of(address);
            }
            let want = want.only(!repeated);
            let passes = floor(want.view(), &want.lanes_by_source());
            (want, passes)
        };
        // A lone result takes as many instructions as it has sources less one, which is more.
        let results =
            task.distinct_results().filter(|_| task.results.len() > 1).map(result).collect();
        Passes { task, moves: task.moves(1), results, depth: 0, steps: 0 }
    }

    fn total(&self) -> usize {
        self.results.iter().map(|(_, passes)| passes).sum()
    }

    pub fn instructions(&self) -> usize {
        self.total().div_ceil(REGISTER_BYTES)
    }

    /// False if the plan's own instructions leave a register's worth of bytes unused.
    pub fn could_prove(&self, draft: &Draft) -> bool {
        let bytes: usize = self.results.iter().map(|(want, _)| want.len()).sum();
        let unused = |demand: &u64| demand.count_zeros() as usize;
        draft.cost <= PASS_DEPTH * self.results.len()
            && bytes + REGISTER_BYTES > self.results.len() * REGISTER_BYTES
            && draft.demands(self.task)[self.task.inputs.len()..].iter().map(unused).sum::<usize>()
                < REGISTER_BYTES
    }

    /// Tries to show that `cost` instructions are needed.
    pub fn raise(&mut self, cost: usize, limits: Limits) {
        let mut missing = ((cost - 1) * REGISTER_BYTES + 1).saturating_sub(self.total());
        for index in 0..self.results.len() {
            let (want, known) = self.results[index].clone();
            let goal = known + missing.div_ceil(self.results.len() - index);
            self.depth = goal.div_ceil(want.len().max(1)).min(PASS_DEPTH);
            self.steps = limits.pass_steps;
            // Most proofs fail at a select, which is quick to tell.
            let sources = want.lanes_by_source();
            if !limits.is_exhaustive && self.after_select(&want, &sources, goal) < goal {
                break;
            }
            self.results[index].1 = self.refine(want.view(), known, goal);
            missing = missing.saturating_sub(self.results[index].1 - known);
            self.task.meter.charge(limits.pass_steps, self.steps);
            if self.steps < 0 {
                break;
            }
        }
    }

    /// A bound of at least `known`, which is of no interest beyond `goal`.
    fn refine(&mut self, view: View, known: usize, goal: usize) -> usize {
        let count = view.lanes.count_ones() as usize;
        let mut least = goal.min(count * self.depth);
        if known == 0 || known >= least || self.steps < 0 || self.task.meter.is_stopped() {
            return known;
        }
        let want = view.to_want().expect("one operand has a position for each lane");
        let (sources, tables) = (want.lanes_by_source(), &*TABLES);
        if self.may_be_broadcast(want.lanes) {
            least = least.min(count + entropy(&sources, want.lanes));
        }
        least = self.after_select(&want, &sources, least);
        self.steps -= self.moves.len() as i64;
        for one in self.moves.iter() {
            if least <= known {
                break;
            }
            let sides = tables.operands(&want, one);
            let mut passes = sides.map(|side| floor(side, &sources));
            // Deep goals are dear, so each side is first asked for its share of what is missing.
            for (side, share) in [(0, sides[0].lanes), (1, want.lanes), (0, want.lanes)] {
                let missing = least.saturating_sub(count + passes[0] + passes[1]);
                if missing > 0 {
                    let more = (missing * share.count_ones() as usize).div_ceil(count);
                    passes[side] = self.refine(sides[side], passes[side], passes[side] + more);
                }
            }
            least = least.min(count + passes[0] + passes[1]);
        }
        least.max(known)
    }

    fn widest_repeat(&self) -> usize {
        self.task.options.target.widest_broadcast_bytes().max(self.task.elem_bytes)
    }

    /// Different bytes must lie at different places of the lane that is repeated.
    fn may_be_broadcast(&self, lanes: u64) -> bool {
        let places = set_of(bits(lanes).map(|lane| lane & (self.widest_repeat() - 1)));
        places.count_ones() == lanes.count_ones()
    }

    /// The bound, up to `least`, for trees that end in a select.
    fn after_select(&mut self, want: &Want, sources: &[u64], mut least: usize) -> usize {
        if !self.task.allows(Op::Select) {
            return least;
        }
        let count = want.len();
        // If neither operand is an input, at most four leaves are only two passes deep, and four
        // only if they are all.
        if least > 2 * count {
            let most = self.most_from_one_operand(want.view(), sources);
            least = least.min(if 4 * most >= count { 2 * count } else { 3 * count - 3 * most });
        }
        let in_place = want.view().lanes_where(|(at, address)| at == position_of(address));
        for taken in sources.iter().map(|source| source & in_place).filter(|&taken| taken != 0) {
            let rest = want.through(&IDENTITY, want.lanes ^ taken);
            least = least
                .min(count + self.refine(rest, floor(rest, sources), least - count.min(least)));
        }
        least
    }

    /// The most bytes of the want that one operand of one instruction supplies, if an input.
    fn most_from_one_operand(&mut self, view: View, sources: &[u64]) -> usize {
        self.steps -= i64::from(view.lanes.count_ones());
        let from = |&lanes: &u64| {
            let (mut votes, mut repeats) = ([[0u8; MOVE_COUNT]; 2], [0u8; 2 * REGISTER_BYTES]);
            for (position, address) in view.only(view.lanes & lanes).entries() {
                let from = position_of(address);
                TABLES.vote(position, 1 << from, self.moves.or(Moves::IN_PLACE), &mut votes);
                let widths = 0..=first(((position ^ from) | self.widest_repeat()) as u64);
                widths.for_each(|width| repeats[(REGISTER_BYTES + from) >> width] += 1);
            }
            votes.as_flattened().iter().chain(&repeats).copied().max().unwrap_or(0)
        };
        sources.iter().map(from).max().unwrap_or(0).into()
    }
}
