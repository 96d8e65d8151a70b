//! The relocations that a stream's ops need.
//!
//! In an ELF the firmware no longer patches a BD after it is written. XRT patches the blockwrite
//! that holds the BD instead, before the stream runs. Where that would differ, aiebu writes a
//! wrong file or none; this refuses the op.

use rustc_hash::FxHashMap;

use super::relocations::RelocationType;
use crate::containers::error::Refusal;
use crate::hw::device::{Tile, TileKind};
use crate::hw::dma::{BD_STRIDE, Role, mem_bd, shim_bd};
use crate::txn::{Decoded, Op, Stream};

/// aiebu's limit.
pub(super) const LAST_ARGUMENT: u32 = 512;
/// Where a loadpdi or a create_scratchpad holds its address.
const ADDRESS_AT: u32 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    Argument(u32),
    Pdi(u16),
    Scratchpad,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Site {
    pub offset: u32,
    pub kind: RelocationType,
    pub target: Target,
    pub addend: u32,
    /// The symbol's size: the bytes that are moved or loaded, or a mask.
    pub size: u32,
}

impl Target {
    /// The symbol's name, where the stream's first argument is the kernel's argument `first`.
    pub fn symbol(self, first: u32) -> String {
        match self {
            Self::Argument(index) => (first + index).to_string(),
            Self::Pdi(id) => format!(".pdi.{id}"),
            Self::Scratchpad => "scratch-pad-ctrl".into(),
        }
    }
}

/// The latest copy of a BD in the stream.
struct Written<'a> {
    offset: u32,
    words: &'a [u32],
    /// The op that has patched its word 0, and its word 1.
    patched_by: [Option<u32>; 2],
}

/// The index of each op that needs a relocation, and that relocation.
pub fn sites(stream: &Stream) -> impl Iterator<Item = (u32, Result<Site, Refusal>)> {
    let mut copies = FxHashMap::default();
    let mut has_scratchpad = false;
    stream.ops().filter_map(move |at| {
        let stored = |target, size| {
            let offset = at.offset as u32 + ADDRESS_AT;
            Ok(Site { offset, kind: RelocationType::ADDRESS, target, addend: 0, size })
        };
        let site = match at.op {
            Op::BlockWrite { addr, data, .. } => {
                remember(&mut copies, &at, addr, data);
                return None;
            }
            Op::Patch { addr, arg_idx, arg_plus, .. } => {
                patch(&mut copies, at.index, addr, arg_idx, arg_plus)
            }
            Op::LoadPdi { id, size, .. } => stored(Target::Pdi(id), size),
            Op::CreateScratchpad { size, .. } => match std::mem::replace(&mut has_scratchpad, true)
            {
                false => stored(Target::Scratchpad, size),
                true => Err(Refusal::SecondScratchpad),
            },
            _ => return None,
        };
        Some((at.index, site))
    })
}

/// The kind of tile and the word, if this is the address of a word of a BD.
fn bd_word(addr: u32) -> Option<(TileKind, u8)> {
    let (tile, offset) = Tile::split(addr);
    match tile.kind().layout().role(offset) {
        Role::Bd { word, .. } if addr.is_multiple_of(4) => Some((tile.kind(), word)),
        _ => None,
    }
}

fn remember<'a>(
    copies: &mut FxHashMap<u32, Written<'a>>,
    at: &Decoded,
    addr: u32,
    data: &'a [u32],
) {
    let (tile, start) = Tile::split(addr);
    let layout = tile.kind().layout();
    let data_at = (at.offset + size_of_val(at.words) - size_of_val(data)) as u32;
    let first = start.max(layout.first_bd).next_multiple_of(BD_STRIDE);
    let end = (start + size_of_val(data) as u32).min(layout.first_bd + layout.bds * BD_STRIDE);
    for bd in (first..end).step_by(BD_STRIDE as usize).filter(|_| start.is_multiple_of(4)) {
        let words = &data[(bd - start) as usize / 4..];
        let copy = Written { offset: data_at + bd - start, words, patched_by: [None; 2] };
        copies.insert(tile.address(bd), copy);
    }
}

fn patch(
    copies: &mut FxHashMap<u32, Written>,
    op: u32,
    addr: u64,
    index: u64,
    plus: u64,
) -> Result<Site, Refusal> {
    let (word, kind, mask) = match u32::try_from(addr).ok().and_then(bd_word) {
        Some((TileKind::Shim, 0)) => (0, RelocationType::MASKED, Some(shim_bd::LENGTH.mask())),
        Some((TileKind::Shim, 1)) => (1, RelocationType::SHIM_BD, None),
        Some((TileKind::Mem, 0)) => (0, RelocationType::MASKED, Some(mem_bd::LENGTH.mask())),
        Some((TileKind::Mem, 1)) => (1, RelocationType::MASKED, Some(mem_bd::ADDRESS.mask())),
        _ => return Err(Refusal::Register(addr)),
    };
    // A masked relocation points at its word, and the other kind at the start of the BD.
    let skipped = if mask.is_some() { 4 * word } else { 0 };
    let copy = copies.get_mut(&(addr as u32 - 4 * word));
    let copy =
        copy.filter(|copy| size_of_val(copy.words) >= (skipped + kind.reach_bytes()) as usize);
    let copy = copy.ok_or(Refusal::NoBlockwrite(addr))?;
    if let Some(earlier) = copy.patched_by[word as usize].replace(op) {
        return Err(Refusal::PatchedTwice { addr, earlier });
    }
    if index > LAST_ARGUMENT.into() {
        return Err(Refusal::ArgumentIndex { index, last: LAST_ARGUMENT });
    }
    Ok(Site {
        offset: copy.offset + skipped,
        kind,
        target: Target::Argument(index as u32),
        addend: plus.try_into().map_err(|_| Refusal::Addend(plus))?,
        size: mask.unwrap_or(shim_bd::LENGTH.get(copy.words).wrapping_mul(4)),
    })
}
