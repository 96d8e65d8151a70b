//! The array as a configuration leaves it, and what a stream can do on it.

mod array;
mod routes;

pub use array::{Array, Bd, Ending, Lock, TileConfig};
pub use routes::{Endpoint, Gap, Hop, Route};

use super::replay::{Observer, Replay, State, Task, TileState, Write};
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
