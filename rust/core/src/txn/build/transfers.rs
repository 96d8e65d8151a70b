//! Builds a stream from transfers instead of registers.
//!
//! A transfer's words are those of mlir-aie's `dma_memcpy_nd`. Its BD comes from the column's pool
//! and goes back on the wait that proves it finished.

use std::collections::VecDeque;

use thiserror::Error;

use crate::hw::device::{Device, Tile, TileKind};
use crate::hw::dma::{Channel, Direction, Field, HOST_ADDRESS_BITS, QUEUE_DEPTH};
use crate::hw::dma::{control, queue, shim_bd};

use crate::txn::analysis::lint::MAX_ARG_INDEX;
use crate::txn::analysis::replay::BD_WORDS;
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
    #[error(
        "the {what} of dimension {dim} is {value}, outside its range of {min} to {max} elements"
    )]
    Dimension { what: &'static str, dim: usize, value: u64, min: u64, max: u64 },
    #[error(
        "the {what} of dimension {dim} is {value}, not a multiple of {unit} elements: the DMA moves 32-bit words"
    )]
    Granule { what: &'static str, dim: usize, value: u64, unit: u64 },
    #[error(
        "the stride of dimension {dim} is 0, but only the first of {RANK} dimensions can repeat"
    )]
    ZeroStride { dim: usize },
    #[error(
        "the innermost stride is {stride}, but must be 1 for elements of {elem_bytes} bytes: the DMA moves 32-bit words"
    )]
    InnerStride { stride: u64, elem_bytes: u64 },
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
        in_range(
            "controller_id",
            controller_id.unwrap_or(0),
            0,
            control::CONTROLLER_ID.max().into(),
        )?;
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
        let (mut words, runs) = describe(&request)?;
        let burst = self.device.family.burst_bytes().len() as u32 - 1;
        shim_bd::BURST.set(&mut words, burst);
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
        builder.blockwrite(address, &words, 0, 0);
        let patched = address + 4 * shim_bd::ADDRESS_LOW.word as u32;
        builder.arg_patch(patched, request.arg, offset_bytes, self.flow)?;
        if let Some(id) = self.controller_id.filter(|_| request.token != Some(false)) {
            let field = control::CONTROLLER_ID;
            builder.maskwrite32(
                channel.control_address(),
                u32::from(id) << field.lsb,
                field.mask(),
            );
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
        Some(Flow::Elf) => u32::MAX.into(),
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
fn describe(request: &Request) -> Result<([u32; BD_WORDS], u32), Refusal> {
    use shim_bd::*;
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
    let size = |level| sizes.get(given(level)).copied().unwrap_or(1);
    let stride = |level| strides.get(given(level)).copied().unwrap_or(0);
    let within = |what, level, value, max| match value {
        1.. if value <= max => Ok(value as u32),
        _ => Err(Refusal::Dimension { what, dim: given(level), value, min: 1, max }),
    };
    let in_words = |what, level, value: u64, max_words: u64| {
        within(what, level, value, 4 * max_words / elem_bytes)?;
        if !(value * elem_bytes).is_multiple_of(4) {
            return Err(Refusal::Granule { what, dim: given(level), value, unit: 4 / elem_bytes });
        }
        Ok((value * elem_bytes / 4) as u32)
    };
    let step = |level, field: Field| match stride(level) {
        0 => Err(Refusal::ZeroStride { dim: given(level) }),
        stride => Ok(in_words("stride", level, stride, u64::from(field.max()) + 1)? - 1),
    };

    let mut words = [0; BD_WORDS];
    let longest = u64::from(LENGTH.max());
    let mut length = u64::from(in_words("size", 0, size(0), longest)?);
    for level in [1, 2] {
        length *= u64::from(within("size", level, size(level), longest / length)?);
    }
    LENGTH.set(&mut words, length as u32);
    let contiguous = stride(0) == 1
        && (size(1) == 1 || stride(1) == size(0))
        && (size(2) == 1 || stride(2) == size(0) * size(1));
    if !contiguous {
        D0_WRAP.set(&mut words, in_words("size", 0, size(0), D0_WRAP.max().into())?);
        D1_WRAP.set(&mut words, within("size", 1, size(1), D1_WRAP.max().into())?);
        if elem_bytes != 4 && stride(0) != 1 && size(0) > 1 {
            return Err(Refusal::InnerStride { stride: stride(0), elem_bytes });
        }
        if elem_bytes == 4 && (size(0) > 1 || stride(0) > 0) {
            D0_STEP.set(&mut words, step(0, D0_STEP)?);
        }
        for (level, field) in [(1, D1_STEP), (2, D2_STEP)] {
            if size(level) > 1 {
                field.set(&mut words, step(level, field)?);
            }
        }
    }
    let counter = if stride(3) == 0 { queue::REPEAT } else { ITERATION_WRAP };
    let runs = within("size", 3, size(3), u64::from(counter.max()) + 1)?;
    if runs > 1 && stride(3) > 0 {
        ITERATION_WRAP.set(&mut words, runs - 1);
        ITERATION_STEP.set(&mut words, step(3, ITERATION_STEP)?);
    }
    AXCACHE.set(&mut words, CACHE_POLICY);
    VALID.set(&mut words, 1);
    Ok((words, runs))
}
