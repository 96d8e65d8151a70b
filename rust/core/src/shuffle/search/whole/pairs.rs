//! Results made two at a time, from one register that holds the lanes of both.
//!
//! Repeated or free lanes leave room for that. The two results are then the halves of a transpose
//! of that register, or one is the register and the other a move of it. So the hard work is done
//! once, where planning the results in turn would do it twice.

use crate::shuffle::search::control::Search;
use crate::shuffle::search::limits::*;
use crate::shuffle::search::model::*;
use crate::shuffle::search::register::guess_cost;

/// How each of two results follows from their common register; with no move, it is that register.
type Spread = [Option<Move>; 2];

/// The common register, if the results ask for no two different bytes at one of its positions.
fn fold(pair: &[Want], spread: Spread) -> Option<Want> {
    let mut common = Want::NOTHING;
    let undo = |(want, one): (&Want, Option<Move>)| {
        common.take_in(want.through(one.map_or(&IDENTITY, |one| TABLES.map(one)), want.lanes))
    };
    pair.iter().zip(spread).all(undo).then_some(common)
}

pub fn plan(search: &mut Search) {
    let (wants, moves) = (&search.assembly.wants, search.assembly.repertoire().moves);
    let halves = moves.transposes().map(|modes| [modes.iter().next(), modes.iter().last()]);
    let moved = moves
        .iter()
        .flat_map(|one| [[None, Some(one)], [Some(one), None]])
        .filter(|_| !search.shape.is_full);
    let option = |spread: Spread| {
        let commons = wants.chunks(2).map(|pair| fold(pair, spread)).collect::<Option<Vec<_>>>()?;
        Some((commons.iter().map(guess_cost).sum::<usize>(), spread, commons))
    };
    let mut options: Vec<_> = halves.chain(moved).filter_map(option).collect();
    options.sort_by_key(|option| option.0);
    for (_, spread, commons) in options.into_iter().take(GUESSES) {
        let (tactics, bound) = (search.tactics(), search.bound());
        let assembly = search.assembly.restart();
        let spreads = assembly.wants.iter().zip(spread.iter().cycle());
        let last = spreads.filter(|(want, one)| want.lanes != 0 && one.is_some()).count();
        let Some(made) =
            assembly.make_all(&commons, tactics, bound.saturating_sub(tactics.prices.of(last, 0)))
        else {
            continue;
        };
        let result = |index: usize| {
            let common = made[index / 2].filter(|_| assembly.wants[index].lanes != 0)?;
            let instr = |one| Instr { kind: Kind::Move(one), lhs: common, rhs: common };
            Some(spread[index % 2].map_or(common, |one| assembly.pool.add(instr(one))))
        };
        let results: Vec<_> = (0..search.task.results.len()).map(result).collect();
        search.offer(Some(search.assembly.draft(&results)));
    }
}
