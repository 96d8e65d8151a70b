//! How far each search goes, and when each is worth running.
//!
//! A step is a look-up of a few hundred machine instructions, so answers do not depend on the
//! machine. "Gains" are instructions saved on the 1,500 gathers of docs/benchmarks.md.

use crate::shuffle::{Effort, Op, Options};

/// The limits that depend on the effort.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    /// For the paths of index bits. With a quarter, ten gathers miss a plan on fewer modes.
    pub path_steps: i64,
    /// For the tree of one register. The default lets a tree of three levels finish on 32-bit
    /// lanes, where such trees win most.
    pub tree_steps: i64,
    /// The depth of a tree where many are sought, in a given structure.
    pub inner_depth: usize,
    /// The width of the beam, for all results together. Halving the default loses 40.
    pub beam: usize,
    /// How often a want may be split at a mode. The first split gains 40, a second next to none.
    pub splits: usize,
    /// The depth of a replacement. One level is enough by default: the steps then reach further.
    pub polish_depth: usize,
    /// For one plan. Twice the default gains 3.
    pub polish_steps: i64,
    /// For all the plans of modes alone that one strategy tries.
    pub sharing_steps: i64,
    /// How many ways to break ties are tried. Where selects and shifts are allowed they gain 5,
    /// for a third of the time; without those they are the search.
    pub retries: u64,
    /// Whether to start afresh from every first instruction, and to raise bounds that cannot
    /// prove the plan shortest.
    pub is_exhaustive: bool,
    /// How many beginnings of programs a proof may enumerate. At most effort, that is any two
    /// instructions on one source, or any one on four.
    pub beginnings: usize,
    /// For one such proof. By default it is ample for four sources.
    pub program_steps: i64,
    /// For the passes into one result. The default shows three where one operand supplies little.
    pub pass_steps: i64,
}

const DEFAULT: Limits = Limits {
    path_steps: 2000,
    tree_steps: 2000,
    inner_depth: 2,
    beam: 8,
    splits: 1,
    polish_depth: 1,
    polish_steps: 2000,
    sharing_steps: 10_000,
    retries: 0,
    is_exhaustive: false,
    beginnings: 1,
    program_steps: 60_000,
    pass_steps: 50_000,
};

/// Without selects and shifts every plan is a tree of modes, which takes more search.
const TREES_ONLY: Limits = Limits {
    path_steps: 60_000,
    tree_steps: 100_000,
    inner_depth: 3,
    splits: 2,
    polish_depth: 3,
    polish_steps: 30_000,
    sharing_steps: 1_200_000,
    retries: 32,
    ..DEFAULT
};

const MAX: Limits = Limits {
    beam: 400,
    splits: 3,
    polish_steps: 200_000,
    is_exhaustive: true,
    beginnings: 200_000,
    program_steps: 60_000_000,
    pass_steps: 1_000_000,
    ..TREES_ONLY
};

impl Limits {
    pub fn of(options: Options) -> Limits {
        match options.effort {
            Effort::Max => MAX,
            Effort::Default if options.ops.has(Op::Select) && options.ops.has(Op::Shift) => DEFAULT,
            Effort::Default => TREES_ONLY,
        }
    }
}

/// Callers choose among a few plans, and each is simulated and sent.
pub const MOST_PLANS: usize = 8;
/// Three levels of modes, as in upstream's planner. A fourth takes fifty times as long.
pub const TREE_DEPTH: usize = 3;

/// The most passes a byte that a proof tries to show. The case of a last select reaches no further.
pub const PASS_DEPTH: usize = 3;

// Instructions for each result in the best plan so far, above which a strategy can still win.

/// Rearranging the sources takes about one, and the results after it two.
pub const SEED_COST: usize = 3;
/// A layer is a ladder or a chain, which seldom takes fewer.
pub const LAYERS_COST: usize = 6;
/// Stages and streams take at most this, and networks of selects at least.
pub const NETWORK_COST: usize = 8;
/// Above this, chains are fetching lanes one by one.
pub const LANE_BY_LANE_COST: usize = 12;

// Sizes of gathers.

/// Up to here a full search of each result may beat a stream or columns.
pub const FEW_RESULTS: usize = 2;
/// Up to here a search that is repeated hundreds of times stays within a second or so.
pub const SOME_RESULTS: usize = 4;
/// Trees of zips share their lower levels among the results, which pays only above this.
pub const MANY_RESULTS: usize = 16;
/// A tree has up to eight leaves, so it can make an irregular want of about twice as many lanes.
/// Searches on so few lanes are also cheap enough to repeat for aie2.
pub const FEW_LANES: usize = 16;
/// Above this the beam is halved: each state costs twice as much, and a ladder or network mostly wins.
pub const MANY_LANES: usize = 32;
/// The instructions on more sources are too many to enumerate.
pub const MOST_PROOF_SOURCES: usize = 4;
/// Every first instruction on every two sources is tried up to here: nine pairs.
pub const SEED_SOURCES: usize = 3;
/// What a stream may leave over. A ladder for a longer stride costs more than the stream saves.
pub const ODD_STRIDES: [usize; 3] = [3, 5, 7];

// One register. A cost here is that of the best recipe so far, below which the search cannot win.

/// A beam of one follows the first lucky link, and one of two mostly recovers.
pub const NARROW_BEAM: usize = 2;
/// Trees find all recipes of two instructions.
pub const CHAIN_COST: usize = 3;
/// A split takes one instruction, and two parts that no short tree makes.
pub const SPLIT_COST: usize = 6;
/// Folds and splits are ranked by a rough guess, and so many are then planned. One loses 15.
pub const GUESSES: usize = 2;
/// With fewer different distances, a chain has a link for each and is shorter than a ladder.
pub const LADDER_DISTANCES: usize = 4;
/// A network within a register takes about this, and a chain is shorter for so few lanes.
pub const BENES_COST: usize = 18;
pub const BENES_LANES: usize = 24;
/// The registers that may vote for one link. More than a few seldom hold many of the lanes left.
pub const VOTERS: usize = 6;
/// A chain is first judged by its pace after this many instructions; its first links gain the most.
pub const PACE_COST: usize = 4;
/// With this many steps left, a tree search can afford splats that supply few lanes.
pub const AMPLE_STEPS: i64 = 50_000;
/// For each small tree under the zips of last resort: enough for three levels on a few lanes.
pub const ZIP_TREE_STEPS: i64 = 2000;

/// The other ties to try when shared trees have won. Each starts at another result, and takes the
/// operands and modes in another order.
pub const SHARING_TIES: [u64; 4] = [9, 18, 27, 36];

/// A fraction, of lanes unless said otherwise.
pub struct Share(usize, usize);

impl Share {
    pub const fn of(self, whole: usize) -> usize {
        whole * self.0 / self.1
    }

    pub const fn at_least(self, whole: usize) -> usize {
        (whole * self.0).div_ceil(self.1)
    }
}

/// Deep in a search, a select that supplies fewer is not worth following.
pub const STRAY: Share = Share(1, 4);
/// Merged sources may clash on so many, and reversing them pays once so many run backwards.
pub const SOME: Share = Share(1, 3);
/// Where more move differently, in more than this of the results, only a network does well.
pub const MOST: Share = Share(1, 2);
/// So many neighbours must share a stride for a ladder to multiply positions by it.
pub const ALIKE: Share = Share(2, 3);
/// No mode makes order where more move differently; a tree may where so many stay neighbours.
pub const NEARLY_ALL: Share = Share(3, 4);
/// Links gain less and less, so a chain that needs more of its instructions at its pace will fail.
pub const PACE: Share = Share(8, 9);
/// Of the best link's votes: one that is further behind is not offered.
pub const VOTE_SLACK: Share = Share(1, 4);
/// Of a plan's instructions: what other ties may save among several results.
pub const SHARING_GAIN: Share = Share(1, 4);

// Paths of index bits.

/// How many stages more than the fewest a path may take, to fill fewer registers or share modes.
pub const PATH_SLACK: usize = 2;
/// The meanings of unused bits to start from. Those further down the list have not won.
pub const PATH_STARTS: usize = 24;
/// From here on, an unused slot stands only for the bits near it, which leaves hundreds of choices.
pub const MANY_OPEN_SLOTS: u32 = 4;
/// Equal prices may hide different modes, so a layout is entered a few times at its best price.
pub const PATH_VISITS: u8 = 4;
/// Enough for the first path, where the modes that it takes matter little.
pub const FIRST_PATH_STEPS: i64 = 400;

// Starting afresh from every first instruction: there are hundreds, so each gets a modest search.

/// Twice the default, since a plan must beat the best of all other strategies.
pub const FRESH_BEAM: usize = 16;
/// Twice the default too, since it looks two levels deep.
pub const FRESH_POLISH_STEPS: i64 = 4000;
/// Polishing seldom saves more than this, so longer plans are given up.
pub const POLISH_REACH: usize = 2;

// What other work costs in steps: its machine instructions over those of a look-up, roughly.

pub const STEPS_PER_WANT: i64 = 16;
pub const STEPS_PER_LINK: i64 = 32;
pub const STEPS_PER_REGISTER: i64 = 4;
