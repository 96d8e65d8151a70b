//! One sweep over the data, from one buffer to another. Strides here are in bytes.

use itertools::Itertools;

use crate::hw::slots::QUARTER_BYTES;
use crate::kernel::{Axis, Buffer, Job};

/// A part of a buffer. Its offset is a whole number of registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Region {
    pub buffer: Buffer,
    pub offset: usize,
    pub bytes: usize,
    /// Whether the gaps in it may be overwritten.
    pub is_temporary: bool,
}

impl Region {
    pub fn whole(buffer: Buffer, bytes: usize) -> Region {
        Region { buffer, offset: 0, bytes, is_temporary: false }
    }

    /// Where vector accesses must end.
    pub fn vector_bytes(self) -> usize {
        self.bytes / QUARTER_BYTES * QUARTER_BYTES
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pass {
    /// They may run past the end of a region, where nothing moves.
    pub axes: Vec<Axis>,
    /// The (source, destination) bytes that move at each index. Mostly that is one byte, but DMA
    /// can leave the core a pattern that no strides describe.
    pub cell: Vec<(usize, usize)>,
    pub source: Region,
    pub destination: Region,
    /// The scratch that is free for this pass's own use.
    pub spare: std::ops::Range<usize>,
}

impl Pass {
    pub fn new(
        axes: impl IntoIterator<Item = Axis>,
        (source, destination): (Region, Region),
        spare: std::ops::Range<usize>,
    ) -> Pass {
        Pass { axes: merged(axes), cell: vec![(0, 0)], source, destination, spare }
    }

    pub fn written_bytes(&self) -> usize {
        self.axes.iter().map(|axis| axis.size).product::<usize>() * self.cell.len()
    }

    /// The buffer behind one in a tile's code, where `in` is the source and `out` the destination.
    pub fn bank(&self, role: Buffer) -> Buffer {
        [self.source.buffer, self.destination.buffer, Buffer::Scratch][role as usize]
    }
}

/// The job's axes in bytes, with one more for the bytes of an element.
pub fn byte_axes(job: &Job) -> Vec<Axis> {
    let width = job.elem_bytes();
    let axes = job.axes().iter().filter(|axis| axis.size > 1);
    let axes = axes.map(|axis| Axis::new(axis.size, axis.from * width, axis.to * width));
    merged(axes.chain([Axis::new(width, 1, 1)]))
}

/// As few axes as describe the same, the destination's innermost first.
pub fn merged(axes: impl IntoIterator<Item = Axis>) -> Vec<Axis> {
    let axes = axes.into_iter().filter(|axis| axis.size > 1).sorted_by_key(|axis| axis.to);
    let join = |inner: Axis, outer: Axis| match (outer.from, outer.to)
        == (inner.from * inner.size, inner.to * inner.size)
    {
        true => Ok(Axis { size: inner.size * outer.size, ..inner }),
        false => Err((inner, outer)),
    };
    axes.coalesce(join).collect()
}

/// The axes cut into primes, the smallest innermost.
pub fn digits(axes: &[Axis]) -> Vec<Axis> {
    let mut digits = Vec::new();
    for mut rest in axes.iter().copied() {
        while let Some(size) = divisors(rest.size).nth(1) {
            digits.push(Axis { size, ..rest });
            rest = rest.every(size);
        }
    }
    digits
}

/// One side of an axis.
pub type Stride = fn(&Axis) -> usize;
pub const FROM: Stride = |axis| axis.from;
pub const TO: Stride = |axis| axis.to;

/// The axes that a side has, innermost first.
pub fn order(axes: &[Axis], side: Stride) -> Vec<usize> {
    (0..axes.len()).filter(|&at| side(&axes[at]) > 0).sorted_by_key(|&at| side(&axes[at])).collect()
}

/// The strides and the size of a layout without gaps. An axis that it lacks has stride 0.
pub fn dense_strides(
    axes: &[Axis],
    innermost_first: impl IntoIterator<Item = usize>,
) -> (Vec<usize>, usize) {
    let (mut strides, mut bytes) = (vec![0; axes.len()], 1);
    for at in innermost_first {
        strides[at] = bytes;
        bytes *= axes[at].size;
    }
    (strides, bytes)
}

pub fn divisors(number: usize) -> impl DoubleEndedIterator<Item = usize> + Clone {
    let small = (1..=number.isqrt()).filter(move |&divisor| number.is_multiple_of(divisor));
    let large = small.clone().rev().filter(move |&divisor| divisor * divisor != number);
    small.chain(large.map(move |divisor| number / divisor))
}

/// The fewest steps of `stride` that make a multiple of `alignment`, which is a power of two.
pub fn period(stride: usize, alignment: usize) -> usize {
    alignment >> stride.trailing_zeros().min(alignment.trailing_zeros())
}

impl Axis {
    /// The axis over blocks of `step` indices; the last may be short.
    pub(in crate::kernel) fn every(self, step: usize) -> Axis {
        Axis::new(self.size.div_ceil(step), self.from * step, self.to * step)
    }
}
