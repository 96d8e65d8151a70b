//! Words for the things that several messages mention.

use std::fmt::Display;

use itertools::Itertools;

use crate::hw::device::{Family, Tile};
use crate::hw::dma::Direction;
use crate::hw::registers;

const MOST_LISTED: usize = 6;

pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn listed(items: &[impl Display]) -> String {
    let more = if items.len() > MOST_LISTED { ", ..." } else { "" };
    format!("{}{more}", items.iter().take(MOST_LISTED).format(", "))
}

/// Such as `shim(2,0) DMA_BD3_1` or `core(0,2) DATAMEMORY+0x400`.
pub fn register_name(family: Family, address: u64) -> String {
    let Ok((tile, offset)) = u32::try_from(address).map(Tile::split) else {
        return format!("{address:#x}");
    };
    match registers::at(family, tile.kind(), offset) {
        None => format!("{tile} {offset:#x}"),
        Some(register) if register.offset == offset => format!("{tile} {}", register.name),
        Some(register) => format!("{tile} {}+{:#x}", register.name, offset - register.offset),
    }
}

/// A sync can name a direction that does not exist.
pub fn sync_channel(tile: Tile, direction: u8, index: u8) -> String {
    match Direction::ALL.get(usize::from(direction)) {
        Some(direction) => format!("{tile} {direction:?}{index}"),
        None => format!("{tile} direction {direction} channel {index}"),
    }
}
