//! Transfers that a wait may need, and that the stream pushes only after it.
//!
//! What a design does with its data is not known here. But output usually keeps pace with input, so
//! a wait is suspect if it needs a larger share of its channel's bytes than has been pushed of some
//! channel in the other direction. Shares are taken between two PDI loads. An output that has no
//! input since its load is suspect too, if that load came upon inputs which nothing had waited for.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Serialize;

use super::replay::{Observer, State, Task, TileState, replay};
use crate::hw::dma::{Channel, Direction, shim_bd};
use crate::txn::{Decoded, Op, Stream};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct LatePush {
    pub wait_op: u32,
    pub awaited: Channel,
    /// Before `wait_op` if a load has dropped that push.
    pub push_op: u32,
    pub channel: Channel,
    /// The bytes pushed on `channel` before the wait, and in all.
    pub bytes_before: u64,
    pub bytes: u64,
}

/// For the first of the ops in `waits` that has any, the next push of each channel that lags.
pub fn late_pushes(stream: &Stream, waits: Range<u32>) -> Vec<LatePush> {
    let mut finder = Finder { waits, ..Finder::default() };
    replay(stream, &mut finder);
    finder.close();
    finder.found
}

#[derive(Default)]
struct Finder {
    waits: Range<u32>,
    /// For each shim channel, its pushes: task, and bytes up to and with it.
    pushes: BTreeMap<Channel, Vec<(Task, u64)>>,
    /// Each wait's op, and the last task that it needs.
    needs: Vec<(u32, Task)>,
    found: Vec<LatePush>,
    loaded: Option<(u16, u32, u64)>,
    has_waited: bool,
    /// The last push and the bytes of each input that the latest load dropped.
    dropped: Vec<(Task, u64)>,
}

impl Finder {
    fn close(&mut self) {
        let pushes = std::mem::take(&mut self.pushes);
        for (wait_op, task) in std::mem::take(&mut self.needs) {
            if self.found.is_empty() {
                self.found = lagging(&pushes, wait_op, task).unwrap_or_default();
            }
            if self.found.is_empty() && pushes.keys().all(|channel| !channel.is_input()) {
                let awaited = task.channel;
                let lost = |&(Task { op: push_op, channel, .. }, bytes): &(Task, u64)| LatePush {
                    wait_op,
                    awaited,
                    push_op,
                    channel,
                    bytes_before: 0,
                    bytes,
                };
                self.found = self.dropped.iter().map(lost).collect();
            }
        }
        let has_waited = std::mem::take(&mut self.has_waited);
        let inputs = pushes.iter().filter(|(channel, _)| channel.is_input() && !has_waited);
        self.dropped = inputs.filter_map(|(_, list)| list.last().copied()).collect();
    }
}

fn lagging(
    pushes: &BTreeMap<Channel, Vec<(Task, u64)>>,
    wait_op: u32,
    task: Task,
) -> Option<Vec<LatePush>> {
    let awaited = task.channel;
    let own = pushes.get(&awaited)?;
    let needed = own[own.binary_search_by_key(&task.id, |(task, _)| task.id).ok()?].1;
    let all = own.last()?.1;
    let opposite = pushes.iter().filter(|(channel, _)| channel.direction != awaited.direction);
    let late = opposite.filter_map(|(&channel, list)| {
        let earlier = list.partition_point(|(task, _)| task.op < wait_op);
        let (push_op, bytes) = (list.get(earlier)?.0.op, list.last()?.1);
        let bytes_before = earlier.checked_sub(1).map_or(0, |last| list[last].1);
        let lags = match awaited.direction {
            Direction::S2MM => {
                u128::from(bytes_before) * u128::from(all) < u128::from(needed) * u128::from(bytes)
            }
            // Input runs ahead of output by what the array can hold, which is not known.
            Direction::MM2S => earlier == 0 && needed == all,
        };
        lags.then_some(LatePush { wait_op, awaited, push_op, channel, bytes_before, bytes })
    });
    let mut late: Vec<_> = late.collect();
    late.sort_by_key(|push| (push.channel.tile.col.abs_diff(awaited.tile.col), push.push_op));
    Some(late)
}

impl Observer for Finder {
    fn op(&mut self, at: &Decoded, _: &State) {
        match at.op {
            // The firmware skips a load that repeats the last.
            Op::LoadPdi { id, size, addr } if self.loaded != Some((id, size, addr)) => {
                self.loaded = Some((id, size, addr));
                self.close();
            }
            Op::Sync { .. } | Op::MergeSync { .. } | Op::MaskPoll { .. } => self.has_waited = true,
            _ => {}
        }
    }

    fn push(&mut self, _: &Decoded, task: Task, tile: &TileState, _: &State) {
        // A BD that the stream did not write still moves something.
        let lengths = tile.chain(&task).map(|(_, bd)| bd.get(shim_bd::LENGTH).unwrap_or(1));
        if let Some(words) = lengths.map(u64::from).reduce(|a, b| a + b) {
            let list = self.pushes.entry(task.channel).or_default();
            let before = list.last().map_or(0, |last| last.1);
            list.push((task, before.saturating_add(4 * words * u64::from(task.runs))));
        }
    }

    fn finish(&mut self, at: &Decoded, task: Task) {
        if self.waits.contains(&at.index) {
            self.needs.pop_if(|(op, last)| *op == at.index && last.channel == task.channel);
            self.needs.push((at.index, task));
        }
    }
}
