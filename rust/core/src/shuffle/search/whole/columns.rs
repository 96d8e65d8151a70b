//! Dense permutations of several registers, by a Benes network of selects between them.

use crate::hw::modes::REGISTER_BYTES;
use crate::shuffle::search::control::Search;
use crate::shuffle::search::model::*;
use crate::shuffle::search::register::benes::split;

pub fn plan(search: &mut Search) {
    let Some(columns) = Columns::new(&search.assembly.wants) else { return };
    let (tactics, levels) = (search.lighter_tactics(), 0..columns.stages.len());
    let assembly = search.assembly.restart();
    levels.clone().fold(columns.sources.clone(), |registers, level| {
        columns.exchange(&mut assembly.pool, &registers, level, 0)
    });
    assembly.pool.given = assembly.pool.len();
    let Some(middle) = assembly.make_all(&columns.middle, tactics, u32::MAX) else { return };
    let last = levels.rev().fold(middle, |registers, level| {
        columns.exchange(&mut assembly.pool, &registers, level, 1)
    });
    let results: Vec<_> =
        assembly.wants.iter().zip(last).map(|(want, id)| id.filter(|_| want.lanes != 0)).collect();
    search.offer(Some(search.assembly.draft(&results)));
}

/// The stages between registers of a permutation, around one permutation inside each register.
struct Columns {
    sources: Vec<Option<Id>>,
    /// Outermost first: at each end, for each register, the lanes that come from its partner.
    stages: Vec<[Vec<u64>; 2]>,
    /// What each register must hold between the two sides.
    middle: Vec<Want>,
}

impl Columns {
    /// None if some byte is wanted twice.
    fn new(results: &[Want]) -> Option<Columns> {
        let used: Vec<usize> =
            bits(results.iter().fold(0, |set, want| set | want.registers())).collect();
        let count = used.len().max(results.len()).next_power_of_two();
        let (mut lanes, mut addresses, mut seen) = (Vec::new(), Vec::new(), vec![0u64; count]);
        for (register, want) in results.iter().enumerate() {
            for (position, address) in want.entries() {
                let source = used.binary_search(&register_of(address)).ok()?;
                if seen[source] >> position_of(address) & 1 == 1 {
                    return None;
                }
                seen[source] |= 1 << position_of(address);
                lanes.push([
                    source * REGISTER_BYTES + position_of(address),
                    register * REGISTER_BYTES + position,
                ]);
                addresses.push(address);
            }
        }
        let masks = |places: Vec<usize>| {
            let mut masks = vec![0u64; count];
            places
                .into_iter()
                .for_each(|place| masks[place / REGISTER_BYTES] |= 1 << position_of(place));
            masks
        };
        let stages = (0..count.ilog2()).map(|level| {
            split(&mut lanes, REGISTER_BYTES << level, count * REGISTER_BYTES).map(masks)
        });
        let stages = stages.collect();
        let mut middle = vec![Want::NOTHING; count];
        for ([_, place], address) in lanes.into_iter().zip(addresses) {
            middle[place / REGISTER_BYTES].put(position_of(place), address);
        }
        Some(Columns {
            sources: (0..count).map(|index| used.get(index).map(|&input| input as Id)).collect(),
            stages,
            middle,
        })
    }

    fn exchange(
        &self,
        pool: &mut Pool,
        registers: &[Option<Id>],
        level: usize,
        end: usize,
    ) -> Vec<Option<Id>> {
        let select =
            |(index, &mask): (usize, &u64)| match (registers[index], registers[index ^ 1 << level])
            {
                (own, _) if mask == 0 => own,
                (Some(lhs), Some(rhs)) => Some(pool.add_select(mask, lhs, rhs)),
                (_, partner) => partner,
            };
        self.stages[level][end].iter().enumerate().map(select).collect()
    }
}
