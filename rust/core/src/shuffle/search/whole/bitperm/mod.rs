//! Transposes, packings, zips, reversals, filters and repeats: permutations of index bits.
//!
//! Every mode permutes or inverts the bits of a byte's index, so for these gathers a plan is a
//! path in a small graph whose nodes say what each bit of a position means.

mod layout;
mod path;
mod stage;

use rustc_hash::FxHashMap;

use self::layout::{AddressSet, Layout};
pub use self::layout::{Group, find_groups};
use self::path::{Finish, Path, Pathfinder, move_for};
use crate::hw::modes::REGISTER_BYTES;
use crate::shuffle::search::model::*;

/// The shortest plan for these groups, and those that save constants.
pub fn plan(task: &Task, groups: &[Group], steps: i64) -> Vec<Partial> {
    let mut choices: Vec<(&Group, Vec<Path>)> = Vec::new();
    for group in groups {
        let steps = steps / groups.len() as i64;
        let mut finder = Pathfinder::new(task, group, steps);
        let starts = finder.starts();
        finder.search(&starts);
        task.meter.charge(steps, finder.steps);
        let (Some(shortest), Some(least_total)) =
            (finder.shortest.take(), finder.least_total.take())
        else {
            return Vec::new();
        };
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
        let mut partial = Partial::empty(task);
        let mut known = FxHashMap::default();
        for (group, paths) in &choices {
            let path = paths.get(variant).unwrap_or(&paths[0]);
            Builder::new(group, path, &mut partial.instrs, &mut known)
                .build_members(&mut partial.results);
        }
        partial
    };
    (0..variants).map(build_variant).collect()
}

/// Turns a path into instructions, making only the registers that hold a wanted byte.
struct Builder<'a> {
    group: &'a Group,
    path: &'a Path,
    instrs: &'a mut Vec<Instr>,
    known: &'a mut FxHashMap<Instr, Id>,
    /// For each level below the top, the registers that are needed.
    needed: Vec<AddressSet>,
    built: FxHashMap<(usize, Address), Id>,
}

impl<'a> Builder<'a> {
    fn new(
        group: &'a Group,
        path: &'a Path,
        instrs: &'a mut Vec<Instr>,
        known: &'a mut FxHashMap<Instr, Id>,
    ) -> Self {
        let keys = |(_, layout): &(_, Layout)| {
            let mut keys = Vec::new();
            group.keys(group.inside(layout), &mut keys);
            keys
        };
        Builder {
            group,
            path,
            instrs,
            known,
            needed: path.stages.iter().map(keys).collect(),
            built: FxHashMap::default(),
        }
    }

    fn add(&mut self, kind: Kind, lhs: Id, rhs: Id) -> Id {
        let instr = Instr { kind, lhs, rhs };
        *self.known.entry(instr).or_insert_with(|| {
            self.instrs.push(instr);
            self.instrs.len() as Id - 1
        })
    }

    fn build_members(&mut self, results: &mut [Option<Id>]) {
        let (group, top) = (self.group, self.path.top);
        for member in &group.members {
            let id = self.build(0, &top, member.address & !group.inside(&top));
            let (wanted_at, held_at) = (member.position, member.position_in(&top));
            results[member.index] = Some(match self.path.finish {
                Finish::Shift if held_at != wanted_at => {
                    self.add(Kind::Move(Move::shift(held_at + REGISTER_BYTES - wanted_at)), id, id)
                }
                Finish::Broadcast { bytes } => self.add(
                    Kind::Broadcast { bytes: bytes as u8, from: (held_at & !(bytes - 1)) as u8 },
                    id,
                    id,
                ),
                _ => id,
            });
        }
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
            let is_needed = self.needed[level]
                .get(register_of(key))
                .is_some_and(|keys| keys >> position_of(key) & 1 == 1);
            is_needed.then(|| self.build(level + 1, operands, key))
        });
        let either = lhs.or(rhs).expect("a needed register has a needed operand");
        let id = self.add(
            Kind::Move(move_for(stage, operands, key)),
            lhs.unwrap_or(either),
            rhs.unwrap_or(either),
        );
        self.built.insert((level, key), id);
        id
    }
}
