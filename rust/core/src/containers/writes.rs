//! A configuration as the register writes that it makes, and those as TXN ops.

use std::collections::BTreeMap;

use super::error::WriteError;
use crate::hw::device::Tile;
use crate::txn::{Builder, DeviceInfo, MAX_BYTES, Stream, buffers};

/// The most that an op takes beside the words that it writes.
const OP_WORDS: usize = 6;

/// The low half of a command's first word, as bootgen numbers them.
pub mod code {
    pub const END: u16 = 0x100;
    pub const MASK_POLL: u16 = 0x101;
    pub const MASK_WRITE: u16 = 0x102;
    pub const WRITE: u16 = 0x103;
    pub const DMA_WRITE: u16 = 0x105;
    pub const MASK_POLL64: u16 = 0x106;
    pub const MASK_WRITE64: u16 = 0x107;
    pub const WRITE64: u16 = 0x108;
    pub const NOP: u16 = 0x111;

    /// The name of a command that AMD's loader knows.
    pub const fn name(code: u16) -> Option<&'static str> {
        Some(match code {
            MASK_WRITE => "mask_write",
            WRITE => "write",
            DMA_WRITE => "dma_write",
            MASK_WRITE64 => "mask_write64",
            WRITE64 => "write64",
            NOP => "nop",
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect<'a> {
    Write { addr: u64, val: u32 },
    MaskWrite { addr: u64, mask: u32, val: u32 },
    Block { addr: u64, data: &'a [u32] },
    Nothing,
    Unknown,
}

/// A command's code and what it does.
pub type Step<'a> = (u16, Effect<'a>);

impl<'a> Effect<'a> {
    /// None if the payload has the wrong length for its command.
    #[inline]
    pub(super) fn of(code: u16, payload: &'a [u32]) -> Option<Self> {
        Some(match (code, payload) {
            (code::WRITE, &[addr, val]) => Self::Write { addr: addr.into(), val },
            (code::WRITE64, &[high, low, val]) => Self::Write { addr: wide(high, low), val },
            (code::MASK_WRITE, &[addr, mask, val]) => {
                Self::MaskWrite { addr: addr.into(), mask, val }
            }
            (code::MASK_WRITE64, &[high, low, mask, val]) => {
                Self::MaskWrite { addr: wide(high, low), mask, val }
            }
            (code::DMA_WRITE, [high, low, data @ ..]) => {
                Self::Block { addr: wide(*high, *low), data }
            }
            (code::NOP, _) => Self::Nothing,
            _ if code::name(code).is_some() => return None,
            _ => Self::Unknown,
        })
    }

    /// The first address, and the number of words from there on.
    #[inline]
    fn extent(self) -> Option<(u64, usize)> {
        match self {
            Self::Write { addr, .. } | Self::MaskWrite { addr, .. } => Some((addr, 1)),
            Self::Block { addr, data } => Some((addr, data.len())),
            Self::Nothing | Self::Unknown => None,
        }
    }
}

#[inline]
pub(super) fn wide(high: u32, low: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// How many commands have each code.
    pub commands: BTreeMap<u16, usize>,
    pub word_writes: usize,
    /// The columns that are written to, counted from the partition's start.
    pub columns: Vec<u8>,
}

impl Summary {
    pub fn of<'a>(steps: impl Iterator<Item = Step<'a>>) -> Self {
        let (mut summary, mut columns) = (Self::default(), 0u128);
        for (code, effect) in steps {
            *summary.commands.entry(code).or_default() += 1;
            if let Some((addr, words)) = effect.extent() {
                summary.word_writes += words;
                columns |= 1 << Tile::split(addr as u32).0.col;
            }
        }
        summary.columns = (0..128).filter(|col| columns >> col & 1 == 1).collect();
        summary
    }
}

/// Appends one op for each write, as mlir-aie's expansion of a load does.
pub fn append<'a>(
    builder: &mut Builder,
    steps: impl Iterator<Item = Step<'a>>,
) -> Result<(), WriteError> {
    for (index, (code, effect)) in steps.enumerate() {
        if let Some((addr, words)) = effect.extent()
            && addr.saturating_add(4 * words.max(1) as u64) > 1 << 32
        {
            return Err(WriteError::Address { index, addr });
        }
        match effect {
            // aie-rt enables a DMA channel with an empty mask. With a value of 0 as well, as in
            // some vendor PDIs, the command changes nothing and must stay masked.
            Effect::Write { addr, val } | Effect::MaskWrite { addr, mask: 0, val: val @ 1 } => {
                builder.write32(addr as u32, val);
            }
            Effect::MaskWrite { addr, mask, val } => builder.maskwrite32(addr as u32, val, mask),
            Effect::Block { addr, data } => builder.blockwrite(addr as u32, data, 0, 0),
            Effect::Nothing => {}
            Effect::Unknown => return Err(WriteError::Command { index, code }),
        }
    }
    Ok(())
}

pub fn to_stream<'a>(
    steps: impl Iterator<Item = Step<'a>> + Clone,
    info: DeviceInfo,
) -> Result<Stream, WriteError> {
    // Growing the stream would copy every block again, and cost more than this walk.
    let size = |(_, effect): Step| effect.extent().map_or(0, |(_, words)| OP_WORDS + words);
    let mut words = Vec::new();
    buffers::reserve(&mut words, steps.clone().map(size).sum::<usize>().min(MAX_BYTES / 4));
    let mut builder = Builder::reusing(words, info);
    append(&mut builder, steps)?;
    Ok(builder.finish()?)
}
