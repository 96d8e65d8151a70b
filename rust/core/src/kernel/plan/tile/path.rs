//! The fewest stages that take a tile's symbols from the source's slots to the destination's.
//!
//! Without clashes `Distances` is exact, and this only walks down it. With them it is a bound for
//! a search that deepens step by step.

use std::array::from_fn;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::stages::{Distances, Exit, SLOTS, Slots, Stage, TOP};
use super::symbols::{Flip, Symbol, Symbols};
use crate::hw::modes::Target;

/// Clashes seldom cost more stages than this.
const MAX_DETOUR: usize = 3;

/// One symbol leaves the registers and another enters.
#[derive(Clone, Copy)]
pub struct Exchange {
    pub leaving: u8,
    pub entering: u8,
}

#[derive(Clone, Copy)]
pub enum Edge {
    Stage(&'static Stage, Option<Exchange>),
    /// Through scratch.
    Trip(Exchange),
}

pub struct Path {
    pub edges: Vec<Edge>,
    /// The symbol that the top slot ends with.
    pub top: u8,
}

impl Path {
    pub fn stages(&self) -> usize {
        self.edges.iter().filter(|edge| matches!(edge, Edge::Stage(..))).count()
    }
}

pub struct Search<'a> {
    symbols: &'a [Symbol],
    source_bits: usize,
    target: Target,
    /// The order in which symbols are tried. A repeat doubles the registers, so it enters last.
    preference: Vec<u8>,
    failed: FxHashSet<(Slots, usize, Exit)>,
    /// For each path.
    steps: usize,
    steps_left: usize,
}

impl<'a> Search<'a> {
    pub fn new(symbols: &'a Symbols, target: Target, steps: usize) -> Search<'a> {
        let all = &symbols.all[..];
        let preference = (0..all.len() as u8).sorted_by_key(|&symbol| {
            let symbol = all[usize::from(symbol)];
            (symbol.flip == Some(Flip::Adds(0)), symbol.goal())
        });
        Search {
            symbols: all,
            source_bits: symbols.source_bits,
            target,
            preference: preference.collect(),
            failed: FxHashSet::default(),
            steps,
            steps_left: 0,
        }
    }

    /// A path of fewer than `limit` stages.
    pub fn shortest(&mut self, loads_whole: bool, exit: Exit, limit: usize) -> Option<Path> {
        self.steps_left = self.steps;
        let source: Slots = from_fn(|slot| slot as u8);
        let tops = match loads_whole {
            true => (self.source_bits > TOP).then_some(TOP as u8).into_iter().collect(),
            false => self.entering(&source[..TOP]).collect_vec(),
        };
        let starts = tops.into_iter().map(|top| with_top(source, top)).collect_vec();
        let bound = |&start: &Slots| {
            self.bound(start, exit).max(self.least_edges(start, exit).saturating_sub(exit.trips))
        };
        let least = starts.iter().map(bound).min()?;
        let stages = least..limit.min(least + MAX_DETOUR + 1);
        let mut tries = stages.cartesian_product(starts);
        let mut path = tries.find_map(|(stages, start)| self.descend(start, stages, exit))?;
        path.edges.reverse();
        Some(path)
    }

    fn symbol(&self, symbol: u8) -> Symbol {
        self.symbols[usize::from(symbol)]
    }

    /// The symbols that can join these.
    fn entering(&self, present: &[u8]) -> impl Iterator<Item = u8> {
        let barred = present.iter().fold(0, |set, &one| set | 1 << one | self.symbol(one).clashes);
        self.preference.iter().copied().filter(move |symbol| barred >> symbol & 1 == 0)
    }

    fn bound(&self, slots: Slots, exit: Exit) -> usize {
        Distances::to(exit, self.target).from(slots.map(|symbol| self.symbol(symbol).goal()))
    }

    /// Each missing symbol takes an edge, and only after an edge for each one that it clashes with.
    fn least_edges(&self, slots: Slots, exit: Exit) -> usize {
        let goals = if exit.is_whole { SLOTS } else { TOP };
        let present = slots.iter().fold(0u16, |set, &symbol| set | 1 << symbol);
        let (mut waits, mut missing) = ([0; SLOTS], 0);
        for (index, symbol) in self.symbols.iter().enumerate() {
            if usize::from(symbol.goal()) < goals && present >> index & 1 == 0 {
                // A trip takes one out before it lets another in.
                let clashes = (symbol.clashes & present).count_ones() as usize;
                waits[missing] = clashes.saturating_sub(usize::from(exit.trips > 0));
                missing += 1;
            }
        }
        waits[..missing].sort_unstable();
        waits[..missing]
            .iter()
            .enumerate()
            .fold(0, |most, (at, wait)| most.max(wait + missing - at))
    }

    /// A path of at most `stages`, with its edges in reverse.
    fn descend(&mut self, slots: Slots, stages: usize, exit: Exit) -> Option<Path> {
        if self.bound(slots, exit) > stages || self.least_edges(slots, exit) > stages + exit.trips {
            return None;
        }
        let (top, can_leave) = (slots[TOP], |symbol: Symbol| symbol.flip.is_some());
        let is_placed = |slot: usize| self.symbol(slots[slot]).destination == Some(slot);
        let top_can_leave = can_leave(self.symbol(top));
        if (0..TOP).all(is_placed) && (is_placed(TOP) || !exit.is_whole && top_can_leave) {
            return Some(Path { edges: Vec::new(), top });
        }
        if self.steps_left == 0 || !self.failed.insert((slots, stages, exit)) {
            return None;
        }
        self.steps_left -= 1;
        let mut edges = Vec::new();
        let entering = self.entering(&slots).collect_vec();
        for stage in Stage::all(self.target).iter().filter(|_| stages > 0) {
            match stage.leaving.map(|slot| slots[slot]) {
                None => edges.push(Edge::Stage(stage, None)),
                Some(leaving) if can_leave(self.symbol(leaving)) => edges.extend(
                    entering
                        .iter()
                        .map(|&entering| Edge::Stage(stage, Some(Exchange { leaving, entering }))),
                ),
                Some(_) => {}
            }
        }
        // Of two paths, the one that keeps fewer registers together before its next store is better.
        edges.sort_by_key(|edge| matches!(edge, Edge::Stage(_, Some(_))));
        if exit.trips > 0 && top_can_leave {
            let entering = self.entering(&slots[..TOP]).filter(|&symbol| symbol != top);
            edges.extend(entering.map(|entering| Edge::Trip(Exchange { leaving: top, entering })));
        }
        let found = edges.into_iter().find_map(|edge| {
            let mut path = match edge {
                Edge::Stage(stage, exchange) => {
                    let entering = exchange.map_or(0, |exchange| exchange.entering);
                    self.descend(stage.apply(slots, entering), stages - 1, exit)
                }
                Edge::Trip(Exchange { entering, .. }) => {
                    self.descend(with_top(slots, entering), stages, exit.after_a_trip())
                }
            }?;
            path.edges.push(edge);
            Some(path)
        });
        if found.is_some() || self.steps_left == 0 {
            self.failed.remove(&(slots, stages, exit));
        }
        found
    }
}

fn with_top(mut slots: Slots, top: u8) -> Slots {
    slots[TOP] = top;
    slots
}
