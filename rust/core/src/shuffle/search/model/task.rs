//! A gather in the terms of the searches: registers and byte addresses.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};

use super::*;
use crate::shuffle::{Gather, Node, Options};

/// A register of the input: part of a vector source, or a scalar once it has been splat.
#[derive(Clone, Copy)]
pub struct Input {
    pub node: Node,
    pub first_label: usize,
    /// The positions that some result asks for.
    pub wanted: u64,
}

/// Counts the steps of all searches, and tells them when to give up.
pub struct Meter<'a> {
    stop: &'a AtomicBool,
    steps: Cell<u64>,
    ran_out: Cell<bool>,
}

impl<'a> Meter<'a> {
    pub fn new(stop: &'a AtomicBool) -> Meter<'a> {
        Meter { stop, steps: Cell::new(0), ran_out: Cell::new(false) }
    }

    /// Once this is true the answer is thrown away, so a search may end in any state.
    pub fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    /// Notes a search that was `granted` steps and has some `left`, or overdrew them.
    pub fn charge(&self, granted: i64, left: i64) {
        self.steps.set(self.steps.get() + granted.abs_diff(left));
        self.ran_out.set(self.ran_out.get() || left < 0);
    }

    pub fn steps(&self) -> u64 {
        self.steps.get()
    }

    pub fn ran_out(&self) -> bool {
        self.ran_out.get()
    }
}

#[derive(Clone)]
pub struct Task<'a> {
    pub meter: &'a Meter<'a>,
    pub options: Options,
    pub elem_bytes: usize,
    /// Whether a lane of a vector source may be splat.
    pub can_splat: bool,
    pub inputs: Vec<Input>,
    /// The inputs that are scalars and that some result asks for.
    pub scalars: u64,
    /// The result registers, byte by byte.
    pub results: Vec<Want>,
    /// Marks results that no input holds, of which no two could share a register.
    pub needs_own_register: Vec<bool>,
    /// The widest lanes that the gather moves whole.
    pub grain: usize,
}

impl<'a> Task<'a> {
    pub fn new(gather: &Gather, options: Options, meter: &'a Meter) -> Task<'a> {
        let (elem_bytes, per_register) = (gather.elem_bytes(), gather.lanes_per_register());
        let mut inputs = Vec::new();
        let mut addresses: Vec<Address> = Vec::with_capacity(gather.labels());
        for (index, source) in gather.sources().iter().enumerate() {
            let (label, start) = (addresses.len(), inputs.len() * REGISTER_BYTES);
            let address = |lane| (start + lane * elem_bytes) as Address;
            addresses.extend((0..source.labels()).map(address));
            for chunk in 0..source.labels().div_ceil(per_register) {
                let vector = Node::Source { source: index, chunk };
                let node = if source.splat { Node::Splat { label } } else { vector };
                inputs.push(Input { node, first_label: label + chunk * per_register, wanted: 0 });
            }
        }
        let mut results = vec![Want::NOTHING; gather.result_registers()];
        for (want, labels) in results.iter_mut().zip(gather.target().chunks(per_register)) {
            for (lane, &label) in labels.iter().enumerate().filter(|&(_, &label)| label >= 0) {
                for byte in 0..elem_bytes {
                    let address = addresses[label as usize] + byte as Address;
                    want.put(lane * elem_bytes + byte, address);
                    inputs[register_of(address)].wanted |= 1 << position_of(address);
                }
            }
        }
        let is_scalar = |it: Input| it.wanted != 0 && matches!(it.node, Node::Splat { .. });
        let scalars = set_of((0..inputs.len()).filter(|&input| is_scalar(inputs[input])));
        let can_splat = gather.can_splat() && options.ops.has(Op::Splat);
        let mut task = Task {
            meter,
            options,
            elem_bytes,
            can_splat,
            inputs,
            scalars,
            results,
            needs_own_register: Vec::new(),
            grain: elem_bytes,
        };
        for want in &task.results {
            let is_shared = task.distinct_results().any(|earlier| earlier.agrees_with(want));
            let own = !task.input_holds(want) && !is_shared;
            task.needs_own_register.push(own);
        }
        while task.grain < REGISTER_BYTES / 2
            && task.results.iter().all(|want| task.coarsen(want, task.grain * 2).is_some())
        {
            task.grain *= 2;
        }
        task
    }

    pub fn is_scalar(&self, address: Address) -> bool {
        self.scalars >> register_of(address) & 1 == 1
    }

    fn input_holds(&self, want: &Want) -> bool {
        let Some((_, address)) = want.entries().next() else { return true };
        let period = if self.is_scalar(address) { self.elem_bytes } else { REGISTER_BYTES };
        let base = register_of(address) * REGISTER_BYTES;
        want.entries().all(|(position, address)| usize::from(address) == base + position % period)
    }

    pub fn distinct_results(&self) -> impl Iterator<Item = &Want> {
        let marked = self.results.iter().zip(&self.needs_own_register);
        marked.filter_map(|(want, own)| own.then_some(want))
    }

    /// The inputs that some result asks for.
    pub fn wanted_inputs(&self) -> impl Iterator<Item = usize> {
        (0..self.inputs.len()).filter(|&input| self.inputs[input].wanted != 0)
    }

    /// The splats that every plan starts with.
    pub fn scalar_count(&self) -> usize {
        self.scalars.count_ones() as usize
    }

    pub fn allows(&self, op: Op) -> bool {
        self.options.ops.has(op)
    }

    pub fn moves(&self, grain: usize) -> Moves {
        Moves::available(self.options.target, self.options.ops, grain)
    }

    /// The result registers as lanes of `grain` bytes, which must not exceed the task's grain.
    pub fn results_at(&self, grain: usize) -> Vec<Want> {
        let coarse = |want| self.coarsen(want, grain).expect("a lane moves whole");
        self.results.iter().map(coarse).collect()
    }

    fn coarsen(&self, want: &Want, grain: usize) -> Option<Want> {
        let mut coarse = Want::NOTHING;
        for (position, address) in want.entries() {
            let period = if self.is_scalar(address) { grain.min(self.elem_bytes) } else { grain };
            let offset = position & (period - 1);
            if address as usize & (period - 1) != offset
                || !coarse.put(position & !(grain - 1), address - offset as Address)
            {
                return None;
            }
        }
        Some(coarse)
    }
}
