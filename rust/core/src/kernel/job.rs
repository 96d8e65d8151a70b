//! A change of layout, stated as axes with a stride on each side.

use itertools::Itertools;

use super::Error;
use crate::hw::cores::DATA_BYTES;

/// A core's data memory, which holds the input and the output.
pub const MEMORY_BYTES: usize = DATA_BYTES as usize;

/// An index, and how far a step along it goes in the input and in the output. A repeated axis has
/// an input stride of 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Axis {
    pub size: usize,
    pub from: usize,
    pub to: usize,
}

impl Axis {
    pub const fn new(size: usize, from: usize, to: usize) -> Axis {
        Axis { size, from, to }
    }
}

/// For every index, `out[Σ index · to] = in[Σ index · from]`, in elements. Both buffers are aligned
/// to 64 bytes. The strides may leave gaps, as a window of a larger buffer does.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Job {
    elem_bytes: usize,
    axes: Vec<Axis>,
    in_bytes: usize,
    out_bytes: usize,
}

impl Job {
    pub fn new(elem_bytes: usize, axes: Vec<Axis>) -> Result<Job, Error> {
        if ![1, 2, 4, 8].contains(&elem_bytes) {
            return Err(Error::Width(elem_bytes));
        }
        if let Some(axis) = axes.iter().position(|axis| axis.size == 0) {
            return Err(Error::EmptyAxis(axis));
        }
        let span = |stride: fn(&Axis) -> usize| {
            let reaches = axes.iter().map(|axis| (axis.size as u128 - 1) * stride(axis) as u128);
            reaches.fold(1, u128::saturating_add).saturating_mul(elem_bytes as u128)
        };
        let (in_bytes, out_bytes) = (span(|axis| axis.from), span(|axis| axis.to));
        let bytes = in_bytes.saturating_add(out_bytes);
        if bytes > MEMORY_BYTES as u128 {
            return Err(Error::TooLarge { bytes });
        }
        let mut span = 1;
        let moving = axes.iter().enumerate().filter(|(_, axis)| axis.size > 1);
        for (index, axis) in moving.sorted_by_key(|(_, axis)| axis.to) {
            if axis.to < span {
                return Err(Error::Overlap { axis: index, stride: axis.to, span });
            }
            span += (axis.size - 1) * axis.to;
        }
        Ok(Job { elem_bytes, axes, in_bytes: in_bytes as usize, out_bytes: out_bytes as usize })
    }

    pub fn elem_bytes(&self) -> usize {
        self.elem_bytes
    }

    pub fn axes(&self) -> &[Axis] {
        &self.axes
    }

    /// From the first byte of the input to its last, gaps included.
    pub fn in_bytes(&self) -> usize {
        self.in_bytes
    }

    pub fn out_bytes(&self) -> usize {
        self.out_bytes
    }

    /// The output's bytes without the gaps.
    pub fn written_bytes(&self) -> usize {
        self.axes.iter().map(|axis| axis.size).product::<usize>() * self.elem_bytes
    }

    /// For each byte of the output, the input byte that it takes; none in a gap.
    pub fn sources(&self) -> Vec<Option<u32>> {
        let mut moves: Vec<_> = (0..self.elem_bytes).map(|byte| (byte, byte)).collect();
        for axis in &self.axes {
            let inner = moves.len();
            for step in (1..axis.size).map(|index| index * self.elem_bytes) {
                for at in 0..inner {
                    moves.push((moves[at].0 + step * axis.from, moves[at].1 + step * axis.to));
                }
            }
        }
        let mut sources = vec![None; self.out_bytes];
        for (from, to) in moves {
            sources[to] = Some(from as u32);
        }
        sources
    }
}
