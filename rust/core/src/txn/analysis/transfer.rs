//! What moves between the host and the array: one transfer for each BD that a shim task runs.

use serde::Serialize;

use crate::hw::device::TileKind;
use crate::hw::dma::Channel;

use super::pattern::{Dim, Iteration, Pattern, span_bytes};
use super::replay::{Bd, Observer, State, Task, TileState, next_bd, replay};
use crate::txn::{Decoded, Flow, Stream};

/// `None` stands for what the stream does not say.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Transfer {
    /// Counts the stream's transfers.
    pub index: u32,
    /// The op that pushes it.
    pub op: u32,
    #[serde(flatten)]
    pub channel: Channel,
    pub bd: u8,
    pub next_bd: Option<u8>,
    pub token: bool,
    pub arg: Option<u64>,
    pub offset_bytes: Option<u64>,
    /// Whether the patch has the sixth argument's fold in it.
    pub folded: bool,
    /// Whether an `update_reg` adds to the offset at run time.
    pub adjusted: bool,
    #[serde(flatten)]
    pub shape: Shape,
    /// The op that proves it finished.
    pub waited_at: Option<u32>,
    /// Whether a control packet pushes it. `op` then sends that packet.
    pub by_packet: bool,
}

/// Sizes and strides count 32-bit words, outermost first. They are empty if unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Shape {
    pub sizes: Vec<u64>,
    pub strides: Vec<u64>,
    /// How often the nest of `sizes` is gone through.
    pub repeat: u64,
    /// The length of one run of the BD.
    pub length_words: Option<u64>,
    /// Only if the runs start at offsets that no outer dimension describes.
    pub iteration: Option<Iteration>,
    pub moved_bytes: Option<u64>,
    /// From the offset to just past the highest byte.
    pub span_bytes: Option<u64>,
}

impl Shape {
    fn of(bd: &Bd, task_runs: u16) -> Self {
        let runs = u64::from(task_runs);
        let Some((pattern, iteration)) = Pattern::of(bd).zip(Iteration::of(bd)) else {
            return Self { repeat: runs, ..Self::default() };
        };
        let outer = iteration.size.min(runs);
        let regular = iteration.size == 1
            || iteration.first == 0 && runs % outer == 0 && !pattern.is_cut_short();
        let outer = (regular && outer > 1).then_some(Dim { size: outer, stride: iteration.stride });
        let dims = || outer.iter().chain(pattern.dims().iter().rev());
        Self {
            sizes: dims().map(|dim| dim.size).collect(),
            strides: dims().map(|dim| dim.stride).collect(),
            repeat: runs / outer.map_or(1, |dim| dim.size),
            length_words: Some(pattern.length),
            iteration: (!regular).then_some(iteration),
            moved_bytes: Some(4 * pattern.length * runs),
            span_bytes: span_bytes(bd, task_runs),
        }
    }
}

impl Transfer {
    pub(super) fn new(index: u32, task: Task, id: u8, bd: &Bd, flow: Option<Flow>) -> Self {
        let address = bd.host_address();
        Self {
            index,
            op: task.op,
            channel: task.channel,
            bd: id,
            next_bd: next_bd(bd, TileKind::Shim),
            token: task.token,
            arg: address.map(|address| address.arg),
            offset_bytes: address.map(|address| address.offset(flow)),
            folded: address.is_some_and(|address| address.offset(flow) != address.plus),
            adjusted: address.is_some_and(|address| address.adjusted),
            shape: Shape::of(bd, task.runs),
            waited_at: None,
            by_packet: task.by_packet,
        }
    }
}

/// The transfers in the order of their pushes. `flow` says whether offsets have the fold in them;
/// without it, each patch is taken for what it seems to be.
pub fn transfers(stream: &Stream, flow: Option<Flow>) -> Vec<Transfer> {
    let mut collector = Collector { flow, transfers: Vec::new(), first_of_task: Vec::new() };
    replay(stream, &mut collector);
    collector.transfers
}

struct Collector {
    flow: Option<Flow>,
    transfers: Vec<Transfer>,
    first_of_task: Vec<usize>,
}

impl Observer for Collector {
    fn push(&mut self, _: &Decoded, task: Task, tile: &TileState, _: &State) {
        self.first_of_task.push(self.transfers.len());
        for (id, bd) in tile.chain(&task) {
            let index = self.transfers.len() as u32;
            self.transfers.push(Transfer::new(index, task, id, bd, self.flow));
        }
    }

    fn finish(&mut self, at: &Decoded, task: Task) {
        let id = task.id as usize;
        let end = self.first_of_task.get(id + 1).copied().unwrap_or(self.transfers.len());
        for transfer in &mut self.transfers[self.first_of_task[id]..end] {
            transfer.waited_at = Some(at.index);
        }
    }
}
