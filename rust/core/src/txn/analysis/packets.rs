//! Finds the control packets that a stream sends, so that the replay can apply their writes.
//!
//! Packets lie in a host buffer, and a shim channel sends them like any data. They name no tile:
//! routes do, which a stream seldom holds. So the offsets tell the kind of tile, and a channel's
//! only packet id for a shim or for a mem tile is taken to end in the channel's own column.

use std::collections::BTreeMap;

use itertools::Itertools;
use thiserror::Error;

use super::pattern::{Iteration, Pattern};
use super::replay::{Bd, Observer, State, Task, TileState, replay_ops};
use crate::hw::device::{Family, Tile, TileKind};
use crate::hw::dma::{Channel, Direction, Role, shim_bd};
use crate::hw::registers;
use crate::txn::format::companions::{Delivered, PacketWrite};
use crate::txn::packet::{Framing, PADDED_WORDS, packet_at};
use crate::txn::{Decoded, Flow, Stream};

/// A short stream can send one buffer again and again. That is followed within both limits.
const MOST_RESENDS: u64 = 64;
const MOST_RESENT_WORDS: u64 = 1 << 22;

/// The host buffer that holds the packets.
#[derive(Clone, Debug, Default)]
pub struct Buffer<'a> {
    pub words: &'a [u32],
    /// Which argument it is. By default, the one that is read to its end in whole packets.
    pub arg: Option<u64>,
    /// The argument and the offset that the host patches in, by the byte of the address.
    pub patches: BTreeMap<u64, (u64, u64)>,
    pub flow: Option<Flow>,
}

#[derive(Clone, Copy, Debug, Error, PartialEq, Eq)]
#[non_exhaustive]
pub enum DeliveryError {
    #[error("the stream sends no argument of {0} bytes in whole packets, so they are another's")]
    NotSent(usize),
    #[error(
        "the stream repeats its packets over {MOST_RESENDS} times, or {MOST_RESENT_WORDS} words of them"
    )]
    TooMany,
}

pub fn deliver(stream: &Stream, buffer: &Buffer) -> Result<Delivered, DeliveryError> {
    let mut reads = Reads::default();
    replay_ops(stream, &mut reads);
    let (arg, sent) = match buffer.arg {
        Some(arg) => reads.sent(arg, buffer)?.map(|sent| (arg, sent)),
        None => reads.likeliest(buffer)?,
    }
    .ok_or(DeliveryError::NotSent(size_of_val(buffer.words)))?;

    let family = stream.device().family().unwrap_or(Family::Npu2);
    let kinds = kinds(&sent, family);
    let tiles: BTreeMap<_, _> = (kinds.iter())
        .map(|(&(channel, id), &kind)| {
            let mut alike = kinds.range((channel, 0)..=(channel, u8::MAX));
            let alone = alike.all(|(&(_, other), &its)| other == id || its != kind);
            let row = [TileKind::Shim, TileKind::Mem].iter().position(|&own| kind == Some(own));
            let guess = row.filter(|_| alone).map(|row| Tile { row: row as u8, ..channel.tile });
            ((channel, id), guess)
        })
        .collect();

    let mut delivered = Delivered { arg, ..Delivered::default() };
    for Sent { op, from, offset, values, patch } in sent {
        match tiles[&from] {
            Some(tile) => delivered.writes.push(PacketWrite {
                op,
                address: tile.address(offset),
                values,
                patch,
            }),
            None => {
                delivered.unplaced += 1;
                let is_shim = kinds[&from].is_none_or(|kind| kind == TileKind::Shim);
                let pushes = matches!(TileKind::Shim.layout().role(offset), Role::Queue(..));
                delivered.unplaced_on_shims += u64::from(is_shim && pushes);
            }
        }
    }
    Ok(delivered)
}

/// A packet that writes.
struct Sent {
    op: u32,
    /// The channel and the packet id.
    from: (Channel, u8),
    offset: u32,
    values: Vec<u32>,
    patch: Option<(u64, u64)>,
}

/// The kind of tile behind each packet id, where only one has all the registers written.
fn kinds(sent: &[Sent], family: Family) -> BTreeMap<(Channel, u8), Option<TileKind>> {
    let mut possible: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for packet in sent {
        let kinds = possible.entry(packet.from).or_insert_with(|| TileKind::ALL.to_vec());
        kinds.retain(|&kind| registers::at(family, kind, packet.offset).is_some());
    }
    // A mem tile's memory covers the offsets of every other tile's registers.
    let likeliest = |kinds: Vec<TileKind>| match kinds[..] {
        [kind] | [kind @ TileKind::Shim, TileKind::Mem] | [TileKind::Mem, kind] => Some(kind),
        _ => None,
    };
    possible.into_iter().map(|(from, kinds)| (from, likeliest(kinds))).collect()
}

/// The transfers into the array, by argument.
#[derive(Default)]
struct Reads(BTreeMap<u64, Vec<(Task, Bd)>>);

impl Observer for Reads {
    fn push(&mut self, _: &Decoded, task: Task, tile: &TileState, _: &State) {
        for (_, bd) in tile.chain(&task).filter(|_| task.channel.direction == Direction::MM2S) {
            if let Some(address) = bd.host_address() {
                self.0.entry(address.arg).or_default().push((task, *bd));
            }
        }
    }
}

impl Reads {
    /// Toolchains put the packets after the design's own buffers.
    fn likeliest(&self, buffer: &Buffer) -> Result<Option<(u64, Vec<Sent>)>, DeliveryError> {
        let size = buffer.words.len() as u64;
        for (&arg, reads) in self.0.iter().rev() {
            let ends = reads.iter().filter_map(|(task, bd)| {
                let (start, pattern, iteration) = extent(bd, buffer)?;
                Some(start + pattern.span() + iteration.highest(task.runs.into()))
            });
            if ends.max().is_some_and(|end| end <= size && size - end < PADDED_WORDS as u64)
                && let Some(sent) = self.sent(arg, buffer)?
            {
                return Ok(Some((arg, sent)));
            }
        }
        Ok(None)
    }

    /// `None` unless every transfer of the argument is of whole packets within the buffer.
    fn sent(&self, arg: u64, buffer: &Buffer) -> Result<Option<Vec<Sent>>, DeliveryError> {
        let size = buffer.words.len() as u64;
        let (mut sent, mut allowed) =
            (Vec::new(), size + MOST_RESENT_WORDS.min(MOST_RESENDS * size));
        for (task, bd) in self.0.get(&arg).into_iter().flatten() {
            let Some((start, pattern, iteration)) = extent(bd, buffer) else {
                return Ok(None);
            };
            for run in 0..u64::from(task.runs) {
                let start = start + iteration.start(run);
                if start + pattern.span() > size {
                    return Ok(None);
                }
                allowed = allowed.checked_sub(pattern.length).ok_or(DeliveryError::TooMany)?;
                let places = pattern.offsets().map(|at| (start + at) as usize).collect_vec();
                if split(task, bd, &places, buffer, &mut sent).is_none() {
                    return Ok(None);
                }
            }
        }
        Ok(Some(sent))
    }
}

/// The first word that a BD reads, and how it goes on.
fn extent(bd: &Bd, buffer: &Buffer) -> Option<(u64, Pattern, Iteration)> {
    let address = bd.host_address().filter(|address| !address.adjusted)?;
    Some((address.offset(buffer.flow) / 4, Pattern::of(bd)?, Iteration::of(bd)?))
}

/// Adds the packets in the words at `places`, if that is what they are.
fn split(
    task: &Task,
    bd: &Bd,
    places: &[usize],
    buffer: &Buffer,
    sent: &mut Vec<Sent>,
) -> Option<()> {
    let words = places.iter().map(|&place| buffer.words[place]).collect_vec();
    // A BD can put the stream header in front by itself.
    let own_id = bd.get(shim_bd::PACKET_ID).filter(|_| bd.get(shim_bd::PACKET) == Some(1));
    let framing = if own_id.is_some() { Framing::NoStreamHeader } else { Framing::Packed };
    let mut at = 0;
    while at < words.len() {
        // No header has even parity, so this is padding.
        if words[at] == 0 {
            at += 1;
            continue;
        }
        let (packet, length) = packet_at(&words[at..], framing).ok()?;
        at += length;
        let mut bytes = places[at - packet.data.len()..at].iter().map(|&place| 4 * place as u64);
        if !packet.data.is_empty() {
            sent.push(Sent {
                op: task.op,
                from: (task.channel, own_id.map_or(packet.id(), |id| id as u8)),
                offset: packet.offset(),
                values: packet.data.to_vec(),
                patch: bytes.find_map(|byte| buffer.patches.get(&byte).copied()),
            });
        }
    }
    Some(())
}
