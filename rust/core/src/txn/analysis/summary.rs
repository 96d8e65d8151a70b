//! A stream in figures: its ops, its tiles, and what passes through each shim channel.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::hw::device::{Tile, TileKind};
use crate::hw::dma::{Channel, Role, shim_bd};

use super::pattern::span_bytes;
use super::replay::{Observer, State, Task, TileState, Write, patched_number, replay, resolve};
use crate::txn::format::companions::Delivered;
use crate::txn::format::fields::Schema;
use crate::txn::{Decoded, Flow, Op, Stream};

#[derive(Debug, Default, Serialize)]
pub struct Summary {
    pub op_counts: BTreeMap<&'static str, u64>,
    /// Every tile that an op names.
    pub tiles: BTreeSet<Tile>,
    pub endpoints: Vec<Endpoint>,
    pub arguments: Vec<Argument>,
    /// The ids of the PDIs that it loads.
    pub pdis: BTreeSet<u16>,
    /// Shim channels that it waits on without a push, so that something else starts them.
    pub started_elsewhere: BTreeSet<Channel>,
    /// The control packets that were replayed with it.
    pub control_packets: Option<PacketCounts>,
}

#[derive(Debug, Serialize)]
pub struct PacketCounts {
    pub arg: u64,
    pub replayed: usize,
    pub unplaced: u64,
    pub unplaced_on_shims: u64,
}

/// A shim channel that the stream uses.
#[derive(Debug, Serialize)]
pub struct Endpoint {
    #[serde(flatten)]
    pub channel: Channel,
    pub transfers: u64,
    /// By the transfers whose length is known.
    pub moved_bytes: u64,
    pub args: BTreeSet<u64>,
}

#[derive(Debug, Serialize)]
pub struct Argument {
    pub arg: u64,
    /// What the buffer must hold.
    pub bytes: u64,
    /// False if `bytes` is only a lower bound, as the stream does not tell the whole story.
    pub exact: bool,
}

pub fn summarize(stream: &Stream, flow: Option<Flow>) -> Summary {
    let mut tally = Tally { flow, by_opcode: vec![0; 1 << u8::BITS], ..Tally::default() };
    replay(stream, &mut tally);
    for (opcode, &count) in (0..=u8::MAX).zip(&tally.by_opcode) {
        if let (Ok(schema), 1..) = (Schema::of(opcode), count) {
            *tally.summary.op_counts.entry(schema.name).or_default() += count;
        }
    }
    for argument in tally.arguments.values_mut() {
        // Something other than this stream starts the BDs that are patched and never pushed.
        argument.exact &= argument.bytes > 0;
    }
    tally.summary.started_elsewhere.retain(|channel| {
        channel.tile.kind() == TileKind::Shim && !tally.endpoints.contains_key(channel)
    });
    let control_packets = stream.delivered().map(|delivered| {
        let &Delivered { arg, unplaced, unplaced_on_shims, .. } = delivered;
        PacketCounts { arg, replayed: delivered.writes.len(), unplaced, unplaced_on_shims }
    });
    Summary {
        control_packets,
        endpoints: tally.endpoints.into_values().collect(),
        arguments: tally.arguments.into_values().collect(),
        ..tally.summary
    }
}

#[derive(Default)]
struct Tally {
    flow: Option<Flow>,
    summary: Summary,
    by_opcode: Vec<u64>,
    last_tile: Option<Tile>,
    endpoints: BTreeMap<Channel, Endpoint>,
    arguments: BTreeMap<u64, Argument>,
}

impl Tally {
    #[inline(always)]
    fn touch(&mut self, address: u32) {
        let tile = Tile::split(address).0;
        if self.last_tile.replace(tile) != Some(tile) {
            self.summary.tiles.insert(tile);
        }
    }

    fn argument(&mut self, arg: u64) -> &mut Argument {
        self.arguments.entry(arg).or_insert(Argument { arg, bytes: 0, exact: true })
    }
}

impl Observer for Tally {
    fn op(&mut self, at: &Decoded, _: &State) {
        self.by_opcode[usize::from(at.op.opcode())] += 1;
        let address = at.op.address().and_then(|address| u32::try_from(address).ok());
        if let Some(address) = address {
            self.touch(address);
        }
        match at.op {
            Op::Sync { col, row, direction, channel, .. } => {
                let tile = Tile { col, row };
                self.summary.tiles.insert(tile);
                self.summary.started_elsewhere.extend(Channel::new(tile, direction, channel));
            }
            Op::MaskPoll { addr, .. } => {
                if let Some((tile, Role::Status(direction, index))) = resolve(addr) {
                    self.summary.started_elsewhere.insert(Channel { tile, direction, index });
                }
            }
            Op::LoadPdi { id, .. } => _ = self.summary.pdis.insert(id),
            Op::Patch { addr, arg_idx, .. } if patched_number(addr).is_none() => {
                _ = self.argument(arg_idx)
            }
            _ => {}
        }
    }

    fn write(&mut self, _: &Decoded, write: Write, _: &State) {
        // A block can run on into the next tile, and no op names the tile of a control packet.
        self.touch(write.address);
    }

    fn push(&mut self, _: &Decoded, task: Task, tile: &TileState, _: &State) {
        let channel = task.channel;
        for (_, bd) in tile.chain(&task) {
            let fresh =
                || Endpoint { channel, transfers: 0, moved_bytes: 0, args: BTreeSet::new() };
            let endpoint = self.endpoints.entry(channel).or_insert_with(fresh);
            let moved = 4 * u64::from(bd.get(shim_bd::LENGTH).unwrap_or(0)) * u64::from(task.runs);
            endpoint.transfers += 1;
            endpoint.moved_bytes = endpoint.moved_bytes.saturating_add(moved);
            if let Some(address) = bd.host_address() {
                endpoint.args.insert(address.arg);
                let span = span_bytes(bd, task.runs);
                let end = address.offset(self.flow).saturating_add(span.unwrap_or(0));
                let argument = self.argument(address.arg);
                argument.bytes = argument.bytes.max(end);
                argument.exact &= span.is_some() && !address.adjusted;
            }
        }
    }
}
