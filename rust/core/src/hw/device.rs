//! Devices, tiles and addresses, from mlir-aie's `AIETargetModel`.

use std::fmt;

/// Rows of every device: a shim row, a mem-tile row and four rows of cores.
pub const ROWS: u8 = 6;
pub const MEM_TILE_ROWS: u8 = 1;
/// Of the widest device.
pub const MAX_COLS: u8 = Family::Npu2.cols();

/// An address is `col << COL_SHIFT | row << ROW_SHIFT | offset`.
pub const COL_SHIFT: u32 = 25;
pub const ROW_SHIFT: u32 = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// Phoenix and Hawk Point (AIE2).
    Npu1,
    /// Strix and Krackan (AIE2P).
    Npu2,
}

impl Family {
    pub const ALL: [Self; 2] = [Self::Npu1, Self::Npu2];

    pub const fn name(self) -> &'static str {
        match self {
            Self::Npu1 => "npu1",
            Self::Npu2 => "npu2",
        }
    }

    /// The device generation in a TXN header.
    pub const fn generation(self) -> u8 {
        match self {
            Self::Npu1 => 3,
            Self::Npu2 => 4,
        }
    }

    /// Generations 8 and 9 are two steppings of Strix.
    #[inline]
    pub const fn from_generation(generation: u8) -> Option<Self> {
        match generation {
            3 => Some(Self::Npu1),
            4 | 8 | 9 => Some(Self::Npu2),
            _ => None,
        }
    }

    /// The columns that a design may use.
    pub const fn cols(self) -> u8 {
        match self {
            Self::Npu1 => 4,
            Self::Npu2 => 8,
        }
    }

    /// Bytes in a shim DMA burst, by the code in the BD.
    #[inline]
    pub const fn burst_bytes(self) -> &'static [u32] {
        match self {
            Self::Npu1 => &[64, 128, 256],
            Self::Npu2 => &[64, 128, 256, 512],
        }
    }
}

/// A whole array (`npu2`) or a partition of it (`npu2_3col`).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Device {
    pub family: Family,
    pub cols: u8,
}

impl Device {
    pub fn all() -> impl Iterator<Item = Self> {
        Family::ALL
            .into_iter()
            .flat_map(|family| (1..=family.cols()).map(move |cols| Self { family, cols }))
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|device| device.to_string() == name)
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.family.name())?;
        if self.cols != self.family.cols() {
            write!(f, "_{}col", self.cols)?;
        }
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TileKind {
    Shim,
    Mem,
    Core,
}

impl TileKind {
    pub const ALL: [Self; 3] = [Self::Shim, Self::Mem, Self::Core];

    pub const fn name(self) -> &'static str {
        match self {
            Self::Shim => "shim",
            Self::Mem => "mem",
            Self::Core => "core",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == name)
    }
}

/// Columns count from 0 within the partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
pub struct Tile {
    pub col: u8,
    pub row: u8,
}

impl Tile {
    /// The tile that an address names, and the offset within it.
    #[inline]
    pub const fn split(address: u32) -> (Self, u32) {
        let col = (address >> COL_SHIFT) as u8;
        let row = ((address & ((1 << COL_SHIFT) - 1)) >> ROW_SHIFT) as u8;
        (Self { col, row }, address & ((1 << ROW_SHIFT) - 1))
    }

    #[inline]
    pub const fn address(self, offset: u32) -> u32 {
        (self.col as u32) << COL_SHIFT | (self.row as u32) << ROW_SHIFT | offset
    }

    /// As [`Self::address`], if an address can hold the tile and the offset.
    pub fn checked_address(self, offset: u32) -> Option<u32> {
        Some(self.address(offset)).filter(|&address| Self::split(address) == (self, offset))
    }

    /// The tile so many columns and rows away, unless that is past the first column or any row.
    pub fn moved(self, (cols, rows): (i8, i8)) -> Option<Self> {
        let (col, row) = (self.col.checked_add_signed(cols)?, self.row.checked_add_signed(rows)?);
        (row < ROWS).then_some(Self { col, row })
    }

    #[inline]
    pub const fn kind(self) -> TileKind {
        match self.row {
            0 => TileKind::Shim,
            row if row <= MEM_TILE_ROWS => TileKind::Mem,
            _ => TileKind::Core,
        }
    }
}

impl fmt::Display for Tile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}({},{})", self.kind().name(), self.col, self.row)
    }
}
