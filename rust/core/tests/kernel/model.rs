//! The cycle model, and its slots and latencies against schedules that Peano has made.
//!
//! The figures were read from the expected output of tests under `llvm/test/CodeGen/AIE` in
//! Xilinx/llvm-aie. None of those loops is bound by moves alone, and they also multiply, so they can
//! show that the model is a bound and that no latency is too long. They cannot confirm a prediction.

use aiekit_core::hw::modes::Target::{self, Aie2, Aie2p};
use aiekit_core::hw::slots::Unit::{self, Load, Move, Store};
use aiekit_core::kernel::{Access, Address, Buffer, LOOP_ENTRY_CYCLES, Nest, Slot, Step, Usage};
use aiekit_core::shuffle::Node;

const SHIFT: Step = Step::Move { reg: 0, node: Node::Shift { lhs: 0, rhs: 0, bytes: 1 } };

fn access(buffer: Buffer, bytes: usize) -> Access {
    Access { reg: 0, bytes, at: 0, address: Address { buffer, offset: 0, strides: Vec::new() } }
}

fn loads(count: usize, buffer: Buffer, bytes: usize) -> Vec<Step> {
    vec![Step::Load(access(buffer, bytes)); count]
}

/// When the loads and moves of a loop issue. Loads are listed by memory bank.
struct Schedule {
    target: Target,
    interval: usize,
    loads: [&'static [usize]; 2],
    moves: &'static [usize],
}

const SCHEDULES: [Schedule; 3] = [
    // aie2p/end-to-end/conv2d-dw-bf16.ll at 43f5b92
    Schedule {
        target: Aie2p,
        interval: 12,
        loads: [&[0, 1, 2], &[0]],
        moves: &[0, 1, 2, 3, 4, 7, 8, 9, 10, 11],
    },
    // aie2p/end-to-end/conv2d_bfp16_kernel_red.ll at 106534a
    Schedule { target: Aie2p, interval: 4, loads: [&[0, 1, 2, 3], &[0, 2, 3]], moves: &[2, 3] },
    // aie2/schedule/postpipeliner/gemm-1.mir at 76b2c5c, whose loads are all of halves in one bank
    Schedule {
        target: Aie2,
        interval: 24,
        loads: [&[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15], &[]],
        moves: &[12, 15, 16, 17, 19, 20, 21, 22],
    },
];

fn bound(target: Target, [first, second]: [usize; 2], moves: usize) -> usize {
    let body =
        [loads(first, Buffer::In, 32), loads(second, Buffer::Scratch, 32), vec![SHIFT; moves]];
    Usage::of(&body.concat(), target).interval()
}

#[test]
fn peano_fills_the_slots_and_banks_as_far_as_the_model_allows_and_no_further() {
    let most_at_once = |cycles: &[usize]| {
        cycles.iter().map(|cycle| cycles.iter().filter(|&other| other == cycle).count()).max()
    };
    let most = |of: fn(&Schedule) -> Vec<usize>| {
        SCHEDULES.iter().filter_map(|one| most_at_once(&of(one))).max()
    };
    assert_eq!(most(|schedule| schedule.loads.concat()), Some(Load.per_cycle()));
    assert_eq!(most(|schedule| schedule.moves.to_vec()), Some(Move.per_cycle()));
    let bounds = SCHEDULES.each_ref().map(|Schedule { target, interval, loads, moves }| {
        assert!(loads.iter().all(|bank| most_at_once(bank) <= Some(1)));
        (bound(*target, loads.map(<[usize]>::len), moves.len()), *interval)
    });
    assert_eq!(bounds, [(10, 12), (4, 4), (16, 24)]);
}

#[test]
fn the_model_bounds_the_loops_of_which_only_counts_are_known() {
    // gemm-bfp16-v10.mir at cfc4d6b takes 8 cycles for this, and gemm-bfp16-v2.mir at de05aaa 16.
    assert!(bound(Aie2p, [4, 4], 4) <= 8);
    // conv2d_bf16.mir at 76b2c5c, even with all its loads in one bank.
    assert!(bound(Aie2, [16, 0], 14) <= 24);
}

#[test]
fn no_value_is_read_sooner_than_the_model_allows_and_some_just_then() {
    // The cycles in which a value is made and first read.
    type Cycles = &'static [(usize, usize)];
    let reads: [(Unit, Unit, Cycles); 4] = [
        // conv2d-dw-bf16.ll, then gemm-1.mir
        (Load, Move, &[(0, 7), (1, 8), (2, 10)]),
        (Load, Move, &[(5, 12), (8, 15), (9, 17), (12, 19), (13, 21), (15, 22)]),
        // aie2p/concat-128bit-vectors.ll at dda0070: a chain of four shifts
        (Move, Move, &[(1, 2), (2, 3), (3, 4)]),
        // The end of conv2d-dw-bf16.ll, where the op in the move slot is a maximum
        (Move, Store, &[(2, 4)]),
    ];
    for (maker, reader, cycles) in reads {
        let least = cycles.iter().map(|(made, read)| read - made).min();
        assert_eq!(least, Some(maker.latency_to(reader)), "{maker:?} to {reader:?}");
    }
}

#[test]
fn an_iteration_takes_as_long_as_its_busiest_slot_or_bank() {
    let stores = |count, buffer| vec![Step::Store(access(buffer, 64)); count];
    let everywhere = [Buffer::In, Buffer::Out, Buffer::Scratch].map(|buffer| loads(3, buffer, 64));
    for (body, limit, cycles) in [
        (vec![SHIFT; 3], "move", [3, 3]),
        ([stores(2, Buffer::Out), stores(1, Buffer::Scratch)].concat(), "store", [6, 3]),
        (everywhere.concat(), "load", [9, 5]),
        (loads(3, Buffer::In, 32), "in", [3, 3]),
        ([stores(1, Buffer::Scratch), loads(2, Buffer::Scratch, 16)].concat(), "scratch", [4, 3]),
    ] {
        let usages = [Aie2, Aie2p].map(|target| Usage::of(&body, target));
        assert_eq!(usages.map(|usage| usage.interval()), cycles, "{limit}");
        assert_eq!(usages.map(|usage| usage.limit().name()), [limit; 2]);
    }
}

#[test]
fn each_entry_into_the_innermost_loop_costs_ten_cycles() {
    let cycles =
        |trips: &[usize]| Nest { trips: trips.to_vec(), body: vec![SHIFT; 2] }.cycles(Aie2p);
    assert_eq!(LOOP_ENTRY_CYCLES, 10);
    assert_eq!([cycles(&[]), cycles(&[8]), cycles(&[3, 2, 8])], [12, 26, 6 * 26]);
}

#[test]
fn masks_beyond_the_scalar_registers_are_reloaded_and_the_most_used_stay() {
    let reloads = |target, bits, masks: &[u64]| {
        let select =
            |&mask| Step::Move { reg: 0, node: Node::Select { lhs: 0, rhs: 0, bits, mask } };
        let body: Vec<_> = masks.iter().map(select).collect();
        Usage::of(&body, target).cycles(Slot::Issue(Move)) - body.len()
    };
    let nine: Vec<u64> = (1..=9).collect();
    assert_eq!([reloads(Aie2p, 16, &nine), reloads(Aie2, 16, &nine)], [0, 1]);
    assert_eq!(reloads(Aie2p, 8, &nine), 2);
    assert_eq!(reloads(Aie2p, 8, &[&nine[..], &[9, 9, 9]].concat()), 2);
}
