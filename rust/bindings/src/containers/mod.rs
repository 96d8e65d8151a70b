//! `aiekit._native.containers`.

mod configuration;
mod elf;
mod xclbin;

use std::fmt::Display;

use aiekit_core::containers::{self, Kind, streams};
use pyo3::prelude::*;

use crate::txn::convert::DecodeError;

pub fn fill(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("MAX_KERNEL_ID", containers::xclbin::tables::MAX_KERNEL_ID)?;
    module.add("SECTION_KINDS", containers::xclbin::kind::names().collect::<Vec<_>>())?;
    module.add_class::<elf::Elf>()?;
    module.add_function(wrap_pyfunction!(kind, module)?)?;
    module.add_function(wrap_pyfunction!(rewrite, module)?)?;
    module.add_function(wrap_pyfunction!(warnings, module)?)?;
    module.add_function(wrap_pyfunction!(configuration::read_configuration, module)?)?;
    module.add_function(wrap_pyfunction!(configuration::writes, module)?)?;
    module.add_function(wrap_pyfunction!(configuration::cdo_from_writes, module)?)?;
    module.add_function(wrap_pyfunction!(configuration::pdi_from_cdos, module)?)?;
    module.add_function(wrap_pyfunction!(configuration::empty_pdi, module)?)?;
    module.add_function(wrap_pyfunction!(xclbin::read_xclbin, module)?)?;
    module.add_function(wrap_pyfunction!(xclbin::build_xclbin, module)?)?;
    module.add_function(wrap_pyfunction!(xclbin::uuid_of, module)?)?;
    module.add_function(wrap_pyfunction!(elf::relocation_sites, module)?)?;
    module.add_function(wrap_pyfunction!(elf::unfold, module)?)?;
    module.add_function(wrap_pyfunction!(elf::instruction_elf, module)?)?;
    module.add_function(wrap_pyfunction!(elf::full_elf, module)?)
}

fn damaged(reason: impl Display) -> PyErr {
    DecodeError::new_err(reason.to_string())
}

#[pyfunction]
fn kind(file: &[u8]) -> Option<&'static str> {
    Kind::of(file).map(Kind::name)
}

#[pyfunction]
fn rewrite(py: Python<'_>, file: &[u8]) -> PyResult<Vec<u8>> {
    let kind = Kind::of(file).ok_or_else(|| damaged("this is no container"))?;
    py.detach(|| kind.rewrite(file)).map_err(damaged)
}

#[pyfunction]
fn warnings(py: Python<'_>, file: &[u8]) -> Vec<String> {
    py.detach(|| streams::warnings(file))
}
