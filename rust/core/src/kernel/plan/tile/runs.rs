//! Makes each register from the runs of source bytes in it: a shift for each, and selects between
//! them. That suits rows that only change their pitch, takes no search, and has no limit on size.

use itertools::Itertools;

use super::program::{Id, Value};
use super::{ANY, HALF, Program, REGISTER, Tile, pair_pieces, wants_of};
use crate::hw::modes::{REGISTER_BYTES, WIDEST_SELECT_BYTES};
use crate::kernel::MAX_INSTRUCTIONS;
use crate::shuffle::Node;

/// The ways to load a run that starts at a multiple of 32 bytes but not of 64.
#[derive(Clone, Copy, PartialEq)]
enum OddHalves {
    Load,
    Shift,
}

pub fn programs(tile: &Tile) -> impl Iterator<Item = Program<'_>> {
    let first = program(tile, OddHalves::Load);
    let second = first.as_ref().and_then(|_| program(tile, OddHalves::Shift));
    first.into_iter().chain(second)
}

fn program(tile: &Tile, odd_halves: OddHalves) -> Option<Program<'_>> {
    let (mut program, read) = (Program::new(tile), tile.source_halves());
    let is_aligned = tile.whole_stores || tile.pieces.len() == 1;
    for pair in pair_pieces(&tile.pieces, is_aligned) {
        let mut runs: Vec<(i32, u64)> = Vec::new();
        for (lane, source) in (0..).zip(wants_of(pair)).filter(|&(_, source)| source != ANY) {
            match runs.iter_mut().rfind(|(start, _)| *start == source - lane) {
                Some((_, lanes)) => *lanes |= 1 << lane,
                None => runs.push((source - lane, 1 << lane)),
            }
        }
        let mut made: Option<(Id, u64)> = None;
        for (start, lanes) in runs {
            let rhs = window(&mut program, &read, (start, lanes), odd_halves);
            made = Some(made.map_or((rhs, lanes), |(lhs, kept)| {
                let (bits, mask) = select_mask(kept, lanes);
                (program.add(Value::Move(Node::Select { lhs, rhs, bits, mask })), kept | lanes)
            }));
        }
        program.store(made?.0, pair);
        if program.values.len() > MAX_INSTRUCTIONS {
            return None;
        }
    }
    Some(program)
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
