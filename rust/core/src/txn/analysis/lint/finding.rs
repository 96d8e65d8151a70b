//! Findings as data, and their grouping. `docs/lint.md` describes each rule.

use serde::Serialize;

use crate::hw::device::Tile;
use crate::hw::dma::Channel;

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

/// A rule that an op breaks, with the values involved. The name of the variant, in kebab case, is
/// the rule's stable code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "code", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Rule {
    UnalignedAddress {
        address: u64,
    },
    OutsideArray {
        col: u64,
        row: u8,
        cols: u8,
        rows: u8,
    },
    ImpossiblePoll {
        address: u64,
        val: u32,
        mask: u32,
    },
    InvalidBd {
        channel: Channel,
        bd: u8,
        certain: bool,
    },
    BdOutOfReach {
        channel: Channel,
        bd: u8,
        after: Option<u8>,
        first: u32,
        last: u32,
        certain: bool,
    },
    SyncWithoutToken {
        tile: Tile,
        direction: u8,
        index: u8,
    },
    PreemptLevel {
        level: u8,
    },
    StateEntry {
        entry: u8,
        entries: u32,
    },
    BadScratchpad {
        usage: u8,
        size: u32,
        earlier_op: Option<u32>,
    },
    EmptyPmLoad,
    WrongFold {
        arg: u64,
        arg_plus: u64,
        folded: bool,
    },
    BeyondArgument {
        arg: u64,
        end: u64,
        arg_bytes: u64,
        channel: Channel,
        bd: u8,
    },
    StraddlingUpdate,
    UnknownRegister {
        address: u32,
    },
    ReservedQueueBits {
        channel: Channel,
        bits: u32,
    },
    UnsupportedBurst {
        tile: Tile,
        bd: u8,
    },
    UnpatchedBd {
        channel: Channel,
        bd: u8,
    },
    EmptyBd {
        channel: Channel,
        bd: u8,
    },
    MisplacedPatch {
        address: u64,
    },
    UnalignedPatch {
        arg: u64,
        arg_plus: u64,
    },
    ArgumentIndex {
        arg: u64,
    },
    ValueOutsideMask {
        address: u64,
        val: u32,
        mask: u32,
    },
    RepeatedPdi {
        id: u16,
        earlier_op: u32,
    },
    RepeatedPdiAcrossDispatches {
        id: u16,
        last_op: u32,
        is_reset: bool,
    },
    PatchWithoutBlockwrite {
        tile: Tile,
        bd: u8,
        for_elf: bool,
    },
    QueueOverflow {
        channel: Channel,
        ahead: usize,
    },
    BdRewritten {
        channel: Channel,
        bd: u8,
        push_op: u32,
    },
}

impl Rule {
    pub fn severity(&self) -> Severity {
        use Rule::*;
        match self {
            InvalidBd { certain: false, .. } | BdOutOfReach { certain: false, .. } => {
                Severity::Warning
            }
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
            | WrongFold { .. }
            | BeyondArgument { .. } => Severity::Error,
            RepeatedPdiAcrossDispatches { is_reset: false, .. }
            | PatchWithoutBlockwrite { for_elf: false, .. }
            | QueueOverflow { .. }
            | BdRewritten { .. } => Severity::Note,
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
            | ValueOutsideMask { address, .. } => address,
            OutsideArray { col, row, .. } => col << 8 | u64::from(row),
            InvalidBd { channel, .. }
            | BdOutOfReach { channel, .. }
            | ReservedQueueBits { channel, .. }
            | UnpatchedBd { channel, .. }
            | EmptyBd { channel, .. }
            | QueueOverflow { channel, .. }
            | BdRewritten { channel, .. } => channel.control_address().into(),
            SyncWithoutToken { tile, direction, index } => {
                u32::from_le_bytes([tile.col, tile.row, direction, index]).into()
            }
            WrongFold { arg, .. }
            | BeyondArgument { arg, .. }
            | UnalignedPatch { arg, .. }
            | ArgumentIndex { arg } => arg,
            UnknownRegister { address } => Tile::split(address).0.address(0).into(),
            RepeatedPdi { id, .. } => id.into(),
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
}

/// For each rule and severity that has been met, its findings by subject.
#[derive(Default)]
pub(super) struct Findings(Vec<Vec<(u64, Finding)>>);

impl Findings {
    #[inline(never)]
    pub fn add(&mut self, op: u32, offset: usize, rule: Rule) {
        let (severity, subject) = (rule.severity(), rule.subject());
        let fresh =
            || (subject, Finding { rule, severity, op, offset, ops: vec![op], mixed: false });
        let same_rule = |groups: &&mut Vec<(u64, Finding)>| {
            let first = &groups[0].1;
            std::mem::discriminant(&first.rule) == std::mem::discriminant(&rule)
                && first.severity == severity
        };
        let Some(groups) = self.0.iter_mut().find(same_rule) else {
            return self.0.push(vec![fresh()]);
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
        let mut findings: Vec<_> = self.0.into_iter().flatten().map(|group| group.1).collect();
        findings.sort_by_key(|finding| (finding.severity, finding.op));
        findings
    }
}
