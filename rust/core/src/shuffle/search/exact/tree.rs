//! Short plans for one register, by undoing instructions from the want backwards.
//!
//! The last instruction is looked up, not tried, so depth 2 costs about a hundred look-ups.
//! With [`Breadth::Exhaustive`] it sees every program of two instructions, which makes a failure
//! a proof.

use std::cmp::Ordering;

use super::step::{Repertoire, may_repeat, move_or_select, one_lane_everywhere};
use crate::hw::modes::REGISTER_BYTES;
use crate::shuffle::search::limits::AMPLE_STEPS;
use crate::shuffle::search::model::*;

/// The golden ratio in 64 bits: multiplying by it scatters nearby numbers.
const SCATTER: u64 = 0x9e37_79b9_7f4a_7c15;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Breadth {
    /// Shifts and broadcasts only read the pool.
    Modes,
    /// Also splats under the deepest instructions, for wants with few labels.
    ModesAndSplats,
    Exhaustive,
}

/// Which of several equally good choices a search takes.
#[derive(Clone, Copy, Default)]
pub struct Ties {
    /// The result to make first, and whether the others follow in reverse.
    pub first_result: usize,
    pub backwards: bool,
    /// Whether a new recipe wins over a copy of an earlier result's.
    pub prefers_new: bool,
    /// The depths at which `rhs` is sought before `lhs`, as a set.
    pub rhs_first: u64,
    /// Scatters the order of the modes; 0 leaves it.
    pub seed: u64,
}

impl Ties {
    /// Counts through the combinations.
    pub fn nth(number: u64) -> Ties {
        Ties {
            first_result: number as usize / 8,
            backwards: number & 2 != 0,
            prefers_new: number & 1 != 0,
            rhs_first: number,
            seed: number,
        }
    }
}

pub struct Tree<'a> {
    pool: &'a Pool<'a>,
    pad: &'a mut Sketchpad,
    repertoire: Repertoire,
    pub breadth: Breadth,
    prices: Prices,
    /// Look-ups left. The search returns the best so far when they run out.
    pub steps: i64,
    pub ties: Ties,
    /// If given, what one instruction would make is only listed here, and the search goes on.
    pub first_steps: Option<Vec<Want>>,
}

impl<'a> Tree<'a> {
    pub fn new(
        pool: &'a Pool,
        pad: &'a mut Sketchpad,
        repertoire: Repertoire,
        prices: Prices,
        steps: i64,
    ) -> Self {
        Tree {
            pool,
            pad,
            repertoire,
            breadth: Breadth::Modes,
            prices,
            steps,
            ties: Ties::default(),
            first_steps: None,
        }
    }

    /// The cheapest recipe found with a score below `bound` and no chain longer than `depth`.
    pub fn solve(
        &mut self,
        want: &Want,
        depth: usize,
        loaded: Moves,
        mut bound: u32,
    ) -> Option<Recipe> {
        let mut found = None;
        // Shallow recipes are found fast, and they bound the deep search.
        for depth in 1..=depth {
            if let Some(recipe) = self.operand(want.view(), depth, loaded, bound) {
                (found, bound) = (Some(recipe), self.prices.score(&recipe, loaded));
            }
        }
        found
    }

    /// As `solve`, but with no shallower searches first.
    pub fn solve_at(
        &mut self,
        want: &Want,
        depth: usize,
        loaded: Moves,
        bound: u32,
    ) -> Option<Recipe> {
        self.operand(want.view(), depth, loaded, bound)
    }

    /// Inlined, because most calls end at the first test.
    #[inline(always)]
    fn operand(&mut self, view: View, depth: usize, loaded: Moves, bound: u32) -> Option<Recipe> {
        self.steps -= 1;
        let has_room = bound > self.prices.instr;
        let moves = match (has_room, bound > self.prices.of(1, 1)) {
            (false, _) => Moves::default(),
            (true, false) => self.repertoire.moves.and(loaded),
            (true, true) => self.repertoire.moves,
        };
        let plausible = self.pool.plausible(view, moves.or(Moves::IN_PLACE));
        let goes_deeper =
            depth + usize::from(self.has_splat_leaves()) >= 2 && bound > 2 * self.prices.instr;
        if plausible.is_empty() && !goes_deeper && !(has_room && self.may_repeat(view)) {
            return None;
        }
        self.plausible_operand(
            view,
            plausible,
            depth,
            goes_deeper,
            Best::new(self.prices, loaded, bound),
        )
    }

    #[inline(always)]
    fn may_repeat(&self, view: View) -> bool {
        self.repertoire.can_repeat() && may_repeat(self.pool, view, &self.repertoire)
    }

    fn plausible_operand(
        &mut self,
        view: View,
        plausible: Moves,
        depth: usize,
        goes_deeper: bool,
        mut best: Best,
    ) -> Option<Recipe> {
        if !plausible.and(Moves::IN_PLACE).is_empty()
            && let Some(id) = self.pool.find(view)
        {
            return (best.bound > 0).then(|| Recipe::ready(id));
        }
        if best.bound <= self.prices.instr {
            return None;
        }
        let step = one_lane_everywhere(self.pool, view, &self.repertoire).or_else(|| {
            (!plausible.is_empty()).then(|| {
                self.steps -= 2;
                move_or_select(self.pool, view, plausible, self.repertoire.select, best.loaded)
            })?
        });
        match (step, &mut self.first_steps) {
            (Some(_), Some(listed)) => listed.push(view.to_want().unwrap_or(Want::NOTHING)),
            (Some(instr), None) => best.offer(self.pad.sketch(instr)),
            (None, _) => {}
        }
        if goes_deeper && best.bound > 2 * self.prices.instr {
            if depth == 1 {
                self.join_splats(view, &mut best);
            } else if let Some(want) = view.to_want() {
                self.steps -= 1 + want.len() as i64 / 8;
                let outer = (self.repertoire, self.breadth);
                if self.breadth != Breadth::Exhaustive {
                    self.narrow(&want, depth);
                }
                self.undo_last(&want, depth, &mut best);
                (self.repertoire, self.breadth) = outer;
            }
        }
        best.recipe
    }

    /// Stops looking for splats and broadcasts below a want that repeats too little for them.
    fn narrow(&mut self, want: &Want, depth: usize) {
        if !self.repertoire.can_repeat() {
            return;
        }
        let (lanes, repeats) = (want.len(), want.most_repeats());
        // A leaf of a full tree supplies one lane in `2^depth`. Poison makes the shares uneven,
        // which a search with steps to spare allows for.
        let evenness = if self.steps > AMPLE_STEPS && !lanes.is_power_of_two() { 1 } else { 2 };
        if (3 * repeats) << depth < evenness * lanes {
            self.repertoire.splat = false;
            self.breadth = Breadth::Modes;
            if repeats == 1 {
                self.repertoire.widest_broadcast = 0;
            }
        }
    }

    /// A mode with a splat as one operand, and a splat or a register of the pool as the other.
    fn join_splats(&mut self, view: View, best: &mut Best) {
        let (pool, modes) = (self.pool, self.repertoire.moves.only_modes());
        let unlike = |view: View| {
            bits(view.lanes)
                .filter(|&lane| view.entry(lane).1 != view.head().1)
                .fold(0, |set, lane| set | 1 << lane)
        };
        let others = view.only(unlike(view));
        if others.lanes == 0 {
            return;
        }
        // The pool supplies either the first lane, or all the lanes that differ from it.
        let first_lane = view.only(1 << first(view.lanes));
        let mut candidates = pool.plausible(first_lane, modes).or(pool.plausible(others, modes));
        let right_side = |one: Move| {
            let right = pool.tables.rhs_lanes(one);
            bits(view.lanes).fold(0, |set, lane| set | (right >> view.entry(lane).0 & 1) << lane)
        };
        if best.bound > 3 * self.prices.instr && unlike(others) == 0 {
            // Any mode that parts two labels does for two splats.
            let apart = pool.tables.parting(view.head().0, others.head().0).and(modes);
            let parts =
                |&one: &Move| [others.lanes, view.lanes ^ others.lanes].contains(&right_side(one));
            let found =
                apart.and(best.loaded).iter().find(parts).or_else(|| apart.iter().find(parts));
            candidates = found.map_or(candidates, |one| candidates.or(Moves::of(one)));
        }
        self.steps -= 2 + view.lanes.count_ones() as i64 / 4;
        for one in candidates.iter().filter(|&one| pool.tables.rhs_lanes(one) != 0) {
            self.steps -= 1;
            let right = right_side(one);
            let sides = [view.lanes ^ right, right].map(|lanes| view.only(lanes));
            let is_splat =
                |side: &View| side.entries().all(|(_, address)| address == side.head().1);
            if right == 0 || right == view.lanes || !sides.iter().any(is_splat) {
                continue;
            }
            let mut operand = |side: View| match pool.find_through(side, pool.tables.map(one)) {
                Some(id) => Some(Recipe::ready(id)),
                None => (is_splat(&side) && !pool.task.is_scalar(side.head().1)).then(|| {
                    self.pad.sketch(Instr { kind: Kind::Splat(side.head().1), ..Instr::INPUT })
                }),
            };
            if let (Some(lhs), Some(rhs)) = (operand(sides[0]), operand(sides[1])) {
                best.offer(self.pad.join(Kind::Move(one), lhs, rhs));
            }
        }
    }

    fn has_splat_leaves(&self) -> bool {
        self.breadth == Breadth::ModesAndSplats
            && self.repertoire.splat
            && self.pool.grain == self.pool.task.elem_bytes
    }

    /// Neighbours that reach a result by one path are neighbours along some index bit in their
    /// source, or are the same byte. Others must be parted, and each instruction parts a lane from
    /// its neighbour in one direction only. So the first lanes may rule out most last moves.
    fn with_enough_cuts(&self, want: &Want, depth: usize, mut moves: Moves) -> Moves {
        if self.pool.len() > self.pool.task.inputs.len() {
            return moves;
        }
        for lane in [first(want.lanes), want.lanes.ilog2() as usize] {
            let (mut cuts, mut parting) = (0, Moves::default());
            for other in
                (self.pool.grain.ilog2() as usize..POSITION_BITS).map(|bit| lane ^ 1 << bit)
            {
                let distance = want.at[lane].abs_diff(want.at[other]);
                if want.lanes >> other & 1 == 1
                    && (distance & distance.wrapping_sub(1) != 0
                        || distance >= REGISTER_BYTES as u16)
                {
                    cuts += 1;
                    parting = parting.or(self.pool.tables.parting(lane, other));
                }
            }
            moves = match cuts.cmp(&depth) {
                Ordering::Less => moves,
                Ordering::Equal => moves.and(parting),
                Ordering::Greater => return Moves::default(),
            };
        }
        moves
    }

    /// The moves whose operands one instruction might make. This is the innermost loop.
    fn worth_undoing(&mut self, want: &Want, moves: Moves) -> Moves {
        let (pool, below) = (self.pool, self.repertoire.moves.or(Moves::IN_PLACE));
        let mut worth = Moves::default();
        'moves: for one in moves.iter() {
            let (map, right) = (pool.tables.map(one), pool.tables.rhs_lanes(one));
            for lanes in [want.lanes & !right, want.lanes & right] {
                let view = want.through(map, lanes);
                if lanes != 0 && pool.plausible(view, below).is_empty() && !self.may_repeat(view) {
                    continue 'moves;
                }
            }
            worth = worth.or(Moves::of(one));
        }
        self.steps -= moves.len() as i64 + 2 * worth.len() as i64;
        worth
    }

    fn undo_last(&mut self, want: &Want, depth: usize, best: &mut Best) {
        let all = self.repertoire.moves;
        let moves = if self.breadth == Breadth::Exhaustive {
            all
        } else {
            all.only_modes().or(all.and(best.loaded))
        };
        let start = (self
            .ties
            .seed
            .wrapping_mul(want.lanes ^ u64::from(want.at[first(want.lanes)]))
            .wrapping_mul(SCATTER)
            >> 58) as usize;
        let moves = if self.room(best, true).is_some() { moves } else { moves.and(best.loaded) };
        let moves = if self.breadth != Breadth::Exhaustive {
            self.with_enough_cuts(want, depth, moves)
        } else {
            moves
        };
        let ends_below =
            best.bound <= 3 * self.prices.instr || (depth == 2 && !self.has_splat_leaves());
        let moves = if ends_below { self.worth_undoing(want, moves) } else { moves };
        for part in [moves.and(best.loaded), moves.without(best.loaded)] {
            for one in part.iter_from(start) {
                if self.steps < 0 || self.pool.task.meter.is_stopped() {
                    return;
                }
                self.undo_move(want, one, depth, best);
            }
        }
        if self.repertoire.select {
            self.undo_select(want, depth, best);
        }
        if self.breadth == Breadth::Exhaustive {
            self.undo_broadcast(want, depth, best);
        }
    }

    /// What the operands may score if an instruction at this price is to improve on the best.
    fn room(&self, best: &Best, new_constant: bool) -> Option<u32> {
        best.bound
            .checked_sub(self.prices.of(1, new_constant.into()))
            .filter(|&room| room > self.prices.instr)
    }

    fn undo_move(&mut self, want: &Want, one: Move, depth: usize, best: &mut Best) {
        let is_new = !best.loaded.has(one);
        let Some(room) = self.room(best, is_new) else { return };
        let (kind, loaded) = (Kind::Move(one), best.loaded.or(Moves::of(one)));
        let map = self.pool.tables.map(one);
        let right = want.lanes & self.pool.tables.rhs_lanes(one);
        let mut sides = [want.lanes & !right, right];
        // The side that goes first chooses the constants that the other gets free.
        let turned = self.ties.rhs_first >> depth & 1 == 1
            || self.first_steps.is_some() && 2 * right.count_ones() > want.lanes.count_ones();
        if turned {
            sides.reverse();
        }
        let [left, right] = sides;
        if left != 0 && right != 0 {
            // One register for both operands is no easier than either, so their failure is its too.
            let Some(lhs) = self.operand(want.through(map, left), depth - 1, loaded, room) else {
                return;
            };
            let rest = room - self.prices.score(&lhs, loaded);
            if let Some(rhs) =
                self.operand(want.through(map, right), depth - 1, loaded.or(lhs.moves), rest)
            {
                best.offer(if turned {
                    self.pad.join(kind, rhs, lhs)
                } else {
                    self.pad.join(kind, lhs, rhs)
                });
            } else if lhs.cost == 0 {
                return;
            }
        }
        if let Some(room) = self.room(best, is_new)
            && let Some(both) = self.operand(want.through(map, want.lanes), depth - 1, loaded, room)
        {
            best.offer(self.pad.apply(kind, both));
        }
    }

    /// Selects with a register of the pool on one side.
    fn undo_select(&mut self, want: &Want, depth: usize, best: &mut Best) {
        let mut tried: [Id; 4] = [Id::MAX; 4];
        let mut covered = 0u64;
        for (count, (position, address)) in want.entries().enumerate() {
            let exhaustive = self.breadth == Breadth::Exhaustive;
            if covered >> position & 1 == 1 && !exhaustive {
                continue;
            }
            for id in self.pool.holders_at((position, address)) {
                let Some(room) = self.room(best, true) else { return };
                if tried.contains(&id) {
                    continue;
                }
                tried[count % tried.len()] = id;
                let held = self.pool.matching(want.view(), id);
                covered |= held;
                // Deep in a search, a select that supplies a stray lane is not worth following.
                if !exhaustive && held.count_ones() * 4 < want.lanes.count_ones() {
                    continue;
                }
                let rest = want.through(&IDENTITY, want.lanes & !held);
                if let Some(lhs) = self.operand(rest, depth - 1, best.loaded, room) {
                    let kind = Kind::Select(whole_lanes(held, self.pool.grain));
                    best.offer(self.pad.join(kind, lhs, Recipe::ready(id)));
                }
            }
        }
    }

    fn undo_broadcast(&mut self, want: &Want, depth: usize, best: &mut Best) {
        for bytes in self.repertoire.broadcast_widths(self.pool.grain) {
            for from in (0..REGISTER_BYTES).step_by(bytes) {
                let Some(room) = self.room(best, false) else { return };
                let map: Map =
                    std::array::from_fn(|position| (from + (position & (bytes - 1))) as u8);
                let Some(lane) = want.through(&map, want.lanes).to_want() else { break };
                if let Some(operand) = self.operand(lane.view(), depth - 1, best.loaded, room) {
                    let kind = Kind::Broadcast { bytes: bytes as u8, from: from as u8 };
                    best.offer(self.pad.apply(kind, operand));
                }
            }
        }
    }
}
