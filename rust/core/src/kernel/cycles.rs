//! The cycle model: a pipelined loop takes as long as its busiest issue slot or memory bank.
//!
//! Each buffer is taken to be a bank of its own. Nothing here was measured on a device.

use std::cmp::Reverse;

use itertools::Itertools;

use super::{Buffer, Code, Nest, Step};
use crate::hw::modes::Target;
use crate::hw::slots::{MASK_REGISTERS, Unit, widest_access_bytes, word_mask_registers};
use crate::shuffle::Node;

/// Filling and draining the pipeline, each time an innermost loop is entered: the way from a load
/// through a move to a store, and the store's own cycle.
pub const LOOP_ENTRY_CYCLES: usize =
    Unit::Load.latency_to(Unit::Move) + Unit::Move.latency_to(Unit::Store) + 1;

/// What can limit a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Slot {
    Issue(Unit),
    Bank(Buffer),
}

impl Slot {
    /// Of several that are equally busy, the first is named as the limit.
    pub const ALL: [Slot; 6] = [
        Slot::Issue(Unit::Store),
        Slot::Issue(Unit::Move),
        Slot::Issue(Unit::Load),
        Slot::Bank(Buffer::In),
        Slot::Bank(Buffer::Out),
        Slot::Bank(Buffer::Scratch),
    ];

    pub fn name(self) -> &'static str {
        match self {
            Slot::Issue(Unit::Store) => "store",
            Slot::Issue(Unit::Move) => "move",
            Slot::Issue(Unit::Load) => "load",
            Slot::Bank(buffer) => buffer.name(),
        }
    }

    fn index(self) -> usize {
        match self {
            Slot::Issue(unit) => unit as usize,
            Slot::Bank(buffer) => 3 + buffer as usize,
        }
    }
}

/// How many instructions each slot issues, and how many accesses each bank serves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage([usize; Slot::ALL.len()]);

impl Usage {
    pub fn of(body: &[Step], target: Target) -> Usage {
        Usage::with_banks(body, target, |buffer| buffer)
    }

    /// For code whose buffers stand for others.
    pub(super) fn with_banks(
        body: &[Step],
        target: Target,
        bank: impl Fn(Buffer) -> Buffer,
    ) -> Usage {
        let mut usage = Usage::default();
        let mut access = |unit, buffer, bytes: usize| {
            let count = bytes.div_ceil(widest_access_bytes(target));
            usage.0[Slot::Issue(unit).index()] += count;
            usage.0[Slot::Bank(bank(buffer)).index()] += count;
        };
        let mut moves = mask_reloads(body, target);
        for step in body {
            match step {
                Step::Load(load) => access(Unit::Load, load.address.buffer, load.bytes),
                Step::Store(store) => access(Unit::Store, store.address.buffer, store.bytes),
                Step::Copy { bytes, from, to } => {
                    access(Unit::Load, from.buffer, *bytes);
                    access(Unit::Store, to.buffer, *bytes);
                }
                Step::Move { .. } => moves += 1,
            }
        }
        usage.0[Slot::Issue(Unit::Move).index()] = moves;
        usage
    }

    pub fn cycles(&self, slot: Slot) -> usize {
        match slot {
            Slot::Issue(unit) => self.0[slot.index()].div_ceil(unit.per_cycle()),
            Slot::Bank(_) => self.0[slot.index()],
        }
    }

    pub fn limit(&self) -> Slot {
        busiest(|slot| self.cycles(slot))
    }

    /// The cycles from one iteration to the next.
    pub fn interval(&self) -> usize {
        Slot::ALL.into_iter().fold(0, |most, slot| most.max(self.cycles(slot)))
    }

    pub(super) fn plus(mut self, other: &Usage, times: isize) -> Usage {
        for (own, &other) in self.0.iter_mut().zip(&other.0) {
            *own = own.wrapping_add_signed(other as isize * times);
        }
        self
    }

    pub(super) fn is_within(&self, other: &Usage) -> bool {
        self.0.iter().zip(&other.0).all(|(own, other)| own <= other)
    }
}

fn busiest(cycles: impl Fn(Slot) -> usize) -> Slot {
    Slot::ALL.into_iter().min_by_key(|&slot| Reverse(cycles(slot))).expect("there are slots")
}

/// The move-slot cycles spent on masks that find no scalar register. The most used ones stay.
fn mask_reloads(body: &[Step], target: Target) -> usize {
    let masks = body.iter().filter_map(|step| match *step {
        Step::Move { node: Node::Select { bits, mask, .. }, .. } => Some((bits == 8, mask)),
        _ => None,
    });
    let uses = masks.sorted_unstable().dedup_with_count().sorted_by_key(|&(uses, _)| Reverse(uses));
    let (mut free, mut free_for_words) = (MASK_REGISTERS, word_mask_registers(target));
    let mut reloads = 0;
    for (uses, (is_bytes, _)) in uses {
        let registers = 1 + usize::from(is_bytes);
        if registers <= free && (is_bytes || free_for_words > 0) {
            free -= registers;
            free_for_words -= usize::from(!is_bytes);
        } else {
            reloads += uses * registers;
        }
    }
    reloads
}

pub(super) fn loop_cycles(trips: &[usize], interval: usize) -> usize {
    let (inner, outer) = trips.split_last().unwrap_or((&1, &[]));
    outer.iter().product::<usize>() * (inner * interval + LOOP_ENTRY_CYCLES)
}

impl Nest {
    pub fn cycles(&self, target: Target) -> usize {
        loop_cycles(&self.trips, Usage::of(&self.body, target).interval())
    }
}

impl Code {
    pub fn cycles(&self) -> usize {
        self.nests.iter().map(|nest| nest.cycles(self.target)).sum()
    }

    /// The slot that limits the nests for the most cycles.
    pub fn limit(&self) -> Option<Slot> {
        let limited_by = |slot| {
            let nests = self.nests.iter();
            let nests = nests.filter(|nest| Usage::of(&nest.body, self.target).limit() == slot);
            nests.map(|nest| nest.cycles(self.target)).sum()
        };
        (!self.nests.is_empty()).then(|| busiest(limited_by))
    }
}
