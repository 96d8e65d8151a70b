//! Short plans for one register, by undoing instructions from the want backwards.
//!
//! The last instruction is looked up, not tried, so depth 2 costs about a hundred look-ups.
//! With [`Breadth::Exhaustive`] it sees every program of two instructions, which makes a failure
//! a proof.

use std::ops::RangeInclusive;

use super::step::{Repertoire, move_or_select, one_lane_everywhere};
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

    /// The depths at which `rhs` is sought before `lhs`, as a set.
    pub rhs_first: u64,
    /// Scatters the order of the modes; 0 leaves it.
    pub seed: u64,
}

impl Ties {
    /// Counts through the combinations.
    pub fn nth(number: u64) -> Ties {
        let (first_result, backwards) = (number as usize / 8, number & 2 != 0);
        Ties { first_result, backwards, rhs_first: number, seed: number }
    }
}

/// Which searches run on a register, and how far.
#[derive(Clone, Copy)]
pub struct Tactics {
    pub repertoire: Repertoire,
    pub prices: Prices,
    pub depth: usize,
    pub breadth: Breadth,
    pub tree_steps: i64,
    pub ties: Ties,
    /// The width of the beam. With 0, only the tree search runs.
    pub beam: usize,
    /// How many times a want may be split at a mode and its parts planned in full.
    pub splits: usize,
}

impl Tactics {
    /// A tree search alone.
    pub fn new(repertoire: Repertoire, prices: Prices, tree_steps: i64) -> Tactics {
        let (depth, breadth, ties) = (TREE_DEPTH, Breadth::Modes, Ties::default());
        Tactics { repertoire, prices, depth, breadth, tree_steps, ties, beam: 0, splits: 0 }
    }

    pub fn only_trees(self) -> Tactics {
        Tactics { beam: 0, splits: 0, ..self }
    }
}

pub struct Tree<'a> {
    pool: &'a Pool<'a>,
    pad: &'a mut Sketchpad,
    repertoire: Repertoire,
    breadth: Breadth,
    prices: Prices,
    /// Look-ups left. The search returns the best so far when they run out.
    pub steps: i64,
    ties: Ties,
    /// If given, what one instruction would make is only listed here, and the search goes on.
    pub first_steps: Option<Vec<Want>>,
}

impl<'a> Tree<'a> {
    pub fn new(pool: &'a Pool, pad: &'a mut Sketchpad, tactics: Tactics) -> Self {
        let Tactics { repertoire, breadth, prices, tree_steps: steps, ties, .. } = tactics;
        Tree { pool, pad, repertoire, breadth, prices, steps, ties, first_steps: None }
    }

    /// Offers the cheapest recipe found with no chain longer than each of the depths in turn.
    /// Shallow recipes are found fast, and they bound the deep search.
    pub fn solve(&mut self, want: &Want, depths: RangeInclusive<usize>, best: &mut Best) {
        for depth in depths {
            if best.cost_limit() > depth || depth == 1 {
                best.offer(self.operand(want.view(), depth, best.loaded, best.bound));
            }
        }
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
        let may_repeat = || has_room && self.repertoire.may_repeat(self.pool, view);
        if plausible.is_empty() && !goes_deeper && !may_repeat() {
            return None;
        }
        let mut best = Best::new(self.prices, loaded, bound);
        self.look_closer(view, plausible, if goes_deeper { depth } else { 0 }, &mut best);
        best.recipe
    }

    /// With a depth of 0, it stops at one instruction.
    fn look_closer(&mut self, view: View, moves: Moves, depth: usize, best: &mut Best) {
        if !moves.and(Moves::IN_PLACE).is_empty()
            && let Some(id) = self.pool.find(view)
        {
            return best.offer(Recipe::ready(id));
        }
        if best.bound <= self.prices.instr {
            return;
        }
        let step = one_lane_everywhere(self.pool, view, &self.repertoire).or_else(|| {
            self.steps -= (!moves.is_empty()).then_some(2)?;
            move_or_select(self.pool, view, moves.and(self.repertoire.with_selects()), best.loaded)
        });
        match (step, &mut self.first_steps) {
            (Some(_), Some(listed)) => listed.push(view.to_want().unwrap_or(Want::NOTHING)),
            (Some(instr), None) => best.offer(self.pad.sketch(instr)),
            (None, _) => {}
        }
        if depth > 0 && best.bound > 2 * self.prices.instr {
            if depth == 1 {
                self.join_splats(view, best);
            } else if let Some(want) = view.to_want() {
                self.steps -= 1 + want.len() as i64 / 8;
                let outer = (self.repertoire, self.breadth);
                if self.breadth != Breadth::Exhaustive {
                    self.narrow(&want, depth);
                }
                self.undo_last(&want, depth, best);
                (self.repertoire, self.breadth) = outer;
            }
        }
    }

    /// Stops looking for splats and broadcasts below a want that repeats too little for them.
    fn narrow(&mut self, want: &Want, depth: usize) {
        if !self.repertoire.can_repeat() {
            return;
        }
        let (lanes, repeats) = (want.len(), want.most_repeats());
        // A leaf of a full tree supplies one lane in `2^depth`. Free lanes make the shares uneven,
        // which a search with steps to spare allows for.
        let is_even = self.steps <= AMPLE_STEPS || lanes.is_power_of_two();
        if is_even && (3 * repeats) << depth < 2 * lanes {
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
        let unlike = |view: View| view.lanes_where(|(_, address)| address != view.head().1);
        let others = view.only(unlike(view));
        if others.lanes == 0 {
            return;
        }
        // The pool supplies either the first lane, or all the lanes that differ from it.
        let first_lane = view.only(1 << first(view.lanes));
        let mut candidates = pool.plausible(first_lane, modes).or(pool.plausible(others, modes));
        let right_side =
            |one| view.lanes_where(|(at, _)| pool.tables.rhs_lanes(one) >> at & 1 == 1);
        if best.bound > 3 * self.prices.instr && unlike(others) == 0 {
            // Any mode that parts two labels does for two splats.
            let apart = pool.tables.parting(view.head().0, others.head().0).and(modes);
            let parts = |&one: &Move| [0, view.lanes].contains(&(right_side(one) ^ others.lanes));
            let found = apart.and(best.loaded).iter().chain(apart.iter()).find(parts);
            candidates = found.map_or(candidates, |one| candidates.or(Moves::of(one)));
        }
        self.steps -= 2 + view.lanes.count_ones() as i64 / 4;
        for one in candidates.iter().filter(|&one| pool.tables.rhs_lanes(one) != 0) {
            self.steps -= 1;
            let right = right_side(one);
            let sides = [view.lanes ^ right, right].map(|lanes| view.only(lanes));
            let is_splat = |side: &View| side.entries().all(|entry| entry.1 == side.head().1);
            if right == 0 || right == view.lanes || !sides.iter().any(is_splat) {
                continue;
            }
            let mut operand = |side: View| match pool.find_through(side, pool.tables.map(one)) {
                Some(id) => Some(Recipe::ready(id)),
                None if !is_splat(&side) || pool.task.is_scalar(side.head().1) => None,
                None => Some(self.pad.sketch(Kind::Splat(side.head().1).on(0, 0))),
            };
            if let (Some(lhs), Some(rhs)) = (operand(sides[0]), operand(sides[1])) {
                best.offer(self.pad.join(Kind::Move(one), lhs, rhs));
            }
        }
    }

    fn has_splat_leaves(&self) -> bool {
        self.breadth == Breadth::ModesAndSplats && self.repertoire.splats_lanes(self.pool)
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
            for other in (first(self.pool.grain as u64)..POSITION_BITS).map(|bit| lane ^ 1 << bit) {
                let apart = want.at[lane].abs_diff(want.at[other]);
                if want.lanes >> other & 1 == 1
                    && (apart & apart.wrapping_sub(1) != 0 || apart >= 64)
                {
                    cuts += 1;
                    parting = parting.or(self.pool.tables.parting(lane, other));
                }
            }
            if cuts >= depth {
                moves = if cuts == depth { moves.and(parting) } else { Moves::default() };
            }
        }
        moves
    }

    /// The moves whose operands one instruction might make. This is the innermost loop.
    fn worth_undoing(&mut self, want: &Want, moves: Moves) -> Moves {
        let (pool, all, mut worth) = (self.pool, self.repertoire, Moves::default());
        let last = all.moves.or(Moves::IN_PLACE);
        'moves: for one in moves.iter() {
            for view in pool.tables.operands(want, one) {
                if view.lanes != 0
                    && pool.plausible(view, last).is_empty()
                    && !all.may_repeat(pool, view)
                {
                    continue 'moves;
                }
            }
            worth = worth.or(Moves::of(one));
        }
        self.steps -= moves.len() as i64 + 2 * worth.len() as i64;
        worth
    }

    fn undo_last(&mut self, want: &Want, depth: usize, best: &mut Best) {
        let (all, is_exhaustive) = (self.repertoire.moves, self.breadth == Breadth::Exhaustive);
        let mut moves = if self.room(best, true).is_some() { all } else { all.and(best.loaded) };
        if !is_exhaustive {
            moves =
                self.with_enough_cuts(want, depth, moves.only_modes().or(moves.and(best.loaded)));
        }
        if best.bound <= 3 * self.prices.instr || (depth == 2 && !self.has_splat_leaves()) {
            moves = self.worth_undoing(want, moves);
        }
        let key = self.ties.seed.wrapping_mul(want.lanes ^ u64::from(want.view().head().1));
        let start = (key.wrapping_mul(SCATTER) >> 58) as usize;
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
        if is_exhaustive {
            self.undo_broadcast(want, depth, best);
        }
    }

    /// What the operands may score if an instruction at this price is to improve on the best.
    fn room(&self, best: &Best, new_constant: bool) -> Option<u32> {
        let room = best.bound.checked_sub(self.prices.of(1, new_constant.into()));
        room.filter(|&room| room > self.prices.instr)
    }

    fn undo_move(&mut self, want: &Want, one: Move, depth: usize, best: &mut Best) {
        let is_new = !best.loaded.has(one);
        let Some(room) = self.room(best, is_new) else { return };
        let (kind, loaded) = (Kind::Move(one), best.loaded.or(Moves::of(one)));
        let [left, right] = self.pool.tables.operands(want, one);
        // The side that goes first chooses the constants that the other gets free.
        let turned = self.ties.rhs_first >> depth & 1 == 1
            || self.first_steps.is_some() && right.lanes.count_ones() > left.lanes.count_ones();
        let [early, late] = if turned { [right, left] } else { [left, right] };
        if left.lanes != 0 && right.lanes != 0 {
            // One register for both operands is no easier than either, so their failure is its too.
            let Some(early) = self.operand(early, depth - 1, loaded, room) else { return };
            let rest = room - self.prices.score(&early, loaded);
            if let Some(late) = self.operand(late, depth - 1, loaded.or(early.moves), rest) {
                let [lhs, rhs] = if turned { [late, early] } else { [early, late] };
                best.offer(self.pad.join(kind, lhs, rhs));
            } else if early.cost == 0 {
                return;
            }
        }
        if let Some(room) = self.room(best, is_new)
            && let Some(both) = self.operand(left.only(want.lanes), depth - 1, loaded, room)
        {
            best.offer(self.pad.apply(kind, both));
        }
    }

    /// Selects with a register of the pool on one side.
    fn undo_select(&mut self, want: &Want, depth: usize, best: &mut Best) {
        let (mut tried, mut covered) = ([Id::MAX; 4], 0u64);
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
                if !exhaustive && (held.count_ones() as usize) < STRAY.at_least(want.len()) {
                    continue;
                }
                let rest = want.through(&IDENTITY, want.lanes & !held);
                if let Some(lhs) = self.operand(rest, depth - 1, best.loaded, room) {
                    best.offer(self.pad.join(self.pool.select(held), lhs, Recipe::ready(id)));
                }
            }
        }
    }

    fn undo_broadcast(&mut self, want: &Want, depth: usize, best: &mut Best) {
        for bytes in self.repertoire.broadcast_widths(self.pool.grain) {
            for from in (0..REGISTER_BYTES).step_by(bytes) {
                let Some(room) = self.room(best, false) else { return };
                let kind = Kind::broadcast(bytes, from);
                let Some(lane) = want.through(&kind.map(), want.lanes).to_want() else { break };
                let operand = self.operand(lane.view(), depth - 1, best.loaded, room);
                best.offer(operand.map(|operand| self.pad.apply(kind, operand)));
            }
        }
    }
}
