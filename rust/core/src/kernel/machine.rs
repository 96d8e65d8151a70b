//! Runs well-formed code, on labels or on real bytes. It shares only the mode table with the
//! planner.

use std::array::from_fn;

use super::{Address, Buffer, Code, Dims, Job, Nest, Step};
use crate::hw::modes::REGISTER_BYTES;
use crate::hw::slots::{HALF_BYTES, VECTOR_REGISTERS, WORD_BYTES};
use crate::shuffle::Node;

/// The size of the buffer that the core sees in place of one of `bytes`.
pub fn core_bytes(dims: Option<&Dims>, bytes: usize) -> usize {
    dims.map_or(bytes, |dims| dims.iter().map(|&(size, _)| size).product::<usize>() * WORD_BYTES)
}

/// The byte addresses that a transfer visits.
pub fn visited(dims: &Dims) -> impl Iterator<Item = usize> {
    let words = dims.iter().fold(vec![0], |outer, &(size, stride)| {
        outer.iter().flat_map(|&start| (0..size).map(move |at| start + at * stride)).collect()
    });
    words.into_iter().flat_map(|word| word * WORD_BYTES..(word + 1) * WORD_BYTES)
}

/// Bytes that nothing has set are `unknown`. `stored` hears of each range of the core's output
/// that is stored to.
pub fn run<T: Copy>(
    job: &Job,
    code: &Code,
    (input, output): (&[T], &mut [T]),
    unknown: T,
    mut stored: impl FnMut(std::ops::Range<usize>),
) {
    let arriving = match &code.dma_in {
        Some(dims) => visited(dims).map(|byte| input[byte]).collect(),
        None => input.to_vec(),
    };
    let leaving = match &code.dma_out {
        Some(dims) => vec![unknown; core_bytes(Some(dims), job.out_bytes())],
        None => output.to_vec(),
    };
    let mut memory = [arriving, leaving, vec![unknown; code.scratch_bytes]];
    for nest in &code.nests {
        run_nest(nest, &mut memory, unknown, &mut stored);
    }
    let result = &memory[if code.nests.is_empty() { Buffer::In } else { Buffer::Out } as usize];
    match &code.dma_out {
        Some(dims) => visited(dims).zip(result).for_each(|(byte, &value)| output[byte] = value),
        None => output.copy_from_slice(result),
    }
}

fn run_nest<T: Copy>(
    nest: &Nest,
    memory: &mut [Vec<T>; 3],
    unknown: T,
    stored: &mut impl FnMut(std::ops::Range<usize>),
) {
    let mut counters = vec![0; nest.trips.len()];
    loop {
        let mut registers = [[unknown; REGISTER_BYTES]; VECTOR_REGISTERS];
        let range = |address: &Address, bytes: usize| {
            let steps = counters.iter().zip(&address.strides).map(|(at, stride)| at * stride);
            let start = (address.offset + steps.sum::<i32>()) as usize;
            start..start + bytes
        };
        let mut store = |memory: &mut [Vec<T>; 3], address: &Address, values: &[T]| {
            let range = range(address, values.len());
            memory[address.buffer as usize][range.clone()].copy_from_slice(values);
            if address.buffer == Buffer::Out {
                stored(range);
            }
        };
        for step in &nest.body {
            match step {
                Step::Load(load) => {
                    let part = &mut registers[load.reg][load.at..][..load.bytes.max(HALF_BYTES)];
                    let buffer = &memory[load.address.buffer as usize];
                    part[..load.bytes].copy_from_slice(&buffer[range(&load.address, load.bytes)]);
                    part[load.bytes..].fill(unknown);
                }
                Step::Store(access) => {
                    let part = &registers[access.reg][access.at..][..access.bytes];
                    store(memory, &access.address, part);
                }
                Step::Copy { bytes, from, to } => {
                    let word = &mut [unknown; WORD_BYTES][..*bytes];
                    word.copy_from_slice(&memory[from.buffer as usize][range(from, *bytes)]);
                    store(memory, to, word);
                }
                Step::Move { reg, node } => registers[*reg] = moved(*node, &registers),
            }
        }
        let is_running = |level: &usize| counters[*level] as usize + 1 < nest.trips[*level];
        let Some(level) = (0..counters.len()).rfind(is_running) else { return };
        counters[level] += 1;
        counters[level + 1..].fill(0);
    }
}

fn moved<T: Copy>(node: Node, registers: &[[T; REGISTER_BYTES]]) -> [T; REGISTER_BYTES] {
    let both = node.operands().expect("the form has been checked").map(|reg| registers[reg]);
    let both = both.as_flattened();
    match node {
        Node::Shuffle { mode, .. } => mode.bytes().map(|from| both[usize::from(from)]),
        Node::Shift { bytes, .. } => from_fn(|at| both[at + bytes]),
        Node::Select { bits, mask, .. } => {
            from_fn(|at| both[at + REGISTER_BYTES * (mask >> (at * 8 / bits) & 1) as usize])
        }
        Node::Broadcast { bits, index, .. } => {
            from_fn(|at| both[index * bits / 8 + at % (bits / 8)])
        }
        Node::Source { .. } | Node::Splat { .. } => unreachable!("they have no operands"),
    }
}
