//! Laws of the planner.

use std::sync::atomic::AtomicBool;

use aiekit_core::hw::modes::Target;
use aiekit_core::shuffle::{
    Effort, Gather, Node, Op, Ops, Options, Plan, Pressure, Source, Stop, apply, candidates,
    candidates_until, simulate,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// Digits of the lane number, reordered, reversed and strided: transposes and their relatives.
fn regular_lanes() -> impl Strategy<Value = Vec<i64>> {
    let axis = (
        prop::sample::select(vec![2i64, 2, 2, 3, 4, 4, 5, 8]),
        prop::sample::select(vec![1i64, 1, 1, 1, -1, 0, 2]),
    );
    prop::collection::vec(axis, 1..5)
        .prop_flat_map(|axes| {
            let mut unit = 1;
            let strided = axes.into_iter().map(|(size, step)| {
                let stride = unit * step;
                unit *= size * step.abs().max(1);
                (size, stride)
            });
            Just(strided.collect::<Vec<_>>()).prop_shuffle()
        })
        .prop_map(|axes| {
            let lanes = axes.iter().fold(vec![0], |lanes, &(size, stride)| {
                lanes
                    .iter()
                    .flat_map(|lane| (0..size).map(move |digit| lane + digit * stride))
                    .collect::<Vec<_>>()
            });
            let least = lanes.iter().copied().min().unwrap_or(0);
            lanes.iter().map(|lane| lane - least).collect()
        })
}

fn gathers() -> impl Strategy<Value = Gather> {
    let permutation =
        (1i64..140).prop_flat_map(|size| Just((0..size).collect::<Vec<_>>()).prop_shuffle());
    let lanes = prop_oneof![4 => regular_lanes(), 1 => permutation, 1 => prop::collection::vec(0i64..90, 1..70)];
    let holes = prop_oneof![2 => Just(0), 1 => any::<u64>(), 1 => Just(0xaaaa_aaaa_aaaa_aaaa)];
    let parts =
        (prop::sample::select(vec![8, 16, 32, 64]), any::<bool>(), lanes, holes, 0i64..3, 0..6);
    parts.prop_filter_map("too large", |(bits, can_splat, lanes, holes, offset, fill)| {
        let size = lanes.iter().max()? + 1 + offset;
        // A hole is poison, or is filled from a scalar.
        let hole = if fill == 0 { size } else { -1 };
        let target = (0..)
            .zip(&lanes)
            .map(|(at, lane)| if holes >> (at % 64) & 1 == 1 { hole } else { lane + offset });
        let sources = match fill {
            1 if size > 1 => vec![Source::vector(size / 2), Source::vector(size - size / 2)],
            _ => vec![Source::vector(size), Source::SCALAR],
        };
        Gather::new(bits, can_splat, sources, target.collect())
            .ok()
            .filter(|gather| gather.result_registers() <= 12)
    })
}

fn options() -> impl Strategy<Value = Options> {
    let without_broadcast = Ops::of(&[Op::Shuffle, Op::Splat, Op::Shift, Op::Select]);
    let ops = prop_oneof![20 => Just(Ops::default()), 5 => Just(without_broadcast), 1 => Just(Ops::of(&[Op::Shuffle, Op::Splat]))];
    (prop::sample::select(Target::ALL.to_vec()), ops).prop_map(|(target, ops)| Options {
        target,
        ops,
        ..Options::default()
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: std::env::var("PROPTEST_CASES").map_or(1500, |cases| cases.parse().unwrap()),
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_gather_gets_plans_that_move_real_bytes(gather in gathers(), options in options()) {
        let answer = candidates(&gather, options);
        let (report, cost) = (&answer.report, answer.plans[0].cost());
        prop_assert_eq!(report.wrong_plans, 0);
        prop_assert!(answer.lower_bound <= cost);
        prop_assert_eq!(report.stop == Stop::Proved, answer.lower_bound == cost);
        prop_assert!(report.attempts.iter().any(|attempt| attempt.strategy == report.winner));
        prop_assert_eq!(report.attempts.iter().filter_map(|attempt| attempt.cost).min(), Some(cost));
        let rank = |plan: &Plan| (plan.cost(), !plan.pressure().fits(options.target));
        prop_assert!(answer.plans.is_sorted_by_key(rank));
        let width = gather.elem_bytes();
        let input: Vec<u8> = (0..gather.labels() * width).map(|byte| (byte * 7 + byte / 256) as u8).collect();
        for plan in &answer.plans {
            prop_assert_eq!(&Plan::from_json(&plan.to_json()).unwrap(), plan);
            let output = apply(&gather, plan, options.target, &input).unwrap();
            for (&label, bytes) in gather.target().iter().zip(output.chunks(width)) {
                prop_assert!(label < 0 || bytes == &input[label as usize * width..][..width]);
            }
        }
    }
}

#[test]
fn the_simulator_rejects_unknown_bytes_and_malformed_nodes() {
    let gather =
        Gather::new(32, false, vec![Source::vector(2), Source::vector(2)], vec![2]).unwrap();
    let gives = |source, last| {
        let plan =
            Plan { nodes: vec![Node::Source { source, chunk: 0 }, last], results: vec![Some(1)] };
        simulate(&gather, &plan, Target::Aie2)
    };
    assert!(gives(1, Node::Shift { lhs: 0, rhs: 0, bytes: 0 }));
    // Label 2 would follow source 0 if sources lay end to end.
    assert!(!gives(0, Node::Shift { lhs: 0, rhs: 0, bytes: 8 }));
    assert!(!gives(1, Node::Shift { lhs: 1, rhs: 0, bytes: 0 }));
    assert!(!gives(1, Node::Splat { label: 2 }));
    assert!(!gives(1, Node::Broadcast { lhs: 0, bits: 128, index: 0 }));
}

#[test]
fn a_copied_plan_does_not_splat_a_lane_that_a_shorter_source_lacks() {
    let lanes = (0..80)
        .map(|lane| 2 + lane / 16 * 16 + (3 - lane / 4 % 4) * 4 + [0, 2, 1, 3][lane as usize % 4]);
    let gather = Gather::new(8, true, vec![Source::vector(82)], lanes.collect()).unwrap();
    let options = Options { ops: Ops::of(&[Op::Shuffle, Op::Splat]), ..Options::default() };
    assert!(simulate(&gather, &candidates(&gather, options).plans[0], options.target));
}

fn transpose(bits: i64, side: i64) -> Gather {
    let lanes = (0..side * side).map(|lane| lane % side * side + lane / side);
    Gather::new(bits, true, vec![Source::vector(side * side)], lanes.collect()).unwrap()
}

#[test]
fn a_transpose_needs_one_register_more_than_it_exchanges() {
    for (bits, side, vectors) in [(16, 16, 9), (32, 16, 17), (16, 32, 33)] {
        let gather = transpose(bits, side);
        let plan = &candidates(&gather, Options::default()).plans[0];
        assert_eq!(plan.pressure(), Pressure { vectors, word_masks: 0, byte_masks: 0 });
        assert_eq!(plan.pressure().fits(Target::Aie2p), vectors <= 12);
    }
}

#[test]
fn reordering_finishes_one_chain_before_it_starts_the_next() {
    let mut nodes: Vec<_> = (0..16).map(|chunk| Node::Source { source: 0, chunk }).collect();
    nodes.extend((0..32).map(|lhs| Node::Shift { lhs, rhs: lhs, bytes: 4 }));
    let plan = Plan { nodes, results: (32..48).map(Some).collect() };
    let lanes = (0..256).map(|lane| lane / 16 * 16 + (lane + 2) % 16).collect();
    let gather = Gather::new(32, false, vec![Source::vector(256)], lanes).unwrap();
    assert_eq!((plan.pressure().vectors, plan.reordered().pressure().vectors), (16, 1));
    assert!(simulate(&gather, &plan.reordered(), Target::Aie2));
}

#[test]
fn masks_of_bytes_and_of_words_compete_for_registers() {
    let fit = |word_masks, byte_masks| {
        Target::ALL.map(|target| Pressure { vectors: 2, word_masks, byte_masks }.masks_fit(target))
    };
    assert_eq!([fit(8, 4), fit(0, 8)], [[true, true]; 2]);
    assert_eq!([fit(9, 0), fit(8, 5), fit(0, 16), fit(16, 8)], [[false, true]; 4]);
    assert_eq!([fit(17, 0), fit(1, 16)], [[false, false]; 2]);
}

#[test]
fn three_passes_a_byte_prove_the_16x16_transpose_of_bytes() {
    let answer = candidates(&transpose(8, 16), Options::default());
    assert_eq!((answer.plans[0].cost(), answer.lower_bound), (12, 12));
    assert_eq!((answer.report.winner, answer.report.argument.name()), ("index bits", "passes"));
}

#[test]
fn a_stopped_search_gives_no_answer() {
    let lanes = (0..4096).map(|lane| lane * lane * 7 / 3 % 4096).collect();
    let gather = Gather::new(8, true, vec![Source::vector(4096)], lanes).unwrap();
    let options = Options { effort: Effort::Max, ..Options::default() };
    assert_eq!(candidates_until(&gather, options, &AtomicBool::new(true)), None);
}
