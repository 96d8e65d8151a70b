//! The rules for the BDs that a task runs, on any kind of tile.

use super::{Linter, Obstacle, Rule};
use crate::hw::device::{Family, TileKind};
use crate::hw::dma::{Channel, Field, QUEUE_DEPTH, mem_bd, shim_bd};
use crate::txn::Decoded;
use crate::txn::analysis::pattern::{Iteration, Pattern, span_bytes};
use crate::txn::analysis::replay::{Bd, State, Task, TileState, next_bd};

/// A mem tile's higher channels reach only its own memory and locks (mlir-aie's `AIEDialect.cpp`).
const CHANNELS_WITH_NEIGHBOURS: u8 = 4;

/// A BD on a task's way.
#[derive(Clone, Copy)]
struct Link<'a> {
    channel: Channel,
    bd: u8,
    content: &'a Bd,
    /// Whether the task surely runs this BD, with this content.
    certain: bool,
}

impl Linter<'_> {
    #[inline]
    pub(super) fn check_task(&mut self, at: &Decoded, task: Task, tile: &TileState, state: &State) {
        // Each arm sees its layout as constants.
        match task.channel.tile.kind() {
            TileKind::Shim => self.check_chain(TileKind::Shim, at, task, tile, state),
            TileKind::Mem => self.check_chain(TileKind::Mem, at, task, tile, state),
            TileKind::Core => self.check_chain(TileKind::Core, at, task, tile, state),
        }
    }

    #[inline(always)]
    fn check_chain(
        &mut self,
        kind: TileKind,
        at: &Decoded,
        task: Task,
        tile: &TileState,
        state: &State,
    ) {
        let (channel, layout) = (task.channel, kind.layout());
        let ahead = tile.queue(channel).queued;
        if ahead >= QUEUE_DEPTH {
            self.report(at, Rule::QueueOverflow { channel, ahead });
        }
        let (mut after, mut certain) = (None, !task.by_packet);
        let mut chain = tile.walk(kind, &task);
        while let Some(bd) = chain.coming() {
            let ids = layout.bds_of(channel.index);
            if !ids.contains(&bd.into()) {
                let (first, last) = (ids.start, ids.end - 1);
                let rule = Rule::BdOutOfReach { channel, bd, after, first, last, certain };
                return self.report(at, rule);
            }
            let Some((_, content)) = chain.next() else { break };
            certain &= state.is_certain(&tile.slots[usize::from(bd)]);
            if content.get(layout.valid) == Some(0) {
                return self.report(at, Rule::InvalidBd { channel, bd, after, certain });
            }
            let link = Link { channel, bd, content, certain };
            if kind != TileKind::Shim && self.design.is_some() && !is_whole(kind, content) {
                self.check_design_bds(at, link, task, tile, state);
            }
            match kind {
                TileKind::Shim => self.check_host_access(at, link, task),
                _ => self.check_tile_access(kind, at, link, task),
            }
            after = Some(bd);
        }
        if let Some(ring) = chain.ring() {
            self.waits.enter_ring(task, ring, certain);
        }
    }

    /// Goes on from a BD that the stream has not written in full, with the design's words.
    /// The design's own check finds a BD that is not valid, and a wait on a ring.
    #[inline(never)]
    fn check_design_bds(
        &mut self,
        at: &Decoded,
        from: Link,
        task: Task,
        tile: &TileState,
        state: &State,
    ) {
        let Link { channel, mut bd, mut certain, .. } = from;
        let config = self.design.and_then(|design| design.array.tile(channel.tile));
        let Some(config) = config.filter(|config| !config.has_bus) else { return };
        let (kind, mut seen) = (channel.tile.kind(), 0u64);
        let ids = kind.layout().bds_of(channel.index);
        while seen & 1 << bd == 0 {
            seen |= 1 << bd;
            let slot = &tile.slots[usize::from(bd)];
            let content = &slot.bd.over(&config.bds[usize::from(bd)]);
            if content.get(kind.layout().valid) == Some(0) {
                return;
            }
            certain &= state.is_certain(slot) && !self.setting.partial;
            self.check_reach(kind, at, Link { channel, bd, content, certain }, task);
            let Some(next) = next_bd(content, kind) else { return };
            if !ids.contains(&next.into()) {
                let (after, first, last) = (Some(bd), ids.start, ids.end - 1);
                let rule = Rule::BdOutOfReach { channel, bd: next, after, first, last, certain };
                return self.report(at, rule);
            }
            bd = next;
        }
    }

    #[inline(always)]
    fn check_host_access(&mut self, at: &Decoded, link: Link, task: Task) {
        let Link { channel, bd, content, .. } = link;
        if content.get(shim_bd::LENGTH) == Some(0) {
            self.report(at, Rule::EmptyBd { channel, bd });
        }
        match content.host_address() {
            Some(address) => {
                if let Some(&arg_bytes) = self.options.arg_bytes.get(&address.arg)
                    && !address.adjusted
                    && let Some(span @ 1..) = span_bytes(content, task.runs)
                    && let end = address.offset(self.options.flow).saturating_add(span)
                    && end > arg_bytes
                {
                    let arg = address.arg;
                    self.report(at, Rule::BeyondArgument { arg, end, arg_bytes, channel, bd });
                }
            }
            None if content.patch.is_some() || content.get(shim_bd::ADDRESS_LOW).is_some() => {
                self.report(at, Rule::UnpatchedBd { channel, bd });
            }
            None => {}
        }
    }

    #[inline(always)]
    fn check_tile_access(&mut self, kind: TileKind, at: &Decoded, link: Link, task: Task) {
        let (Link { channel, bd, content, .. }, parts) = (link, &kind.layout().parts);
        // A BD that moves nothing is a way to pass a lock on.
        let fields = [parts.length, parts.acquire, parts.release_value];
        if fields.into_iter().all(|field| content.get(field) == Some(0)) {
            self.report(at, Rule::EmptyBd { channel, bd });
        }
        self.check_reach(kind, at, link, task);
    }

    #[inline(always)]
    fn check_reach(&mut self, kind: TileKind, at: &Decoded, link: Link, task: Task) {
        let Link { channel, bd, content, certain } = link;
        let layout = kind.layout();
        let parts = &layout.parts;
        let (acquires, releases) = (content.get(parts.acquire), content.get(parts.release_value));
        for (used, id) in [(acquires, parts.acquire_id), (releases, parts.release_id)] {
            if let (Some(1..), Some(lock)) = (used, content.get(id))
                && let Some(obstacle) = self.obstacle(kind, channel, (lock / layout.locks).into())
            {
                self.report(at, Rule::UnreachableLock { channel, bd, lock, obstacle, certain });
            }
        }
        if stays_at_home(kind, content) {
            return;
        }
        for byte in reached_bytes(kind, content, task).into_iter().flatten().flatten() {
            if let Some(obstacle) =
                self.obstacle(kind, channel, byte / u64::from(layout.memory_bytes))
            {
                let rule = Rule::UnreachableMemory { channel, bd, byte, obstacle, certain };
                return self.report(at, rule);
            }
        }
    }

    /// Why a channel cannot use the memory or the locks of one of the tiles that its BDs can name.
    #[inline(always)]
    fn obstacle(&self, kind: TileKind, channel: Channel, window: u64) -> Option<Obstacle> {
        let (tile, own) = (channel.tile, u64::from(kind.layout().reach));
        if window == own {
            return None;
        }
        if window > 2 * own {
            return Some(Obstacle::PastTheEnd);
        }
        match tile.owner_of(window as u32) {
            // Upstream's tests pass with this on npu1, whose partitions start at its second column.
            None if self.device.family() == Some(Family::Npu1) => Some(Obstacle::OutsidePartition),
            None => Some(Obstacle::NoWestNeighbour),
            Some(owner) if owner.col == self.device.cols => Some(Obstacle::NoEastNeighbour),
            Some(_) if channel.index >= CHANNELS_WITH_NEIGHBOURS => Some(Obstacle::LocalChannel),
            Some(owner) if Some(owner.col) == self.design.and_then(|design| design.columns) => {
                Some(Obstacle::OutsidePartition)
            }
            Some(_) => None,
        }
    }
}

#[inline(always)]
fn is_whole(kind: TileKind, bd: &Bd) -> bool {
    bd.known[..kind.layout().bd_words as usize].iter().all(|&bits| bits == u32::MAX)
}

/// A quick test that most BDs pass: even a generous bound on their extent is in the tile's own memory.
#[inline(always)]
fn stays_at_home(kind: TileKind, bd: &Bd) -> bool {
    let (layout, parts) = (kind.layout(), &kind.layout().parts);
    // What is unknown reads as 0, and is no finding anyway.
    let get = |field: Field| u64::from(field.get(&bd.words));
    let mut extent = get(parts.iteration_wrap) * (get(parts.iteration_step) + 1);
    // No less than the last index that is left for the dimensions further out.
    let mut left = get(parts.length).saturating_sub(1);
    for (dim, &step) in parts.steps.iter().enumerate() {
        let wrap = parts.wraps.get(dim).map_or(0, |&wrap| get(wrap));
        extent += left.min(wrap.wrapping_sub(1)) * (get(step) + 1);
        let Some(bits) = wrap.checked_ilog2() else { break };
        left >>= bits;
    }
    let words = u64::from(layout.memory_bytes / 4);
    let start = get(parts.address).checked_sub(u64::from(layout.reach) * words);
    start.is_some_and(|start| start + extent < words)
}

/// The lowest and the highest byte that a task touches through a BD, where they are known.
#[inline(always)]
fn reached_bytes(kind: TileKind, bd: &Bd, task: Task) -> Option<[Option<u64>; 2]> {
    let parts = &kind.layout().parts;
    let (leading, is_padded) =
        if kind == TileKind::Mem { padding(bd).unwrap_or((0, true)) } else { (0, false) };
    // Vendor streams send zeros from a BD that ends within its padding, and has no address.
    bd.get(parts.length).filter(|&length| u64::from(length) > leading)?;
    let first = 4 * u64::from(bd.get(parts.address)?);
    let steps = Pattern::on(kind, bd).zip(Iteration::on(kind, bd)).filter(|_| !is_padded);
    let words =
        steps.map(|(pattern, iteration)| pattern.span() + iteration.highest(task.runs.into()));
    Some([Some(first), words.map(|words| first + 4 * words - 1)])
}

/// The zeros that a mem tile's BD sends before its first word, and whether it sends any at all.
/// They count in its length.
#[inline(always)]
fn padding(bd: &Bd) -> Option<(u64, bool)> {
    use mem_bd::*;
    let (mut leading, mut unit, mut any) = (0, 1, false);
    for fields in [
        [D0_PAD_BEFORE, D0_WRAP, D0_PAD_AFTER],
        [D1_PAD_BEFORE, D1_WRAP, D1_PAD_AFTER],
        [D2_PAD_BEFORE, D2_WRAP, D2_PAD_AFTER],
    ] {
        let [before, wrap, after] = fields.map(|field| bd.get(field).map(u64::from));
        leading += before? * unit;
        unit *= before? + wrap? + after?;
        any |= before? + after? > 0;
    }
    Some((leading, any))
}
