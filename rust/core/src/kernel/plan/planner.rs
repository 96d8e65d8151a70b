//! Which ways are tried for a job, in which order, and for how long.

use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};

use itertools::{Itertools, iproduct};
use rustc_hash::FxHashMap;

use super::dma::{self, Split, Transfers};
use super::draft::Front;
use super::loops::arrangements;
use super::pass::{Pass, Region, byte_axes, merged};
use super::tile::gathers::{Pairing, Searches};
use super::tile::network::networks;
use super::tile::{Program, Recipe, Tile, allocate, runs};
use super::tiling::{Block, Map, step_choices};
use super::{Options, routes};
use crate::hw::cores::DEFAULT_STACK_BYTES;
use crate::hw::modes::REGISTER_BYTES;
use crate::hw::slots::{WORD_BYTES, widest_access_bytes};
use crate::kernel::bound::{copy_cycles, lower_bound};
use crate::kernel::machine::core_bytes;
use crate::kernel::{Axis, Buffer, Code, Job, LOOP_ENTRY_CYCLES, MEMORY_BYTES};
use crate::shuffle::{self, Effort};

/// Spills may take this much even where the buffers leave no room: a compiler's would go to the stack.
const LEAST_SCRATCH_BYTES: usize = DEFAULT_STACK_BYTES as usize;

#[derive(Clone, Copy)]
struct Limits {
    /// For the shuffle search; see `Searches`.
    gathers: usize,
    /// For the paths of one tile's networks.
    path_steps: usize,
    passes: usize,
    dma_splits: usize,
    /// More passes are tried if one takes more cycles than this for each register.
    fast_enough: usize,
    /// Whether to search for tiles that a network already does well.
    is_thorough: bool,
}

impl Limits {
    fn of(effort: Effort) -> Limits {
        match effort {
            Effort::Default => Limits {
                gathers: 3000,
                path_steps: 1500,
                passes: 60,
                dma_splits: 3,
                fast_enough: 5,
                is_thorough: false,
            },
            Effort::Max => Limits {
                gathers: 100_000,
                path_steps: 50_000,
                passes: 600,
                dma_splits: 24,
                fast_enough: 2,
                is_thorough: true,
            },
        }
    }
}

pub struct Planner<'a> {
    options: Options,
    limits: Limits,
    stop: &'a AtomicBool,
    searches: Searches<'a>,
    passes: FxHashMap<Pass, Front>,
    /// How much of `out` an early pass may rest the data in: none if it has gaps.
    spare_out_bytes: usize,
}

impl<'a> Planner<'a> {
    pub fn new(options: Options, stop: &'a AtomicBool) -> Planner<'a> {
        let limits = Limits::of(options.effort);
        let for_gathers = shuffle::Options { target: options.target, ..Default::default() };
        let searches = Searches::new(for_gathers, limits.gathers, stop);
        Planner {
            options,
            limits,
            stop,
            searches,
            passes: FxHashMap::default(),
            spare_out_bytes: 0,
        }
    }

    pub fn code(&mut self, job: &Job) -> Code {
        let axes = byte_axes(job);
        let plain = Split { dma_in: None, dma_out: None, axes: axes.clone() };
        if !self.options.dma {
            return self.core(job, plain);
        }
        let target = self.options.target;
        let may_need_no_core = lower_bound(job, target, true).cycles == 0;
        let mut transfers = Transfers::new(&axes);
        let (mut best, mut tried) = (None::<Code>, Vec::new());
        let copy = copy_cycles(job, target);
        for cuts in 0..=dma::MAX_CUTS {
            transfers.add(cuts);
            if let Some(split) = may_need_no_core.then(|| transfers.without_core()).flatten() {
                return Code {
                    target,
                    dma_in: split.dma_in,
                    dma_out: split.dma_out,
                    ..Code::default()
                };
            }
            let is_last = cuts == dma::MAX_CUTS;
            if may_need_no_core && !is_last {
                continue;
            }
            for (estimate, split) in transfers.promising(target, self.limits.dma_splits) {
                let key = (split.dma_in.clone(), split.dma_out.clone());
                if (is_last || estimate == dma::COPY) && !tried.contains(&key) {
                    tried.push(key);
                    let code = self.core(job, split);
                    if code.cycles() <= copy {
                        return code;
                    }
                    best = best.into_iter().chain([code]).min_by_key(Code::cycles);
                }
            }
        }
        [self.core(job, plain)].into_iter().chain(best).min_by_key(Code::cycles).expect("not empty")
    }

    /// The core's share of a split.
    fn core(&mut self, job: &Job, Split { dma_in, dma_out, axes }: Split) -> Code {
        let source = Region::whole(Buffer::In, core_bytes(dma_in.as_ref(), job.in_bytes()));
        let destination = Region::whole(Buffer::Out, core_bytes(dma_out.as_ref(), job.out_bytes()));
        let has_gaps = destination.bytes > job.written_bytes();
        self.spare_out_bytes = if has_gaps { 0 } else { destination.bytes };
        let room = MEMORY_BYTES.saturating_sub(source.bytes + destination.bytes);
        // Scratch beyond twice the output is only worth having in place of scalar code.
        let allowances =
            [room.min(2 * job.written_bytes()), room].map(|bytes| bytes.max(LEAST_SCRATCH_BYTES));
        let pass = |scratch| Pass::new(axes.clone(), (source, destination), 0..scratch);
        let mut fronts =
            allowances.into_iter().dedup().map(|scratch| self.routes(&pass(scratch), 0));
        let vector = fronts.find(|front| !front.is_empty());
        let target = self.options.target;
        let scalar = || self.scalar(pass(0)).fastest(target).expect("a scalar loop always fits");
        let code = vector.and_then(|front| front.fastest(target)).unwrap_or_else(scalar);
        Code { dma_in, dma_out, ..code }
    }

    /// In one pass or several. `depth` counts the routes that this pass is a leg of.
    fn routes(&mut self, pass: &Pass, depth: usize) -> Front {
        let mut front = self.single(pass);
        let registers = pass.written_bytes().div_ceil(REGISTER_BYTES);
        let is_good = |front: &Front| match depth {
            0 => {
                front.fewest_cycles() <= self.limits.fast_enough * registers + 2 * LOOP_ENTRY_CYCLES
            }
            1 => front.fewest_instructions() <= 120,
            _ => true,
        };
        if is_good(&front) || pass.cell.len() > 1 {
            return front;
        }
        let may_use_out = ![pass.source.buffer, pass.destination.buffer].contains(&Buffer::Out)
            && pass.written_bytes().next_multiple_of(REGISTER_BYTES) <= self.spare_out_bytes;
        let paddings = if depth == 0 { routes::paddings(pass) } else { Vec::new() };
        for route in routes::splits(pass, may_use_out).into_iter().chain(paddings) {
            let mut so_far = Front::start();
            for leg in &route {
                let least = leg.written_bytes() / widest_access_bytes(self.options.target);
                if so_far.fewest_cycles().saturating_add(least) >= front.fewest_cycles()
                    && (depth == 0 || so_far.is_empty())
                {
                    so_far = Front::default();
                    break;
                }
                so_far = so_far.then(&self.routes(leg, depth + 1));
            }
            front.merge(so_far);
        }
        front
    }

    fn single(&mut self, pass: &Pass) -> Front {
        if let Some(front) = self.passes.get(pass) {
            return front.clone();
        }
        if self.passes.len() >= self.limits.passes {
            return Front::default();
        }
        let (shared, map) = (Rc::new(pass.clone()), Map::new(pass));
        let mut front = Front::default();
        for steps in step_choices(pass) {
            if self.stop.load(Ordering::Relaxed) {
                break;
            }
            let Some(tiling) = map.tiling(&steps, self.options.target) else { continue };
            let mut recipes = vec![None; tiling.tiles.len()];
            let mut so_far = Front::start();
            // Blocks without loops come last, where they can be joined.
            for block in tiling.blocks.iter().sorted_by_key(|block| block.loops.is_empty()) {
                if !so_far.is_empty() {
                    let tile = &tiling.tiles[block.tile];
                    let recipes =
                        recipes[block.tile].get_or_insert_with(|| self.recipes(tile, pass));
                    so_far = so_far.then(&arrangements(&shared, block, recipes));
                }
            }
            front.merge(so_far);
        }
        self.passes.insert(pass.clone(), front.clone());
        front
    }

    fn recipes(&mut self, tile: &Tile, pass: &Pass) -> Rc<[Recipe]> {
        let (target, mut recipes) = (self.options.target, Vec::new());
        let mut offer = |program: Program| {
            allocate(&program, pass, target)
                .into_iter()
                .for_each(|recipe| recipe.offer(&mut recipes));
        };
        let networks = networks(tile, target, self.limits.path_steps);
        let is_settled = networks.is_settled && !self.limits.is_thorough;
        networks.programs.into_iter().chain(runs::programs(tile)).for_each(&mut offer);
        for (whole_loads, whole_stores) in iproduct!([false, true], [false, true]) {
            if !is_settled && whole_loads <= tile.whole_loads && whole_stores <= tile.whole_stores {
                self.searches.program(tile, Pairing { whole_loads, whole_stores }).map(&mut offer);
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
        let recipes =
            allocate(&Program::new(&tile), &pass, self.options.target).into_iter().collect();
        arrangements(&Rc::new(pass), &block, &recipes)
    }
}
