//! How far planning goes.

use crate::kernel::Code;
use crate::shuffle::Effort;

#[derive(Clone, Copy)]
pub struct Limits {
    /// For the shuffle search; see `Searches`.
    pub gathers: usize,
    /// For each path of a tile's networks, and for all together.
    pub path_steps: usize,
    pub all_path_steps: usize,
    /// The halves of all the tiles whose code is worked out.
    pub halves: usize,
    /// How many of each kind of split with DMA are planned.
    pub splits: usize,
    /// More passes are tried if one takes more cycles than this for each register.
    pub fast_enough: usize,
    /// Whether a job that is still slow gets further budgets, for rarer routes.
    pub has_last_resorts: bool,
    /// The cycles of a kernel that is known already.
    pub to_beat: usize,
    /// Whether to search for tiles that a network already does well.
    pub is_thorough: bool,
}

impl Limits {
    pub fn of(effort: Effort) -> Limits {
        match effort {
            Effort::Default => Limits {
                gathers: 3000,
                path_steps: 1000,
                all_path_steps: 40_000,
                halves: 10_000,
                splits: 3,
                fast_enough: 4,
                has_last_resorts: true,
                to_beat: usize::MAX,
                is_thorough: false,
            },
            Effort::Max => Limits {
                gathers: 100_000,
                path_steps: 20_000,
                all_path_steps: 2_000_000,
                halves: 200_000,
                splits: 16,
                fast_enough: 2,
                has_last_resorts: true,
                to_beat: usize::MAX,
                is_thorough: true,
            },
        }
    }

    /// A split is one of several, and is only worth having if what it leaves the core is easy.
    pub fn for_a_split(self) -> Limits {
        Limits {
            gathers: self.gathers / 10,
            all_path_steps: self.all_path_steps / 5,
            halves: self.halves / 10,
            has_last_resorts: self.is_thorough,
            ..self
        }
    }

    pub fn beating(self, known: Option<&Code>) -> Limits {
        Limits { to_beat: known.map_or(usize::MAX, Code::cycles), ..self }
    }
}
