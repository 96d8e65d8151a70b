//! The strategies, in the order in which they run, and the gathers to which each applies.
//!
//! Those that know a structure go first. What they find bounds the general ones, which then
//! mostly stop at once.

use super::control::Search;
use super::exact::tree::Tactics;
use super::improve::{polish, trees};
use super::model::*;
use super::register::count_distances;
use super::whole::bitperm::{self, Group};
use super::whole::{columns, layers, pairs, seeds, stream};

/// What is known of a gather before any search.
pub struct Shape {
    /// How many registers must be made; at least 1.
    pub results: usize,
    /// If all results are permutations of index bits, those of each rule.
    pub groups: Vec<Group>,
    /// Whether all bytes of all results are wanted.
    pub is_full: bool,
    /// Whether some lane is free or some byte wanted twice.
    pub has_room: bool,
    /// Whether two results draw on one source register.
    pub shares_sources: bool,
    /// The most lanes that a result wants.
    pub lanes: usize,
}

impl Shape {
    pub fn is_regular(&self) -> bool {
        !self.groups.is_empty()
    }

    pub fn of(task: &Task, wants: &[Want]) -> Shape {
        let (mut read, mut shares_sources) = (0, false);
        for registers in wants.iter().map(Want::registers) {
            shares_sources |= read & registers != 0;
            read |= registers;
        }
        let wanted: u32 = task.inputs.iter().map(|input| input.wanted.count_ones()).sum();
        Shape {
            results: task.distinct_results().count().max(1),
            groups: bitperm::find_groups(task).unwrap_or_default(),
            is_full: task.results.iter().all(|want| want.lanes == u64::MAX),
            has_room: (wanted as usize) < REGISTER_BYTES * wants.len(),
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

type Test = fn(&Search) -> bool;

pub struct Strategy {
    pub name: &'static str,
    pub aim: Aim,
    pub applies: Test,
    /// Offers what it finds to the search.
    pub run: fn(&mut Search),
}

const fn shortens(name: &'static str, applies: Test, run: fn(&mut Search)) -> Strategy {
    Strategy { name, aim: Aim::Instructions, applies, run }
}

const fn saves(name: &'static str, applies: Test, run: fn(&mut Search)) -> Strategy {
    Strategy { name, aim: Aim::Constants, applies, run }
}

pub const STRATEGIES: &[Strategy] = &[
    shortens("index bits", |s| s.shape.is_regular(), by_index_bits),
    shortens("single steps", |s| !s.is_staged(), by_single_steps),
    shortens("streams", |s| !s.is_staged(), stream::plan),
    shortens("unzipped sources", is_costly, seeds::unzipped),
    shortens("reversed sources", is_costly, seeds::reversed),
    shortens("columns", is_scattered, columns::plan),
    shortens("in turn", |_| true, in_turn),
    shortens("zip trees", is_lane_by_lane, by_zip_trees),
    shortens("merged sources", |s| is_costly(s) && s.task.allows(Op::Select), seeds::merged),
    shortens("layers", |s| s.is_irregular_and_over(LAYERS_COST), layers::plan),
    shortens("pairs", |s| s.shape.results > 1 && s.shape.has_room, pairs::plan),
    shortens("first moves", may_start_afresh, seeds::after_first_moves),
    saves("polish", |s| !s.is_settled(), polish::polish_best),
    saves("one transpose", |s| !s.is_aside, trees::on_one_transpose),
    saves("shared trees", may_share_trees, trees::shared),
    saves("retries", |s| s.limits.retries > 0, trees::retry),
];

impl Search<'_> {
    /// Whether there is a plan in stages of one mode each.
    fn is_staged(&self) -> bool {
        self.shape.is_regular() && self.frontier.best().is_some()
    }

    /// Full results that follow one rule leave no lane to share, and then only a thorough search
    /// has been seen to beat the shortest path of stages.
    fn is_settled(&self) -> bool {
        let Shape { results, ref groups, is_full, .. } = self.shape;
        self.is_staged() && results > 1 && groups.len() == 1 && is_full && self.limits.retries == 0
    }

    /// Whether a network of selects between several results has a cost to beat.
    fn is_irregular_and_over(&self, each: usize) -> bool {
        let can_exchange = self.shape.results > 1 && self.task.allows(Op::Select);
        can_exchange && !self.is_staged() && self.costs_over(each)
    }
}

fn is_costly(search: &Search) -> bool {
    !search.is_staged() && search.costs_over(SEED_COST)
}

/// Most results draw on several registers, and hardly two of their lanes move alike.
fn is_scattered(search: &Search) -> bool {
    let scattered = |want: &&Want| {
        want.registers().count_ones() > 1 && count_distances(want) > MOST.of(want.len())
    };
    search.is_irregular_and_over(NETWORK_COST)
        && search.assembly.wants.iter().filter(scattered).count() > MOST.of(search.shape.results)
}

fn is_lane_by_lane(search: &Search) -> bool {
    search.shape.results > MANY_RESULTS && search.costs_over(LANE_BY_LANE_COST)
}

fn may_start_afresh(Search { limits, task, shape, .. }: &Search) -> bool {
    limits.is_exhaustive && task.allows(Op::Select) && shape.results <= SOME_RESULTS
}

fn may_share_trees(Search { shape, is_aside, .. }: &Search) -> bool {
    !is_aside && shape.shares_sources && shape.has_room && shape.lanes <= FEW_LANES
}

fn by_index_bits(Search { task, shape, limits, assembly, frontier, .. }: &mut Search) {
    let drafts = bitperm::plan(task, &shape.groups, limits.path_steps, &mut assembly.pool);
    drafts.into_iter().for_each(|draft| frontier.offer(draft));
}

fn by_single_steps(search: &mut Search) {
    search.in_turn(Tactics { depth: 1, ..search.tactics().only_trees() }, search.bound_before(0));
}

fn in_turn(search: &mut Search) {
    let few = if search.is_staged() { 1 } else { FEW_RESULTS };
    let has_network = !search.costs_over(NETWORK_COST) && search.shape.results > few;
    let tactics = match has_network && search.limits.retries == 0 {
        true => Tactics { beam: 1, ..search.lighter_tactics() },
        false => search.tactics(),
    };
    search.in_turn(tactics, search.bound_before(0));
}

/// When each lane has a source of its own, trees of zips share more than chains do.
fn by_zip_trees(search: &mut Search) {
    let tactics = search.tactics();
    let repertoire = tactics.repertoire.only_modes();
    search.in_turn(Tactics { repertoire, splits: 0, ..tactics }, u32::MAX);
}
