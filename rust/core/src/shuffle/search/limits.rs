//! How far each search goes, and when each strategy is worth running.

use crate::shuffle::{Effort, Op, Options};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    pub path_steps: i64,
    pub tree_steps: i64,
    pub inner_depth: usize,
    pub beam: usize,
    pub splits: usize,
    pub polish_depth: usize,
    pub polish_steps: i64,
    pub sharing_steps: i64,
    pub retries: u64,
    pub first_moves: bool,
    pub proof_depth: usize,
    pub pass_steps: i64,
    pub raises_loose_bounds: bool,
}

impl Limits {
    pub fn of(options: Options) -> Limits {
        let default = Limits {
            path_steps: 4000,
            tree_steps: 2000,
            inner_depth: 2,
            beam: 8,
            splits: 1,
            polish_depth: 1,
            polish_steps: 2000,
            sharing_steps: 10_000,
            retries: 0,
            first_moves: false,
            proof_depth: 2,
            pass_steps: 3000,
            raises_loose_bounds: false,
        };
        let thorough = Limits {
            path_steps: 60_000,
            tree_steps: 100_000,
            inner_depth: 3,
            splits: 2,
            polish_depth: 3,
            polish_steps: 30_000,
            sharing_steps: 1_200_000,
            retries: 32,
            ..default
        };
        match (options.effort, options.ops.has(Op::Select) && options.ops.has(Op::Shift)) {
            (Effort::Default, true) => default,
            // Without them every plan is a tree of modes, which takes more search.
            (Effort::Default, false) => thorough,
            (Effort::Max, _) => Limits {
                beam: 400,
                splits: 3,
                polish_steps: 200_000,
                first_moves: true,
                proof_depth: 3,
                pass_steps: 3_000_000,
                raises_loose_bounds: true,
                ..thorough
            },
        }
    }
}

pub const TREE_DEPTH: usize = 3;
pub const NARROW_BEAM: usize = 2;
pub const FEW_RESULTS: usize = 4;
pub const MANY_RESULTS: usize = 16;
pub const FEW_LANES: usize = 16;
pub const SEED_COST: usize = 3;
pub const LAYERS_COST: usize = 6;
pub const NETWORK_COST: usize = 8;
pub const COSTLY_MERGE: usize = 12;
pub const MOST_PLANS: usize = 8;
pub const VOTERS: usize = 6;
pub const AMPLE_STEPS: i64 = 50_000;
