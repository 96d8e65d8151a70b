//! Stream switches and the shim's stream mux, the same on npu1 and npu2.
//!
//! Fields are from mlir-aie's `aie_registers_aie2.json`, the port counts from its
//! `AIETargetModel`, and the circuits that a switch can make from aie-rt's `xaie_ss_aieml.c`.
//! Data enters a switch at a slave port and leaves it at a master port.

use std::fmt;

use super::device::TileKind;
use super::dma::{Direction, Field, fields};

/// Packet rules for each slave port.
pub const SLOTS: u32 = 4;
pub const ARBITERS: u32 = 6;
pub const MSELS: u32 = 4;

const SLAVES_OFFSET: u32 = 0x100;
const SLOTS_OFFSET: u32 = 0x200;

pub mod slave {
    super::fields! { ENABLE = 0[31:31], PACKET = 0[30:30] }
}

/// A circuit's `SLAVE` shares its bits with a packet port's `MSELS` and `ARBITER`.
pub mod master {
    super::fields! {
        ENABLE = 0[31:31], PACKET = 0[30:30], SLAVE = 0[6:0],
        DROP_HEADER = 0[7:7], MSELS = 0[6:3], ARBITER = 0[2:0],
    }
}

pub mod slot {
    super::fields! {
        VALUE = 0[28:24], MASK = 0[20:16], ENABLE = 0[8:8], MSEL = 0[5:4], ARBITER = 0[2:0],
    }
}

/// In mlir-aie's words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
pub enum Bundle {
    Core,
    Dma,
    TileControl,
    Fifo,
    South,
    West,
    North,
    East,
    Trace,
}

use Bundle::*;

impl Bundle {
    pub const ALL: [Self; 9] = [Core, Dma, TileControl, Fifo, South, West, North, East, Trace];

    pub const fn name(self) -> &'static str {
        ["Core", "DMA", "TileControl", "FIFO", "South", "West", "North", "East", "Trace"]
            [self as usize]
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|bundle| bundle.name() == name)
    }

    /// The columns and rows to the neighbour on this side, and the side on which it sees us.
    /// Below a shim's South ports lies its mux instead.
    pub const fn across(self) -> Option<((i8, i8), Self)> {
        match self {
            South => Some(((0, -1), North)),
            West => Some(((-1, 0), East)),
            North => Some(((0, 1), South)),
            East => Some(((1, 0), West)),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
pub struct Port {
    pub bundle: Bundle,
    pub channel: u8,
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} : {}", self.bundle.name(), self.channel)
    }
}

/// The master or the slave ports of a switch: how many each bundle has. They are numbered in the
/// order of [`Bundle::ALL`].
#[derive(Clone, Copy, Debug)]
pub struct Ports([u8; Bundle::ALL.len()]);

impl Ports {
    pub fn iter(self) -> impl Iterator<Item = Port> {
        let bundles = Bundle::ALL.into_iter().zip(self.0);
        bundles.flat_map(|(bundle, count)| (0..count).map(move |channel| Port { bundle, channel }))
    }

    pub fn count(self) -> u32 {
        self.0.into_iter().map(u32::from).sum()
    }

    pub fn index_of(self, port: Port) -> Option<u32> {
        let before: u8 = self.0[..port.bundle as usize].iter().sum();
        (port.channel < self.0[port.bundle as usize]).then(|| (before + port.channel).into())
    }

    pub fn at(self, index: u32) -> Option<Port> {
        self.iter().nth(index as usize)
    }
}

#[derive(Debug)]
pub struct Switch {
    pub base: u32,
    pub masters: Ports,
    pub slaves: Ports,
}

impl Switch {
    pub const fn master_offset(&self, index: u32) -> u32 {
        self.base + 4 * index
    }

    pub const fn slave_offset(&self, index: u32) -> u32 {
        self.base + SLAVES_OFFSET + 4 * index
    }

    pub const fn slot_offset(&self, slave_index: u32, slot: u32) -> u32 {
        self.base + SLOTS_OFFSET + 4 * (SLOTS * slave_index + slot)
    }
}

impl TileKind {
    pub const fn switch(self) -> &'static Switch {
        match self {
            Self::Shim => &Switch {
                base: 0x3F000,
                masters: Ports([0, 0, 1, 1, 6, 4, 6, 4, 0]),
                slaves: Ports([0, 0, 1, 1, 8, 4, 4, 4, 1]),
            },
            Self::Mem => &Switch {
                base: 0xB0000,
                masters: Ports([0, 6, 1, 0, 4, 0, 6, 0, 0]),
                slaves: Ports([0, 6, 1, 0, 6, 0, 4, 0, 1]),
            },
            Self::Core => &Switch {
                base: 0x3F000,
                masters: Ports([1, 2, 1, 1, 4, 4, 6, 4, 0]),
                slaves: Ports([1, 2, 1, 1, 6, 4, 4, 4, 2]),
            },
        }
    }

    /// Whether the switch can make a circuit between two of its ports.
    pub fn can_connect(self, slave: Port, master: Port) -> bool {
        let straight = slave.channel == master.channel;
        match (slave.bundle, master.bundle) {
            (Trace, Fifo | South) => true,
            (Trace, to) => matches!(
                (self, to, master.channel),
                (Self::Core, Dma, 0) | (Self::Mem, Dma, 5) | (Self::Shim, West | East, 0)
            ),
            (TileControl, Dma) => self == Self::Mem && master.channel == 5,
            (Core, Core) | (TileControl, TileControl) => false,
            (South, South) if self == Self::Shim => true,
            (North, South) | (South, North) if self == Self::Mem => straight,
            (from, to) => straight || from != to,
        }
    }
}

/// Holds the selectors of the MM2S channels.
pub const MUX_OFFSET: u32 = 0x1F000;
/// Holds those of the S2MM channels.
pub const DEMUX_OFFSET: u32 = 0x1F004;
pub const SELECT_DMA: u32 = 1;

/// What joins a shim's DMA channel to a South port of its switch.
#[derive(Clone, Copy, Debug)]
pub struct Selector {
    pub south: u8,
    pub offset: u32,
    pub field: Field,
}

/// The selector of each channel of a direction.
pub const fn shim_selectors(direction: Direction) -> [Selector; 2] {
    const fn selector(south: u8, offset: u32, lsb: u32) -> Selector {
        Selector { south, offset, field: Field { name: "SELECT", word: 0, lsb, bits: 2 } }
    }
    match direction {
        Direction::S2MM => [selector(2, DEMUX_OFFSET, 4), selector(3, DEMUX_OFFSET, 6)],
        Direction::MM2S => [selector(3, MUX_OFFSET, 10), selector(7, MUX_OFFSET, 14)],
    }
}
