//! Plans a kernel: the split with DMA, then passes, their tiles, each tile's code, and the loops.
//!
//! Every limit is a count, so the answer is the same on every machine.

mod dma;
mod draft;
mod limits;
mod loops;
mod pass;
mod planes;
mod planner;
mod routes;
mod split;
mod tile;
mod tiling;

use std::sync::atomic::{AtomicBool, Ordering};

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Error, Job, Kernel};
use crate::hw::modes::Target;
use crate::shuffle::Effort;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    pub target: Target,
    /// Whether a memory tile's DMA may reorder words on the way in and out.
    pub dma: bool,
    pub effort: Effort,
}

/// The kernel of the fewest cycles that is found. There always is one.
pub fn plan(job: &Job, options: Options) -> Kernel {
    plan_until(job, options, &AtomicBool::new(false)).expect("nothing stops it")
}

/// None once `stop` is set.
pub fn plan_until(job: &Job, options: Options, stop: &AtomicBool) -> Option<Kernel> {
    let code = split::code(job, options, stop);
    let is_complete = !stop.load(Ordering::Relaxed);
    is_complete.then(|| match Kernel::new(job.clone(), code) {
        Ok(kernel) => kernel,
        Err(fault) => panic!("the planner is wrong for {job:?} with {options:?}: {fault}"),
    })
}

/// Plans each distinct job once, on `threads` threads but never more than there are cores.
/// There are no kernels at all once `stop` is set.
pub fn plan_many(
    jobs: &[&Job],
    options: Options,
    threads: Option<usize>,
    stop: &AtomicBool,
) -> Result<Option<Vec<Kernel>>, Error> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let threads = threads.unwrap_or(cores).clamp(1, cores);
    let distinct = jobs.iter().copied().unique().collect_vec();
    let planned = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?.install(|| {
        // Jobs differ a hundredfold in cost, so each is a task of its own.
        let jobs = distinct.par_iter().with_max_len(1);
        jobs.map(|&job| Some((job, plan_until(job, options, stop)?)))
            .collect::<Option<FxHashMap<_, _>>>()
    });
    Ok(planned.map(|kernels| jobs.iter().map(|job| kernels[job].clone()).collect()))
}
