//! Registers worth making before the results are sought, because they simplify many at once.

use super::assembly::Assembly;
use super::bitperm;
use crate::hw::modes::REGISTER_BYTES;
use crate::shuffle::search::control::Search;
use crate::shuffle::search::improve::polish::polish;
use crate::shuffle::search::limits::*;
use crate::shuffle::search::model::*;
use crate::shuffle::search::register::Tactics;

/// The results in turn, after these instructions if there are any.
fn plan_after(search: &mut Search, seed: Partial) {
    let (task, tactics, bound) = (search.task, search.lighter_tactics(), search.bound());
    if seed.instrs.len() > task.inputs.len() {
        let grain = common_grain(task, &seed.instrs);
        let mut finer = (grain < task.grain).then(|| Assembly::new(task, grain));
        let assembly = finer.as_mut().unwrap_or(&mut search.assembly);
        let tactics = Tactics { repertoire: assembly.repertoire(), ..tactics };
        let draft = assembly.in_turn(&seed.instrs, tactics, bound);
        search.offer(draft);
    }
}

/// One more register to draw on changes every choice of a chain, so this samples many.
pub fn after_first_moves(search: &mut Search) {
    let tactics =
        Tactics { beam: FRESH_BEAM, depth: 2, depth_for_copies: 2, ..search.lighter_tactics() };
    for seed in first_moves(search.task, tactics.repertoire.moves) {
        let near = Prices::INSTRUCTIONS.of(search.cost() + POLISH_REACH + 1, 0);
        if let Some(draft) = search.assembly.in_turn(&seed.instrs, tactics, near) {
            search.offer(polish(search.task, &draft, Prices::INSTRUCTIONS, 2, FRESH_POLISH_STEPS));
            search.offer(Some(draft));
        }
    }
}

fn vectors<'a>(task: &'a Task) -> impl Iterator<Item = usize> + 'a {
    task.wanted_inputs().filter(|&input| task.scalars >> input & 1 == 0)
}

/// If only every other piece of the sources is wanted, the sources unzipped in pairs.
pub fn unzipped(search: &mut Search) {
    let task = search.task;
    let mut seed = Partial::empty(task);
    let mut wanted = vectors(task).fold(0, |set, input| set | task.inputs[input].wanted);
    let mut registers: Vec<Id> = vectors(task).map(|input| input as Id).collect();
    while registers.len() > 1 {
        let taken_by =
            |one| bits(!TABLES.rhs_lanes(one)).fold(0u64, |set, at| set | 1 << TABLES.map(one)[at]);
        let is_unzip = |one| {
            TABLES.rhs_lanes(one) == WITH_BIT[POSITION_BITS - 1] && TABLES.map(one).is_sorted()
        };
        let modes = task.moves(task.grain).only_modes();
        let Some(unzip) = modes.iter().find(|&one| is_unzip(one) && wanted & !taken_by(one) == 0)
        else {
            break;
        };
        let pack = |pair: &[Id]| {
            seed.push(Instr { kind: Kind::Move(unzip), lhs: pair[0], rhs: pair[pair.len() - 1] })
        };
        registers = registers.chunks(2).map(pack).collect();
        wanted = (0..REGISTER_BYTES)
            .fold(0, |set, at| set | (wanted >> position_of(TABLES.map(unzip)[at]) & 1) << at);
    }
    plan_after(search, seed);
}

/// The sources merged by selects, where they are wanted at different positions.
pub fn merged(search: &mut Search) {
    let task = search.task;
    let mut seed = Partial::empty(task);
    let mut layers: Vec<(Id, u64)> = Vec::new();
    for input in vectors(task) {
        let wanted = task.inputs[input].wanted;
        let lanes = whole_lanes(touched_lanes(wanted, task.grain), task.grain);
        match layers
            .iter_mut()
            .find(|(_, taken)| 3 * (taken & lanes).count_ones() <= lanes.count_ones())
        {
            Some((id, taken)) => {
                *id = seed.push(Instr {
                    kind: Kind::Select(lanes & !*taken),
                    lhs: *id,
                    rhs: input as Id,
                });
                *taken |= lanes;
            }
            None => layers.push((input as Id, lanes)),
        }
    }
    plan_after(search, seed);
}

/// The sources that the results mostly read backwards, reversed.
pub fn reversed(search: &mut Search) {
    let (task, wants, grain) = (search.task, &search.assembly.wants, search.task.grain);
    let (mut backwards, mut count) = (0u64, 0);
    for want in wants {
        for position in bits(want.lanes & want.lanes >> grain) {
            if want.at[position] == want.at[position + grain] + grain as Address {
                backwards |= 1 << register_of(want.at[position]);
                count += 1;
            }
        }
    }
    if 3 * count < wants.iter().map(Want::len).sum::<usize>() {
        return;
    }
    let reverse = |input: usize| Want {
        lanes: u64::MAX,
        at: std::array::from_fn(|at| {
            (input * REGISTER_BYTES + (at ^ (REGISTER_BYTES - grain))) as Address
        }),
    };
    let reversal = Task {
        results: bits(backwards & !task.scalars).map(reverse).collect(),
        scalars: 0,
        ..task.clone()
    };
    let groups = bitperm::find_groups(&reversal).unwrap_or_default();
    if let Some(seed) = bitperm::plan(&reversal, &groups, FIRST_PATH_STEPS).into_iter().next() {
        plan_after(search, seed);
    }
}

/// Every first instruction, made on all sources alike. A tree search cannot see that two of its
/// branches have one in common.
pub fn first_moves(task: &Task, moves: Moves) -> Vec<Partial> {
    let used: Vec<Id> = task.wanted_inputs().map(|input| input as Id).collect();
    let seed = |one: Move, pairs: &mut dyn Iterator<Item = (Id, Id)>| {
        let mut seed = Partial::empty(task);
        pairs.for_each(|(lhs, rhs)| _ = seed.push(Instr { kind: Kind::Move(one), lhs, rhs }));
        seed
    };
    let mut seeds = Vec::new();
    for one in moves.iter() {
        seeds.push(seed(one, &mut vectors(task).map(|input| (input as Id, input as Id))));
        if (2..=3).contains(&used.len()) {
            for (&lhs, &rhs) in used.iter().flat_map(|lhs| used.iter().map(move |rhs| (lhs, rhs))) {
                if (lhs == rhs && vectors(task).count() > 1)
                    || lhs != rhs && TABLES.rhs_lanes(one) != 0
                {
                    seeds.push(seed(one, &mut [(lhs, rhs)].into_iter()));
                }
            }
        }
    }
    seeds
}

/// If the results hold only a few labels, splats of those that they repeat. A tree search would
/// count such a splat once for each use.
pub fn splats(task: &Task, wants: &[Want]) -> Option<Partial> {
    let bytes: u32 = vectors(task).map(|input| task.inputs[input].wanted.count_ones()).sum();
    if !task.can_splat || bytes as usize > task.elem_bytes << TREE_DEPTH {
        return None;
    }
    let mut labels: Vec<Address> =
        wants.iter().flat_map(Want::entries).map(|(_, address)| address).collect();
    labels.sort_unstable();
    let mut seed = Partial::empty(task);
    for uses in
        labels.chunk_by(Address::eq).filter(|uses| uses.len() > 1 && !task.is_scalar(uses[0]))
    {
        seed.push(Instr { kind: Kind::Splat(uses[0]), ..Instr::INPUT });
    }
    (seed.instrs.len() > task.inputs.len()).then_some(seed)
}
