//! The searches, and the order in which they run.

mod chain;
mod draft;
mod instr;
mod masks;
mod moves;
mod pool;
mod recipe;
mod step;
mod task;
mod tree;
mod want;

use super::{Answer, Gather, Options, simulate};

/// Plans for the gather, cheapest first, and a bound on all others.
pub fn candidates(gather: &Gather, options: Options) -> Answer {
    let task = task::Task::new(gather, options);
    let mut pool = pool::Pool::new(&task, task.grain);
    let mut pad = recipe::Sketchpad::default();
    let repertoire = step::Repertoire::full(&pool);
    let prices = recipe::Prices::INSTRUCTIONS;
    let mut results = Vec::new();
    for want in task.results_at(task.grain) {
        if want.lanes == 0 {
            results.push(None);
            continue;
        }
        let loaded = moves::Moves::default();
        let chained = chain::Chain::new(&pool, repertoire, 4).solve(&want, loaded, 256, &mut pad);
        let bound = chained.map_or(u32::MAX, |recipe| prices.score(&recipe, loaded));
        let breadth = tree::Breadth::Modes;
        let mut tree =
            tree::Tree { pool: &pool, pad: &mut pad, repertoire, breadth, prices, steps: 20_000 };
        let Some(recipe) = tree.solve(&want, 3, loaded, bound).or(chained) else {
            return Answer { plans: Vec::new(), lower_bound: 0 };
        };
        results.push(Some(pad.build(recipe, &mut pool)));
    }
    let mut plans = vec![draft::Draft::new(&task, &pool.instrs, &results).to_plan(&task)];
    plans.retain(|plan| simulate(gather, plan, options.target));
    Answer { plans, lower_bound: 0 }
}
