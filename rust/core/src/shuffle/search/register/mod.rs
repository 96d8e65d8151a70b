//! One register by whichever search does best.

pub mod benes;
pub mod chain;
pub mod ladder;
pub mod zips;

use std::cell::OnceCell;

use crate::shuffle::search::exact::step::Repertoire;
use crate::shuffle::search::exact::tree::{Tactics, Tree};
use crate::shuffle::search::model::*;
use benes::Network;
use chain::Chain;
use ladder::{Ladder, ladders};

/// The searches for one register, on one pool.
pub struct Workshop<'a> {
    pub pool: &'a Pool<'a>,
    pub pad: &'a mut Sketchpad,
    /// Worked out when first needed.
    pub network: &'a OnceCell<Option<Network>>,
}

/// How many different shifts would deliver all lanes of the want.
pub fn count_distances(want: &Want) -> usize {
    let (mut distances, mut count) = ([0u64; MAX_REGISTERS], 0);
    for (position, address) in want.entries() {
        let seen = &mut distances[register_of(address) % MAX_REGISTERS];
        let distance = 1 << position_of(address.wrapping_sub(position as u16));
        count += usize::from(*seen & distance == 0);
        *seen |= distance;
    }
    count
}

/// Roughly how hard the want is, for choosing among ways to take it apart.
pub fn guess_cost(want: &Want) -> usize {
    let (distances, registers) = (count_distances(want), want.registers().count_ones() as usize);
    distances + 2 * distances.next_power_of_two().ilog2() as usize + registers.max(distances / 8)
}

/// Three levels of modes split a want along three index bits at most. Along the others,
/// neighbours come from one register, and are neighbours there or the same lane.
fn is_orderly(want: &Want, pool: &Pool) -> bool {
    let directions = pool.grain.ilog2() as usize..POSITION_BITS;
    let (mut pairs, mut orderly) = (0, 0);
    for bit in directions.clone() {
        for position in bits(want.lanes & want.lanes >> (1 << bit) & !WITH_BIT[bit]) {
            let apart = want.at[position].abs_diff(want.at[position + (1 << bit)]);
            pairs += 1;
            orderly += usize::from(apart & apart.wrapping_sub(1) == 0 && apart <= 64);
        }
    }
    let unsplit = pairs * directions.len().saturating_sub(TREE_DEPTH);
    want.len() <= FEW_LANES || orderly * directions.len() >= NEARLY_ALL.at_least(unsplit)
}

impl Workshop<'_> {
    /// The best recipe found with a score below `bound`, where the `free` constants cost nothing.
    pub fn solve(&mut self, want: &Want, how: Tactics, free: Moves, bound: u32) -> Option<Recipe> {
        let (pool, mut best) = (self.pool, Best::new(how.prices, free, bound));
        self.try_tree(want, Tactics { depth: how.depth.min(2), ..how }, 1, &mut best);
        if how.beam > 0 && best.cost_limit() > CHAIN_COST {
            self.try_networks(want, how.repertoire, &mut best);
            let chain = Chain::new(pool, how.repertoire, how.beam, free);
            best.offer(chain.solve(want, best.cost_limit(), self.pad));
        }
        let only_shares = pool.len() > pool.task.inputs.len() && how.beam == 0;
        if how.depth > 2
            && best.cost_limit() > CHAIN_COST
            && (only_shares || is_orderly(want, pool))
        {
            self.try_tree(want, how, 3, &mut best);
        }
        if how.splits > 0 && best.cost_limit() > SPLIT_COST {
            self.try_splits(want, how, &mut best);
        }
        best.recipe
    }

    fn try_tree(&mut self, want: &Want, how: Tactics, least_depth: usize, best: &mut Best) {
        let mut tree = Tree::new(self.pool, self.pad, how);
        tree.solve(want, least_depth..=how.depth, best);
        self.pool.task.meter.charge(how.tree_steps, tree.steps);
    }

    fn try_networks(&mut self, want: &Want, repertoire: Repertoire, best: &mut Best) {
        let (pool, moves) = (self.pool, repertoire.moves);
        if !repertoire.select || count_distances(want) < LADDER_DISTANCES {
            return;
        }
        if moves.shifts != 0 {
            self.try_ladders(want, repertoire, best);
        }
        if want.len() > BENES_LANES
            && best.cost_limit() > BENES_COST
            && let Some(network) = self.network.get_or_init(|| Network::new(pool, moves))
            && network.cost() < best.cost_limit()
        {
            best.offer(network.route(pool, want, self.pad));
        }
    }

    fn try_ladders(&mut self, want: &Want, repertoire: Repertoire, best: &mut Best) {
        let (pool, pad) = (self.pool, &mut *self.pad);
        // A scalar is in every lane already, so it is selected in last.
        let scalar = bits(want.registers() & pool.task.scalars).next().map(|id| id as Id);
        let filled = scalar.map_or(0, |id| pool.matching(want.view(), id));
        for Ladder { rungs, foot } in ladders(pool, &want.only(!filled), best.cost_limit()) {
            let Some(limit) = best.cost_limit().checked_sub(2 * rungs.len()) else { break };
            let foot = Chain::new(pool, repertoire, 1, best.loaded).solve(&foot, limit, pad);
            let Some(foot) = foot else { continue };
            let climb = |below, &(rotation, lanes)| pad.blend(below, rotation, pool.select(lanes));
            let top = rungs.iter().rev().fold(foot, climb);
            best.offer(
                scalar.map_or(top, |id| pad.join(pool.select(filled), top, Recipe::ready(id))),
            );
        }
    }

    /// Undoes the modes that leave the most regular operands, and plans those in full.
    fn try_splits(&mut self, want: &Want, how: Tactics, best: &mut Best) {
        let is_scattered = count_distances(want) > NEARLY_ALL.of(want.len());
        if is_scattered && want.registers().count_ones() > 1 && !is_orderly(want, self.pool) {
            return;
        }
        let mut options = Vec::with_capacity(how.repertoire.moves.len());
        for one in how.repertoire.moves.only_modes().iter() {
            let sides = self.pool.tables.operands(want, one);
            let parts: Vec<Want> = match sides[0].only(want.lanes).to_want() {
                Some(both) => vec![both],
                None => sides.iter().filter_map(|side| side.to_want()).collect(),
            };
            options.push((parts.iter().map(guess_cost).sum::<usize>(), one, parts));
        }
        options.sort_by_key(|option| option.0);
        options.truncate(GUESSES);
        options.retain(|(guess, _, parts)| guess + 2 < guess_cost(want) + 2 * parts.len());
        let (splits, depth, beam) = (how.splits - 1, how.depth.min(2), how.beam.div_ceil(2));
        let how = Tactics { splits, depth, beam, ..how };
        for (_, one, parts) in options {
            let loaded = best.loaded.or(Moves::of(one));
            let room = best.bound.saturating_sub(how.prices.instr);
            let Some(lhs) = self.solve(&parts[0], how, loaded, room) else { continue };
            let (loaded, room) = (loaded.or(lhs.moves), room - how.prices.score(&lhs, loaded));
            let rhs = parts.get(1).map_or(Some(lhs), |part| self.solve(part, how, loaded, room));
            best.offer(rhs.map(|rhs| self.pad.join(Kind::Move(one), lhs, rhs)));
        }
    }
}
