//! Planning panics if the checker refuses its code, so every call here is a test of that too.

use std::sync::atomic::AtomicBool;

use aiekit_core::hw::modes::Target;
use aiekit_core::hw::slots::Unit;
use aiekit_core::kernel::{
    Axis, Error, Job, Kernel, MEMORY_BYTES, Options, Slot, Step, plan, plan_many, plan_until,
};
use aiekit_core::shuffle::Effort;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::{job, options, transpose};

/// Axes in any order, some repeated, and with gaps after some.
fn jobs(sizes: &'static [usize], gaps: &'static [usize]) -> impl Strategy<Value = Job> {
    let axis = (select(sizes), select(gaps), select(gaps), prop::bool::weighted(0.15));
    let axes = prop::collection::vec(axis, 1..5).prop_flat_map(|axes| {
        (Just((0..axes.len()).collect::<Vec<_>>()).prop_shuffle(), Just(axes))
    });
    (select(&[1, 2, 4, 8][..]), axes).prop_filter_map("too large", |(width, (order, drawn))| {
        let mut axes: Vec<_> = drawn.iter().map(|&(size, ..)| Axis::new(size, 0, 0)).collect();
        let (mut from, mut to) = (1, 1);
        for (axis, &(size, gap, ..)) in axes.iter_mut().zip(&drawn).filter(|(_, drawn)| !drawn.3) {
            (axis.from, from) = (from, from * size + gap);
        }
        for at in order {
            (axes[at].to, to) = (to, to * drawn[at].0 + drawn[at].2);
        }
        Job::new(width, axes).ok().filter(|job| job.in_bytes() + job.out_bytes() <= 8192)
    })
}

fn any_options() -> impl Strategy<Value = Options> {
    (select(&Target::ALL[..]), any::<bool>()).prop_map(|(target, dma)| options(target, dma))
}

/// The job done an element at a time.
fn by_hand(job: &Job, axes: &[Axis], input: &[u8], output: &mut [u8]) {
    let width = job.elem_bytes();
    let Some((axis, rest)) = axes.split_first() else {
        return output[..width].copy_from_slice(&input[..width]);
    };
    for at in (0..axis.size).map(|index| index * width) {
        by_hand(job, rest, &input[at * axis.from..], &mut output[at * axis.to..]);
    }
}

fn assert_laws(job: &Job, options: Options) -> Kernel {
    let kernel = plan(job, options);
    let input: Vec<u8> = (0..job.in_bytes()).map(|at| (at % 251 + at / 251) as u8).collect();
    let mut expected = vec![0xa5; job.out_bytes()];
    let found = kernel.apply(&input, Some(&expected)).unwrap();
    by_hand(job, job.axes(), &input, &mut expected);
    assert!(found == expected, "wrong bytes for {job:?}");
    assert!(kernel.lower_bound().cycles <= kernel.cycles());
    assert_eq!(Kernel::from_json(&kernel.to_json()).unwrap(), kernel);
    let code = kernel.code();
    assert!(options.dma || code.dma_in.is_none() && code.dma_out.is_none());
    let room = MEMORY_BYTES - kernel.core_in_bytes() - kernel.core_out_bytes();
    assert!(code.scratch_bytes <= room.max(1024));
    kernel
}

fn has_scalars(kernel: &Kernel) -> bool {
    let mut steps = kernel.code().nests.iter().flat_map(|nest| &nest.body);
    steps.any(|step| matches!(step, Step::Copy { .. }))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48, rng_seed: RngSeed::Fixed(13), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn powers_of_two_take_at_most_four_cycles_a_register(
        job in jobs(&[2, 4, 8, 16, 32], &[0]), options in any_options()
    ) {
        let kernel = assert_laws(&job, options);
        prop_assert!(kernel.cycles() <= 4 * job.out_bytes().div_ceil(64) + 14);
    }

    #[test]
    fn odd_sizes_need_scalars_only_for_a_ragged_end(
        job in jobs(&[1, 2, 3, 4, 5, 6, 7, 8, 12, 16, 19, 24], &[0]), options in any_options()
    ) {
        let kernel = assert_laws(&job, options);
        prop_assert!(!has_scalars(&kernel) || (job.in_bytes() | job.out_bytes()) % 16 != 0);
    }

    #[test]
    fn windows_keep_their_gaps(
        job in jobs(&[2, 3, 4, 8, 16, 20], &[0, 0, 1, 4, 16]), options in any_options()
    ) {
        assert_laws(&job, options);
    }

    #[test]
    fn dma_never_slows_a_kernel(job in jobs(&[2, 3, 4, 8, 16], &[0]), target in select(&Target::ALL[..])) {
        let [with, without] = [true, false].map(|dma| plan(&job, options(target, dma)));
        prop_assert!(with.cycles() <= without.cycles());
    }
}

#[test]
fn each_technique_gives_its_cycles() {
    let packing = job(2, &[16, 4, 8, 8], &[0, 1, 2, 3], &[0, 2, 1, 3]);
    for (technique, job, cycles) in [
        ("whole registers", transpose(2, 512, 2), 42),
        ("halves on both sides", transpose(4, 64, 64), 522),
        ("a mix of recipes", packing, 186),
        ("an exchange in place", transpose(2, 16, 16), 26),
        ("a trip through scratch in every other tile", transpose(2, 64, 64), 330),
        ("32 rows inside 12 registers", transpose(1, 64, 64), 202),
        ("an odd factor", transpose(4, 3, 512), 298),
        ("repeats inside the tile", job(1, &[256, 4], &[0], &[1, 0]), 26),
        ("a single half", transpose(1, 8, 4), 11),
    ] {
        let found = assert_laws(&job, Options::default()).cycles();
        assert!(found <= cycles, "{technique}: {found} cycles, where {cycles} are known");
    }
}

#[test]
fn two_odd_sides_go_through_scratch_and_beat_the_stream() {
    for job in [transpose(1, 80, 112), transpose(2, 56, 56), transpose(2, 49, 64)] {
        let kernel = assert_laws(&job, Options::default());
        assert!(kernel.cycles() <= 8 * job.out_bytes() / 64, "{job:?}: {}", kernel.cycles());
        assert!(!has_scalars(&kernel));
    }
}

#[test]
fn the_largest_and_the_most_awkward_tiles_get_a_kernel() {
    assert_eq!(assert_laws(&transpose(2, 128, 128), Options::default()).code().scratch_bytes, 512);
    // Rather than scalars, a neighbour's memory.
    let crowded = plan(&job(4, &[4, 14, 7, 14], &[0, 1, 2, 3], &[0, 2, 1, 3]), Options::default());
    assert!(!has_scalars(&crowded) && crowded.code().scratch_bytes >= crowded.job().out_bytes());
    assert!(has_scalars(&assert_laws(&transpose(1, 181, 181), Options::default())));
    assert_eq!(assert_laws(&Job::new(1, Vec::new()).unwrap(), Options::default()).cycles(), 11);
}

#[test]
fn dma_leaves_the_core_only_the_bytes_inside_words() {
    let with_dma = options(Target::Aie2p, true);
    let kernel = assert_laws(&transpose(2, 64, 64), with_dma);
    assert_eq!(kernel.code().dma_in, Some(vec![(32, 1), (64, 32)]));
    assert_eq!((kernel.cycles(), kernel.lower_bound().cycles), (138, 138));
    // Three channels straddle words, yet DMA takes over most of the work.
    assert!(assert_laws(&transpose(2, 512, 3), with_dma).cycles() <= 2 * 48 + 10);
}

#[test]
fn one_transfer_is_preferred_to_two_and_two_to_a_core() {
    let sides = |job: &Job| {
        let kernel = assert_laws(job, options(Target::Aie2p, true));
        assert_eq!((kernel.cycles(), kernel.lower_bound().slot), (0, None));
        (kernel.code().dma_in.is_some(), kernel.code().dma_out.is_some())
    };
    assert_eq!(sides(&job(2, &[16, 4, 8, 8], &[0, 1, 2, 3], &[0, 2, 1, 3])), (true, false));
    assert_eq!(sides(&job(4, &[4; 5], &[0, 1, 2, 3, 4], &[4, 3, 2, 1, 0])), (true, true));
    // A run of 2048 words is longer than a dimension can be.
    assert_eq!(sides(&transpose(4, 2048, 2)), (true, false));
}

#[test]
fn the_bound_names_what_limits_it() {
    let bound = |job: &Job| plan(job, Options::default()).lower_bound();
    assert_eq!(bound(&transpose(2, 512, 2)).slot, Some(Slot::Issue(Unit::Store)));
    // Each of the 4096 bytes must be merged 5 times, of which a cycle does at most 170.67 / 64.
    let transposing = bound(&transpose(1, 64, 64));
    assert_eq!((transposing.cycles, transposing.slot), (146, Some(Slot::Issue(Unit::Move))));
    let every_other = Job::new(8, vec![Axis::new(64, 2, 1)]).unwrap();
    assert_eq!(bound(&every_other).slot.map(Slot::name), Some("in"));
}

#[test]
fn more_effort_is_never_slower() {
    for job in [transpose(1, 128, 3), job(2, &[16, 3, 8], &[0, 1, 2], &[0, 2, 1])] {
        let thorough = assert_laws(&job, Options { effort: Effort::Max, ..Options::default() });
        assert!(thorough.cycles() <= plan(&job, Options::default()).cycles());
    }
}

#[test]
fn a_batch_answers_in_order_on_any_number_of_threads_and_can_be_stopped() {
    let jobs =
        [transpose(2, 32, 32), transpose(4, 3, 64), transpose(2, 32, 32), transpose(1, 5, 7)];
    let (batch, options) = (jobs.each_ref(), Options::default());
    let alone = Vec::from(batch.map(|job| plan(job, options)));
    for threads in [None, Some(1), Some(0), Some(usize::MAX)] {
        let planned = plan_many(&batch, options, threads, &AtomicBool::new(false)).unwrap();
        assert_eq!(planned.as_ref(), Some(&alone));
    }
    let stop = AtomicBool::new(true);
    assert_eq!(plan_many(&batch, options, None, &stop).unwrap(), None);
    assert_eq!(plan_until(&jobs[1], options, &stop), None);
}

#[test]
fn impossible_jobs_are_refused() {
    let refusal = |width, axes: &[Axis]| Job::new(width, axes.to_vec()).unwrap_err();
    assert!(matches!(refusal(3, &[]), Error::Width(3)));
    assert!(matches!(refusal(1, &[Axis::new(0, 1, 1)]), Error::EmptyAxis(0)));
    assert!(matches!(refusal(1, &[Axis::new(32769, 1, 1)]), Error::TooLarge { bytes: 65538 }));
    let huge = Axis::new(usize::MAX, usize::MAX, usize::MAX);
    assert!(matches!(refusal(8, &[huge; 3]), Error::TooLarge { .. }));
    let overlapping = [Axis::new(4, 8, 7), Axis::new(8, 1, 1)];
    assert!(matches!(refusal(1, &overlapping), Error::Overlap { axis: 0, stride: 7, span: 8 }));
}
