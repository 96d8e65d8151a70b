//! mlir-aie's estimate of what LLVM spends on a gather. It is a model, not compiler output.

use super::Gather;

/// A wanted lane: its index in the whole target, and its vector source and lane if it has one.
#[derive(Clone, Copy)]
struct Lane {
    index: i64,
    origin: Option<(usize, i64)>,
}

pub fn estimate_llvm_cost(gather: &Gather) -> usize {
    let per_register = gather.lanes_per_register();
    let registers = || gather.target().chunks(per_register);
    registers()
        .enumerate()
        .filter(|&(number, labels)| {
            !registers().take(number).any(|earlier| earlier.starts_with(labels))
        })
        .map(|(number, labels)| register_cost(gather, (number * per_register) as i64, labels))
        .sum()
}

fn register_cost(gather: &Gather, begin: i64, labels: &[i32]) -> usize {
    let mut distinct: Vec<i32> = labels.iter().copied().filter(|&label| label >= 0).collect();
    distinct.sort_unstable();
    distinct.dedup();
    if distinct.len() < 2 {
        return distinct.len();
    }
    let origin = |label: i32| {
        let (source, lane) = gather.locate(label as usize)?;
        (!gather.sources()[source].splat).then_some((source, lane as i64))
    };
    let lanes: Vec<Lane> = (begin..)
        .zip(labels)
        .filter(|&(_, &label)| label >= 0)
        .map(|(index, &label)| Lane { index, origin: origin(label) })
        .collect();
    if let Some(moves) = half_moves(gather, &lanes) {
        return moves;
    }
    if run_start(&lanes, begin).is_some() {
        return 1;
    }
    let (mut in_place_sources, mut misplaced) = (0u64, 0);
    for lane in &lanes {
        match lane.origin {
            Some((source, from)) if from == lane.index => in_place_sources |= 1 << source,
            _ => misplaced += 1,
        }
    }
    let one_by_one = lanes.len() + distinct.len();
    match in_place_sources.count_ones() {
        0..=2 if misplaced == 0 => 1,
        0..=1 => one_by_one.min(2 * misplaced),
        _ => one_by_one,
    }
}

/// If every half is an aligned half of a source, how many of them change side.
fn half_moves(gather: &Gather, lanes: &[Lane]) -> Option<usize> {
    let (length, per_register) = (gather.target().len(), gather.lanes_per_register());
    let half = (per_register / 2).min(length) as i64;
    let mut moves = 0;
    for piece in lanes.chunk_by(|a, b| a.index / half == b.index / half) {
        let number = piece[0].index / half;
        let start = run_start(piece, number * half).filter(|start| start % half == 0)?;
        moves += usize::from(length >= per_register && (start / half + number) % 2 == 1);
    }
    Some(moves)
}

/// If the lanes are consecutive lanes of one source, the one that target lane `begin` implies.
fn run_start(lanes: &[Lane], begin: i64) -> Option<i64> {
    let implied =
        |lane: &Lane| lane.origin.map(|(source, from)| (source, from - (lane.index - begin)));
    let first = implied(&lanes[0])?;
    (first.1 >= 0 && lanes.iter().all(|lane| implied(lane) == Some(first))).then_some(first.1)
}
