//! A core's control registers and what it sees of memory, from aie-rt.

use super::device::{Tile, TileKind};
use super::dma::fields;

pub const PROGRAM_OFFSET: u32 = 0x20000;
/// aie-rt gives this for AIE2. No source confirms it for AIE2P, for which it is assumed.
pub const PROGRAM_BYTES: u32 = 16 << 10;
pub const DATA_BYTES: u32 = TileKind::Core.layout().memory_bytes;
/// AIE2's data memory is this many logical banks. Two accesses to one in a cycle stall.
pub const DATA_BANKS: u32 = 4;
/// What mlir-aie takes from data memory for a core's stack, unless told otherwise.
pub const DEFAULT_STACK_BYTES: u32 = 1024;

pub const CONTROL_OFFSET: u32 = 0x32000;

pub mod control {
    super::fields! { ENABLE = 0[0:0], RESET = 0[1:1] }
}

pub const ENABLE_EVENTS_OFFSET: u32 = 0x32008;

/// The event that enables the core, or 0.
pub mod enable_events {
    super::fields! { ENABLE = 0[6:0] }
}

/// Once this is set, the core can read and write its own tile's registers.
pub const PROCESSOR_BUS_OFFSET: u32 = 0x32038;

pub const CASCADE_OFFSET: u32 = 0x36060;
/// In the order of their numbers.
pub const CASCADE_INPUTS: [&str; 2] = ["North", "West"];
pub const CASCADE_OUTPUTS: [&str; 2] = ["South", "East"];

pub mod cascade {
    super::fields! { INPUT = 0[0:0], OUTPUT = 0[1:1] }
}

/// The memories and locks that a core sees: its address divided by [`DATA_BYTES`], and the
/// columns and rows to the tile that owns them.
pub const DATA_WINDOWS: [(u32, (i8, i8)); 4] =
    [(4, (0, -1)), (5, (-1, 0)), (6, (0, 1)), (7, (0, 0))];

/// The tiles whose memory and locks the core of `tile` can use, its own among them.
pub fn neighbourhood(tile: Tile) -> impl Iterator<Item = Tile> {
    let tiles = DATA_WINDOWS.into_iter().filter_map(move |(_, by)| tile.moved(by));
    tiles.filter(|owner| owner.kind() == TileKind::Core)
}
