//! Copying ops from a stream into a builder, for the linker.

use aiekit_core::txn::build::splice::Slice;
use pyo3::prelude::*;

use super::builder::Builder;
use super::convert::refused;
use super::stream::Stream;

/// `run` is the index and the byte offset of the first op, and the number of ops.
#[pyfunction]
pub fn splice(
    builder: &mut Builder,
    stream: &Stream,
    run: (u32, usize, usize),
    slices: Vec<(u32, u64)>,
) -> PyResult<Vec<usize>> {
    let slice = |(argument, offset_bytes)| Slice { argument, offset_bytes };
    let slices: Vec<_> = slices.into_iter().map(slice).collect();
    let (index, offset, count) = run;
    let ops = stream.core.ops_from(index, offset).take(count);
    builder.resume().splice(ops, &slices).map_err(refused)
}
