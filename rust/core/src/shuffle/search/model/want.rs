//! What a register must hold.
//!
//! A search works at one *grain*: it uses only instructions that keep lanes of that many bytes
//! whole, so the first byte of a lane stands for the lane. Positions are always in bytes.

use std::num::NonZero;

use super::{MAX_REGISTERS, REGISTER_BYTES};

/// A byte of the input: 64 times its register, plus its position there.
pub type Address = u16;
pub const ANY: Address = Address::MAX;
pub const POSITION_BITS: usize = REGISTER_BYTES.ilog2() as usize;

/// For each position of a result, a position of `lhs:rhs`.
pub type Map = [u8; REGISTER_BYTES];

pub const IDENTITY: Map = {
    let mut map = [0; REGISTER_BYTES];
    let mut position = 0;
    while position < REGISTER_BYTES {
        map[position] = position as u8;
        position += 1;
    }
    map
};

/// The positions that have each index bit set.
pub const WITH_BIT: [u64; POSITION_BITS] = [
    0xaaaa_aaaa_aaaa_aaaa,
    0xcccc_cccc_cccc_cccc,
    0xf0f0_f0f0_f0f0_f0f0,
    0xff00_ff00_ff00_ff00,
    0xffff_0000_ffff_0000,
    0xffff_ffff_0000_0000,
];

pub fn register_of(address: Address) -> usize {
    address as usize / REGISTER_BYTES
}

pub fn position_of(address: impl Into<usize>) -> usize {
    address.into() % REGISTER_BYTES
}

/// The first byte of every lane.
pub fn lane_starts(grain: usize) -> u64 {
    [!0, !0 / 0b11, !0 / 0xf, !0 / 0xff, !0 / 0xffff, !0 / 0xffff_ffff, 1][first(grain as u64)]
}

/// Every byte of the lanes that start at `starts`.
pub fn whole_lanes(starts: u64, grain: usize) -> u64 {
    starts * (u64::MAX >> (REGISTER_BYTES - grain))
}

/// The starts of the lanes that have any of these bytes.
pub fn touched_lanes(bytes: u64, grain: usize) -> u64 {
    (0..grain.ilog2()).fold(bytes, |bytes, bit| bytes | bytes >> (1 << bit)) & lane_starts(grain)
}

/// The lowest bit of each of eight bytes, gathered by one multiplication.
pub fn lowest_bits(bytes: u64) -> u64 {
    (bytes & 0x0101_0101_0101_0101).wrapping_mul(0x0102_0408_1020_4080) >> 56
}

/// The lowest set bit of a set that is not empty.
pub fn first(set: u64) -> usize {
    set.trailing_zeros() as usize % 64
}

/// The set bits, lowest first.
pub fn bits(mut set: u64) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let bit = NonZero::new(set)?.trailing_zeros();
        set &= set - 1;
        Some(bit as usize % 64)
    })
}

/// The inverse of [`bits`].
pub fn set_of(members: impl Iterator<Item = usize>) -> u64 {
    members.fold(0, |set, member| set | 1 << member)
}

/// A position outside `lanes` accepts anything, and its address is [`ANY`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Want {
    pub lanes: u64,
    pub at: [Address; REGISTER_BYTES],
}

impl Want {
    pub const NOTHING: Want = Want { lanes: 0, at: [ANY; REGISTER_BYTES] };

    /// Asks for `address` at `position`. False if something else is wanted there.
    pub fn put(&mut self, position: usize, address: Address) -> bool {
        let before = std::mem::replace(&mut self.at[position], address);
        self.lanes |= 1 << position;
        before == ANY || before == address
    }

    /// Asks for all of the view too. False if something else is wanted at one of its positions.
    pub fn take_in(&mut self, view: View) -> bool {
        view.entries().all(|(position, address)| self.put(position, address))
    }

    pub fn entries(&self) -> impl Iterator<Item = (usize, Address)> + Clone {
        bits(self.lanes).map(|position| (position, self.at[position]))
    }

    pub fn len(&self) -> usize {
        self.lanes.count_ones() as usize
    }

    pub fn only(&self, lanes: u64) -> Want {
        let mut at = self.at;
        bits(self.lanes & !lanes).for_each(|position| at[position] = ANY);
        Want { lanes: self.lanes & lanes, at }
    }

    /// The source registers that it draws on.
    pub fn registers(&self) -> u64 {
        set_of(self.entries().map(|(_, address)| register_of(address)))
    }

    /// For each of those in turn, the lanes that it supplies.
    pub fn lanes_by_source(&self) -> Vec<u64> {
        let (mut lanes, mut registers) = ([0u64; MAX_REGISTERS], 0u64);
        for (position, address) in self.entries() {
            lanes[register_of(address) % MAX_REGISTERS] |= 1 << position;
            registers |= 1 << register_of(address);
        }
        bits(registers).map(|register| lanes[register]).collect()
    }

    /// How many lanes ask for the address that most do.
    pub fn most_repeats(&self) -> usize {
        // Addresses that share a counter only make the answer larger.
        let mut counts = [0u8; 256];
        self.entries().fold(0, |most, (_, address)| {
            let count = &mut counts[usize::from(address ^ address >> 8) % 256];
            *count += 1;
            most.max(usize::from(*count))
        })
    }

    /// Whether one register could satisfy both.
    pub fn agrees_with(&self, other: &Want) -> bool {
        bits(self.lanes & other.lanes).all(|position| self.at[position] == other.at[position])
    }

    pub fn view(&self) -> View<'_> {
        self.through(&IDENTITY, self.lanes)
    }

    /// What an operand must hold if an instruction with this map is to yield `lanes`.
    pub fn through<'a>(&'a self, map: &'a Map, lanes: u64) -> View<'a> {
        View { want: self, lanes, map }
    }
}

/// Some lanes of a want, moved by a map. Most are rejected after two or three lanes, so they
/// are not copied until needed.
#[derive(Clone, Copy)]
pub struct View<'a> {
    want: &'a Want,
    pub lanes: u64,
    map: &'a Map,
}

impl View<'_> {
    /// Where a lane is wanted, and what.
    pub fn entry(self, lane: usize) -> (usize, Address) {
        (position_of(self.map[lane]), self.want.at[lane])
    }

    pub fn head(self) -> (usize, Address) {
        self.entry(first(self.lanes))
    }

    pub fn tail(self) -> (usize, Address) {
        self.entry(self.lanes.ilog2() as usize)
    }

    pub fn entries(self) -> impl Iterator<Item = (usize, Address)> + Clone {
        bits(self.lanes).map(move |lane| self.entry(lane))
    }

    pub fn only(self, lanes: u64) -> Self {
        View { lanes, ..self }
    }

    /// The lanes whose position and address pass a test.
    pub fn lanes_where(self, test: impl Fn((usize, Address)) -> bool) -> u64 {
        bits(self.lanes).fold(0, |set, lane| set | u64::from(test(self.entry(lane))) << lane)
    }

    /// None if two lanes ask for different bytes at one position.
    pub fn to_want(self) -> Option<Want> {
        let mut want = Want::NOTHING;
        want.take_in(self).then_some(want)
    }
}
