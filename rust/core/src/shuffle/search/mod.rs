//! The searches. `schedule` says in which order they run, and for how many steps.

mod assembly;
mod benes;
mod bitperm;
mod bound;
mod budget;
mod chain;
mod draft;
mod frontier;
mod instr;
mod ladder;
mod masks;
mod moves;
mod polish;
mod pool;
mod recipe;
mod register;
mod retry;
mod schedule;
mod seeds;
mod step;
mod stream;
mod task;
mod tree;
mod want;
mod zips;

use super::{Answer, Gather, Op, Options, simulate};

/// Plans for the gather, cheapest first, and a bound on all others.
///
/// With all ops there is always a plan. The answer is the same on every machine.
pub fn candidates(gather: &Gather, options: Options) -> Answer {
    let task = task::Task::new(gather, options);
    if task.scalars != 0 && !task.allows(Op::Splat) {
        return Answer { plans: Vec::new(), lower_bound: 0 };
    }
    let (drafts, lower_bound) = schedule::run(&task);
    let mut plans: Vec<_> = drafts.iter().map(|draft| draft.to_plan(&task)).collect();
    plans.retain(|plan| simulate(gather, plan, options.target));
    debug_assert_eq!(plans.len(), drafts.len(), "a wrong plan for {}", gather.to_json());
    Answer { plans, lower_bound }
}
