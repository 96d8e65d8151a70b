//! Builds a stream from transfers instead of registers.
//!
//! A transfer's words are those of mlir-aie's `dma_memcpy_nd`. Its BD comes from the tile's pool
//! and goes back on the wait that proves it finished.
//!
//! A transfer of several pieces may need more pushes than a queue holds. Waiting for room at once
//! would hang if the array can take no more until a later transfer drains it. So such pieces are
//! held back until the caller waits, when every transfer that belongs together has been started.

use std::collections::BTreeMap;

use crate::hw::device::{Device, Tile};
use crate::hw::dma::{Channel, Direction, QUEUE_DEPTH};

use super::lane::Lane;
pub use super::pieces::{Job, Memory, Piece, fits};
pub use super::refusal::Refusal;
use crate::txn::error::{EncodeError, in_range};
use crate::txn::{BdPool, Builder, Flow};

/// More than the ops of one piece and its wait take.
const ROOM_WORDS: usize = 64;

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

/// Tracks the queues and BDs behind one [`Builder`], which every call must be given.
#[derive(Clone, Debug)]
pub struct Scheduler {
    device: Device,
    flow: Flow,
    controller_id: Option<u8>,
    /// By tile and lowest id: the even and the odd channels of a mem tile have a pool each.
    pools: BTreeMap<(Tile, u8), BdPool>,
    lanes: BTreeMap<Channel, Lane>,
    started: usize,
    held_back: usize,
    pushes: Vec<(usize, usize)>,
}

impl Scheduler {
    /// With a `controller_id`, each transfer that may issue a token first points its channel at
    /// that controller, as mlir-aie does for a tile that has one.
    pub fn new(device: Device, flow: Flow, controller_id: Option<u8>) -> Result<Self, Refusal> {
        let (pools, lanes, pushes) = Default::default();
        Ok(Self { device, flow, controller_id, pools, lanes, started: 0, held_back: 0, pushes })
    }

    /// Keeps transfers off a shim's BD that something else owns.
    pub fn reserve(&mut self, col: u8, bd: u8) -> Result<(), Refusal> {
        self.reserve_on(Tile { col, row: 0 }, bd)
    }

    pub fn reserve_on(&mut self, tile: Tile, bd: u8) -> Result<(), Refusal> {
        self.check_tile(tile)?;
        let layout = tile.kind().layout();
        in_range("bd", bd, 0, u64::from(layout.bds) - 1)?;
        self.check_free(tile, bd)?;
        let channel = u8::from(!layout.bds_of(0).contains(&bd.into()));
        pool_of(&mut self.pools, tile, channel)?.reserve(bd);
        Ok(())
    }

    /// Appends a transfer that fits one BD of a shim. A refusal changes nothing.
    pub fn start(&mut self, builder: &mut Builder, request: Request) -> Result<Ticket, Refusal> {
        let Request { arg, col, direction, channel, elem_bytes, bd, token, .. } = request;
        let Request { offset, sizes, strides, .. } = request;
        let memory = Memory::Host { arg };
        let job = Job { memory, col, direction, channel, elem_bytes, bd, token };
        self.start_pieces(builder, job, &[Piece { offset, sizes, strides }])
    }

    /// Starts a transfer that is these pieces in order, on any tile. Those for which there is no
    /// room in the queue or the pool are held back. A refusal changes nothing.
    pub fn start_pieces(
        &mut self,
        builder: &mut Builder,
        job: Job,
        pieces: &[Piece],
    ) -> Result<Ticket, Refusal> {
        let channel = job.channel()?;
        self.check_tile(channel.tile)?;
        let mut encoded = job.encode(pieces, self.device.family, self.flow)?;
        builder.check_room(ROOM_WORDS * (self.held_back + pieces.len()))?;
        if let Some(lane) = self.lanes.get(&channel)
            && lane.transfers().count() >= QUEUE_DEPTH
            && let Some(oldest) = lane.transfers().next()
        {
            return Err(Refusal::QueueFull { channel, oldest });
        }
        let bd = self.take(channel, job.bd)?;
        encoded[0].bd = Some(bd);
        let index = self.started;
        self.started += 1;
        self.held_back += encoded.len();
        self.lanes.entry(channel).or_insert_with(|| Lane::new(channel)).add(index, encoded);
        self.push_what_fits(builder, channel)?;
        Ok(Ticket { index, channel, bd })
    }

    /// Appends the syncs that prove a transfer finished, and frees every BD that they prove free.
    /// Tokens arrive in order, so those of earlier transfers on the channel are taken first.
    pub fn wait(&mut self, builder: &mut Builder, ticket: Ticket) -> Result<(), Refusal> {
        let Ticket { index, channel, .. } = ticket;
        let Some(lane) = self.lanes.get(&channel).filter(|lane| lane.is_unproved(index)) else {
            return Ok(());
        };
        if !lane.can_prove(index) {
            return Err(Refusal::NoToken { transfer: index, channel });
        }
        builder.check_room(ROOM_WORDS * (self.held_back + 1))?;
        self.flush(builder)?;
        let (lane, pool) = self.parts(channel)?;
        Ok(lane.prove(builder, pool, index)?)
    }

    /// Takes the caller's word that a transfer has finished, and with it those before it on its
    /// channel. Their BDs and their places in the queue are free again, with no op.
    pub fn free(&mut self, ticket: Ticket) -> Result<(), Refusal> {
        let (lane, pool) = self.parts(ticket.channel)?;
        if lane.holds_back(ticket.index) {
            return Err(Refusal::Unfinished(ticket.index));
        }
        Ok(lane.free(pool, ticket.index)?)
    }

    /// How many pieces are not in the stream yet. It is complete only after [`Self::flush`].
    pub fn held_back(&self) -> usize {
        self.held_back
    }

    /// The op of each push so far, and the transfer that it belongs to.
    pub fn pushes(&self) -> &[(usize, usize)] {
        &self.pushes
    }

    /// Pushes the pieces that are held back, with the waits that make room for them.
    ///
    /// The channels go through their bytes in step. An output is waited for only when the inputs
    /// would otherwise get ahead of the outputs that are pushed, since its data comes last.
    pub fn flush(&mut self, builder: &mut Builder) -> Result<(), Refusal> {
        if self.held_back == 0 {
            return Ok(());
        }
        let behind = self.lanes.iter().filter(|(_, lane)| lane.is_behind());
        let spans: Vec<_> = behind.map(|(&channel, lane)| (channel, lane.unfinished())).collect();
        for &(channel, _) in &spans {
            self.push_what_fits(builder, channel)?;
        }
        loop {
            let shares = spans.iter().filter_map(|(channel, span)| {
                let lane = self.lanes.get(channel).filter(|lane| lane.is_behind())?;
                let is_output = channel.direction == Direction::S2MM;
                let bytes = if is_output { lane.pushed_end() } else { lane.oldest_end() };
                let share = (bytes - span.start) as f64 / (span.end - span.start) as f64;
                Some((share, is_output, *channel))
            });
            let least = shares.min_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
            let Some((_, _, channel)) = least else { return Ok(()) };
            let (lane, pool) = self.parts(channel)?;
            lane.make_room(builder, pool)?;
            self.push_what_fits(builder, channel)?;
        }
    }

    fn push_what_fits(&mut self, builder: &mut Builder, channel: Channel) -> Result<(), Refusal> {
        let controller_id = self.controller_id;
        loop {
            let (lane, pool) = self.parts(channel)?;
            let Some(transfer) = lane.push(builder, pool, controller_id)? else { return Ok(()) };
            self.held_back -= 1;
            self.pushes.push((builder.op_count() - 1, transfer));
        }
    }

    fn parts(&mut self, channel: Channel) -> Result<(&mut Lane, &mut BdPool), EncodeError> {
        let lane = self.lanes.entry(channel).or_insert_with(|| Lane::new(channel));
        Ok((lane, pool_of(&mut self.pools, channel.tile, channel.index)?))
    }

    fn check_tile(&self, tile: Tile) -> Result<(), EncodeError> {
        in_range("col", tile.col, 0, u64::from(self.device.cols).saturating_sub(1))?;
        let rows = crate::txn::DeviceInfo::from(self.device).rows;
        in_range("row", tile.row, 0, u64::from(rows) - 1).map(drop)
    }

    fn check_free(&self, tile: Tile, bd: u8) -> Result<(), Refusal> {
        let mut lanes = self.lanes.iter().filter(|(channel, _)| channel.tile == tile);
        match lanes.find_map(|(_, lane)| lane.holder(bd)) {
            Some(holder) => Err(Refusal::BdBusy { tile, bd, holder }),
            None => Ok(()),
        }
    }

    fn take(&mut self, channel: Channel, wanted: Option<u8>) -> Result<u8, Refusal> {
        let Channel { tile, index, .. } = channel;
        let Some(bd) = wanted else {
            let pool = pool_of(&mut self.pools, tile, index)?;
            return pool.pop().map_err(|_| Refusal::NoBd { tile });
        };
        let ids = tile.kind().layout().bds_of(index);
        in_range("bd", bd, ids.start.into(), u64::from(ids.end) - 1)?;
        self.check_free(tile, bd)?;
        let taken = pool_of(&mut self.pools, tile, index)?.take(bd);
        if taken { Ok(bd) } else { Err(Refusal::BdReserved { tile, bd }) }
    }
}

fn pool_of(
    pools: &mut BTreeMap<(Tile, u8), BdPool>,
    tile: Tile,
    channel: u8,
) -> Result<&mut BdPool, EncodeError> {
    use std::collections::btree_map::Entry;
    let ids = tile.kind().layout().bds_of(channel);
    Ok(match pools.entry((tile, ids.start as u8)) {
        Entry::Occupied(pool) => pool.into_mut(),
        Entry::Vacant(place) => place.insert(BdPool::new(ids.start as u8, ids.end as u8)?),
    })
}
