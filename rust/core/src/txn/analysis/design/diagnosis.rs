//! From a wait to the first thing that it lacks.

use super::Design;
use super::cause::{Cause, Chain, Need};
use super::flow::{Flaw, Flow};
use super::problems::Awaited;
use super::routes::Endpoint;
use super::setting::Setting;
use super::trial::{Trial, Wait};
use crate::hw::dma::Channel;
use crate::hw::switches::Bundle;
use crate::txn::analysis::replay::Replay;
use crate::txn::{Op, Stream};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The wait cannot end, whatever the cores do.
    Stalls,
    /// Something is missing that it may depend on.
    Suspect,
    /// Nothing is missing as far as the cores.
    UpToCores,
    /// It depends on no core, and ends.
    Ends,
}

#[derive(Clone, Debug)]
pub struct Diagnosis {
    pub op: u32,
    pub on: Awaited,
    pub verdict: Verdict,
    pub chain: Option<Chain>,
    /// Whether the array's state before the stream's own writes is presumed.
    pub presumed: bool,
    /// The array at that moment, without its tasks.
    pub design: Design,
}

/// Of the first wait up to `op` that cannot end, or else of the wait at or beside `op`, since the
/// firmware's index may be off by one. Without an `op`, that is the last wait.
pub fn diagnose(stream: &Stream, setting: &Setting, op: Option<u32>) -> Option<Diagnosis> {
    let setting = setting.completed(stream);
    let (mut trial, mut replay) = (Trial::new(&setting, stream), Replay::default());
    let target = op.unwrap_or(u32::MAX);
    for at in stream.ops().take_while(|at| at.index <= target.saturating_add(1)) {
        let settled = |wait: &Wait| wait.op == target && at.index > target;
        let stalled = trial.wait.as_ref().is_some_and(|wait| wait.stall.is_some());
        let leaves = at.index >= target && matches!(at.op, Op::LoadPdi { .. });
        if stalled || leaves || trial.wait.as_ref().is_some_and(settled) {
            break;
        }
        trial.step(&mut replay, &at);
    }
    let near = |wait: &Wait| wait.stall.is_some() || op.is_none_or(|op| wait.op + 1 >= op);
    let Wait { op, on, stall } = trial.wait.take().filter(near)?;
    let (flow, presumed, flaws) = trial.conclude()?;
    let (verdict, chain) = match (stall, on) {
        (Some(chain), _) => (Verdict::Stalls, Some(*chain)),
        (None, Awaited::Channel(channel)) => beyond_the_counts(&flow, channel, &flaws),
        (None, Awaited::Lock(_)) => return None,
    };
    let Flow { array, routes, .. } = *flow;
    let design = Design { array, routes: routes.into_owned(), ..Design::default() };
    Some(Diagnosis { op, on, verdict, chain, presumed, design })
}

/// The counts let the wait end, but they take every core to do its best.
fn beyond_the_counts(flow: &Flow, awaited: Channel, flaws: &[Flaw]) -> (Verdict, Option<Chain>) {
    if let Some(cause) = flow.token_gap(awaited.tile) {
        return (Verdict::Suspect, Some(Chain { needs: Vec::new(), cause }));
    }
    let dependencies = flow.dependencies([awaited].into_iter());
    let chain = |end, cause| Some(Chain { needs: dependencies.path(end)?, cause });
    let is_core = |end: &&Endpoint| end.is(Bundle::Core) && flow.is_active(**end);
    let Some(&core) = dependencies.order.iter().find(is_core) else {
        return (Verdict::Ends, None);
    };
    let suspects = flaws.iter().filter_map(|flaw| {
        let at_fault = flaw.cause.place().0.and_then(|end| chain(end, flaw.cause));
        at_fault.or_else(|| chain(Endpoint::Dma(flaw.channel), flaw.cause))
    });
    // A channel without a task may only be getting it later.
    let doubt = |chain: &Chain| {
        let far_fetched = chain.needs.iter().any(Need::is_far_fetched);
        (far_fetched, matches!(chain.cause, Cause::NotStarted(_)), chain.needs.len())
    };
    match suspects.min_by_key(doubt) {
        Some(chain) => (Verdict::Suspect, Some(chain)),
        None => (Verdict::UpToCores, chain(core, Cause::Core(core.tile()))),
    }
}
