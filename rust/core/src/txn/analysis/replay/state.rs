//! What a replay knows about the BDs and the channels of the array.

use std::collections::VecDeque;

use crate::hw::device::{ROW_SHIFT, Tile, TileKind};
use crate::hw::dma::{Channel, Direction, Field, Layout, MAX_CHANNELS, shim_bd};
use crate::txn::format::op::Flow;

pub const BD_WORDS: usize = 8;
/// As many as an address can name.
const TILES: usize = 1 << (u32::BITS - ROW_SHIFT);
const ADDRESS_FIELDS: [Field; 2] = [shim_bd::ADDRESS_LOW, shim_bd::ADDRESS_HIGH];

/// A host address that a patch gave a shim BD.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct HostAddress {
    pub arg: u64,
    pub plus: u64,
    /// An `update_reg` has added something that only the host knows.
    pub adjusted: bool,
}

impl HostAddress {
    /// Bytes from the start of the buffer. With no `flow`, a fold is assumed where it seems to be.
    pub fn offset(self, flow: Option<Flow>) -> u64 {
        let fold = flow.unwrap_or(Flow::guess(self.plus)).fold(self.arg);
        self.plus.checked_sub(fold).unwrap_or(self.plus)
    }
}

/// The content of a BD. Bits that the stream has not set are unknown, and 0 in `words`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Bd {
    pub words: [u32; BD_WORDS],
    pub known: [u32; BD_WORDS],
    /// Fills the address bits that are not `known`.
    pub patch: Option<HostAddress>,
}

impl Bd {
    #[inline]
    pub fn get(&self, field: Field) -> Option<u32> {
        (!self.known[field.word] & field.mask() == 0).then(|| field.get(&self.words))
    }

    /// With `words` where nothing is known.
    pub fn over(&self, words: &[u32; BD_WORDS]) -> Self {
        let words = std::array::from_fn(|at| self.words[at] | words[at] & !self.known[at]);
        Self { words, known: [u32::MAX; BD_WORDS], patch: self.patch }
    }

    /// The patched address, unless a later write has spoiled some of it.
    #[inline]
    pub fn host_address(&self) -> Option<HostAddress> {
        self.patch.filter(|_| ADDRESS_FIELDS.iter().all(|field| field.get(&self.known) == 0))
    }

    #[inline]
    pub(super) fn write(&mut self, first: usize, values: &[u32], mask: u32) {
        if let (Ok(words), u32::MAX) = (values.try_into(), mask) {
            *self = Self { words, known: [mask; BD_WORDS], patch: None };
            return;
        }
        for (word, &value) in (first..).zip(values) {
            self.words[word] = self.words[word] & !mask | value;
            self.known[word] |= mask;
        }
        if ADDRESS_FIELDS.iter().all(|&field| self.get(field).is_some()) {
            self.patch = None;
        }
    }

    /// Producers also put the offset into the BD, but the patch replaces that copy.
    #[inline]
    pub(super) fn set_patch(&mut self, address: HostAddress) {
        self.forget_address();
        self.patch = Some(address);
    }

    #[inline]
    pub(super) fn forget_field(&mut self, field: Field) {
        field.set(&mut self.words, 0);
        field.set(&mut self.known, 0);
    }

    /// A shim BD has an address that only the host knows.
    #[inline]
    pub(super) fn forget_address(&mut self) {
        ADDRESS_FIELDS.into_iter().for_each(|field| self.forget_field(field));
        self.patch = None;
    }

    pub(super) fn forget(&mut self, word: usize) {
        (self.words[word], self.known[word]) = (0, 0);
        if ADDRESS_FIELDS.iter().any(|field| field.word == word) {
            self.patch = None;
        }
    }
}

/// A BD and its history.
#[derive(Clone, Copy, Debug, Default)]
pub struct Slot {
    pub bd: Bd,
    pub block_written: bool,
    /// [`State::deliveries`] when it was last written.
    pub(super) deliveries: u32,
    /// The last task that ran it, since it was last written.
    pub(super) user: Option<Task>,
}

/// One push onto a channel's queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Task {
    #[serde(flatten)]
    pub channel: Channel,
    /// Counts all pushes of the stream.
    pub id: u32,
    pub op: u32,
    pub bd: u8,
    /// How often the BD, or the chain that it starts, runs.
    pub runs: u16,
    pub token: bool,
    /// Whether a control packet pushes it. `op` then sends that packet.
    pub by_packet: bool,
}

/// A task that asked for a token, and was pending at a reset.
#[derive(Clone, Copy, Debug)]
pub struct Dropped {
    pub task: Task,
    /// `None` if a PDI load reset the whole array.
    pub channel_reset_op: Option<u32>,
}

#[derive(Clone, Debug, Default)]
pub struct Queue {
    /// The tasks not yet proved finished, oldest first.
    pub pending: VecDeque<Task>,
    /// At most this many still hold a slot.
    pub queued: usize,
    /// Tokens that pending tasks will issue.
    pub(super) coming_tokens: u32,
    /// Tokens of finished tasks, which no sync has taken.
    pub(super) spare_tokens: u32,
    /// These may have issued their tokens before the reset, or never.
    pub(super) dropped: Vec<Dropped>,
}

impl Queue {
    #[inline(always)]
    pub(super) fn finish_oldest(&mut self) -> Option<Task> {
        let task = self.pending.pop_front()?;
        self.coming_tokens -= u32::from(task.token);
        self.spare_tokens += u32::from(task.token);
        self.queued = self.queued.min(self.pending.len());
        Some(task)
    }

    /// Gives up on the pending tasks.
    pub(super) fn reset(&mut self, channel_reset_op: Option<u32>) {
        let with_token = self.pending.drain(..).filter(|task| task.token);
        self.dropped.extend(with_token.map(|task| Dropped { task, channel_reset_op }));
        (self.queued, self.coming_tokens) = (0, 0);
    }
}

#[derive(Debug)]
pub struct TileState {
    pub slots: Vec<Slot>,
    queues: [[Queue; MAX_CHANNELS as usize]; 2],
    /// [`State::loads`] when it was last touched.
    loads: u32,
}

impl TileState {
    #[cold]
    fn new(kind: TileKind) -> Box<Self> {
        let slots = vec![Slot::default(); kind.layout().bds as usize];
        Box::new(Self { slots, queues: Default::default(), loads: 0 })
    }

    #[cold]
    fn reset(&mut self, loads: u32) {
        self.loads = loads;
        self.slots.fill(Slot::default());
        self.queues.as_flattened_mut().iter_mut().for_each(|queue| queue.reset(None));
    }

    #[inline]
    pub fn queue(&self, channel: Channel) -> &Queue {
        &self.queues[channel.direction as usize][usize::from(channel.index)]
    }

    #[inline]
    pub(super) fn queue_mut(&mut self, channel: Channel) -> &mut Queue {
        &mut self.queues[channel.direction as usize][usize::from(channel.index)]
    }

    /// The BDs that a task runs, as far as they are known, each once.
    /// `kind` is that of the task's tile; where it is a constant, so are the fields.
    #[inline(always)]
    pub fn walk(&self, kind: TileKind, task: &Task) -> Chain<'_> {
        Chain { slots: &self.slots, layout: kind.layout(), next: Some(task.bd), seen: 0 }
    }

    /// As [`Self::walk`] for a transfer to or from the host, and nothing on other tiles.
    #[inline]
    pub fn chain(&self, task: &Task) -> Chain<'_> {
        let on_shim = task.channel.tile.kind() == TileKind::Shim;
        let layout = TileKind::Shim.layout();
        Chain { slots: &self.slots, layout, next: on_shim.then_some(task.bd), seen: 0 }
    }
}

pub struct Chain<'a> {
    slots: &'a [Slot],
    layout: &'static Layout,
    next: Option<u8>,
    seen: u64,
}

impl Chain<'_> {
    /// The id that comes next, even if the tile has no such BD.
    #[inline(always)]
    pub fn coming(&self) -> Option<u8> {
        self.next.filter(|id| self.seen & 1 << id == 0)
    }

    /// Once the chain has been gone through, the BD that it returns to.
    #[inline(always)]
    pub fn ring(&self) -> Option<u8> {
        self.next.filter(|id| self.seen & 1 << id != 0)
    }
}

impl<'a> Iterator for Chain<'a> {
    type Item = (u8, &'a Bd);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let id = self.coming()?;
        let slot = self.slots.get(usize::from(id))?;
        self.seen |= 1 << id;
        self.next = next_in(&slot.bd, self.layout);
        Some((id, &slot.bd))
    }
}

#[inline(always)]
pub fn next_bd(bd: &Bd, kind: TileKind) -> Option<u8> {
    next_in(bd, kind.layout())
}

#[inline(always)]
fn next_in(bd: &Bd, layout: &Layout) -> Option<u8> {
    bd.get(layout.use_next).filter(|&used| used == 1)?;
    bd.get(layout.next).map(|id| id as u8)
}

#[derive(Debug)]
pub struct State {
    /// By the bits of an address above the offset.
    tiles: Box<[Option<Box<TileState>>; TILES]>,
    /// PDI loads so far. A tile is reset when it is next touched, so that a load costs nothing.
    pub(super) loads: u32,
    /// Transfers so far that may have delivered control packets.
    pub(super) deliveries: u32,
}

impl Default for State {
    fn default() -> Self {
        Self { tiles: Box::new([const { None }; TILES]), loads: 0, deliveries: 0 }
    }
}

impl State {
    /// `None` if nothing is known about the tile.
    #[inline]
    pub fn tile(&self, tile: Tile) -> Option<&TileState> {
        self.tiles[index(tile)].as_deref().filter(|state| state.loads == self.loads)
    }

    /// Whether control packets cannot have changed a BD since the stream wrote it. The stream does
    /// not say which transfers carry them, so any that went into the array with a packet header,
    /// or was waited for, may have.
    pub fn is_certain(&self, slot: &Slot) -> bool {
        slot.deliveries == self.deliveries
    }

    /// The queues that hold pending tasks.
    pub fn busy_queues(&self) -> impl Iterator<Item = &Queue> {
        let current = self.tiles.iter().flatten().filter(|tile| tile.loads == self.loads);
        current.flat_map(|tile| tile.queues.as_flattened()).filter(|q| !q.pending.is_empty())
    }

    #[inline(always)]
    pub(super) fn tile_mut(&mut self, tile: Tile) -> &mut TileState {
        let state = self.tiles[index(tile)].get_or_insert_with(|| TileState::new(tile.kind()));
        if state.loads != self.loads {
            state.reset(self.loads);
        }
        state
    }
}

#[inline]
fn index(tile: Tile) -> usize {
    (tile.address(0) >> ROW_SHIFT) as usize
}

/// Whether a channel takes data from the host into the array.
#[inline]
pub(super) fn feeds_array(channel: Channel) -> bool {
    channel.tile.kind() == TileKind::Shim && channel.direction == Direction::MM2S
}
