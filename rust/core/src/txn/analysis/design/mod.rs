//! The array as a configuration leaves it, and what a stream can do on it.

mod array;
mod cause;
mod diagnosis;
mod flow;
mod problems;
mod routes;
mod setting;
mod trial;

pub use array::{Array, Bd, Ending, Lock, TileConfig};
pub use cause::{Cause, Chain, Need, Resource};
pub use diagnosis::{Diagnosis, Verdict, diagnose};
pub use problems::{Awaited, Problem, Trouble};
pub use routes::{Endpoint, Gap, Hop, Route};
pub use setting::Setting;
pub use trial::is_mux;

use super::replay::{Both, Observer, Replay, State, Task, TileState, Write, replay_ops};
use crate::hw::device::{Tile, TileKind};
use crate::hw::dma::{Channel, Role, control};
use crate::txn::{Decoded, Op, Stream};

/// What a configuration's writes make of an array that was reset.
#[derive(Clone, Debug, Default)]
pub struct Design {
    pub array: Array,
    /// What its channels are left running, in the order of the pushes.
    pub tasks: Vec<Task>,
    pub routes: Vec<Route>,
    /// The width of its partition, which only an xclbin or a full ELF gives.
    pub columns: Option<u8>,
}

impl Design {
    pub fn new(writes: &Stream, columns: Option<u8>) -> Self {
        let (mut reader, mut replay) = (Reader::default(), Replay::default());
        for at in writes.ops() {
            match at.op {
                Op::BlockWrite { addr, data, .. } if reader.array.load_program(addr, data) => {}
                Op::LoadPdi { .. } => reader = Reader::default(),
                _ => replay.step(&at, &mut reader),
            }
        }
        let Reader { array, queues } = reader;
        let mut tasks: Vec<_> = queues.into_values().flatten().collect();
        tasks.sort_by_key(|task| task.id);
        Self { routes: array.routes(), array, tasks, columns }
    }

    pub fn is_routed(&self, channel: Channel) -> bool {
        let end = Endpoint::Dma(channel);
        self.routes.iter().any(|route| route.source == end || route.sink == end)
    }
}

/// What a stream cannot do on an array.
#[derive(Debug, Default)]
pub struct Outcome {
    /// In the order of their ops.
    pub problems: Vec<Problem>,
    /// The syncs that take a token which the design asked for, not the stream.
    pub served: Vec<u32>,
}

impl Setting {
    pub fn check(&self, stream: &Stream) -> Outcome {
        let (mut trial, mut replay) = (trial::Trial::new(self, stream), Replay::default());
        for at in stream.ops() {
            trial.step(&mut replay, &at);
        }
        trial.outcome()
    }

    /// As [`Self::check`], in one replay of the stream's own ops with another observer.
    pub fn check_beside(&self, stream: &Stream, other: &mut impl Observer) -> Outcome {
        let mut trial = trial::Trial::new(self, stream);
        replay_ops(stream, &mut Both(other, &mut trial));
        trial.outcome()
    }
}

#[derive(Default)]
struct Reader {
    array: Array,
    queues: rustc_hash::FxHashMap<Channel, Vec<Task>>,
}

impl Observer for Reader {
    fn write(&mut self, _: &Decoded, write: Write, _: &State) {
        self.array.write(&write);
        if let Some(channel) = reset_channel(&write) {
            self.queues.remove(&channel);
        }
    }

    fn push(&mut self, _: &Decoded, task: Task, _: &TileState, _: &State) {
        if self.array.tile(task.channel.tile).is_some() {
            self.queues.entry(task.channel).or_default().push(task);
        }
    }
}

/// The channel whose tasks a write drops.
#[inline]
fn reset_channel(write: &Write) -> Option<Channel> {
    let (Role::Control(direction, index), (tile, _)) = (write.role, Tile::split(write.address))
    else {
        return None;
    };
    let resets = tile.kind() != TileKind::Shim && control::RESET.of(write.values[0]) == 1;
    resets.then_some(Channel { tile, direction, index })
}
