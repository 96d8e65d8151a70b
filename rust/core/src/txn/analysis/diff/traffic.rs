//! Whether a shim channel visits the same host words in the same order, however they are divided
//! into transfers.
//!
//! A sequence of addresses `a[i]` has the fingerprint `Σ POSITION^i · ADDRESS^a[i]` modulo a prime.
//! That of a loop follows from its body's by doubling, so no address is ever listed. Sequences that
//! differ share a fingerprint only by chance, about once in 2^61.

use std::collections::BTreeMap;

use crate::hw::dma::Channel;
use crate::txn::Decoded;
use crate::txn::analysis::pattern::{Iteration, Pattern};
use crate::txn::analysis::replay::{Bd, Observer, State, Task, TileState};

const PRIME: u64 = (1 << 61) - 1;
/// Arbitrary residues.
const POSITION: u64 = 0x1B87_3593_CC9E_2D51;
const ADDRESS: u64 = 0x0E3D_27D4_165A_67C5;
const ARGUMENT: u64 = 0x1656_67B1_9E37_79F9;

fn times(a: u64, b: u64) -> u64 {
    let product = u128::from(a) * u128::from(b);
    ((product as u64 & PRIME) + (product >> 61) as u64) % PRIME
}

fn power(base: u64, exponent: u64) -> u64 {
    let bits = (0..u64::BITS - exponent.leading_zeros()).rev();
    bits.fold(1, |all, bit| times(times(all, all), if exponent >> bit & 1 == 1 { base } else { 1 }))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Visits {
    sum: u64,
    /// `POSITION` to the power of their number.
    weight: u64,
}

impl Visits {
    const NONE: Self = Self { sum: 0, weight: 1 };
    const FIRST_WORD: Self = Self { sum: 1, weight: POSITION };

    fn then(self, next: Self) -> Self {
        let sum = (self.sum + times(self.weight, next.sum)) % PRIME;
        Self { sum, weight: times(self.weight, next.weight) }
    }

    /// `factor` is `ADDRESS` to the power of the distance.
    fn moved(self, factor: u64) -> Self {
        Self { sum: times(self.sum, factor), ..self }
    }

    /// `count` copies, each moved on by `step`, and the factor of the next.
    fn repeated(self, count: u64, step: u64) -> (Self, u64) {
        let (mut all, mut next) = (Self::NONE, 1);
        for bit in (0..u64::BITS - count.leading_zeros()).rev() {
            (all, next) = (all.then(all.moved(next)), times(next, next));
            if count >> bit & 1 == 1 {
                (all, next) = (all.then(self.moved(next)), times(next, step));
            }
        }
        (all, next)
    }

    fn of(pattern: &Pattern) -> Self {
        // `part` is what a length that stops short visits within the dimensions so far.
        let (mut whole, mut part, mut left) = (Self::FIRST_WORD, Self::NONE, pattern.length);
        for (index, dim) in pattern.dims().iter().enumerate() {
            let is_outermost = index + 1 == pattern.dims().len();
            let step = power(ADDRESS, dim.stride);
            let (rows, next) =
                whole.repeated(if is_outermost { left } else { left % dim.size }, step);
            part = rows.then(part.moved(next));
            if !is_outermost {
                (whole, left) = (whole.repeated(dim.size, step).0, left / dim.size);
            }
        }
        part
    }
}

/// The runs of one BD, one after another.
struct Runs {
    first: Visits,
    iteration: Iteration,
    step: u64,
    index: u64,
    factor: u64,
    bytes: u64,
}

impl Runs {
    fn of(bd: &Bd) -> Option<Self> {
        let address = bd.host_address().filter(|address| !address.adjusted)?;
        let (pattern, iteration) = Pattern::of(bd).zip(Iteration::of(bd))?;
        let start = times(power(ARGUMENT, address.arg), power(ADDRESS, address.plus / 4));
        let (step, index) = (power(ADDRESS, iteration.stride), iteration.first);
        let (first, bytes) = (Visits::of(&pattern).moved(start), 4 * pattern.length);
        Some(Self { first, iteration, step, index, factor: power(step, index), bytes })
    }

    fn next(&mut self) -> Visits {
        let visits = self.first.moved(self.factor);
        self.index = (self.index + 1) % self.iteration.size;
        self.factor = if self.index == 0 { 1 } else { times(self.factor, self.step) };
        visits
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Traffic {
    visits: Visits,
    /// A fingerprint of where each transfer ends, and of how many runs it is.
    division: u64,
    pub transfers: u64,
    pub bytes: u64,
    pub first_op: u32,
}

impl Traffic {
    pub fn is_divided_otherwise_in(&self, other: &Self) -> bool {
        self.bytes > 0 && self.visits == other.visits && self.division != other.division
    }

    fn and(mut self, task: Task, tile: &TileState) -> Option<Self> {
        let mut chain = tile.chain(&task);
        let mut bds: Vec<_> = chain.by_ref().map(|(_, bd)| Runs::of(bd)).collect::<Option<_>>()?;
        chain.ring().is_none().then_some(())?;
        for bd in &bds {
            self.bytes = self.bytes.saturating_add(bd.bytes * u64::from(task.runs));
            for mark in [self.bytes % PRIME, task.runs.into()] {
                self.division = (times(self.division, ARGUMENT) + mark) % PRIME;
            }
            self.transfers += 1;
        }
        for _ in 0..task.runs {
            self.visits = bds.iter_mut().fold(self.visits, |all, bd| all.then(bd.next()));
        }
        Some(self)
    }
}

/// `None` for a channel with a transfer that the stream does not tell in full.
#[derive(Default)]
pub struct Channels(pub BTreeMap<Channel, Option<Traffic>>);

impl Observer for Channels {
    fn push(&mut self, _: &Decoded, task: Task, tile: &TileState, _: &State) {
        let visits = Visits::NONE;
        let fresh = Traffic { visits, division: 0, transfers: 0, bytes: 0, first_op: task.op };
        let traffic = self.0.entry(task.channel).or_insert(Some(fresh));
        *traffic = traffic.and_then(|traffic| traffic.and(task, tile));
    }
}
