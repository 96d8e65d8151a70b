//! Dense permutations of several registers, by a Benes network of selects between them.

use crate::shuffle::search::control::Search;
use crate::shuffle::search::model::*;
use crate::shuffle::search::register::benes::split;

/// Stages between registers, around one permutation inside each. No byte may be wanted twice.
pub fn plan(search: &mut Search) {
    let (wants, how) = (&search.assembly.wants, search.lighter_tactics());
    let used = wants.iter().fold(0, |set, want| set | want.registers());
    let count = wants.len().max(used.count_ones() as usize).next_power_of_two();
    let (mut lanes, mut seen) = (Vec::with_capacity(count * REGISTER_BYTES), vec![0u64; count]);
    for (register, want) in wants.iter().enumerate() {
        for (position, address) in want.entries() {
            let source = (used & !(u64::MAX << register_of(address))).count_ones() as usize;
            if seen[source] >> position_of(address) & 1 == 1 {
                return;
            }
            seen[source] |= 1 << position_of(address);
            let from = source * REGISTER_BYTES + position_of(address);
            lanes.push([from, register * REGISTER_BYTES + position]);
        }
    }
    let stage = |level| split(&mut lanes, REGISTER_BYTES << level, count * REGISTER_BYTES);
    let stages: Vec<_> = (0..count.ilog2()).map(stage).collect();
    let mut middle = vec![Want::NOTHING; count];
    for ([_, place], (_, address)) in lanes.into_iter().zip(wants.iter().flat_map(Want::entries)) {
        middle[place / REGISTER_BYTES].put(position_of(place), address);
    }
    let assembly = search.assembly.restart(&[]);
    let mut registers: Ids = bits(used).map(|id| Some(id as Id)).collect();
    registers.resize(count, None);
    for (level, [inwards, _]) in stages.iter().enumerate() {
        registers = exchange(&mut assembly.pool, &registers, level, inwards);
    }
    assembly.pool.given = assembly.pool.len();
    let Some(mut registers) = assembly.make_all(&middle, how, u32::MAX) else { return };
    for (level, [_, outwards]) in stages.iter().enumerate().rev() {
        registers = exchange(&mut assembly.pool, &registers, level, outwards);
    }
    let result = |(want, id): (&Want, Option<Id>)| id.filter(|_| want.lanes != 0);
    let results: Ids = assembly.wants.iter().zip(registers).map(result).collect();
    search.frontier.offer(assembly.pool.draft(&results));
}

/// The registers once these places have taken the lanes of their partners at this level.
fn exchange(pool: &mut Pool, ids: &[Option<Id>], level: usize, places: &[usize]) -> Ids {
    let mut masks = vec![0u64; ids.len()];
    places.iter().for_each(|&place| masks[place / REGISTER_BYTES] |= 1 << position_of(place));
    let select = |index: usize| match (ids[index], ids[index ^ 1 << level]) {
        (own, _) if masks[index] == 0 => own,
        (Some(lhs), Some(rhs)) => Some(pool.add(pool.select(masks[index]).on(lhs, rhs))),
        (_, partner) => partner,
    };
    (0..ids.len()).map(select).collect()
}
