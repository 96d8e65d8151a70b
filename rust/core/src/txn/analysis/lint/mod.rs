//! Mistakes that can be found from the stream alone.

mod chains;
mod design;
mod finding;
mod rules;
mod waits;

use std::collections::BTreeMap;

pub use design::Grade;
pub use finding::{Finding, Findings, Severity};
pub use rules::{Advice, MALFORMED, Obstacle, RULES, Rule};

use crate::hw::device::{COL_SHIFT, Tile, TileKind};
use crate::hw::dma::queue::{REPEAT, TOKEN};
use crate::hw::dma::{Channel, Role, shim_bd};
use crate::hw::registers;

use super::design::{Design, Setting, is_mux};
use super::replay::{Dropped, Observer, Slot, State, Task, TileState, Write};
use super::replay::{patched_bd, patched_number, resolve};
use crate::txn::format::companions::Packaging;
use crate::txn::format::op::{DDR_OFFSET, TRANSLATED_ARGS};
use crate::txn::{Decoded, DeviceInfo, Flow, Op, Stream};
use waits::Waits;

const MAX_PREEMPT_LEVEL: u8 = 3;
/// Each is a word of the scratchpad.
const MAX_STATE_ENTRIES: u32 = 32;
/// aie-codegen keeps an `update_reg` within one such block of the stream.
pub(in crate::txn) const BLOCK_BYTES: usize = 16 << 10;
/// aiebu refuses a higher one.
pub(in crate::txn) const MAX_ARG_INDEX: u64 = 32;

/// What the host will do. A rule that needs something which is left out is not applied.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub flow: Option<Flow>,
    /// The size of each argument's buffer.
    pub arg_bytes: BTreeMap<u64, u64>,
    /// The designs that it runs the stream on.
    pub setting: Setting,
    /// How many buffers it passes.
    pub arg_count: Option<u64>,
}

/// `containers::elf::lint` adds the rules of relocations to these.
pub fn lint(stream: &Stream, options: &Options) -> Vec<Finding> {
    let flow = options.flow.or(stream.packaging().map(Packaging::flow));
    let options = &Options { flow, ..options.clone() };
    let setting = &options.setting.completed(stream);
    let mut linter = Linter {
        options,
        setting,
        design: setting.initial.as_deref(),
        device: stream.device(),
        findings: Findings::new(stream.device()),
        scratchpad: None,
        loads: None,
        configures: false,
        sets_mux: false,
        waits: Waits::default(),
    };
    let outcome = design::replay_on(stream, setting, &mut linter);
    linter.order_close(None);
    // The next dispatch starts with the last PDI still loaded.
    if let Some((first, last)) = linter.loads.filter(|(first, last)| first.pdi == last.pdi) {
        let is_reset = first.op != last.op || linter.configures;
        let rule =
            Rule::RepeatedPdiAcrossDispatches { id: first.pdi.0, last_op: last.op, is_reset };
        linter.findings.add(first.op, first.offset, rule);
    }
    // Without a design, the stream may have written one of its own.
    let configures = linter.configures || linter.sets_mux;
    let outcome = outcome.or_else(|| configures.then(|| options.setting.check(stream)));
    design::with_design(linter.findings.sorted(), stream, outcome)
}

#[derive(Clone, Copy)]
struct Load {
    op: u32,
    offset: usize,
    /// Id, size and address.
    pdi: (u16, u32, u64),
}

struct Linter<'a> {
    options: &'a Options,
    setting: &'a Setting,
    /// What set up the BDs that the stream has not written, while they are known to be unchanged.
    design: Option<&'a Design>,
    device: DeviceInfo,
    findings: Findings,
    /// The op that created it, and its size.
    scratchpad: Option<(u32, u32)>,
    /// The first and the latest.
    loads: Option<(Load, Load)>,
    /// Whether the stream sets up routes or programs after a load, which was then meant as a reset.
    configures: bool,
    sets_mux: bool,
    waits: Waits,
}

impl Linter<'_> {
    #[inline(always)]
    fn report(&mut self, at: &Decoded, rule: Rule) {
        self.findings.add(at.index, at.offset, rule);
    }

    #[inline(always)]
    fn has_tile(&self, col: u64, row: u8) -> bool {
        col < self.device.cols.into() && row < self.device.rows
    }

    #[inline(always)]
    fn check_tile(&mut self, at: &Decoded, col: u64, row: u8) {
        if !self.has_tile(col, row) {
            let DeviceInfo { cols, rows, .. } = self.device;
            self.report(at, Rule::OutsideArray { col, row, cols, rows });
        }
    }

    #[inline(always)]
    fn check_address(&mut self, at: &Decoded, address: u64) {
        if !address.is_multiple_of(4) {
            self.report(at, Rule::UnalignedAddress { address });
        }
        self.check_tile(at, address >> COL_SHIFT, Tile::split(address as u32).0.row);
    }

    #[inline(always)]
    fn check_patch(&mut self, at: &Decoded, address: u64, arg: u64, arg_plus: u64) {
        if patched_bd(address).is_none() {
            self.design = None;
            // Only aiebu is known to make sense of these, and they hold no offset.
            if patched_number(address).is_some() && self.options.flow != Some(Flow::Xclbin) {
                return;
            }
            self.report(at, Rule::MisplacedPatch { address });
        }
        if !arg_plus.is_multiple_of(4) {
            self.report(at, Rule::UnalignedPatch { arg, arg_plus });
        }
        if arg > MAX_ARG_INDEX {
            self.report(at, Rule::ArgumentIndex { arg });
        }
        if arg >= TRANSLATED_ARGS {
            let folded = arg_plus >= DDR_OFFSET;
            let within_buffer = self.options.arg_bytes.get(&arg).is_some_and(|&all| arg_plus < all);
            let wrong = match self.options.flow {
                Some(Flow::Xclbin) => !folded,
                Some(_) => folded && !within_buffer,
                None => false,
            };
            if wrong {
                self.report(at, Rule::WrongFold { arg, arg_plus, folded });
            }
        }
    }

    fn check_entry(&mut self, at: &Decoded, entry: u8) {
        let entries = self.scratchpad.map_or(u32::MAX, |(_, size)| size / 4).min(MAX_STATE_ENTRIES);
        if u32::from(entry) >= entries {
            self.report(at, Rule::StateEntry { entry, entries });
        }
    }

    /// The ops that few streams have many of.
    #[inline(never)]
    fn check_rare(&mut self, at: &Decoded) {
        match at.op {
            Op::Preempt { level } if level > MAX_PREEMPT_LEVEL => {
                self.report(at, Rule::PreemptLevel { level });
            }
            Op::MergeSync { .. } => self.waits.forget_outputs(),
            Op::Custom { .. } => {
                self.waits.forget_outputs();
                self.design = None;
            }
            Op::LoadPmStart { count: 0, .. } => self.report(at, Rule::EmptyPmLoad),
            Op::CreateScratchpad { usage, size, .. } => {
                let earlier_op = self.scratchpad.map(|(op, _)| op);
                let fits = size % 4 == 0 && (1..=MAX_STATE_ENTRIES).contains(&(size / 4));
                if usage != 0 || !fits || earlier_op.is_some() {
                    self.report(at, Rule::BadScratchpad { usage, size, earlier_op });
                }
                self.scratchpad.get_or_insert((at.index, size));
            }
            Op::UpdateStateTable { entry, .. } => self.check_entry(at, entry),
            Op::UpdateReg { entry, addr, .. } => {
                self.check_address(at, addr.into());
                self.check_entry(at, entry);
                self.design.take_if(|_| patched_bd(addr.into()).is_none());
                if at.offset % BLOCK_BYTES + 4 * at.words.len() > BLOCK_BYTES {
                    self.report(at, Rule::StraddlingUpdate);
                }
            }
            Op::ReadRegs { data } => {
                for &[low, high] in data.as_chunks().0 {
                    self.check_address(at, u64::from(high) << 32 | u64::from(low));
                }
            }
            Op::LoadPdi { id, size, addr } => {
                let load = Load { op: at.index, offset: at.offset, pdi: (id, size, addr) };
                if let Some((_, last)) = self.loads.filter(|(_, last)| last.pdi == load.pdi) {
                    self.report(at, Rule::RepeatedPdi { id, earlier_op: last.op });
                    self.design = None;
                } else {
                    self.order_close(Some(at.index));
                    self.design = self.setting.pdis.get(&id).map(|design| &**design);
                }
                if self.options.flow == Some(Flow::InstructionElf) {
                    self.report(at, Rule::LoadInInstructionElf { id });
                }
                self.loads = Some((self.loads.map_or(load, |(first, _)| first), load));
            }
            _ => {}
        }
    }

    #[inline(never)]
    fn check_register(&mut self, at: &Decoded, address: u32) {
        self.sets_mux |= is_mux(address);
        let (tile, offset) = Tile::split(address);
        let Some(family) = self.device.family() else {
            return;
        };
        match registers::at(family, tile.kind(), offset) {
            Some(register) if self.loads.is_some() => {
                self.configures |= register.is_configuration()
            }
            None if self.has_tile(tile.col.into(), tile.row) => {
                self.report(at, Rule::UnknownRegister { address });
            }
            _ => {}
        }
    }
}

impl Observer for Linter<'_> {
    #[inline(always)]
    fn op(&mut self, at: &Decoded, _: &State) {
        match at.op {
            Op::Write { addr, .. } => self.check_address(at, addr),
            Op::BlockWrite { addr, data, .. } => {
                self.check_address(at, addr.into());
                let last = u64::from(addr) + 4 * data.len().saturating_sub(1) as u64;
                self.check_tile(at, last >> COL_SHIFT, Tile::split(last as u32).0.row);
            }
            Op::MaskWrite { addr: address, val, mask } => {
                self.check_address(at, address);
                if val & !mask != 0 {
                    self.report(at, Rule::ValueOutsideMask { address, val, mask });
                }
            }
            Op::MaskPoll { addr: address, val, mask, .. } => {
                self.check_address(at, address);
                if val & !mask != 0 {
                    self.report(at, Rule::ImpossiblePoll { address, val, mask });
                }
                if !matches!(resolve(address), Some((_, Role::Status(..)))) {
                    self.waits.forget_outputs();
                }
            }
            Op::Patch { addr, arg_idx, arg_plus, .. } => {
                self.check_address(at, addr);
                self.check_patch(at, addr, arg_idx, arg_plus);
            }
            Op::Sync { col, row, ncol, nrow, .. } => {
                self.check_tile(at, col.into(), row);
                if (ncol, nrow) != (1, 1) {
                    self.waits.forget_outputs();
                }
            }
            _ => self.check_rare(at),
        }
    }

    #[inline(always)]
    fn write(&mut self, at: &Decoded, write: Write, _: &State) {
        let tile = Tile::split(write.address).0;
        match write.role {
            Role::Other => self.check_register(at, write.address),
            Role::Queue(direction, index) => {
                let used = tile.kind().layout().queue_bd.mask() | REPEAT.mask() | TOKEN.mask();
                let bits = write.values[0] & !used;
                if bits != 0 {
                    let channel = Channel { tile, direction, index };
                    self.report(at, Rule::ReservedQueueBits { channel, bits });
                }
            }
            Role::Bd { bd, word } if tile.kind() == TileKind::Shim => {
                let burst = write.values.get(shim_bd::BURST.word.wrapping_sub(word.into()));
                let codes = self.device.family().map(|family| family.burst_bytes().len());
                if let Some((&word, codes)) = burst.zip(codes)
                    && shim_bd::BURST.of(word) as usize >= codes
                {
                    self.report(at, Rule::UnsupportedBurst { tile, bd });
                }
            }
            _ => {}
        }
    }

    #[inline(always)]
    fn patch(&mut self, at: &Decoded, tile: Tile, bd: u8, slot: &Slot) {
        if let (Op::Patch { arg_idx: arg, .. }, Some(count)) = (at.op, self.options.arg_count)
            && arg >= count
        {
            let is_trace = slot.bd.get(shim_bd::PACKET) == Some(1);
            self.report(at, Rule::MissingArgument { arg, count, is_trace });
        }
        if !slot.block_written {
            // Only ELF packaging needs the block: the firmware patches the register itself.
            let written = slot.bd.known.iter().any(|&bits| bits != 0);
            if !(written && self.options.flow == Some(Flow::Xclbin)) {
                let for_elf = self.options.flow.is_some_and(Flow::relocates);
                self.report(at, Rule::PatchWithoutBlockwrite { tile, bd, for_elf });
            }
        }
    }

    #[inline(always)]
    fn rewrite(&mut self, at: &Decoded, bd: u8, task: Task) {
        self.waits.leave_ring(task);
        self.report(at, Rule::BdRewritten { channel: task.channel, bd, push_op: task.op });
    }

    #[inline]
    fn push(&mut self, at: &Decoded, task: Task, tile: &TileState, state: &State) {
        self.order_push(at, task, tile);
        self.check_task(at, task, tile, state);
    }

    #[inline(always)]
    fn finish(&mut self, at: &Decoded, task: Task) {
        self.order_finish(at, task);
    }

    fn miss(&mut self, at: &Decoded, dropped: Dropped) {
        self.order_dropped(at, dropped);
    }

    fn starve(&mut self, at: &Decoded) {
        self.waits.forget_outputs();
        if let Op::Sync { col, row, direction, channel: index, .. } = at.op
            && self.has_tile(col.into(), row)
        {
            self.report(at, Rule::SyncWithoutToken { tile: Tile { col, row }, direction, index });
        }
    }
}
