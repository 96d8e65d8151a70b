//! A stream as its effects: steps that act on the array or wait for it, each with the settings
//! made since the step before.
//!
//! Settings are writes whose order cannot matter between two steps: BDs, memories, routes and
//! controller ids. Any other write may start or release something, so it is a step.

use std::collections::VecDeque;

use crate::hw::device::{Family, Tile, TileKind};
use crate::hw::dma::{Channel, Role, control, shim_bd};
use crate::hw::registers;
use crate::txn::analysis::pattern::Pattern;
use crate::txn::analysis::replay::{Bd, Observer, Replay, Slot, State, Task, TileState, Write};
use crate::txn::analysis::replay::{patched_bd, resolve};
use crate::txn::format::fields::Values;
use crate::txn::{Decoded, Op, Ops, Stream};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    Push {
        channel: Channel,
        word: u32,
        mask: u32,
    },
    Write {
        address: u32,
        value: u32,
        mask: u32,
    },
    /// An op that is compared field by field.
    Other {
        opcode: u8,
        values: Values,
        data: Vec<u32>,
    },
    /// The host may look at anything once the stream has ended.
    End,
}

/// The net effect of the writes to one register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Setting {
    pub address: u32,
    pub value: u32,
    pub mask: u32,
}

/// A BD in a form that is the same for all encodings of one access pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Descriptor {
    rest: Bd,
    pattern: Option<Pattern>,
}

impl Descriptor {
    pub fn of(bd: &Bd, kind: TileKind) -> Self {
        use shim_bd::*;
        let mut rest = *bd;
        let whole = kind == TileKind::Shim
            && [D0_WRAP, D0_STEP, D1_WRAP, D1_STEP, D2_STEP].iter().all(|&f| bd.get(f).is_some());
        let pattern = Pattern::of(bd).filter(|_| whole);
        if pattern.is_some() {
            for field in [D0_WRAP, D0_STEP, D1_WRAP, D1_STEP, D2_STEP] {
                field.set(&mut rest.words, 0);
            }
            if [ITERATION_WRAP, ITERATION_CURRENT].iter().all(|&field| bd.get(field) == Some(0)) {
                ITERATION_STEP.set(&mut rest.words, 0);
            }
        }
        Self { rest, pattern }
    }
}

/// A BD that was written or patched, as the next step finds it.
#[derive(Clone, Copy, Debug)]
pub struct BdSetting {
    pub tile: Tile,
    pub id: u8,
    /// One bit for each word written. The hardware changes BDs as it runs them, so a write is
    /// not the same as none, even if it repeats the value.
    pub touched: u8,
    pub bd: Bd,
}

impl BdSetting {
    pub fn effect(&self) -> (Tile, u8, u8, Descriptor) {
        (self.tile, self.id, self.touched, Descriptor::of(&self.bd, self.tile.kind()))
    }
}

#[derive(Clone, Debug)]
pub struct Step {
    pub op: u32,
    pub action: Action,
    /// By address.
    pub settings: Vec<Setting>,
    /// By tile and id.
    pub bds: Vec<BdSetting>,
    /// For a push, its task, and the index, BD id and content of each of its transfers.
    pub task: Option<Task>,
    pub transfers: Vec<(u32, u8, Bd)>,
}

/// The steps of a stream, replayed as they are asked for.
pub struct Steps<'a> {
    ops: Ops<'a>,
    op_count: u32,
    replay: Option<Replay>,
    recorder: Recorder,
}

impl<'a> Steps<'a> {
    pub fn new(stream: &'a Stream, replay: Replay) -> Self {
        let recorder = Recorder { family: stream.device().family(), ..Recorder::default() };
        let op_count = stream.op_count() as u32;
        Self { ops: stream.ops(), op_count, replay: Some(replay), recorder }
    }
}

impl Iterator for Steps<'_> {
    type Item = Step;

    fn next(&mut self) -> Option<Step> {
        while self.recorder.ready.is_empty() {
            let replay = self.replay.as_mut()?;
            if let Some(at) = self.ops.next() {
                replay.step(&at, &mut self.recorder);
            } else {
                self.recorder.step(self.op_count, Action::End, replay.state());
                self.replay = None;
            }
        }
        self.recorder.ready.pop_front()
    }
}

#[derive(Default)]
struct Recorder {
    family: Option<Family>,
    settings: Vec<Setting>,
    /// Tile, id and the words written.
    bds: Vec<(Tile, u8, u8)>,
    transfers: u32,
    ready: VecDeque<Step>,
}

impl Recorder {
    fn step(&mut self, op: u32, action: Action, state: &State) {
        let mut settings = std::mem::take(&mut self.settings);
        settings.sort_by_key(|setting| setting.address);
        settings.dedup_by(|later, earlier| {
            let same = later.address == earlier.address;
            if same {
                earlier.value = earlier.value & !later.mask | later.value;
                earlier.mask |= later.mask;
            }
            same
        });
        self.bds.sort_unstable();
        let bds = self.bds.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)).map(|writes| {
            let (tile, id, _) = writes[0];
            let touched = writes.iter().fold(0, |touched, write| touched | write.2);
            let bd = state.tile(tile).map(|tile| tile.slots[usize::from(id)].bd);
            BdSetting { tile, id, touched, bd: bd.unwrap_or_default() }
        });
        let bds = bds.collect();
        self.bds.clear();
        self.ready.push_back(Step { op, action, settings, bds, task: None, transfers: Vec::new() });
    }

    fn is_setting(&self, write: &Write) -> bool {
        let (tile, offset) = Tile::split(write.address);
        match write.role {
            Role::Memory => true,
            Role::Control(..) => write.mask & !control::CONTROLLER_ID.mask() == 0,
            Role::Other => (self.family)
                .and_then(|family| registers::at(family, tile.kind(), offset))
                .is_some_and(|register| register.is_configuration()),
            _ => false,
        }
    }
}

impl Observer for Recorder {
    fn op(&mut self, at: &Decoded, state: &State) {
        let end =
            |addr: u32, data: &[u32]| u64::from(addr) + 4 * data.len().saturating_sub(1) as u64;
        let replayed = match at.op {
            Op::Noop => true,
            Op::Write { addr, .. } | Op::MaskWrite { addr, .. } => resolve(addr).is_some(),
            Op::BlockWrite { addr, data, .. } => resolve(end(addr, data)).is_some(),
            Op::Patch { addr, action, .. } => action == 0 && patched_bd(addr).is_some(),
            _ => false,
        };
        if !replayed {
            let op = match at.op {
                Op::BlockWrite { addr, data: &[val], .. } => Op::Write { addr: addr.into(), val },
                Op::BlockWrite { addr, data, .. } => Op::BlockWrite { addr, col: 0, row: 0, data },
                op => op,
            };
            let (values, data) = op.values();
            let action = Action::Other { opcode: op.opcode(), values, data: data.to_vec() };
            self.step(at.index, action, state);
        }
    }

    fn write(&mut self, at: &Decoded, write: Write, state: &State) {
        let Write { address, values, mask, .. } = write;
        let tile = Tile::split(address).0;
        match write.role {
            Role::Bd { bd, word } => {
                self.bds.push((tile, bd, (((1u16 << values.len()) - 1) << word) as u8));
            }
            Role::Queue(direction, index) => {
                let channel = Channel { tile, direction, index };
                self.step(at.index, Action::Push { channel, word: values[0], mask }, state);
            }
            _ if self.is_setting(&write) => {
                let setting = |(word, &value)| Setting { address: address + 4 * word, value, mask };
                self.settings.extend((0u32..).zip(values).map(setting));
            }
            _ => {
                let action = Action::Write { address, value: values[0], mask };
                self.step(at.index, action, state);
            }
        }
    }

    fn patch(&mut self, _: &Decoded, tile: Tile, bd: u8, _: &Slot) {
        self.bds.push((tile, bd, 1 << shim_bd::ADDRESS_LOW.word | 1 << shim_bd::ADDRESS_HIGH.word));
    }

    fn push(&mut self, _: &Decoded, task: Task, tile: &TileState, _: &State) {
        if let Some(step) = self.ready.back_mut() {
            let numbered = (self.transfers..).zip(tile.chain(&task));
            step.transfers = numbered.map(|(index, (id, bd))| (index, id, *bd)).collect();
            step.task = Some(task);
            self.transfers += step.transfers.len() as u32;
        }
    }
}
