//! The strategies, in the order in which they run, and the gathers to which each applies.
//!
//! Those that know a structure go first. What they find bounds the general ones, which then
//! mostly stop at once.

use super::control::Search;
use super::improve::{polish, trees};
use super::limits::*;
use super::model::draft::Draft;
use super::model::instr::Partial;
use super::model::recipe::Prices;
use super::model::task::Task;
use super::model::want::Want;
use super::register::{Tactics, count_distances};
use super::whole::bitperm::{self, Group};
use super::whole::{columns, layers, pairs, seeds, stream};
use crate::shuffle::Op;

/// What is known of a gather before any search.
pub struct Shape {
    /// How many registers must be made; at least 1.
    pub results: usize,
    /// The results that are permutations of index bits, by their rule.
    pub groups: Vec<Group>,
    /// Whether all results are.
    pub is_regular: bool,
    /// Whether all bytes of all results are wanted.
    pub is_full: bool,
    /// Whether two results draw on one source register.
    pub shares_sources: bool,
    /// The most lanes that a result wants.
    pub lanes: usize,
}

impl Shape {
    pub fn of(task: &Task, wants: &[Want]) -> Shape {
        let groups = bitperm::find_groups(task);
        let regular: usize = groups.iter().map(|group| group.members.len()).sum();
        let (mut read, mut shares_sources) = (0, false);
        for registers in wants.iter().map(Want::registers) {
            shares_sources |= read & registers != 0;
            read |= registers;
        }
        Shape {
            results: task.distinct_results().count().max(1),
            is_regular: regular == wants.iter().filter(|want| want.lanes != 0).count(),
            groups,
            is_full: task.results.iter().all(|want| want.lanes == u64::MAX),
            shares_sources,
            lanes: wants.iter().map(Want::len).max().unwrap_or(0),
        }
    }
}

/// What a strategy can gain, and so until when it is worth running.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Aim {
    /// Until a plan is proved shortest.
    Instructions,
    /// Also after that, while a plan with fewer scalar constants could be better in all.
    Constants,
}

pub struct Strategy {
    pub name: &'static str,
    pub aim: Aim,
    pub applies: fn(&Search) -> bool,
    /// Offers what it finds to the search.
    pub run: fn(&mut Search),
}

const fn shortens(
    name: &'static str,
    applies: fn(&Search) -> bool,
    run: fn(&mut Search),
) -> Strategy {
    Strategy { name, aim: Aim::Instructions, applies, run }
}

const fn saves(name: &'static str, applies: fn(&Search) -> bool, run: fn(&mut Search)) -> Strategy {
    Strategy { name, aim: Aim::Constants, applies, run }
}

pub const STRATEGIES: &[Strategy] = &[
    shortens("index bits", |s| s.shape.is_regular, by_index_bits),
    shortens("streams", |s| !s.is_staged(), stream::plan),
    shortens("columns", is_scattered, columns::plan),
    shortens("in turn", |_| true, in_turn),
    shortens(
        "zip trees",
        |s| s.shape.results > MANY_RESULTS && s.costs_over(COSTLY_MERGE),
        by_zip_trees,
    ),
    shortens(
        "regular part",
        |s| !s.shape.is_regular && !s.shape.groups.is_empty(),
        |s| {
            let seed =
                bitperm::plan(s.task, &s.shape.groups, s.limits.path_steps).into_iter().next();
            seeds::plan_after(s, seed)
        },
    ),
    shortens("unzipped sources", is_costly, |s| {
        seeds::plan_after(s, Some(seeds::unzipped(s.task)))
    }),
    shortens("merged sources", is_costly, |s| seeds::plan_after(s, Some(seeds::merged(s.task)))),
    shortens("reversed sources", is_costly, |s| {
        let seed = seeds::reversed(s.task, &s.assembly.wants, s.limits.path_steps);
        seeds::plan_after(s, seed)
    }),
    shortens(
        "layers",
        |s| s.has_several(Op::Select) && !s.is_staged() && s.costs_over(LAYERS_COST),
        layers::plan,
    ),
    shortens("pairs", |s| s.has_several(Op::Shuffle) && !s.is_settled(), pairs::plan),
    shortens(
        "first moves",
        |s| s.limits.first_moves && s.task.allows(Op::Select) && s.shape.results <= FEW_RESULTS,
        seeds::plan_after_first_moves,
    ),
    saves("polish", |s| !s.is_settled(), polish::polish_best),
    saves("fewer constants", |s| !s.is_settled(), with_fewer_constants),
    saves("one transpose", |s| s.task.allows(Op::Shuffle), trees::on_one_transpose),
    saves(
        "shared trees",
        |s| s.shape.shares_sources && s.shape.lanes <= FEW_LANES && !s.is_settled(),
        trees::shared,
    ),
    saves("retries", |s| s.limits.retries > 0 && s.task.allows(Op::Shuffle), trees::retry),
];

impl Search<'_> {
    /// Whether there is a plan in stages of one mode each.
    fn is_staged(&self) -> bool {
        self.shape.is_regular && self.frontier.best().is_some()
    }

    /// Full results that follow one rule leave no lane to share, and then only a thorough search
    /// has been seen to beat the shortest path of stages.
    fn is_settled(&self) -> bool {
        let shape = &self.shape;
        self.is_staged()
            && shape.results > 1
            && shape.groups.len() == 1
            && shape.is_full
            && self.limits.retries == 0
    }

    fn has_several(&self, op: Op) -> bool {
        self.shape.results > 1 && self.task.allows(op)
    }
}

fn is_costly(search: &Search) -> bool {
    !search.is_staged() && search.costs_over(SEED_COST)
}

/// Most results draw on several registers, and hardly two of their lanes move alike.
fn is_scattered(search: &Search) -> bool {
    let scattered =
        |want: &&Want| want.registers().count_ones() > 1 && 2 * count_distances(want) > want.len();
    search.has_several(Op::Select)
        && !search.is_staged()
        && search.costs_over(NETWORK_COST)
        && 2 * search.assembly.wants.iter().filter(scattered).count() > search.shape.results
}

fn by_index_bits(search: &mut Search) {
    let task = search.task;
    for Partial { instrs, results } in
        bitperm::plan(task, &search.shape.groups, search.limits.path_steps)
    {
        if results.iter().zip(&task.results).all(|(id, want)| id.is_some() || want.lanes == 0) {
            search.frontier.offer(Draft::new(task, &instrs, &results));
        }
    }
}

fn in_turn(search: &mut Search) {
    let few = if search.is_staged() { 1 } else { FEW_RESULTS };
    let has_network = !search.costs_over(NETWORK_COST) && search.shape.results > few;
    let tactics = match has_network && search.limits.retries == 0 {
        true => Tactics { beam: 1, ..search.lighter_tactics() },
        false => search.tactics(),
    };
    let draft = search.assembly.in_turn(None, tactics, search.bound());
    search.offer(draft);
}

/// When each lane has a source of its own, trees of zips share more than chains do.
fn by_zip_trees(search: &mut Search) {
    let tactics = search.tactics();
    let tactics = Tactics { repertoire: tactics.repertoire.only_modes(), splits: 0, ..tactics };
    let draft = search.assembly.in_turn(None, tactics, u32::MAX);
    search.offer(draft);
}

fn with_fewer_constants(search: &mut Search) {
    if search.frontier.least_total() > search.cost() + 1 {
        let tactics = Tactics { prices: Prices::TOTAL, ..search.tactics().only_trees() };
        let draft = search.assembly.in_turn(None, tactics, search.frontier.bound(Prices::TOTAL));
        search.offer(draft);
    }
}
