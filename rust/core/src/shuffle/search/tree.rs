//! Short plans for one register, by undoing instructions from the want backwards.
//!
//! The last instruction is looked up, not tried, so depth 2 costs about a hundred look-ups.
//! With [`Breadth::Exhaustive`] it sees every program of two instructions, which makes a failure
//! a proof.

use super::instr::{Id, Kind};
use super::moves::{Move, Moves};
use super::pool::Pool;
use super::recipe::{Prices, Recipe, Sketchpad};
use super::step::{Repertoire, one_lane_everywhere, one_step};
use super::want::{IDENTITY, Map, View, Want, whole_lanes};
use crate::hw::modes::REGISTER_BYTES;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Breadth {
    /// Shifts and broadcasts only read the pool.
    Modes,
    /// Also splats under the deepest instructions, for wants with few labels.
    ModesAndSplats,
    Exhaustive,
}

pub struct Tree<'a> {
    pub pool: &'a Pool<'a>,
    pub pad: &'a mut Sketchpad,
    pub repertoire: Repertoire,
    pub breadth: Breadth,
    pub prices: Prices,
    /// Look-ups left. The search returns the best so far when they run out.
    pub steps: i64,
}

/// The best recipe so far for one want, and the score that another must be below.
struct Best {
    recipe: Option<Recipe>,
    bound: u32,
    loaded: Moves,
}

impl Best {
    fn offer(&mut self, recipe: Recipe, prices: Prices) {
        let score = prices.score(&recipe, self.loaded);
        if score < self.bound {
            (self.recipe, self.bound) = (Some(recipe), score);
        }
    }
}

impl Tree<'_> {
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

    fn operand(&mut self, view: View, depth: usize, loaded: Moves, bound: u32) -> Option<Recipe> {
        if let Some(id) = self.pool.find(view) {
            return (bound > 0).then(|| Recipe::ready(id));
        }
        if bound <= self.prices.instr {
            return None;
        }
        self.steps -= 1;
        let splats = self.breadth == Breadth::ModesAndSplats;
        let step = match depth {
            0 => one_lane_everywhere(self.pool, view, &self.repertoire),
            _ => one_step(self.pool, view, &self.repertoire, loaded),
        };
        let mut best = Best { recipe: None, bound, loaded };
        if let Some(instr) = step {
            best.offer(self.pad.sketch(instr), self.prices);
        }
        if depth + usize::from(splats) >= 2
            && best.bound > 2 * self.prices.instr
            && let Some(want) = view.to_want()
        {
            self.steps -= want.len() as i64 / 16;
            self.undo_last(&want, depth, &mut best);
        }
        best.recipe
    }

    fn undo_last(&mut self, want: &Want, depth: usize, best: &mut Best) {
        let all = self.repertoire.moves;
        let moves = if self.breadth == Breadth::Exhaustive {
            all
        } else {
            all.only_modes().or(all.and(best.loaded))
        };
        for one in moves.and(best.loaded).iter().chain(moves.without(best.loaded).iter()) {
            if self.steps < 0 {
                return;
            }
            self.undo_move(want, one, depth, best);
        }
        if self.repertoire.select && depth >= 2 {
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
        let left = want.lanes & !right;
        if left != 0 && right != 0 {
            // One register for both operands is no easier than either, so their failure is its too.
            let Some(lhs) = self.operand(want.through(map, left), depth - 1, loaded, room) else {
                return;
            };
            let rest = room - self.prices.score(&lhs, loaded);
            if let Some(rhs) =
                self.operand(want.through(map, right), depth - 1, loaded.or(lhs.moves), rest)
            {
                best.offer(self.pad.join(kind, lhs, rhs), self.prices);
            } else if lhs.cost == 0 {
                return;
            }
        }
        if let Some(room) = self.room(best, is_new)
            && let Some(both) = self.operand(want.through(map, want.lanes), depth - 1, loaded, room)
        {
            best.offer(self.pad.apply(kind, both), self.prices);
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
                    best.offer(self.pad.join(kind, lhs, Recipe::ready(id)), self.prices);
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
                    best.offer(self.pad.apply(kind, operand), self.prices);
                }
            }
        }
    }
}
