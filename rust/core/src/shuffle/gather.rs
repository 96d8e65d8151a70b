//! A static shuffle, stated as the label that each result lane must hold.

use serde::{Deserialize, Serialize};

use super::Error;
use crate::hw::modes::REGISTER_BYTES;

/// The most registers that a gather may read, and the most that it may fill.
pub const MAX_REGISTERS: usize = 64;

/// An input. A vector takes one label a lane; a splat is a scalar, and takes one in all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Source {
    pub lanes: i64,
    #[serde(default)]
    pub splat: bool,
}

impl Source {
    pub const SCALAR: Source = Source { lanes: 1, splat: true };

    pub fn vector(lanes: i64) -> Source {
        Source { lanes, splat: false }
    }

    pub(super) fn labels(self) -> usize {
        if self.splat { 1 } else { self.lanes as usize }
    }
}

/// A gather whose sizes and labels have been checked.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Gather {
    elem_bits: usize,
    can_splat: bool,
    sources: Vec<Source>,
    target: Vec<i32>,
}

impl Gather {
    /// Sources take labels in order from 0. A negative entry of `target` accepts anything, and
    /// `can_splat` allows a splat of any label, not only of a scalar source.
    pub fn new(
        elem_bits: i64,
        can_splat: bool,
        sources: Vec<Source>,
        target: Vec<i64>,
    ) -> Result<Gather, Error> {
        if ![8, 16, 32, 64].contains(&elem_bits) {
            return Err(Error::Width(elem_bits));
        }
        if target.is_empty() {
            return Err(Error::EmptyTarget);
        }
        if let Some(index) = sources.iter().position(|source| !source.splat && source.lanes < 1) {
            return Err(Error::EmptySource { index, lanes: sources[index].lanes });
        }
        let elem_bits = elem_bits as usize;
        let registers = |lanes: usize| lanes.div_ceil(REGISTER_BYTES * 8 / elem_bits) as u128;
        let read = sources.iter().map(|source| registers(source.labels())).sum();
        for (what, registers) in
            [("the sources take", read), ("the target takes", registers(target.len()))]
        {
            if registers > MAX_REGISTERS as u128 {
                return Err(Error::TooManyRegisters { what, registers });
            }
        }
        let labels: usize = sources.iter().map(|source| source.labels()).sum();
        if let Some(lane) = target.iter().position(|&label| label >= labels as i64) {
            return Err(Error::Label { lane, label: target[lane], labels });
        }
        let target = target.iter().map(|&label| label.max(-1) as i32).collect();
        Ok(Gather { elem_bits, can_splat, sources, target })
    }

    pub fn elem_bytes(&self) -> usize {
        self.elem_bits / 8
    }

    pub fn can_splat(&self) -> bool {
        self.can_splat
    }

    pub fn sources(&self) -> &[Source] {
        &self.sources
    }

    /// The label of each result lane, -1 for poison.
    pub fn target(&self) -> &[i32] {
        &self.target
    }

    pub fn lanes_per_register(&self) -> usize {
        REGISTER_BYTES / self.elem_bytes()
    }

    pub fn result_registers(&self) -> usize {
        self.target.len().div_ceil(self.lanes_per_register())
    }

    /// The first label of a source.
    pub fn first_label(&self, source: usize) -> usize {
        self.sources[..source].iter().map(|source| source.labels()).sum()
    }

    pub fn labels(&self) -> usize {
        self.first_label(self.sources.len())
    }

    /// The source and the lane in it that a label stands for.
    pub fn locate(&self, label: usize) -> Option<(usize, usize)> {
        let mut lane = label;
        for (index, source) in self.sources.iter().enumerate() {
            if lane < source.labels() {
                return Some((index, lane));
            }
            lane -= source.labels();
        }
        None
    }
}
