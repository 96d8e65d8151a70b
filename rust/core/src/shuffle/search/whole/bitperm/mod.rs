//! Transposes, packings, zips, reversals, filters and repeats: permutations of index bits.
//!
//! Every mode permutes or inverts the bits of a byte's index, so for these gathers a plan is a
//! path in a small graph whose nodes say what each bit of a position means.

mod layout;
mod path;
mod stage;

use rustc_hash::FxHashMap;

use self::layout::{AddressSet, Layout, Member};
pub use self::layout::{Group, find_groups};
use self::path::{Finish, Path, Pathfinder, move_for};
use crate::shuffle::search::model::*;

/// The shortest plan for these groups, and those that save constants. It empties the pool.
pub fn plan(task: &Task, groups: &[Group], steps: i64, pool: &mut Pool) -> Vec<Draft> {
    let mut choices: Vec<(&Group, Vec<Path>)> = Vec::new();
    for group in groups {
        let steps = steps / groups.len() as i64;
        let mut finder = Pathfinder::new(task, group, steps);
        finder.search();
        task.meter.charge(steps, finder.steps);
        let Some([shortest, least_total]) = finder.best.take() else { return Vec::new() };
        let limit = least_total.total();
        let mut paths = vec![shortest];
        paths.extend((limit < paths[0].total()).then_some(least_total));
        if paths[0].cost > 0 {
            paths.extend(finder.single_transpose_paths(limit));
        }
        choices.push((group, paths));
    }
    let variants = choices.iter().map(|(_, paths)| paths.len()).max().unwrap_or(0);
    let build_variant = |variant: usize| {
        let mut results = vec![None; task.results.len()];
        pool.truncate(task.inputs.len());
        for (group, paths) in &choices {
            let path = paths.get(variant).unwrap_or(&paths[0]);
            let needed = path.stages.iter().map(|it| group.keys(group.inside(&it.1))).collect();
            let mut builder = Builder { group, path, pool, needed, built: FxHashMap::default() };
            group.members.iter().for_each(|it| results[it.index] = Some(builder.finish(it)));
        }
        Draft::new(task, &pool.instrs, &results)
    };
    (0..variants).map(build_variant).collect()
}

/// Turns a path into instructions, making only the registers that hold a wanted byte.
struct Builder<'a, 't> {
    group: &'a Group,
    path: &'a Path,
    pool: &'a mut Pool<'t>,
    /// For each level below the top, the registers that are needed.
    needed: Vec<AddressSet>,
    built: FxHashMap<(usize, Address), Id>,
}

impl Builder<'_, '_> {
    fn finish(&mut self, member: &Member) -> Id {
        let (top, held_at) = (self.path.top, member.position_in(&self.path.top));
        let id = self.build(0, &top, member.address & !self.group.inside(&top));
        let kind = match self.path.finish {
            Finish::Shift if held_at != member.position => {
                Kind::Move(Move::shift(held_at + REGISTER_BYTES - member.position))
            }
            Finish::Broadcast { bytes } => Kind::broadcast(bytes, held_at),
            _ => return id,
        };
        self.pool.add(kind.on(id, id))
    }

    /// The register at a level whose address bits outside the layout are those of `key`.
    fn build(&mut self, level: usize, layout: &Layout, key: Address) -> Id {
        let Some((stage, operands)) = self.path.stages.get(level) else {
            return self.group.inputs[register_of(key)];
        };
        if let Some(&id) = self.built.get(&(level, key)) {
            return id;
        }
        let (follow, lower) = stage.swap.map_or((0, 0), |swap| {
            let (follow, lower) = self.group.meaning[usize::from(layout.tokens[swap.leaving])];
            (follow, lower ^ (follow * Address::from(layout.inverted >> swap.leaving & 1)))
        });
        let outside = !self.group.inside(operands);
        let [lhs, rhs] = [lower, lower ^ follow].map(|side| {
            let key = (key | side) & outside;
            let keys = self.needed[level].get(register_of(key)).unwrap_or(&0);
            (keys >> position_of(key) & 1 == 1).then(|| self.build(level + 1, operands, key))
        });
        let either = lhs.or(rhs).expect("a needed register has a needed operand");
        let kind = Kind::Move(move_for(stage, operands, key));
        let id = self.pool.add(kind.on(lhs.unwrap_or(either), rhs.unwrap_or(either)));
        self.built.insert((level, key), id);
        id
    }
}
