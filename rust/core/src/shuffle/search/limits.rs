//! How far each search goes. Steps are look-ups of about a hundred machine instructions.

use crate::shuffle::{Effort, Op, Options};

#[derive(Clone, Copy)]
pub struct Budget {
    /// Whether to run the searches that seldom gain, and all searches at their full depth.
    pub thorough: bool,
    pub path_steps: i64,
    /// For each register.
    pub tree_steps: i64,
    pub beam: usize,
    pub splits: usize,
    pub polish_steps: i64,
    /// For all retries together.
    pub retry_steps: i64,
    pub variants: u64,
    /// The longest programs that are all tried, for a lower bound.
    pub proof_depth: usize,
}

impl Budget {
    /// The depth of tree search where it runs many times.
    pub fn depth(self) -> usize {
        if self.thorough { 3 } else { 2 }
    }

    pub fn of(options: Options) -> Budget {
        let default = Budget {
            thorough: false,
            path_steps: 4000,
            tree_steps: 2000,
            beam: 8,
            splits: 2,
            polish_steps: 2000,
            retry_steps: 40_000,
            variants: 12,
            proof_depth: 2,
        };
        let thorough = Budget {
            thorough: true,
            path_steps: 60_000,
            tree_steps: 100_000,
            polish_steps: 30_000,
            retry_steps: 1_200_000,
            variants: 32,
            ..default
        };
        match (options.effort, options.ops.has(Op::Select) && options.ops.has(Op::Shift)) {
            (Effort::Default, true) => default,
            // Without them every plan is a tree of modes, which takes more search.
            (Effort::Default, false) => thorough,
            (Effort::Max, _) => {
                Budget { beam: 400, splits: 3, polish_steps: 200_000, proof_depth: 3, ..thorough }
            }
        }
    }
}
