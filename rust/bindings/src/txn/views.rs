//! The views of a stream's replay. Results cross to Python as JSON, where they get their wording.

use std::collections::BTreeMap;

use aiekit_core::txn::error::in_range;
use aiekit_core::txn::{Flow, diff, lint, pending, summary, transfer};
use pyo3::prelude::*;
use serde::Serialize;

use super::convert;
use super::stream::Stream;

pub fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("the views are plain data")
}

pub fn optional_flow(name: Option<&Bound<'_, PyAny>>) -> PyResult<Option<Flow>> {
    name.map(convert::flow).transpose()
}

/// Yields one transfer at a time, since their text is far larger than they are.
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

    fn __next__(&mut self) -> Option<String> {
        self.0.next().as_ref().map(json)
    }
}

#[pyfunction]
pub fn summarize(
    py: Python<'_>,
    stream: &Stream,
    flow: Option<&Bound<'_, PyAny>>,
) -> PyResult<String> {
    let flow = optional_flow(flow)?;
    Ok(py.detach(|| json(&summary::summarize(&stream.core, flow))))
}

#[pyfunction]
pub fn findings(
    py: Python<'_>,
    stream: &Stream,
    flow: Option<&Bound<'_, PyAny>>,
    arg_bytes: Vec<(Bound<'_, PyAny>, Bound<'_, PyAny>)>,
) -> PyResult<Vec<(String, Vec<u32>)>> {
    let mut options = lint::Options { flow: optional_flow(flow)?, arg_bytes: BTreeMap::new() };
    for (arg, bytes) in arg_bytes {
        let arg = convert::integer("an argument's index", &arg, u64::MAX)?;
        options.arg_bytes.insert(arg, convert::integer("arg_bytes", &bytes, u64::MAX)?);
    }
    let findings = py.detach(|| lint::lint(&stream.core, &options));
    Ok(findings.into_iter().map(|finding| (json(&finding), finding.ops)).collect())
}

#[pyfunction]
pub fn differences(
    py: Python<'_>,
    a: &Stream,
    b: &Stream,
    limit: Option<&Bound<'_, PyAny>>,
) -> PyResult<Vec<String>> {
    let limit = limit.map_or(Ok(u32::MAX), |limit| convert::word("limit", limit))?;
    // No differences would read as equal streams.
    in_range("limit", limit, 1, u32::MAX.into()).map_err(convert::refused)?;
    Ok(py.detach(|| diff::diff(&a.core, &b.core, limit as usize).iter().map(json).collect()))
}

#[pyfunction]
pub fn moment(
    py: Python<'_>,
    stream: &Stream,
    op: u32,
    flow: Option<&Bound<'_, PyAny>>,
) -> PyResult<String> {
    let flow = optional_flow(flow)?;
    Ok(py.detach(|| json(&pending::moment(&stream.core, op, flow))))
}
