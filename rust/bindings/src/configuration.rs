//! What configuring a tile takes: the words of its BDs, and the segments of its core's program.

use aiekit_core::containers::program;
use aiekit_core::txn::build::descriptor::{Descriptor, Words};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::device::{family_named, kind_named};

pyo3::import_exception!(aiekit.errors, Error);
pyo3::import_exception!(aiekit.txn.errors, EncodeError);

fn refused(reason: impl ToString) -> PyErr {
    EncodeError::new_err(reason.to_string())
}

/// Python's `Descriptor`.
#[derive(FromPyObject)]
struct Given {
    elem_bytes: u64,
    length: i128,
    address_bytes: i128,
    dims: Vec<(i128, i128)>,
    padding: Vec<(i128, i128)>,
    iteration: Option<(i128, i128, i128)>,
    packet: Option<(i128, i128)>,
    acquire: Option<(i128, i128)>,
    release: Option<(i128, i128)>,
    next_bd: Option<i128>,
    burst_bytes: i128,
    long_wraps: bool,
}

/// Sets `fields` in the words of `descriptor`, or without one in words of zeros.
#[pyfunction]
fn encode_bd(
    kind: &str,
    descriptor: Option<(Bound<'_, PyAny>, String)>,
    fields: &Bound<'_, PyDict>,
) -> PyResult<Vec<u32>> {
    let too_wide = |_| refused("a value is far too large for a BD");
    let kind = kind_named(kind)?;
    let mut words = Words::new(kind);
    if let Some((given, family)) = descriptor {
        let given: Given = given.extract().map_err(too_wide)?;
        let descriptor = Descriptor {
            elem_bytes: given.elem_bytes,
            length: given.length,
            address_bytes: given.address_bytes,
            dims: &given.dims,
            padding: &given.padding,
            iteration: given.iteration,
            packet: given.packet,
            acquire: given.acquire,
            release: given.release,
            next_bd: given.next_bd,
            burst_bytes: given.burst_bytes,
            long_wraps: given.long_wraps,
        };
        words = descriptor.encode(kind, family_named(&family)?).map_err(refused)?;
    }
    for (name, value) in fields {
        words.set_named(name.extract()?, value.extract().map_err(too_wide)?).map_err(refused)?;
    }
    Ok(words.as_slice().to_vec())
}

#[pyfunction]
fn program_segments(file: &[u8]) -> PyResult<Vec<(u32, u32, u32, u32)>> {
    let segments = program::segments(file).map_err(|error| Error::new_err(error.to_string()))?;
    Ok(segments.iter().map(|s| (s.address, s.size_bytes, s.file_offset, s.stored_bytes)).collect())
}

pub fn fill(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(encode_bd, module)?)?;
    module.add_function(wrap_pyfunction!(program_segments, module)?)
}
