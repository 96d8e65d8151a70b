//! Builds a stream from transfers instead of registers.
//!
//! A transfer's words are those of mlir-aie's `dma_memcpy_nd`. Its BD comes from the column's pool
//! and goes back on the wait that proves it finished.

use std::collections::VecDeque;

use thiserror::Error;

use crate::hw::device::{Device, Family, Tile, TileKind};
use crate::hw::dma::{Channel, Direction, HOST_ADDRESS_BITS, QUEUE_DEPTH};
use crate::hw::dma::{control, queue, shim_bd};

use super::descriptor::{Axis, Descriptor, DescriptorError, Words, within};
use crate::txn::analysis::lint::MAX_ARG_INDEX;
use crate::txn::error::{EncodeError, in_range};
use crate::txn::format::fields::Schema;
use crate::txn::format::op::opcode;
use crate::txn::{BdPool, Builder, Flow};

const RANK: usize = 4;
/// Modifiable and not bufferable, as mlir-aie chooses.
const CACHE_POLICY: u32 = 2;
/// More than the ops of one transfer or of one wait take.
const ROOM_WORDS: usize = 64;

#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[non_exhaustive]
pub enum Refusal {
    #[error(transparent)]
    Encode(#[from] EncodeError),
    #[error(
        "there are {sizes} sizes and {strides} strides, but a transfer has 1 to {RANK} of each"
    )]
    Rank { sizes: usize, strides: usize },
    #[error(transparent)]
    Descriptor(#[from] DescriptorError),
    #[error(
        "the stride of dimension {dim} is 0, but only the first of {RANK} dimensions can repeat"
    )]
    ZeroStride { dim: usize },
    #[error(
        "the queue of {channel} is full: it holds {QUEUE_DEPTH} tasks and drops any more; \
         wait for transfer {oldest} first"
    )]
    QueueFull { channel: Channel, oldest: usize },
    #[error(
        "the BD pool of {tile} is empty: every BD is reserved or held by a transfer that no wait \
         has proved finished"
    )]
    NoBd { tile: Tile },
    #[error("BD {bd} of {tile} is held by transfer {holder}, which no wait has proved finished")]
    BdBusy { tile: Tile, bd: u8, holder: usize },
    #[error("BD {bd} of {tile} is reserved")]
    BdReserved { tile: Tile, bd: u8 },
    #[error(
        "transfer {transfer} issues no token, nor does a later one on {channel}, so a wait would never end"
    )]
    NoToken { transfer: usize, channel: Channel },
}

/// A transfer between a host buffer and a shim channel. Counts are in elements, outermost first.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    pub arg: u32,
    pub col: u8,
    pub direction: Direction,
    pub channel: u8,
    /// 1, 2, 4 or 8.
    pub elem_bytes: u64,
    pub offset: u64,
    pub sizes: &'a [u64],
    pub strides: &'a [u64],
    pub bd: Option<u8>,
    /// `None` asks for a token only if the transfer is later waited for.
    pub token: Option<bool>,
}

/// Names a started transfer. `index` counts them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ticket {
    pub index: usize,
    pub channel: Channel,
    pub bd: u8,
}

#[derive(Clone, Debug)]
struct Started {
    ticket: Ticket,
    token: Option<bool>,
    /// Where its queue word is in the stream.
    queue_word: usize,
}

#[derive(Clone, Debug)]
struct Column {
    pool: BdPool,
    /// The transfers of all its channels that no wait has proved finished, oldest first.
    pending: VecDeque<Started>,
}

/// Tracks the shim queues and BDs behind one [`Builder`], which every call must be given.
#[derive(Clone, Debug)]
pub struct Scheduler {
    device: Device,
    flow: Flow,
    controller_id: Option<u8>,
    columns: Vec<Column>,
    started: usize,
}

impl Scheduler {
    /// With a `controller_id`, each transfer that may issue a token first points its channel at
    /// that controller, as mlir-aie does for a tile that has one.
    pub fn new(device: Device, flow: Flow, controller_id: Option<u8>) -> Result<Self, Refusal> {
        let pool = BdPool::new(0, TileKind::Shim.layout().bds as u8)?;
        let columns = vec![Column { pool, pending: VecDeque::new() }; device.cols.into()];
        Ok(Self { device, flow, controller_id, columns, started: 0 })
    }

    /// Keeps transfers off a BD that something else owns.
    pub fn reserve(&mut self, col: u8, bd: u8) -> Result<(), Refusal> {
        let tile = self.shim(col)?;
        let column = &mut self.columns[usize::from(col)];
        column.check_free(tile, bd)?;
        column.pool.reserve(bd);
        Ok(())
    }

    /// Appends a transfer. A refusal changes nothing.
    pub fn start(&mut self, builder: &mut Builder, request: Request) -> Result<Ticket, Refusal> {
        let layout = TileKind::Shim.layout();
        let tile = self.shim(request.col)?;
        in_range("channel", request.channel, 0, u64::from(layout.channels) - 1)?;
        in_range("arg", request.arg, 0, MAX_ARG_INDEX)?;
        let channel = Channel { tile, direction: request.direction, index: request.channel };
        let (words, runs) = describe(&request, self.device.family)?;
        let offset_bytes = self.offset_bytes(&request)?;
        builder.check_room(ROOM_WORDS)?;

        let column = &mut self.columns[usize::from(request.col)];
        let mut queued = column.pending.iter().filter(|started| started.ticket.channel == channel);
        if queued.clone().count() >= QUEUE_DEPTH
            && let Some(oldest) = queued.next()
        {
            return Err(Refusal::QueueFull { channel, oldest: oldest.ticket.index });
        }
        let bd = column.take(tile, request.bd)?;

        let address = tile.address(layout.bd_offset(bd));
        builder.blockwrite(address, words.as_slice(), 0, 0);
        let patched = address + 4 * shim_bd::ADDRESS_LOW.word as u32;
        builder.arg_patch(patched, request.arg, offset_bytes, self.flow)?;
        if let Some(id) = self.controller_id.filter(|_| request.token != Some(false)) {
            let value = u32::from(id) << control::CONTROLLER_ID.lsb;
            builder.maskwrite32(channel.control_address(), value, control::controller_mask(id));
        }
        let mut push = [0];
        queue::BD.set(&mut push, bd.into());
        queue::REPEAT.set(&mut push, runs - 1);
        queue::TOKEN.set(&mut push, (request.token == Some(true)).into());
        let queue_word =
            builder.words.len() + Schema::word_of(opcode::WRITE, "val", builder.info.version);
        builder.write32(channel.queue_address(), push[0]);

        let ticket = Ticket { index: self.started, channel, bd };
        self.started += 1;
        column.pending.push_back(Started { ticket, token: request.token, queue_word });
        Ok(ticket)
    }

    /// Appends the syncs that prove a transfer finished, and frees every BD that they prove free.
    /// Tokens arrive in order, so those of earlier transfers on the channel are taken first.
    pub fn wait(&mut self, builder: &mut Builder, ticket: Ticket) -> Result<(), Refusal> {
        let Ticket { index, channel, .. } = ticket;
        self.shim(channel.tile.col)?;
        builder.check_room(ROOM_WORDS)?;
        let Column { pool, pending } = &mut self.columns[usize::from(channel.tile.col)];
        let Some(position) = pending.iter().position(|started| started.ticket == ticket) else {
            return Ok(());
        };
        let can_prove = |s: &&mut Started| s.ticket.channel == channel && s.token != Some(false);
        let Some(proof) = pending.iter_mut().skip(position).find(can_prove) else {
            return Err(Refusal::NoToken { transfer: index, channel });
        };
        proof.token = Some(true);
        builder.words[proof.queue_word] |= queue::TOKEN.mask();
        let last = proof.ticket.index;

        let finished = |s: &Started| s.ticket.channel == channel && s.ticket.index <= last;
        // Newest first, so that the pool hands the same BDs out in the same order.
        for started in pending.iter().rev().filter(|started| finished(started)) {
            pool.push(started.ticket.bd)?;
            if started.token == Some(true) {
                builder.sync(channel.tile.col, 0, channel.direction as u8, channel.index, 1, 1);
            }
        }
        pending.retain(|started| !finished(started));
        Ok(())
    }

    fn shim(&self, col: u8) -> Result<Tile, EncodeError> {
        in_range("col", col, 0, u64::from(self.device.cols).saturating_sub(1))?;
        Ok(Tile { col, row: 0 })
    }

    fn offset_bytes(&self, request: &Request) -> Result<u64, EncodeError> {
        let &Request { offset, elem_bytes, .. } = request;
        let most = max_offset_bytes(Some(self.flow), request.arg.into()) / elem_bytes;
        let bytes = in_range("offset", offset, 0, most)? * elem_bytes;
        if bytes % 4 != 0 {
            return Err(EncodeError::Unaligned {
                field: "offset",
                value: offset,
                unit: 4 / elem_bytes,
            });
        }
        Ok(bytes)
    }
}

/// aiebu, which packages ELFs, refuses an `arg_plus` of over 32 bits.
pub(super) fn max_offset_bytes(flow: Option<Flow>, arg: u64) -> u64 {
    match flow {
        Some(Flow::Elf | Flow::InstructionElf) => u32::MAX.into(),
        _ => (1 << HOST_ADDRESS_BITS) - 1 - Flow::Xclbin.fold(arg),
    }
}

impl Column {
    fn check_free(&self, tile: Tile, bd: u8) -> Result<(), Refusal> {
        in_range("bd", bd, 0, u64::from(TileKind::Shim.layout().bds) - 1)?;
        match self.pending.iter().find(|started| started.ticket.bd == bd) {
            Some(holder) => Err(Refusal::BdBusy { tile, bd, holder: holder.ticket.index }),
            None => Ok(()),
        }
    }

    fn take(&mut self, tile: Tile, wanted: Option<u8>) -> Result<u8, Refusal> {
        let Some(bd) = wanted else {
            return self.pool.pop().map_err(|_| Refusal::NoBd { tile });
        };
        self.check_free(tile, bd)?;
        if self.pool.take(bd) { Ok(bd) } else { Err(Refusal::BdReserved { tile, bd }) }
    }
}

/// The words of a BD for the request's access pattern, and how often it must run.
fn describe(request: &Request, family: Family) -> Result<(Words, u32), Refusal> {
    let &Request { sizes, strides, elem_bytes, .. } = request;
    if sizes.len() != strides.len() || !(1..=RANK).contains(&sizes.len()) {
        return Err(Refusal::Rank { sizes: sizes.len(), strides: strides.len() });
    }
    if ![1, 2, 4, 8].contains(&elem_bytes) {
        return Err(EncodeError::Range {
            field: "elem_bytes",
            value: elem_bytes.into(),
            min: 1,
            max: 8,
        }
        .into());
    }
    // The hardware counts dimensions from the innermost, and the caller from the outermost.
    let given = |level: usize| sizes.len().wrapping_sub(level + 1);
    let axis = |level| Axis::Dimension(given(level));
    let size = |level| i128::from(sizes.get(given(level)).copied().unwrap_or(1));
    let stride = |level| i128::from(strides.get(given(level)).copied().unwrap_or(0));

    let mut bd = Descriptor { elem_bytes, ..Descriptor::default() };
    let longest = u64::from(shim_bd::LENGTH.max());
    let mut length_words = bd.in_words("size", axis(0), size(0), 1, longest)?;
    for level in [1, 2] {
        length_words *= within("size", axis(level), size(level), 1, longest / length_words)?;
    }
    bd.length = size(0) * size(1) * size(2);

    // A dimension of one element takes no step, but mlir-aie stores the innermost all the same.
    let steps = |level| size(level) > 1 || (level == 0 && elem_bytes == 4);
    let dims = [2, 1, 0].map(|level| (size(level), if steps(level) { stride(level) } else { 0 }));
    let contiguous = stride(0) == 1
        && (size(1) == 1 || stride(1) == size(0))
        && (size(2) == 1 || stride(2) == size(0) * size(1));
    if !contiguous {
        if let Some(level) = (0..dims.len()).find(|&level| size(level) > 1 && stride(level) == 0) {
            return Err(Refusal::ZeroStride { dim: given(level) });
        }
        bd.dims = &dims;
    }
    let counter = if stride(3) == 0 { queue::REPEAT } else { shim_bd::ITERATION_WRAP };
    let runs = within("size", axis(3), size(3), 1, u64::from(counter.max()) + 1)?;
    bd.iteration = Some((size(3), stride(3), 0));

    let mut words = bd.encode(TileKind::Shim, family).map_err(|mut error| {
        use DescriptorError::{Granule, Range};
        if let Range { min, .. } = &mut error {
            *min = 1;
        }
        if let Range { axis: named, .. } | Granule { axis: named, .. } = &mut error {
            *named = axis(if let Axis::Dimension(dim) = named { 2 - *dim } else { 3 });
        }
        error
    })?;
    words.set(shim_bd::AXCACHE, CACHE_POLICY)?;
    Ok((words, runs as u32))
}
