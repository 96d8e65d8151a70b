//! Splits a job between a memory tile's DMA and the core.
//!
//! A transfer cuts its side's digits into a few runs and reorders those, leaving the bytes of a word
//! together. What the core then has to do depends on which digits lie inside a register on each
//! side, so pairs of transfers are ranked by the stages between those two arrangements.

use std::array::from_fn;
use std::iter::repeat;
use std::rc::Rc;

use itertools::{Itertools, iproduct};
use rustc_hash::FxHashMap;

use super::pass::{FROM, Stride, TO, dense_strides, digits, divisors, order};
use super::tile::stages::{Distances, Exit, OTHER, SLOTS, TOP};
use crate::hw::dma::mem_bd;
use crate::hw::modes::Target;
use crate::hw::slots::WORD_BYTES;
use crate::kernel::check::DMA_DIMS;
use crate::kernel::{Axis, Dims};

/// A word, and a run for each dimension.
pub const MAX_CUTS: usize = DMA_DIMS;
/// IRON refuses a longer dimension, so between equals the split without one is preferred.
const IRON_WRAP: usize = 512;
const SIDES: [Stride; 2] = [FROM, TO];

/// How one side of the job looks to the core.
#[derive(Clone)]
struct Side {
    dims: Option<Dims>,
    /// For each digit.
    strides: Vec<usize>,
    is_dense: bool,
    /// The digit in each slot of a register, as far as those are binary.
    slots: [Option<u8>; SLOTS],
}

impl Side {
    fn new(digits: &[Axis], dims: Option<Dims>, strides: Vec<usize>, is_dense: bool) -> Side {
        let mut is_binary = true;
        let slots = from_fn(|slot| {
            let digit = strides.iter().position(|&stride| stride == 1 << slot);
            is_binary &= digit.is_some_and(|at| digits[at].size == 2);
            digit.filter(|_| is_binary).map(|at| at as u8)
        });
        Side { dims, strides, is_dense, slots }
    }

    /// Fewer dimensions and longer bursts are easier to state and to run.
    fn complexity(&self) -> usize {
        let Some(dims) = &self.dims else { return 0 };
        let is_scattered = dims.last().is_some_and(|&(_, stride)| stride != 1);
        let is_long = dims.iter().any(|&(size, _)| size > IRON_WRAP);
        2 * dims.len() + usize::from(is_scattered) + 2 * usize::from(is_long)
    }
}

#[derive(Clone, PartialEq)]
pub struct Split {
    pub dma_in: Option<Dims>,
    pub dma_out: Option<Dims>,
    /// What is left for the core, as in a `Pass`.
    pub axes: Vec<Axis>,
    pub cell: Vec<(usize, usize)>,
}

impl Split {
    /// The core does it all.
    pub fn none(axes: &[Axis]) -> Split {
        Split { dma_in: None, dma_out: None, axes: axes.to_vec(), cell: vec![(0, 0)] }
    }
}

/// The transfers found so far for the input and the output.
pub struct Transfers {
    digits: Vec<Axis>,
    /// For each digit, the axes that it counts through as one, innermost first.
    groups: Vec<Rc<[Axis]>>,
    sides: [Vec<Side>; 2],
}

impl Transfers {
    pub fn new(axes: &[Axis]) -> Transfers {
        Transfers::of_groups(axes.iter().map(|&axis| vec![axis]))
    }

    /// An odd axis hides the bits of a side's addresses, unless it counts as one with the axes around
    /// it. The other side's transfer then has to visit those together, at the cost of dimensions.
    pub fn with_joined_axes(axes: &[Axis]) -> impl Iterator<Item = Transfers> {
        let [source, destination] = SIDES.map(|side| odd_runs(axes, side));
        let choices = iproduct!(source, destination).filter(|(one, other)| {
            one.len() + other.len() > 0 && one.iter().all(|axis| !other.contains(axis))
        });
        choices.map(|(one, other)| {
            let rest = axes.iter().filter(|axis| !one.contains(axis) && !other.contains(axis));
            let rest = rest.map(|&axis| vec![axis]).collect_vec();
            let mut transfers = Transfers::of_groups(rest.into_iter().chain([one, other]));
            (0..=MAX_CUTS).for_each(|cuts| transfers.add(cuts));
            transfers
        })
    }

    fn of_groups(all: impl Iterator<Item = Vec<Axis>>) -> Transfers {
        let each = all.filter(|group| !group.is_empty()).flat_map(|group| {
            let size = group.iter().map(|axis| axis.size).product();
            digits(&[Axis { size, ..group[0] }]).into_iter().zip(repeat(Rc::from(group)))
        });
        let (digits, groups) = each.unzip();
        let mut transfers = Transfers { digits, groups, sides: Default::default() };
        for (side, stride) in SIDES.into_iter().enumerate() {
            let Transfers { digits, groups, .. } = &transfers;
            if groups.iter().all(|group| is_run(group, stride)) {
                let strides = digits.iter().map(stride).collect_vec();
                let is_dense = strides == dense_strides(digits, order(digits, stride)).0;
                transfers.sides[side] = vec![Side::new(digits, None, strides, is_dense)];
            }
        }
        // One transfer that does it all may need many cuts, yet is better than two with few.
        if transfers.digits.iter().all(|digit| digit.from > 0) {
            transfers.offer(0, transfers.order(1));
            transfers.offer(1, transfers.order(0));
        }
        transfers
    }

    /// The digits that a side has, innermost first, with those of a group together.
    fn order(&self, side: usize) -> Vec<usize> {
        order(&self.groups.iter().map(|group| group[0]).collect_vec(), SIDES[side])
    }

    /// Adds the transfer that visits a side's digits in this order, if there is one.
    fn offer(&mut self, side: usize, order: Vec<usize>) {
        let (digits, groups, stride) = (&self.digits, &self.groups, SIDES[side]);
        let mut visits = Vec::with_capacity(order.len());
        for run in order.chunk_by(|&one, &next| one + 1 == next && groups[one] == groups[next]) {
            let (run, group) = (&digits[run[0]..][..run.len()], &groups[run[0]][..]);
            let size = |axes: &[Axis]| axes.iter().map(|axis| axis.size).product::<usize>();
            match is_run(group, stride) {
                true => visits.extend(run),
                false if size(run) == size(group) => visits.extend(group),
                false => return,
            }
        }
        if let Some(dims) = dims(visits.iter().map(|axis: &Axis| (axis.size, stride(axis)))) {
            let strides = dense_strides(digits, order).0;
            self.sides[side].push(Side::new(digits, Some(dims), strides, true));
        }
    }

    /// Adds the transfers that cut their side in so many places.
    pub fn add(&mut self, cuts: usize) {
        for side in 0..SIDES.len() {
            let plain = self.order(side);
            for ends in (1..plain.len()).combinations(cuts) {
                let first = &plain[..ends.first().copied().unwrap_or(plain.len())];
                let first_bytes: usize = first.iter().map(|&at| self.digits[at].size).product();
                if !first_bytes.is_multiple_of(WORD_BYTES)
                    || cuts == MAX_CUTS && first_bytes > WORD_BYTES
                {
                    continue;
                }
                let runs = ends.iter().copied().chain([plain.len()]).tuple_windows().collect_vec();
                for runs in runs.iter().permutations(cuts) {
                    // Runs that stay neighbours were found with fewer cuts.
                    let ends = [first.len()]
                        .into_iter()
                        .chain(runs.iter().map(|run: &&(usize, usize)| run.1));
                    if ends.zip(&runs).any(|(end, next)| end == next.0) {
                        continue;
                    }
                    let rest = runs.iter().flat_map(|&&(start, end)| &plain[start..end]);
                    self.offer(side, first.iter().chain(rest).copied().collect());
                }
            }
        }
    }

    fn split(&self, arriving: &Side, leaving: &Side) -> Split {
        let axis =
            |at: usize| Axis::new(self.digits[at].size, arriving.strides[at], leaving.strides[at]);
        let axes = (0..self.digits.len()).map(axis).collect_vec();
        Split { dma_in: arriving.dims.clone(), dma_out: leaving.dims.clone(), ..Split::none(&axes) }
    }

    /// The simplest transfers of which one delivers the words as the other takes them.
    pub fn without_core(&self) -> Option<Split> {
        let [arriving, leaving] = self.sides.each_ref().map(|sides| {
            sides.iter().filter(|side| side.is_dense).sorted_by_key(|side| side.complexity())
        });
        let leaving: FxHashMap<_, _> = leaving.rev().map(|side| (&side.strides, side)).collect();
        let pairs = arriving.filter_map(|side| Some((side, *leaving.get(&side.strides)?)));
        let rank = |(one, other): &(&Side, &Side)| {
            (
                one.dims.is_some() && other.dims.is_some(),
                one.complexity() + other.complexity(),
                other.complexity(),
            )
        };
        pairs.min_by_key(rank).map(|(arriving, leaving)| self.split(arriving, leaving))
    }

    /// The splits that seem to leave the core least, each with its estimate.
    pub fn promising(&self, target: Target, count: usize) -> Vec<(usize, Split)> {
        let [arriving, leaving] = self.sides.each_ref().map(|sides| {
            let simplest = sides.iter().sorted_by_key(|side| side.complexity());
            simplest
                .unique_by(|side| side.slots)
                .map(|side| (side, side.complexity()))
                .collect_vec()
        });
        let ranked = iproduct!(0..arriving.len(), 0..leaving.len()).map(|(one, other)| {
            let ((from, first), (to, second)) = (arriving[one], leaving[other]);
            (estimate(from, to, target), first + second, second, one, other)
        });
        let split = |(estimate, .., one, other): (_, _, _, usize, usize)| {
            (estimate, self.split(arriving[one].0, leaving[other].0))
        };
        ranked.k_smallest(count).map(split).collect()
    }
}

/// Whether these axes follow each other on a side.
fn is_run(axes: &[Axis], side: Stride) -> bool {
    axes.iter().tuple_windows().all(|(inner, outer)| side(outer) == inner.size * side(inner))
}

/// No axes, and the runs of two or three from a side's first odd axis on that end in an even one.
fn odd_runs(axes: &[Axis], side: Stride) -> Vec<Vec<Axis>> {
    let outer = order(axes, side).into_iter().map(|at| axes[at]);
    let outer = outer.skip_while(|axis| axis.size.is_power_of_two()).collect_vec();
    let runs = (2..=3).filter_map(|length| outer.get(..length)).filter(|run| {
        is_run(run, side)
            && run.iter().all(|axis| axis.from > 0)
            && run[run.len() - 1].size.is_multiple_of(2)
    });
    [Vec::new()].into_iter().chain(runs.map(<[Axis]>::to_vec)).collect()
}

/// The transfer that visits these (size, stride in bytes), innermost first, if there is one.
pub fn dims(digits: impl Iterator<Item = (usize, usize)>) -> Option<Dims> {
    let runs = digits.coalesce(|inner, outer| match outer.1 == inner.0 * inner.1 {
        true => Ok((inner.0 * outer.0, inner.1)),
        false => Err((inner, outer)),
    });
    let (mut runs, mut dims) = (runs.peekable(), Vec::new());
    let words = |bytes: usize| bytes.is_multiple_of(WORD_BYTES).then_some(bytes / WORD_BYTES);
    let (first_bytes, _) = runs.next_if(|&(_, stride)| stride == 1)?;
    let mut next = Some((words(first_bytes)?, 1));
    while let Some((size, stride)) = next {
        let wrap = if runs.peek().is_some() { mem_bd::D0_WRAP.max() as usize } else { size };
        let inner = divisors(size).rfind(|&divisor| divisor <= wrap)?;
        dims.extend([(inner, stride), (size / inner, stride * inner)]);
        if size / inner > wrap {
            return None;
        }
        next = match runs.next() {
            Some((size, stride)) => Some((size, words(stride)?)),
            None => None,
        };
    }
    dims.retain(|&(size, _)| size > 1);
    dims.reverse();
    (1..=DMA_DIMS).contains(&dims.len()).then_some(dims)
}

/// The estimate of a core that is as fast as a copy.
pub const COPY: usize = 3;
/// The least estimate if a half holds an odd digit.
pub const ODD: usize = 4 * COPY;

/// Thirds of a copy's cycles: loads, moves and stores share the work of the stages.
fn estimate(from: &Side, to: &Side, target: Target) -> usize {
    let binary = |side: &Side| side.slots.iter().flatten().count();
    let goal = |digit: Option<u8>| {
        let slot = to.slots.iter().position(|&wanted| wanted.is_some() && wanted == digit);
        slot.map_or(OTHER, |slot| slot as u8)
    };
    let slots = from.slots.map(goal);
    let stages = match binary(from).min(binary(to)) {
        SLOTS => Distances::to(Exit::WHOLE, target).from(slots),
        TOP => Distances::to(Exit::HALVES, target).from(slots) + 2,
        fewer => return ODD + (TOP - fewer) + 2 * SLOTS - binary(from) - binary(to),
    };
    match target {
        Target::Aie2p => COPY.max(stages + 2),
        // Each access moves a half anyway, which hides two stages and saves up to two more.
        Target::Aie2 => COPY.max(stages + 1),
    }
}
