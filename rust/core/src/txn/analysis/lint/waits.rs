//! The rules of order: waits that can never end, and outputs that nothing waits for.

use rustc_hash::FxHashMap;

use super::{Linter, Rule};
use crate::hw::device::TileKind;
use crate::hw::dma::{Channel, Direction, shim_bd};
use crate::txn::Decoded;
use crate::txn::analysis::replay::{Dropped, Task, TileState};

#[derive(Default)]
pub(super) struct Waits {
    rings: FxHashMap<Channel, Ring>,
    /// At most one for each channel.
    outputs: Vec<Output>,
    /// The latest load that the firmware does not skip.
    reset_op: Option<u32>,
    /// The latest wait for a mem or a core tile, which may imply that any earlier output is over.
    tile_wait_op: u32,
}

/// A task whose chain returns to a BD, so that it never ends.
#[derive(Clone, Copy)]
struct Ring {
    task: Task,
    bd: u8,
    certain: bool,
}

/// A channel's latest transfer to the host, which no wait has proved finished.
struct Output {
    task: Task,
    offset: usize,
    /// Whether a wait for something else may have implied that it is.
    implied: bool,
}

impl Waits {
    #[cold]
    pub fn enter_ring(&mut self, task: Task, bd: u8, certain: bool) {
        self.rings.insert(task.channel, Ring { task, bd, certain });
    }

    /// A ring that is rewritten may have been opened.
    #[inline]
    pub fn leave_ring(&mut self, task: Task) {
        if !self.rings.is_empty() {
            self.rings.remove(&task.channel);
        }
    }

    /// What a wait proves is unknown, so it may be for any output.
    #[inline]
    pub fn forget_outputs(&mut self) {
        self.outputs.clear();
    }
}

impl Linter<'_> {
    #[inline(always)]
    pub(super) fn order_push(&mut self, at: &Decoded, task: Task, tile: &TileState) {
        let channel = task.channel;
        if let Some(&ring) = self.waits.rings.get(&channel) {
            if tile.queue(channel).pending.front().is_some_and(|oldest| oldest.id <= ring.task.id) {
                self.report(at, Rule::BehindRing { channel, bd: ring.bd, push_op: ring.task.op });
            } else {
                self.waits.leave_ring(task);
            }
        }
        if channel.tile.kind() == TileKind::Shim && channel.direction == Direction::S2MM {
            self.waits.outputs.retain(|output| output.task.channel != channel);
            // A trace, whose BD has the packet bit, fills only part of its buffer and never ends.
            let bd = &tile.slots[usize::from(task.bd)].bd;
            // Of a BD that the stream did not write, only a token shows that a wait was meant.
            if bd
                .get(shim_bd::PACKET)
                .map_or(task.token, |packet| packet == 0 && bd.patch.is_some())
            {
                let implied = bd.get(shim_bd::RELEASE_VALUE) != Some(0);
                self.waits.outputs.push(Output { task, offset: at.offset, implied });
            }
        }
    }

    #[inline(always)]
    pub(super) fn order_finish(&mut self, at: &Decoded, task: Task) {
        let channel = task.channel;
        if let Some(&Ring { bd, certain, .. }) =
            self.waits.rings.get(&channel).filter(|ring| ring.task == task)
        {
            self.report(at, Rule::WaitOnRing { channel, bd, push_op: task.op, certain });
        }
        // That an input has been read does not show that anything has been written.
        if channel.tile.kind() != TileKind::Shim {
            self.waits.tile_wait_op = at.index;
        } else if channel.direction == Direction::S2MM {
            self.waits.outputs.retain_mut(|output| {
                output.implied |= output.task.channel != channel;
                output.task != task
            });
        }
    }

    pub(super) fn order_dropped(&mut self, at: &Decoded, dropped: Dropped) {
        let Dropped { task: Task { channel, op: push_op, .. }, channel_reset_op } = dropped;
        let load_op = self.waits.reset_op.filter(|&op| op > push_op);
        if let Some(reset_op) = channel_reset_op.or(load_op) {
            self.report(at, Rule::WaitAfterReset { channel, push_op, reset_op });
        }
        self.waits.outputs.retain(|output| output.task.channel != channel);
    }

    /// The array is reset at `load_op`, or the stream ends.
    pub(super) fn order_close(&mut self, load_op: Option<u32>) {
        self.waits.reset_op = load_op;
        self.waits.rings.clear();
        for Output { task, offset, implied } in self.waits.outputs.drain(..) {
            let implied = implied || task.op < self.waits.tile_wait_op;
            let rule = Rule::OutputNotAwaited { channel: task.channel, load_op, implied };
            self.findings.add(task.op, offset, rule);
        }
    }
}
