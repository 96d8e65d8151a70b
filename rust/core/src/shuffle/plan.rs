//! Plans: lists of vector instructions, operands first.

use serde::{Deserialize, Serialize};

use super::json::{hex_mask, mode_name};
use super::{Error, Gather, Report};
use crate::hw::modes::{Mode, REGISTER_BYTES, Target, WIDEST_SELECT_BYTES};

/// One register of a plan. `lhs` and `rhs` are indices of earlier nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "lowercase")]
pub enum Node {
    /// Register `chunk` of a vector source. It is no instruction.
    Source { source: usize, chunk: usize },
    /// A scalar or a source lane, in every lane.
    Splat { label: usize },
    /// `vshuffle`.
    Shuffle {
        #[serde(with = "mode_name")]
        mode: Mode,
        lhs: usize,
        rhs: usize,
    },
    /// `vshift`: 64 bytes of `lhs:rhs`, from byte `bytes` on.
    Shift { lhs: usize, rhs: usize, bytes: usize },
    /// `vsel`: a set bit of `mask` takes that lane of `rhs`.
    Select {
        lhs: usize,
        rhs: usize,
        bits: usize,
        #[serde(with = "hex_mask")]
        mask: u64,
    },
    /// `vextbcst`: lane `index` of `lhs`, in every lane.
    Broadcast { lhs: usize, bits: usize, index: usize },
}

/// A value that an instruction reads from a scalar register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Constant {
    Mode(Mode),
    Shift(usize),
    Mask(u64),
}

impl Node {
    pub fn operands(self) -> Option<[usize; 2]> {
        match self {
            Node::Source { .. } | Node::Splat { .. } => None,
            Node::Broadcast { lhs, .. } => Some([lhs, lhs]),
            Node::Shuffle { lhs, rhs, .. }
            | Node::Shift { lhs, rhs, .. }
            | Node::Select { lhs, rhs, .. } => Some([lhs, rhs]),
        }
    }

    pub fn constant(self) -> Option<Constant> {
        match self {
            Node::Shuffle { mode, .. } => Some(Constant::Mode(mode)),
            Node::Shift { bytes, .. } => Some(Constant::Shift(bytes)),
            Node::Select { mask, .. } => Some(Constant::Mask(mask)),
            _ => None,
        }
    }

    /// Why this cannot be node number `position` of a plan for the gather.
    fn problem(self, position: usize, gather: &Gather, target: Target) -> Option<String> {
        if let Some(operand) =
            self.operands().into_iter().flatten().find(|&operand| operand >= position)
        {
            return Some(format!("operand {operand} is not an earlier node"));
        }
        let lanes_of = |bits: usize, widest_bytes: usize| {
            (bits.is_power_of_two() && (8..=widest_bytes * 8).contains(&bits))
                .then(|| REGISTER_BYTES * 8 / bits)
        };
        let name = target.name();
        match self {
            Node::Source { source, chunk } => match gather.sources().get(source) {
                Some(found) if !found.splat => (chunk
                    >= found.labels().div_ceil(gather.lanes_per_register()))
                .then(|| format!("source {source} has no register {chunk}")),
                _ => Some(format!("source {source} is not a vector source")),
            },
            Node::Splat { label } => match gather.locate(label) {
                Some((source, _)) if gather.can_splat() || gather.sources()[source].splat => None,
                _ => Some(format!("label {label} cannot be splat")),
            },
            Node::Shuffle { mode, .. } => {
                (!target.has_mode(mode)).then(|| format!("{name} has no mode {}", mode.name()))
            }
            Node::Shift { bytes, .. } => (bytes >= REGISTER_BYTES)
                .then(|| format!("a shift of {bytes} bytes is outside 0 to 63")),
            Node::Select { bits, mask, .. } => match lanes_of(bits, WIDEST_SELECT_BYTES) {
                None => Some(format!("{name} has no select of {bits}-bit lanes")),
                Some(lanes) => (u128::from(mask) >> lanes != 0)
                    .then(|| format!("mask {mask:#x} is wider than {lanes} lanes")),
            },
            Node::Broadcast { bits, index, .. } => {
                match lanes_of(bits, target.widest_broadcast_bytes()) {
                    None => Some(format!("{name} has no broadcast of {bits}-bit lanes")),
                    Some(lanes) => {
                        (index >= lanes).then(|| format!("lane {index} is not among {lanes} lanes"))
                    }
                }
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
pub struct Plan {
    pub nodes: Vec<Node>,
    /// The node that holds each result register; none for one that is all poison.
    pub results: Vec<Option<usize>>,
}

impl Plan {
    /// The number of vector instructions.
    pub fn cost(&self) -> usize {
        self.nodes.iter().filter(|node| !matches!(node, Node::Source { .. })).count()
    }

    /// The distinct scalar constants, sorted.
    pub fn constants(&self) -> Vec<Constant> {
        let mut constants: Vec<_> = self.nodes.iter().filter_map(|node| node.constant()).collect();
        constants.sort_unstable();
        constants.dedup();
        constants
    }

    /// Checks that the target can run every node on the gather's sources, whatever they yield.
    pub fn check_form(&self, gather: &Gather, target: Target) -> Result<(), Error> {
        for (position, node) in self.nodes.iter().enumerate() {
            if let Some(problem) = node.problem(position, gather, target) {
                return Err(Error::Node { node: position, problem });
            }
        }
        let (found, needed) = (self.results.len(), gather.result_registers());
        if found != needed {
            return Err(Error::ResultCount { found, needed });
        }
        let nodes = self.nodes.len();
        for (result, node) in self.results.iter().enumerate() {
            if let Some(node) = node.filter(|&node| node >= nodes) {
                return Err(Error::ResultNode { result, node, nodes });
            }
        }
        Ok(())
    }
}

/// What the search makes of a gather.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Answer {
    /// Cheapest first. No plan has both more instructions and all the constants of another.
    pub plans: Vec<Plan>,
    /// No plan over the allowed ops has fewer instructions.
    pub lower_bound: usize,
    pub report: Report,
}
