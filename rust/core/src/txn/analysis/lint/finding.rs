//! Findings as data: how grave each is, and their grouping.

use std::fmt;

use serde::Serialize;

use super::rules::{Obstacle, Rule};
use crate::hw::device::{Family, Tile};
use crate::txn::DeviceInfo;
use crate::txn::analysis::design::{Awaited, Endpoint};
use crate::txn::analysis::wording::{counted, listed};

/// Past this many subjects of one rule, the rest share one finding.
const MAX_SUBJECTS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// It cannot work.
    Error,
    /// It is almost certainly a mistake.
    Warning,
    /// It has caused real faults, but shipped streams do it too.
    Note,
}

impl Severity {
    pub const fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        }
    }
}

impl Rule {
    pub fn severity(&self) -> Severity {
        use Rule::*;
        match self {
            InvalidBd { certain: false, .. }
            | BdOutOfReach { certain: false, .. }
            | UnreachableMemory { certain: false, .. }
            | UnreachableLock { certain: false, .. }
            | UnreachableMemory { obstacle: Obstacle::OutsidePartition, .. }
            | UnreachableLock { obstacle: Obstacle::OutsidePartition, .. }
            | WaitOnRing { certain: false, .. }
            | MissingArgument { is_trace: true, .. } => Severity::Warning,
            UnalignedAddress { .. }
            | OutsideArray { .. }
            | ImpossiblePoll { .. }
            | InvalidBd { .. }
            | BdOutOfReach { .. }
            | SyncWithoutToken { .. }
            | PreemptLevel { .. }
            | StateEntry { .. }
            | BadScratchpad { .. }
            | EmptyPmLoad
            | UnreachableMemory { .. }
            | UnreachableLock { .. }
            | WaitOnRing { .. }
            | MissingArgument { .. }
            | LoadInInstructionElf { .. }
            | PatchedTwice { .. }
            | PatchTooFar { .. }
            | MissingPdi { .. }
            | MissingRelocation { .. }
            | StaleRelocation { .. }
            | StrayRelocation { .. }
            | AddressNotCleared { .. }
            | DamagedRelocations
            | WrongFold { .. }
            | BeyondArgument { .. } => Severity::Error,
            RepeatedPdiAcrossDispatches { is_reset: false, .. }
            | PatchWithoutBlockwrite { for_elf: false, .. }
            | OutputNotAwaited { implied: true, .. }
            | QueueOverflow { .. }
            | BdRewritten { .. } => Severity::Note,
            OutsidePartition { .. } => Severity::Error,
            IdleChannel { grade, .. } if grade.presumed => Severity::Note,
            // AMD's streams start channels that their designs have no use for.
            UnroutedChannel { channel, grade, .. } if !grade.fatal && channel.tile.row > 0 => {
                Severity::Note
            }
            UnroutedChannel { grade, .. }
            | IdleFarEnd { grade, .. }
            | UnwrittenBd { grade, .. }
            | EndlessWait { grade, .. } => grade.severity(),
            _ => Severity::Warning,
        }
    }

    /// Findings of one rule are repeats of each other if this is equal.
    fn subject(&self) -> u64 {
        use Rule::*;
        match *self {
            UnalignedAddress { address }
            | ImpossiblePoll { address, .. }
            | MisplacedPatch { address }
            | PatchedTwice { address, .. }
            | ValueOutsideMask { address, .. } => address,
            OutsideArray { col, row, .. } => col << 8 | u64::from(row),
            InvalidBd { channel, .. }
            | BdOutOfReach { channel, .. }
            | ReservedQueueBits { channel, .. }
            | UnpatchedBd { channel, .. }
            | EmptyBd { channel, .. }
            | UnreachableMemory { channel, .. }
            | UnreachableLock { channel, .. }
            | WaitOnRing { channel, .. }
            | BehindRing { channel, .. }
            | WaitAfterReset { channel, .. }
            | OutputNotAwaited { channel, .. }
            | QueueOverflow { channel, .. }
            | BdRewritten { channel, .. } => channel.control_address().into(),
            SyncWithoutToken { tile, direction, index } => {
                u32::from_le_bytes([tile.col, tile.row, direction, index]).into()
            }
            WrongFold { arg, .. }
            | BeyondArgument { arg, .. }
            | MissingArgument { arg, .. }
            | UnalignedPatch { arg, .. }
            | ArgumentIndex { arg } => arg,
            UnknownRegister { address } => Tile::split(address).0.address(0).into(),
            RepeatedPdi { id, .. } | MissingPdi { id } => id.into(),
            OutsidePartition { col, .. } => col,
            UnroutedChannel { channel, .. }
            | IdleFarEnd { channel, .. }
            | UnwrittenBd { channel, .. }
            | PartialBuffer { channel, .. }
            | StuckTransfer { channel, .. }
            | UnroutedToken { channel, .. }
            | EndlessWait { on: Awaited::Channel(channel), .. } => channel.control_address().into(),
            BrokenPath { lack, .. } | IdleChannel { lack, .. } => match lack.place() {
                (Some(Endpoint::Dma(channel)), _) => channel.control_address().into(),
                (_, tile) => tile.address(0).into(),
            },
            _ => 0,
        }
    }
}

/// The first op that breaks a rule for one channel, address or argument, and its repeats.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    #[serde(flatten)]
    pub rule: Rule,
    pub severity: Severity,
    pub op: u32,
    /// Of `op`, in bytes.
    pub offset: usize,
    /// Every op of the group, in order.
    #[serde(skip)]
    pub ops: Vec<u32>,
    /// Whether the group also holds other subjects than that of `rule`.
    pub mixed: bool,
    /// Whose register names apply.
    #[serde(skip)]
    family: Family,
}

impl Finding {
    /// What is wrong, in one line. [`Rule::advice`] has the cause and the fix.
    pub fn message(&self) -> String {
        let message = self.rule.message(self.family, self.op);
        match &self.ops[..] {
            [_, repeats @ ..] if !repeats.is_empty() => {
                let elsewhere = if self.mixed { ", here or elsewhere," } else { "" };
                let more = counted(repeats.len() as u64, "more op");
                format!("{message} (likewise{elsewhere} at {more}: {})", listed(repeats))
            }
            _ => message,
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self { severity, op, offset, .. }, advice) = (self, self.rule.advice());
        write!(f, "{}[{}] op {op}, byte {offset:#x}: ", severity.name(), advice.code)?;
        write!(f, "{}\n  cause: {}\n  fix: {}", self.message(), advice.cause, advice.fix)
    }
}

/// For each rule and severity that has been met, its findings by subject.
pub struct Findings {
    family: Family,
    rules: Vec<Vec<(u64, Finding)>>,
}

impl Findings {
    pub fn new(device: DeviceInfo) -> Self {
        // The two families differ in few register names.
        Self { family: device.family().unwrap_or(Family::Npu2), rules: Vec::new() }
    }

    #[inline(never)]
    pub fn add(&mut self, op: u32, offset: usize, rule: Rule) {
        let (severity, subject, family) = (rule.severity(), rule.subject(), self.family);
        let fresh = || {
            (subject, Finding { rule, severity, op, offset, ops: vec![op], mixed: false, family })
        };
        let same_rule = |groups: &&mut Vec<(u64, Finding)>| {
            let first = &groups[0].1;
            std::mem::discriminant(&first.rule) == std::mem::discriminant(&rule)
                && first.severity == severity
        };
        let Some(groups) = self.rules.iter_mut().find(same_rule) else {
            return self.rules.push(vec![fresh()]);
        };
        let finding = match groups.iter().position(|group| group.0 == subject) {
            Some(index) => &mut groups[index].1,
            None if groups.len() < MAX_SUBJECTS => return groups.push(fresh()),
            None => {
                groups[MAX_SUBJECTS - 1].1.mixed = true;
                &mut groups[MAX_SUBJECTS - 1].1
            }
        };
        if finding.ops.last() != Some(&op) {
            finding.ops.push(op);
        }
    }

    /// The gravest first, and then by op.
    pub fn sorted(self) -> Vec<Finding> {
        let mut findings: Vec<_> = self.rules.into_iter().flatten().map(|group| group.1).collect();
        findings.sort_by_key(|finding| (finding.severity, finding.op));
        findings
    }
}
