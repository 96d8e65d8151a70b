//! Makes each register from the runs of source bytes in it: a shift for each, and selects between
//! them. That suits rows that only change their pitch, takes no search, and has no limit on size.

use itertools::Itertools;

use super::program::{Id, Value};
use super::{ANY, HALF, Program, REGISTER, Tile, Wants, pair_pieces, wants_of};
use crate::hw::modes::{REGISTER_BYTES, WIDEST_SELECT_BYTES};
use crate::kernel::MAX_INSTRUCTIONS;
use crate::shuffle::Node;

/// The ways to load a run that starts at a multiple of 32 bytes but not of 64.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum OddHalves {
    Load,
    Shift,
}

pub fn programs(tile: &Tile) -> impl Iterator<Item = Program<'_>> {
    let first = program(tile, OddHalves::Load);
    let second = first.as_ref().and_then(|_| program(tile, OddHalves::Shift));
    first.into_iter().chain(second)
}

fn program(tile: &Tile, odd_halves: OddHalves) -> Option<Program<'_>> {
    let read = tile.source_halves();
    each_register(tile, |program, wants| register(program, &read, wants, odd_halves))
}

/// None if it takes too much code.
pub(super) fn each_register(
    tile: &Tile,
    make: impl Fn(&mut Program, Wants) -> Option<Id>,
) -> Option<Program<'_>> {
    let mut program = Program::new(tile);
    for pair in pair_pieces(&tile.pieces, tile.whole_stores || tile.pieces.len() == 1) {
        let made = make(&mut program, wants_of(pair))?;
        program.store(made, pair);
        if program.values.len() > MAX_INSTRUCTIONS {
            return None;
        }
    }
    Some(program)
}

/// None if nothing is wanted.
pub(super) fn register(
    program: &mut Program,
    read: &[i32],
    wants: Wants,
    odd_halves: OddHalves,
) -> Option<Id> {
    let mut runs: Vec<(i32, u64)> = Vec::new();
    for (lane, source) in (0..).zip(wants).filter(|&(_, source)| source != ANY) {
        match runs.iter_mut().rfind(|(start, _)| *start == source - lane) {
            Some((_, lanes)) => *lanes |= 1 << lane,
            None => runs.push((source - lane, 1 << lane)),
        }
    }
    let made = runs.into_iter().fold(None, |made, run| {
        let next = (window(program, read, run, odd_halves), run.1);
        select(program, made.into_iter().chain([next]))
    });
    made.map(|(id, _)| id)
}

/// One value with the given lanes of each of these.
pub(super) fn select(
    program: &mut Program,
    parts: impl IntoIterator<Item = (Id, u64)>,
) -> Option<(Id, u64)> {
    parts.into_iter().reduce(|(lhs, kept), (rhs, taken)| {
        let (bits, mask) = select_mask(kept, taken);
        let select = Value::Move(Node::Select { lhs, rhs, bits, mask });
        (if lhs == rhs { lhs } else { program.add(select) }, kept | taken)
    })
}

/// A value whose `lanes` hold the source from `start` on. `read` are the halves that may be loaded.
fn window(program: &mut Program, read: &[i32], (start, lanes): (i32, u64), odd: OddHalves) -> Id {
    let loads_directly = start % HALF == 0 && odd == OddHalves::Load;
    let base = if loads_directly { start } else { start & -REGISTER };
    let bytes = (start - base) as usize;
    let needed = u128::from(lanes) << bytes;
    let mut operand = |offset: i32| {
        let lanes = (needed >> (offset - base)) as u64;
        // A whole register costs no more than a half, and the next run may share it.
        let is_whole = program.tile.whole_loads && offset % REGISTER == 0;
        let half = |at: i32| {
            let is_needed = (lanes >> at) as u32 != 0;
            let is_free = is_whole && program.tile.short_half != Some(offset + at);
            (is_needed || is_free && read.contains(&(offset + at))).then_some(offset + at)
        };
        let halves = [half(0), half(HALF)];
        (lanes != 0).then(|| program.load(halves))
    };
    let (first, second) = (operand(base), operand(base + REGISTER));
    let [lhs, rhs] = [first.or(second), second.or(first)].map(|id| id.expect("a run has a lane"));
    if bytes == 0 { lhs } else { program.add(Value::Move(Node::Shift { lhs, rhs, bytes })) }
}

/// The select of the widest lanes that takes the bytes `taken` and leaves those `kept`.
fn select_mask(kept: u64, taken: u64) -> (usize, u64) {
    let lanes = |bytes: u64, width: usize| {
        let has = |lane: &usize| bytes >> (lane * width) & ((1 << width) - 1) != 0;
        (0..REGISTER_BYTES / width).filter(has).fold(0u64, |mask, lane| mask | 1 << lane)
    };
    let widths = [WIDEST_SELECT_BYTES, 2, 1].into_iter();
    let width = widths.find_or_last(|&width| lanes(kept, width) & lanes(taken, width) == 0);
    width.map(|width| (8 * width, lanes(taken, width))).expect("there are widths")
}
