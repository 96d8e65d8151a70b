//! Shuffles and shifts under one name: a *move* is a fixed map from `lhs:rhs` to the result.

use std::array::from_fn;
use std::sync::LazyLock;

use super::*;
use crate::hw::modes::{Mode, Target};
use crate::shuffle::Ops;

/// A mode by its number, or 64 plus a shift in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Move(u8);

pub const MOVE_COUNT: usize = 128;
const FIRST_SHIFT: usize = 64;

impl Move {
    pub fn shuffle(mode: Mode) -> Move {
        Move(mode.number())
    }

    pub fn shift(bytes: usize) -> Move {
        Move((FIRST_SHIFT + bytes % REGISTER_BYTES) as u8)
    }

    pub fn index(self) -> usize {
        self.0 as usize % MOVE_COUNT
    }

    pub fn mode(self) -> Option<Mode> {
        TABLES.modes.get(self.index()).copied()
    }

    pub fn shift_bytes(self) -> usize {
        self.index() - FIRST_SHIFT
    }
}

/// A set of moves. Each also stands for its scalar constant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Moves {
    pub modes: u64,
    pub shifts: u64,
}

impl Moves {
    /// A shift by 0, which no plan holds.
    pub const IN_PLACE: Moves = Moves { modes: 0, shifts: 1 };

    /// Those that the ops allow and that keep lanes of `grain` bytes whole.
    pub fn available(target: Target, ops: Ops, grain: usize) -> Moves {
        let modes = target.modes().filter(|mode| !mode.is_copy() && mode.elem_bytes() >= grain);
        let modes =
            set_of(modes.map(|mode| mode.number().into())) * u64::from(ops.has(Op::Shuffle));
        Moves { modes, shifts: if ops.has(Op::Shift) { lane_starts(grain) & !1 } else { 0 } }
    }

    pub fn of(one: Move) -> Moves {
        let set = 1u128 << one.index();
        Moves { modes: set as u64, shifts: (set >> FIRST_SHIFT) as u64 }
    }

    /// The moves whose count, which must be below 128, is at least `least`.
    pub fn with_at_least(counts: &[u8; MOVE_COUNT], least: u8) -> Moves {
        let raise = u64::from_le_bytes([0x80 - least; 8]);
        let eights = counts.as_chunks::<8>().0.iter().rev();
        let set = eights.fold(0u128, |set, &eight| {
            set << 8 | u128::from(lowest_bits((u64::from_le_bytes(eight) + raise) >> 7))
        });
        Moves { modes: set as u64, shifts: (set >> FIRST_SHIFT) as u64 }
    }

    pub fn has(self, one: Move) -> bool {
        !self.and(Moves::of(one)).is_empty()
    }

    pub fn and(self, other: Moves) -> Moves {
        Moves { modes: self.modes & other.modes, shifts: self.shifts & other.shifts }
    }

    pub fn or(self, other: Moves) -> Moves {
        Moves { modes: self.modes | other.modes, shifts: self.shifts | other.shifts }
    }

    pub fn without(self, other: Moves) -> Moves {
        Moves { modes: self.modes & !other.modes, shifts: self.shifts & !other.shifts }
    }

    pub fn only_modes(self) -> Moves {
        Moves { shifts: 0, ..self }
    }

    pub fn is_empty(self) -> bool {
        self.modes | self.shifts == 0
    }

    pub fn len(self) -> usize {
        (self.modes.count_ones() + self.shifts.count_ones()) as usize
    }

    pub fn iter(self) -> impl Iterator<Item = Move> + Clone {
        let (mut modes, mut shifts) = (bits(self.modes), bits(self.shifts));
        std::iter::from_fn(move || {
            Some(Move(modes.next().or_else(|| Some(FIRST_SHIFT + shifts.next()?))? as u8))
        })
    }

    /// As `iter`, but starting at the mode with this number and wrapping round.
    pub fn iter_from(self, start: usize) -> impl Iterator<Item = Move> {
        let earlier = Moves { modes: self.modes & !(u64::MAX << start), shifts: 0 };
        self.without(earlier).iter().chain(earlier.iter())
    }

    /// Each two-register transpose, as the set of its `_lo` and `_hi` modes.
    pub fn transposes(self) -> impl Iterator<Item = Moves> {
        let lows = bits(self.modes & TABLES.modes_from_rhs[REGISTER_BYTES - 1] & !WITH_BIT[0]);
        lows.map(|low| Moves { modes: 3 << low, shifts: 0 })
    }
}

pub struct Tables {
    modes: Vec<Mode>,
    maps: [Map; MOVE_COUNT],
    from_rhs: [u64; MOVE_COUNT],
    /// By result position, the modes that take it from `rhs`.
    modes_from_rhs: [u64; REGISTER_BYTES],
    /// By result position and operand position, the modes that join the two.
    modes_between: [[u64; REGISTER_BYTES]; REGISTER_BYTES],
    /// By half the number of a transpose's modes and by result position, the positions that a
    /// tree of those two modes can take it from.
    reach: [[u64; REGISTER_BYTES]; FIRST_SHIFT / 2],
}

pub static TABLES: LazyLock<Tables> = LazyLock::new(|| {
    let modes: Vec<Mode> = Target::Aie2p.modes().collect();
    let maps: [Map; MOVE_COUNT] = from_fn(|index| match modes.get(index) {
        Some(mode) => *mode.bytes(),
        None => from_fn(|position| (position + index % FIRST_SHIFT) as u8),
    });
    let from_rhs =
        maps.map(|map| map.iter().rev().fold(0, |set, &from| set << 1 | u64::from(from >= 64)));
    let mut modes_between = [[0; REGISTER_BYTES]; REGISTER_BYTES];
    let mut modes_from_rhs = [0; REGISTER_BYTES];
    for mode in Target::Aie2p.modes() {
        for (position, &from) in mode.bytes().iter().enumerate() {
            modes_between[position][position_of(from)] |= 1 << mode.number();
            modes_from_rhs[position] |= u64::from(from / 64) << mode.number();
        }
    }
    let reach = from_fn(|pair| {
        let deeper = |reach: [u64; REGISTER_BYTES], _| {
            let through = |half: usize, at: usize| reach[position_of(maps[2 * pair + half][at])];
            from_fn(|at| reach[at] | through(0, at) | through(1, at))
        };
        (0..TREE_DEPTH).fold(from_fn(|at| 1 << at), deeper)
    });
    Tables { modes, maps, from_rhs, modes_from_rhs, modes_between, reach }
});

impl Tables {
    pub fn map(&self, one: Move) -> &Map {
        &self.maps[one.index()]
    }

    /// The result positions that take from `rhs`.
    pub fn rhs_lanes(&self, one: Move) -> u64 {
        self.from_rhs[one.index()]
    }

    /// What `lhs` and `rhs` must hold if the move is to yield the want.
    #[inline]
    pub fn operands<'a>(&'a self, want: &'a Want, one: Move) -> [View<'a>; 2] {
        let (map, right) = (self.map(one), want.lanes & self.rhs_lanes(one));
        [want.through(map, want.lanes ^ right), want.through(map, right)]
    }

    pub fn reach_of_transpose(&self, modes: Moves) -> &[u64; REGISTER_BYTES] {
        &self.reach[first(modes.modes) / 2]
    }

    /// The modes that take two result positions from different operands.
    pub fn parting(&self, one: usize, other: usize) -> Moves {
        Moves { modes: self.modes_from_rhs[one] ^ self.modes_from_rhs[other], shifts: 0 }
    }

    /// At least the moves of `between`. For a byte at many positions it is quicker to say all modes.
    #[inline]
    pub fn roughly_between(&self, position: usize, from: u64) -> Moves {
        let (row, mut rest) = (&self.modes_between[position], from & from.wrapping_sub(1));
        let (mut modes, shifts) = (row[first(from | 1 << 63)], from.rotate_right(position as u32));
        for _ in 1..6 {
            if rest == 0 {
                return Moves { modes, shifts };
            }
            modes |= row[first(rest)];
            rest &= rest - 1;
        }
        Moves { modes: if rest == 0 { modes } else { u64::MAX }, shifts }
    }

    /// Counts one for each of `moves` that brings a byte at any of the positions `from` to
    /// `position`, under the operand that it takes the byte from.
    #[inline]
    pub fn vote(&self, position: usize, from: u64, moves: Moves, votes: &mut [[u8; MOVE_COUNT]]) {
        let (moves, rhs) = (self.between(position, from).and(moves), self.modes_from_rhs[position]);
        bits(moves.modes).for_each(|mode| votes[(rhs >> mode & 1) as usize][mode] += 1);
        bits(moves.shifts).for_each(|by| votes[(position + by) / 64 % 2][FIRST_SHIFT + by] += 1);
    }

    /// The moves that bring a byte at any of the positions `from` of an operand to `position`.
    pub fn between(&self, position: usize, from: u64) -> Moves {
        let modes = bits(from).fold(0, |set, at| set | self.modes_between[position][at]);
        Moves { modes, shifts: from.rotate_right(position as u32) }
    }
}
