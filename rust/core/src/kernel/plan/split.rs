//! Which splits between DMA and the core are planned in full.

use std::sync::atomic::AtomicBool;

use itertools::Itertools;

use super::dma::{self, Split, Transfers};
use super::limits::Limits;
use super::pass::byte_axes;
use super::planner::Planner;
use super::{Options, planes};
use crate::kernel::bound::{copy_cycles, lower_bound};
use crate::kernel::{Code, Job};

pub fn code(job: &Job, options: Options, stop: &AtomicBool) -> Code {
    let (target, limits) = (options.target, Limits::of(options.effort));
    let axes = byte_axes(job);
    let core_alone = |limits| Planner::new(target, limits, stop).any_code(job, Split::none(&axes));
    if !options.dma {
        return core_alone(limits);
    }
    let (mut best, mut tried) = (None::<Code>, Vec::new());
    let copy = copy_cycles(job, target);
    // Says whether nothing can be faster.
    let mut consider = |split: &Split| {
        if !tried.contains(split) {
            let limits = limits.for_a_split().beating(best.as_ref());
            let code = Planner::new(target, limits, stop).vector_code(job, split);
            best = best.take().into_iter().chain(code).min_by_key(Code::cycles);
            tried.push(split.clone());
        }
        best.as_ref().is_some_and(|best| best.cycles() <= copy)
    };
    let may_need_no_core = lower_bound(job, target, true).cycles == 0;
    let mut transfers = Transfers::new(&axes);
    for cuts in 0..=dma::MAX_CUTS {
        transfers.add(cuts);
        if let Some(split) = may_need_no_core.then(|| transfers.without_core()).flatten() {
            let Split { dma_in, dma_out, .. } = split;
            return Code { target, dma_in, dma_out, ..Code::default() };
        }
        if cuts == dma::MAX_CUTS {
            let promising = |transfers: &Transfers| transfers.promising(target, limits.splits);
            let mut ranked = promising(&transfers);
            if ranked.iter().any(|(estimate, split)| *estimate == dma::COPY && consider(split)) {
                break;
            }
            let joined = Transfers::with_joined_axes(&axes).flat_map(|joined| promising(&joined));
            let joined = joined.filter(|&(estimate, _)| estimate < dma::ODD);
            ranked.extend(joined.sorted_by_key(|&(estimate, _)| estimate).take(limits.splits));
            ranked.sort_by_key(|&(estimate, _)| estimate);
            let ranked = ranked.into_iter().map(|(_, split)| split);
            let planes = planes::splits(&axes).into_iter().take(limits.splits);
            ranked.chain(planes).any(|split| consider(&split));
        } else if !may_need_no_core {
            let mut ranked = transfers.promising(target, limits.splits).into_iter();
            if ranked.any(|(estimate, split)| estimate == dma::COPY && consider(&split)) {
                break;
            }
        }
    }
    match best {
        Some(best) if best.cycles() <= lower_bound(job, target, false).cycles => best,
        _ => [core_alone(limits.beating(best.as_ref()))]
            .into_iter()
            .chain(best)
            .min_by_key(Code::cycles)
            .expect("not empty"),
    }
}
