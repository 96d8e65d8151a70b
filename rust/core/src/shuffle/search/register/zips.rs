//! The last resort when there is no select: zips take any want apart into single lanes, and they
//! also carry any one lane anywhere.

use super::{Tactics, Workshop};
use crate::shuffle::search::exact::step::Repertoire;
use crate::shuffle::search::limits::*;
use crate::shuffle::search::model::*;

impl Workshop {
    pub fn solve_by_zips(
        &mut self,
        pool: &Pool,
        want: &Want,
        tactics: Tactics,
        loaded: Moves,
    ) -> Option<Recipe> {
        let Repertoire { moves, .. } = tactics.repertoire;
        let odd_lanes = pool.starts & WITH_BIT[pool.grain.ilog2() as usize];
        let zips = moves.transposes().find(|pair| {
            pair.iter().all(|one| pool.tables.rhs_lanes(one) & pool.starts == odd_lanes)
        })?;
        let small = Tactics {
            depth: if want.len() <= 1 << TREE_DEPTH { TREE_DEPTH } else { 2 },
            tree_steps: ZIP_TREE_STEPS,
            ..tactics.only_trees()
        };
        if let Some(recipe) = self.solve(pool, want, small, loaded, u32::MAX) {
            return Some(recipe);
        }
        if want.len() == 1 {
            let repertoire = tactics.repertoire.with_only(zips);
            return self.solve(
                pool,
                want,
                Tactics { repertoire, depth: POSITION_BITS, tree_steps: i64::MAX, ..small },
                loaded,
                u32::MAX,
            );
        }
        let zip = zips.iter().next()?;
        let mut parts = Vec::new();
        for side in [!odd_lanes, odd_lanes].into_iter().filter(|side| want.lanes & side != 0) {
            let part = want.through(pool.tables.map(zip), want.lanes & side).to_want()?;
            parts.push(self.solve_by_zips(pool, &part, tactics, loaded.or(Moves::of(zip)))?);
        }
        Some(self.pad.join(Kind::Move(zip), parts[0], parts[parts.len() - 1]))
    }
}
