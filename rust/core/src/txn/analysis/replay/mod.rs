//! The one replay of a stream, of which transfers, lint, diff and patching are views.
//!
//! It follows BDs, queues, tokens and patches. What the stream has not written is unknown, and is
//! again after a PDI load. Cores, locks and stream switches are not emulated: a task is finished
//! only once a sync or a status poll proves it. A task is shown its BDs as they are at the push.
//! Control packets that came with the stream take effect at the push that sends them.

mod observer;
mod state;

use std::sync::Arc;

pub use observer::{Both, Observer, Write};
pub use state::{
    BD_WORDS, Bd, Chain, Dropped, HostAddress, Queue, Slot, State, Task, TileState, next_bd,
};

use crate::hw::device::{Tile, TileKind};
use crate::hw::dma::{Channel, Field, Parts, QUEUE_DEPTH, Role, control, queue, shim_bd, status};

use crate::txn::format::companions::Companions;
use crate::txn::{Decoded, Op, Stream};

/// Replays a whole stream, with its control packets.
pub fn replay(stream: &Stream, observer: &mut impl Observer) {
    Replay::of(stream).run(stream, observer);
}

/// Replays only what is in a stream's own words.
pub fn replay_ops(stream: &Stream, observer: &mut impl Observer) {
    Replay::default().run(stream, observer);
}

/// The tile and the role of an address, if it can be that of a register.
#[inline(always)]
pub fn resolve(address: u64) -> Option<(Tile, Role)> {
    let address = u32::try_from(address).ok().filter(|address| address % 4 == 0)?;
    let (tile, offset) = Tile::split(address);
    // Each arm sees its layout as constants.
    let role = match tile.kind() {
        TileKind::Shim => TileKind::Shim.layout().role(offset),
        TileKind::Mem => TileKind::Mem.layout().role(offset),
        TileKind::Core => TileKind::Core.layout().role(offset),
    };
    Some((tile, role))
}

/// The shim BD whose address is at `address`.
#[inline(always)]
pub fn patched_bd(address: u64) -> Option<(Tile, u8)> {
    match resolve(address)? {
        (tile, Role::Bd { bd, word })
            if tile.kind() == TileKind::Shim && usize::from(word) == shim_bd::ADDRESS_LOW.word =>
        {
            Some((tile, bd))
        }
        _ => None,
    }
}

/// The BD and the field at `address`, if aiebu makes a patch of it set a number from the host.
pub fn patched_number(address: u64) -> Option<(Tile, u8, Field)> {
    let (tile, Role::Bd { bd, word }) = resolve(address)? else {
        return None;
    };
    let Parts { length, address, .. } = tile.kind().layout().parts;
    let fields = match tile.kind() {
        TileKind::Shim => &[length][..],
        TileKind::Mem => &[length, address],
        TileKind::Core => &[],
    };
    fields.iter().find(|field| field.word == usize::from(word)).map(|&field| (tile, bd, field))
}

#[derive(Debug, Default)]
pub struct Replay {
    state: State,
    pushes: u32,
    /// Tokens asked for and not yet taken, and channels among which theirs are.
    tokens: u32,
    token_channels: Vec<Channel>,
    companions: Option<Arc<Companions>>,
    /// How many writes of control packets have been applied, and whether one is being.
    packet_writes: usize,
    in_packet: bool,
}

impl Replay {
    /// A replay that applies the control packets which came with `stream`.
    pub fn of(stream: &Stream) -> Self {
        let companions = stream.delivered().and(stream.companions.clone());
        Self { companions, ..Self::default() }
    }

    #[inline(always)]
    pub fn run(mut self, stream: &Stream, observer: &mut impl Observer) {
        for at in stream.ops() {
            self.step(&at, observer);
        }
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    #[inline(always)]
    pub fn step(&mut self, at: &Decoded, observer: &mut impl Observer) {
        observer.op(at, &self.state);
        match at.op {
            Op::Write { addr, val } => self.write(at, addr, &[val], u32::MAX, observer),
            Op::BlockWrite { addr, data, .. } => {
                self.write(at, addr.into(), data, u32::MAX, observer);
            }
            // Bits of the value outside the mask are set too.
            Op::MaskWrite { addr, val, mask } => self.write(at, addr, &[val], mask | val, observer),
            Op::MaskPoll { addr, val, mask, .. } => self.poll(at, addr, val, mask, observer),
            Op::Sync { col, row, direction, channel, ncol, nrow } => {
                let channel = Channel::new(Tile { col, row }, direction, channel);
                // What a sync on several tiles takes is undocumented.
                if !channel.is_some_and(|channel| self.take_token(at, channel, observer))
                    && (ncol, nrow) == (1, 1)
                {
                    observer.starve(at);
                }
            }
            Op::MergeSync { tokens, .. } => self.merge_sync(at, tokens, observer),
            Op::Patch { addr, arg_idx, arg_plus, .. } => match patched_bd(addr) {
                Some((tile, bd)) => {
                    let slot = self.change(at, tile, bd, observer);
                    observer.patch(at, tile, bd, slot);
                    slot.bd.set_patch(HostAddress {
                        arg: arg_idx,
                        plus: arg_plus,
                        adjusted: false,
                    });
                }
                None => match patched_number(addr) {
                    Some((tile, bd, field)) => {
                        self.change(at, tile, bd, observer).bd.forget_field(field)
                    }
                    None => self.forget_pair(addr),
                },
            },
            Op::UpdateReg { addr, .. } => {
                let bd = patched_bd(addr.into());
                match bd
                    .and_then(|(tile, bd)| self.change(at, tile, bd, observer).bd.patch.as_mut())
                {
                    Some(patch) => patch.adjusted = true,
                    None => self.forget_pair(addr.into()),
                }
            }
            Op::LoadPdi { .. } => self.state.loads += 1,
            _ => {}
        }
        if self.companions.is_some() {
            self.apply_packets(at, observer);
        }
    }

    #[cold]
    fn apply_packets(&mut self, at: &Decoded, observer: &mut impl Observer) {
        let companions = self.companions.clone();
        let all = companions.iter().flat_map(|companions| &companions.delivered);
        let coming = all.flat_map(|delivered| &delivered.writes[self.packet_writes..]);
        let due: Vec<_> = coming.take_while(|write| write.op == at.index).collect();
        self.packet_writes += due.len();
        self.in_packet = true;
        for write in due {
            let (addr, data) = (write.address, &write.values[..]);
            let at = Decoded { op: Op::BlockWrite { addr, col: 0, row: 0, data }, ..*at };
            self.write(&at, addr.into(), data, u32::MAX, observer);
            let mut words = (u64::from(addr)..).step_by(4).take(data.len());
            if let Some((tile, bd)) = words.find_map(patched_bd) {
                let bd = &mut self.state.tile_mut(tile).slots[usize::from(bd)].bd;
                match write.patch {
                    Some((arg, plus)) => bd.set_patch(HostAddress { arg, plus, adjusted: false }),
                    None => bd.forget_address(),
                }
            }
        }
        self.in_packet = false;
    }

    #[inline(always)]
    fn write(
        &mut self,
        at: &Decoded,
        mut address: u64,
        mut rest: &[u32],
        mask: u32,
        observer: &mut impl Observer,
    ) {
        while !rest.is_empty()
            && let Some((tile, role)) = resolve(address)
        {
            let layout = tile.kind().layout();
            let run = match role {
                Role::Bd { word, .. } => layout.bd_words - u32::from(word),
                Role::Memory => (layout.memory_bytes - Tile::split(address as u32).1) / 4,
                _ => 1,
            };
            let values;
            (values, rest) = rest.split_at(rest.len().min(run as usize));
            observer.write(at, Write { address: address as u32, role, values, mask }, &self.state);
            address += 4 * values.len() as u64;
            match role {
                Role::Bd { bd, word } => {
                    // When a packet arrives, and at times where, is not known for certain.
                    let deliveries = if self.in_packet { u32::MAX } else { self.state.deliveries };
                    let slot = self.change(at, tile, bd, observer);
                    slot.bd.write(word.into(), values, mask);
                    slot.block_written |= matches!(at.op, Op::BlockWrite { .. });
                    slot.deliveries = deliveries;
                }
                Role::Queue(direction, index) => {
                    self.push(at, Channel { tile, direction, index }, values[0], observer);
                }
                Role::Control(direction, index)
                    if tile.kind() != TileKind::Shim && control::RESET.of(values[0]) == 1 =>
                {
                    let channel = Channel { tile, direction, index };
                    self.state.tile_mut(tile).queue_mut(channel).reset(Some(at.index));
                }
                _ => {}
            }
        }
    }

    /// A BD that an op is about to change.
    #[inline(always)]
    fn change(
        &mut self,
        at: &Decoded,
        tile: Tile,
        bd: u8,
        observer: &mut impl Observer,
    ) -> &mut Slot {
        let tile = self.state.tile_mut(tile);
        if let Some(task) = tile.slots[usize::from(bd)].user.take()
            && tile.queue(task.channel).pending.front().is_some_and(|oldest| oldest.id <= task.id)
        {
            observer.rewrite(at, bd, task);
        }
        &mut tile.slots[usize::from(bd)]
    }

    /// A pair of registers has taken a value that only the host knows.
    fn forget_pair(&mut self, address: u64) {
        for address in [address, address.saturating_add(4)] {
            if let Some((tile, Role::Bd { bd, word })) = resolve(address) {
                self.state.tile_mut(tile).slots[usize::from(bd)].bd.forget(word.into());
            }
        }
    }

    #[inline(always)]
    fn push(&mut self, at: &Decoded, channel: Channel, word: u32, observer: &mut impl Observer) {
        let task = Task {
            channel,
            id: self.pushes,
            op: at.index,
            bd: channel.tile.kind().layout().queue_bd.of(word) as u8,
            runs: queue::REPEAT.of(word) as u16 + 1,
            token: queue::TOKEN.of(word) == 1,
            by_packet: self.in_packet,
        };
        self.pushes += 1;
        self.state.tile_mut(channel.tile);
        if let Some(tile) = self.state.tile(channel.tile) {
            observer.push(at, task, tile, &self.state);
        }
        let tile = self.state.tile_mut(channel.tile);
        let has_packets = match channel.tile.kind() {
            TileKind::Shim => use_chain(TileKind::Shim, tile, task),
            TileKind::Mem => use_chain(TileKind::Mem, tile, task),
            TileKind::Core => use_chain(TileKind::Core, tile, task),
        };
        let queue = tile.queue_mut(channel);
        queue.pending.push_back(task);
        queue.queued += 1;
        if task.token {
            queue.coming_tokens += 1;
            self.tokens += 1;
            self.token_channels.push(channel);
        }
        self.state.deliveries += u32::from(has_packets && state::feeds_array(channel));
    }

    /// Takes a channel's oldest token, which proves its task and all before it finished.
    #[inline(always)]
    fn take_token(&mut self, at: &Decoded, channel: Channel, observer: &mut impl Observer) -> bool {
        let queue = self.state.tile_mut(channel.tile).queue_mut(channel);
        if queue.spare_tokens + queue.coming_tokens == 0 {
            let dropped = queue.dropped.pop();
            self.tokens -= u32::from(dropped.is_some());
            return dropped.map(|dropped| observer.miss(at, dropped)).is_some();
        }
        let waits = queue.spare_tokens == 0;
        while queue.spare_tokens == 0
            && let Some(task) = queue.finish_oldest()
        {
            observer.finish(at, task);
        }
        queue.spare_tokens -= 1;
        self.state.deliveries += u32::from(waits && state::feeds_array(channel));
        self.tokens -= 1;
        if self.tokens == 0 {
            self.token_channels.clear();
        }
        true
    }

    /// Which tokens a merged sync takes is known only if it takes them all.
    fn merge_sync(&mut self, at: &Decoded, tokens: u8, observer: &mut impl Observer) {
        if self.tokens == u32::from(tokens) {
            for channel in std::mem::take(&mut self.token_channels) {
                self.take_token(at, channel, observer);
            }
        }
    }

    fn poll(
        &mut self,
        at: &Decoded,
        address: u64,
        val: u32,
        mask: u32,
        observer: &mut impl Observer,
    ) {
        let Some((tile, Role::Status(direction, index))) = resolve(address) else {
            return;
        };
        let channel = Channel { tile, direction, index };
        // The most that the status register can hold once the poll has ended.
        let most = val | !mask;
        let waiting = status::QUEUE_SIZE.of(most) as usize;
        if waiting >= QUEUE_DEPTH {
            return;
        }
        let left = waiting + status::RUNNING.of(most) as usize;
        let queue = self.state.tile_mut(tile).queue_mut(channel);
        let waits = queue.pending.len() > left;
        while queue.pending.len() > left
            && let Some(task) = queue.finish_oldest()
        {
            observer.finish(at, task);
        }
        queue.queued = queue.queued.min(waiting);
        self.state.deliveries += u32::from(waits && state::feeds_array(channel));
    }
}

/// Marks the BDs that a task runs, and says whether any has a packet header.
#[inline(always)]
fn use_chain(kind: TileKind, tile: &mut TileState, task: Task) -> bool {
    let (parts, mut has_packets) = (&kind.layout().parts, false);
    let mut chain = tile.walk(kind, &task).fold(0u64, |chain, (id, _)| chain | 1 << id);
    while chain != 0 {
        let slot = &mut tile.slots[chain.trailing_zeros() as usize];
        chain &= chain - 1;
        slot.user = Some(task);
        advance_iteration(&mut slot.bd, parts, task.runs);
        has_packets |= slot.bd.get(parts.packet) == Some(1);
    }
    has_packets
}

/// The hardware counts the runs of a BD in the BD itself.
#[inline(always)]
fn advance_iteration(bd: &mut Bd, parts: &Parts, runs: u16) {
    if let Some(wrap @ 1..) = bd.get(parts.iteration_wrap)
        && let Some(current) = bd.get(parts.iteration_current)
    {
        parts.iteration_current.set(&mut bd.words, (current + u32::from(runs)) % (wrap + 1));
    }
}
