//! Hands a tile to the shuffle search, as the independent gathers that it consists of.

use std::rc::Rc;
use std::sync::atomic::AtomicBool;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::program::{Value, with_operands};
use super::{ANY, HALF, Pair, Piece, Program, REGISTER, Tile};
use super::{pair_pieces, pair_up, source_halves, wants_of};
use crate::hw::modes::{REGISTER_BYTES, Target};
use crate::shuffle::{self, Gather, Node, Plan, Source};

/// Searches cost far more than all else, so their answers are kept and their number is limited.
pub struct Searches<'a> {
    options: shuffle::Options,
    stop: &'a AtomicBool,
    plans: FxHashMap<Gather, Option<Rc<Plan>>>,
    /// A gather costs its registers, read and filled, times the lanes that it fills in 64s.
    budget: usize,
}

/// How halves share registers on each side: as in memory, or each with the next that is in use.
#[derive(Clone, Copy)]
pub struct Pairing {
    pub whole_loads: bool,
    pub whole_stores: bool,
}

/// Ways to put the same question. The search is a heuristic, so its answers to them differ a little.
#[derive(Clone, Copy, PartialEq)]
pub enum Phrasing {
    Plain,
    ResultsReversed,
    SourcesReversed,
    AllAtOnce,
}

impl Phrasing {
    pub const ALL: [Phrasing; 4] = [
        Phrasing::Plain,
        Phrasing::ResultsReversed,
        Phrasing::SourcesReversed,
        Phrasing::AllAtOnce,
    ];
}

impl<'a> Searches<'a> {
    pub fn is_used(&self) -> bool {
        !self.plans.is_empty()
    }

    pub fn allow(&mut self, more: usize) {
        self.budget += more;
    }

    pub fn new(target: Target, budget: usize, stop: &'a AtomicBool) -> Searches<'a> {
        let options = shuffle::Options { target, ..Default::default() };
        Searches { options, stop, plans: FxHashMap::default(), budget }
    }

    /// None if a gather is too large, or the budget is spent.
    pub fn program<'t>(
        &mut self,
        tile: &'t Tile,
        pairing: Pairing,
        phrasing: Phrasing,
    ) -> Option<Program<'t>> {
        let mut program = Program::new(tile);
        let parts = match phrasing {
            Phrasing::AllAtOnce => vec![tile.pieces.iter().collect()],
            _ => independent_parts(tile, pairing),
        };
        for pieces in parts {
            let read = source_halves(pieces.iter().copied());
            let mut sources = pair_up(&read, |at| at, pairing.whole_loads);
            let mut results = pair_pieces(pieces, pairing.whole_stores);
            match phrasing {
                Phrasing::ResultsReversed => results.reverse(),
                Phrasing::SourcesReversed => sources.reverse(),
                _ => {}
            }
            let gather = gather(&sources, &results)?;
            let plan = self.plan(gather, sources.len() + results.len())?;
            let mut ids = Vec::new();
            for &node in &plan.nodes {
                ids.push(match node {
                    Node::Source { chunk, .. } => program.load(sources[chunk]),
                    _ => program
                        .add(Value::Move(with_operands(node, node.operands()?.map(|at| ids[at])))),
                });
            }
            for (pair, &node) in results.into_iter().zip(&plan.results) {
                program.store(ids[node?], pair);
            }
        }
        Some(program)
    }

    fn plan(&mut self, gather: Gather, registers: usize) -> Option<Rc<Plan>> {
        if let Some(known) = self.plans.get(&gather) {
            return known.clone();
        }
        self.budget = self.budget.checked_sub(registers * gather.target().len() / 64)?;
        let answer = shuffle::candidates_until(&gather, self.options, self.stop)?;
        let plan = answer.plans.into_iter().next().map(Rc::new);
        self.plans.insert(gather, plan.clone());
        plan
    }
}

/// Groups the pieces that share a source or a register.
fn independent_parts(tile: &Tile, pairing: Pairing) -> Vec<Vec<&Piece>> {
    let [from, to] = [pairing.whole_loads, pairing.whole_stores]
        .map(|is_whole| if is_whole { -REGISTER } else { -HALF });
    let mut parts: Vec<(Vec<i32>, Vec<&Piece>)> = Vec::new();
    for pieces in tile.pieces.chunk_by(|one, next| one.offset & to == next.offset & to) {
        let sources = source_halves(pieces).into_iter().map(|half| half & from).collect_vec();
        let mut joined = (sources.clone(), pieces.iter().collect_vec());
        let shares = |(read, _): &mut (Vec<i32>, _)| sources.iter().any(|one| read.contains(one));
        for (read, pieces) in parts.extract_if(.., shares) {
            joined.0.extend(read);
            joined.1.extend(pieces);
        }
        joined.0.sort_unstable();
        joined.0.dedup();
        parts.push(joined);
    }
    // Two parts that would each leave half a register empty fill it together.
    let is_odd = |(read, pieces): &(Vec<i32>, Vec<&Piece>)| {
        !pairing.whole_loads && read.len() % 2 == 1
            || !pairing.whole_stores && pieces.len() % 2 == 1
    };
    let parts = parts.into_iter().coalesce(|one, next| match is_odd(&one) && is_odd(&next) {
        true => Ok(([one.0, next.0].concat(), [one.1, next.1].concat())),
        false => Err((one, next)),
    });
    let in_order = |pieces: Vec<_>| pieces.into_iter().sorted_by_key(|piece: &&Piece| piece.offset);
    parts.map(|(_, pieces)| in_order(pieces).collect()).collect()
}

/// In the widest lanes that stay whole.
fn gather(sources: &[[Option<i32>; 2]], results: &[Pair]) -> Option<Gather> {
    let halves = sources.as_flattened().iter().zip((0..).step_by(HALF as usize));
    let starts: FxHashMap<i32, i32> = halves.filter_map(|(&half, at)| Some((half?, at))).collect();
    let label = |source: i32| match source {
        ANY => ANY,
        _ => starts[&(source & -HALF)] + (source & (HALF - 1)),
    };
    let labels = results.iter().flat_map(|&pair| wants_of(pair).map(label)).collect_vec();
    let is_whole = |lane: &[i32]| match lane[0] {
        ANY => lane.iter().all(|&label| label == ANY),
        first => {
            first % lane.len() as i32 == 0 && (first..).zip(lane).all(|(at, &label)| at == label)
        }
    };
    let width =
        [8, 4, 2].into_iter().find(|&width| labels.chunks(width).all(is_whole)).unwrap_or(1);
    let target = labels.iter().step_by(width).map(|&label| i64::from(label) / width as i64);
    let source = Source::vector((sources.len() * REGISTER_BYTES / width) as i64);
    Gather::new(8 * width as i64, false, vec![source], target.collect()).ok()
}
