//! Lower bounds on the cycles of any kernel for a job. docs/internals/kernels.md has the arguments.

use itertools::Itertools;

use super::{Buffer, Job, LOOP_ENTRY_CYCLES, Slot};
use crate::hw::modes::{REGISTER_BYTES, Target};
use crate::hw::slots::{HALF_BYTES, QUARTER_BYTES, Unit, WORD_BYTES, widest_access_bytes};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bound {
    pub cycles: usize,
    /// What has that much work; none where DMA might do it all.
    pub slot: Option<Slot>,
}

pub fn copy_cycles(job: &Job, target: Target) -> usize {
    job.written_bytes().div_ceil(widest_access_bytes(target)) + LOOP_ENTRY_CYCLES
}

pub fn lower_bound(job: &Job, target: Target, with_dma: bool) -> Bound {
    let sources = job.sources();
    let store = Slot::Issue(Unit::Store);
    if with_dma {
        return match needs_core(job, &sources) {
            true => Bound { cycles: copy_cycles(job, target), slot: Some(store) },
            false => Bound { cycles: 0, slot: None },
        };
    }
    let width = widest_access_bytes(target);
    let stores = sources.chunks(width).filter(|chunk| chunk.iter().any(Option::is_some)).count();
    let mut is_read = vec![false; job.in_bytes().div_ceil(width)];
    sources.iter().flatten().for_each(|&byte| is_read[byte as usize / width] = true);
    let loads = is_read.iter().filter(|&&is_read| is_read).count();
    let bounds = [
        (merging_cycles(job, &sources, width), Slot::Issue(Unit::Move)),
        (loads, Slot::Bank(Buffer::In)),
        (stores, store),
    ];
    let (cycles, slot) = bounds.into_iter().max_by_key(|&(cycles, _)| cycles).expect("not empty");
    Bound { cycles: cycles + LOOP_ENTRY_CYCLES, slot: Some(slot) }
}

/// DMA moves whole words, and reads the first of them only once, since no stride is 0.
fn needs_core(job: &Job, sources: &[Option<u32>]) -> bool {
    let is_whole = |word: &[Option<u32>]| match word[0] {
        None => word.iter().all(Option::is_none),
        Some(first) => {
            let bytes = (first..).take(WORD_BYTES).map(Some);
            (first as usize).is_multiple_of(WORD_BYTES) && word.iter().copied().eq(bytes)
        }
    };
    job.axes().iter().any(|axis| axis.size > 1 && axis.from == 0)
        || !sources.chunks(WORD_BYTES).all(is_whole)
}

/// Only moves and narrow stores mix bytes of different halves, and each only so much.
fn merging_cycles(job: &Job, sources: &[Option<u32>], width: usize) -> usize {
    let mut is_followed = vec![false; job.in_bytes()];
    let mut entropy = 0.0;
    for half in sources.chunks(HALF_BYTES) {
        let bytes = half.iter().flatten().map(|&byte| byte as usize);
        let bytes = bytes.filter(|&byte| !std::mem::replace(&mut is_followed[byte], true));
        let origins = bytes.map(|byte| byte / HALF_BYTES).sorted_unstable();
        let count = origins.len() as f64;
        let shares = origins.dedup_with_count().map(|(share, _)| share as f64);
        entropy += shares.map(|share| share * (count / share).log2()).sum::<f64>();
    }
    let per_move = 2.0 * REGISTER_BYTES as f64;
    // A narrow store takes the store slot for longer than its bytes would in a wide one.
    let per_spare_store = HALF_BYTES as f64 / (1.0 - QUARTER_BYTES as f64 / width as f64);
    let wide_stores = job.written_bytes() as f64 / width as f64;
    let cycles = (entropy + per_spare_store * wide_stores) / (per_move + per_spare_store);
    (cycles - 1e-6).ceil() as usize
}
