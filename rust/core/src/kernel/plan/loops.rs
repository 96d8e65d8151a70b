//! Loops over a block of equal tiles: how far to unroll them, and which recipe each tile gets.
//!
//! Unrolling enters the innermost loop less often. It also lets one body mix recipes: if one tile
//! leans on loads, the next on moves and a third on stores, all three slots are busy at once.

use std::rc::Rc;

use itertools::{Itertools, iproduct};
use rustc_hash::FxHashMap;

use super::draft::{Draft, Front};
use super::pass::{Pass, divisors};
use super::tile::Recipe;
use super::tiling::{Block, origin};
use crate::kernel::cycles::loop_cycles;
use crate::kernel::{Axis, Buffer, MAX_INSTRUCTIONS, Nest, Slot, Usage};

/// How many tiles of a body get each recipe.
#[derive(Clone)]
struct Mix {
    counts: Vec<usize>,
    usage: Usage,
    instructions: usize,
}

impl Mix {
    fn only(recipes: &[Recipe], recipe: usize, tiles: usize) -> Mix {
        let mut counts = vec![0; recipes.len()];
        counts[recipe] = tiles;
        let Recipe { usage, instructions, .. } = &recipes[recipe];
        let usage = Usage::default().plus(usage, tiles as isize);
        Mix { counts, usage, instructions: instructions * tiles }
    }

    /// The fastest mix that descent from the shortest finds, and the shortest.
    fn choices(recipes: &[Recipe], tiles: usize) -> Vec<Mix> {
        let mut mixes =
            (0..recipes.len()).map(|recipe| Mix::only(recipes, recipe, tiles)).collect_vec();
        mixes.retain(|mix| mix.instructions <= MAX_INSTRUCTIONS);
        let start = mixes.iter().min_by_key(|mix| strain(&mix.usage, mix.instructions));
        let Some(mut mix) = start.filter(|_| tiles > 1).cloned() else { return mixes };
        let mut amount = tiles / 2;
        while amount > 0 {
            let swaps = iproduct!(0..recipes.len(), 0..recipes.len());
            let swaps = swaps.filter(|&(old, _)| mix.counts[old] >= amount).map(|(old, new)| {
                let usage = mix.usage.plus(&recipes[new].usage, amount as isize);
                let usage = usage.plus(&recipes[old].usage, -(amount as isize));
                let instructions = mix.instructions + amount * recipes[new].instructions;
                (old, new, usage, instructions - amount * recipes[old].instructions)
            });
            let swaps = swaps.filter(|&(.., instructions)| instructions <= MAX_INSTRUCTIONS);
            match swaps.min_by_key(|(.., usage, instructions)| strain(usage, *instructions)) {
                Some((old, new, usage, instructions))
                    if strain(&usage, instructions) < strain(&mix.usage, mix.instructions) =>
                {
                    (mix.usage, mix.instructions) = (usage, instructions);
                    mix.counts[old] -= amount;
                    mix.counts[new] += amount;
                }
                _ => amount /= 2,
            }
        }
        mixes.push(mix);
        mixes
    }
}

/// The interval, and then how close the other slots come to it, so that descent can cross a tie.
fn strain(usage: &Usage, instructions: usize) -> (usize, u64, usize) {
    let norm = Slot::ALL.iter().map(|&slot| (usage.cycles(slot) as u64).pow(5)).sum();
    (usage.interval(), norm, instructions)
}

/// A nest, before its steps are written out.
pub struct Shape {
    pass: Rc<Pass>,
    recipes: Rc<[Recipe]>,
    origin: (usize, usize),
    /// The tiles of the body.
    unrolled: Vec<Axis>,
    /// Outermost first.
    loops: Vec<Axis>,
    counts: Vec<usize>,
}

impl Shape {
    pub fn nest(&self) -> Nest {
        // Each recipe is spread evenly over the body, so that a scheduler need not look far.
        let turns = self.counts.iter().enumerate().flat_map(|(recipe, &count)| {
            (0..count).map(move |turn| ((2 * turn + 1) * MAX_INSTRUCTIONS / count, recipe))
        });
        let (pass, mut body) = (&self.pass, Vec::new());
        for (tile, (_, recipe)) in turns.sorted_unstable().enumerate() {
            let (from, to) = origin(&self.unrolled, tile);
            for mut step in self.recipes[recipe].steps.iter().cloned() {
                for address in step.addresses_mut() {
                    let (start, stride): (_, fn(&Axis) -> usize) = match address.buffer {
                        Buffer::In => (pass.source.offset + self.origin.0 + from, |axis| axis.from),
                        Buffer::Out => {
                            (pass.destination.offset + self.origin.1 + to, |axis| axis.to)
                        }
                        Buffer::Scratch => (pass.spare.start, |_| 0),
                    };
                    address.buffer = pass.bank(address.buffer);
                    address.offset += start as i32;
                    address.strides = self.loops.iter().map(|axis| stride(axis) as i32).collect();
                }
                body.push(step);
            }
        }
        Nest { trips: self.loops.iter().map(|axis| axis.size).collect(), body }
    }

    /// Where the scratch that it uses ends.
    pub fn scratch_bytes(&self) -> usize {
        let used = self.recipes.iter().zip(&self.counts).filter(|&(_, &count)| count > 0);
        self.pass.spare.start + used.map(|(recipe, _)| recipe.scratch_bytes).max().unwrap_or(0)
    }
}

struct Unroller<'a> {
    pass: &'a Rc<Pass>,
    recipes: &'a Rc<[Recipe]>,
    most_tiles: usize,
    mixes: FxHashMap<usize, Vec<Mix>>,
}

pub fn arrangements(pass: &Rc<Pass>, block: &Block, recipes: &Rc<[Recipe]>) -> Front {
    let Some(shortest) = recipes.iter().map(|recipe| recipe.instructions).min() else {
        return Front::default();
    };
    let most_tiles = MAX_INSTRUCTIONS / shortest;
    let mut unroller = Unroller { pass, recipes, most_tiles, mixes: FxHashMap::default() };
    let mut front = Front::default();
    for factors in unroller.factors(&block.loops) {
        front.merge(unroller.front(block.origin, &block.loops, &factors));
    }
    // A loop with few divisors may do better with a second nest for what is left over.
    for (at, &axis) in block.loops.iter().enumerate() {
        let mut factors = block.loops.iter().map(|axis| axis.size).collect_vec();
        let others = factors.iter().product::<usize>() / axis.size;
        let most = (most_tiles / others).min(axis.size / 2).min(24);
        for factor in (2..=most).filter(|&factor| !axis.size.is_multiple_of(factor)) {
            let (mut loops, left) = (block.loops.clone(), axis.size % factor);
            (loops[at].size, factors[at]) = (axis.size - left, factor);
            let main = unroller.front(block.origin, &loops, &factors);
            let done = axis.size - left;
            let origin = (block.origin.0 + done * axis.from, block.origin.1 + done * axis.to);
            (loops[at].size, factors[at]) = (left, left);
            front.merge(main.then(&unroller.front(origin, &loops, &factors)));
        }
    }
    front
}

impl Unroller<'_> {
    /// For each size of body, the factors that leave the longest innermost loop.
    fn factors(&self, loops: &[Axis]) -> Vec<Vec<usize>> {
        let tiles = |factors: &[usize]| factors.iter().product::<usize>();
        let mut choices = vec![Vec::new()];
        for axis in loops {
            let longer = iproduct!(&choices, divisors(axis.size).rev());
            let longer = longer.filter(|(factors, next)| tiles(factors) * next <= self.most_tiles);
            let longer = longer.map(|(factors, next)| [&factors[..], &[next]].concat());
            let rank = |factors: &Vec<usize>| {
                let trips = loops.iter().zip(factors).map(|(axis, factor)| axis.size / factor);
                (tiles(factors), std::cmp::Reverse(trips.max()))
            };
            choices =
                longer.sorted_by_cached_key(rank).dedup_by(|a, b| tiles(a) == tiles(b)).collect();
        }
        choices
    }

    fn front(&mut self, origin: (usize, usize), axes: &[Axis], factors: &[usize]) -> Front {
        let unrolled = axes.iter().zip(factors).map(|(&axis, &size)| Axis { size, ..axis });
        let loops = axes.iter().zip(factors).map(|(axis, &factor)| axis.every(factor));
        let loops =
            loops.filter(|axis| axis.size > 1).rev().sorted_by_key(|axis| axis.size).collect_vec();
        let trips = loops.iter().map(|axis| axis.size).collect_vec();
        let tiles = factors.iter().product();
        let mut front = Front::default();
        for mix in self.mixes.entry(tiles).or_insert_with(|| Mix::choices(self.recipes, tiles)) {
            let cycles = loop_cycles(&trips, mix.usage.interval());
            front.offer(mix.instructions, cycles, || {
                Draft::of(Shape {
                    pass: self.pass.clone(),
                    recipes: self.recipes.clone(),
                    origin,
                    unrolled: unrolled.clone().collect(),
                    loops: loops.clone(),
                    counts: mix.counts.clone(),
                })
            });
        }
        front
    }
}
