//! Unfinished kernels. Nests compete for the same 400 instructions, so each part of a kernel
//! offers its best for every size of code.

use std::rc::Rc;

use itertools::{Itertools, iproduct};

use super::loops::Shape;
use crate::hw::modes::Target;
use crate::kernel::{Code, MAX_INSTRUCTIONS, Nest};

/// Nests, in the order in which they run.
#[derive(Clone, Default)]
pub struct Draft(Vec<Rc<Shape>>);

impl Draft {
    pub fn of(shape: Shape) -> Draft {
        Draft(vec![Rc::new(shape)])
    }

    fn code(&self, target: Target) -> Code {
        // Straight-line neighbours become one nest, unless their masks then crowd each other out.
        let join = |one: Nest, next: Nest| {
            if !one.trips.is_empty() || !next.trips.is_empty() {
                return Err((one, next));
            }
            let both = Nest { trips: Vec::new(), body: [&one.body[..], &next.body].concat() };
            let is_faster = both.cycles(target) < one.cycles(target) + next.cycles(target);
            if is_faster { Ok(both) } else { Err((one, next)) }
        };
        let nests = self.0.iter().map(|shape| shape.nest()).coalesce(join).collect();
        let scratch_bytes = self.0.iter().map(|shape| shape.scratch_bytes()).max().unwrap_or(0);
        Code { target, scratch_bytes, nests, ..Code::default() }
    }
}

#[derive(Clone)]
struct Entry {
    instructions: usize,
    cycles: usize,
    draft: Draft,
}

/// Drafts from the shortest to the fastest. None is both longer and slower than another.
#[derive(Clone, Default)]
pub struct Front(Vec<Entry>);

impl Front {
    /// The one draft that does nothing.
    pub fn start() -> Front {
        Front(vec![Entry { instructions: 0, cycles: 0, draft: Draft::default() }])
    }

    pub fn offer(&mut self, instructions: usize, cycles: usize, draft: impl FnOnce() -> Draft) {
        let no_longer = self.0.partition_point(|entry| entry.instructions <= instructions);
        let is_beaten = self.0[..no_longer].last().is_some_and(|entry| entry.cycles <= cycles);
        if instructions <= MAX_INSTRUCTIONS && !is_beaten {
            self.0.insert(no_longer, Entry { instructions, cycles, draft: draft() });
            let is_new =
                |entry: &Entry| (entry.instructions, entry.cycles) == (instructions, cycles);
            self.0.retain(|old| {
                is_new(old) || old.instructions < instructions || old.cycles < cycles
            });
        }
    }

    pub fn merge(&mut self, other: Front) {
        for Entry { instructions, cycles, draft } in other.0 {
            self.offer(instructions, cycles, || draft);
        }
    }

    /// One of these, and then one of those.
    pub fn then(&self, later: &Front) -> Front {
        let mut front = Front::default();
        for (one, next) in iproduct!(&self.0, &later.0) {
            let both = || Draft([&one.draft.0[..], &next.draft.0].concat());
            front.offer(one.instructions + next.instructions, one.cycles + next.cycles, both);
        }
        front
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn fewest_cycles(&self) -> usize {
        self.0.last().map_or(usize::MAX, |entry| entry.cycles)
    }

    pub fn fewest_instructions(&self) -> usize {
        self.0.first().map_or(usize::MAX, |entry| entry.instructions)
    }

    /// The cycles here miss joined nests and masks that recipes do not share, so the fastest few are
    /// written out and counted.
    pub fn fastest(&self, target: Target) -> Option<Code> {
        let codes = self.0.iter().rev().take(3).map(|entry| entry.draft.code(target));
        codes.min_by_key(|code| (code.cycles(), code.instructions()))
    }
}
