//! The searches. `strategy` lists them in the order in which they run, and `limits` says how far.

mod control;
mod exact;
mod improve;
mod limits;
mod model;
mod register;
mod report;
mod strategy;
mod whole;

use std::sync::atomic::AtomicBool;

pub use report::{Argument, Attempt, Report, Stop};

use super::{Answer, Gather, Options, simulate};
use model::{Meter, Task};

/// Plans for the gather, cheapest first, and a bound on all others.
///
/// With all ops there is always a plan. The answer is the same on every machine.
pub fn candidates(gather: &Gather, options: Options) -> Answer {
    candidates_until(gather, options, &AtomicBool::new(false)).expect("nothing stops it")
}

/// As [`candidates`], but gives up within milliseconds once another thread sets `stop`.
pub fn candidates_until(gather: &Gather, options: Options, stop: &AtomicBool) -> Option<Answer> {
    let meter = Meter::new(stop);
    let mut answer = control::run(&Task::new(gather, options, &meter))?;
    let found = answer.plans.len();
    answer.plans.retain(|plan| simulate(gather, plan, options.target));
    answer.report.wrong_plans = found - answer.plans.len();
    debug_assert_eq!(answer.report.wrong_plans, 0, "a wrong plan for {}", gather.to_json());
    Some(answer)
}
