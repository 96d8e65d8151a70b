//! A tile's code as values, before they have an order or registers. Equal values are made once.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Pair, Tile};
use crate::hw::modes::Mode;
use crate::shuffle::Node;

pub type Id = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    /// The source's halves at these offsets.
    Load([Option<i32>; 2]),
    /// The source's quarters at these offsets, put together in scratch.
    Quarters([Option<i32>; 4]),
    /// Two halves of other values, each with its side, joined on the way through scratch.
    Rejoin([Option<(Id, usize)>; 2]),
    /// A value with the half on `side` loaded over, from a side of another in scratch.
    Patch {
        kept: Id,
        side: usize,
        from: (Id, usize),
    },
    Move(Node),
}

impl Value {
    /// What it reads from registers.
    pub fn operands(self) -> impl Iterator<Item = Id> {
        let operands = match self {
            Value::Move(node) => node.operands(),
            Value::Patch { kept, .. } => Some([kept; 2]),
            Value::Load(_) | Value::Quarters(_) | Value::Rejoin(_) => None,
        };
        operands.into_iter().flatten().dedup()
    }

    /// The halves that it reads from scratch.
    pub fn reloaded(self) -> impl Iterator<Item = (Id, usize)> {
        let halves = match self {
            Value::Rejoin(halves) => halves,
            Value::Patch { from, .. } => [Some(from), None],
            Value::Load(_) | Value::Quarters(_) | Value::Move(_) => [None; 2],
        };
        halves.into_iter().flatten()
    }
}

/// `bytes` from one side of a value go to `offset` in the destination.
#[derive(Clone, Copy, Debug)]
pub struct Output {
    pub value: Id,
    pub side: usize,
    pub bytes: usize,
    pub offset: i32,
}

pub struct Program<'a> {
    pub(super) tile: &'a Tile,
    /// Operands first.
    pub(super) values: Vec<Value>,
    pub(super) outputs: Vec<Output>,
    known: FxHashMap<Value, Id>,
}

impl<'a> Program<'a> {
    pub fn new(tile: &'a Tile) -> Program<'a> {
        Program { tile, values: Vec::new(), outputs: Vec::new(), known: FxHashMap::default() }
    }

    pub(super) fn add(&mut self, value: Value) -> Id {
        *self.known.entry(value).or_insert_with(|| {
            self.values.push(value);
            self.values.len() - 1
        })
    }

    pub(super) fn load(&mut self, [low, high]: [Option<i32>; 2]) -> Id {
        if high.is_none() || high != self.tile.short_half {
            return self.add(Value::Load([low, high]));
        }
        // A quarter can only be loaded into the low half.
        let rhs = self.add(Value::Load([high, None]));
        let lhs = self.add(Value::Load([low.or(high), None]));
        let mode = Mode::from_name("t256_2x2_lo").expect("both targets have it");
        self.add(Value::Move(Node::Shuffle { mode, lhs, rhs }))
    }

    /// For each value, how many trips through scratch lie behind it.
    pub(super) fn trips(&self) -> Vec<usize> {
        let mut trips: Vec<usize> = Vec::with_capacity(self.values.len());
        for value in &self.values {
            let inherited = value.operands().map(|operand| trips[operand]);
            let most = inherited.chain(value.reloaded().map(|(of, _)| trips[of] + 1)).max();
            trips.push(most.unwrap_or(0));
        }
        trips
    }

    /// The same, but that on the trips of a set one half of each value stays in its register. That
    /// takes fewer accesses, but does not free the registers.
    pub(super) fn in_place(&self, chosen: usize) -> Program<'a> {
        let (mut values, mut is_kept) = (self.values.clone(), vec![false; self.values.len()]);
        for (value, trips) in values.iter_mut().zip(self.trips()) {
            let Value::Rejoin([Some(low), Some(high)]) = *value else { continue };
            let stays = |&(side, (of, from)): &(usize, (Id, usize))| side == from && !is_kept[of];
            let staying = [low, high].into_iter().enumerate().find(stays);
            if let Some((side, (kept, _))) = staying.filter(|_| chosen >> (trips - 1) & 1 == 1) {
                *value = Value::Patch { kept, side: 1 - side, from: [high, low][side] };
                is_kept[kept] = true;
            }
        }
        Program { values, outputs: self.outputs.clone(), ..Program::new(self.tile) }
    }

    pub(super) fn store(&mut self, value: Id, pair: Pair) {
        for (side, piece) in pair.into_iter().enumerate() {
            let output = piece.map(|piece| (piece.bytes, piece.offset));
            self.outputs.extend(output.map(|(bytes, offset)| Output {
                value,
                side,
                bytes,
                offset,
            }));
        }
    }
}

/// The same move on other operands.
pub fn with_operands(node: Node, [lhs, rhs]: [usize; 2]) -> Node {
    match node {
        Node::Shuffle { mode, .. } => Node::Shuffle { mode, lhs, rhs },
        Node::Shift { bytes, .. } => Node::Shift { lhs, rhs, bytes },
        Node::Select { bits, mask, .. } => Node::Select { lhs, rhs, bits, mask },
        Node::Broadcast { bits, index, .. } => Node::Broadcast { lhs, bits, index },
        Node::Source { .. } | Node::Splat { .. } => node,
    }
}
