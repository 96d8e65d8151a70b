//! Each bound on its own, against known programs and against a plain exhaustive search.
//!
//! An answer's bound never exceeds its own plan, so it would hide a false argument whenever that
//! plan is the shortest. Here each argument is asked to go one instruction further.

use std::array::from_fn;
use std::sync::atomic::AtomicBool;

use super::bound::Bounds;
use super::passes::Passes;
use super::programs::may_exist;
use crate::hw::modes::{Mode, Target};
use crate::shuffle::search::limits::Limits;
use crate::shuffle::search::model::{Meter, Pool, Task, WITH_BIT};
use crate::shuffle::{Effort, Gather, Options, Source};

/// For each byte of a result, a byte of `lhs:rhs`.
type Reads = [usize; 64];

struct Random(u64);

impl Random {
    fn word(&mut self) -> u64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        self.0 ^ self.0 >> 32
    }

    fn below(&mut self, limit: usize) -> usize {
        (self.word() >> 16) as usize % limit
    }
}

fn shuffle(mode: Mode) -> Reads {
    mode.bytes().map(usize::from)
}

/// Shuffles, shifts and broadcasts.
fn fixed_instructions(target: Target) -> [Vec<Reads>; 3] {
    let widths =
        [1, 2, 4, 8, 16].into_iter().filter(|&bytes| bytes <= target.widest_broadcast_bytes());
    let lanes =
        |bytes: usize| (0..64).step_by(bytes).map(move |from| from_fn(|at| from + at % bytes));
    let shifts = (1..64).map(|bytes| from_fn(|at| at + bytes));
    [target.modes().map(shuffle).collect(), shifts.collect(), widths.flat_map(lanes).collect()]
}

/// A gather, and the length of a program that carries it out.
struct Case {
    gather: Gather,
    target: Target,
    length: usize,
}

/// Instructions come singly, or in pairs that between them keep every byte, as in the plans that
/// the bounds are meant for. The results are the registers that nothing reads.
fn random_case(random: &mut Random, sources: usize, length: usize) -> Case {
    let target = Target::ALL[random.below(2)];
    let (kinds, modes) = (fixed_instructions(target), Vec::from_iter(target.modes()));
    let mut registers: Vec<[i64; 64]> =
        (0..sources).map(|source| from_fn(|at| (64 * source + at) as i64)).collect();
    let mut unread: Vec<usize> = (0..sources).collect();
    let is_lossless = random.below(2) == 0;
    while registers.len() < sources + length {
        let mut operand =
            |random: &mut Random| match unread.is_empty() || !is_lossless && random.below(3) == 0 {
                true => random.below(registers.len()),
                false => unread.remove(random.below(unread.len().min(2))),
            };
        let both = [operand(random), operand(random)].map(|id| registers[id]);
        let mask =
            [WITH_BIT[random.below(6)], random.word(), !0 << random.below(64)][random.below(3)];
        let (mode, bytes) = (modes[random.below(modes.len())], random.below(64));
        let pair: [Reads; 2] = match random.below(if is_lossless { 4 } else { 6 }) {
            0 => [mask, !mask].map(|mask| from_fn(|at| at + 64 * (mask >> at & 1) as usize)),
            1 => [0, 64].map(|first| from_fn(|at| (first + bytes + at) % 128)),
            2 | 3 => {
                [shuffle(mode), mode.other_half().map_or(shuffle(mode).map(|at| at + 64), shuffle)]
            }
            _ => from_fn(|_| {
                let kind = &kinds[random.below(3)];
                kind[random.below(kind.len())]
            }),
        };
        for reads in &pair[..if is_lossless { 2 } else { 1 }] {
            unread.push(registers.len());
            registers.push(reads.map(|at| both.as_flattened()[at]));
        }
    }
    let free = [0, 0, 0, 2, 7][random.below(5)];
    let made = unread.iter().filter(|&&id| id >= sources).flat_map(|&id| registers[id]);
    let lanes = made.map(|label| if random.below(8) < free { -1 } else { label }).collect();
    let gather = Gather::new(8, true, vec![Source::vector(64); sources], lanes).unwrap();
    Case { gather, target, length: registers.len() - sources }
}

/// How often counting, passes and short programs each reach `length`, which none may exceed.
fn check(case: &Case, length: usize, tight: &mut [usize; 3]) {
    let (stop, options) = (
        AtomicBool::new(false),
        Options { target: case.target, effort: Effort::Max, ..Options::default() },
    );
    let meter = Meter::new(&stop);
    let task = Task::new(&case.gather, options, &meter);
    let wants: Vec<_> = task.distinct_results().collect();
    let (counted, mut passes) = (Bounds::new(&task).value, Passes::new(&task));
    passes.raise(length + 1, Limits { pass_steps: 20_000, ..Limits::of(options) });
    assert!(counted.max(passes.instructions()) <= length, "{length}: {}", case.gather.to_json());
    tight[0] += usize::from(counted == length);
    tight[1] += usize::from(counted < length && passes.instructions() == length);
    let spare = length - wants.len();
    if spare <= 1 || spare == 2 && task.inputs.len() <= 2 {
        let is_refuted =
            |spare| may_exist(&mut Pool::new(&task, 1), &wants, spare, 1_000_000).is_err();
        assert!(!is_refuted(spare), "{length}: {}", case.gather.to_json());
        tight[2] += usize::from(counted < length && is_refuted(spare - 1));
    }
}

#[test]
fn no_bound_exceeds_a_known_program() {
    let (mut random, mut tight) = (Random(1), [0; 3]);
    for _ in 0..std::env::var("PROPTEST_CASES").map_or(600, |cases| cases.parse().unwrap()) {
        let sources = [1, 2, 2, 4][random.below(4)];
        let length = 2 + random.below(3 * sources);
        let case = random_case(&mut random, sources, length);
        check(&case, case.length, &mut tight);
    }
    assert!(tight.iter().all(|&count| count >= 20), "too few cases are close: {tight:?}");
}

/// Each byte is the set of labels that it may hold, so that one register stands for a select with
/// any mask. Such a one has no `reads`.
struct Register {
    bytes: [u128; 64],
    operands: Option<[usize; 2]>,
    reads: Option<Reads>,
}

fn holds(want: &[i32], byte: impl Fn(usize) -> u128) -> bool {
    want.iter().enumerate().all(|(at, &label)| label < 0 || byte(at) >> label & 1 == 1)
}

fn holder(registers: &[Register], want: &[i32]) -> Option<usize> {
    registers.iter().position(|register| holds(want, |at| register.bytes[at]))
}

/// Whether one mask for each select serves all that read it.
fn has_masks(registers: &[Register], wants: &[&[i32]]) -> bool {
    let mut needs = vec![[0u128; 64]; registers.len()];
    for want in wants {
        for (at, label) in want.iter().enumerate().filter(|&(_, &label)| label >= 0) {
            needs[holder(registers, want).unwrap()][at] |= 1 << label;
        }
    }
    for (id, at) in itertools::iproduct!((0..registers.len()).rev(), 0..64) {
        let (need, Some(operands)) = (needs[id][at], registers[id].operands) else { continue };
        let selected = at + 64 * usize::from(registers[operands[0]].bytes[at] & need == 0);
        let from = registers[id].reads.map_or(selected, |reads| reads[at]);
        needs[operands[from / 64]][from % 64] |= need;
    }
    needs.as_flattened().iter().all(|need| need.count_ones() <= 1)
}

/// Whether at most `left` more instructions leave each want in a register.
fn is_possible(
    registers: &mut Vec<Register>,
    wants: &[&[i32]],
    left: usize,
    fixed: &[Reads],
) -> bool {
    let missing = Vec::from_iter(wants.iter().filter(|want| holder(registers, want).is_none()));
    if missing.is_empty() || missing.len() > left {
        return missing.is_empty() && has_masks(registers, wants);
    }
    for (lhs, rhs) in itertools::iproduct!(0..registers.len(), 0..registers.len()) {
        let both = [registers[lhs].bytes, registers[rhs].bytes];
        let shapes = fixed.iter().filter(|reads| lhs == rhs || reads[63] >= 64);
        for reads in shapes.map(Some).chain([None]) {
            let byte = |at: usize| {
                reads.map_or(both[0][at] | both[1][at], |reads| both.as_flattened()[reads[at]])
            };
            if missing.len() < left || missing.iter().any(|want| holds(want, byte)) {
                let (operands, reads) = (Some([lhs, rhs]), reads.copied());
                registers.push(Register { bytes: from_fn(byte), operands, reads });
                let is_done = is_possible(registers, wants, left - 1, fixed);
                registers.pop();
                if is_done {
                    return true;
                }
            }
        }
    }
    false
}

#[test]
fn no_bound_exceeds_the_shortest_of_all_programs() {
    let (mut random, mut tight) = (Random(2), [0; 3]);
    for _ in 0..150 {
        let (sources, length) = (1 + random.below(2), 2 + random.below(3));
        let case = random_case(&mut random, sources, length);
        let wants: Vec<&[i32]> = case.gather.target().chunks(64).collect();
        // With many free lanes nearly every instruction is a result, and all are followed up.
        if case.gather.target().iter().filter(|&&label| label < 0).count() > 32 * wants.len() {
            continue;
        }
        let labels = (0..sources).map(|source| from_fn(|at| 1u128 << (64 * source + at)));
        let mut inputs =
            labels.map(|bytes| Register { bytes, operands: None, reads: None }).collect();
        let fixed = fixed_instructions(case.target).concat();
        let lengths = 0..case.length.min(wants.len() + 2);
        let shortest =
            lengths.clone().find(|&length| is_possible(&mut inputs, &wants, length, &fixed));
        if let Some(length) = shortest.or((lengths.end == case.length).then_some(case.length)) {
            check(&case, length, &mut tight);
        }
    }
    assert!(tight.iter().all(|&count| count >= 5), "too few cases are close: {tight:?}");
}
