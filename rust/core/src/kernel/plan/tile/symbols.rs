//! The index bits of a tile: those of a byte's source position and those of its destination.
//!
//! A side's halves are numbered in order, so bits 5 and 6 pair each half with its neighbours,
//! wherever they lie. Where every size is a power of two, all bits are independent. With an odd
//! factor, flipping a bit of one side changes some bits of the other; such bits *clash*, and can
//! never share a register.

use itertools::Itertools;

use super::stages::{OTHER, SLOTS, TOP};
use super::{ANY, HALF, Tile};
use crate::hw::slots::HALF_BYTES;

/// A source byte's position among the halves that the tile reads.
pub type Label = u16;
pub const NO_LABEL: Label = Label::MAX;
/// One more than a register's, for a bit that only rides along.
const BITS: usize = SLOTS + 1;

/// How to find the byte that differs from another in one symbol.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flip {
    /// The symbol is this bit of the label.
    Bit(usize),
    /// Setting the symbol adds this to the label.
    Adds(Label),
}

#[derive(Clone, Copy)]
pub struct Symbol {
    /// Which bit of the destination position it is.
    pub destination: Option<usize>,
    /// Without one, the symbol must stay once it has entered a register.
    pub flip: Option<Flip>,
    /// The set of symbols that it clashes with.
    pub clashes: u16,
}

impl Symbol {
    /// What `stages` calls it.
    pub fn goal(self) -> u8 {
        self.destination.filter(|&bit| bit < SLOTS).map_or(OTHER, |bit| bit as u8)
    }
}

pub struct Symbols {
    /// The source's bits come first, in order.
    pub all: Vec<Symbol>,
    pub source_bits: usize,
    pub source_halves: Vec<i32>,
    /// The label that each byte of the tile's pieces wants.
    pub labels: Vec<Label>,
}

impl Symbols {
    pub fn of(tile: &Tile) -> Symbols {
        let source_halves = tile.source_halves();
        let label = |source: i32| match source_halves.binary_search(&(source & -HALF)) {
            Ok(half) if source != ANY => {
                (half * HALF_BYTES) as Label + (source & (HALF - 1)) as Label
            }
            _ => NO_LABEL,
        };
        let labels = tile.pieces.iter().flat_map(|piece| piece.wants.map(label)).collect_vec();
        let bits = |halves: usize| BITS.min(TOP + halves.trailing_zeros() as usize);
        let source_bits = bits(source_halves.len());
        let source = |bit| Symbol { destination: None, flip: Some(Flip::Bit(bit)), clashes: 0 };
        let all = (0..source_bits).map(source).collect();
        let mut symbols = Symbols { all, source_bits, source_halves, labels };
        (0..bits(tile.pieces.len())).for_each(|bit| symbols.add_destination_bit(bit));
        symbols
    }

    fn add_destination_bit(&mut self, bit: usize) {
        let (mut changed, mut agreeing, mut is_complete) = (0, Label::MAX, true);
        let (mut least, mut most) = (i32::MAX, i32::MIN);
        for block in self.labels.chunks(2 << bit) {
            for (&clear, &set) in block.iter().zip(&block[1 << bit..]) {
                agreeing &= if clear == NO_LABEL { set } else { !clear & set };
                is_complete &= (clear == NO_LABEL) == (set == NO_LABEL);
                if clear != NO_LABEL && set != NO_LABEL {
                    let step = i32::from(set) - i32::from(clear);
                    (changed, least, most) =
                        (changed | (clear ^ set), least.min(step), most.max(step));
                }
            }
        }
        let same = changed.trailing_zeros() as usize;
        if changed.is_power_of_two() && changed & agreeing != 0 && same < self.source_bits {
            let free = &mut self.all[same].destination;
            if free.is_none() {
                *free = Some(bit);
                return;
            }
        }
        let (clashes, own) = (changed & ((1 << self.source_bits) - 1), self.all.len());
        for source in (0..self.source_bits).filter(|source| clashes >> source & 1 == 1) {
            self.all[source].clashes |= 1 << own;
        }
        let flip = (is_complete && least == most).then_some(Flip::Adds(least as Label));
        self.all.push(Symbol { destination: Some(bit), flip, clashes });
    }

    /// Whether the tile only permutes independent index bits.
    pub fn is_bit_permutation(&self) -> bool {
        let is_plain = |symbol: &Symbol| {
            symbol.clashes == 0 && symbol.flip.is_some_and(|flip| flip != Flip::Adds(0))
        };
        self.all.iter().all(is_plain) && self.labels.len() == self.source_halves.len() * HALF_BYTES
    }
}
