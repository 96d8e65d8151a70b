//! Registers worth making before the results are sought, because they simplify many at once.

use itertools::iproduct;

use super::assembly::Assembly;
use super::bitperm;
use crate::shuffle::search::control::Search;
use crate::shuffle::search::exact::{step::Repertoire, tree::Tactics};
use crate::shuffle::search::improve::polish::polish;
use crate::shuffle::search::model::*;

/// The results in turn, after these instructions if there are any.
fn plan_after(search: &mut Search, seed: &[Instr]) {
    if !seed.is_empty() {
        let (how, bound) = (search.lighter_tactics(), search.bound_before(0));
        let grain = common_grain(search.task, seed);
        let mut finer = (grain < search.task.grain).then(|| Assembly::new(search.task, grain));
        let assembly = finer.as_mut().unwrap_or(&mut search.assembly).restart(seed);
        let repertoire = Repertoire::full(&assembly.pool);
        search.frontier.offer(assembly.in_turn(Tactics { repertoire, ..how }, bound));
    }
}

fn push(task: &Task, seed: &mut Vec<Instr>, instr: Instr) -> Id {
    seed.push(instr);
    (task.inputs.len() + seed.len() - 1) as Id
}

/// One more register to draw on changes every choice of a chain, so this samples many.
pub fn after_first_moves(search: &mut Search) {
    let how = Tactics { beam: FRESH_BEAM, depth: 2, ..search.lighter_tactics() };
    for seed in first_moves(search.task, how.repertoire.moves) {
        let near = below(search.cost() + POLISH_REACH + 1);
        if let Some(draft) = search.assembly.restart(&seed).in_turn(how, near) {
            search.frontier.offer(polish(search.task, &draft, how.prices, (2, FRESH_POLISH_STEPS)));
            search.frontier.offer(draft);
        }
    }
}

fn vectors<'a>(task: &'a Task) -> impl Iterator<Item = usize> + 'a {
    task.wanted_inputs().filter(|&input| task.scalars >> input & 1 == 0)
}

/// If only every other piece of the sources is wanted, the sources unzipped in pairs.
pub fn unzipped(search: &mut Search) {
    let (task, mut seed) = (search.task, Vec::new());
    let mut wanted = vectors(task).fold(0, |set, input| set | task.inputs[input].wanted);
    let mut registers: Vec<Id> = vectors(task).map(|input| input as Id).collect();
    let is_unzip = |&one: &Move| TABLES.rhs_lanes(one) == !0 << 32 && TABLES.map(one).is_sorted();
    let unzips = task.moves(task.grain).only_modes().iter().filter(is_unzip);
    let taken_by = |one| set_of(TABLES.map(one)[..32].iter().map(|&from| from.into()));
    while registers.len() > 1
        && let Some(unzip) = unzips.clone().find(|&one| wanted & !taken_by(one) == 0)
    {
        let pack = |pair: &[Id]| Kind::Move(unzip).on(pair[0], pair[pair.len() - 1]);
        registers = registers.chunks(2).map(|pair| push(task, &mut seed, pack(pair))).collect();
        wanted =
            set_of((0..64).filter(|&at| wanted >> position_of(TABLES.map(unzip)[at]) & 1 == 1));
    }
    plan_after(search, &seed);
}

/// The sources merged by selects, where they are wanted at different positions.
pub fn merged(search: &mut Search) {
    let (task, mut seed, mut layers) = (search.task, Vec::new(), Vec::<(Id, u64)>::new());
    for input in vectors(task) {
        let lanes = whole_lanes(touched_lanes(task.inputs[input].wanted, task.grain), task.grain);
        let clashes = SOME.of(lanes.count_ones() as usize);
        match layers.iter_mut().find(|it| (it.1 & lanes).count_ones() as usize <= clashes) {
            Some((id, taken)) => {
                *id = push(task, &mut seed, Kind::Select(lanes & !*taken).on(*id, input as Id));
                *taken |= lanes;
            }
            None => layers.push((input as Id, lanes)),
        }
    }
    plan_after(search, &seed);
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
    if count < SOME.at_least(wants.iter().map(Want::len).sum()) {
        return;
    }
    let reverse = |input: usize| {
        let at = std::array::from_fn(|at| (input * 64 + (at ^ (64 - grain))) as Address);
        Want { lanes: u64::MAX, at }
    };
    let results = bits(backwards & !task.scalars).map(reverse).collect();
    let reversal = Task { results, scalars: 0, ..task.clone() };
    let groups = bitperm::find_groups(&reversal).unwrap_or_default();
    let pool = &mut search.assembly.restart(&[]).pool;
    if let Some(seed) = bitperm::plan(&reversal, &groups, FIRST_PATH_STEPS, pool).first() {
        plan_after(search, &seed.instrs[task.inputs.len()..]);
    }
}

/// Every first instruction, made on all sources alike. A tree search cannot see that two of its
/// branches have one in common.
pub fn first_moves(task: &Task, moves: Moves) -> Vec<Vec<Instr>> {
    let (used, mut seeds) = (Vec::from_iter(task.wanted_inputs().map(|id| id as Id)), Vec::new());
    for one in moves.iter() {
        seeds.push(vectors(task).map(|id| Kind::Move(one).on(id as Id, id as Id)).collect());
        for (&lhs, &rhs) in iproduct!(&used, &used).take_while(|_| used.len() <= SEED_SOURCES) {
            let is_new =
                if lhs == rhs { vectors(task).count() > 1 } else { TABLES.rhs_lanes(one) != 0 };
            seeds.extend(is_new.then(|| vec![Kind::Move(one).on(lhs, rhs)]));
        }
    }
    seeds
}
