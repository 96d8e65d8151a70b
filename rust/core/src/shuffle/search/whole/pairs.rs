//! Results made two at a time, from one register that holds the lanes of both.
//!
//! Repeated or free lanes leave room for that. The two results are then the halves of a transpose
//! of that register, or one is the register and the other a move of it. So the hard work is done
//! once, where planning the results in turn would do it twice.

use crate::shuffle::search::control::Search;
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
    let (wants, moves) = (&search.assembly.wants, search.tactics().repertoire.moves);
    let halves = moves.transposes().map(|modes| [modes.iter().next(), modes.iter().last()]);
    let moved = moves.iter().filter(|_| !search.shape.is_full);
    let moved = moved.flat_map(|one| [[None, Some(one)], [Some(one), None]]);
    let option = |spread: Spread| {
        let commons = wants.chunks(2).map(|pair| fold(pair, spread)).collect::<Option<Vec<_>>>()?;
        Some((commons.iter().map(guess_cost).sum::<usize>(), spread, commons))
    };
    let mut options: Vec<_> = halves.chain(moved).filter_map(option).collect();
    options.sort_by_key(|option| option.0);
    for (_, spread, commons) in options.into_iter().take(GUESSES) {
        let spreads = search.assembly.wants.iter().zip(spread.iter().cycle());
        let last = spreads.filter(|(want, one)| want.lanes != 0 && one.is_some()).count();
        let (how, bound) = (search.tactics(), search.bound_before(last));
        let assembly = search.assembly.restart(&[]);
        let Some(made) = assembly.make_all(&commons, how, bound) else { continue };
        let result = |index: usize| {
            let id = made[index / 2].filter(|_| assembly.wants[index].lanes != 0)?;
            Some(spread[index % 2].map_or(id, |one| assembly.pool.add(Kind::Move(one).on(id, id))))
        };
        let results: Vec<_> = (0..search.task.results.len()).map(result).collect();
        search.frontier.offer(assembly.pool.draft(&results));
    }
}
