//! Unfinished kernels. Nests compete for the same 400 instructions, so each part of a kernel
//! offers its best for every size of code.

use std::rc::Rc;

use itertools::{Itertools, iproduct};

use super::loops::Shape;
use crate::hw::modes::Target;
use crate::kernel::{Code, MAX_INSTRUCTIONS, Nest, Step};

/// Nests, in the order in which they run.
#[derive(Clone, Default)]
pub struct Draft(Vec<Rc<Shape>>);

impl Draft {
    pub fn of(shape: Shape) -> Draft {
        Draft(vec![Rc::new(shape)])
    }

    fn code(&self, target: Target) -> Code {
        let nests = self.0.iter().map(|shape| shape.nest()).collect();
        let scratch_bytes = self.0.iter().map(|shape| shape.scratch_bytes()).max().unwrap_or(0);
        let mut code = Code { target, scratch_bytes, nests, ..Code::default() };
        while let Some((at, both)) = cheapest_join(&code) {
            code.nests.splice(at..at + 2, [both]);
        }
        code
    }
}

/// Two neighbours as one straight line, which saves an entry, unless their masks then crowd each
/// other out. Of those that fit, it is the pair that adds the least code.
fn cheapest_join(code: &Code) -> Option<(usize, Nest)> {
    let more = |nest: &Nest| nest.instructions() * (nest.trips.iter().product::<usize>() - 1);
    let pairs = code.nests.windows(2).map(|pair| (pair.iter().map(more).sum::<usize>(), pair));
    let pairs = pairs.enumerate().sorted_by_key(|&(_, (more, _))| more);
    let mut fitting = pairs.filter(|(_, (more, _))| code.instructions() + more <= MAX_INSTRUCTIONS);
    fitting.find_map(|(at, (_, pair))| {
        let both = Nest { trips: Vec::new(), body: pair.iter().flat_map(unrolled).collect() };
        let apart: usize = pair.iter().map(|nest| nest.cycles(code.target)).sum();
        (both.cycles(code.target) < apart).then_some((at, both))
    })
}

fn unrolled(nest: &Nest) -> impl Iterator<Item = Step> {
    let counters = nest.trips.iter().map(|&trips| 0..trips as i32).multi_cartesian_product();
    iproduct!(counters, nest.body.iter().cloned()).map(|(counters, mut step)| {
        for address in step.addresses_mut() {
            let steps = address.strides.drain(..).zip(&counters).map(|(stride, at)| stride * at);
            address.offset += steps.sum::<i32>();
        }
        step
    })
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
