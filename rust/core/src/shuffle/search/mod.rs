//! The searches. `strategy` says in which order they run, and for how many steps.

mod exact;
mod improve;
mod limits;
mod model;
mod register;
mod strategy;
mod whole;

use super::{Answer, Gather, Op, Options, simulate};

/// Plans for the gather, cheapest first, and a bound on all others.
///
/// With all ops there is always a plan. The answer is the same on every machine.
pub fn candidates(gather: &Gather, options: Options) -> Answer {
    let task = model::task::Task::new(gather, options);
    if task.scalars != 0 && !task.allows(Op::Splat) {
        return Answer { plans: Vec::new(), lower_bound: 0 };
    }
    let (drafts, lower_bound) = strategy::run(&task);
    let mut plans: Vec<_> = drafts.iter().map(|draft| draft.to_plan(&task)).collect();
    plans.retain(|plan| simulate(gather, plan, options.target));
    debug_assert_eq!(plans.len(), drafts.len(), "a wrong plan for {}", gather.to_json());
    Answer { plans, lower_bound }
}
