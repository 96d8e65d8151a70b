//! One register by whichever search does best.

pub mod benes;
pub mod chain;
pub mod ladder;
pub mod zips;

use std::cell::OnceCell;

use crate::hw::modes::REGISTER_BYTES;
use crate::shuffle::MAX_REGISTERS;
use crate::shuffle::search::exact::step::Repertoire;
use crate::shuffle::search::exact::tree::{Breadth, Ties, Tree};
use crate::shuffle::search::limits::*;
use crate::shuffle::search::model::*;
use benes::Network;
use chain::Chain;
use ladder::ladders;

/// Which searches run on a register, and how far.
#[derive(Clone, Copy)]
pub struct Tactics {
    pub repertoire: Repertoire,
    pub prices: Prices,
    pub depth: usize,
    /// The depth for a want that is another's with other sources, whose plan can be copied.
    pub depth_for_copies: usize,
    pub breadth: Breadth,
    pub tree_steps: i64,
    pub ties: Ties,
    /// The width of the beam. With 0, only the tree search runs.
    pub beam: usize,
    /// How many times a want may be split at a mode and its parts planned in full.
    pub splits: usize,
}

impl Tactics {
    pub fn only_trees(self) -> Tactics {
        Tactics { beam: 0, splits: 0, ..self }
    }
}

#[derive(Default)]
pub struct Workshop {
    pub pad: Sketchpad,
    network: OnceCell<Option<Network>>,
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
            let distance = want.at[position].abs_diff(want.at[position + (1 << bit)]);
            pairs += 1;
            orderly += usize::from(
                distance & distance.wrapping_sub(1) == 0 && distance <= REGISTER_BYTES as u16,
            );
        }
    }
    want.len() <= FEW_LANES
        || 4 * orderly * directions.len() >= 3 * pairs * directions.len().saturating_sub(TREE_DEPTH)
}

impl Workshop {
    /// The best recipe found with a score below `bound`.
    pub fn solve(
        &mut self,
        pool: &Pool,
        want: &Want,
        tactics: Tactics,
        loaded: Moves,
        bound: u32,
    ) -> Option<Recipe> {
        let mut best = Best::new(tactics.prices, loaded, bound);
        self.try_tree(pool, want, tactics, 1..=tactics.depth.min(2), &mut best);
        if tactics.beam > 0 && best.cost_limit() > CHAIN_COST {
            self.try_networks(pool, want, tactics, &mut best);
            let mut chain = Chain::new(pool, tactics.repertoire, tactics.beam);
            best.offer_any(chain.solve(want, loaded, best.cost_limit(), &mut self.pad));
        }
        if tactics.depth > 2
            && best.cost_limit() > CHAIN_COST
            && (pool.len() > pool.task.inputs.len() && tactics.beam == 0 || is_orderly(want, pool))
        {
            self.try_tree(pool, want, tactics, 3..=tactics.depth, &mut best);
        }
        if tactics.splits > 0 && best.cost_limit() > SPLIT_COST {
            self.try_splits(pool, want, tactics, &mut best);
        }
        best.recipe
    }

    fn try_tree(
        &mut self,
        pool: &Pool,
        want: &Want,
        tactics: Tactics,
        depths: std::ops::RangeInclusive<usize>,
        best: &mut Best,
    ) {
        let Tactics { repertoire, breadth, prices, tree_steps: steps, .. } = tactics;
        let mut tree = Tree::new(pool, &mut self.pad, repertoire, prices, steps);
        (tree.breadth, tree.ties) = (breadth, tactics.ties);
        for depth in depths {
            if best.cost_limit() > depth || depth == 1 {
                best.offer_any(tree.solve_at(want, depth, best.loaded, best.bound));
            }
        }
        pool.task.meter.charge(steps, tree.steps);
    }

    fn try_networks(&mut self, pool: &Pool, want: &Want, tactics: Tactics, best: &mut Best) {
        let Repertoire { moves, select, .. } = tactics.repertoire;
        if !select || count_distances(want) < LADDER_DISTANCES {
            return;
        }
        if moves.shifts != 0 {
            self.try_ladders(pool, want, tactics, best);
        }
        if want.len() > BENES_LANES
            && best.cost_limit() > BENES_COST
            && let Some(network) = self.network.get_or_init(|| Network::new(pool, moves))
            && network.cost() < best.cost_limit()
        {
            best.offer_any(network.route(pool, want, moves, &mut self.pad));
        }
    }

    fn try_ladders(&mut self, pool: &Pool, want: &Want, tactics: Tactics, best: &mut Best) {
        // A scalar is in every lane already, so it is selected in last.
        let scalar = want
            .entries()
            .find(|&(_, address)| pool.task.is_scalar(address))
            .map(|(_, address)| register_of(address) as u32);
        let filled = scalar.map_or(0, |id| pool.matching(want.view(), id));
        for ladder in ladders(pool, &want.only(!filled), best.cost_limit()) {
            let Some(limit) = best.cost_limit().checked_sub(ladder.cost()) else { break };
            let Some(foot) = Chain::new(pool, tactics.repertoire, 1).solve(
                &ladder.foot,
                best.loaded,
                limit,
                &mut self.pad,
            ) else {
                continue;
            };
            let top = ladder.climb(foot, pool.grain, &mut self.pad);
            let fill = |id| {
                self.pad.join(Kind::Select(whole_lanes(filled, pool.grain)), top, Recipe::ready(id))
            };
            best.offer(scalar.map_or(top, fill));
        }
    }

    /// Undoes the modes that leave the most regular operands, and plans those in full.
    fn try_splits(&mut self, pool: &Pool, want: &Want, tactics: Tactics, best: &mut Best) {
        // No mode makes order out of lanes that nearly all move differently.
        if 4 * count_distances(want) > 3 * want.len()
            && want.registers().count_ones() > 1
            && !is_orderly(want, pool)
        {
            return;
        }
        let mut options = Vec::with_capacity(tactics.repertoire.moves.len());
        for one in tactics.repertoire.moves.only_modes().iter() {
            let (map, right) = (pool.tables.map(one), pool.tables.rhs_lanes(one));
            let parts: Vec<Want> = match want.through(map, want.lanes).to_want() {
                Some(both) => vec![both],
                None => [!right, right]
                    .iter()
                    .filter_map(|side| want.through(map, want.lanes & side).to_want())
                    .collect(),
            };
            options.push((parts.iter().map(guess_cost).sum::<usize>(), one, parts));
        }
        options.sort_by_key(|option| option.0);
        let own = guess_cost(want);
        let inner = Tactics {
            splits: tactics.splits - 1,
            depth: tactics.depth.min(2),
            beam: tactics.beam.div_ceil(2),
            ..tactics
        };
        for (_, one, parts) in options
            .into_iter()
            .take(GUESSES)
            .filter(|option| option.0 < own + 2 * option.2.len() - 2)
        {
            let recipe = self.join_parts(pool, one, &parts, inner, best);
            best.offer_any(recipe);
        }
    }

    fn join_parts(
        &mut self,
        pool: &Pool,
        one: Move,
        parts: &[Want],
        tactics: Tactics,
        best: &Best,
    ) -> Option<Recipe> {
        let loaded = best.loaded.or(Moves::of(one));
        let room = best.bound.checked_sub(tactics.prices.instr)?;
        let lhs = self.solve(pool, &parts[0], tactics, loaded, room)?;
        let rhs = match parts.get(1) {
            Some(part) => self.solve(
                pool,
                part,
                tactics,
                loaded.or(lhs.moves),
                room - tactics.prices.score(&lhs, loaded),
            )?,
            None => lhs,
        };
        Some(self.pad.join(Kind::Move(one), lhs, rhs))
    }
}
