//! Compares two streams by effect. The wording is left to the caller.
//!
//! They are equal if they take the same steps in the same order, and make the same settings before
//! each. So no push, wait or poll of equal streams can see different state. The converse does not
//! hold: moving a write across a step is a difference, whether or not the design would notice.

mod align;
mod steps;
mod traffic;

use std::collections::HashMap;
use std::hash::{Hash, Hasher};

use itertools::{EitherOrBoth, Itertools};
use rustc_hash::FxHasher;
use serde::Serialize;

use crate::hw::device::{Tile, TileKind};
use crate::hw::dma::Channel;

use super::replay::{BD_WORDS, Bd, Replay, Task};
use super::transfer::Transfer;
use crate::txn::{DeviceInfo, Stream};
use align::{Move, Print, align};
use steps::{Action, BdSetting, Descriptor, Setting, Step, Steps};

/// Something as the first stream has it, and as the second does. Either may lack it.
pub type Sides<T> = [Option<T>; 2];

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Difference {
    /// The op of the step, or of the one that a setting is made before.
    pub ops: Sides<u32>,
    #[serde(flatten)]
    pub change: Change,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
#[non_exhaustive]
pub enum Change {
    /// The headers name different arrays.
    Device,
    Transfer {
        sides: Box<Sides<(Transfer, BdContent)>>,
    },
    /// A register's value and mask; `settled` unless it is the step's own write.
    Register {
        address: u32,
        sides: Sides<(u32, u32)>,
        settled: bool,
    },
    /// A BD, where no changed transfer accounts for it.
    Bd {
        tile: Tile,
        bd: u8,
        sides: Box<Sides<BdContent>>,
    },
    /// A channel moves the same host bytes in the same order, in other transfers.
    Division {
        channel: Channel,
        transfers: [u64; 2],
        bytes: u64,
    },
    /// Any other op.
    Op,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct BdContent {
    pub words: [u32; BD_WORDS],
    pub known: [u32; BD_WORDS],
    /// The argument and `arg_plus`.
    pub patch: Option<(u64, u64)>,
    /// One bit for each word written since the step before.
    pub touched: u8,
}

impl BdContent {
    fn new(bd: &Bd, touched: u8) -> Self {
        let patch = bd.patch.map(|address| (address.arg, address.plus));
        Self { words: bd.words, known: bd.known, patch, touched }
    }
}

/// The first `limit` differences. There are none if the streams have the same effect.
pub fn diff(a: &Stream, b: &Stream, limit: usize) -> Vec<Difference> {
    let mut report = Report { found: Vec::new(), count: 0, unexplained: HashMap::new() };
    let array = |info: DeviceInfo| (info.dev_gen, info.rows, info.cols, info.memtile_rows);
    if array(a.device()) != array(b.device()) {
        report.add([None; 2], Change::Device);
    }
    // Control packets can be compared only where both streams came with theirs.
    let with_packets = a.delivered().is_some() && b.delivered().is_some();
    let replay = |stream| if with_packets { Replay::of(stream) } else { Replay::default() };
    let steps = |stream| Steps::new(stream, replay(stream));
    let prints = |stream| steps(stream).map(|step| print(&step)).collect_vec();
    let (mut left, mut right) = (steps(a), steps(b));
    for next in align(&prints(a), &prints(b)) {
        let a = if next == Move::Right { None } else { left.next() };
        let b = if next == Move::Left { None } else { right.next() };
        report.compare([a.as_ref(), b.as_ref()], limit);
        if report.count > limit.saturating_mul(2) {
            break;
        }
    }
    let found = report.found.into_iter().flatten();
    let divisions =
        (report.count > 0).then(|| divisions([a, b].map(|stream| (stream, replay(stream)))));
    divisions.into_iter().flatten().take(limit.saturating_sub(1)).chain(found).take(limit).collect()
}

/// The channels whose transfers were only split or merged.
fn divisions(sides: [(&Stream, Replay); 2]) -> Vec<Difference> {
    let [first, second] = sides.map(|(stream, replay)| {
        let mut channels = traffic::Channels::default();
        replay.run(stream, &mut channels);
        channels.0
    });
    let divided = first.into_iter().filter_map(|(channel, a)| {
        let (a, b) = a.zip(*second.get(&channel)?)?;
        let change =
            Change::Division { channel, transfers: [a.transfers, b.transfers], bytes: a.bytes };
        let ops = [Some(a.first_op), Some(b.first_op)];
        a.is_divided_otherwise_in(&b).then_some(Difference { ops, change })
    });
    divided.collect()
}

fn print(step: &Step) -> Print {
    let mut hasher = FxHasher::default();
    match step.action {
        Action::Push { channel, .. } => (0, channel).hash(&mut hasher),
        Action::Write { address, .. } => (1, address).hash(&mut hasher),
        Action::Other { opcode, .. } => (2, opcode).hash(&mut hasher),
        Action::End => {}
    }
    let target = hasher.finish();
    (&step.action, &step.settings).hash(&mut hasher);
    step.bds.iter().for_each(|setting| setting.effect().hash(&mut hasher));
    Print { target, whole: hasher.finish() }
}

struct Report {
    /// `None` where a later, clearer difference has replaced one.
    found: Vec<Option<Difference>>,
    count: usize,
    /// The latest difference in each BD that no transfer has accounted for yet.
    unexplained: HashMap<(Tile, u8), usize>,
}

impl Report {
    fn add(&mut self, ops: Sides<u32>, change: Change) {
        self.found.push(Some(Difference { ops, change }));
        self.count += 1;
    }

    fn compare(&mut self, steps: Sides<&Step>, limit: usize) {
        let ops = steps.map(|step| step.map(|step| step.op));

        let [a, b] = steps.map(|step| step.map_or(&[][..], |step| &step.settings));
        let pairs = a.iter().merge_join_by(b, |a, b| a.address.cmp(&b.address)).map(sides);
        for pair in pairs.filter(|[a, b]| a != b).take(limit) {
            let address = either(pair).address;
            let sides = pair.map(|side| side.map(|s: &Setting| (s.value, s.mask)));
            self.add(ops, Change::Register { address, sides, settled: true });
        }

        let [a, b] = steps.map(|step| step.map_or(&[][..], |step| &step.bds));
        let pairs =
            a.iter().merge_join_by(b, |a, b| (a.tile, a.id).cmp(&(b.tile, b.id))).map(sides);
        for pair in pairs.filter(|[a, b]| a.map(BdSetting::effect) != b.map(BdSetting::effect)) {
            let &BdSetting { tile, id: bd, .. } = either(pair);
            self.unexplained.insert((tile, bd), self.found.len());
            let sides = pair.map(|side| side.map(|s| BdContent::new(&s.bd, s.touched)));
            self.add(ops, Change::Bd { tile, bd, sides: Box::new(sides) });
        }

        let actions = steps.map(|step| step.map(|step| &step.action));
        if !self.compare_transfers(ops, steps) && actions[0] != actions[1] {
            match actions.map(|action| action.and_then(written)) {
                [None, None] if actions.iter().flatten().all(|&action| *action == Action::End) => {}
                [None, None] => self.add(ops, Change::Op),
                writes => {
                    let (address, _) = either(writes);
                    let sides = writes.map(|write| write.map(|(_, content)| content));
                    self.add(ops, Change::Register { address, sides, settled: false });
                }
            }
        }
    }

    /// Reports the transfers that differ, in place of their BDs, and says whether any did.
    fn compare_transfers(&mut self, ops: Sides<u32>, steps: Sides<&Step>) -> bool {
        let tasks = steps.map(|step| step.and_then(|step| step.task));
        let [runs_a, runs_b] = tasks.map(|task| task.map(|task| (task.runs, task.token)));
        let effect = |(_, id, bd): &(u32, u8, Bd)| (*id, Descriptor::of(bd, TileKind::Shim));
        let [a, b] = steps.map(|step| step.map_or(&[][..], |step| &step.transfers));
        let mut any = false;
        for pair in a.iter().zip_longest(b).map(sides) {
            if runs_a == runs_b && pair[0].map(effect) == pair[1].map(effect) {
                continue;
            }
            let sides = [0, 1].map(|side| {
                let (&(index, id, ref bd), task): (_, Task) = pair[side].zip(tasks[side])?;
                if let Some(raw) = self.unexplained.remove(&(task.channel.tile, id)) {
                    self.found[raw] = None;
                    self.count -= 1;
                }
                Some((Transfer::new(index, task, id, bd, None), BdContent::new(bd, 0)))
            });
            self.add(ops, Change::Transfer { sides: Box::new(sides) });
            any = true;
        }
        any
    }
}

/// The address, value and mask of a step that is a write.
fn written(action: &Action) -> Option<(u32, (u32, u32))> {
    match *action {
        Action::Push { channel, word, mask } => Some((channel.queue_address(), (word, mask))),
        Action::Write { address, value, mask } => Some((address, (value, mask))),
        _ => None,
    }
}

fn sides<T>(pair: EitherOrBoth<T>) -> Sides<T> {
    pair.left_and_right().into()
}

fn either<T>([a, b]: Sides<T>) -> T {
    a.or(b).expect("one side has it")
}
