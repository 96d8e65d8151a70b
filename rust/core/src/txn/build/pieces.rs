//! From the pieces of a transfer to the words of their BDs.

use super::descriptor::{Axis, Descriptor, DescriptorError, Words, within};
use super::refusal::Refusal;
use crate::hw::device::{Family, Tile, TileKind};
use crate::hw::dma::{Channel, Direction, HOST_ADDRESS_BITS, LOCK_MAX, queue, shim_bd};
use crate::txn::analysis::lint::MAX_ARG_INDEX;
use crate::txn::error::{EncodeError, in_range};
use crate::txn::{Flow, folded};

/// Modifiable and not bufferable, as mlir-aie chooses.
const CACHE_POLICY: u32 = 2;

/// What a transfer reads or writes.
#[derive(Clone, Copy, Debug)]
pub enum Memory {
    /// A host buffer, through a shim.
    Host { arg: u32 },
    /// A mem or core tile's own. The locks are its own too, each with an amount: the transfer
    /// takes one before its first byte, and gives the other after its last.
    Tile { row: u8, address_bytes: u32, acquire: Option<(u8, u8)>, release: Option<(u8, u8)> },
}

/// All of a transfer but its pattern.
#[derive(Clone, Copy, Debug)]
pub struct Job {
    pub memory: Memory,
    pub col: u8,
    pub direction: Direction,
    pub channel: u8,
    /// 1, 2, 4 or 8.
    pub elem_bytes: u64,
    /// That of the first piece.
    pub bd: Option<u8>,
    /// `None` asks for a token only if the transfer is later waited for.
    pub token: Option<bool>,
}

/// What one BD moves, in elements and outermost first. With one dimension more than the tile's
/// BDs have steps, the first is the iteration, or a repeat if its stride is 0.
#[derive(Clone, Copy, Debug)]
pub struct Piece<'a> {
    pub offset: u64,
    pub sizes: &'a [u64],
    pub strides: &'a [u64],
}

#[derive(Clone, Debug)]
pub(super) struct Encoded {
    pub words: Words,
    /// The argument, and the offset with its fold.
    pub patch: Option<(u32, u64)>,
    pub runs: u32,
    pub bytes: u64,
    pub bd: Option<u8>,
    pub token: Option<bool>,
}

impl Job {
    pub(super) fn channel(&self) -> Result<Channel, EncodeError> {
        let row = match self.memory {
            Memory::Host { .. } => 0,
            Memory::Tile { row, .. } => in_range("row", row, 1, u8::MAX.into())? as u8,
        };
        let tile = Tile { col: self.col, row };
        in_range("channel", self.channel, 0, u64::from(tile.kind().layout().channels) - 1)?;
        Ok(Channel { tile, direction: self.direction, index: self.channel })
    }

    pub(super) fn encode(
        &self,
        pieces: &[Piece],
        family: Family,
        flow: Flow,
    ) -> Result<Vec<Encoded>, Refusal> {
        let tile = self.channel()?.tile;
        let last = pieces.len().checked_sub(1).ok_or(Refusal::NoPieces)?;
        let encode = |(index, piece): (usize, &Piece)| {
            let (mut words, runs) = describe(piece, self.elem_bytes, tile.kind(), family)?;
            let mut patch = None;
            match self.memory {
                Memory::Host { arg } => {
                    in_range("arg", arg, 0, MAX_ARG_INDEX)?;
                    let most = max_offset_bytes(Some(flow), arg.into());
                    patch = Some((arg, folded(arg.into(), self.offset(piece, most)?, flow)?));
                }
                Memory::Tile { address_bytes, acquire, release, .. } => {
                    if runs > 1 && acquire.or(release).is_some() {
                        return Err(Refusal::LockedRepeat);
                    }
                    self.place(&mut words, tile, address_bytes, piece)?;
                    let locks = (acquire.filter(|_| index == 0), release.filter(|_| index == last));
                    lock(&mut words, tile, locks.0, locks.1)?;
                }
            }
            let bytes = piece.sizes.iter().product::<u64>() * self.elem_bytes;
            let token = self.token.filter(|_| index == last);
            Ok(Encoded { words, patch, runs, bytes, bd: None, token })
        };
        pieces.iter().enumerate().map(encode).collect()
    }

    /// In bytes.
    fn offset(&self, piece: &Piece, most_bytes: u64) -> Result<u64, EncodeError> {
        let (value, elem_bytes) = (piece.offset, self.elem_bytes);
        let bytes = in_range("offset", value, 0, most_bytes / elem_bytes)? * elem_bytes;
        if bytes % 4 != 0 {
            return Err(EncodeError::Unaligned { field: "offset", value, unit: 4 / elem_bytes });
        }
        Ok(bytes)
    }

    fn place(&self, bd: &mut Words, tile: Tile, base: u32, piece: &Piece) -> Result<(), Refusal> {
        let layout = tile.kind().layout();
        if !base.is_multiple_of(4) {
            return Err(DescriptorError::Unaligned(base.into()).into());
        }
        let start = u128::from(base) + u128::from(self.offset(piece, u64::MAX)?);
        let reach = |(&size, &stride): (&u64, &u64)| u128::from(size - 1) * u128::from(stride);
        let last: u128 = piece.sizes.iter().zip(piece.strides).map(reach).sum();
        let (end, bytes) = (start + (last + 1) * u128::from(self.elem_bytes), layout.memory_bytes);
        if end > bytes.into() {
            return Err(Refusal::PastMemory { tile, end, bytes });
        }
        Ok(bd.set(layout.parts.address, (u32::from(layout.reach) * bytes + start as u32) / 4)?)
    }
}

fn lock(
    bd: &mut Words,
    tile: Tile,
    acquire: Option<(u8, u8)>,
    release: Option<(u8, u8)>,
) -> Result<(), Refusal> {
    let (layout, parts) = (tile.kind().layout(), &tile.kind().layout().parts);
    bd.set(parts.acquire, acquire.is_some())?;
    // A negative value waits until the lock has that much, and takes it.
    let uses = [
        (acquire, parts.acquire_id, parts.acquire_value, -1),
        (release, parts.release_id, parts.release_value, 1),
    ];
    for (given, id_field, value_field, sign) in uses {
        let Some((id, amount)) = given else { continue };
        in_range("a lock", id, 0, u64::from(layout.locks) - 1)?;
        in_range("a lock's amount", amount, 1, LOCK_MAX.into())?;
        bd.set(id_field, u32::from(layout.reach) * layout.locks + u32::from(id))?;
        bd.set(value_field, sign * i32::from(amount))?;
    }
    Ok(())
}

/// aiebu, which packages ELFs, refuses an `arg_plus` of over 32 bits.
pub(super) fn max_offset_bytes(flow: Option<Flow>, arg: u64) -> u64 {
    match flow {
        Some(Flow::Elf | Flow::InstructionElf) => u32::MAX.into(),
        _ => (1 << HOST_ADDRESS_BITS) - 1 - Flow::Xclbin.fold(arg),
    }
}

/// Whether one BD holds a pattern as it is written.
pub fn fits(piece: &Piece, elem_bytes: u64, kind: TileKind, family: Family) -> bool {
    describe(piece, elem_bytes, kind, family).is_ok()
}

/// The words of a BD for a pattern, and how often it must run.
fn describe(
    piece: &Piece,
    elem_bytes: u64,
    kind: TileKind,
    family: Family,
) -> Result<(Words, u32), Refusal> {
    let (&Piece { sizes, strides, .. }, parts) = (piece, &kind.layout().parts);
    let rank = parts.steps.len();
    if sizes.len() != strides.len() || !(1..=rank + 1).contains(&sizes.len()) {
        return Err(Refusal::Rank { sizes: sizes.len(), strides: strides.len(), most: rank + 1 });
    }
    if ![1, 2, 4, 8].contains(&elem_bytes) {
        let value = elem_bytes.into();
        return Err(EncodeError::Range { field: "elem_bytes", value, min: 1, max: 8 }.into());
    }
    // The hardware counts dimensions from the innermost, and the caller from the outermost.
    let given = |level: usize| sizes.len().wrapping_sub(level + 1);
    let axis = |level| Axis::Dimension(given(level));
    let size = |level| i128::from(sizes.get(given(level)).copied().unwrap_or(1));
    let stride = |level| i128::from(strides.get(given(level)).copied().unwrap_or(0));

    let mut bd = Descriptor { elem_bytes, length: size(0), ..Descriptor::default() };
    let longest = u64::from(parts.length.max());
    let mut length_words = bd.in_words("size", axis(0), size(0), 1, longest)?;
    let mut contiguous = stride(0) == 1;
    for level in 1..rank {
        length_words *= within("size", axis(level), size(level), 1, longest / length_words)?;
        contiguous &= size(level) == 1 || stride(level) == bd.length;
        bd.length *= size(level);
    }

    // A dimension of one element takes no step, but mlir-aie stores the innermost all the same.
    let steps = |level| size(level) > 1 || (level == 0 && elem_bytes == 4);
    let dim = |level| (size(level), if steps(level) { stride(level) } else { 0 });
    let mut dims = [3, 2, 1, 0].map(dim);
    if kind == TileKind::Mem && size(3) == 1 {
        // With nothing outside it, the third dimension need not wrap, so it may be long.
        dims[1].0 = 0;
    }
    if !contiguous {
        if let Some(level) = (0..rank).find(|&level| size(level) > 1 && stride(level) == 0) {
            return Err(Refusal::ZeroStride { dim: given(level) });
        }
        // The encoder takes a step that is never made for granted, and a size of 0 looks like one.
        if size(2) > 1 {
            bd.in_words("stride", axis(2), stride(2), 1, u32::MAX.into())?;
        }
        bd.dims = &dims[dims.len() - rank..];
    }
    let counter = if stride(rank) == 0 { queue::REPEAT } else { parts.iteration_wrap };
    let runs = within("size", axis(rank), size(rank), 1, u64::from(counter.max()) + 1)?;
    bd.iteration = Some((size(rank), stride(rank), 0));

    let mut words = bd.encode(kind, family).map_err(|mut error| {
        use DescriptorError::{Granule, Range};
        if let Range { min, .. } = &mut error {
            *min = 1;
        }
        if let Range { axis: named, .. } | Granule { axis: named, .. } = &mut error {
            *named = axis(if let Axis::Dimension(dim) = named { rank - 1 - *dim } else { rank });
        }
        error
    })?;
    if kind == TileKind::Shim {
        words.set(shim_bd::AXCACHE, CACHE_POLICY)?;
    }
    Ok((words, runs as u32))
}
