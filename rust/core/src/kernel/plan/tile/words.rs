//! Trades bytes between words in the same lanes, which is all that DMA's planes leave the core.
//!
//! One stage settles which half of its word a byte is in, and another which byte of that half. Each
//! selects from two registers of whole pairs, which it shares with the results that want the other
//! member of each pair. With an odd stride only about half of them need their pairs swapped.

use std::array::from_fn;

use super::program::{Id, Value};
use super::runs::{OddHalves, each_register, register, select};
use super::{ANY, Program, Tile, Wants};
use crate::hw::modes::{Mode, REGISTER_BYTES};
use crate::shuffle::Node;

/// Zipping channels is cheap in one order of the stages, and unzipping them in the other.
pub fn programs(tile: &Tile) -> impl Iterator<Item = Program<'_>> {
    let read = tile.source_halves();
    [[1, 2], [2, 1]].into_iter().filter_map(move |steps| {
        each_register(tile, |program, wants| make(program, &read, wants, &steps))
    })
}

/// `steps` are the distances within each stage's pairs, the last stage first.
fn make(program: &mut Program, read: &[i32], wants: Wants, steps: &[usize]) -> Option<Id> {
    let Some((&step, earlier)) = steps.split_first() else {
        return register(program, read, wants, OddHalves::Load);
    };
    let (mut straight, mut crossed) = (Vec::new(), Vec::new());
    for side in [0, step] {
        let pairs = from_fn(|lane| match wants[lane & !step | side] {
            ANY => ANY,
            source => source & !(step as i32) | (lane & step) as i32,
        });
        let Some(id) = make(program, read, pairs, earlier) else { continue };
        for (parts, from) in [(&mut straight, side), (&mut crossed, side ^ step)] {
            let is_taken = |&lane: &usize| {
                lane & step == from
                    && pairs[lane] != ANY
                    && pairs[lane] == wants[lane ^ from ^ side]
            };
            let lanes = (0..REGISTER_BYTES).filter(is_taken).fold(0, |set, lane| set | 1 << lane);
            parts.extend((lanes != 0).then_some((id, lanes)));
        }
    }
    straight.extend(swapped(program, crossed, step));
    select(program, straight).map(|(id, _)| id)
}

/// These lanes of values, each moved to the other member of its pair.
fn swapped(program: &mut Program, parts: Vec<(Id, u64)>, step: usize) -> Vec<(Id, u64)> {
    let firsts = u64::MAX / ((1 << step) + 1);
    let across = |lanes: u64| (lanes & firsts) << step | (lanes & !firsts) >> step;
    if step == 2 {
        let mode = Mode::from_name("t16_1x2_flip").expect("both targets have it");
        let Some((lhs, lanes)) = select(program, parts) else { return Vec::new() };
        return vec![(
            program.add(Value::Move(Node::Shuffle { mode, lhs, rhs: lhs })),
            across(lanes),
        )];
    }
    // No mode swaps neighbouring bytes.
    let shifted = |(lhs, lanes): (Id, u64)| {
        let bytes = if lanes & firsts == 0 { step } else { REGISTER_BYTES - step };
        (program.add(Value::Move(Node::Shift { lhs, rhs: lhs, bytes })), across(lanes))
    };
    parts.into_iter().map(shifted).collect()
}
