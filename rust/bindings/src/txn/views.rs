//! The views of a stream's replay. Results cross as dicts, whose types are in the stub.

use aiekit_core::containers::elf;
use aiekit_core::hw::device::Tile;
use aiekit_core::txn::analysis::{order, wording};
use aiekit_core::txn::error::in_range;
use aiekit_core::txn::{Flow, diff, lint, pending, summary, transfer};
use pyo3::prelude::*;
use pythonize::pythonize;

use super::convert;
use super::stream::Stream;

pub fn optional_flow(name: Option<&Bound<'_, PyAny>>) -> PyResult<Option<Flow>> {
    name.map(convert::flow).transpose()
}

/// Yields one transfer at a time, since their dicts are far larger than they are.
#[pyclass(module = "aiekit._native.txn")]
pub struct Transfers(std::vec::IntoIter<transfer::Transfer>);

#[pymethods]
impl Transfers {
    #[new]
    fn new(py: Python<'_>, stream: &Stream, flow: Option<&Bound<'_, PyAny>>) -> PyResult<Self> {
        let flow = optional_flow(flow)?;
        Ok(Self(py.detach(|| transfer::transfers(&stream.core, flow)).into_iter()))
    }

    fn __iter__(this: PyRef<'_, Self>) -> PyRef<'_, Self> {
        this
    }

    fn __next__<'py>(&mut self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        Ok(self.0.next().map(|transfer| pythonize(py, &transfer)).transpose()?)
    }
}

#[pyfunction]
pub fn summarize<'py>(
    py: Python<'py>,
    stream: &Stream,
    flow: Option<&Bound<'_, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    let flow = optional_flow(flow)?;
    Ok(pythonize(py, &py.detach(|| summary::summarize(&stream.core, flow)))?)
}

/// Code, severity, op, byte offset, message, cause, fix and ops.
type FindingRow =
    (&'static str, &'static str, u32, usize, String, &'static str, &'static str, Vec<u32>);

fn finding_row(finding: lint::Finding) -> FindingRow {
    let (lint::Advice { code, cause, fix }, message) = (finding.rule.advice(), finding.message());
    (code, finding.severity.name(), finding.op, finding.offset, message, cause, fix, finding.ops)
}

#[pyfunction]
pub fn findings(
    py: Python<'_>,
    stream: &Stream,
    flow: Option<&Bound<'_, PyAny>>,
    arg_bytes: Vec<(Bound<'_, PyAny>, Bound<'_, PyAny>)>,
    arg_count: Option<&Bound<'_, PyAny>>,
    setting: &crate::design::Setting,
) -> PyResult<Vec<FindingRow>> {
    let arg_count = arg_count.map(|n| convert::integer("arg_count", n, u64::MAX)).transpose()?;
    let mut options = lint::Options { flow: optional_flow(flow)?, arg_count, ..Default::default() };
    options.setting = setting.0.clone();
    for (arg, bytes) in arg_bytes {
        let arg = convert::integer("an argument's index", &arg, u64::MAX)?;
        options.arg_bytes.insert(arg, convert::integer("arg_bytes", &bytes, u64::MAX)?);
    }
    let findings = py.detach(|| elf::lint(&stream.core, &options));
    Ok(findings.into_iter().map(finding_row).collect())
}

#[pyfunction]
pub fn differences<'py>(
    py: Python<'py>,
    a: &Stream,
    b: &Stream,
    limit: Option<&Bound<'_, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    let limit = limit.map_or(Ok(u32::MAX), |limit| convert::word("limit", limit))?;
    // No differences would read as equal streams.
    in_range("limit", limit, 1, u32::MAX.into()).map_err(convert::refused)?;
    Ok(pythonize(py, &py.detach(|| diff::diff(&a.core, &b.core, limit as usize)))?)
}

#[pyfunction]
pub fn moment<'py>(
    py: Python<'py>,
    stream: &Stream,
    op: u32,
    flow: Option<&Bound<'_, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    let flow = optional_flow(flow)?;
    Ok(pythonize(py, &py.detach(|| pending::moment(&stream.core, op, flow)))?)
}

#[pyfunction]
pub fn late_pushes<'py>(
    py: Python<'py>,
    stream: &Stream,
    first: u32,
    end: u32,
) -> PyResult<Bound<'py, PyAny>> {
    Ok(pythonize(py, &py.detach(|| order::late_pushes(&stream.core, first..end)))?)
}

#[pyfunction]
pub fn register_name(family: &str, address: u64) -> PyResult<String> {
    Ok(wording::register_name(convert::device(family)?.family, address))
}

#[pyfunction]
pub fn sync_channel(col: u8, row: u8, direction: u8, index: u8) -> String {
    wording::sync_channel(Tile { col, row }, direction, index)
}
