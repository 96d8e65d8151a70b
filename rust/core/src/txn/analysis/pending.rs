//! What is under way when the firmware reaches an op: the facts behind the explanation of a hang.

use serde::Serialize;

use super::replay::{Dropped, Observer, Replay, State, Task, TileState};
use super::transfer::Transfer;
use crate::txn::{Decoded, Flow, Stream, replay};

/// Of each list of tasks, only the oldest are described.
const SHOWN_TASKS: usize = 6;

#[derive(Debug, Serialize)]
pub struct Moment {
    /// The tasks that must finish for the op to end.
    pub awaited: Tasks,
    /// For each busy channel, the tasks that no earlier op has proved finished.
    pub pending: Vec<Tasks>,
    /// The op is a sync for which no token is coming.
    pub starved: bool,
    /// The op is a sync for this task, which a reset has dropped.
    pub dropped: Option<Task>,
    /// The transfers of the tasks above, and the id of the task of each.
    pub transfers: Vec<Transfer>,
    pub owners: Vec<u32>,
}

#[derive(Debug, Default, Serialize)]
pub struct Tasks {
    pub count: usize,
    pub oldest: Vec<Task>,
}

/// The moment at which op `index` starts. One past the last op is the end of the stream.
pub fn moment(stream: &Stream, index: u32, flow: Option<Flow>) -> Moment {
    let (mut replay, mut ops) = (Replay::of(stream), stream.ops());
    for at in ops.by_ref().take(index as usize) {
        replay.step(&at, &mut Outcome::default());
    }
    let queues = replay.state().busy_queues().map(|queue| Tasks {
        count: queue.pending.len(),
        oldest: queue.pending.iter().take(SHOWN_TASKS).copied().collect(),
    });
    let pending: Vec<_> = queues.collect();
    let mut outcome = Outcome::default();
    if let Some(at) = ops.next() {
        replay.step(&at, &mut outcome);
    }
    let Outcome { awaited, starved, dropped } = outcome;

    let shown = pending.iter().chain([&awaited]).flat_map(|tasks| &tasks.oldest);
    let mut wanted: Vec<_> = shown.map(|task| task.id).collect();
    wanted.sort_unstable();
    let mut picker = Picker { wanted, flow, seen: 0, transfers: Vec::new(), owners: Vec::new() };
    replay::replay(stream, &mut picker);
    Moment {
        awaited,
        pending,
        starved,
        dropped,
        transfers: picker.transfers,
        owners: picker.owners,
    }
}

#[derive(Default)]
struct Outcome {
    awaited: Tasks,
    starved: bool,
    dropped: Option<Task>,
}

impl Observer for Outcome {
    fn finish(&mut self, _: &Decoded, task: Task) {
        self.awaited.count += 1;
        if self.awaited.count <= SHOWN_TASKS {
            self.awaited.oldest.push(task);
        }
    }

    fn starve(&mut self, _: &Decoded) {
        self.starved = true;
    }

    fn miss(&mut self, _: &Decoded, dropped: Dropped) {
        self.dropped = Some(dropped.task);
    }
}

/// Describes the transfers of some tasks, and only counts the others.
struct Picker {
    wanted: Vec<u32>,
    flow: Option<Flow>,
    seen: u32,
    transfers: Vec<Transfer>,
    owners: Vec<u32>,
}

impl Observer for Picker {
    fn push(&mut self, _: &Decoded, task: Task, tile: &TileState, _: &State) {
        for (id, bd) in tile.chain(&task) {
            if self.wanted.binary_search(&task.id).is_ok() {
                self.transfers.push(Transfer::new(self.seen, task, id, bd, self.flow));
                self.owners.push(task.id);
            }
            self.seen += 1;
        }
    }

    fn finish(&mut self, at: &Decoded, task: Task) {
        if self.wanted.binary_search(&task.id).is_ok() {
            let owned = self.transfers.iter_mut().zip(&self.owners);
            for (transfer, _) in owned.filter(|(_, owner)| **owner == task.id) {
                transfer.waited_at = Some(at.index);
            }
        }
    }
}
