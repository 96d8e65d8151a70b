//! Cuts a pass into tiles that repeat at fixed, aligned strides.
//!
//! A tiling steps along each axis by some number of indices. Each aligned chunk of the destination
//! belongs to the tile that holds its first byte, so no chunk is stored twice. Tiles that need the
//! same code are found by comparing them, which covers ragged edges with no case of their own.

use std::cmp::Reverse;
use std::iter::successors;

use itertools::{Itertools, iproduct};
use rustc_hash::FxHashMap;

use super::pass::{Pass, divisors, merged, period};
use super::tile::{ANY, HALF, Piece, Tile};
use crate::hw::modes::{REGISTER_BYTES, Target};
use crate::hw::slots::{HALF_BYTES, QUARTER_BYTES, widest_access_bytes};
use crate::kernel::{Axis, MAX_INSTRUCTIONS};

/// A register takes a store, and nearly always a load and a move as well.
const MAX_HALVES: usize = 2 * MAX_INSTRUCTIONS / 3;
const MAX_BLOCKS: usize = 12;
/// A byte of the destination that is not to be stored to.
const KEEP: i32 = ANY + 1;

/// A box of equal tiles.
pub struct Block {
    pub tile: usize,
    /// Where its first tile starts in the source and the destination.
    pub origin: (usize, usize),
    pub loops: Vec<Axis>,
}

pub struct Tiling {
    pub tiles: Vec<Tile>,
    pub blocks: Vec<Block>,
}

/// The steps that are worth trying, smallest tile first.
pub fn step_choices(pass: &Pass) -> Vec<Vec<usize>> {
    let bytes = |steps: &[usize]| steps.iter().product::<usize>() * pass.cell.len();
    let mut choices = Vec::new();
    for (from, to) in iproduct!([REGISTER_BYTES, HALF_BYTES], [REGISTER_BYTES, HALF_BYTES]) {
        // An axis that its period does not divide is taken whole, or leaves a ragged edge.
        let options = pass.axes.iter().map(|axis| {
            let least = period(axis.from, from).max(period(axis.to, to)).min(axis.size);
            if axis.size.is_multiple_of(least) { vec![least] } else { vec![axis.size, least] }
        });
        for steps in options.multi_cartesian_product().take(8) {
            let wider = widened(pass, &steps);
            let widest = wider.as_ref().and_then(|wider| widened(pass, wider));
            choices.extend(wider.filter(|wider| bytes(wider) <= 16 * REGISTER_BYTES));
            choices.extend(widest.filter(|widest| bytes(widest) <= 4 * REGISTER_BYTES));
            choices.extend(successors(with_repeat(pass, &steps), |steps| with_repeat(pass, steps)));
            choices.push(steps);
        }
    }
    choices.retain(|steps| bytes(steps) <= MAX_HALVES * HALF_BYTES);
    choices.sort_by_key(|steps| (bytes(steps), steps.clone()));
    choices.dedup();
    choices
}

/// Two tiles as one fill registers that each would leave half empty, and share loads.
fn widened(pass: &Pass, steps: &[usize]) -> Option<Vec<usize>> {
    let looped = (0..steps.len()).filter(|&at| steps[at] < pass.axes[at].size);
    let at = looped.min_by_key(|&at| {
        let axis = pass.axes[at].every(steps[at]);
        (axis.size % 2, axis.from == 0, axis.from + axis.to)
    })?;
    let mut steps = steps.to_vec();
    steps[at] = pass.axes[at].size.min(2 * steps[at]);
    Some(steps)
}

/// A tile that holds its own repeats makes each register once, and stores it several times.
fn with_repeat(pass: &Pass, steps: &[usize]) -> Option<Vec<usize>> {
    let is_looped = |&at: &usize| pass.axes[at].from == 0 && steps[at] < pass.axes[at].size;
    let at = (0..steps.len()).find(is_looped)?;
    let times = divisors(pass.axes[at].size.div_ceil(steps[at])).nth(1).filter(|&times| times < 8);
    let mut steps = steps.to_vec();
    steps[at] = pass.axes[at].size.min(steps[at] * times.unwrap_or(2));
    Some(steps)
}

/// A pass, spelled out for each byte of its destination.
pub struct Map<'a> {
    pass: &'a Pass,
    sources: Vec<i32>,
    /// The byte's index along all axes as one number, the first axis least significant.
    indices: Vec<u32>,
}

impl<'a> Map<'a> {
    pub fn new(pass: &'a Pass) -> Map<'a> {
        let mut moves = pass.cell.clone();
        for axis in &pass.axes {
            let inner = moves.len();
            for index in 1..axis.size {
                moves.extend_from_within(..inner);
                for (from, to) in &mut moves[index * inner..] {
                    (*from, *to) = (*from + index * axis.from, *to + index * axis.to);
                }
            }
        }
        let bytes = pass.destination.bytes.next_multiple_of(REGISTER_BYTES);
        let gap = if pass.destination.is_temporary { ANY } else { KEEP };
        let (mut sources, mut indices) = (vec![gap; bytes], vec![0; bytes]);
        for (index, cell) in moves.chunks(pass.cell.len()).enumerate() {
            let is_inside = |&&(from, to): &&(usize, usize)| {
                from < pass.source.bytes && to < pass.destination.bytes
            };
            for &(from, to) in cell.iter().filter(is_inside) {
                (sources[to], indices[to]) = (from as i32, index as u32);
            }
        }
        Map { pass, sources, indices }
    }

    /// None if its code could not fit.
    pub fn tiling(&self, steps: &[usize], target: Target) -> Option<Tiling> {
        let axes = &self.pass.axes;
        let grid = axes.iter().zip(steps).map(|(axis, &step)| axis.every(step)).collect_vec();
        let is_aligned = |stride: fn(&Axis) -> usize, bytes| {
            grid.iter().all(|axis| axis.size == 1 || stride(axis).is_multiple_of(bytes))
        };
        let widest = widest_access_bytes(target);
        let blank = Tile {
            whole_loads: is_aligned(|axis| axis.from, widest),
            whole_stores: is_aligned(|axis| axis.to, widest),
            ..Tile::default()
        };
        let is_whole = is_aligned(|axis| axis.to, REGISTER_BYTES);
        let chunk_bytes = if is_whole { REGISTER_BYTES } else { HALF_BYTES };
        let mut chunks = vec![Vec::new(); grid.iter().map(|axis| axis.size).product()];
        for start in (0..self.sources.len()).step_by(chunk_bytes) {
            let Some(first) = (start..start + chunk_bytes).find(|&at| self.sources[at] >= 0) else {
                continue;
            };
            let (mut index, mut cell, mut weight) = (self.indices[first], 0, 1);
            for ((axis, &step), outer) in axes.iter().zip(steps).zip(&grid) {
                cell += (index % axis.size as u32 / step as u32) as usize * weight;
                (index, weight) = (index / axis.size as u32, weight * outer.size);
            }
            chunks[cell].push(start..start + chunk_bytes);
        }
        let mut kinds: FxHashMap<Tile, usize> = FxHashMap::default();
        let mut cells = Vec::with_capacity(chunks.len());
        for (cell, chunks) in chunks.into_iter().enumerate() {
            let (mut tile, origin) = (blank.clone(), origin(&grid, cell));
            for start in chunks.into_iter().flat_map(|chunk| chunk.step_by(HALF_BYTES)) {
                self.add_half(&mut tile, start, origin);
            }
            let next = kinds.len();
            cells.push((tile != blank).then(|| *kinds.entry(tile).or_insert(next)));
            if kinds.len() > MAX_BLOCKS {
                return None;
            }
        }
        let tiles = kinds.into_iter().sorted_by_key(|&(_, kind)| kind).map(|(tile, _)| tile);
        let (tiles, blocks) = (tiles.collect_vec(), cover(&grid, cells)?);
        let size =
            |block: &Block| tiles[block.tile].pieces.len() + tiles[block.tile].scalars.len() / 4;
        (blocks.iter().map(size).sum::<usize>() <= MAX_HALVES).then_some(Tiling { tiles, blocks })
    }

    /// Adds a half of the destination, as far as vectors may write it and read its sources.
    fn add_half(&self, tile: &mut Tile, start: usize, origin: (usize, usize)) {
        let (from, to) = (origin.0 as i32, origin.1 as i32);
        let half = &self.sources[start..][..HALF_BYTES];
        let readable = self.pass.source.vector_bytes() as i32;
        let bytes = if half.contains(&KEEP) { QUARTER_BYTES } else { HALF_BYTES };
        for (offset, part) in (start as i32 - to..).step_by(bytes).zip(half.chunks(bytes)) {
            let mut wants = [ANY; HALF_BYTES];
            let end = if part.contains(&KEEP) { 0 } else { readable };
            for (lane, &source) in part.iter().enumerate().filter(|&(_, &source)| source >= 0) {
                if source >= end {
                    tile.scalars.push((source - from, offset + lane as i32));
                    continue;
                }
                wants[lane] = source - from;
                if source >= readable & -HALF {
                    tile.short_half = Some((readable & -HALF) - from);
                }
            }
            if wants != [ANY; HALF_BYTES] {
                tile.pieces.push(Piece { offset, bytes, wants });
            }
        }
    }
}

/// Where a cell of a grid starts, the first axis being the least significant.
pub fn origin(grid: &[Axis], mut cell: usize) -> (usize, usize) {
    grid.iter().fold((0, 0), |(from, to), axis| {
        let index = cell % axis.size;
        cell /= axis.size;
        (from + index * axis.from, to + index * axis.to)
    })
}

/// Covers the grid with boxes of equal tiles, each grown along the longest axes first.
fn cover(grid: &[Axis], mut cells: Vec<Option<usize>>) -> Option<Vec<Block>> {
    let mut blocks = Vec::new();
    for first in 0..cells.len() {
        let Some(tile) = cells[first] else { continue };
        let (mut members, mut loops) = (vec![first], Vec::new());
        for at in (0..grid.len()).sorted_by_key(|&at| Reverse(grid[at].size)) {
            let weight: usize = grid[..at].iter().map(|axis| axis.size).product();
            let room = grid[at].size - first / weight % grid[at].size;
            let is_same = |&index: &usize| {
                members.iter().all(|&member| cells[member + index * weight] == Some(tile))
            };
            let size = (0..room).take_while(is_same).count();
            members = iproduct!(0..size, &members).map(|(at, cell)| cell + at * weight).collect();
            loops.push(Axis { size, ..grid[at] });
        }
        members.into_iter().for_each(|member| cells[member] = None);
        blocks.push(Block { tile, origin: origin(grid, first), loops: merged(loops) });
        if blocks.len() > MAX_BLOCKS {
            return None;
        }
    }
    Some(blocks)
}
