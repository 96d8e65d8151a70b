//! Moves each source's lanes to their places in all results at once, and then selects.

use crate::shuffle::search::control::Search;
use crate::shuffle::search::model::*;

pub fn plan(search: &mut Search) {
    // Each layer holds lanes of one source, and each result takes some lanes of some layers.
    let mut layers: Vec<Want> = Vec::new();
    let mut parts: Vec<Vec<(usize, u64)>> = Vec::new();
    let source = |want: &Want| register_of(want.at[first(want.lanes)]);
    for want in &search.assembly.wants {
        let place = |lanes: u64| {
            let piece = want.only(lanes);
            let fits = |layer: &Want| source(layer) == source(&piece) && layer.agrees_with(&piece);
            let layer = layers.iter().position(fits).unwrap_or(layers.len());
            layers.resize(layers.len().max(layer + 1), Want::NOTHING);
            layers[layer].take_in(piece.view());
            (layer, lanes)
        };
        parts.push(want.lanes_by_source().into_iter().map(place).collect());
    }
    let selects: usize = parts.iter().map(|parts| parts.len().saturating_sub(1)).sum();
    let (how, bound) = (search.lighter_tactics(), search.bound_before(selects));
    let assembly = search.assembly.restart(&[]);
    let Some(moved) = assembly.make_all(&layers, how, bound) else { return };
    let join = |parts: &Vec<(usize, u64)>| -> Option<Id> {
        let (&(first, _), rest) = parts.split_first()?;
        rest.iter().try_fold(moved[first]?, |lhs, &(layer, lanes)| {
            Some(assembly.pool.add(assembly.pool.select(lanes).on(lhs, moved[layer]?)))
        })
    };
    let results: Vec<_> = parts.iter().map(join).collect();
    search.frontier.offer(assembly.pool.draft(&results));
}
