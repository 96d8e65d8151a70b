//! The fewest stages that take a tile's symbols from the source's slots to the destination's.
//!
//! Without clashes `Distances` is exact, and this only walks down it. With them it is a bound for
//! a search that deepens step by step.

use std::array::from_fn;
use std::rc::Rc;

use itertools::{Itertools, iproduct};
use rustc_hash::{FxHashMap, FxHashSet};

use super::stages::{Distances, Exit, MAX_TRIPS, SLOTS, Slots, Stage, TOP};
use super::symbols::{Flip, Symbols};
use crate::hw::modes::Target;

/// Clashes seldom cost more stages than this above their bound.
const MAX_DETOUR: usize = 3;
/// A trip takes a store for each register, so even in a mix it cannot help fewer stages than this.
const STAGES_WORTH_A_TRIP: usize = 2;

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
    pub fn trips(&self) -> usize {
        self.edges.iter().filter(|edge| matches!(edge, Edge::Trip(_))).count()
    }

    pub fn stages(&self) -> usize {
        self.edges.len() - self.trips()
    }
}

/// All that the search knows of a tile. Many tiles have the same. Sets of symbols are bit sets.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Problem {
    goals: Vec<u8>,
    clashes: Vec<u16>,
    can_leave: u16,
    repeats: u16,
    may_load_whole: bool,
    may_store_whole: bool,
}

pub struct Paths {
    target: Target,
    known: FxHashMap<Problem, Rc<[Path]>>,
    steps_each: usize,
    steps_left: usize,
}

impl Paths {
    pub fn new(target: Target, steps_each: usize, steps_in_all: usize) -> Paths {
        Paths { target, known: FxHashMap::default(), steps_each, steps_left: steps_in_all }
    }

    /// A path for each way to load and store that saves a stage over the ways with fewer accesses.
    pub fn of(
        &mut self,
        symbols: &Symbols,
        may_load_whole: bool,
        may_store_whole: bool,
    ) -> Rc<[Path]> {
        let set = |has: fn(Option<Flip>) -> bool| {
            symbols.all.iter().rev().fold(0, |set, symbol| set << 1 | u16::from(has(symbol.flip)))
        };
        let problem = Problem {
            goals: symbols.all.iter().map(|symbol| symbol.goal()).collect(),
            clashes: symbols.all.iter().map(|symbol| symbol.clashes).collect(),
            can_leave: set(|flip| flip.is_some()),
            repeats: set(|flip| flip == Some(Flip::Adds(0))),
            may_load_whole: may_load_whole && symbols.source_bits > TOP,
            may_store_whole,
        };
        let paths = self.known.entry(problem).or_insert_with_key(|problem| {
            let mut search = Search::new(problem, self.target);
            let mut paths = Vec::new();
            // For whole and for half loads, the stages to beat.
            let mut limits = [usize::MAX; 2];
            for (trips, is_whole, way) in iproduct!(0..=MAX_TRIPS, [true, false], 0..2) {
                let is_possible =
                    (problem.may_store_whole || !is_whole) && (problem.may_load_whole || way == 1);
                if !is_possible || trips > 0 && limits[way] < STAGES_WORTH_A_TRIP {
                    continue;
                }
                // What is left for any path is enough where there are no clashes.
                let steps = self.steps_each.min(self.steps_left).max(8 * SLOTS);
                search.steps_left = steps;
                let path = search.shortest(SLOTS - way, Exit { is_whole, trips }, limits[way]);
                self.steps_left = self.steps_left.saturating_sub(steps - search.steps_left);
                if let Some(path) = path {
                    limits[way..].iter_mut().for_each(|limit| *limit = path.stages().min(*limit));
                    paths.push(path);
                }
            }
            // Gathering quarters takes four stores, which only a tile of two stages has to spare.
            if problem.may_store_whole && limits[1] == 2 {
                search.steps_left = 8 * SLOTS;
                paths.extend(search.shortest(TOP - 1, Exit::WHOLE, limits[1]));
            }
            paths.into()
        });
        paths.clone()
    }
}

struct Search<'a> {
    problem: &'a Problem,
    target: Target,
    /// The order in which symbols are tried. A repeat doubles the registers, so it enters last.
    preference: Vec<u8>,
    failed: FxHashSet<(Slots, usize, Exit)>,
    steps_left: usize,
}

impl<'a> Search<'a> {
    fn new(problem: &'a Problem, target: Target) -> Search<'a> {
        let rank =
            |&symbol: &u8| (problem.repeats >> symbol & 1, problem.goals[usize::from(symbol)]);
        let preference = (0..problem.goals.len() as u8).sorted_by_key(rank).collect();
        Search { problem, target, preference, failed: FxHashSet::default(), steps_left: 0 }
    }

    /// A path of fewer than `limit` stages, from loads that keep so many slots as in the source.
    fn shortest(&mut self, kept: usize, exit: Exit, limit: usize) -> Option<Path> {
        let starts = (kept..SLOTS).fold(vec![from_fn(|slot| slot as u8)], |starts, slot| {
            let choices = |start: Slots| {
                let entering = self.entering(&start[..slot]).into_iter();
                entering.map(move |symbol| with(start, slot, symbol))
            };
            starts.into_iter().flat_map(choices).collect()
        });
        let starts = starts.into_iter().map(|start| {
            let distances = Distances::to(exit, self.target);
            (start, distances.from(self.goals(start)).max(self.least_stages(set_of(&start), exit)))
        });
        let starts = starts.collect_vec();
        let least = starts.iter().map(|&(_, bound)| bound).min()?;
        let tries = iproduct!(least..limit.min(least + MAX_DETOUR + 1), starts);
        let mut tries = tries.filter(|&(stages, (_, bound))| bound <= stages);
        let mut path = tries.find_map(|(stages, (start, _))| self.descend(start, stages, exit))?;
        path.edges.reverse();
        Some(path)
    }

    fn goals(&self, slots: Slots) -> Slots {
        from_fn(|slot| self.problem.goals[usize::from(slots[slot])])
    }

    /// The symbols that can join these.
    fn entering(&self, present: &[u8]) -> Vec<u8> {
        let clashes = present.iter().map(|&symbol| self.problem.clashes[usize::from(symbol)]);
        let barred = clashes.fold(set_of(present), |barred, clashes| barred | clashes);
        self.preference.iter().copied().filter(|symbol| barred >> symbol & 1 == 0).collect()
    }

    /// Each missing symbol takes an edge, and only after an edge for each one that it clashes with.
    fn least_stages(&self, present: u16, exit: Exit) -> usize {
        let goals = if exit.is_whole { SLOTS } else { TOP } as u8;
        let mut waiting = [0; SLOTS + 1];
        for (symbol, (&goal, clashes)) in
            self.problem.goals.iter().zip(&self.problem.clashes).enumerate()
        {
            // A trip takes one out before it lets another in.
            let wait = (clashes & present).count_ones().saturating_sub(u32::from(exit.trips > 0));
            waiting[wait as usize] += usize::from(goal < goals && present >> symbol & 1 == 0);
        }
        let waits = waiting.into_iter().enumerate().filter(|&(_, count)| count > 0);
        waits.fold(0, |edges, (wait, count)| edges.max(wait) + count).saturating_sub(exit.trips)
    }

    /// A path of at most `stages`, with its edges in reverse.
    fn descend(&mut self, slots: Slots, stages: usize, exit: Exit) -> Option<Path> {
        let (top, goals) = (slots[TOP], self.goals(slots));
        let is_placed = |slot: usize| usize::from(goals[slot]) == slot;
        if (0..TOP).all(is_placed) && (is_placed(TOP) || !exit.is_whole && self.can_leave(top)) {
            return Some(Path { edges: Vec::new(), top });
        }
        if self.steps_left == 0 || self.failed.contains(&(slots, stages, exit)) {
            return None;
        }
        self.steps_left -= 1;
        let found =
            self.by_a_stage(slots, stages, exit).or_else(|| self.by_a_trip(slots, stages, exit));
        if found.is_none() && self.steps_left > 0 {
            self.failed.insert((slots, stages, exit));
        }
        found
    }

    fn can_leave(&self, symbol: u8) -> bool {
        self.problem.can_leave >> symbol & 1 == 1
    }

    fn by_a_stage(&mut self, slots: Slots, stages: usize, exit: Exit) -> Option<Path> {
        let (stages, present) = (stages.checked_sub(1)?, set_of(&slots));
        let (goals, distances) = (self.goals(slots), Distances::to(exit, self.target));
        let all = Stage::all(self.target).iter();
        // A one-input stage keeps fewer registers together, so it is tried first.
        if self.least_stages(present, exit) <= stages {
            for stage in all.clone().filter(|stage| stage.leaving.is_none()) {
                if distances.from(stage.apply(goals, 0)) <= stages
                    && let Some(path) = self.descend(stage.apply(slots, 0), stages, exit)
                {
                    return Some(after(Edge::Stage(stage, None), path));
                }
            }
        }
        for (entering, slot) in iproduct!(self.entering(&slots), (0..SLOTS).rev()) {
            let (leaving, goal) = (slots[slot], self.problem.goals[usize::from(entering)]);
            if !self.can_leave(leaving)
                || self.least_stages(present ^ 1 << leaving | 1 << entering, exit) > stages
            {
                continue;
            }
            for stage in all.clone().filter(|stage| stage.leaving == Some(slot)) {
                if distances.from(stage.apply(goals, goal)) <= stages
                    && let Some(path) = self.descend(stage.apply(slots, entering), stages, exit)
                {
                    return Some(after(
                        Edge::Stage(stage, Some(Exchange { leaving, entering })),
                        path,
                    ));
                }
            }
        }
        None
    }

    fn by_a_trip(&mut self, slots: Slots, stages: usize, exit: Exit) -> Option<Path> {
        let leaving = Some(slots[TOP]).filter(|&top| exit.trips > 0 && self.can_leave(top))?;
        let exit = exit.after_a_trip();
        self.entering(&slots[..TOP]).into_iter().find_map(|entering| {
            let next = with(slots, TOP, entering);
            let is_near = Distances::to(exit, self.target).from(self.goals(next)) <= stages
                && self.least_stages(set_of(&next), exit) <= stages;
            let path =
                (is_near && entering != leaving).then(|| self.descend(next, stages, exit))??;
            Some(after(Edge::Trip(Exchange { leaving, entering }), path))
        })
    }
}

fn after(edge: Edge, mut reversed: Path) -> Path {
    reversed.edges.push(edge);
    reversed
}

fn set_of(symbols: &[u8]) -> u16 {
    symbols.iter().fold(0, |set, symbol| set | 1 << symbol)
}

fn with(mut slots: Slots, slot: usize, symbol: u8) -> Slots {
    slots[slot] = symbol;
    slots
}
