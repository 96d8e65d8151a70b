//! Replays a stream on a configured array, and notes what cannot work there.
//!
//! A *stretch* runs from the start, or from a PDI load, to the next load. Within one, checking ends
//! as soon as the array can no longer be known: when control packets may be sent, when routes
//! change under way, or when the host patches more than an address into a BD.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use super::array::{Change, Lock};
use super::cause::Chain;
use super::flow::{Flaw, Flow};
use super::problems::{Awaited, Problem, Trouble, review};
use super::setting::Setting;
use super::{Design, Outcome, reset_channel};
use crate::hw::device::{COL_SHIFT, Tile, TileKind};
use crate::hw::dma::{Channel, LOCK_MAX, Role, control};
use crate::hw::{dma, switches};
use crate::txn::analysis::replay::{Observer, Replay, State, Task, TileState, Write};
use crate::txn::analysis::replay::{patched_bd, resolve};
use crate::txn::{Decoded, Op, Stream};

/// What each wait and each push adds to the steps that counting may take, which keeps the time
/// linear. Real designs take a few dozen.
const STEPS_PER_OP: u64 = 1000;

static RESET: LazyLock<Design> = LazyLock::new(Design::default);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Basis {
    Given,
    Presumed,
    /// Nothing is known, unless the stream turns out to write its own routes.
    Pending,
}

pub(super) struct Stretch<'a> {
    /// Made when it is first needed, so that a load by itself costs nothing.
    flow: Option<Box<Flow<'a>>>,
    design: &'a Design,
    basis: Basis,
    after_load: bool,
    has_waited: bool,
    has_routed: bool,
    /// The first push on a shim.
    first_transfer: Option<u32>,
    /// After a stall the counts mean nothing.
    stalled: bool,
}

impl<'a> Stretch<'a> {
    fn new(design: Option<&'a Arc<Design>>, known: Basis, after_load: bool) -> Self {
        let (design, basis) = design.map_or((&*RESET, Basis::Pending), |design| (design, known));
        let (has_waited, has_routed, first_transfer, stalled) = Default::default();
        Self {
            flow: None,
            design,
            basis,
            after_load,
            has_waited,
            has_routed,
            first_transfer,
            stalled,
        }
    }

    #[inline]
    fn flow(&mut self) -> &mut Flow<'a> {
        self.flow.get_or_insert_with(|| Box::new(Flow::new(self.design)))
    }

    /// The flow, if conclusions can be drawn from it.
    #[inline]
    fn known(&mut self) -> Option<&mut Flow<'a>> {
        let pending = self.basis == Basis::Pending;
        let flow = (!pending).then(|| self.flow())?;
        flow.link();
        flow.budget += STEPS_PER_OP;
        (!flow.may_reconfigure()).then_some(flow)
    }
}

/// A wait, and why it never ends if that is so.
pub(super) struct Wait {
    pub op: u32,
    pub on: Awaited,
    pub stall: Option<Box<Chain>>,
}

pub(super) struct Trial<'a> {
    setting: &'a Setting,
    stream: &'a Stream,
    stretch: Option<Stretch<'a>>,
    columns: Option<u8>,
    loaded: Option<(u16, u32, u64)>,
    design_tokens: BTreeMap<Channel, u32>,
    pub problems: Vec<Problem>,
    /// The syncs that take the token of a task which the design pushed.
    pub served: Vec<u32>,
    /// The first of the stretch that stalls, or else its latest.
    pub wait: Option<Wait>,
}

impl<'a> Trial<'a> {
    pub fn new(setting: &'a Setting, stream: &'a Stream) -> Self {
        let known = if setting.partial { Basis::Presumed } else { Basis::Given };
        let stretch = Some(Stretch::new(setting.initial.as_ref(), known, false));
        let columns = setting.initial.as_ref().and_then(|design| design.columns);
        let (design_tokens, problems, served) = Default::default();
        let (loaded, wait) = (None, None);
        let mut trial = Self {
            setting,
            stream,
            stretch,
            columns,
            loaded,
            design_tokens,
            problems,
            served,
            wait,
        };
        trial.count_tokens(setting.initial.as_deref());
        trial
    }

    fn count_tokens(&mut self, design: Option<&Design>) {
        for task in design.iter().flat_map(|design| &design.tasks).filter(|task| task.token) {
            *self.design_tokens.entry(task.channel).or_default() += 1;
        }
    }

    #[inline(always)]
    pub fn step(&mut self, replay: &mut Replay, at: &Decoded) {
        if let Op::BlockWrite { addr, data, .. } = at.op
            && data.len() > dma::MAX_BD_WORDS
            && self.stretch.as_mut().is_some_and(|now| now.flow().array.load_program(addr, data))
        {
            return self.check_column(at, addr.into());
        }
        replay.step(at, self);
    }

    pub fn outcome(mut self) -> Outcome {
        self.conclude();
        self.problems.sort_by_key(|problem| problem.op);
        Outcome { problems: self.problems, served: self.served }
    }

    /// Ends the stretch, and gives its flow, its basis and what is wrong with its tasks.
    pub fn conclude(&mut self) -> Option<(Box<Flow<'a>>, bool, Vec<Flaw>)> {
        let mut stretch = self.stretch.take().filter(|stretch| stretch.flow.is_some())?;
        let (presumed, stalled) = (stretch.basis == Basis::Presumed, stretch.stalled);
        let setup_end = stretch.has_routed.then_some(stretch.first_transfer.unwrap_or(u32::MAX));
        let flow = stretch.known()?;
        setup_end.inspect(|&op| flow.count_as_design(op));
        let report = |op, trouble| self.problems.push(Problem { op, trouble, presumed });
        let flaws = review(flow, stalled, report);
        Some((stretch.flow?, presumed, flaws))
    }

    #[inline(always)]
    fn check_column(&mut self, at: &Decoded, address: u64) {
        if let Some(columns) = self.columns
            && let col = address >> COL_SHIFT
            && col >= columns.into()
        {
            let trouble = Trouble::OutsidePartition { col, columns };
            self.problems.push(Problem { op: at.index, trouble, presumed: false });
        }
    }

    /// Whether a lone design can only be the PDI that the stream loads.
    fn loads_only(&self, pdi: u16) -> bool {
        self.setting.pdis.is_empty()
            && self.stream.ops().all(|at| match at.op {
                Op::LoadPdi { id, .. } => id == pdi,
                Op::Write { addr, .. } | Op::MaskWrite { addr, .. } => !is_mux(addr as u32),
                _ => true,
            })
    }

    #[inline(never)]
    fn load(&mut self, pdi: (u16, u32, u64)) {
        // The firmware skips a load that repeats the last.
        let before = self.loaded.replace(pdi);
        if before != Some(pdi) {
            self.conclude();
            let only = self
                .setting
                .initial
                .as_ref()
                .filter(|_| before.is_none() && self.loads_only(pdi.0));
            let design = self.setting.pdis.get(&pdi.0).or(only);
            self.columns = self.columns.or(design.and_then(|design| design.columns));
            self.stretch = Some(Stretch::new(design, Basis::Given, true));
            self.wait = None;
            self.count_tokens(design.map(Arc::as_ref));
        }
    }

    #[inline(always)]
    fn wait_for(
        &mut self,
        at: &Decoded,
        on: Awaited,
        demand: impl FnOnce(&mut Flow, bool) -> Result<(), Box<Chain>>,
    ) {
        let Some(stretch) = &mut self.stretch else { return };
        stretch.has_waited = true;
        let (presumed, stalled) = (stretch.basis == Basis::Presumed, stretch.stalled);
        let Some(flow) = stretch.known() else {
            return (self.stretch, self.wait) = (None, None);
        };
        let stall = demand(flow, !stalled).err();
        if let Some(chain) = &stall {
            stretch.stalled = true;
            let trouble = Trouble::Wait { on, cause: chain.cause };
            self.problems.push(Problem { op: at.index, trouble, presumed });
        }
        if !stalled {
            self.wait = Some(Wait { op: at.index, on, stall });
        }
    }

    #[inline(never)]
    fn write_rare(&mut self, write: &Write, change: Change) {
        let Some(stretch) = &mut self.stretch else { return };
        let (tile, offset) = Tile::split(write.address);
        stretch.has_routed |= is_mux(write.address);
        match (change, write.role) {
            (Change::Route { replaces }, _) => {
                if stretch.has_waited || replaces && stretch.first_transfer.is_some() {
                    return self.stretch = None;
                }
                if stretch.basis == Basis::Pending && (stretch.after_load || is_mux(write.address))
                {
                    stretch.basis = Basis::Presumed;
                }
                stretch.has_routed = true;
                stretch.flow().routes_changed();
            }
            (Change::Core, _) => stretch.flow().modes_changed(),
            (_, Role::Lock(id)) => stretch.flow().lock_written(Lock { tile, id }),
            (_, Role::Control(..)) => {
                if write.values[0] & control::MODES != 0 {
                    stretch.flow().modes_changed();
                }
                reset_channel(write).inspect(|&channel| stretch.flow().reset(channel));
            }
            _ if tile.kind().layout().is_lock_request(offset) => stretch.flow().open_locks_of(tile),
            _ => {}
        }
    }

    #[inline(never)]
    fn poll(&mut self, at: &Decoded, address: u64, val: u32, mask: u32) {
        let Some(((tile, role), stretch)) = resolve(address).zip(self.stretch.as_mut()) else {
            return;
        };
        if let Role::Lock(id) = role {
            let (lock, least) = (Lock { tile, id }, val & mask & LOCK_MAX);
            self.wait_for(at, Awaited::Lock(lock), |flow, counts| {
                if counts { flow.reach(lock, least.into()) } else { Ok(()) }
            });
        } else {
            stretch.has_waited = true;
            if tile.kind().layout().is_lock_request(Tile::split(address as u32).1) {
                stretch.flow().open_locks_of(tile);
            }
        }
    }

    /// A sync takes the token of a task of the design, if there is one.
    #[inline(always)]
    fn sync(&mut self, at: &Decoded, channel: Channel) {
        let Some(flow) = self.stretch.as_mut().map(Stretch::flow) else { return };
        let Some(id) = flow.lane(channel) else { return };
        let lane = &mut flow.lanes[id];
        lane.first_sync.get_or_insert(at.index);
        if let Some(job) = lane.design_tokens.pop_front() {
            lane.first_wait.get_or_insert(at.index);
            self.wait_for(at, Awaited::Channel(channel), |flow, counts| {
                if counts { flow.finish(id, job) } else { Ok(()) }
            });
        }
    }
}

/// A stream that sets a shim's mux is taken to configure the array itself.
#[inline]
pub fn is_mux(address: u32) -> bool {
    let (tile, offset) = Tile::split(address);
    matches!(offset, switches::MUX_OFFSET | switches::DEMUX_OFFSET) && tile.kind() == TileKind::Shim
}

impl Observer for Trial<'_> {
    #[inline(always)]
    fn op(&mut self, at: &Decoded, _: &State) {
        match at.op {
            Op::Write { addr, .. } | Op::MaskWrite { addr, .. } => self.check_column(at, addr),
            Op::BlockWrite { addr, .. } => self.check_column(at, addr.into()),
            Op::MaskPoll { addr, val, mask, .. } => {
                self.check_column(at, addr);
                self.poll(at, addr, val, mask);
            }
            Op::Sync { col, row, direction, channel, .. } => {
                self.check_column(at, u64::from(col) << COL_SHIFT);
                if let Some(channel) = Channel::new(Tile { col, row }, direction, channel) {
                    self.sync(at, channel);
                }
            }
            Op::Patch { addr, .. } if patched_bd(addr).is_some() => self.check_column(at, addr),
            Op::UpdateReg { addr, .. } if patched_bd(addr.into()).is_some() => {}
            Op::UpdateReg { addr, .. }
                if matches!(resolve(addr.into()), Some((_, Role::Memory))) => {}
            Op::Patch { .. } | Op::UpdateReg { .. } | Op::Custom { .. } => self.stretch = None,
            Op::LoadPdi { id, size, addr } => self.load((id, size, addr)),
            _ => {}
        }
    }

    #[inline(always)]
    fn write(&mut self, _: &Decoded, write: Write, _: &State) {
        let Some(flow) = self.stretch.as_mut().map(Stretch::flow) else { return };
        match (flow.array.write(&write), write.role) {
            (_, Role::Bd { bd, .. }) => flow.bd_written(Tile::split(write.address).0, bd),
            (_, Role::Queue(..) | Role::Memory) => {}
            (change, _) => self.write_rare(&write, change),
        }
    }

    #[inline(always)]
    fn push(&mut self, at: &Decoded, task: Task, _: &TileState, _: &State) {
        if let Some(stretch) = &mut self.stretch {
            if task.channel.tile.kind() == TileKind::Shim {
                stretch.first_transfer.get_or_insert(at.index);
            }
            let flow = stretch.flow();
            flow.budget += STEPS_PER_OP;
            flow.push(&task, Some(at.index));
        }
    }

    /// The stream has asked for no token, but the design may have.
    fn starve(&mut self, at: &Decoded) {
        if let Op::Sync { col, row, direction, channel, .. } = at.op
            && let Some(channel) = Channel::new(Tile { col, row }, direction, channel)
            && let Some(left) = self.design_tokens.get_mut(&channel).filter(|left| **left > 0)
        {
            *left -= 1;
            self.served.push(at.index);
        }
    }

    #[inline(always)]
    fn finish(&mut self, at: &Decoded, task: Task) {
        self.wait_for(at, Awaited::Channel(task.channel), |flow, counts| {
            let Some(id) = flow.lane(task.channel) else { return Ok(()) };
            let lane = &mut flow.lanes[id];
            lane.first_wait.get_or_insert(at.index);
            // Which task a sync is for is unclear if the design has left tokens of its own.
            let job = match lane.jobs.last() {
                Some(last) if last.task == task.id && last.op.is_some() => lane.jobs.len() - 1,
                _ => lane.jobs.partition_point(|job| job.op.is_none() || job.task < task.id),
            };
            let is_sure = counts && !lane.had_design_tokens && job < lane.jobs.len();
            if is_sure { flow.finish(id, job) } else { Ok(()) }
        });
    }
}
