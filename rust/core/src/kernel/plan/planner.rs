//! The core's code: which passes and tilings are tried, in which order, and for how long.

use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};

use itertools::{Itertools, iproduct};
use rustc_hash::FxHashMap;

use super::dma::Split;
use super::draft::Front;
use super::limits::Limits;
use super::loops::arrangements;
use super::pass::{Pass, Region, merged};
use super::routes;
use super::tile::gathers::{Pairing, Phrasing, Searches};
use super::tile::network::networks;
use super::tile::path::Paths;
use super::tile::{Program, Recipe, Tile, allocate, runs, words};
use super::tiling::{Block, Map, Tiling, step_choices};
use crate::hw::cores::DEFAULT_STACK_BYTES;
use crate::hw::modes::{REGISTER_BYTES, Target};
use crate::hw::slots::{WORD_BYTES, widest_access_bytes};
use crate::kernel::machine::core_bytes;
use crate::kernel::{
    Axis, Buffer, Code, Job, LOOP_ENTRY_CYCLES, MAX_INSTRUCTIONS, MEMORY_BYTES, Step,
};

/// Spills may take this much even where the buffers leave no room, as a compiler's take the stack.
const LEAST_SCRATCH_BYTES: usize = DEFAULT_STACK_BYTES as usize;

/// How much of the shuffle search a tile gets.
#[derive(Clone, Copy, PartialEq)]
enum Care {
    /// None if it is fast without. For the legs of routes, which are many.
    Sparing,
    Plain,
    EveryPhrasing,
}

pub struct Planner<'a> {
    target: Target,
    limits: Limits,
    stop: &'a AtomicBool,
    searches: Searches<'a>,
    paths: Paths,
    passes: FxHashMap<Pass, Front>,
    halves_left: usize,
    /// How much of `out` an early pass may rest the data in: none if it has gaps.
    spare_out_bytes: usize,
}

impl<'a> Planner<'a> {
    pub fn new(target: Target, limits: Limits, stop: &'a AtomicBool) -> Planner<'a> {
        let searches = Searches::new(target, limits.gathers, stop);
        let paths = Paths::new(target, limits.path_steps, limits.all_path_steps);
        Planner {
            target,
            limits,
            stop,
            searches,
            paths,
            passes: FxHashMap::default(),
            halves_left: 0,
            spare_out_bytes: 0,
        }
    }

    /// Scalar code only competes with vector code that has scalar steps anyway.
    pub fn any_code(&mut self, job: &Job, split: Split) -> Code {
        let vector = self.vector_code(job, &split).or_else(|| self.with_neighbours(job, &split));
        let scalar =
            vector.as_ref().is_none_or(has_scalars).then(|| self.scalar(whole_pass(job, &split)));
        let codes = vector.into_iter().chain(scalar.and_then(|front| front.fastest(self.target)));
        codes.min_by_key(Code::cycles).expect("a scalar loop always fits")
    }

    /// The core's share of a split, within the core's own memory.
    pub fn vector_code(&mut self, job: &Job, split: &Split) -> Option<Code> {
        let room = room(&whole_pass(job, split))?;
        // Scratch beyond twice the output is only worth having in place of scalar code.
        let allowances = [room.min(2 * job.written_bytes()), room];
        let mut allowances =
            allowances.map(|bytes| bytes.max(LEAST_SCRATCH_BYTES)).into_iter().dedup();
        allowances.find_map(|bytes| self.with_scratch(job, split, bytes))
    }

    /// A core also reaches its neighbours' memory, which is worth taking if no scalars remain.
    fn with_neighbours(&mut self, job: &Job, split: &Split) -> Option<Code> {
        let (pass, bytes) = (whole_pass(job, split), MEMORY_BYTES.min(2 * job.written_bytes()));
        let has_ragged_end =
            [pass.source, pass.destination].iter().any(|end| end.vector_bytes() < end.bytes);
        if has_ragged_end || room(&pass)? >= bytes {
            return None;
        }
        self.with_scratch(job, split, bytes).filter(|code| !has_scalars(code))
    }

    fn with_scratch(&mut self, job: &Job, split: &Split, bytes: usize) -> Option<Code> {
        let pass = Pass { spare: 0..bytes, ..whole_pass(job, split) };
        let has_gaps = pass.destination.bytes > job.written_bytes();
        self.spare_out_bytes = if has_gaps { 0 } else { pass.destination.bytes };
        self.halves_left = self.limits.halves;
        let code = self.best(&pass).fastest(self.target)?;
        Some(Code { dma_in: split.dma_in.clone(), dma_out: split.dma_out.clone(), ..code })
    }

    /// In one pass or, if that is slow, in several.
    fn best(&mut self, pass: &Pass) -> Front {
        let mut front = self.single(pass, Care::Plain);
        let registers = pass.written_bytes().div_ceil(REGISTER_BYTES);
        let enough = self.limits.fast_enough * registers;
        if front.fewest_cycles() <= enough + 2 * LOOP_ENTRY_CYCLES || pass.cell.len() > 1 {
            return front;
        }
        self.halves_left = self.halves_left.max(self.limits.halves / 2);
        // The surest come first, since they set the mark that cuts the others short.
        let kinds = [
            routes::from_a_copy,
            routes::side_by_side,
            routes::streams,
            routes::splits,
            routes::paddings,
        ];
        let routes = kinds.map(|kind| kind(pass, self.spare_out_bytes)).concat();
        // Every route gets its turn before any has its own passes split.
        for (plan, route) in iproduct!([Planner::whole_leg, Planner::split_leg], &routes) {
            front.merge(self.route(route, front.fewest_cycles(), plan));
        }
        let mark = self.limits.to_beat;
        let is_slow = |front: &Front, times: usize| {
            front.fewest_cycles().min(mark) > times * (enough + LOOP_ENTRY_CYCLES)
        };
        if self.limits.has_last_resorts && is_slow(&front, 2) {
            self.halves_left = self.limits.halves;
            self.searches.allow(self.limits.gathers);
            for route in routes::shifted_side_by_side(pass, self.spare_out_bytes) {
                front.merge(self.route(&route, front.fewest_cycles(), Planner::whole_leg));
            }
        }
        // Padding works for any sizes, but by now it has had little of the budget.
        if self.limits.has_last_resorts && is_slow(&front, 3) {
            self.halves_left = self.limits.halves / 2;
            for route in routes::paddings(pass, self.spare_out_bytes).iter().rev() {
                front.merge(self.route(route, front.fewest_cycles(), Planner::grouped_leg));
            }
        }
        front
    }

    /// Empty once it cannot take fewer cycles than `to_beat`.
    fn route(
        &mut self,
        legs: &[Pass],
        to_beat: usize,
        plan: fn(&mut Self, &Pass) -> Front,
    ) -> Front {
        // Joining nests may yet save their entries.
        let to_beat =
            to_beat.min(self.limits.to_beat.saturating_add(legs.len() * LOOP_ENTRY_CYCLES));
        let mut so_far = Front::start();
        for (done, leg) in legs.iter().enumerate() {
            let bytes_left: usize = legs[done..].iter().map(Pass::written_bytes).sum();
            let entries = (legs.len() - done) * LOOP_ENTRY_CYCLES;
            let least = bytes_left / widest_access_bytes(self.target) + entries;
            if so_far.fewest_cycles().saturating_add(least) >= to_beat {
                return Front::default();
            }
            so_far = so_far.then(&plan(self, leg));
        }
        so_far
    }

    fn whole_leg(&mut self, leg: &Pass) -> Front {
        self.single(leg, Care::Sparing)
    }

    fn split_leg(&mut self, leg: &Pass) -> Front {
        self.shorter_leg(leg, &[routes::in_groups, routes::splits])
    }

    fn grouped_leg(&mut self, leg: &Pass) -> Front {
        self.shorter_leg(leg, &[routes::in_groups])
    }

    /// Two passes may take less code than one, and so leave the other legs more.
    fn shorter_leg(&mut self, leg: &Pass, kinds: &[routes::Kind]) -> Front {
        let mut front = self.whole_leg(leg);
        if front.fewest_instructions() > MAX_INSTRUCTIONS / 4 {
            for route in kinds.iter().map(|kind| kind(leg, self.spare_out_bytes)).concat() {
                front.merge(self.route(&route, usize::MAX, Planner::whole_leg));
            }
        }
        front
    }

    fn single(&mut self, pass: &Pass, care: Care) -> Front {
        if let Some(front) = self.passes.get(pass) {
            return front.clone();
        }
        if self.halves_left == 0 {
            return Front::default();
        }
        let (shared, map) = (Rc::new(pass.clone()), Map::new(pass));
        let mut front = Front::default();
        let mut tried = Vec::new();
        let copy = pass.written_bytes().div_ceil(widest_access_bytes(self.target));
        for steps in step_choices(pass) {
            if front.fewest_cycles() <= copy + LOOP_ENTRY_CYCLES {
                tried.clear();
                break;
            }
            if let Some(tiling) = map.tiling(&steps, self.target) {
                let own = self.tiled(&shared, &tiling, care);
                tried.push((own.fewest_cycles(), tiling));
                front.merge(own);
            }
        }
        // Where the search had a say, the best few tilings get a second opinion.
        if care == Care::Plain && !front.is_empty() && self.searches.is_used() {
            self.searches.allow(self.limits.gathers / 2);
            let near = front.fewest_cycles() * 9 / 8;
            tried.sort_by_key(|&(cycles, _)| cycles);
            for (_, tiling) in tried.iter().take(3).filter(|&&(cycles, _)| cycles <= near) {
                front.merge(self.tiled(&shared, tiling, Care::EveryPhrasing));
            }
        }
        self.passes.insert(pass.clone(), front.clone());
        front
    }

    fn tiled(&mut self, pass: &Rc<Pass>, tiling: &Tiling, care: Care) -> Front {
        let mut recipes = vec![None; tiling.tiles.len()];
        let mut so_far = Front::start();
        // Blocks without loops come last, where they can be joined.
        for block in tiling.blocks.iter().sorted_by_key(|block| block.loops.is_empty()) {
            if so_far.is_empty() || self.stop.load(Ordering::Relaxed) {
                return Front::default();
            }
            let tile = &tiling.tiles[block.tile];
            let recipes = recipes[block.tile].get_or_insert_with(|| self.recipes(tile, pass, care));
            so_far = so_far.then(&arrangements(pass, block, recipes));
        }
        so_far
    }

    fn recipes(&mut self, tile: &Tile, pass: &Pass, care: Care) -> Rc<[Recipe]> {
        self.halves_left = self.halves_left.saturating_sub(tile.pieces.len());
        let networks = networks(tile, &mut self.paths);
        let (mut recipes, target) = (Vec::new(), self.target);
        let offer = |program: Program, recipes: &mut Vec<Recipe>| {
            if let Some(recipe) = allocate(&program, pass, target) {
                recipe.offer(recipes);
            }
        };
        let planes = (pass.cell.len() > 1).then(|| words::programs(tile)).into_iter().flatten();
        for program in networks.programs.into_iter().chain(runs::programs(tile)).chain(planes) {
            offer(program, &mut recipes);
        }
        let is_fast = recipes.iter().any(|recipe| recipe.usage.interval() <= tile.pieces.len());
        if !self.limits.is_thorough && (networks.is_settled || care == Care::Sparing && is_fast) {
            return recipes.into();
        }
        let phrasings =
            if care == Care::EveryPhrasing { &Phrasing::ALL[..] } else { &[Phrasing::Plain] };
        for (&phrasing, whole_loads, whole_stores) in
            iproduct!(phrasings, [false, true], [false, true])
        {
            if whole_loads <= tile.whole_loads && whole_stores <= tile.whole_stores {
                let found =
                    self.searches.program(tile, Pairing { whole_loads, whole_stores }, phrasing);
                let shorter = found.as_ref().and_then(Program::with_shortcuts);
                shorter.into_iter().chain(found).for_each(|program| offer(program, &mut recipes));
            }
        }
        recipes.into()
    }

    /// The last resort, which needs no alignment and hardly any code: an element at a time.
    fn scalar(&self, pass: Pass) -> Front {
        let fits = |&bytes: &usize| {
            pass.axes.split_first().is_some_and(|(inner, outer)| {
                (inner.from, inner.to) == (1, 1)
                    && inner.size.is_multiple_of(bytes)
                    && outer.iter().all(|axis| (axis.from | axis.to).is_multiple_of(bytes))
            })
        };
        let bytes = [WORD_BYTES, 2].into_iter().find(fits).unwrap_or(1);
        let every = |(at, axis): (usize, &Axis)| axis.every(if at == 0 { bytes } else { 1 });
        let block = Block {
            tile: 0,
            origin: (0, 0),
            loops: merged(pass.axes.iter().enumerate().map(every)),
        };
        let tile =
            Tile { scalars: (0..bytes as i32).map(|at| (at, at)).collect(), ..Tile::default() };
        let recipes = allocate(&Program::new(&tile), &pass, self.target).into_iter().collect();
        arrangements(&Rc::new(pass), &block, &recipes)
    }
}

fn has_scalars(code: &Code) -> bool {
    code.nests.iter().flat_map(|nest| &nest.body).any(|step| matches!(step, Step::Copy { .. }))
}

/// What the buffers leave of the core's memory.
fn room(pass: &Pass) -> Option<usize> {
    MEMORY_BYTES.checked_sub(pass.source.bytes + pass.destination.bytes)
}

fn whole_pass(job: &Job, split: &Split) -> Pass {
    let source = Region::whole(Buffer::In, core_bytes(split.dma_in.as_ref(), job.in_bytes()));
    let destination =
        Region::whole(Buffer::Out, core_bytes(split.dma_out.as_ref(), job.out_bytes()));
    Pass { cell: split.cell.clone(), ..Pass::new(split.axes.clone(), (source, destination), 0..0) }
}
