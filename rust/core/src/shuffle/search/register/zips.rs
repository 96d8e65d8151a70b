//! The last resort when there is no select: zips take any want apart into single lanes, and they
//! also carry any one lane anywhere.

use super::{Tactics, Workshop};
use crate::shuffle::search::model::*;

impl Workshop<'_> {
    pub fn solve_by_zips(&mut self, want: &Want, how: Tactics, loaded: Moves) -> Option<Recipe> {
        let Pool { tables, starts, grain, .. } = *self.pool;
        let is_zip = |one| tables.rhs_lanes(one) & starts == WITH_BIT[first(grain as u64)] & starts;
        let zips = how.repertoire.moves.transposes().find(|pair| pair.iter().all(is_zip))?;
        let depth = if want.len() <= 1 << TREE_DEPTH { TREE_DEPTH } else { 2 };
        let small = Tactics { depth, tree_steps: ZIP_TREE_STEPS, ..how.only_trees() };
        if let Some(recipe) = self.solve(want, small, loaded, u32::MAX) {
            return Some(recipe);
        }
        if want.len() == 1 {
            let repertoire = how.repertoire.with_only(zips);
            let deep = Tactics { repertoire, depth: POSITION_BITS, tree_steps: i64::MAX, ..small };
            return self.solve(want, deep, loaded, u32::MAX);
        }
        let (zip, mut parts) = (zips.iter().next()?, Vec::new());
        for side in tables.operands(want, zip).into_iter().filter(|side| side.lanes != 0) {
            parts.push(self.solve_by_zips(&side.to_want()?, how, loaded.or(Moves::of(zip)))?);
        }
        Some(self.pad.join(Kind::Move(zip), parts[0], parts[parts.len() - 1]))
    }
}
