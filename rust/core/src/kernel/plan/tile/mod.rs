//! The straight-line code of one tile.
//!
//! `network`, `runs`, `words` and `gathers` each write `Program`s for it, which `allocate` turns into
//! `Recipe`s. Those load the slots differently, so all are kept that no other beats in every slot.

mod allocate;
pub mod gathers;
pub mod network;
mod order;
pub mod path;
mod program;
pub mod runs;
mod shortcuts;
pub mod stages;
mod symbols;
pub mod words;

use itertools::Itertools;
use rustc_hash::FxHashSet;

pub use allocate::allocate;
pub use program::Program;

use crate::hw::modes::REGISTER_BYTES;
use crate::hw::slots::HALF_BYTES;
use crate::kernel::{Step, Usage};

/// A byte that may hold anything.
pub const ANY: i32 = i32::MIN;
pub const HALF: i32 = HALF_BYTES as i32;
pub const REGISTER: i32 = REGISTER_BYTES as i32;

/// A half or a quarter of the destination, and the source byte that each of its bytes takes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Piece {
    pub offset: i32,
    pub bytes: usize,
    pub wants: [i32; HALF_BYTES],
}

impl Piece {
    pub fn sources(&self) -> impl Iterator<Item = i32> {
        self.wants.into_iter().filter(|&source| source != ANY)
    }
}

/// Offsets count from the tile's origin on their side.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Tile {
    /// In the order of their offsets.
    pub pieces: Vec<Piece>,
    /// The (source, destination) bytes that no vector access can reach.
    pub scalars: Vec<(i32, i32)>,
    /// The half of the source that ends after its first quarter, if the tile reads it.
    pub short_half: Option<i32>,
    /// Whether the origin is aligned for accesses of whole registers.
    pub whole_loads: bool,
    pub whole_stores: bool,
}

/// The pieces that are stored from the two halves of one register.
pub type Pair<'a> = [Option<&'a Piece>; 2];

impl Tile {
    pub fn source_halves(&self) -> Vec<i32> {
        source_halves(&self.pieces)
    }
}

/// The halves of the source that the pieces read, in order.
fn source_halves<'a>(pieces: impl IntoIterator<Item = &'a Piece>) -> Vec<i32> {
    let mut halves = FxHashSet::default();
    for piece in pieces {
        halves.extend(piece.sources().map(|source| source & -HALF).dedup());
    }
    halves.into_iter().sorted_unstable().collect()
}

/// Pairs halves as they lie in aligned registers, or else each with the next.
fn pair_up<T: Copy>(halves: &[T], offset: fn(T) -> i32, is_aligned: bool) -> Vec<[Option<T>; 2]> {
    if !is_aligned {
        return halves.chunks(2).map(|pair| [Some(pair[0]), pair.get(1).copied()]).collect();
    }
    let registers =
        halves.chunk_by(|&low, &high| offset(low) & -REGISTER == offset(high) & -REGISTER);
    let find = |pair: &[T], at| pair.iter().copied().find(|&half| offset(half) & HALF == at);
    registers.map(|pair| [find(pair, 0), find(pair, HALF)]).collect()
}

/// A quarter takes a register of its own, since only the lowest one can be stored.
fn pair_pieces<'a>(pieces: impl IntoIterator<Item = &'a Piece>, is_aligned: bool) -> Vec<Pair<'a>> {
    let (halves, quarters): (Vec<_>, Vec<_>) =
        pieces.into_iter().partition(|piece| piece.bytes == HALF_BYTES);
    let mut pairs = pair_up(&halves, |piece| piece.offset, is_aligned);
    pairs.extend(quarters.into_iter().map(|quarter| [Some(quarter), None]));
    pairs
}

/// The source byte for each byte of a register.
type Wants = [i32; REGISTER_BYTES];

fn wants_of(pair: Pair) -> Wants {
    std::array::from_fn(|at| {
        pair[at / HALF_BYTES].map_or(ANY, |piece| piece.wants[at % HALF_BYTES])
    })
}

/// A tile's code. Its `in`, `out` and `scratch` stand for the pass's source, destination and spare
/// scratch, and it has no strides yet.
#[derive(Debug)]
pub struct Recipe {
    pub steps: Vec<Step>,
    pub instructions: usize,
    pub usage: Usage,
    pub scratch_bytes: usize,
}

impl Recipe {
    /// Adds it to a list in which no recipe is as good as another in all respects.
    pub fn offer(self, recipes: &mut Vec<Recipe>) {
        let beats = |one: &Recipe, other: &Recipe| {
            one.usage.is_within(&other.usage) && one.instructions <= other.instructions
        };
        if !recipes.iter().any(|known| beats(known, &self)) {
            recipes.retain(|known| !beats(&self, known));
            recipes.push(self);
        }
    }
}
